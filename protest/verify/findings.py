"""What a search has to say, as plain data."""

from typing import Literal

from msgspec import Struct

from protest.model.addresses import Address

Fate = Literal["sent", "lost", "dropped"]
"""`dropped` is for want of room."""


class Step(Struct, omit_defaults=True):
    """One step of one party, with all that is needed to take it again."""

    party: str
    picks: list[int] = []
    fates: list[Fate] = []
    """Of the messages that it sends."""
    clock: str = ""
    lane: int | None = None
    """Where the message that it takes comes from; `hex` and `source` say which one that is."""
    hex: str = ""
    source: Address | None = None
    duplicated: bool = False


class Counterexample(Struct, omit_defaults=True):
    """It starts with one step of each party, up to its first state."""

    reason: str
    line: int
    steps: list[Step]
    loop: int | None = None
    """From this step on, it repeats for ever."""
    is_abstract: bool = False
    """It is a run of the abstraction."""
    is_error: bool = False
    """The script is at fault."""
    invariant: int | None = None
    """The claim, by its place in the system, that the last state is enough to refute."""
    is_deadlock: bool = False
    broken: list[str] = []
    """The parties that have failed or erred in the end."""
    values: dict[str, str] = {}
    """What properties read in the last state."""
    story: list[str] = []
    """A line for each step."""


class Finding(Struct):
    text: str
    kind: str
    holds: bool | None = None
    """None if the search ended before it could tell."""
    purpose: str = ""


class Untaken(Struct):
    file: str
    line: int
    network: str
    text: str


class Performance(Struct):
    """How a counterexample went against a live implementation."""

    outcome: str
    """`reproduced`, `not reproduced` or `diverged`"""
    reason: str
    party: str
    target: str
    folder: str


class Verification(Struct):
    system: str
    bounds: list[str]
    properties: list[Finding]
    checks: list[Finding]
    """What is checked in every system."""
    states: int = 0
    transitions: int = 0
    depth: int = 0
    seconds: float = 0.0
    complete: bool = False
    cut_short: str = ""
    """The limit that was reached, and what keeps growing."""
    notes: list[str] = []
    untaken: list[Untaken] = []
    counterexample: Counterexample | None = None
    folder: str = ""
    """The run folder that holds the counterexample."""
    live: Performance | None = None

    @property
    def exit_status(self) -> int:
        if self.counterexample:
            return 2 if self.counterexample.is_error else 1
        return 0 if self.complete else 3
