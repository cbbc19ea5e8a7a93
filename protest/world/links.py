"""The link between one of our machines and its peers, where faults happen."""

from collections import deque
from collections.abc import Callable
from math import inf
from random import Random
from typing import Protocol

from msgspec import Struct

from protest.model.addresses import Address
from protest.model.limits import DATAGRAMS_IN_FLIGHT
from protest.model.medium import Alarm, Medium
from protest.world.faults import ANSWER_CARDS, PACKET_CARDS, Faults
from protest.world.rounds import Rounds

_LOSSES_NOBODY_RIDES_OUT = 5


class End(Protocol):
    """Our end of the link: a socket, which a datagram leaves by or arrives at."""

    pending: int
    """How many of its datagrams the link holds."""

    def forward(self, transit: "Transit") -> None: ...


class Transit(Struct, eq=False):
    """A datagram on the link."""

    end: End
    outbound: bool
    data: bytes
    peer: Address
    round: int | None = None
    is_packet: bool = False
    due: float = 0.0


class Link:
    """`report` is told of each fault before it takes effect.

    A reordered datagram is held until the next one in its direction has passed, or for
    `longest_hold` seconds.
    """

    def __init__(
        self,
        clock: Medium,
        faults: Faults,
        seed: str,
        longest_hold: float,
        report: Callable[[str, Transit], None],
    ) -> None:
        self.rounds = Rounds(faults.deck)
        self._clock = clock
        self._faults = faults
        self._longest_hold = longest_hold
        self._report = report
        # Each direction has dice of its own, so the way that the two interleave changes little.
        self._dice = [Random(f"{seed} {way}") for way in ("in", "out")] if faults.is_random else []
        self._we_open: bool | None = None
        self._overtakable: tuple[deque[Transit], deque[Transit]] = deque(), deque()
        self._delayed: tuple[deque[Transit], deque[Transit]] = deque(), deque()
        self._alarm: Alarm | None = None
        self._alarm_at = 0.0
        self._losses_in_a_row = 0
        self._has_delivered = False
        self._is_closed = False

    def carry(self, transit: Transit) -> None:
        if self._is_closed:
            transit.end.forward(transit)
            return
        self._place(transit)
        faults = self._draw(transit)
        if transit.round is not None:
            if "lose" in faults:
                self._losses_in_a_row += 1
            elif not transit.is_packet:
                self._losses_in_a_row = 0
        for fault in faults:
            if transit.round is not None:
                self.rounds.record(transit.round, fault, transit.is_packet, transit.data)
            self._report(fault, transit)
        if "lose" in faults:
            return
        if "corrupt" in faults:
            self._corrupt(transit)
        copies = 2 if "duplicate" in faults else 1
        held = self._overtakable[transit.outbound]
        if "reorder" in faults:
            self._hold(held, transit, self._longest_hold)
            if copies == 2:
                self._pass_on(_copy(transit), 1)
            return
        overtaken = [held.popleft() for _ in range(len(held))]
        self._pass_on(transit, copies)
        for each in overtaken:
            self._pass_on(each, 1)
            each.end.pending -= 1

    def _place(self, transit: Transit) -> None:
        if self._we_open is None:
            self._we_open = transit.outbound
        now = self._clock.now()
        if transit.outbound == self._we_open:
            transit.is_packet, transit.round = True, self.rounds.of_packet(now)
        else:
            transit.round = self.rounds.of_answer(transit.data, self._opening_port(transit), now)

    def _opening_port(self, transit: Transit) -> object:
        return transit.end if self._we_open else transit.peer

    def _draw(self, transit: Transit) -> list[str]:
        faults = self._faults
        if faults.deck:
            cards = PACKET_CARDS if transit.is_packet else ANSWER_CARDS
            fault = transit.round is not None and cards.get(self.rounds.card(transit.round))
            return [fault] if fault else []
        drawn = []
        if self._dice:
            roll = self._dice[transit.outbound].random
            if roll() < faults.lose:
                return ["lose"]
            rates = faults.duplicate, faults.reorder, faults.corrupt if transit.data else 0
            names = "duplicate", "reorder", "corrupt"
            drawn = [name for name, rate in zip(names, rates, strict=True) if roll() < rate]
        return [*drawn, "delay"] if faults.delay else drawn

    def _corrupt(self, transit: Transit) -> None:
        data = bytearray(transit.data)
        bit = self._dice[transit.outbound].randrange(8 * len(data))
        data[bit // 8] ^= 1 << bit % 8
        transit.data = bytes(data)

    def _pass_on(self, transit: Transit, copies: int) -> None:
        if transit.is_packet and transit.round is not None:
            self.rounds.await_answer(transit.round, self._opening_port(transit), self._clock.now())
        for _ in range(copies):
            if self._faults.delay and not self._is_closed:
                self._hold(self._delayed[transit.outbound], _copy(transit), self._faults.delay)
            else:
                self._forward(transit)

    def _forward(self, transit: Transit) -> None:
        self._has_delivered |= not transit.outbound
        transit.end.forward(transit)

    def _hold(self, queue: deque[Transit], transit: Transit, seconds: float) -> None:
        if len(queue) >= DATAGRAMS_IN_FLIGHT:
            self._report("lose", transit)
            return
        transit.due = self._clock.now() + seconds
        transit.end.pending += 1
        queue.append(transit)
        self._wake_at(transit.due)

    def _wake_at(self, when: float) -> None:
        if self._alarm is None or when < self._alarm_at:
            if self._alarm:
                self._alarm.cancel()
            self._alarm, self._alarm_at = self._clock.call_at(when, self._wake), when

    def _wake(self) -> None:
        self._alarm, now = None, self._clock.now()
        for outbound in (True, False):
            self._let_go(outbound, now)
        for queue in filter(None, (*self._overtakable, *self._delayed)):
            self._wake_at(queue[0].due)

    def _let_go(self, outbound: bool, due: float) -> None:
        held, delayed = self._overtakable[outbound], self._delayed[outbound]
        while held and held[0].due <= due:
            self._pass_on(transit := held.popleft(), 1)
            transit.end.pending -= 1
        while delayed and delayed[0].due <= due:
            self._forward(transit := delayed.popleft())
            transit.end.pending -= 1

    def flush(self, *, outbound: bool) -> None:
        """Let go at once of all that is held in one direction."""
        self._let_go(outbound, inf)

    def close(self) -> None:
        """Our machine has ended. What it sent is still owed to the other side."""
        self._is_closed = True
        if self._alarm:
            self._alarm.cancel()
        self.flush(outbound=True)

    def obstruction(self, *, is_waiting: bool) -> str:
        """Why the other side has no fair chance just now, however well it retransmits."""
        if self._losses_in_a_row >= _LOSSES_NOBODY_RIDES_OUT:
            return f"we dropped {self._losses_in_a_row:,} tries in a row"
        too_slow = any(self._delayed) and not self._has_delivered
        if is_waiting and (too_slow or any(self._overtakable)):
            return "we were still holding a datagram back"
        return ""


def _copy(transit: Transit) -> Transit:
    return Transit(transit.end, transit.outbound, transit.data, transit.peer)
