"""From how a machine ended to rows of results."""

from collections import Counter

from msgspec.structs import replace

from protest.machine import Ending
from protest.model.verdicts import Diagnostic, Result, Verdict
from protest.runner.parties import Party

_BLAMING = (Verdict.FAIL, Verdict.WARN)


def results_of(party: Party) -> list[Result]:
    """A row for each of the machine's endings, before the target's liveness is considered."""
    machine, uses, results = party.machine, Counter[str](), []
    for ending in machine.endings:
        name = " > ".join((machine.setup.name, *ending.path))
        uses[name] += 1
        results.append(_result(ending, f"{name} #{uses[name]}" if uses[name] > 1 else name))
        results[-1].case = machine.setup.name if ending.path else ""
    if party.failure and results[-1].verdict is not Verdict.ERROR:
        # The script had ended before its last packet was found not to leave.
        site, reason = party.failure
        case = results[-1]
        case.verdict, case.reason, case.state = Verdict.ERROR, reason, site.state
        case.diagnostic = Diagnostic(site.file, site.line, [site.network], case.seconds)
    return results


def _result(ending: Ending, name: str) -> Result:
    network, outcome = ending.network, ending.outcome
    arcs: dict[str, set[int]] = {}
    for arc in ending.arcs:
        arcs.setdefault(arc.site.file, set()).add(arc.site.line)
    return Result(
        name=name,
        verdict=ending.verdict,
        level=network.syntax.level,
        cites=network.syntax.cites,
        state=outcome.site.state,
        reason=outcome.reason,
        seconds=round(ending.seconds, 6),
        purpose=network.syntax.purpose,
        file=network.file,
        line=network.line,
        remarks=ending.remarks,
        diagnostic=None if ending.verdict is Verdict.PASS else outcome.diagnostic,
        arcs={file: sorted(lines) for file, lines in sorted(arcs.items())},
    )


def needs_proof_of_life(ending: Ending) -> bool:
    """A dead target never passes, and is never blamed."""
    outcome = ending.outcome
    return outcome.missed or (outcome.verdict in (Verdict.PASS, Verdict.WARN) and not ending.heard)


def missed_a_deadline(ending: Ending, result: Result) -> bool:
    return ending.outcome.missed and result.verdict in _BLAMING


def doubt(result: Result, why: str) -> None:
    result.reason = f"{why} ({result.reason})" if result.reason else why
    result.verdict = Verdict.INCONCLUSIVE


def add_detail(result: Result, *details: str) -> None:
    old = result.diagnostic or Diagnostic(result.file, result.line, [], result.seconds)
    # Rows of one case may share a diagnostic.
    result.diagnostic = replace(old, details=[*old.details, *details])
