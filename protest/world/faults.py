"""The faults that a link can have, and their spelling."""

from collections.abc import Iterable
from enum import StrEnum
from math import nan

from msgspec import Struct

from protest.model.durations import parse_duration
from protest.model.errors import did_you_mean
from protest.model.text import shortened

_RATES = ("lose", "duplicate", "reorder", "corrupt")
_LONGEST_DELAY = 86_400.0
_LONGEST_QUOTE = 40


class Card(StrEnum):
    """An event of a deck: what happens in one round. A search tries them in this order."""

    OK = "ok"
    DROP_PACKET = "drop-packet"
    DROP_ACK = "drop-ack"
    DUPLICATE_PACKET = "duplicate-packet"
    DUPLICATE_ACK = "duplicate-ack"
    DELAY_PACKET = "delay-packet"
    DELAY_ACK = "delay-ack"


Deck = tuple[Card, ...]

PACKET_CARDS = {
    Card.DROP_PACKET: "lose",
    Card.DUPLICATE_PACKET: "duplicate",
    Card.DELAY_PACKET: "reorder",
}
ANSWER_CARDS = {Card.DROP_ACK: "lose", Card.DUPLICATE_ACK: "duplicate", Card.DELAY_ACK: "reorder"}


class Faults(Struct, frozen=True):
    """A deck, or the chance of each fault for each datagram and the seconds that all take."""

    deck: Deck = ()
    lose: float = 0.0
    duplicate: float = 0.0
    reorder: float = 0.0
    corrupt: float = 0.0
    delay: float = 0.0

    @property
    def is_random(self) -> bool:
        return bool(self.lose or self.duplicate or self.reorder or self.corrupt)


def parse_deck(text: str) -> Faults:
    """Read `ok,drop-ack`. Raises ValueError with the cause."""
    words = text.lower().replace(",", " ").split()
    names = [card.value for card in Card]
    for word in words:
        if word not in names:
            raise _unknown("event", word, names)
    return Faults(tuple(map(Card, words)))


def parse_rates(text: str) -> Faults:
    """Read `lose=0.1,delay=20ms`. Raises ValueError with the cause."""
    values: dict[str, float] = {}
    for item in filter(str.strip, text.lower().split(",")):
        name, _, value = map(str.strip, item.partition("="))
        if name not in (*_RATES, "delay"):
            raise _unknown("fault", name, [*_RATES, "delay"])
        if name in values:
            raise ValueError(f"{name} is given twice")
        values[name] = _delay(value) if name == "delay" else _rate(name, value)
    if not values:
        raise _unknown("fault", "", [*_RATES, "delay"])
    return Faults((), **values)


def _rate(name: str, text: str) -> float:
    try:
        rate = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        rate = nan
    if not 0 <= rate <= 1:
        raise ValueError(
            f"{name}: {shortened(text, _LONGEST_QUOTE)!r} is not a rate; "
            f"{', '.join(_RATES)} each take a number from 0 to 1, as in {name}=0.1 or {name}=10%"
        )
    return rate


def _delay(text: str) -> float:
    try:
        seconds = parse_duration(text)
    except ValueError as error:
        raise ValueError(f"delay: {error}") from None
    if seconds > _LONGEST_DELAY:
        raise ValueError("delay: the longest is 24h")
    return seconds


def _unknown(what: str, word: str, choices: Iterable[str]) -> ValueError:
    return ValueError(
        f"there is no {what} {shortened(word, _LONGEST_QUOTE)!r} "
        f"(choose from {', '.join(choices)}){did_you_mean(word, choices)}"
    )
