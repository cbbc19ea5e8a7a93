"""The client of a case under `--listen`: a process that we start, or one that the user does."""

import asyncio
import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from protest.expressions.operators import as_text
from protest.machine import Exit
from protest.model.errors import EvaluationError, UsageError, did_you_mean
from protest.model.limits import VALUE_BYTES

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_OUTPUT_KEPT = 4096


def split_command(command: str) -> list[str]:
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise UsageError(f"--spawn: {error}") from None
    if not words:
        raise UsageError("--spawn: the command is empty")
    if "{" not in words[0] and not shutil.which(words[0]):
        raise UsageError(f"--spawn: there is no program {words[0]!r}")
    return words


def filled(words: list[str], values: dict[str, Any]) -> list[str]:
    """Each word stays one argument, whatever the values hold."""

    def fill(match: re.Match[str]) -> str:
        if match[1] not in values:
            hint = did_you_mean(match[1], values) or f"; there are {', '.join(values)}"
            raise EvaluationError(f"--spawn: nothing fills {match[0]}{hint}")
        return as_text(values[match[1]])

    return [_PLACEHOLDER.sub(fill, word) for word in words]


class CaseFolder:
    """The folder `{dir}`, made when first needed and removed with its case."""

    @cached_property
    def path(self) -> Path:
        return Path(tempfile.mkdtemp(prefix="protest-"))

    def read_file(self, name: str) -> bytes | None:
        if not (self.path / name).is_file():
            return None
        try:
            with (self.path / name).open("rb") as file:
                size = os.fstat(file.fileno()).st_size
                if size > VALUE_BYTES:
                    raise EvaluationError(
                        f"{name} is larger than the limit of {VALUE_BYTES:,} bytes"
                    )
                return file.read(size)
        except OSError as error:
            raise EvaluationError(f"cannot read {name}: {error.strerror}") from None

    def write_file(self, name: str, data: bytes) -> None:
        try:
            (self.path / name).write_bytes(data)
        except OSError as error:
            raise EvaluationError(f"cannot write {name}: {error.strerror}") from None

    def remove(self) -> None:
        if "path" in self.__dict__:
            shutil.rmtree(self.path, ignore_errors=True)


class Process:
    """A started command, in a process group of its own so that its children end with it."""

    def __init__(self, command: list[str], on_exit: Callable[[Exit], None]) -> None:
        self._output: IO[bytes] = tempfile.TemporaryFile()  # noqa: SIM115 - closed by `end`
        self._on_exit = on_exit
        try:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=self._output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        except OSError as error:
            self._output.close()
            raise EvaluationError(f"--spawn: cannot start {command[0]}: {error.strerror}") from None
        loop = asyncio.get_running_loop()
        self._watcher = threading.Thread(target=self._watch, args=(loop,), daemon=True)
        self._watcher.start()

    def _watch(self, loop: asyncio.AbstractEventLoop) -> None:
        # It is left unreaped, so that its id stays ours until `end` has signalled the group.
        ended = os.waitid(os.P_PID, self._process.pid, os.WEXITED | os.WNOWAIT)
        assert ended is not None
        status = ended.si_status if ended.si_code == os.CLD_EXITED else -ended.si_status
        loop.call_soon_threadsafe(self._report, status)

    def _report(self, status: int) -> None:
        if not self._output.closed:
            size = os.fstat(self._output.fileno()).st_size
            tail = os.pread(self._output.fileno(), _OUTPUT_KEPT, max(0, size - _OUTPUT_KEPT))
            self._on_exit(Exit(status, tail.decode(errors="replace")))

    def end(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._watcher.join()
        self._process.wait()
        self._output.close()
