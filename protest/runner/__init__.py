"""Drives machines: schedules cases, connects them to a medium, and judges how they end."""

from protest.runner.mocks import serve_mock
from protest.runner.options import RunOptions
from protest.runner.runs import FinishedRun, run_tests
from protest.runner.stage import Observer

__all__ = ["FinishedRun", "Observer", "RunOptions", "run_tests", "serve_mock"]
