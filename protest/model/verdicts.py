"""Verdicts, and the result of one case."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct


class Verdict(StrEnum):
    PASS = "pass"
    WARN = "warn"
    FAIL = "fail"
    SKIP = "skip"
    INCONCLUSIVE = "inconclusive"
    ERROR = "error"


class Level(StrEnum):
    MUST = "MUST"
    SHOULD = "SHOULD"
    MAY = "MAY"

    @property
    def failure(self) -> Verdict:
        """The verdict for missing a requirement of this level."""
        return {"MUST": Verdict.FAIL, "SHOULD": Verdict.WARN, "MAY": Verdict.SKIP}[self]


class Packet(Struct):
    """A packet that a diagnostic speaks of."""

    message: str
    peer: str
    hex: Annotated[str, Meta(pattern=r"\A(?:[0-9a-f]{2})*\Z")]
    t: float


class Expectation(Struct):
    """One correct response, and the values that kept it from holding."""

    text: str
    but: str = ""


class Diagnostic(Struct, omit_defaults=True):
    """Where a case ended, and what would have been correct there."""

    file: str
    line: int
    stack: list[str]
    """The networks on the PUSH stack, outermost first, each followed by its state if it has one."""
    seconds: float
    sent: Packet | None = None
    received: Packet | None = None
    expected: list[Expectation] = []
    strays: list[Packet] = []
    details: list[str] = []


class Remark(Struct):
    """What a `warn`, `note` or `manual` statement said."""

    kind: str
    text: str
    file: str
    line: int
    state: str


class Result(Struct, omit_defaults=True):
    """One row of a run's results."""

    name: str
    verdict: Verdict
    level: Level
    cites: str
    state: str
    reason: str
    seconds: float
    purpose: str = ""
    file: str = ""
    line: int = 0
    case: str = ""
    """For a pushed test: the case that pushed it, under whose name its trace lines stand."""
    remarks: list[Remark] = []
    diagnostic: Diagnostic | None = None
    arcs: dict[str, list[int]] = {}
    """The lines of the arcs and `expect` statements taken, by file."""
    again: str = ""
    deck: str | None = None


def exit_status(verdicts: Iterable[Verdict]) -> int:
    seen = set(verdicts)
    if not seen or Verdict.ERROR in seen:
        return 2
    if Verdict.FAIL in seen:
        return 1
    return 3 if Verdict.INCONCLUSIVE in seen or seen == {Verdict.SKIP} else 0
