"""What the page shows of one case: its diagnostic, ladder, packets, scripts and diagrams."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from msgspec import Struct

from protest.language import Network
from protest.model.durations import format_duration
from protest.model.events import Datagram, Event, Popped, Step
from protest.model.text import printable
from protest.model.verdicts import Diagnostic, Result, Verdict
from protest.records.reader import Run
from protest.reports.automaton import Automaton, automaton_of
from protest.reports.coverage import Evidence, marks_of
from protest.reports.diagrams import as_svgs
from protest.reports.dissection import Part, bytes_of, dissect, is_to_blame
from protest.reports.excerpts import Excerpt, excerpt, is_last_taken, traced_name
from protest.reports.page.store import Full, Store
from protest.reports.rungs import is_rung, kind_of, place_of, text_of
from protest.reports.scripts import CaseScripts, RunScripts

_BYTES_SHOWN = 1_500
_FIELDS_SHOWN = 400
_BYTES_PER_FIELD = 40
_REMARKS_SHOWN = 20
_EVENTS_AFTER = 20
_LONGEST_SCRIPT = 1_000_000
_GRAPHVIZ_SECONDS = 3


def summary_of(result: Result, target: str) -> dict[str, Any]:
    diagnostic = result.diagnostic or Diagnostic("", 0, [], 0)
    remarks = [f"{each.kind}: {each.text}" for each in result.remarks if each.text != result.reason]
    if more := remarks[_REMARKS_SHOWN:]:
        remarks[_REMARKS_SHOWN:] = [f"{len(more):,} more remarks are in result.json"]
    strays = [f"stray: {each.message} from {each.peer}" for each in diagnostic.strays]
    texts = {
        "name": result.name,
        "verdict": result.verdict.value,
        "reason": result.reason,
        "purpose": result.purpose,
        "requirement": f"{result.level} · {result.cites}" if result.cites else "",
        "took": format_duration(result.seconds),
        "target": target,
        "at": f"{diagnostic.file}:{diagnostic.line}" if diagnostic.file else "",
        "stack": " > ".join(diagnostic.stack),
        "again": result.again,
    }
    return {name: printable(text) for name, text in texts.items()} | {
        "expected": [[printable(each.text), printable(each.but)] for each in diagnostic.expected],
        "details": [*map(printable, [*strays, *diagnostic.details, *remarks])],
    }


def _is_plain_pop(step: Step) -> bool:
    return isinstance(step, Popped) and step.verdict is Verdict.PASS


class Rung(Struct, omit_defaults=True):
    t: float
    kind: str
    text: str
    place: str = ""
    depth: int = 0
    script: int | None = None
    line: int = 0
    packet: int | None = None
    peer: str = ""
    chosen: bool = False
    blamed: bool = False


class Diagrams:
    """Diagrams get their place in the store at once, and are drawn together at the end."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._known: dict[tuple[str, int], tuple[int, Automaton]] = {}

    def of(self, network: Network) -> tuple[int, Automaton]:
        key = network.module.source.text, network.line
        if key not in self._known:
            self._known[key] = self._store.add(None), automaton_of(network)
        return self._known[key]

    def draw(self) -> None:
        drawings = as_svgs([[each] for _, each in self._known.values()], _GRAPHVIZ_SECONDS)
        for (index, _), drawing in zip(self._known.values(), drawings, strict=True):
            with suppress(Full):
                self._store.replace(index, drawing)


class Details:
    """Adds the cases of one run to a page's store."""

    def __init__(self, run: Run, store: Store, diagrams: Diagrams) -> None:
        self.messages_left_out: dict[str, int] = {}
        self._run = run
        self._store = store
        self._diagrams = diagrams
        self._scripts = RunScripts(run)

    @property
    def notes(self) -> list[str]:
        return [*self._run.notes, *self._scripts.notes]

    def add(self, result: Result, share: int) -> tuple[int, int]:
        """Its index in the store, and how many events that took, of about `share`. Raises Full."""
        first, trace = share // 4, self._run.trace
        part = excerpt(trace, result, is_rung, first=first, last=share - first, after=_EVENTS_AFTER)
        scripts, diagnostic = self._scripts.at(result.file, result.line), result.diagnostic
        file, line = (
            (diagnostic.file, diagnostic.line) if diagnostic else (result.file, result.line)
        )
        index = self._store.add(
            {
                "script": self._script(file),
                "line": line,
                "networks": [*self._networks(result, scripts, part)],
                "before": [self._rung(event, result, scripts) for event in part.before],
                "after": [self._rung(event, result, scripts) for event in part.after],
                "origin": part.origin,
                "messages": part.messages - part.messages_left_out,
                "leftOut": part.messages_left_out,
                "hasGaps": part.has_gaps,
            }
        )
        if part.has_gaps and part.messages_left_out:
            self.messages_left_out[traced_name(result)] = part.messages_left_out
        return index, len(part.events)

    def _rung(self, event: Event | None, result: Result, scripts: CaseScripts) -> Rung | None:
        if event is None:
            return None
        format = scripts.format_of(event)
        rung = Rung(round(event.t, 7), kind_of(event), text_of(event, format), place_of(event))
        if isinstance(event, Step):
            rung.depth, rung.line = event.depth, event.line
            if network := scripts.network_at(event.network, event.line):
                rung.script = self._script(network.file)
        if isinstance(event, Datagram):
            rung.peer, rung.chosen = printable(str(event.peer)), is_last_taken(event, result)
            if rung.chosen:
                parts = dissect(event, format, result.diagnostic)
                rung.blamed = is_to_blame(parts, result.diagnostic)
                rung.packet = self._store.add(self._packet(event, parts, in_full=True))
            else:
                rung.packet = self._store.shared(
                    (format, event.message, event.hex),
                    lambda: self._packet(event, dissect(event, format)),
                )
        return rung

    def _packet(self, event: Datagram, parts: list[Part], *, in_full: bool = False) -> Any:
        data, shown = bytes_of(event), parts if in_full else parts[:_FIELDS_SHOWN]
        # Fields that are not shown took time to read, which the page's size bounds too.
        self._store.spend(_BYTES_PER_FIELD * (len(parts) - len(shown)))
        return {
            "name": printable(event.message),
            "hex": (data if in_full else data[:_BYTES_SHOWN]).hex(),
            "size": len(data),
            "fields": shown,
            "moreFields": len(parts) - len(shown),
        }

    def _script(self, file: str) -> int | None:
        source = self._scripts.sources.get(file)
        if source is None or len(source.text) > _LONGEST_SCRIPT:
            return None

        def script() -> dict[str, Any]:
            lines = source.text.removesuffix("\n").split("\n")
            return {"name": printable(file), "lines": [printable(a.expandtabs(4)) for a in lines]}

        return self._store.shared((file, source.text), script)

    def _networks(self, result: Result, scripts: CaseScripts, part: Excerpt) -> Iterator[Any]:
        """The case's own network, and those that it pushed, each with the path taken."""
        steps = [event for event in part.events if isinstance(event, Step)]
        seen: dict[Network | None, set[int]] = {}
        popped = set[Network | None]()
        for name, line, has_popped in {(a.network, a.line, _is_plain_pop(a)) for a in steps}:
            network = scripts.network_at(name, line)
            # A network that runs off its end pops at its last line, whether or not that ran.
            seen.setdefault(network, set()).update([] if has_popped else [line])
            popped.update([network] * has_popped)
        is_clean = result.verdict is Verdict.PASS and not part.has_gaps
        is_clean &= all(_is_plain_pop(step) for step in steps if isinstance(step, Popped))
        diagnostic = result.diagnostic
        ended_in = diagnostic and scripts.holder_of(diagnostic)
        for network in scripts.networks:
            is_own = network is scripts.networks[0]
            is_on_stack = diagnostic and network.name in diagnostic.stack
            # The path through a pushed test is in that test's own result.
            if not is_own and (network.is_test or not (network in seen or is_on_stack)):
                continue
            failed = diagnostic.line if diagnostic and network is ended_in else 0
            arcs = frozenset(result.arcs.get(network.file, ()))
            lines = frozenset(seen.get(network, ()))
            evidence = Evidence(arcs, lines, failed, network in popped, is_clean)
            drawing, automaton = self._diagrams.of(network)
            # A result that came from the trace alone does not say which arcs were taken.
            is_known = result.state and traced_name(result) in self._run.trace.cases
            marks = self._marks(drawing, automaton, evidence) if is_known else None
            yield {"name": automaton.name, "drawing": drawing, "marks": marks, "ended": failed > 0}

    def _marks(self, drawing: int, automaton: Automaton, evidence: Evidence) -> int:
        return self._store.shared((drawing, evidence), lambda: marks_of(automaton, evidence))
