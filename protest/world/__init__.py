"""Links, faults and virtual time. Nothing here opens a socket or reads a clock."""

from protest.world.faults import Card, Deck, Faults, parse_deck, parse_rates
from protest.world.faulty import FaultyMedium, FaultySocket
from protest.world.links import Link, Transit
from protest.world.rounds import Rounds
from protest.world.simulation import SimulatedMedium

__all__ = [
    "Card",
    "Deck",
    "Faults",
    "FaultyMedium",
    "FaultySocket",
    "Link",
    "Rounds",
    "SimulatedMedium",
    "Transit",
    "parse_deck",
    "parse_rates",
]
