"""Real daemons, workers and PostgreSQL servers for tests, and targets that log what they get."""

import os
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from itertools import groupby
from pathlib import Path

import httpx
import pytest

from tests.support import PROTEST, free_port, peer, protest

PING = """
test ping(rounds = 1, pause = 1ms):
    name = fresh_name().encode()
    for i in range(rounds):
        send name
        expect any within 30s
        wait pause
"""
ENDLESS = PING.replace("rounds = 1, pause = 1ms", "rounds = 5000, pause = 20ms")


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return value


@contextmanager
def echo(host="127.0.0.1"):
    """Yields its address and the list of what it has received."""
    heard = []
    with peer(lambda data, *_: heard.append(data) or data, host) as address:
        yield address, heard


def turns(heard):
    """Each try of PING sends a name of its own, so one that comes back overlapped another."""
    names = [name for name, _ in groupby(heard)]
    assert len(names) == len(set(names)), "two runs overlapped on one target"
    return len(names)


def _parents():
    found = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, parent = stat.read_text().rpartition(")")[2].split()[:2]
            if state != "Z":
                found[int(stat.parent.name)] = int(parent)
    return found


def descendants(pid):
    parents, family = _parents(), {pid}
    while more := {child for child, parent in parents.items() if parent in family} - family:
        family |= more
    return family - {pid}


def living(pids):
    return pids & _parents().keys()


class Process:
    """`protest serve` or `protest worker`. It can be killed and started again."""

    def __init__(self, folder, *words):
        self.words = [*PROTEST, *map(str, words)]
        self.folder = Path(folder).resolve()
        self.folder.mkdir(parents=True, exist_ok=True)
        self.log = self.folder / "stderr.txt"
        self.process = None

    def launch(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self.words, stdout=subprocess.PIPE, stderr=log, text=True, cwd=self.folder
            )

    def wait_until_ready(self):
        with self.process.stdout:
            assert self.process.stdout.readline().startswith("ready"), self.log.read_text()

    def start(self):
        self.launch()
        self.wait_until_ready()

    def kill(self):
        """As `kill -9`. Returns the processes that it had."""
        children = descendants(self.process.pid)
        self.process.kill()
        self.process.wait()
        return children

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()


class Worker(Process):
    def __init__(self, folder, database, site, *options):
        super().__init__(folder, "worker", "--database", database, "--site", site, *options)


class Client(httpx.Client):
    def __init__(self, url, token):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        limits = httpx.Limits(max_keepalive_connections=0)
        super().__init__(base_url=url, headers=headers, timeout=90, trust_env=False, limits=limits)
        self.token = token

    def offer(self, script=PING, **fields):
        body = {"tests": ["my.atn"], "files": {"my.atn": script}} | fields
        return self.post("/api/runs", json=body)

    def submit(self, script=PING, **fields):
        response = self.offer(script, **fields)
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def run(self, id):
        return self.get(f"/api/runs/{id}").json()

    def ended(self, id):
        return eventually(lambda: (run := self.run(id))["finished"] and run, 90)

    def rows(self, script=PING, **fields):
        return self.ended(self.submit(script, **fields))["result"]["tests"]

    def protest(self, *words):
        return protest(*words, "--server", self.base_url, "--token", self.token)


class Daemon(Process):
    def __init__(self, folder, *options):
        port = free_port()
        super().__init__(folder, "serve", "--data", "data", "--listen", port, *options)
        self.url, self.data = f"http://127.0.0.1:{port}", self.folder / "data"

    def __enter__(self):
        self.start()
        self.admin = Client(self.url, (self.data / "admin.token").read_text().strip())
        return self

    def user(self, *allow):
        name = f"user-{os.urandom(4).hex()}"
        added = self.admin.post("/api/tokens", json={"name": name, "allow": allow})
        client = Client(self.url, added.json()["token"])
        client.name = name
        return client


class Postgres:
    """A server of its own on a loopback port."""

    def __init__(self):
        found = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
        self._programs = found[-1] if found else pytest.skip("needs Debian's postgresql")
        self._user = "postgres" if os.getuid() == 0 else None
        self._folder, self._port = tempfile.mkdtemp(), free_port()
        self._server = f"postgresql://protest@127.0.0.1:{self._port}"

    def _call(self, program, *words):
        command = [self._programs / program, *words]
        subprocess.run(command, user=self._user, cwd="/", check=True, stdout=subprocess.DEVNULL)

    def control(self, *words):
        options = f"-p {self._port} -k {self._folder} -c listen_addresses=127.0.0.1 -c fsync=off"
        self._call("pg_ctl", "-D", self._folder, "-l", f"{self._folder}/log", "-o", options, *words)

    def execute(self, statement):
        self._call("psql", "-c", statement, f"{self._server}/postgres")

    def new_database(self):
        name = f"protest_{os.urandom(4).hex()}"
        self._call("createdb", f"--maintenance-db={self._server}/postgres", name)
        return f"{self._server}/{name}"

    def __enter__(self):
        if self._user:
            shutil.chown(self._folder, self._user)
        self._call("initdb", "-D", self._folder, "-U", "protest", "-A", "trust", "-E", "UTF8", "-N")
        self.control("start")
        return self

    def __exit__(self, *_):
        self.control("stop", "-m", "immediate")
        shutil.rmtree(self._folder)
