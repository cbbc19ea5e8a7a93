import time
from unittest.mock import Mock

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from msgspec.structs import replace

from protest.model.errors import UsageError
from protest.supervisor.desk import Desk
from protest.supervisor.storage.database import OUTAGES
from protest.supervisor.storage.folders import packed
from protest.supervisor.storage.runs import Outcome, Run, new_id
from protest.supervisor.storage.schema import metadata
from protest.supervisor.storage.store import Store
from tests.support import write


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/test.sqlite"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def store(url):
    opened = Store(url)
    yield opened
    opened.engine.dispose()


def queued(store):
    run = Run(id=new_id(), owner="a", status="queued", title="", target="", needs="h", submitted=1)
    store.runs.add(run, b"{}", lambda *_: None)
    return run.id


def test_the_migrations_build_the_schema_and_keep_what_is_stored(store, url):
    id = queued(store)
    with Store(url).engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
    assert store.runs.get(id).status == "queued"


def test_a_newer_schema_is_refused(store, url):
    with store.engine.begin() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = 'future'"))
    with pytest.raises(UsageError, match="newer PROTEST"):
        Store(url)


def test_only_the_attempt_that_holds_the_target_stores_a_result(store, tmp_path):
    runs, first, second = store.runs, queued(store), queued(store)
    lost = runs.claim(first, "lost", "a")
    assert runs.claim(first, "other", "b") is runs.claim(second, "other", "b") is None
    runs.release_all_of(["lost"])
    again = runs.claim(first, "other", "b")
    big = "x" * (8 << 20)
    write("run/big", big), write("run/sub/empty", "")
    outcome = Outcome(0, {"pass": 1}, "", packed(tmp_path / "run"))
    for attempt, status in ((lost, 1), (again, 0), (again, 2)):
        runs.finish(attempt, replace(outcome, exit_status=status))
    assert (runs.get(first).exit_status, runs.get(first).attempts) == (0, 2)
    assert store.folders.names(first) == ["big", "sub/empty"]
    assert store.folders.read(first, "big") == big.encode()
    assert runs.claim(second, "other", "b")
    runs.delete_finished_before(time.time() + 1)
    assert (runs.get(first), store.folders.names(first)) == (None, [])
    assert runs.get(second).status == "running"


def test_a_run_is_not_said_to_wait_for_itself(store):
    first, second = (store.runs.get(queued(store)) for _ in range(2))
    store.runs.claim(first.id, "worker", "site")
    assert (store.runs.is_blocked(first), store.runs.is_blocked(second)) == (False, True)


def test_a_read_only_database_is_an_outage_to_wait_out(postgres):
    store = Store(postgres.new_database())
    with store.engine.connect() as connection:
        connection.exec_driver_sql("SET TRANSACTION READ ONLY")
        with pytest.raises(OUTAGES):
            connection.exec_driver_sql("DELETE FROM runs")
    store.engine.dispose()


def test_a_schedule_outlives_a_check_that_breaks_down(store):
    store.users.add("admin", [])
    schedule = replace(
        store.runs.get(queued(store)),
        id=new_id(), owner="admin", status="scheduled", cron="0 2 * * *", due=1.0,
    )  # fmt: skip
    store.runs.add(schedule, b'{"tests": ["a"]}', lambda *_: None)
    checker = Mock(**{"check_run.side_effect": EOFError})
    Desk(store, Mock(), checker).come_due(schedule.id, schedule.due)
    assert checker.check_run.called
    assert store.runs.get(schedule.id).due > time.time()
    assert store.runs.count_open(schedule=schedule.id) == 1
