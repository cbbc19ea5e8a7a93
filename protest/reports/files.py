"""Writing a view to a file, whole or not at all, and never over the record of a run."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from protest.model.errors import UsageError
from protest.model.text import printable
from protest.records.folder import DIAGNOSTICS, RESULT, TRACE

_SOURCE_SUFFIXES = (".atn", ".yaml", ".yml")


def check_writable(path: Path, option: str) -> None:
    """For a file that is written only after long work."""
    is_record = path.name in (TRACE, RESULT, DIAGNOSTICS) and (path.parent / TRACE).exists()
    if is_record or (path.suffix in _SOURCE_SUFFIXES and path.exists()):
        raise UsageError(f"{option}: this would overwrite {path}; name another file")
    if path.is_dir():
        raise UsageError(f"{option}: {path} is a folder; name the file to write")
    existing = next(each for each in (path, *path.absolute().parents) if each.exists())
    if not os.access(existing, os.W_OK) or not (existing is path or existing.is_dir()):
        raise UsageError(f"{option}: cannot write to {path}: {existing} is not a writable place")


@contextmanager
def replacing(path: Path, option: str) -> Iterator[BinaryIO]:
    """`-` is standard output."""
    if str(path) == "-":
        yield sys.stdout.buffer
        return
    check_writable(path, option)
    if path.exists() and not path.is_file():  # a pipe or a device
        with path.open("wb") as file:
            yield file
        return
    final = path.resolve()
    draft = final.with_name(f".protest-{os.getpid()}.draft")
    try:
        final.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            yield file
        draft.replace(final)
    except OSError as error:
        raise UsageError(f"{option}: cannot write to {path}: {error.strerror}") from None
    finally:
        draft.unlink(missing_ok=True)


def announce(path: Path, what: str, notes: Iterable[str] = ()) -> None:
    stream = sys.stdout if path.is_file() else sys.stderr
    for line in (f"wrote {what} to {path}", *(f"note: {note}" for note in notes)):
        print(printable(line), file=stream)
