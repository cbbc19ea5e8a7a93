"""The logger, and the run folder that it writes."""

from protest.records.diagnostics import render_diagnostic
from protest.records.folder import FORMAT_VERSION, Header, RunRecord
from protest.records.logger import RunLogger

__all__ = ["FORMAT_VERSION", "Header", "RunLogger", "RunRecord", "render_diagnostic"]
