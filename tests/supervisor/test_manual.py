"""What docs/daemon.md, docs/deploying.md and the Dockerfile say to do."""

import json
import os
import re
import shlex
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from tests.supervisor.daemons import Client, Process
from tests.support import ROOT, free_port
from tests.test_docs import follow


def test_the_examples_of_the_manual(daemon, monkeypatch):
    monkeypatch.setenv("PROTEST_SERVER", daemon.url)
    monkeypatch.setenv("PROTEST_TOKEN", daemon.admin.token)
    assert follow((ROOT / "docs/daemon.md").read_text()) == 4
    id = daemon.admin.post("/api/runs", content=Path("run.json").read_bytes()).json()["id"]
    assert daemon.admin.ended(id)["counts"] == {"pass": 1}


def test_the_image_s_command_serves_a_restored_backup_and_its_health_check_tells(
    daemon, user, target, monkeypatch
):
    def instruction(name):
        return re.search(
            rf"(?m)^{name} (?:--\S+ )*(?:CMD )?(.*)", (ROOT / "Dockerfile").read_text()
        )[1]

    def is_healthy():
        _, *words = json.loads(instruction("HEALTHCHECK"))
        return subprocess.run([sys.executable, *words], capture_output=True).returncode == 0

    run = user.ended(user.submit(target=target))
    with (
        closing(sqlite3.connect(daemon.data / "protest.sqlite")) as live,
        closing(sqlite3.connect("protest.sqlite")) as copy,
    ):
        live.backup(copy)
        # The other tests' waiting runs are aimed at sockets that have gone.
        copy.execute("DELETE FROM runs WHERE finished IS NULL")
        copy.commit()
    assert {"PROTEST_DATA=/data", "PROTEST_LISTEN=0.0.0.0:8079"} < {
        *shlex.split(instruction("ENV"))
    }
    address = f"127.0.0.1:{free_port()}"
    monkeypatch.setenv("PROTEST_DATA", os.fspath(Path.cwd()))
    monkeypatch.setenv("PROTEST_LISTEN", address)
    with Process(".", *json.loads(instruction("CMD"))):
        assert is_healthy()
        assert Client(f"http://{address}", user.token).run(run["id"]) == run
    assert not is_healthy()
