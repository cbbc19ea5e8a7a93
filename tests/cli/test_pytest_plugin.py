import subprocess
import sys

from tests.scripts import acknowledge, script
from tests.support import free_port, peer, write

SCRIPT = """
    test echo(n = 0):
        each wanted in [5, 6]
        send Msg(seq=n)
        expect Ack(seq=wanted)
    test optional():
        skip "not here"
    test odd():
        send Msg()
        expect Ack
        warn "unusual"
"""


def pytest_says(*words):
    command = [sys.executable, "-m", "pytest", "-ra", "-p", "no:hypothesispytest", *words]
    return subprocess.run(command, capture_output=True, text=True).stdout


def test_cases_are_items_with_their_diagnostics():
    script(SCRIPT)
    with peer(acknowledge) as address:
        said = pytest_says("--protest-target", address, "--protest-param", "n=5")
    assert "1 failed, 2 passed, 1 skipped, 1 warning" in said
    assert all(part in said for part in ("FAILED my.atn::echo[6]", "seq = 5, not 6", "unusual"))


def test_the_target_may_come_from_a_fixture_and_a_dead_one_fails():
    script(SCRIPT)
    write(
        "conftest.py",
        f"""
        import pytest
        @pytest.fixture
        def protest_target():
            return "127.0.0.1", {free_port()}
        @pytest.fixture
        def protest_options():
            return {{"timeout": "50ms"}}
        """,
    )
    said = pytest_says("-k", "odd")
    assert "1 failed" in said
    assert "INCONCLUSIVE odd" in said


def test_a_mistake_in_a_script_is_a_collection_error():
    script("test t():\n    send Mgs()")
    assert "my.atn:3:10: unknown" in pytest_says()
