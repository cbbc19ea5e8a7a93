"""Copying and comparing a machine that rests between two steps.

A snapshot is a tuple. Two are equal exactly when the machines have the same stack, and the same
live variables by value and type. Clocks are left out: of time, only the length of each running
timer and the order in which they started are kept.
"""

import marshal
from collections.abc import Iterable, Iterator
from math import inf
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple, replace

from protest.language import Network
from protest.language.liveness import Liveness
from protest.language.program import Arc, Site, State
from protest.language.variables import plain
from protest.machine.endings import Outcome, Row
from protest.machine.frames import Frame, Port
from protest.machine.machine import Machine
from protest.machine.timers import Timer, Timers
from protest.model.messages import Malformed, Message, Record

Snapshot = tuple[Any, ...]
"""The `Place` of the top frame, what most machines lack (or None), then each live variable."""

_WITHOUT_SHARING = 2  # later versions of marshal also record which parts are the same object
_BYTES_OF_A_FRAME, _BYTES_OF_A_TIMER = 400, 100


class Held:
    """A value that is stored once, so that equal ones are the same `Held`."""

    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        self.value = value


_ABSENT = Held(None)


def released(held: Any) -> Any:
    return held.value if type(held) is Held else held


class Values:
    """Tells values apart by content and type: 1, 1.0 and True differ. A dict's order counts."""

    def __init__(self) -> None:
        self.size = 0
        """Roughly how many bytes are held."""
        self._by_identity: dict[int, Held] = {id(_ABSENT): _ABSENT}
        self._by_content: dict[bytes, Held] = {}

    def hold(self, value: Any) -> Any:
        """Something hashable that stands for the value. A whole number stands for itself."""
        if type(value) is int:
            return value
        held = self._by_identity.get(id(value))
        if held is None:
            value = plain(value)
            try:
                content = marshal.dumps(value, _WITHOUT_SHARING)
            except ValueError:
                content = b"!" + marshal.dumps(self._spelt(value), _WITHOUT_SHARING)
            if (held := self._by_content.get(content)) is None:
                held = self._by_content[content] = self._by_identity[id(value)] = Held(value)
                self.size += len(content)
        return held

    def _spelt(self, value: Any) -> tuple[Any, ...]:
        """For what marshal does not know: the type, then each part as it is held."""
        parts: Iterable[Any]
        if isinstance(value, Message) and getattr(value, "_raw", None) is not None:
            return id(type(value)), None, value._raw, str(value._source)
        if isinstance(value, Record) and not isinstance(value, Malformed):
            parts = (part for field in value._given().items() for part in field)
        elif isinstance(value, dict):
            parts = (part for entry in value.items() for part in entry)
        elif isinstance(value, list | tuple | set):
            parts = value
        elif isinstance(value, Struct):
            parts = astuple(value)
        else:
            return id(type(value)), repr(value), id(getattr(value, "_numbers", None))
        names = [(held,) if type(held) is int else id(held) for held in map(self.hold, parts)]
        return id(type(value)), *(sorted(names, key=repr) if isinstance(value, set) else names)


class UntimedTimers(Timers):
    """Timers that expire when they are told to. `lengths` has those that run, oldest first."""

    __slots__ = ("lengths",)

    def __init__(self) -> None:
        super().__init__()
        self.lengths: dict[Timer, float] = {}

    def start(self, frame: Frame, name: str | Arc, key: Any, now: float, seconds: float) -> None:
        self.stop(frame, name, key)
        timer = frame.timers.setdefault(name, {})[key] = Timer(frame, name, key, now)
        self.lengths[timer] = seconds

    def stop(self, frame: Frame, name: str | Arc, key: Any) -> None:
        if (running := frame.timers.get(name)) and key in running:
            self.lengths.pop(running[key])
        super().stop(frame, name, key)


class Place:
    """A stack without its data. It keeps one set of frames, which `restore` fills again."""

    __slots__ = ("above", "frame", "frames", "names", "position", "site", "stack")
    frame: Frame
    position: State | Site
    """Where the top frame waits, or has pushed."""
    site: Site
    names: tuple[str, ...]

    def __init__(self, below: "Place | None" = None) -> None:
        self.above: dict[Any, Place] = {}
        self.stack: tuple[Place, ...] = (*below.stack, self) if below else ()
        self.frames: list[Frame] = []


class Snapshots:
    """Takes and restores the snapshots of one machine, whose timers are `UntimedTimers`.

    Variables named in `kept` count as live everywhere.
    """

    def __init__(self, machine: Machine, values: Values, kept: Iterable[str] = ()) -> None:
        assert isinstance(machine.timers, UntimedTimers)
        self._machine = machine
        self._lengths = machine.timers.lengths
        self._values = values
        self._kept = frozenset(kept)
        self._ground = Place()
        self._liveness: dict[Network, Liveness] = {}
        self._outcomes: dict[Any, Held] = {}

    def take(self, machine: Machine | None = None) -> Snapshot:
        """Of its own machine, or of another that runs the same network."""
        machine = machine or self._machine
        assert isinstance(machine.timers, UntimedTimers)
        hold, place, top = self._values.hold, self._ground, machine.frame
        parts: list[Any] = [None, None]
        has_details = False
        for frame in machine.frames:
            position: Any = frame.state if frame is top else frame.site
            key = (
                (position, *(s for s, _, _ in frame.interrupted)) if frame.interrupted else position
            )
            place = place.above.get(key) or self._new_place(place, key, position, frame)
            variables = frame.variables
            for name in place.names:
                value = variables.get(name, _ABSENT)
                parts.append(value if type(value) is int else hold(value))
            has_details = has_details or _has_details(frame)
        parts[0] = place
        if has_details or top.deadline != inf or machine.timers.lengths:
            parts[1] = self._extras(machine, has_details)
        return tuple(parts)

    def restore(self, snapshot: Snapshot) -> None:
        """Put the machine in that state, at time 0."""
        machine, place, index = self._machine, snapshot[0], 2
        self._lengths.clear()
        for level in place.stack:
            frame = level.frame
            frame.variables = variables = {}
            for name in level.names:
                value = snapshot[index]
                index += 1
                if type(value) is int:
                    variables[name] = value
                elif value is not _ABSENT:
                    variables[name] = value.value
            frame.site, frame.deadline = level.site, inf
            if frame.timers:
                frame.timers = {}
            if _has_details(frame):
                _clear_details(frame)
        frame.state = place.position
        machine.frames, machine.frame, machine.now = place.frames.copy(), frame, 0.0
        if snapshot[1]:
            self._restore_extras(*snapshot[1])

    def _new_place(self, below: Place, key: Any, position: State | Site, model: Frame) -> Place:
        network, caller = model.network, below.frames[-1] if below.frames else None
        if network not in self._liveness:
            self._liveness[network] = Liveness(network)
        positions = position, *(state for state, _, _ in model.interrupted)
        live = (self._kept & network.variables).union(*map(self._liveness[network].at, positions))
        inherits = caller and not network.is_test
        row = caller.row if caller and inherits else Row(network, model.row.path, 0.0, 0)
        frame = Frame(
            network, {}, dict(caller.ports) if caller and inherits else {}, row, model.returns
        )
        for port in model.own_ports:
            frame.ports[port.name] = copy = Port(port.name, port.number, port.format, port.binding)
            frame.own_ports.append(copy)
        place = below.above[key] = Place(below)
        place.frame, place.frames, place.names = frame, [*below.frames, frame], (*sorted(live),)
        place.position, place.site = position, model.site
        self._values.size += _BYTES_OF_A_FRAME * len(place.frames)
        return place

    def _extras(self, machine: Machine, has_details: bool) -> tuple[Any, ...] | None:
        assert isinstance(machine.timers, UntimedTimers)
        hold, frames, top = self._values.hold, machine.frames, machine.frame
        lengths, detailed = machine.timers.lengths, frames if has_details else ()
        starts = {timer.started for timer in lengths}
        for frame in detailed:
            starts.update(entered for _, entered, deadline in frame.interrupted if deadline != inf)
        if top.deadline != inf:
            starts.add(top.entered)
        # Each start becomes a whole number of seconds before 0.
        ranks = dict(zip(sorted(starts), range(-len(starts), 0), strict=True))
        timers = [
            (frames.index(timer.frame), timer.name, hold(timer.key), ranks[timer.started], seconds)
            for timer, seconds in lengths.items()
        ]
        self._values.size += _BYTES_OF_A_TIMER * len(timers)
        details: list[tuple[Any, ...]] = []
        for depth, frame in enumerate(detailed):
            details += [(depth, *each) for each in self._details(frame, depth)]
            for state, *times in frame.interrupted:
                details.append((depth, "interrupted", state, _span(ranks, *times)))
        if not (starts or details):
            return None
        return tuple(timers), _span(ranks, top.entered, top.deadline), tuple(details)

    def _details(self, frame: Frame, depth: int) -> Iterator[tuple[str, Any, Any]]:
        hold = self._values.hold
        if frame.expired:
            expired = [(name, keys) for name, keys in frame.expired.items() if keys]
            for name, keys in sorted(expired, key=lambda each: str(each[0])):
                yield "expired", name, tuple(map(hold, keys))
        # Only whether some pattern matches counts, so one that is there twice is there once.
        for arc, values in dict.fromkeys((arc, hold(values)) for arc, values in frame.ignores):
            yield "ignore", arc, values
        for index, port in enumerate(frame.own_ports):
            if port.remote or port.queue:
                yield "port", index, (port.remote, *map(hold, port.queue))
        for name, count in sorted(frame.passed_over.items()):
            yield "passed", name, count
        if frame.outcome:
            yield "outcome", None, self._outcome(frame.outcome)
        if depth and frame.network.is_test and frame.row.warning:
            yield "warning", None, self._outcome(frame.row.warning)

    def _outcome(self, outcome: Outcome) -> Held:
        bare = replace(
            outcome, diagnostic=None, missed=False, value=self._values.hold(outcome.value)
        )
        return self._outcomes.setdefault(astuple(bare), Held(outcome))

    def _restore_extras(self, timers: Any, span: tuple[float, float], details: Any) -> None:
        machine = self._machine
        frames = machine.frames
        for depth, name, key, started, seconds in timers:
            machine.timers.start(frames[depth], name, released(key), started, seconds)
        machine.frame.entered, machine.frame.deadline = span[0], span[0] + span[1]
        for depth, kind, subject, value in details:
            frame = frames[depth]
            match kind:
                case "expired":
                    frame.expired[subject] = dict.fromkeys(map(released, value))
                case "ignore":
                    frame.ignores.append((subject, value.value))
                case "port":
                    frame.own_ports[subject].remote = value[0]
                    frame.own_ports[subject].queue.extend(map(released, value[1:]))
                case "passed":
                    frame.passed_over[subject] = value
                case "interrupted":
                    frame.interrupted.append((subject, value[0], value[0] + value[1]))
                case "outcome":
                    frame.outcome = value.value
                case "warning":
                    frame.row.warning = value.value


def variables_in(snapshot: Snapshot) -> Iterator[tuple[str, Any]]:
    """The name and the held value of each live variable."""
    names = (name for level in snapshot[0].stack for name in level.names)
    return (each for each in zip(names, snapshot[2:], strict=True) if each[1] is not _ABSENT)


def _span(ranks: dict[float, int], entered: float, deadline: float) -> tuple[float, float]:
    """When a wait began, and its length."""
    return (0, inf) if deadline == inf else (ranks[entered], round(deadline - entered, 6))


def _has_details(frame: Frame) -> Any:
    for port in frame.own_ports:
        if port.remote or port.queue:
            return True
    return (
        frame.expired
        or frame.ignores
        or frame.interrupted
        or frame.passed_over
        or frame.outcome
        or frame.row.warning
    )


def _clear_details(frame: Frame) -> None:
    frame.expired, frame.passed_over = {}, {}
    frame.ignores, frame.interrupted = [], []
    frame.outcome = frame.row.warning = None
    for port in frame.own_ports:
        port.remote = None
        port.queue.clear()
