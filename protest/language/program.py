"""What a network is compiled to: states and arcs as data, and blocks of code between them.

A block runs from one wait or jump to the next. It is given the machine and the variables of the
activation, and returns the next block, or None when the machine waits or has ended.
"""

from collections.abc import Callable
from enum import Enum, auto
from typing import Any

from msgspec import Struct

from protest.language import syntax

Variables = dict[str, Any]
Block = Callable[[Any, Variables], Any]


class Site(Struct, frozen=True):
    """A place in a script. `state` is the state's name, or `line N` outside one."""

    file: str
    line: int
    network: str
    state: str

    @property
    def in_state(self) -> bool:
        return not self.state.startswith("line ")


class Trigger(Enum):
    WHEN = auto()
    RECV = auto()
    TIMER = auto()
    """`timeout`, and `after`, whose timer is the arc itself."""
    EXITED = auto()


class Arc:
    """An arc, or the pattern of an `expect`, `silence` or `ignore`."""

    __slots__ = (
        *("action", "anywhere", "binds", "duration", "fails", "holds", "port"),
        *("sender", "site", "stays", "test", "timer", "trigger"),
    )
    action: Block
    holds: Callable[[Any, Variables, Any], Any]
    """Given the message, the timer's key or the client's exit."""
    duration: Block

    def __init__(self, site: Site, test: syntax.Test, trigger: Trigger) -> None:
        self.site = site
        self.test = test
        self.trigger = trigger
        self.binds = test.binds.text if test.binds else None
        self.port = syntax.DEFAULT_PORT
        self.sender: Block | None = None
        """Gives the address after `from`, or None for `from any`."""
        self.timer: str | Arc = self
        self.stays = False
        self.fails = False
        """Taking it is a failure, so it is no correct response."""
        self.anywhere = False


class Waiting(Enum):
    STATE = auto()
    EXPECT = auto()
    SILENCE = auto()
    WAIT = auto()


class State:
    """A state as written, or the one that an `expect`, `silence` or `wait` is lowered to."""

    __slots__ = (
        *("afters", "arcs", "clocks", "elapsed", "hears", "kind", "may_idle"),
        *("only_messages", "owned_ports", "ports", "site", "takes_any"),
    )
    elapsed: Block
    """Where a `silence` or `wait` goes on."""

    def __init__(self, site: Site, kind: Waiting) -> None:
        self.site = site
        self.kind = kind
        self.may_idle = False
        self.takes_any = False

    def set_arcs(self, own: list[Arc], anywhere: list[Arc], quiet_port: str | None = None) -> None:
        """`quiet_port` is the port of a `silence` that has no pattern."""
        waits = self.kind is not Waiting.STATE or self.may_idle
        waits = waits or any(arc.trigger is not Trigger.WHEN for arc in own)
        self.arcs = (*own, *anywhere) if waits else (*own,)
        answering = [] if self.kind is Waiting.SILENCE else own
        self.owned_ports = frozenset(_ports(answering, quiet_port))
        """Where a message that nothing takes is a failure. On other ports it stays queued."""
        self.ports = _ports(self.arcs, quiet_port)
        self.afters = tuple(arc for arc in self.arcs if isinstance(arc.test.kind, syntax.After))
        self.clocks = tuple(arc.timer for arc in own if arc.trigger is Trigger.TIMER)
        self.hears = any(arc.trigger in (Trigger.RECV, Trigger.EXITED) for arc in own)
        self.only_messages = all(arc.trigger is Trigger.RECV for arc in self.arcs)


def _ports(arcs: "list[Arc] | tuple[Arc, ...]", extra: str | None) -> tuple[str, ...]:
    named = [arc.port for arc in arcs if arc.trigger is Trigger.RECV]
    return tuple(dict.fromkeys([*named, extra] if extra else named))


class Code:
    """A network's entry points."""

    __slots__ = ("cleanup", "entry")
    entry: Block

    def __init__(self) -> None:
        self.cleanup: Block | None = None
