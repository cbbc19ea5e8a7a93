import pytest

from tests.supervisor.daemons import Daemon, Postgres, echo


@pytest.fixture(scope="session")
def daemon(tmp_path_factory):
    """It allows 127.0.0.1 and 127.0.1.*, so 127.0.0.2 is a host to stray to."""
    allowed = "--allow", "127.0.0.1/32", "--allow", "127.0.1.0/24"
    with Daemon(tmp_path_factory.mktemp("daemon"), *allowed) as started:
        yield started
    assert "Traceback" not in started.log.read_text()


@pytest.fixture
def user(daemon):
    return daemon.user()


@pytest.fixture
def target():
    with echo() as (address, _):
        yield address


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server
