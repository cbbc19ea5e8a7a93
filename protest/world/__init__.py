"""Links, faults and virtual time. Nothing here opens a socket or reads a clock."""

from protest.world.simulation import SimulatedMedium

__all__ = ["SimulatedMedium"]
