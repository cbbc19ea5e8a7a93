"""Which round a datagram belongs to, found without knowing the protocol.

- Each packet, a datagram of the side that spoke first, begins a round.
- Answers are paired with the packets that got through, oldest first, for each of the opening
  side's ports. After a pause, packets that are still unanswered are taken to stay so.
- An answer that we dropped and that is sent again unprompted is a round of its own.
- Any other answer, such as the second one to a duplicate, is in no round.
"""

from collections import deque
from collections.abc import Hashable

from protest.world.faults import ANSWER_CARDS, PACKET_CARDS, Card, Deck

_PAUSE = 0.05
_UNANSWERED_KEPT = 65_536
_PACKET, _ANSWER = 1, 2
_CARD_FOR = {
    is_packet: {fault: card for card, fault in cards.items()}
    for is_packet, cards in ((True, PACKET_CARDS), (False, ANSWER_CARDS))
}


class Rounds:
    """The rounds of one conversation so far, numbered from 0."""

    def __init__(self, deck: Deck) -> None:
        self._deck = deck
        self._parts = bytearray()
        self._played: dict[int, Card] = {}
        self._unanswered: dict[Hashable, deque[int]] = {}
        self._last_seen = 0.0
        self._dropped_answer: bytes | None = None
        self._echo: bytes | None = None

    def __len__(self) -> int:
        return len(self._parts)

    def card(self, round: int) -> Card:
        return self._deck[round] if round < len(self._deck) else Card.OK

    def of_packet(self, now: float) -> int:
        if now - self._last_seen > _PAUSE:
            self._unanswered.clear()
        self._last_seen = now
        self._parts.append(_PACKET)
        return len(self._parts) - 1

    def await_answer(self, round: int, port: Hashable, now: float) -> None:
        """The round's packet has got through."""
        self._last_seen = now
        if port not in self._unanswered:
            self._unanswered[port] = deque(maxlen=_UNANSWERED_KEPT)
        self._unanswered[port].append(round)

    def of_answer(self, data: bytes, port: Hashable, now: float) -> int | None:
        self._last_seen = now
        echo, self._echo = self._echo, None
        if data == echo:
            return None
        if waiting := self._unanswered.get(port):
            round = waiting.popleft()
            if not waiting:
                del self._unanswered[port]
            self._parts[round] |= _ANSWER
            if self._played.get(round) is Card.DUPLICATE_PACKET:
                self._echo = data
        elif data == self._dropped_answer and self.card(len(self)) not in PACKET_CARDS:
            round = len(self)
            self._parts.append(_ANSWER)
        else:
            return None
        if data == self._dropped_answer:
            self._dropped_answer = None
        return round

    def record(self, round: int, fault: str, is_packet: bool, data: bytes) -> None:
        """A round has room for one card. Of two random faults in it, a loss is kept."""
        if fault == "lose" and not is_packet:
            self._dropped_answer = data
        if (card := _CARD_FOR[is_packet].get(fault)) and (
            fault == "lose" or round not in self._played
        ):
            self._played[round] = card

    def as_deck(self) -> Deck:
        """The deck that comes closest to what happened."""
        length = max(self._played, default=-1) + 1
        return tuple(self._played.get(round, Card.OK) for round in range(length))

    def outline(self) -> bytes:
        """A byte for each round, which `cards_for` reads."""
        return bytes(self._parts)


def cards_for(round_outline: int) -> list[Card]:
    """The faults that would find a datagram to act on in such a round."""
    return [
        card
        for card in Card
        if (card in PACKET_CARDS and round_outline & _PACKET)
        or (card in ANSWER_CARDS and round_outline & _ANSWER)
    ]
