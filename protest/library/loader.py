"""Loads each script and format once, and gathers the mistakes in all of them."""

import os
from functools import partial
from pathlib import Path
from typing import Any

from protest.codec import Format, declared_params, load_format
from protest.language import Module, Network, Surroundings
from protest.library.finder import FORMAT_SUFFIXES, Finder
from protest.library.selection import locate
from protest.library.settings import Settings
from protest.model.errors import Problem, SourceError, UsageError, did_you_mean
from protest.model.limits import NESTING
from protest.model.sources import Source


class Library:
    def __init__(self, finder: Finder | None = None, settings: Settings | None = None) -> None:
        self.finder = finder or Finder()
        self.settings = settings or Settings()
        self.problems: list[Problem] = []
        self._modules: dict[str, Module] = {}
        self._formats: dict[tuple[str, str], Format] = {}
        self._loading: list[str] = []
        self._checked = 0

    def module(self, source: Source) -> Module:
        if source.name in self._loading:
            circle = [*self._loading[self._loading.index(source.name) :], source.name]
            raise UsageError(f"these scripts import each other: {' > '.join(circle)}")
        if len(self._loading) > NESTING:
            raise UsageError(f"imports nest deeper than the limit of {NESTING}")
        if source.name not in self._modules:
            self._loading.append(source.name)
            try:
                self._modules[source.name] = Module(source, self.beside(source), self.problems)
            finally:
                self._loading.pop()
        return self._modules[source.name]

    def beside(self, source: Source) -> Surroundings:
        return _Beside(self, source)

    def module_at(self, path: Path) -> Module | None:
        """None if the file's mistakes leave nothing to work with; `check` will raise them."""
        try:
            return self.module(self.finder.read(path))
        except SourceError as error:
            self.problems += error.problems
            return None

    def check(self, *, thoroughly: bool = True) -> None:
        """Raise every mistake in what is loaded; unless `thoroughly`, those found while loading."""
        if thoroughly:
            modules = list(self._modules.values())
            for module in modules[self._checked :]:
                module.check()
            self._checked = len(modules)
        if self.problems:
            raise SourceError(*self.problems)

    def network(self, name: str) -> Network:
        """The one network that a path or dotted name stands for, checked and ready to start."""
        found = locate(self.finder, name)
        if found.is_folder:
            raise UsageError(f"{name} is a folder; name one network, as FILE::NAME")
        module = self.module_at(found.scripts[0].path)
        self.check()
        assert module is not None
        candidates = [each.name for each in module.own_networks if each.name != "alive"]
        stem = found.scripts[0].path.stem.replace("-", "_")
        wanted = found.name or (candidates[0] if len(candidates) == 1 else stem)
        if wanted not in module.networks:
            choices = f"; add ::NAME, one of {', '.join(candidates)}" if candidates else ""
            hint = (found.name and did_you_mean(wanted, module.networks)) or choices
            raise UsageError(f"{module.source.name} has no network '{wanted}'{hint}")
        module.networks[wanted].check_ports(is_root=True)
        self.check()
        return module.networks[wanted]

    def format(self, name: str) -> Format:
        """The format that a path or a name stands for."""
        is_path = name.endswith(FORMAT_SUFFIXES) or os.sep in name
        source = self.finder.read(Path(name)) if is_path else self.finder.format(name, None)
        return self.load_format(source, {})

    def _base_of(self, source: Source, name: str) -> Source | None:
        try:
            return self.finder.format(name, source)
        except UsageError:
            return None

    def check_format(self, source: Source) -> None:
        """Load a format by itself, with no script to give its parameters."""
        self.load_format(source, declared_params(source, partial(self._base_of, source)))

    def load_format(self, source: Source, params: dict[str, Any]) -> Format:
        find_base = partial(self._base_of, source)
        key = source.name, repr(params)
        if key not in self._formats:
            params = dict(params)
            for name, default in declared_params(source, find_base).items():
                value = self.settings.value(name, params.get(name, default))
                self.settings.of_formats.add(name)
                if name in self.settings.given:
                    params[name] = value
            self._formats[key] = load_format(source, params, find_base)
        return self._formats[key]


class _Beside:
    """The library as one script sees it."""

    def __init__(self, library: Library, source: Source) -> None:
        self._library = library
        self._source = source

    def module(self, name: str) -> Module:
        return self._library.module(self._library.finder.script(name, self._source))

    def format(self, name: str, params: dict[str, Any]) -> Format:
        return self._library.load_format(self._library.finder.format(name, self._source), params)

    def setting(self, name: str, default: Any) -> Any:
        return self._library.settings.value(name, default)
