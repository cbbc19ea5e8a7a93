"""The scripts and formats of an earlier run, found as they were found then."""

from collections.abc import Mapping
from pathlib import Path

from protest.library.finder import FORMAT_SUFFIXES, Finder
from protest.model.errors import UsageError
from protest.model.sources import Source


class StoredFinder(Finder):
    """Serves a run's `sources` through its header's `links`, and never looks at the disk.

    Load a script with `Library(finder).module(finder.sources[name])`.
    """

    def __init__(
        self, sources: Mapping[str, Source], links: Mapping[str, Mapping[str, str]]
    ) -> None:
        super().__init__()
        self.sources = dict(sources)
        self.links = {name: dict(targets) for name, targets in links.items()}

    def read(self, path: Path) -> Source:
        """`path` is the name that diagnostics use."""
        return self._stored(str(path) if str(path) in self.sources else path.as_posix(), str(path))

    def script(self, name: str, beside: Source) -> Source:
        return self._linked(name.replace(".", "/") + ".atn", beside)

    def format(self, name: str, beside: Source | None) -> Source:
        if name.endswith(FORMAT_SUFFIXES):
            name = name.rpartition(".")[0]
        return self._linked(f"{name}.yaml", beside)

    def _linked(self, wanted: str, beside: Source | None) -> Source:
        tables = [self.links.get(beside.name, {})] if beside else self.links.values()
        return self._stored(next((each[wanted] for each in tables if wanted in each), ""), wanted)

    def _stored(self, name: str, wanted: str) -> Source:
        if name not in self.sources:
            raise UsageError(f"{wanted} is not among the sources of this run")
        return self.sources[name]
