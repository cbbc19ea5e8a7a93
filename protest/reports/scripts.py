"""The networks and formats behind a run's results, loaded from the run folder."""

from functools import cached_property

from protest.codec import Format
from protest.language import Network
from protest.language.syntax import DEFAULT_PORT
from protest.library import Library, Settings, Typed
from protest.library.stored import StoredFinder
from protest.model.errors import ProtestError
from protest.model.events import Datagram, Event, Fault
from protest.model.sources import Source
from protest.model.verdicts import Diagnostic
from protest.records.reader import Run


class RunScripts:
    """A view does without what does not load; `notes` then says why."""

    def __init__(self, run: Run) -> None:
        self.notes: list[str] = []
        self._run = run
        self._loaded: dict[tuple[str, int], CaseScripts] = {}

    @cached_property
    def sources(self) -> dict[str, Source]:
        try:
            return self._run.sources
        except ProtestError as error:
            self.notes.append(f"the scripts cannot be read: {error}")
            return {}

    @cached_property
    def _library(self) -> Library:
        params = self._run.header.options.get("params")
        typed = params.items() if isinstance(params, dict) else ()
        settings = Settings({name: Typed(text) for name, text in typed})
        return Library(StoredFinder(self.sources, self._run.header.links), settings)

    def at(self, file: str, line: int) -> "CaseScripts":
        """For the network that is defined there, as a result or a `begin` event names it."""
        if (file, line) not in self._loaded:
            self._loaded[file, line] = CaseScripts(self._networks(file, line))
        return self._loaded[file, line]

    def _networks(self, file: str, line: int) -> list[Network]:
        if file not in self.sources:
            return []
        try:
            module = self._library.module(self.sources[file])
            self._library.check(thoroughly=False)
            found = next((each.reachable for each in module.own_networks if each.line == line), [])
            self._library.check(thoroughly=False)  # finding what it pushes has read its body
            return found
        except ProtestError as error:
            if not self.notes:
                self.notes.append(f"{file} does not load: {str(error).splitlines()[0]}")
            return []


class CaseScripts:
    """`networks` are a case's own, then all that it may push."""

    def __init__(self, networks: list[Network]) -> None:
        self.networks = networks
        self._formats: dict[tuple[str, str, str], Format | None] = {}

    def network_at(self, name: str, line: int) -> Network | None:
        """Networks of different files may share a name, so the line tells them apart."""
        named = [each for each in self.networks if each.name == name and each.line <= line]
        return max(named, key=lambda each: each.line, default=None)

    def holder_of(self, diagnostic: Diagnostic) -> Network | None:
        above = (each for each in self.networks if each.line <= diagnostic.line)
        in_file = (each for each in above if each.file == diagnostic.file)
        return max(in_file, key=lambda each: each.line, default=None)

    def format_of(self, event: Event) -> Format | None:
        """That of the packet which the event is about, if there is one."""
        if isinstance(event, Datagram):
            key = event.network, event.port, event.message
        elif isinstance(event, Fault):
            key = "", DEFAULT_PORT, event.message
        else:
            return None
        if key not in self._formats:
            self._formats[key] = self._find_format(*key)
        return self._formats[key]

    def _find_format(self, network: str, port: str, message: str) -> Format | None:
        nearest = sorted(self.networks, key=lambda each: each.name != network)
        declared = [
            each.port_format(declaration)
            for each in nearest
            for declaration in each.syntax.ports
            if declaration.name.text == port
        ]
        defaults = [each.module.format for each in self.networks]
        others = [format for each in nearest for format in each.module.formats.values()]
        formats = [format for format in (*declared, *defaults, *others) if format]
        fitting = (format for format in formats if message in format.messages)
        return next(fitting, formats[0] if formats else None)
