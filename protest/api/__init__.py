"""The public Python functions. A mistake in what they are given raises `ProtestError`."""

from protest.api.formats import PacketFormat, load_format
from protest.api.runs import run
from protest.model.errors import ProtestError
from protest.model.verdicts import Result, Verdict
from protest.records import render_diagnostic as diagnostic
from protest.records.reader import Run
from protest.records.reader import open_run as read_run
from protest.runner import FinishedRun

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
