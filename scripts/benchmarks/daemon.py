#!/usr/bin/env python
"""Times the daemon: scripts/benchmarks/daemon.py [RUNS [POSTGRESQL-URL]]

From submit to verdict; RUNS (1,000) runs over 50 loopback targets, from the first submit to the
last result; and listing, once ten times as many are stored. A given database should be empty.
"""

import selectors
import socket
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import sqlalchemy as sa
from measuring import PROTEST, cost, median_of

from protest.supervisor.storage import schema
from protest.supervisor.storage.runs import new_id
from protest.supervisor.storage.store import Store, url_in

TARGETS = 50
SCRIPT = """\
format stenning

test echo(seq = 0):
    send Msg(seq=seq, data=b"hello")
    expect Msg(seq=seq)
"""


def echoing_targets():
    selector = selectors.DefaultSelector()
    for number in range(1, TARGETS + 1):
        sock = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        sock.bind((f"127.0.7.{number}", 0))
        selector.register(sock, selectors.EVENT_READ)

    def answer():
        while True:
            for key, _ in selector.select():
                key.fileobj.sendto(*key.fileobj.recvfrom(2048))

    threading.Thread(target=answer, daemon=True).start()
    return ["{}:{}".format(*key.fileobj.getsockname()) for key in selector.get_map().values()]


def submit(client, target):
    # No two are alike, so each is checked afresh.
    params = {"seq": time.monotonic_ns() % 2**32}
    body = {"tests": ["my.atn"], "files": {"my.atn": SCRIPT}, "target": target, "params": params}
    return client.post("/api/runs", json=body).raise_for_status().json()["id"]


def seconds_of(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def latency(client, target, folder):
    def through_the_api():
        assert '"verdict":"pass"' in client.get(f"/api/runs/{submit(client, target)}/events").text

    (script := folder / "my.atn").write_text(SCRIPT)
    connection = "--server", client.base_url, "--token", client.headers["Authorization"].split()[1]

    def command(name, *more):
        words = script, "--target", target, "--out", tempfile.mkdtemp(dir=folder)
        return cost(PROTEST, name, *words, *more).wall

    print(f"submit to verdict, API: {median_of(15, lambda: seconds_of(through_the_api)):.3f} s")
    print(f"protest submit, whole: {median_of(9, lambda: command('submit', *connection)):.3f} s")
    print(f"protest run, to compare: {median_of(9, lambda: command('run')):.3f} s")


def throughput(client, targets, runs):
    def submit_and_wait():
        with ThreadPoolExecutor(4) as pool:
            ids.update(pool.map(lambda n: submit(client, targets[n % TARGETS]), range(runs)))
        for status in ("queued", "running"):
            while client.get("/api/runs", params={"status": status, "limit": 1}).json()["runs"]:
                time.sleep(0.1)

    ids, page, passed = set(), {"next": ""}, 0
    seconds = seconds_of(submit_and_wait)
    while page["next"] is not None:
        page = client.get("/api/runs", params={"limit": 1000, "before": page["next"]}).json()
        passed += sum(run["id"] in ids and run["counts"] == {"pass": 1} for run in page["runs"])
    print(f"{passed:,} of {runs:,} runs passed in {seconds:.1f} s: {runs / seconds:.1f} a second")


def listing(client, url, stored):
    """The runs that are missing are copies of the rows of those that ran."""
    with Store(url).engine.begin() as connection:
        rows = connection.execute(sa.select(schema.runs)).mappings().all()
        copies = [{**rows[n % len(rows)], "id": new_id()} for n in range(len(rows), stored)]
        connection.execute(schema.runs.insert(), copies)
    middle, target = rows[len(rows) // 2]["id"], rows[0]["target"]
    for path in (
        "/api/runs",
        f"/api/runs?before={middle}",
        "/api/runs?status=done",
        f"/api/runs?target={target}",
        "/",
        "/targets",
        "/metrics",
    ):

        def get(path=path):
            return seconds_of(lambda: client.get(path).raise_for_status())

        print(f"{stored:,} stored, GET {path}: {median_of(9, get) * 1000:.0f} ms")


def main(runs="1000", database=None):
    targets = echoing_targets()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command = [PROTEST, "serve", "--data", folder, "--listen", "0"]
        command += ["--database", database] if database else []
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as daemon:
            try:
                url = daemon.stdout.readline().split()[1]
                token = (folder / "admin.token").read_text().strip()
                headers = {"Authorization": f"Bearer {token}"}
                client = httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False)
                latency(client, targets[0], folder)
                throughput(client, targets, int(runs))
                listing(client, url_in(folder), 10 * max(int(runs), 1000))
            finally:
                daemon.terminate()


if __name__ == "__main__":
    main(*sys.argv[1:])
