"""`protest verify` as it is typed, and what other commands make of systems and counterexamples."""

import json
from pathlib import Path

import pytest

from tests.support import ROOT, free_port, mock, protest, real_server, trace
from tests.test_docs import follow
from tests.verify.helpers import script

NETWORKS = """
    format stenning
    network counter(limit):
        n = 0
        state A:
            when n < limit -> A:
                n += 1
            otherwise -> pop
"""


def test_json_and_parameters():
    path = script(NETWORKS, "system s(limit = 2):\n p = counter(limit)\n invariant p.n  <  3")
    done = protest("verify", path, "--json")
    found = json.loads(done.stdout)
    assert (done.returncode, found["states"], found["transitions"]) == (0, 4, 3)
    assert [(each["text"], each["holds"]) for each in found["properties"]] == [("p.n < 3", True)]
    assert found["bounds"] == ["limit = 2"]
    assert not Path("protest-runs").exists()
    done = protest("verify", f"{path}::s", "--json", "-p", "limit=3")
    assert (done.returncode, json.loads(done.stdout)["properties"][0]["holds"]) == (1, False)
    assert "did you mean 'limit'" in protest("verify", path, "-p", "limt=3").stderr


def test_a_file_of_several_systems_gives_the_worst_status():
    systems = "system one():\n p = counter(1)\nsystem two():\n p = counter(10 ** 9)"
    done = protest("verify", script(NETWORKS, systems), "--max-states", 500)
    assert done.returncode == 3
    assert "one: 3 states" in done.stdout
    assert "limit of 500 states" in done.stdout
    assert "p.n keeps growing" in done.stdout


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("q = countr(1)", "did you mean 'counter'"),
        ("q = counter()", "needs a value for 'limit'"),
        ("p = counter(2)", "'p' is already defined"),
        ("link p, q", "unknown party 'q'"),
        ("link p", "a link joins two parties"),
        ("q = counter(1)\n link p, q: loose", "did you mean 'lose'"),
        ("q = counter(1)\n link p, q.left", "counter has no port 'left'"),
        ("q = counter(1)\n link p, q\n link q, p", "linked already"),
        ("invariant p.m > 0", "counter has no variable 'm'"),
        ('invariant p.state != "B"', "counter has no state 'B'"),
        ("invariant AG(p.n > 0)", "write this as a property"),
        ("property AU(done(p))", "write AU(p, q)"),
        ("property AG(n = 1)", "compare with =="),
        ("property EF(done(p)) == True", "combined only by"),
        ("property EF(done(n))", "write done(PARTY)"),
        ("invarient True", "did you mean 'invariant'"),
        ("abstraction nothing():\n  a.n = 1", "unknown system 'nothing'"),
        ("q = late()\nnetwork late():\n x = now()", "now() is refused"),
        ("q = late()\nnetwork late():\n spawn()", "spawn() is refused"),
        ("q = late()\ndef t(m) = arrival(m)\nnetwork late():\n x = t(1)", "arrival() is refused"),
    ],
)
def test_check_finds_mistakes(lines, message):
    done = protest("check", script(NETWORKS, f"system s():\n p = counter(1)\n {lines}"))
    assert done.returncode == 2
    assert message in done.stderr
    assert done.stderr.count("model.atn:") == 1


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("invariant 1 / (1 - p.n)", "division by zero, where p.n = 1"),
        ('q = counter("x")', "q errs: model.atn:5"),
        ("q = counter(1)\n link p, q: capacity 0", "a capacity is a whole number from 1"),
    ],
)
def test_a_script_at_fault_is_no_verdict_on_the_protocol(lines, message):
    done = protest("verify", script(NETWORKS, f"system s():\n p = counter(1)\n {lines}"))
    assert done.returncode == 2
    assert message in done.stdout + done.stderr


def test_a_system_needs_a_party():
    assert "has no party" in protest("verify", script("system s():\n n = 3")).stderr


def test_list_shows_systems():
    assert "stop_and_wait.prefix.duplicates(data = [1, 2, 3])" in protest("list").stdout
    assert "prefix(data" in protest("list", "stop_and_wait.prefix").stdout


@pytest.mark.parametrize(
    "system", ["stop_and_wait.prefix.duplicates", "stenning.printed", "tftp.apprentice"]
)
def test_a_counterexample_is_a_run(system):
    first = protest("verify", system, "--out", "run")
    (heading,) = [line for line in first.stdout.splitlines() if line.startswith("FAIL")]
    assert trace("run", "send")
    assert trace("run", "recv")
    assert heading in protest("show", "run").stdout
    assert protest("report", "run", "--html", "run.html").returncode == 0
    assert protest("export", "run", "--pcap", "run.pcapng").returncode == 0
    again = protest("replay", "run")
    assert (first.returncode, again.returncode) == (1, 1)
    assert heading in again.stdout


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("wait 1s\n check 1 == 2", "wait 1s\n check 1 == 1"),
        ("state A:\n  recv Ack -> pop", "state A:\n  recv Ack -> pop\n  after 1s -> pop"),
    ],
)
def test_a_replay_of_a_mended_script_blames_nobody(wrong, right):
    model = "format stenning\nsystem s():\n p = n()\nnetwork n():\n "
    assert protest("verify", script(model + wrong), "--out", "run").returncode == 1
    assert protest("replay", "run").returncode == 1
    done = protest("replay", "run", script(model + right))
    assert (done.returncode, done.stdout.startswith("diverged")) == (3, True)


def test_a_replay_notices_that_the_script_has_changed():
    protest("verify", "stop_and_wait.prefix.duplicates", "--out", "run")
    stored = Path("run/sources/stop_and_wait/prefix.atn")
    stored.write_text(stored.read_text().replace("+= [packet.value]", "= [packet.value]"))
    done = protest("replay", "run")
    assert done.returncode == 3
    assert "diverged" in done.stdout


@pytest.mark.parametrize(
    ("server", "outcome", "status"),
    [("atftpd", "reproduced", 1), ("tftpd-hpa", "not reproduced", 0)],
)
def test_the_apprentice_on_real_servers(server, outcome, status):
    with real_server(server) as target:
        found = json.loads(
            protest("verify", "tftp.apprentice", "--target", target, "--json").stdout
        )
        again = protest("replay", found["folder"], "--target", target)
    assert found["live"]["outcome"] == outcome
    assert (again.returncode, again.stdout.startswith(outcome)) == (status, True)
    assert len(trace(found["live"]["folder"], "recv")) >= 2


def test_a_target_that_goes_another_way_has_diverged():
    with mock("tftp.reference") as target:
        done = protest("verify", "tftp.apprentice", "-p", "file=absent", "--target", target)
    assert "diverged on" in done.stdout
    assert "file_not_found" in done.stdout
    nobody = f"127.0.0.1:{free_port()}"
    assert "diverged on" in protest("verify", "tftp.apprentice", "--target", nobody).stdout
    done = protest("verify", "tftp.apprentice", "--target", nobody, "--as", "client")
    assert (done.returncode, "client does not" in done.stderr) == (2, True)


@pytest.mark.parametrize("page", ["verify.md", "prove-a-protocol.md"])
def test_the_examples_of_the_manual(page):
    assert follow((ROOT / "docs" / page).read_text())
