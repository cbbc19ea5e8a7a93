"""Kills, restarts and outages: no accepted run is lost, run twice at once, or left holding."""

import os
import random
import signal
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from itertools import cycle

import httpx
import sqlalchemy as sa

from protest.supervisor.storage.store import Store, url_in
from tests.supervisor.daemons import (
    ENDLESS,
    PING,
    Daemon,
    Postgres,
    Worker,
    descendants,
    echo,
    eventually,
    living,
    turns,
)
from tests.support import PROTEST, write

BRIEF = {"rounds": 8, "pause": "25ms"}


@contextmanager
def under_load(daemon, database, sites=(None,)):
    """Keeps runs coming; on the way out, checks what became of each that was accepted."""
    accepted, stopping = [], threading.Event()

    def feed():
        for address, site in zip(cycle(logs), cycle(sites)):
            if stopping.wait(0.15):
                return
            with suppress(httpx.TransportError):
                if len(daemon.admin.get("/api/runs?status=queued").json().get("runs", [])) < 6:
                    response = daemon.admin.offer(target=address, site=site, params=BRIEF)
                    if response.status_code != 503:
                        accepted.append(response.json()["id"])

    with ExitStack() as stack:
        logs = dict(stack.enter_context(echo(f"127.0.3.{n}")) for n in (1, 2, 3, 4))
        feeder = threading.Thread(target=feed)
        feeder.start()
        try:
            yield accepted
        finally:
            stopping.set()
            feeder.join()
        for id in accepted:
            run = daemon.admin.ended(id)
            assert (run["status"], run["counts"]) == ("done", {"pass": 1}), run
            assert daemon.admin.get(f"/api/runs/{id}/files/trace.jsonl").text.count('"header"') == 1
            assert bool(run["notes"]) == (run["attempts"] > 1)
        # No lock is left: each target takes one more run.
        for address in logs:
            assert daemon.admin.rows(target=address)[0]["verdict"] == "pass"
        store = Store(database)
        eventually(lambda: not store.runs.holders())
        store.engine.dispose()
        assert sum(map(turns, logs.values())) >= len(accepted) + len(logs)


def kill_at_random(processes, times, admin):
    chance, orphans = random.Random(7), set()
    for victim, _ in zip(cycle(processes), range(times)):
        eventually(lambda: admin.get("/api/runs?status=running").json()["runs"])
        time.sleep(chance.uniform(0, 0.4))
        orphans |= victim.kill()
        victim.start()
    assert orphans
    eventually(lambda: not living(orphans))


def were_repeated(daemon, ids):
    return [id for id in ids if daemon.admin.run(id)["attempts"] > 1]


def test_the_server_is_killed_ten_times_on_sqlite():
    with Daemon("server") as daemon, echo() as (target, _):
        due = datetime.now(UTC) + timedelta(seconds=5)
        later = daemon.admin.submit(target=target, at=due.isoformat())
        with under_load(daemon, url_in(daemon.data)) as accepted:
            kill_at_random([daemon], 10, daemon.admin)
        assert were_repeated(daemon, accepted)
        assert daemon.admin.ended(later)["counts"] == {"pass": 1}
        assert len([*daemon.data.glob("protest-worker-*")]) == 1


def test_workers_and_the_server_are_killed_ten_times_and_postgresql_restarts():
    with Postgres() as postgres, ExitStack() as stack:
        url = postgres.new_database()
        daemon = stack.enter_context(Daemon("server", "--database", url, "--workers", "0"))
        workers = [stack.enter_context(Worker(site, url, site)) for site in "ab"]
        with under_load(daemon, url, sites=(None, "a", "b")) as accepted:
            kill_at_random([*workers, *workers, daemon], 10, daemon.admin)
            postgres.control("stop", "-m", "immediate")
            assert daemon.admin.get("/healthz").status_code == 503
            postgres.control("start")
            before = len(accepted)
            eventually(lambda: len(accepted) > before + 5)
        assert were_repeated(daemon, accepted)


def test_submit_waits_through_a_restart_and_old_runs_go_only_on_request():
    with Daemon("server") as daemon, echo() as (address, heard):
        admin = daemon.admin
        words = write("my.atn", PING), "--target", address, "-p", "rounds=60", "-p", "pause=20ms"
        connection = "--server", daemon.url, "--token", admin.token
        command = [*PROTEST, "submit", *words, *connection]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as submit:
            eventually(lambda: len(heard) > 5)
            children = descendants(daemon.process.pid)
            assert daemon.stop() == 0
            eventually(lambda: not living(children))
            daemon.start()
            said = submit.stdout.read()
        assert (submit.returncode, "run again" in said, turns(heard)) == (0, True, 2)
        assert admin.get("/api/runs").json()["runs"]
        daemon.stop()
        daemon.words += ["--keep-days", "0.000001"]
        daemon.start()
        eventually(lambda: not admin.get("/api/runs").json()["runs"])


def test_sites_share_the_work_and_take_over_from_one_that_is_cut_off(postgres):
    url = postgres.new_database()
    as_site = {site: url.replace("protest@", f"{site}@") for site in "ab"}
    postgres.execute("CREATE ROLE a SUPERUSER LOGIN; CREATE ROLE b SUPERUSER LOGIN")
    with ExitStack() as stack:
        admin = stack.enter_context(Daemon("server", "--database", url, "--workers", "0")).admin
        logs = dict(stack.enter_context(echo(f"127.0.3.{n}")) for n in (1, 2, 3))
        first, _, third = logs
        early = admin.submit(target=first, site="b")
        assert admin.run(early)["notes"] == ["no worker of site b is online"]
        workers = {
            "a": Worker("a", as_site["a"], "a", "--workers", "1"),
            "b": Worker("b", as_site["b"], "b", "--workers", "1", "--allow", "127.0.3.0/24"),
        }
        for worker in workers.values():
            stack.enter_context(worker)
        assert admin.ended(early)["site"] == "b"

        asked = [(address, site) for address in logs for site in (None, "a", "b", None)]
        ids = [admin.submit(target=address, site=site, params=BRIEF) for address, site in asked]
        ran = [(site, admin.ended(id)["site"]) for (_, site), id in zip(asked, ids, strict=True)]
        assert all(asked_for in (None, site) for asked_for, site in ran)
        # Each has one slot, so two runs at once must be at different sites.
        pair = [admin.submit(ENDLESS, target=first)]
        sites = [eventually(lambda: admin.run(pair[0])["site"])]
        pair.append(admin.submit(ENDLESS, target=third))
        sites.append(eventually(lambda: admin.run(pair[1])["site"]))
        assert sorted(sites) == ["a", "b"]
        for id in pair:
            admin.delete(f"/api/runs/{id}")
            admin.ended(id)
        assert sum(map(turns, logs.values())) >= len(ids) + 1

        with echo() as (only_for_a, _):
            assert "at site b" in admin.offer(target=only_for_a, site="b").json()["detail"]
            sent_there = admin.offer(target=only_for_a).json()
            assert (sent_there["site"], admin.ended(sent_there["id"])["exit_status"]) == ("a", 0)

        schedule = admin.submit(target=first, cron="*/2 * * * * *")
        logs[third].clear()
        id = admin.submit(ENDLESS, target=third)
        eventually(lambda: logs[third])
        lost = admin.run(id)["site"]
        postgres.execute(f"ALTER ROLE {lost} NOLOGIN")
        sessions = f"pg_stat_activity WHERE usename = '{lost}'"
        postgres.execute(f"SELECT pg_terminate_backend(pid) FROM {sessions}")
        taken = eventually(lambda: (run := admin.run(id))["attempts"] == 2 and run)
        assert taken["site"] != lost
        heard = len(logs[third])
        eventually(lambda: len(logs[third]) > heard + 10)
        assert turns(logs[third]) == 2
        admin.delete(f"/api/runs/{id}")
        postgres.execute(f"ALTER ROLE {lost} LOGIN")
        assert admin.ended(admin.submit(target=third, site=lost))["counts"] == {"pass": 1}
        # However many processes watch the clock, a tick starts one run.
        ticks = admin.get("/api/runs", params={"schedule": schedule}).json()["runs"]
        periods = [int(datetime.fromisoformat(run["submitted"]).timestamp() // 2) for run in ticks]
        assert 0 < len(periods) == len(set(periods))


def test_a_run_whose_own_process_is_killed_is_run_again(daemon, user):
    with echo("127.0.1.9") as (address, heard):
        id = user.submit(ENDLESS, target=address)
        for tries in (1, 2, 3):
            eventually(lambda tries=tries: turns(heard) == tries)
            # Of the daemon's processes, only a run leads a session.
            for pid in descendants(daemon.process.pid):
                with suppress(ProcessLookupError):
                    if os.getsid(pid) == pid:
                        os.kill(pid, signal.SIGKILL)
        run = user.ended(id)
    assert (run["attempts"], run["exit_status"]) == (3, 2)
    assert "ended with status -9" in run["error"]


def test_the_engine_polls_often_and_keeps_json_under_a_fixed_version(daemon, user, target):
    id = user.submit(target=target, site="nowhere")
    with Store(url_in(daemon.data)).engine.connect() as connection:
        job = "application_version, serialization FROM workflow_status WHERE workflow_uuid = :id"
        assert connection.execute(sa.text(f"SELECT {job}"), {"id": id}).one() == (
            "1",
            "portable_json",
        )
        polls = "SELECT polling_interval_sec FROM queues WHERE name = 'any site'"
        assert connection.scalar(sa.text(polls)) == 0.1
