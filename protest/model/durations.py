"""Durations: written with a unit, held as seconds."""

import re

_PER_SECOND = {"us": 1e6, "ms": 1e3, "s": 1.0, "min": 1 / 60, "h": 1 / 3600}
UNITS = frozenset(_PER_SECOND)
NUMBER_PATTERN = r"(?:\d+(?:_\d+)*(?:\.\d*)?|\.\d+)"
DURATION_PATTERN = rf"{NUMBER_PATTERN}[ \t]*(?:us|ms|s|min|h)\b"


def parse_duration(text: str) -> float:
    """Read `1.5s`, `200 ms` or a bare number of seconds. Raises ValueError with the cause."""
    match = re.fullmatch(rf"\s*({NUMBER_PATTERN})\s*([a-z]*)\s*", text)
    if not match or (match[2] or "s") not in UNITS:
        raise ValueError(f"{text!r} is not a duration such as 200ms, 1.5s, 2min or 1h")
    return float(match[1]) / _PER_SECOND[match[2] or "s"]


def format_duration(seconds: float) -> str:
    return f"{seconds * 1000:.4g} ms" if 0 < seconds < 1 else f"{seconds:.4g} s"
