"""The tables as they are now. A change here needs a migration; a test compares the two.

Times are Unix times.
"""

from sqlalchemy import (
    JSON,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

metadata = MetaData()

settings = Table(
    "settings",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", JSON, nullable=False),
)
tokens = Table(
    "tokens",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("name", Text, nullable=False, index=True),
    Column("allow", JSON, nullable=False),
    Column("created", Double, nullable=False),
    Column("revoked", Double),
)
sessions = Table(
    "sessions",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("token", Text, ForeignKey("tokens.digest"), nullable=False),
    Column("expires", Double, nullable=False),
)
specs = Table(
    "specs",
    metadata,
    Column("name", Text, primary_key=True),
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("author", Text, nullable=False),
    Column("created", Double, nullable=False),
    Column("text", LargeBinary, nullable=False),
)
workers = Table(
    "workers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("site", Text, nullable=False),
    Column("slots", Integer, nullable=False),
    Column("allow", JSON, nullable=False),
    Column("beat", Double, nullable=False),
)
runs = Table(
    "runs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("target", Text, nullable=False),
    Column("label", Text, nullable=False),
    Column("site", Text),
    Column("needs", Text, nullable=False),  # the host or port that it must have to itself
    Column("holds", Text, unique=True),  # the same, for as long as its process may live
    Column("worker", Text),
    Column("ran_at", Text),
    Column("attempts", Integer, nullable=False),
    Column("cron", Text),
    Column("timezone", Text, nullable=False),
    Column("schedule", Text, index=True),
    Column("submitted", Double, nullable=False),
    Column("due", Double),
    Column("started", Double),
    Column("finished", Double, index=True),
    Column("cases", Integer, nullable=False),
    Column("counts", JSON, nullable=False),
    Column("exit_status", Integer),
    Column("error", Text, nullable=False),
    Column("specs", JSON, nullable=False),
    Index("ix_runs_owner", "owner", "id"),
    Index("ix_runs_status", "status", "id", "owner"),
    Index("ix_runs_target", "target", "id"),
)


def _run() -> Column[str]:
    return Column("run", Text, ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True)


submissions = Table("submissions", metadata, _run(), Column("json", LargeBinary, nullable=False))
events = Table(
    "events",
    metadata,
    _run(),
    Column("attempt", Integer, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("json", LargeBinary, nullable=False),
)
files = Table(
    "files",
    metadata,
    _run(),
    Column("name", Text, primary_key=True),
    Column("part", Integer, primary_key=True),
    Column("deflated", LargeBinary, nullable=False),
)
