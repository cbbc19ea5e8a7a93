"""Past a limit comes a clear refusal, within a cap on memory and CPU time."""

import json
import resource
from pathlib import Path

import pytest

from tests.scripts import ack, script
from tests.support import peer, protest, write


def capped(*words):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (15, 15))

    return protest(*words, preexec_fn=cap)


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("big.atn", "# padding\n" * 500_000),
        ("aliases.yaml", ALIASES),
        ("deep.yaml", "messages: " + "[" * 100_000),
        ("wide.yaml", "messages:\n  A:\n    a: {type: bytes, size: 99999999999}\n"),
        ("cases.atn", "test t():\n    each a in range(9999)\n    each b in range(9999)\n"),
        ("constant.atn", "const A = [bytes(9999999) + b'x' for n in range(9999999)]"),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_a_file_past_a_limit(name, text):
    done = capped("check", write(name, text))
    assert done.returncode == 2
    assert name in done.stderr


@pytest.mark.parametrize(
    "statements",
    [
        'kept = []\n    while True:\n        kept += [b"x" * 200_000_000]',
        "table = {}\n    while True:\n        table[len(table)] = 0",
        'text = "x"\n    while True:\n        text = f"{text}{text}"',
    ],
    ids=["memory", "steps", "text"],
)
def test_a_script_past_a_limit_is_an_error_and_the_others_go_on(statements):
    path = script(f"test t():\n    {statements}\ntest u():\n    send Msg()\n    expect Ack")
    done = capped("run", path, "--against", "stenning.receiver")
    assert done.returncode == 2
    assert all(part in done.stdout for part in ("ERROR t: my.atn:", "PASS  u"))


def test_a_flood_from_the_target_ends_in_a_verdict_and_a_folder_that_opens():
    path = script("test t():\n    ignore Ack\n    send Msg()\n    expect Msg within 300ms")
    with peer(lambda *_: [ack(1)] * 200_000) as address:
        assert capped("run", path, "--target", address, "--out", "o").returncode == 1
    assert json.loads(Path("o/result.json").read_text())["complete"]
    assert "FAIL" in capped("show", "o").stdout
