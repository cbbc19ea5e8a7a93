"""A counterexample as a run folder: each party is a case, and the steps lie beside the trace."""

import time
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from protest.library import Finder, Library, Settings, Typed
from protest.model.errors import UsageError
from protest.model.verdicts import Diagnostic, Level, Result, Verdict
from protest.records import FORMAT_VERSION, Header, RunLogger
from protest.verify.findings import Counterexample
from protest.verify.rehearsal import Diverged, Rehearsal
from protest.verify.stepper import BROKEN
from protest.verify.story import told
from protest.verify.wiring import Wiring

COUNTEREXAMPLE = "counterexample.json"


class Recorded(Struct):
    """`counterexample.json`"""

    version: int
    script: str
    system: str
    params: dict[str, str]
    """As typed after `-p NAME=`."""
    counterexample: Counterexample


class Exhibit(Struct):
    """A counterexample, with all that it needs to be played."""

    library: Library
    wiring: Wiring
    example: Counterexample

    def rehearsed(self) -> Rehearsal:
        """Raises Diverged."""
        system, abstract = self.wiring.system, self.wiring.abstract
        if self.example.is_abstract and abstract:
            rehearsal = Rehearsal(abstract, system.mapping)
        else:
            rehearsal = Rehearsal(self.wiring, system.sights())
        rehearsal.play(self.example.steps)
        return rehearsal

    def logger(self, out: Path | None, target: str, options: dict[str, Any]) -> RunLogger:
        finder = self.library.finder
        header = Header(FORMAT_VERSION, 0, "", time.time(), target, options, {}, finder.links)
        return RunLogger(out, header, finder.sources)


def holds_a_counterexample(folder: Path) -> bool:
    return (folder / COUNTEREXAMPLE).is_file()


def record(exhibit: Exhibit, out: Path | None) -> tuple[Path, list[Result]]:
    """Write the run folder. The first result is the one with the verdict."""
    system, rehearsal = exhibit.wiring.system, exhibit.rehearsed()
    params = {name: str(text) for name, text in exhibit.library.settings.given.items()}
    logger = exhibit.logger(out, f"system {system.name}", {"system": system.name, "params": params})
    logger.events += rehearsal.events
    results = _results(exhibit, rehearsal, f"protest replay {logger.folder}")
    for rank, result in enumerate(results):
        logger.add(result, rehearsal.now, rank)
    recorded = Recorded(FORMAT_VERSION, system.file, system.name, params, exhibit.example)
    (logger.folder / COUNTEREXAMPLE).write_bytes(msgspec.json.encode(recorded) + b"\n")
    logger.close(rehearsal.now, complete=True)
    if logger.failure:
        raise UsageError(logger.failure)
    return logger.folder, results


def replay(exhibit: Exhibit, folder: Path) -> list[Result]:
    """The results of a stored counterexample, played again. Raises Diverged."""
    rehearsal = exhibit.rehearsed()
    if not rehearsal.shows(exhibit.example):
        raise Diverged("every step can be taken, but they no longer lead to the recorded end")
    exhibit.example.story = rehearsal.story
    return _results(exhibit, rehearsal, f"protest replay {folder}")


def _results(exhibit: Exhibit, rehearsal: Rehearsal, again: str) -> list[Result]:
    """The verdict goes to the party that failed, or else to the one that moved last."""
    example, system, machines = exhibit.example, exhibit.wiring.system, rehearsal.machines
    ended = {name: each.outcome for name, each in machines.items() if not each.frames}
    broken = [name for name, outcome in ended.items() if outcome.verdict in BROKEN]
    blamed = broken[0] if broken else example.steps[-1].party
    results = []
    for name in sorted(machines, key=lambda each: each != blamed):
        network = rehearsal.wiring.system.parties[name]
        site = ended[name].site if name in ended else machines[name].frame.site
        reason = "" if name in ended else "it has not ended when the counterexample does"
        verdict = Verdict.PASS if name in ended else Verdict.SKIP
        result = Result(rehearsal.case_of(name), verdict, Level.MUST, "", site.state, reason, 0.0)
        result.seconds, result.file, result.line = rehearsal.now, network.file, network.line
        for arc in sorted(rehearsal.arcs[name], key=lambda arc: arc.site.line):
            result.arcs.setdefault(arc.site.file, []).append(arc.site.line)
        if name == blamed:
            stack = [network.name, site.state] if site.in_state else [network.name]
            own = ended[name].diagnostic if broken else None
            result.diagnostic = own or Diagnostic(system.file, example.line, stack, rehearsal.now)
            result.diagnostic.details = [*result.diagnostic.details, *told(example)]
            result.verdict = Verdict.ERROR if example.is_error else Verdict.FAIL
            result.reason, result.purpose = example.reason, system.syntax.purpose
            result.again = again
        results.append(result)
    return results


def open_exhibit(folder: Path, finder: Finder) -> Exhibit:
    """The counterexample in a run folder, on the sources that the run has stored."""
    try:
        recorded = msgspec.json.decode((folder / COUNTEREXAMPLE).read_bytes(), type=Recorded)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise UsageError(f"{folder / COUNTEREXAMPLE} is damaged: {error}") from None
    settings = Settings({name: Typed(text) for name, text in recorded.params.items()})
    library = Library(finder, settings)
    module = library.module(library.finder.read(Path(recorded.script)))
    library.check()
    if recorded.system not in module.systems or not recorded.counterexample.steps:
        raise UsageError(f"{folder} is damaged: it has no run of a system '{recorded.system}'")
    wiring = Wiring(module.systems[recorded.system], settings.value)
    return Exhibit(library, wiring, recorded.counterexample)
