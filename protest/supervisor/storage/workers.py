"""The processes that take runs, and their heartbeats."""

import time
from collections.abc import Collection

import sqlalchemy as sa
from msgspec import Struct
from msgspec.structs import asdict

from protest.supervisor.storage.schema import workers


class Worker(Struct):
    id: str
    site: str
    slots: int
    allow: list[str]
    beat: float = 0.0


class Workers:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine

    def all(self) -> list[Worker]:
        with self._engine.connect() as connection:
            rows = connection.execute(workers.select().order_by(workers.c.site))
            return [Worker(**row._mapping) for row in rows]

    def beat(self, worker: Worker) -> None:
        """One that was taken for dead joins again."""
        now = {"beat": time.time()}
        with self._engine.begin() as connection:
            if not connection.execute(
                workers.update().where(workers.c.id == worker.id), now
            ).rowcount:
                connection.execute(workers.insert(), asdict(worker) | now)

    def remove_if_silent(self, worker: Worker) -> None:
        silent = workers.c.id == worker.id, workers.c.beat == worker.beat
        with self._engine.begin() as connection:
            connection.execute(workers.delete().where(*silent))

    def remove(self, ids: Collection[str]) -> None:
        with self._engine.begin() as connection:
            connection.execute(workers.delete().where(workers.c.id.in_(ids)))
