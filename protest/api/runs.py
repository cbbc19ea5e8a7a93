"""Running tests from Python."""

import asyncio
import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import msgspec

from protest.model.durations import parse_duration
from protest.model.errors import UsageError, did_you_mean
from protest.runner import FinishedRun, RunOptions, run_tests

_DURATIONS = ("timeout", "limit")
_ABOVE_ZERO = (*_DURATIONS, "patience", "jobs", "repeat")


def run(
    *tests: str | os.PathLike[str],
    target: str | tuple[str, int] | None = None,
    listen: str | int | None = None,
    against: str | os.PathLike[str] | None = None,
    params: Mapping[str, Any] | None = None,
    out: str | os.PathLike[str] | None = None,
    **options: Any,
) -> FinishedRun:
    """Do what `protest run` does, without printing. `options` are its other options, by name."""
    if isinstance(target, tuple):
        target = f"[{target[0]}]:{target[1]}"
    given = {"tests": tests, "target": target, "against": against, "out": out, **options}
    given["listen"] = None if listen is None else str(listen)
    given["params"] = {name: _typed(value) for name, value in (params or {}).items()}
    given["sweep"] = {name: [*map(_typed, each)] for name, each in given.get("sweep", {}).items()}
    checked = _checked(given)
    if asyncio._get_running_loop():
        # A run has an event loop of its own, and a thread can have only one.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(run_tests, checked).result()
    finished = run_tests(checked)
    if not finished.complete:
        raise KeyboardInterrupt
    return finished


def _typed(value: Any) -> str:
    """A value as it would stand after `-p NAME=`."""
    return value if isinstance(value, str) else repr(value)


def _checked(given: dict[str, Any]) -> RunOptions:
    known = RunOptions.__struct_fields__
    for name in given.keys() - known:
        raise UsageError(f"there is no option '{name}'{did_you_mean(name, known)}")
    try:
        durations = {n: parse_duration(given[n]) for n in _DURATIONS if type(given.get(n)) is str}
        options = msgspec.convert(
            msgspec.to_builtins(given | durations, enc_hook=os.fspath), RunOptions
        )
    except (TypeError, ValueError, msgspec.ValidationError) as error:
        raise UsageError(str(error)) from None
    for name in _ABOVE_ZERO:
        if (value := getattr(options, name)) is not None and not value > 0:
            raise UsageError(f"{name} must be above 0, not {value}")
    return options
