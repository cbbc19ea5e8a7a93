"""`.atn` text to checked networks."""

from protest.language.modules import BUDGET, Module, Surroundings
from protest.language.networks import Network

__all__ = ["BUDGET", "Module", "Network", "Surroundings"]
