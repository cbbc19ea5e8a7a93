"""What tests of all kinds use: the command, runs, real servers and scripted peers."""

import json
import os
import shutil
import socket
import subprocess
import sys
import textwrap
import threading
from contextlib import contextmanager, suppress
from itertools import cycle, islice
from pathlib import Path

import pytest

from protest.runner import RunOptions, run_tests

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
PROTEST = [sys.executable, "-m", "protest"]
_NOT_INSTALLED = 3
_PORTS_OF_A_WORKER = 500
_FIRST_PORT = 12_000 + _PORTS_OF_A_WORKER * int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:])
# Every other one, since a DHCP client takes the port after its server's.
_PORTS = cycle(range(_FIRST_PORT, _FIRST_PORT + _PORTS_OF_A_WORKER, 2))


def shared(path):
    if not (SHARED / path).exists():
        pytest.skip(f"needs ../shared/{path}")
    return SHARED / path


def program(name):
    return shutil.which(name) or pytest.skip(f"needs the program {name}")


def write(name, text):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
    return str(path)


def protest(*words, timeout=120, **options):
    """Run the command. Whatever happens, it must not be a traceback."""
    command = [*PROTEST, *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def run(*tests, **options):
    """A run in this process, which is quicker than the command. The options are `RunOptions`."""
    return run_tests(RunOptions(tests=[*map(str, tests)], **options))


def verdicts(finished):
    return {result.name: result.verdict.value for result in finished.results}


def trace(folder, *events):
    lines = map(json.loads, Path(folder, "trace.jsonl").read_text().splitlines())
    return [line for line in lines if not events or line["event"] in events]


def free_port():
    """Free for UDP and TCP, and not one that the kernel or another worker will hand out next."""
    for port in islice(_PORTS, _PORTS_OF_A_WORKER):
        with (
            suppress(OSError),
            socket.socket() as tcp,
            socket.socket(type=socket.SOCK_DGRAM) as udp,
        ):
            tcp.bind(("127.0.0.1", port))
            udp.bind(("127.0.0.1", port))
            return port
    pytest.fail("no port is free")


@contextmanager
def started(*command, **options):
    """A server that prints `ready`; it is stopped on the way out."""
    words = [*map(str, command)]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, **options) as server:
        try:
            if not server.stdout.readline().startswith("ready"):
                if server.wait() == _NOT_INSTALLED and server.stderr:
                    pytest.skip(server.stderr.read().strip())
                pytest.fail(f"{words} did not start: {server.stderr and server.stderr.read()}")
            yield server
        finally:
            server.terminate()


@contextmanager
def real_server(name, port=None):
    """One of the real implementations in ../shared; yields its address."""
    port = port or free_port()
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    serve = [sys.executable, shared("implementations/serve"), name, port]
    with started(*serve, stderr=subprocess.PIPE, env=os.environ | {"PATH": path}):
        yield f"127.0.0.1:{port}"


@contextmanager
def mock(network, *options):
    """`protest mock`; yields its address."""
    port = free_port()
    with started(*PROTEST, "mock", network, "--listen", port, *options):
        yield f"127.0.0.1:{port}"


@contextmanager
def peer(answer, host="127.0.0.1"):
    """A UDP server in a thread; yields its address.

    `answer(data, source, sock)` returns the reply, a list of replies or None.
    """
    stopping = threading.Event()

    def serve():
        while not stopping.is_set():
            try:
                data, source = sock.recvfrom(65535)
            except TimeoutError:
                continue
            replies = answer(data, source, sock)
            for reply in [replies] if isinstance(replies, bytes) else replies or []:
                sock.sendto(reply, source)

    with socket.socket(
        socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM
    ) as sock:
        sock.bind((host, 0))
        sock.settimeout(0.02)
        thread = threading.Thread(target=serve)
        thread.start()
        try:
            yield f"{f'[{host}]' if ':' in host else host}:{sock.getsockname()[1]}"
        finally:
            stopping.set()
            thread.join()


def mutant(script, *edits):
    """A copy of a bundled script with a fault planted: each edit is (old text, new text)."""
    text = (ROOT / "tests_atn" / script).read_text(encoding="utf-8")
    for old, new in edits:
        assert text.count(old) == 1, f"{script} holds {old!r} {text.count(old)} times"
        text = text.replace(old, new)
    return write(f"mutant/{Path(script).name}", text)
