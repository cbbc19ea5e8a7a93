"""The part of a case's trace that is worth showing: its start, and what led to its verdict."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from math import inf

from msgspec import Struct

from protest.model.events import Begin, Datagram, Event, Sent
from protest.model.verdicts import Result
from protest.records.trace import Trace

_CLOCK_SLACK = 0.005
"""A `begin` is stamped a moment after the first step of its case."""
_ROUNDING = 1e-9

_Placed = tuple[tuple[int, int], Event]


class Excerpt(Struct):
    """None stands for events that are left out."""

    before: list[Event | None]
    """Up to the moment that the diagnostic speaks of."""
    after: list[Event | None]
    messages: int
    """How many the whole case has."""

    @property
    def events(self) -> list[Event]:
        return [event for event in (*self.before, *self.after) if event]

    @property
    def messages_left_out(self) -> int:
        return self.messages - sum(isinstance(event, Datagram) for event in self.events)


def traced_name(result: Result) -> str:
    return result.case or result.name


def is_blamed(event: Event | None, result: Result) -> bool:
    """Whether this is the received packet that the diagnostic shows."""
    packet = result.diagnostic and result.diagnostic.received
    if not (packet and isinstance(event, Datagram)) or isinstance(event, Sent):
        return False
    return (event.t, event.hex) == (packet.t, packet.hex)


def judged_try(trace: Trace, result: Result) -> Begin | None:
    """The start of the try that the result speaks of: not always the last."""
    name, diagnostic = traced_name(result), result.diagnostic
    blocks = trace.cases[name].starts if name in trace.cases else ()
    events = (event for block in blocks for event in trace.events_in(block, name))
    begins = [event for event in events if isinstance(event, Begin)]
    packets = (diagnostic.sent, diagnostic.received) if diagnostic else ()
    latest = max((packet.t for packet in packets if packet), default=inf)
    earlier = [begin for begin in begins if begin.t <= latest]
    soon = [begin for begin in begins if begin.t <= latest + _CLOCK_SLACK]
    if earlier and diagnostic and earlier[-1].t + diagnostic.seconds + _ROUNDING >= latest:
        return earlier[-1]
    return (soon or begins)[-1] if begins else None


def excerpt(
    trace: Trace,
    result: Result,
    keep: Callable[[Event], bool],
    *,
    first: int = 0,
    last: int,
    after: int = 0,
    words: Sequence[str] = (),
) -> Excerpt:
    """Of the events to `keep`: the case's `first`, the `last` before its verdict, and some `after`.

    Each such event spells out all the `words`; a block that does not is not decoded.
    """
    name = traced_name(result)
    if name not in trace.cases:
        return Excerpt([], [], 0)
    case, begin = trace.cases[name], judged_try(trace, result)
    moment = begin.t + result.diagnostic.seconds + _ROUNDING if begin and result.diagnostic else inf
    needles = [word.lower().encode() for word in words if word.isascii()]

    def scan(numbers: range) -> Iterator[_Placed]:
        for number in numbers:
            block = case.blocks[number]
            if not needles or all(map(trace.read(block).lower().__contains__, needles)):
                events = [*enumerate(trace.events_in(block, name))][:: numbers.step]
                yield from (((number, index), each) for index, each in events if keep(each))

    count = len(case.blocks)
    turn = bisect_right(case.blocks, moment, 1, key=lambda block: trace.events_in(block, name)[0].t)
    backwards = (each for each in scan(range(turn - 1, -1, -1)) if each[1].t <= moment)
    tail = [*islice(backwards, last + 1)]
    before: list[Event | None] = [event for _, event in reversed(tail[:last])]
    if len(tail) > last:
        edge = tail[last][0]
        head = [each for each in islice(scan(range(count)), first) if each[0] <= edge]
        gap = [] if head and head[-1][0] == edge else [None]
        before = [*(event for _, event in head), *gap, *before]
    onwards = (event for _, event in scan(range(turn - 1, count)) if event.t > moment)
    later: list[Event | None] = [*islice(onwards, after + 1 if moment < inf else 0)]
    return Excerpt(before, [*later[:after], None] if len(later) > after else later, case.messages)
