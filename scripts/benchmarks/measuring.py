"""Running and timing whole processes, ours and the peers'."""

import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
SHARED = HERE.parents[2] / "shared"
PROTEST = Path(sys.executable).with_name("protest")


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


def cost(*command, statuses=(0,)):
    with tempfile.TemporaryFile() as errors:
        began = time.perf_counter()
        child = subprocess.Popen([*map(str, command)], stdout=subprocess.DEVNULL, stderr=errors)
        measured = finish(child, began)
        if child.returncode not in statuses:
            errors.seek(0)
            sys.exit(f"{command} exited with {child.returncode}: {errors.read().decode()}")
    return measured


def finish(child, began=0.0):
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    return Cost(
        time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
    )


def median_of(times, measure):
    return statistics.median(measure() for _ in range(times))


def peer(script, *arguments):
    command = [sys.executable, SHARED / "peers" / script, *map(str, arguments)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def free_port():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sock:
        sock.bind(("127.0.0.1", 0))
        return sock.getsockname()[1]


@contextmanager
def serving(*command):
    """A server that prints `ready`. `{port}` in the command is filled in; yields both."""
    port = free_port()
    words = [str(word).replace("{port}", str(port)) for word in command]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            if server.stdout.readline() != b"ready\n":
                sys.exit(f"{words} did not start")
            yield server, port
        finally:
            server.terminate()


@contextmanager
def responder():
    script = SHARED / "peers/responder"
    with serving(sys.executable, script, "--port", "{port}", "--idle", 600) as (_, port):
        yield f"127.0.0.1:{port}"
