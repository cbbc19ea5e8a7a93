"""How networks and tests end."""

from typing import Any

from msgspec import Struct

from protest.language import Network
from protest.language.program import Arc, Site
from protest.model.verdicts import Diagnostic, Remark, Verdict


class Outcome(Struct):
    """How a network ended, before the level that a test cites is applied."""

    verdict: Verdict
    site: Site
    reason: str = ""
    diagnostic: Diagnostic | None = None
    value: Any = None
    missed: bool = False
    """It rests on something that did not arrive, so it stands only if the target is alive."""
    at_any_level: bool = False
    catchable: bool = True


class Row:
    """What a running test has gathered for its row in the results."""

    __slots__ = ("arcs", "heard_before", "network", "path", "remarks", "started", "warning")

    def __init__(self, network: Network, path: tuple[str, ...], started: float, heard: int) -> None:
        self.network = network
        self.path = path
        self.started = started
        self.heard_before = heard
        self.remarks: list[Remark] = []
        self.arcs: set[Arc] = set()
        self.warning: Outcome | None = None


class Ending(Struct):
    """A finished test. `path` names the tests pushed on the way to it; it is empty for the case."""

    network: Network
    path: tuple[str, ...]
    verdict: Verdict
    outcome: Outcome
    seconds: float
    heard: int
    """How many packets came from the target meanwhile."""
    remarks: list[Remark]
    arcs: set[Arc]


def close_row(row: Row, outcome: Outcome, now: float, heard: int) -> Ending:
    verdict = outcome.verdict
    if verdict is Verdict.FAIL and not outcome.at_any_level:
        verdict = row.network.syntax.level.failure
    if verdict is Verdict.PASS and row.warning:
        verdict, outcome = Verdict.WARN, row.warning
    seconds, heard = now - row.started, heard - row.heard_before
    return Ending(row.network, row.path, verdict, outcome, seconds, heard, row.remarks, row.arcs)


class Tried(Struct, frozen=True):
    """The result of `try push`."""

    verdict: str
    reason: str
    value: Any
    missed: bool = False
    """It failed because something did not arrive."""
