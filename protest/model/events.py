"""The lines of a trace. `t` is in seconds since the run began; `test` names the case."""

from typing import Any

from msgspec import Struct

from protest.model.addresses import Address
from protest.model.verdicts import Verdict

CAPTURE_ENDS = "the capture ends"
"""The output of the `exit` event that an observer gets."""


class Event(Struct, tag_field="event", omit_defaults=True, gc=False):
    t: float
    test: str


class Begin(Event, tag="begin"):
    """A case starts. Its lines follow, up to its next `begin` if it is tried again."""

    network: str
    file: str
    line: int
    attempt: int
    seed: str = ""
    salt: str = ""
    """With `seed`, what its choices are drawn from."""
    target: Address | None = None
    listening: bool = False


class Opened(Event, tag="open"):
    """A port got its socket. `socket` tells apart the ports of one case that share a name."""

    port: str
    socket: int
    local: Address
    format: str
    tun: str = ""
    """The device, if the port carries whole IP packets."""


class Step(Event):
    """Something that happened at a place in the script; `depth` counts the PUSH stack from 1."""

    network: str
    state: str
    line: int
    depth: int


class Datagram(Step):
    port: str
    socket: int
    peer: Address
    message: str
    fields: dict[str, Any]
    hex: str


class Sent(Datagram, tag="send"):
    pass


class Received(Datagram, tag="recv"):
    """Logged on arrival, with the state that the machine was waiting in."""


class Stray(Datagram, tag="stray"):
    """Arrived from an address that the port does not listen to."""


class Ignored(Step, tag="ignore"):
    """The message that arrived at `arrival` was discarded by an `ignore` pattern."""

    message: str
    arrival: float | None


class TimerEvent(Step, tag="timer"):
    action: str
    """`start`, `stop` or `fire`"""
    timer: str
    seconds: float | None = None


class Choice(Step, tag="choice"):
    function: str
    value: Any


class Pushed(Step, tag="push"):
    pushed: str
    file: str


class Popped(Step, tag="pop"):
    verdict: Verdict


class Remarked(Step, tag="remark"):
    kind: str
    text: str


class Fault(Event, tag="fault"):
    """We did this to a datagram: after its `send` line, or before the `recv` lines that it gets."""

    fault: str
    """An event of `--deck`, or a name of `--faults`."""
    direction: str
    """`send` or `recv`"""
    round: int | None
    """Its place in the deck, from 1."""
    peer: Address
    message: str
    hex: str


class Spawned(Event, tag="spawn"):
    command: list[str]


class ClientExited(Event, tag="exit"):
    status: int
    output: str


class FileRead(Event, tag="read"):
    """What `read_file` gave, so that a replay needs no files."""

    name: str
    hex: str | None


class Cue(Event):
    """What a replay needs beside the packets. Views leave it out."""


class Woke(Cue, tag="wake"):
    """What was due by `drained` expired."""

    drained: float


class Lagged(Cue, tag="lag"):
    """We were slow, and moved the deadlines that had just been set by this much."""

    seconds: float


class Stopped(Cue, tag="stop"):
    """The runner ended the case."""

    verdict: Verdict
    reason: str


class Ended(Cue, tag="end"):
    """How the script ended, before the runner judged that: pushed tests first, the case last."""

    verdicts: list[Verdict]
    reason: str
    missed: bool = False


class Judged(Event, tag="verdict"):
    verdict: Verdict
    reason: str
