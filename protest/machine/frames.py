"""The state of a machine: a frame for each activation, and the ports that they share."""

from collections import deque
from math import inf
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec import Struct

from protest.codec import Format
from protest.language import Network
from protest.language.program import Arc, Block, Site, State, Variables
from protest.machine.endings import Outcome, Row
from protest.model.addresses import Address
from protest.model.medium import Binding
from protest.model.messages import Malformed, Message

if TYPE_CHECKING:
    from protest.machine.timers import Timer


class Setup(Struct, frozen=True):
    """How a machine is run. `name` is the case's name in the trace."""

    name: str
    timeout: float = 2.0
    patience: float = 1.0
    target: Address | None = None
    listening: bool = False
    """The other side opens the conversation, on the default port; its sender becomes the target."""
    awaits_user: bool = False
    """Someone starts the other side by hand, so `timeout` does not bound the wait for it."""


class Exit(NamedTuple):
    """How the spawned client ended."""

    status: int
    output: str


def _undecoded(data: bytes) -> Message:
    return Malformed(data, "", 0, "this port has no format")


class Port:
    __slots__ = ("binding", "decode", "format", "name", "number", "queue", "remote")

    def __init__(self, name: str, number: int, format: Format | None, binding: Binding) -> None:
        self.name = name
        self.number = number
        self.format = format
        self.decode = format.decode if format else _undecoded
        self.binding = binding
        self.queue: deque[Message] = deque()
        self.remote: Address | None = None
        """Set by `connect`."""


class Return(Struct, frozen=True):
    """How the caller of a `push` goes on."""

    block: Block
    trying: bool
    wants_value: bool


class Frame:
    __slots__ = (
        *("deadline", "entered", "expired", "ignores", "interrupted", "network", "outcome"),
        *("own_ports", "passed_over", "ports", "returns", "row", "site", "state", "timers"),
        "variables",
    )
    state: State
    """Where it waits, or waited last."""

    def __init__(
        self,
        network: Network,
        variables: Variables,
        ports: dict[str, Port],
        row: Row,
        returns: Return | None,
    ) -> None:
        self.network = network
        self.variables = variables
        self.ports = ports
        self.own_ports: list[Port] = []
        self.row = row
        self.returns = returns
        self.site: Site = network.site(network.line)
        """Where it waits or pushed."""
        self.entered = 0.0
        self.deadline = inf
        self.interrupted: list[tuple[State, float, float]] = []
        """For each `stay` arc whose actions are running: its state, `entered` and `deadline`."""
        self.passed_over: dict[str, int] = {}
        """How many messages at the head of each queue this wait has looked at and left there."""
        self.timers: dict[str | Arc, dict[Any, Timer]] = {}
        self.expired: dict[str | Arc, dict[Any, None]] = {}
        self.ignores: list[tuple[Arc, Variables]] = []
        self.outcome: Outcome | None = None
        """Set while `finally` runs."""
