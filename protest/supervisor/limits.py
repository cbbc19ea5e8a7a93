"""Every bound on what a user can ask of the daemon."""

from typing import NamedTuple

REQUEST_BYTES = 8 << 20
SHIPPED_FILES = 1_000
WAITING_RUNS = 10_000
"""Of one user."""
SPEC_VERSIONS = 10_000
"""Stored by one user."""
CASE_FILE_BYTES = 256 << 20
"""What the two networks of an `--against` run may write, in all."""
PAGE = 1_000


class Limits(NamedTuple):
    """Of one child process."""

    seconds: float = 3600.0
    cpu_seconds: int = 600
    memory_bytes: int = 1 << 30
    trace_bytes: int = 256 << 20
    packets_per_second: int = 20_000


CHECKING = Limits(seconds=60.0, cpu_seconds=20)
REPORTING = Limits(seconds=300.0, cpu_seconds=120, memory_bytes=2 << 30)
