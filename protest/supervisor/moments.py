"""The ways to write when a run starts. The client reads them too, in its own time zone."""

import re
from datetime import UTC, datetime, time, timedelta, tzinfo

from protest.model.durations import DURATION_PATTERN, parse_duration


def parse_moment(text: str, zone: tzinfo | None) -> datetime:
    """In UTC. A zone of None is this machine's. Raises ValueError with the cause."""
    try:
        return _read(text.strip(), zone).astimezone(UTC)
    except (ValueError, OverflowError):
        raise ValueError(
            f"{text[:80]!r} is not a time such as 2030-01-31T22:00Z, 22:00 or +10min"
        ) from None


def _read(text: str, zone: tzinfo | None) -> datetime:
    if text == "now":
        return datetime.now(UTC)
    if delay := re.fullmatch(rf"(?:\+|in )?({DURATION_PATTERN})", text):
        return datetime.now(UTC) + timedelta(seconds=parse_duration(delay[1]))
    if re.fullmatch(r"\d{10}(\.\d+)?", text):
        return datetime.fromtimestamp(float(text), UTC)
    if re.fullmatch(r"\d\d?(:\d\d){1,2}", text):
        now, (hour, minute, second, *_) = datetime.now(zone), map(int, f"{text}:0".split(":"))
        today = datetime.combine(now, time(hour, minute, second), zone)
        return today if today > now else today + timedelta(days=1)
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or zone)
