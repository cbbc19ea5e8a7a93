"""The sources of an earlier run, with some of them replaced by edited files."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePath
from typing import TypeVar

from protest.library.finder import FORMAT_SUFFIXES, Finder
from protest.library.selection import files_in
from protest.library.stored import StoredFinder
from protest.model.errors import UsageError
from protest.model.sources import Source
from protest.model.text import printable

_DEFINITION = re.compile(r"^(?:test|network|system|format:) +(\w+)", re.MULTILINE)
_Name = TypeVar("_Name", str, Path)


class EditedFinder(StoredFinder):
    """`sources` keeps the stored names as its keys. What an edit newly imports comes from disk."""

    def __init__(
        self,
        sources: Mapping[str, Source],
        links: Mapping[str, Mapping[str, str]],
        edits: Sequence[Path],
    ) -> None:
        super().__init__(sources, links)
        self.is_edited = False
        self._disk = Finder([each for each in edits if each.is_dir()])
        self._on_disk: set[Source] = set()
        for edit in edits:
            if not edit.is_dir():
                self._replace(self._original_of(edit, sources), edit)
                continue
            files = files_in(edit, (".atn", *FORMAT_SUFFIXES))
            found = {name: _closest(name, files) for name in sources}
            # Of two stored files with one name, the edit belongs to the closer.
            for name, file in found.items():
                if file and _closest(file, [n for n in found if found[n] is file]) == name:
                    self._replace(name, file)
            if not any(found.values()):
                raise UsageError(f"no file in {edit} is named like a source of this run")

    def _original_of(self, edit: Path, sources: Mapping[str, Source]) -> str:
        """The source with the same file name, or else with most of the same definitions."""
        defined = set(_DEFINITION.findall(self._disk.read(edit).text))
        if name := _closest(edit.resolve(), [*sources]):
            return name
        shared = {
            name: len(defined.intersection(_DEFINITION.findall(source.text)))
            for name, source in sources.items()
        }
        if not any(shared.values()):
            known = printable(", ".join(sources))
            raise UsageError(f"{edit} is no edit of a source of this run, which are: {known}")
        return max(shared, key=shared.__getitem__)

    def _replace(self, name: str, edit: Path) -> None:
        source = self._disk.read(edit)
        self.is_edited |= source.text != self.sources[name].text
        self.sources[name] = source
        self.links[source.name] = self.links.get(name, {})
        self._on_disk.add(source)

    def script(self, name: str, beside: Source) -> Source:
        try:
            return super().script(name, beside)
        except UsageError:
            if beside not in self._on_disk:
                raise
        self._on_disk.add(found := self._disk.script(name, beside))
        return found

    def format(self, name: str, beside: Source | None) -> Source:
        try:
            return super().format(name, beside)
        except UsageError:
            if beside not in self._on_disk:
                raise
        self._on_disk.add(found := self._disk.format(name, beside))
        return found


def _closest(name: str | Path, candidates: Sequence[_Name]) -> _Name | None:
    """The one whose path ends most like this one's, if any has its file name."""

    def likeness(candidate: str | Path) -> int:
        pairs = [*zip(PurePath(name).parts[::-1], PurePath(candidate).parts[::-1], strict=False)]
        return next((at for at, (a, b) in enumerate(pairs) if a != b), len(pairs))

    best = max(candidates, key=likeness, default=None)
    return best if best is not None and likeness(best) else None
