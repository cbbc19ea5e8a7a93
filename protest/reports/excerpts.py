"""The part of a case's trace that is worth showing: its start, and what led to its verdict."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from math import inf

from msgspec import Struct

from protest.model.events import Begin, Datagram, Event, Sent
from protest.model.verdicts import Result
from protest.records.trace import Block, CaseIndex, Trace

_CLOCK_SLACK = 0.005
"""A `begin` is stamped a moment after the first step of its case."""
_ROUNDING = 1e-9

_Position = tuple[int, int]
"""The number of a block among those of a case, and of an event in that block."""


class Excerpt(Struct):
    """None stands for events that are left out."""

    before: list[Event | None]
    """Up to the moment that the diagnostic speaks of."""
    after: list[Event | None]
    messages: int
    """How many the whole case has, in all its tries."""
    origin: float
    """When the try began."""

    @property
    def has_gaps(self) -> bool:
        return None in self.before or None in self.after

    @property
    def events(self) -> list[Event]:
        return [event for event in (*self.before, *self.after) if event]

    @property
    def messages_left_out(self) -> int:
        return self.messages - sum(isinstance(event, Datagram) for event in self.events)


def traced_name(result: Result) -> str:
    return result.case or result.name


def is_last_taken(event: Event | None, result: Result) -> bool:
    """Whether this is the received packet that the diagnostic shows."""
    packet = result.diagnostic and result.diagnostic.received
    if not (packet and isinstance(event, Datagram)) or isinstance(event, Sent):
        return False
    return (event.t, event.hex) == (packet.t, packet.hex)


def judged_try(trace: Trace, result: Result) -> tuple[_Position, Begin] | None:
    """The start of the try that the result speaks of: not always the last."""
    name, diagnostic = traced_name(result), result.diagnostic
    case = trace.cases.get(name) or CaseIndex([], [], Counter())
    begins = [
        ((bisect_left(case.blocks, block), index), event)
        for block in case.starts
        for index, event in enumerate(trace.events_in(block, name))
        if isinstance(event, Begin)
    ]
    packets = (diagnostic.sent, diagnostic.received) if diagnostic else ()
    latest = max((packet.t for packet in packets if packet), default=inf)
    earlier = [each for each in begins if each[1].t <= latest]
    if earlier and diagnostic and earlier[-1][1].t + diagnostic.seconds + _ROUNDING >= latest:
        return earlier[-1]
    soon = [each for each in begins if each[1].t <= latest + _CLOCK_SLACK]
    return (soon or begins)[-1] if begins else None


def excerpt(
    trace: Trace,
    result: Result,
    keep: Callable[[Event], bool],
    *,
    first: int = 0,
    last: int,
    after: int = 0,
    within: set[Block] | None = None,
) -> Excerpt:
    """Of the events to `keep`: the try's `first`, the `last` before its verdict, and some `after`.

    `within` are the only blocks that can hold such events, where that is known.
    """
    name = traced_name(result)
    if name not in trace.cases or (
        within is not None and within.isdisjoint(trace.cases[name].blocks)
    ):
        return Excerpt([], [], 0, 0)
    case = trace.cases[name]
    start, begin = judged_try(trace, result) or ((0, 0), None)
    moment = begin.t + result.diagnostic.seconds + _ROUNDING if begin and result.diagnostic else inf

    def scan(numbers: range) -> Iterator[tuple[_Position, Event]]:
        for number in numbers:
            block = case.blocks[number]
            if within is None or block in within:
                for index, event in [*enumerate(trace.events_in(block, name))][:: numbers.step]:
                    if (number, index) >= start and keep(event):
                        yield (number, index), event

    count = len(case.blocks)
    turn = bisect_right(case.blocks, moment, 1, key=lambda block: trace.events_in(block, name)[0].t)
    backwards = (each for each in scan(range(turn - 1, start[0] - 1, -1)) if each[1].t <= moment)
    tail = [*islice(backwards, last + 1)]
    before: list[Event | None] = [event for _, event in reversed(tail[:last])]
    if len(tail) > last:
        edge = tail[last][0]
        head = [each for each in islice(scan(range(start[0], count)), first) if each[0] <= edge]
        gap = [] if head and head[-1][0] == edge else [None]
        before = [*(event for _, event in head), *gap, *before]
    onwards = (event for _, event in scan(range(turn - 1, count)) if event.t > moment)
    later: list[Event | None] = [*islice(onwards, after + 1 if moment < inf else 0)]
    later = [*later[:after], None] if len(later) > after else later
    return Excerpt(before, later, case.messages, begin.t if begin else 0)
