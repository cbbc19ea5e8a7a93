"""`run --watch`: the same run again whenever one of its files is saved."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from protest.library import Finder
from protest.model.errors import ProtestError, SourceError
from protest.model.sources import Source
from protest.runner.options import RunOptions
from protest.runner.premises import Premises

_GLANCE_SECONDS = 0.003
"""A few dozen `stat` calls at this rate cost about 1% of a core, and work on every file system."""
_REST_PER_SECOND_OF_LOOKING = 30

_Stamp = tuple[int, int, int] | None


def _stamp(path: Path) -> _Stamp:
    with suppress(OSError):
        status = path.stat()
        return status.st_mtime_ns, status.st_size, status.st_ino
    return None


def _scripts_in(folder: Path) -> set[str]:
    with suppress(OSError):
        return {each.name for each in os.scandir(folder) if each.name.endswith((".atn", "ml"))}
    return set()


class _StampingFinder(Finder):
    def __init__(self, options: RunOptions) -> None:
        super().__init__(options.paths)
        self.stamps: dict[Path, _Stamp] = {}
        self.listings: dict[Path, set[str]] = {}

    def read(self, path: Path) -> Source:
        # Stamped before it is read, so that a save during the run is not missed.
        self.stamps.setdefault(path, _stamp(path))
        if path.parent not in self.listings:
            self.listings[path.parent] = _scripts_in(path.parent)
        return super().read(path)

    def await_change(self) -> None:
        folders: dict[Path, _Stamp] = dict.fromkeys(self.listings)
        while True:
            began = time.monotonic()
            for path, stamp in self.stamps.items():
                # An editor may empty or remove a file just before it writes the new text.
                if (now := _stamp(path)) != stamp and now and now[1]:
                    return
            for folder, stamp in folders.items():
                if (now := _stamp(folder)) != stamp:
                    folders[folder] = now
                    if _scripts_in(folder) - self.listings[folder]:
                        return
            time.sleep(
                max(_GLANCE_SECONDS, (time.monotonic() - began) * _REST_PER_SECOND_OF_LOOKING)
            )


class _Watched(Premises):
    def __init__(self, options: RunOptions) -> None:
        self.files = _StampingFinder(options)

    def finder(self, options: RunOptions) -> Finder:
        return self.files


def watch(
    options: RunOptions,
    run_once: Callable[[RunOptions, Premises], bool],
    on_mistake: Callable[[ProtestError], None],
    on_idle: Callable[[], None],
) -> None:
    """Go on until `run_once` returns False. With `--out`, each run gets a numbered folder in it."""
    numbers = (str(Path(options.out or "", str(number))) for number in count(1))
    unused = (folder for folder in numbers if not os.path.lexists(folder))
    for round in count():
        premises = _Watched(options)
        try:
            if not run_once(replace(options, out=options.out and next(unused)), premises):
                return
        except ProtestError as error:
            if not premises.files.stamps or not (round or isinstance(error, SourceError)):
                raise
            on_mistake(error)
        on_idle()
        premises.files.await_change()
