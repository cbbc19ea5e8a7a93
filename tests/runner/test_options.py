import json
import shlex
from pathlib import Path

import pytest

from protest.model.errors import UsageError
from tests.scripts import acknowledge, notes, outcome, play, script
from tests.support import peer, protest, run, trace, verdicts, write

ROUND_TRIP = "\n    send Msg()\n    expect Ack\n"


@pytest.mark.parametrize(
    ("default", "typed", "shown"),
    [
        ("1", "0x10", "16"),
        ("1", "010", "10"),
        ("1s", "200 ms", "0.2"),
        ("1s", '"200ms"', "0.2"),
        ('"a"', "probe.bin", '"probe.bin"'),
        ('"a"', "123", '"123"'),
        ('"a"', "2024-01-01", '"2024-01-01"'),
        ('"a"', "'quoted'", '"quoted"'),
        ('b"a"', "word", "b'word'"),
        ("False", "yes", "True"),
        ("[1]", "2,3", "[2, 3]"),
        ("[1]", "4", "[4]"),
        ('["a"]', "[x, y]", '["x", "y"]'),
        ("None", "7", "7"),
        ("None", "word", '"word"'),
        ("None", "127.0.0.1:69", '"127.0.0.1:69"'),
    ],
)
def test_a_value_is_read_to_suit_its_parameter(default, typed, shown):
    text = f"param a = {default}\ntest t(b = {default}):\n    note [a, b]{ROUND_TRIP}"
    assert notes(outcome(text, params={"a": typed, "b": typed})) == [f"[{shown}, {shown}]"]


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"size": "1", "cuont": "1"}, "-p cuont: .* did you mean 'count'"),
        ({"size": "1", "count": "many"}, "-p count: .* not a number"),
        ({}, "add -p size=VALUE"),
    ],
)
def test_a_wrong_parameter_is_refused(params, message):
    with pytest.raises(UsageError, match=message):
        play(f"test t(size, count = 1):{ROUND_TRIP}", params=params)


def test_a_parameter_file_keeps_yamls_guesses_out():
    write("p.yml", "\ufeffa: no\r\nb: 010\r\nc: [1, x]\r\nd: '5'\r\ne: 1.5s\r\nf: 1")
    path = script(
        'test t(a = "", b = 0, c = [], d = None, e = 1s, f = 0):\n'
        f"    note [a, b, c, d, e, f]{ROUND_TRIP}"
    )
    with peer(acknowledge) as address:
        done = protest("run", path, "--target", address, "--params", "p.yml", "-p", "f=2")
    assert '["no", 10, [1, "x"], "5", 1.5, 2]' in done.stdout


def test_each_sweep_and_repeat_name_their_cases():
    text = f'test t(n = 0):\n    each a in [1, n]\n    each b in ["x"] * (a > 1){ROUND_TRIP}'
    finished = play(text, sweep={"n": ["2", "3"]}, repeat=2)
    names = ["t[2,x][n=2] #1", "t[2,x][n=2] #2", "t[3,x][n=3] #1", "t[3,x][n=3] #2"]
    assert list(verdicts(finished)) == names


def test_choosing_cases():
    text = f"test read():\n    each n in [1, 12]{ROUND_TRIP}test write():{ROUND_TRIP}"
    assert list(verdicts(play(text, include=["read[1]", "wr*e"]))) == ["read[1]", "write"]
    assert list(verdicts(play(text, exclude=["READ"]))) == ["write"]
    with peer(acknowledge) as address:
        assert list(verdicts(run("my.atn::read[12]", target=address))) == ["read[12]"]
    with pytest.raises(UsageError, match="no case"):
        play(text, include=["nothing"])


def test_a_folder_with_imports_and_a_path():
    write("lib/common/steps.atn", f"format stenning\nconst N = 3\nnetwork once():{ROUND_TRIP}")
    for name in "ab":
        write(
            f"suite/{name}.atn",
            "from common.steps import (once as go,\n  N)\ntest t():\n    push go()",
        )
    with peer(acknowledge) as address:
        finished = run("suite", target=address, paths=["lib"])
        assert verdicts(finished) == {"suite/a.atn::t": "pass", "suite/b.atn::t": "pass"}
        # The copies in a run folder are not collected again.
        assert len(run(".", target=address, paths=["lib"]).results) == 2


def test_exclusive_cases_run_last_and_alone():
    text = """
        test x():
            exclusive
            each n in [1, 2]
            wait 20ms
        test y():
            each n in [1, 2]
            wait 20ms
    """
    lines = trace(play(text).folder, "begin", "verdict")
    order = [(line["event"], line["test"]) for line in lines]
    assert order[:2] == [("begin", "y[1]"), ("begin", "y[2]")]
    assert order[4:] == [(event, f"x[{n}]") for n in (1, 2) for event in ("begin", "verdict")]


def test_disruptive_cases_are_skipped_off_loopback():
    # The case sends nothing, so nothing reaches this documentation address.
    path = script('network writes():\n    disruptive\n    skip "ran"\ntest t():\n    push writes()')
    assert "--disruptive" in run(path, target="203.0.113.1:9").results[0].reason
    assert run(path, target="203.0.113.1:9", disruptive=True).results[0].reason == "ran"


def test_the_again_command_repeats_the_case_exactly():
    path = script(
        """
            test t(k = 0):
                each n in [1, 2]
                send Msg(seq=random_int(0, 1 << 30))
                expect Msg
        """
    )
    with peer(acknowledge) as address:
        first = run(path, target=address, params={"k": "1"}).results[1]
        words = shlex.split(first.again)
        assert protest(*words[1:], "--out", "again").returncode == 1
    (second,) = json.loads(Path("again/result.json").read_text())["tests"]
    assert (second["name"], second["reason"]) == (first.name, first.reason)
