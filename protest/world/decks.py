"""The decks that a search tries next: with one more fault, or with less in them."""

from collections.abc import Iterator, Sequence

from protest.world.faults import Card, Deck
from protest.world.rounds import cards_for

Outlined = tuple[Deck, bytes]
"""A deck, and the outline of the rounds that were played under it."""

_DROPS = (Card.DROP_PACKET, Card.DROP_ACK)


def count_extensions(parents: Sequence[Outlined]) -> int:
    return sum(
        outline.count(kind, len(deck)) * len(cards_for(kind))
        for deck, outline in parents
        for kind in set(outline)
    )


def extensions(parents: Sequence[Outlined]) -> Iterator[Deck]:
    """Each deck with one more fault, in a later round that its parent had; shortest first."""
    for round in range(max((len(outline) for _, outline in parents), default=0)):
        for deck, outline in parents:
            if len(deck) <= round < len(outline):
                padded = deck + (Card.OK,) * (round - len(deck))
                yield from ((*padded, card) for card in cards_for(outline[round]))


def reductions(deck: Deck) -> Iterator[Deck]:
    """Decks with fewer faults or fewer rounds, the boldest first."""
    size = len(deck)
    while size:
        for start in reversed(range(0, len(deck), size)):
            before, part, after = deck[:start], deck[start : start + size], deck[start + size :]
            # A drop costs a round, so without it all that follows comes a round sooner.
            healed = tuple(Card.OK for card in part if card not in _DROPS)
            for replacement in ((), healed, (Card.OK,) * len(part)):
                if replacement != part:
                    yield _trimmed(before + replacement + after)
        size = (size + 1) // 2 if size > 1 else 0


def _trimmed(deck: Deck) -> Deck:
    length = len(deck)
    while length and deck[length - 1] is Card.OK:
        length -= 1
    return deck[:length]
