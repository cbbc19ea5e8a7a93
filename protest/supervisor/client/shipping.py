"""Gathers the local scripts and formats that a run needs, laid out so that it finds the same."""

import os
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from protest.library import Finder, Library
from protest.library.finder import BUNDLED_FORMATS, BUNDLED_SCRIPTS
from protest.library.selection import Selection, locate
from protest.model.errors import ProtestError, SourceError, UsageError
from protest.model.sources import Source
from protest.runner import RunOptions


def _absolute(path: str | Path) -> Path:
    """Links are kept: a script imports from beside the name by which it was found."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def _is_bundled(path: Path) -> bool:
    return any(map(path.resolve().is_relative_to, (BUNDLED_SCRIPTS, BUNDLED_FORMATS)))


class _Gatherer(Finder):
    def __init__(self, paths: list[str]) -> None:
        super().__init__(paths)
        self.files: dict[Path, Source] = {}
        self.folders: set[Path] = set()
        """Those that a name was looked up in."""
        self.unreadable: list[ProtestError] = []
        self.ships_bundled_scripts = False
        self._latest = Path()

    def read(self, path: Path) -> Source:
        self._latest = _absolute(path)
        try:
            source = super().read(path)
        except ProtestError as error:
            self.unreadable.append(error)
            raise
        if not _is_bundled(path) or (self.ships_bundled_scripts and path.suffix == ".atn"):
            self.files[self._latest] = source
        return source

    def script(self, name: str, beside: Source) -> Source:
        source = super().script(name, beside)
        if self._latest in self.files:
            self.folders.add(self._latest.parents[name.count(".")])
        return source


def pack(options: RunOptions) -> tuple[RunOptions, dict[str, str]]:
    """The options with their paths as the daemon will see them, and the files to ship."""
    finder = _Gatherer(options.paths)
    library = Library(finder, options.settings({}))
    found: dict[str, Selection] = {}
    for name in [*options.tests, *filter(None, [options.against])]:
        try:
            found[name] = locate(finder, name)
        except UsageError:
            if "/" in name or ".atn" in name:  # any other name may be in the daemon's store
                raise
    scripts = [script for selection in found.values() for script in selection.scripts]
    bundled = [script for script in scripts if _is_bundled(script.path)]
    # In a checkout they can be named by path, and then they are the user's own.
    finder.ships_bundled_scripts = not all(script.dotted_name for script in bundled)
    if options.paths or finder.ships_bundled_scripts or len(bundled) < len(scripts):
        for script in scripts:
            library.module_at(script.path)
    # The daemon reports the mistakes: only it knows which imports its store can meet.
    with suppress(SourceError):
        library.check()
    if finder.unreadable:
        raise finder.unreadable[0]
    return _laid_out(options, finder, found)


def _laid_out(
    options: RunOptions, finder: _Gatherer, found: dict[str, Selection]
) -> tuple[RunOptions, dict[str, str]]:
    here, files = Path.cwd(), finder.files
    by_path = {name for name, each in found.items() if not each.scripts[0].dotted_name}
    places = {name: _absolute(name.partition("::")[0]) for name in by_path}
    by_name = (s.path for name in found.keys() - by_path for s in found[name].scripts)
    searched = [here] if any(not path.is_absolute() for path in by_name) else []
    searched += map(_absolute, options.paths)
    searched = [folder for folder in searched if any(folder in path.parents for path in files)]
    folders = [*searched, *finder.folders, *(path.parent for path in files)]
    folders += [place for place in places.values() if place.is_dir()]
    root = Path(os.path.commonpath(folders or [here]))
    root = here if root.is_relative_to(here) else root

    def moved(name: str) -> str:
        if name not in places:
            return name
        return places[name].relative_to(root).as_posix() + "".join(name.partition("::")[1:])

    options = replace(
        options,
        tests=[*map(moved, options.tests)],
        against=options.against and moved(options.against),
        paths=[
            each.relative_to(root).as_posix() for each in searched if each != root or each != here
        ],
        out=None,
    )
    return options, {path.relative_to(root).as_posix(): each.text for path, each in files.items()}
