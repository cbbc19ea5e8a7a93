"""Options that several commands share, and their values."""

import argparse
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

from protest.model.durations import parse_duration

if TYPE_CHECKING:
    from protest.library import Library
    from protest.runner import RunOptions


def duration(text: str) -> float:
    try:
        seconds = parse_duration(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    if not 0 < seconds < 1e9:
        raise argparse.ArgumentTypeError(f"{text!r} is not a duration above 0")
    return seconds


def count(text: str) -> int:
    if not (text.isdecimal() and len(text) < 20 and int(text) > 0):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def factor(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 < value <= 1e6:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0")
    return value


def assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (equals and name.strip().isidentifier()):
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form NAME=VALUE")
    return name.strip(), value


def add_library_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("scripts and parameters").add_argument
    add("-p", "--param", type=assignment, action="append", default=[], metavar="NAME=VALUE",
        help="set a parameter; a bare word is text")  # fmt: skip
    add("--params", type=Path, metavar="FILE", help="parameters from a YAML or JSON file")
    add("--path", action="append", default=[], metavar="DIR",
        help="also look here for scripts and formats")  # fmt: skip


def add_machine_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("time, chance and output").add_argument
    add("--timeout", type=duration, metavar="DURATION",
        help="the longest wait that has no deadline of its own (2s)")  # fmt: skip
    add("--limit", type=duration, metavar="DURATION", help="the longest case (60s, or its own)")
    add("--patience", type=factor, metavar="FACTOR",
        help="stretch deadlines, for a slow device or machine")  # fmt: skip
    add("--seed", type=int, metavar="N", help="make the same random choices as an earlier run")
    add("--out", metavar="DIR", help="the run folder (a new one under protest-runs/)")


def add_fault_options(parser: argparse.ArgumentParser, *, searches: bool) -> None:
    add = parser.add_argument_group("faults").add_argument
    add("--faults", metavar="NAME=VALUE,...",
        help="at random, as in lose=0.1,duplicate=0.05,reorder=0.05,corrupt=0.01,delay=20ms",
    )  # fmt: skip
    add("--deck", metavar="EVENT,...",
        help="one event a round: ok, or drop-, duplicate- or delay- with packet or ack",
    )  # fmt: skip
    if searches:
        add("--explore", type=count, metavar="N",
            help="try every deck with up to N faults; report the shortest that fails")  # fmt: skip


def typed_params(arguments: argparse.Namespace) -> dict[str, str]:
    from protest.library import read_parameter_file

    from_file = read_parameter_file(arguments.params) if arguments.params else {}
    return from_file | dict(arguments.param)


def library_for(arguments: argparse.Namespace) -> "Library":
    from protest.library import Finder, Library, Settings, Typed

    given = {name: Typed(text) for name, text in typed_params(arguments).items()}
    return Library(Finder(arguments.path), Settings(given))


def run_options(arguments: argparse.Namespace) -> "RunOptions":
    """The options that have a field of the same name, and the parameters."""
    from protest.runner import RunOptions

    given: dict[str, Any] = {
        name: getattr(arguments, name, None) for name in RunOptions.__struct_fields__
    }
    given |= {"params": typed_params(arguments), "paths": arguments.path}
    given["sweep"] = {
        name: [value.strip() for value in values.split(",")]
        for name, values in given["sweep"] or ()
    }
    return RunOptions(**{name: value for name, value in given.items() if value is not None})
