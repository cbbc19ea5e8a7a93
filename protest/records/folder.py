"""The layout of a run folder."""

import hashlib
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path, PurePath
from typing import Any, BinaryIO

from msgspec import Struct

from protest.model.errors import UsageError
from protest.model.sources import Source
from protest.model.verdicts import Result

if sys.platform != "win32":
    import fcntl

FORMAT_VERSION = 1
RUNS = Path("protest-runs")
TRACE, DIAGNOSTICS, RESULT, SOURCES = "trace.jsonl", "diagnostics.txt", "result.json", "sources"


class Header(Struct, tag="header", tag_field="event"):
    """The first line of a trace: all that is needed to run the same cases again."""

    version: int
    seed: int
    salt: str
    """What `fresh_name()` draws on, beside the seed."""
    epoch: float
    """The Unix time at which `t` is 0."""
    target: str
    options: dict[str, Any]
    sources: dict[str, str]
    """For each script and format, by the name that diagnostics use: its place under `sources/`."""
    links: dict[str, dict[str, str]]
    """For each of those, the source that each of its `format` and `from` lines led to."""


class RunRecord(Struct):
    """`result.json`"""

    version: int
    seed: int
    target: str
    sources_hash: str
    started: str
    seconds: float = 0.0
    complete: bool = False
    """False while the run goes on, and if it was cut short."""
    tests: list[Result] = []


def create_folder(out: Path | None) -> Path:
    """A folder that holds no earlier run, with the trace claimed. Raises OSError."""
    if out is None:
        stamp = time.strftime("%Y%m%d-%H%M%S")
        RUNS.mkdir(exist_ok=True)
        for number in count(1):
            out = RUNS / (stamp if number == 1 else f"{stamp}-{number:03}")
            try:
                out.mkdir()
                break
            except FileExistsError:
                continue
    assert out is not None
    out.mkdir(parents=True, exist_ok=True)
    for name in (TRACE, RESULT, DIAGNOSTICS, SOURCES):
        if (out / name).exists():
            raise UsageError(f"--out: {out} already holds {name}; a run is never overwritten")
    (out / TRACE).touch(exist_ok=False)
    return out


def mark_as_being_written(trace: BinaryIO) -> None:
    """The mark is a lock, so it goes when the file is closed or the process is killed."""
    if sys.platform != "win32":
        with suppress(OSError):  # some file systems have no locks
            fcntl.flock(trace, fcntl.LOCK_EX)


def is_being_written(trace: Path) -> bool:
    if sys.platform != "win32":
        with trace.open("rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except OSError as error:
                return isinstance(error, BlockingIOError)
    return False


def store_sources(folder: Path, sources: Mapping[str, Source]) -> dict[str, str]:
    """Copy the sources, and return where each lies under `sources/`."""
    places: dict[str, str] = {}
    (folder / SOURCES).mkdir()
    for name, source in sources.items():
        path = PurePath(name)
        place = PurePath(path.name) if path.is_absolute() or ".." in path.parts else path
        if (folder / SOURCES / place).exists():
            place = PurePath(f"other-{len(places)}", path.name)
        (folder / SOURCES / place).parent.mkdir(parents=True, exist_ok=True)
        (folder / SOURCES / place).write_text(source.text, encoding="utf-8")
        places[name] = place.as_posix()
    return places


def sources_hash(sources: Mapping[str, Source]) -> str:
    """It depends on what the files say, not on where they lie."""
    digests = sorted(hashlib.sha256(each.text.encode()).digest() for each in sources.values())
    return hashlib.sha256(b"".join(digests)).hexdigest()
