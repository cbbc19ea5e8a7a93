"""When a scheduled run is due. Times are Unix times."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from croniter import croniter

from protest.supervisor.moments import parse_moment
from protest.supervisor.refusals import Invalid

_LAST_MOMENT = datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC).timestamp()
"""A later one could round up to a year that cannot be shown."""


def parse_time(text: str, timezone: str) -> float:
    try:
        return min(parse_moment(text, _zone(timezone)).timestamp(), _LAST_MOMENT)
    except ValueError as error:
        raise Invalid(f"'at': {error}") from None


def next_tick(cron: str, timezone: str, after: float) -> float:
    start = datetime.fromtimestamp(after, _zone(timezone))
    try:
        # A seventh field, the year, would let a schedule run out.
        if len(cron) > 200 or len(cron.split()) > 6 or not cron.isprintable():
            raise ValueError(cron)
        return float(croniter(cron, start, second_at_beginning=True).get_next(float))
    except ValueError:
        raise Invalid(
            f"'cron': {cron[:80]!r} is not a schedule that comes due, such as '0 2 * * *'"
            " (minute, hour, day, month, weekday)"
        ) from None


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise Invalid(f"'timezone': {name[:80]!r} is not a zone such as Europe/Paris") from None


def iso(moment: float | None) -> str | None:
    return datetime.fromtimestamp(moment, UTC).isoformat("T", "milliseconds") if moment else None
