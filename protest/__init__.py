"""PROTEST: a protocol conformance tester whose tests are Augmented Transition Networks."""

# Not typing's own, which the command's start-up would pay for.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from protest.api import (
        FinishedRun,
        PacketFormat,
        ProtestError,
        Result,
        Run,
        Verdict,
        diagnostic,
        load_format,
        read_run,
        run,
    )

__all__ = [
    "FinishedRun",
    "PacketFormat",
    "ProtestError",
    "Result",
    "Run",
    "Verdict",
    "diagnostic",
    "load_format",
    "read_run",
    "run",
]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'protest' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module("protest.api"), name)
