"""Opening the database, and bringing its tables up to date."""

import logging
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy.exc import (
    ArgumentError,
    DBAPIError,
    InterfaceError,
    InternalError,
    OperationalError,
)

from protest.model.errors import UsageError

OUTAGES = (OperationalError, InterfaceError, InternalError, sa.exc.TimeoutError)
"""InternalError is how a PostgreSQL that is read-only for a while refuses a write."""
_MIGRATIONS = Path(__file__).with_name("migrations")
_MIGRATION_LOCK = 0x50524F54
_SECONDS_BETWEEN_TRIES = 0.5
_log = logging.getLogger("protest")
_Result = TypeVar("_Result")


def open_database(text: str) -> sa.Engine:
    url = _parsed(text)
    if url.get_backend_name() == "sqlite":
        Path(url.database or "").touch(0o600)
        engine = sa.create_engine(url, connect_args={"timeout": 30}, max_overflow=-1, pool_size=16)
        sa.event.listen(engine, "connect", _configure_sqlite)
    else:
        arguments = {"connect_timeout": 5, "tcp_user_timeout": 10_000}
        engine = sa.create_engine(url, connect_args=arguments, pool_pre_ping=True, pool_size=8)
    try:
        migrate(engine)
    except DBAPIError as error:
        raise UsageError(f"cannot open the database {url}: {cause_of(error)}") from None
    except CommandError as error:
        raise UsageError(f"{url} was written by a newer PROTEST ({error}); upgrade") from None
    return engine


def _parsed(text: str) -> sa.URL:
    try:
        url = sa.make_url(text)
    except (ArgumentError, ValueError):
        url = sa.URL.create("unreadable")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.drivername != "sqlite" or url.database in (None, "", ":memory:"):
        raise UsageError("--database: write postgresql://USER:PASSWORD@HOST/NAME or sqlite:///FILE")
    return url.set(database=str(Path(url.database or "").resolve()))


def _configure_sqlite(connection: Any, _record: Any) -> None:
    connection.execute("PRAGMA journal_mode=WAL")
    connection.execute("PRAGMA foreign_keys=ON")


def migrate(engine: sa.Engine, revision: str = "head") -> None:
    """All or nothing, and one process at a time."""
    config = Config()
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    with engine.begin() as connection:
        if engine.name == "sqlite":
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        config.attributes["connection"] = connection
        command.upgrade(config, revision)


def cause_of(error: Exception) -> str:
    """Without the statement and its values, which SQLAlchemy's own text includes."""
    return str(getattr(error, "orig", error)).partition("\n")[0]


def patiently(work: Callable[[], _Result]) -> _Result:
    """Do it again until the database is back. It must be harmless to do twice."""
    has_warned = False
    while True:
        try:
            return work()
        except OUTAGES as error:
            if not has_warned:
                _log.warning("waiting for the database: %s", cause_of(error))
            has_warned = True
            time.sleep(_SECONDS_BETWEEN_TRIES)
