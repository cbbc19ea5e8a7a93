"""Where scripts and formats are looked for: beside the script, on `--path`, then among our own."""

import os
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from protest.model.errors import UsageError, did_you_mean
from protest.model.sources import Source
from protest.model.text import printable

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel holds them inside the package; a checkout, beside it.
_BUNDLE = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent
BUNDLED_SCRIPTS = _BUNDLE / "tests_atn"
BUNDLED_FORMATS = _BUNDLE / "formats"
FORMAT_SUFFIXES = (".yaml", ".yml")


def dotted(path: Path) -> str:
    return ".".join(path.with_suffix("").parts)


class Finder:
    """Reads each file once, and remembers what it read and why."""

    def __init__(self, paths: Sequence[str | Path] = ()) -> None:
        self.paths = [Path(path) for path in paths]
        for path in self.paths:
            if not os.path.isdir(path):  # noqa: PTH112 - it does not raise on a name that is too long
                raise UsageError(f"--path: {path} is not a folder")
        self.sources: dict[str, Source] = {}
        self.links: dict[str, dict[str, str]] = {}
        """For each source, the source that each of its `format` and `from` names led to."""
        self._by_path: dict[Path, Source] = {}
        self._folders: dict[str, Path] = {}
        self._resolved = cache(Path.resolve)

    def read(self, path: Path) -> Source:
        resolved = self._resolved(path)
        if resolved not in self._by_path:
            name = printable(os.path.normpath(path))
            if resolved.is_relative_to(BUNDLED_SCRIPTS):
                name = resolved.relative_to(BUNDLED_SCRIPTS).as_posix()
            elif resolved.is_relative_to(BUNDLED_FORMATS):
                name = resolved.relative_to(_BUNDLE).as_posix()
            name = printable(str(resolved)) if name in self.sources else name
            self._by_path[resolved] = self.sources[name] = Source.read(path, name)
            self._folders[name] = path.parent
        return self._by_path[resolved]

    def script(self, name: str, beside: Source) -> Source:
        package, folder = name.partition(".")[0], self._folders[beside.name]
        # A copy of a suite's folder imports from itself, not from the original.
        real = self._resolved(folder)
        homes = [up.parent for up in (real, real.parent) if up.name == package]
        roots = [folder, *homes, *self.paths, BUNDLED_SCRIPTS]
        file = name.replace(".", "/") + ".atn"
        if found := self._first(file, (root / file for root in roots), beside):
            return found
        nearby = [path.stem for root in roots for path in root.glob("*.atn")]
        hint = did_you_mean(name, [*nearby, *self.bundled_names()])
        raise UsageError(f"there is no {file} beside this script, on --path or bundled{hint}")

    def format(self, name: str, beside: Source | None) -> Source:
        roots = [self._folders[beside.name] if beside else Path(), *self.paths, BUNDLED_FORMATS]
        if beside and name.endswith(FORMAT_SUFFIXES):
            name = name.rpartition(".")[0]
        files = (root / (name + suffix) for root in roots for suffix in FORMAT_SUFFIXES)
        if "/" not in name and (found := self._first(f"{name}.yaml", files, beside)):
            return found
        hint = did_you_mean(name, [path.stem for root in roots for path in root.glob("*.y*ml")])
        near = "beside this file" if beside else "here"
        raise UsageError(f"there is no format {name}.yaml {near}, on --path or bundled{hint}")

    def _first(self, wanted: str, paths: Iterator[Path], beside: Source | None) -> Source | None:
        for path in paths:
            # A variant may have the name of the format that it extends.
            if os.path.isfile(path) and (found := self.read(path)) is not beside:  # noqa: PTH113
                if beside:
                    self.links.setdefault(beside.name, {})[wanted] = found.name
                return found
        return None

    @staticmethod
    def bundled_names() -> list[str]:
        entries = (path for path in BUNDLED_SCRIPTS.rglob("*") if path.suffix in ("", ".atn"))
        return sorted(dotted(path.relative_to(BUNDLED_SCRIPTS)) for path in entries)
