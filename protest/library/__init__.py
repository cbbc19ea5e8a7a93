"""Finds and loads scripts and formats by name."""

from protest.library.cases import Case, collect_cases, network_arguments
from protest.library.finder import Finder
from protest.library.loader import Library
from protest.library.settings import Settings, Typed, read_parameter_file

__all__ = [
    "Case",
    "Finder",
    "Library",
    "Settings",
    "Typed",
    "collect_cases",
    "network_arguments",
    "read_parameter_file",
]
