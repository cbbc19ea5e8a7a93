import json
import os
import pty
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from protest.cli import COMMANDS, main
from tests.scripts import script
from tests.support import PROTEST, protest, write

AGAINST = ["--against", "stenning.receiver"]


def call(capsys, *words):
    try:
        status = main([*map(str, words)])
    except SystemExit as exit:
        status = exit.code
    return status, *capsys.readouterr()


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples(capsys, command):
    status, out, _ = call(capsys, command, "--help")
    assert status == 0
    assert f"  protest {command}" in out.partition("example")[2]


def test_help_and_run_import_only_what_they_need():
    def imported(*words):
        command = [sys.executable, "-X", "importtime", "-m", "protest", *words]
        lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        return {line.rpartition("|")[2].strip() for line in lines.splitlines()}

    assert not imported("--help") & {"asyncio", "yaml", "msgspec", "structlog"}
    heavy = {
        "dbos",
        "fastapi",
        "uvicorn",
        "sqlalchemy",
        "alembic",
        "jinja2",
        "rich.console",
        "dpkt",
    }
    assert not imported("run", "stenning.transmitter", *AGAINST) & heavy


@pytest.mark.parametrize(
    ("statements", "status"),
    [
        (['warn "x"', 'skip "x"'], 0),
        (['fail "x"', 'inconclusive "x"'], 1),
        (['fail "x"', "x = 1 // 0"], 2),
        (["pass", 'inconclusive "x"'], 3),
        (['skip "x"'], 3),
    ],
)
def test_exit_status(capsys, statements, status):
    tests = (
        f"test t{n}():\n    send Msg()\n    expect Ack\n    {s}\n" for n, s in enumerate(statements)
    )
    assert call(capsys, "run", script("".join(tests)), *AGAINST)[0] == status


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("run stenning.transmitter", "--target"),
        ("run stenning.transmiter --target 127.0.0.1:9", "did you mean 'stenning.transmitter'"),
        ("run missing.atn --target 127.0.0.1:9", "missing.atn"),
        ("run stenning.transmitter --target 127.0.0.1", "--target"),
        ("run stenning.transmitter --target 127.0.0.1:99999", "--target"),
        ("run stenning.transmitter --target ::1:9", "brackets"),
        ("run stenning.transmitter --target 127.0.0.1:9 --timeout soon", "--timeout"),
        ("run stenning.transmitter --target 127.0.0.1:9 --jobs 0", "--jobs"),
        ("run stenning.transmitter --target 127.0.0.1:9 --patience nan", "--patience"),
        ("run stenning.transmitter --target 127.0.0.1:9 -p count", "NAME=VALUE"),
        ("run stenning.transmitter --target 127.0.0.1:9 --path nowhere", "--path"),
        ("run stenning.transmitter --target 127.0.0.1:9 --params none.yaml", "none.yaml"),
        ("run stenning.transmitter --target 127.0.0.1:9 --out /dev/null/x", "--out"),
        ("run stenning.transmitter --target 127.0.0.1:9 --spawn true", "--spawn"),
        ("run stenning.receiver --listen 0 --spawn no-such-program", "--spawn"),
        ("mock stenning.conformance --listen 0", "::NAME"),
        ("decode tfpt 00", "did you mean 'tftp'"),
        ("decode tftp 000", "odd number"),
        ("new 1x", "not a name"),
    ],
)
def test_bad_usage_names_its_cause(capsys, words, named):
    status, _, error = call(capsys, *words.split())
    assert status == 2
    assert named in error
    assert not any(Path().iterdir())


def test_mistakes_in_a_script_and_its_format_come_together(capsys):
    write("my.yaml", "format: my\nmessages:\n  A:\n    x: u88\n")
    write("my.atn", "format my\ntest t():\n    send A()\n    sned A()\n")
    for words in (["check", "."], ["run", "my.atn", "--target", "127.0.0.1:9"]):
        status, _, error = call(capsys, *words)
        assert status == 2
        assert [line.split(" ")[0] for line in error.splitlines()[::3]] == [
            "my.atn:4:5:",
            "my.yaml:4:8:",
        ]


def test_all_that_is_bundled_checks_and_is_listed(capsys):
    assert call(capsys, "check")[0] == 0
    assert (
        "stenning.transmitter(count = 20, window = 4, isn = 0, rto = 200ms"
        in call(capsys, "list")[1]
    )
    listed = call(capsys, "list", "stenning.conformance")[1]
    assert all(part in listed for part in ("conformance.gap[5]", "MUST Stenning 1976", "isn = 0"))


@pytest.mark.parametrize("name", ["sensor", "my-proto", "sub folder/x"])
def test_what_new_writes_runs_and_is_never_overwritten(capsys, name):
    assert call(capsys, "new", name)[0] == 0
    assert call(capsys, "run", f"{name}.atn", "--against", f"{name}_mock.atn")[0] == 0
    assert call(capsys, "new", name)[0] == 2


@pytest.mark.parametrize(
    "pasted",
    [
        "0004010A",
        "00 04 01 0a",
        "00:04:01:0a",
        "0x0004010a",
        "0x0, 0x4, 0x01, 0x0a",
        r"\x00\x04\x01\x0a",
    ],
)
def test_decode_reads_hex_as_it_is_pasted(capsys, pasted):
    status, out, _ = call(capsys, "decode", "tftp", pasted, "--json")
    assert (status, json.loads(out)) == (
        0,
        {"message": "Ack", "fields": {"opcode": 4, "block": 266}},
    )


def test_decode_names_where_a_packet_is_malformed(capsys):
    status, out, _ = call(capsys, "decode", "tftp", "000401")
    assert status == 1
    assert out.startswith("malformed: block at byte 2")


def on_a_terminal(*words, **environment):
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": ""} | environment
    with subprocess.Popen([*PROTEST, *words], stdout=theirs, env=environment):
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    return shown.decode()


def test_colour_and_progress_only_on_a_terminal():
    words = ["run", script("test t():\n    send Msg()\n    expect Ack\n    wait 400ms"), *AGAINST]
    assert all(part in on_a_terminal(*words) for part in ("\x1b[32mPASS", "0 of 1 case"))
    assert "\x1b[32m" not in on_a_terminal(*words, NO_COLOR="1")
    assert protest(*words).stdout.startswith("PASS  t (")
