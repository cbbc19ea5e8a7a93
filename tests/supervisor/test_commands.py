import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.supervisor.daemons import ENDLESS, PING, Client, Process, echo, eventually
from tests.support import PROTEST, ROOT, free_port, peer, protest, trace, write

DAEMON_LIBRARIES = {"alembic", "dbos", "fastapi", "jinja2", "sqlalchemy", "starlette", "uvicorn"}
FORMAT = "format: word\nmessages:\n  Word:\n    n: u8\n"
SCRIPT = """
format word
from parts.numbers import N
test echoes(add = 0):
    send Word(n=N)
    expect Word(n=N + add) within 30s
"""


def contents(folder):
    rows = json.loads(Path(folder, "result.json").read_text())
    sources = {
        str(p.relative_to(folder)): p.read_text() for p in Path(folder).glob("sources/**/*.*")
    }
    return (
        sorted(path.name for path in Path(folder).iterdir()),
        sources,
        rows["sources_hash"],
        [(row["name"], row["verdict"], row["state"], row["reason"]) for row in rows["tests"]],
        sorted((line["test"], line["hex"]) for line in trace(folder, "send")),
    )


@pytest.fixture
def project():
    write("word.yaml", FORMAT)
    write("parts/numbers.atn", "const N = 7\n")
    return write("my.atn", SCRIPT)


@pytest.mark.parametrize(("add", "status"), [("0", 0), ("1", 1), ("None", 2)])
def test_submit_gives_what_run_gives(user, target, project, add, status):
    words = project, "--target", target, "-p", f"add={add}", "--seed", "7"
    here, there = protest("run", *words, "--out", "a"), user.protest("submit", *words, "--out", "b")
    assert here.returncode == there.returncode == status
    assert contents("a") == contents("b")
    assert here.stdout.split()[:2] == there.stdout.split()[:2]


def test_a_dead_target_is_inconclusive_there_too(user):
    with peer(lambda *_: None) as silent:
        script = write("my.atn", PING.replace("30s", "100ms"))
        assert user.protest("submit", script, "--target", silent).returncode == 3


def test_a_bundled_suite_with_files_gives_the_same(user):
    words = "tftp.server", "--against", "tftp.reference", "--simulate", "--seed", "1", "-k", "writ"
    assert protest("run", *words, "--out", "a").returncode == 0
    assert user.protest("submit", *words, "--out", "b", "--junit", "b.xml").returncode == 0
    assert contents("a") == contents("b")
    assert "<testcase" in Path("b.xml").read_text()


@pytest.mark.parametrize(
    "words",
    [
        ["../my.atn"],
        ["{root}/my.atn::echoes"],
        [".."],
        ["my", "--path", ".."],
        ["other.atn", "--path", "{root}"],
    ],
)
def test_files_are_shipped_from_wherever_they_lie(user, target, project, words, monkeypatch):
    root = Path.cwd()
    write(".elsewhere/other.atn", SCRIPT)
    monkeypatch.chdir(".elsewhere")
    done = user.protest("submit", *(word.format(root=root) for word in words), "--target", target)
    assert done.returncode == 0, done.stderr


def test_a_copy_of_a_bundled_suite_imports_from_itself(user, target, monkeypatch):
    write("tftp/transfer.atn", "const MINE = 1\n")
    write("tftp/server/a.atn", f"from tftp.transfer import MINE\n{PING}")
    monkeypatch.chdir("tftp/server")
    assert user.protest("submit", "a.atn", "--target", target).returncode == 0


def test_a_bundled_script_can_be_named_by_its_path(user):
    script = ROOT / "tests_atn/stenning/conformance.atn"
    done = user.protest("submit", script, "--against", "stenning.receiver", "--simulate")
    assert done.returncode == 0, done.stderr


def test_mistakes_are_printed_as_run_prints_them(user, target):
    words = write("my.atn", "test t():\n    send missing\n"), "--target", target
    here, there = protest("run", *words), user.protest("submit", *words)
    assert (there.returncode, there.stderr) == (2, here.stderr)


def test_detach_and_fetch(user, target, project):
    id = user.protest("submit", project, "--target", target, "--detach").stdout.strip()
    environment = os.environ | {"PROTEST_SERVER": str(user.base_url), "PROTEST_TOKEN": user.token}
    assert protest("fetch", id, "--wait", "--out", "got", env=environment).returncode == 0
    assert "echoes" in protest("show", "got").stdout
    assert "never overwritten" in user.protest("fetch", id, "--out", "got").stderr
    later = user.protest("submit", project, "--target", target, "--cron", "0 2 * * *").stdout
    assert "is a schedule" in user.protest("fetch", later, "--wait").stderr


@pytest.mark.parametrize("zone", [(), ("--timezone", "Asia/Tokyo")])
def test_at_is_local_time_unless_a_zone_is_named(user, target, project, zone, monkeypatch):
    monkeypatch.setenv("TZ", "Etc/GMT-1")
    words = project, "--target", target, "--detach", "--at", "2100-01-01 09:00", *zone
    due = user.run(user.protest("submit", *words).stdout.strip())["due"]
    assert due.startswith("2100-01-01T00:00" if zone else "2100-01-01T08:00")


def test_a_run_that_the_daemon_stops_is_an_error_and_no_interruption(user, target):
    words = write("my.atn", PING), "--listen", target
    assert user.protest("submit", *words).returncode == protest("run", *words).returncode == 2


def test_a_user_is_added_before_the_first_start_in_a_folder_of_any_name():
    (data := Path("a?b%20c")).mkdir()
    token = protest("token", "add", "early", "--data", data).stdout.strip()
    port = free_port()
    with Process(".", "serve", "--data", data.resolve(), "--listen", port):
        client = Client(f"http://127.0.0.1:{port}", token)
        assert client.get("/api/runs").status_code == 200
    assert {path.name for path in Path().glob("a*")} == {data.name}


def test_ctrl_c_cancels_the_run_and_keeps_its_folder(user):
    with echo() as (address, heard):
        words = write("my.atn", ENDLESS), "--target", address, "--out", "cut"
        connection = "--server", str(user.base_url), "--token", user.token
        with subprocess.Popen([*PROTEST, "submit", *words, *connection]) as command:
            eventually(lambda: len(heard) > 10)
            command.send_signal(signal.SIGINT)
    assert command.returncode == 130
    assert user.get("/api/runs").json()["runs"][0]["status"] == "cancelled"
    assert trace("cut", "send")


def test_tokens_are_added_listed_and_revoked(daemon):
    data = "--data", daemon.data
    token = protest("token", "add", "ci", "--allow", "127.0.1.0/28", *data).stdout.strip()
    assert Client(daemon.url, token).get("/api/runs").status_code == 200
    assert "has a token already" in daemon.admin.protest("token", "add", "ci").stderr
    listing = daemon.admin.protest("token", "list").stdout
    assert "127.0.1.0/28" in listing
    assert token not in listing
    for stored in daemon.data.glob("protest.sqlite*"):
        assert token.encode() not in stored.read_bytes()
    assert daemon.admin.protest("token", "revoke", "ci").returncode == 0
    assert Client(daemon.url, token).get("/api/runs").status_code == 401


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("submit stenning.transmitter", "--server"),
        ("submit stenning.transmitter --server 127.0.0.1:{free} --token t", "cannot reach"),
        ("submit stenning.transmitter --server {url} --token wrong", "unknown or has been revoked"),
        ("submit gone.atn --server {url} --token wrong", "gone.atn is not a file"),
        ("serve --data d --listen {url}", "is a URL"),
        ("serve --data d --allow 10.1.2.3/8", "has host bits set"),
        ("worker --database postgresql://u:hunter2@127.0.0.1:{free}/d", "u:***@"),
        ("submit stenning.transmitter --server {url} --token t --at noon", "--at: 'noon' is not"),
        ("token add ci --data nowhere", "holds no daemon's data"),
        ("token list --data nowhere", "holds no daemon's data"),
    ],
)
def test_a_wrong_command_names_the_cause(daemon, words, cause):
    done = protest(*words.format(url=daemon.url, free=free_port()).split())
    assert done.returncode == 2
    assert cause in done.stderr


@pytest.mark.parametrize("command", ["run", "submit"])
def test_only_the_daemon_imports_its_libraries(user, target, project, command):
    words = [sys.executable, "-X", "importtime", "-m", "protest", command, project]
    connection = {"PROTEST_SERVER": str(user.base_url), "PROTEST_TOKEN": user.token}
    done = subprocess.run(
        [*words, "--target", target], capture_output=True, text=True, env=os.environ | connection
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert (done.returncode, "msgspec" in imported) == (0, True)
    assert not imported & DAEMON_LIBRARIES
