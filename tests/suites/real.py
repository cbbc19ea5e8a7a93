"""The real implementations of each suite, as listed in implementations/: storing and running."""

import json
import os
import shlex
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml

from tests.support import PROTEST, ROOT, free_port, program, real_server, shared, started

FOLDER = Path(__file__).with_name("implementations")
_PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
_LONGEST_RUN = 600
# This warning speaks of the machine's load, not of the implementation.
_MET_ALONE = "met alone, but not beside other cases"


def suites():
    return sorted(path.stem for path in FOLDER.glob("*.yaml"))


def load(suite):
    return yaml.safe_load((FOLDER / f"{suite}.yaml").read_text(encoding="utf-8"))


def store(suite, implementations):
    text = yaml.safe_dump(implementations, sort_keys=False, width=1000, allow_unicode=True)
    (FOLDER / f"{suite}.yaml").write_text(text, encoding="utf-8")


def need_namespaces():
    program("ip")
    if subprocess.run([program("unshare"), "--net", "true"], capture_output=True).returncode:
        pytest.skip("needs the right to make a network namespace")


@contextmanager
def _command_for(suite, entry, out):
    """Yields the command that runs the suite, while the server is up if there is one."""
    run = [*PROTEST, "run", suite, "--out", str(out), "--seed", "1"]
    if "command" in entry:
        need_namespaces()
        yield [word.replace("{out}", str(out)) for word in shlex.split(entry["command"])]
    elif "spawn" in entry:
        yield [*run, "--listen", str(free_port()), "--spawn", entry["spawn"]]
    elif "port" in entry:
        need_namespaces()
        isolated = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
        serve = [sys.executable, shared("implementations/serve"), entry["serve"], entry["port"]]
        with started(*isolated, *serve, stderr=subprocess.PIPE) as server:
            beside_it = ["nsenter", "--net", "--target", str(server.pid)]
            yield [*beside_it, *run, "--target", f"127.0.0.1:{entry['port']}"]
    else:
        with real_server(entry["serve"]) as address:
            yield [*run, "--target", address]


def measure(suite, entry, out):
    """Run the suite into the folder `out`, and return the rows of its result.json."""
    for name in entry.get("needs", []):
        program(name)
    with _command_for(suite, entry, out) as command:
        done = subprocess.run(
            [*command, *shlex.split(entry.get("options", ""))],
            cwd=ROOT,
            env=os.environ | {"PATH": _PATH},
            capture_output=True,
            text=True,
            timeout=_LONGEST_RUN,
        )
    result = out / "result.json"
    record = json.loads(result.read_text(encoding="utf-8")) if result.exists() else {}
    if not record.get("complete"):
        pytest.fail(f"{suite} did not run to its end:\n{done.stdout[-2000:]}{done.stderr}")
    return record["tests"]


def other_than_pass(suite, entry, rows):
    """The rows that are stored, by their names within the suite."""
    by_chance = (_MET_ALONE, *entry.get("by_chance", []))
    return {
        row["name"].removeprefix(f"{suite}."): row
        for row in sorted(rows, key=lambda row: row["name"])
        if row["verdict"] != "pass" and not row["reason"].startswith(by_chance)
    }
