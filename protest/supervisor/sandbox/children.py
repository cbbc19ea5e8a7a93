"""Child processes with limits, forked from a helper that has the runner loaded already.

A child reports through a pipe, in JSON. It cannot outlive its parent, even one that is killed.
"""

import fcntl
import gc
import multiprocessing
import os
import resource
import signal
import tempfile
import threading
import time
from collections.abc import Callable
from multiprocessing import forkserver
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Self

import msgspec

from protest.model.errors import Position, Problem, ProtestError, SourceError
from protest.supervisor.limits import Limits
from protest.supervisor.refusals import Invalid

Tell = Callable[[str, Any], None]
Task = Callable[[Tell, bytes], Any]
"""It is given its arguments in JSON, and what it returns is its last message."""

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["protest.supervisor.sandbox.preloaded"])
_REAPING = threading.Lock()
"""multiprocessing polls all children whenever it starts one, which is not safe across threads."""
_OUT_OF_MEMORY = 99
_HELPER_GONE = 255
_SECONDS_TO_WIND_UP = 3.0


class Message(msgspec.Struct, array_like=True):
    kind: str
    body: msgspec.Raw


class Refused(msgspec.Struct):
    message: str
    problems: list[tuple[Position, str]] = []


def warm_up() -> None:
    forkserver.ensure_running()


class Child:
    """When it has ended, one of `answer`, `refused` and `failure` is set."""

    def __init__(self, task: Task, arguments: Any, folder: Path, limits: Limits) -> None:
        self.answer: bytes | None = None
        self.refused: Refused | None = None
        self.failure = ""
        self.has_ended = False
        self.was_killed = False
        """By a signal that none of its limits sent."""
        self._limits = limits
        self._deadline = time.monotonic() + limits.seconds
        self._is_winding_up = False
        self._pipe, theirs = _CONTEXT.Pipe(duplex=False)
        details = task, msgspec.json.encode(arguments), folder, limits, theirs
        self._process = _CONTEXT.Process(target=_live, args=details, daemon=True)
        with _REAPING, theirs:
            self._process.start()

    def messages(self, seconds: float) -> list[Message]:
        """What it says within that time. This returns early only when it ends."""
        said: list[Message] = []
        until = time.monotonic() + seconds
        while not self.has_ended and (left := until - time.monotonic()) > 0:
            if self._pipe.poll(left):
                said += self._receive()
        if not self.has_ended and time.monotonic() > self._deadline:
            if self._is_winding_up:
                self.kill()
            else:
                self.failure = f"it passed the time limit of {self._limits.seconds:g} s"
                self.wind_up()
        return said

    def _receive(self) -> list[Message]:
        try:
            message = msgspec.json.decode(self._pipe.recv_bytes(), type=Message)
        except (EOFError, OSError):
            self._reap()
            return []
        if message.kind == "answer":
            self.answer = bytes(message.body)
        elif message.kind == "refused":
            self.refused = msgspec.json.decode(message.body, type=Refused)
        else:
            return [message]
        return []

    def _reap(self) -> None:
        with _REAPING:
            self._process.join()
            status, self.has_ended = self._process.exitcode, True
            self._process.close()
        if self.answer is None and not self.refused and not self.failure:
            limits = self._limits
            self.was_killed = status in (-signal.SIGKILL, -signal.SIGTERM, _HELPER_GONE)
            self.failure = {
                -signal.SIGXCPU: f"it passed the limit of {limits.cpu_seconds:,} s of CPU time",
                _OUT_OF_MEMORY: f"it passed the memory limit of {limits.memory_bytes >> 20:,} MiB",
            }.get(status or 0, f"its process ended with status {status}; see the daemon's log")

    def wind_up(self) -> None:
        """Ask it to stop, as Ctrl-C would; it is killed if it takes long."""
        if not self._is_winding_up and not self.has_ended:
            self._is_winding_up, self._deadline = True, time.monotonic() + _SECONDS_TO_WIND_UP
            self._process.terminate()

    def kill(self) -> None:
        """Any thread may call this."""
        with _REAPING:
            if not self.has_ended:
                self._process.kill()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if not self.has_ended:
            self.kill()
            self._reap()
        self._pipe.close()


def ask(task: Task, arguments: Any, folder: Path, limits: Limits, doing: str) -> bytes:
    """Wait for a task's answer. Raises Invalid if it has none."""
    with Child(task, arguments, folder, limits) as child:
        while not child.has_ended:
            child.messages(1.0)
    if child.refused:
        raise Invalid(child.refused.message, [Problem(*each) for each in child.refused.problems])
    if child.answer is None or child.failure:
        raise Invalid(f"{doing} was stopped: {child.failure}")
    return child.answer


def _live(task: Task, arguments: bytes, folder: Path, limits: Limits, pipe: Connection) -> None:
    def tell(kind: str, body: Any) -> None:
        pipe.send_bytes(msgspec.json.encode([kind, body]))

    _end_with_parent()
    os.setsid()  # Ctrl-C in the daemon's terminal is for the daemon to handle
    os.chdir(folder)
    tempfile.tempdir = str(folder.parent)
    gc.set_threshold(50_000, 20, 20)
    _lower(resource.RLIMIT_CORE, 0, 0)
    _lower(resource.RLIMIT_CPU, limits.cpu_seconds, limits.cpu_seconds + 5)
    _lower(resource.RLIMIT_AS, limits.memory_bytes, limits.memory_bytes)
    try:
        tell("answer", task(tell, arguments))
    except* MemoryError:
        os._exit(_OUT_OF_MEMORY)
    except* ProtestError as errors:
        error = errors.exceptions[0]
        problems = error.problems if isinstance(error, SourceError) else []
        tell("refused", Refused(str(error), [*problems]))
    os._exit(0)


def _lower(which: int, soft: int, hard: int) -> None:
    if (ceiling := resource.getrlimit(which)[1]) != resource.RLIM_INFINITY:
        soft, hard = min(soft, ceiling), min(hard, ceiling)
    resource.setrlimit(which, (soft, hard))


def _end_with_parent() -> None:
    """The kernel sends SIGIO, which is fatal, when the parent's end of this pipe closes.

    Unlike a watching thread, that works however busy the child is.
    """
    parent = multiprocessing.parent_process()
    assert parent is not None
    signal.signal(signal.SIGIO, signal.SIG_DFL)
    fcntl.fcntl(parent.sentinel, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(parent.sentinel, fcntl.F_SETFL, os.O_ASYNC)
    if not parent.is_alive():
        os._exit(1)
