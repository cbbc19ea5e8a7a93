"""Small scripts in the Stenning format, and peers for them to talk to."""

import struct
import textwrap

from protest.records import render_diagnostic
from tests.support import peer, run, write


def msg(seq, data=b""):
    return struct.pack("!BI", 0, seq) + data


def ack(seq):
    return struct.pack("!BI", 1, seq)


def acknowledge(data, source, sock):
    return b"\1" + data[1:5]


def silent(data, source, sock):
    return None


def script(text, name="my.atn"):
    return write(name, "format stenning\n" + textwrap.dedent(text).lstrip("\n"))


def play(text, answer=acknowledge, **options):
    """Run a script against a peer in a thread."""
    with peer(answer) as address:
        return run(script(text), target=address, **options)


def outcome(text, answer=acknowledge, **options):
    """The result of a script's only case."""
    return play(text, answer, **options).results[-1]


def body(statements, answer=acknowledge, **options):
    """The result of a test that has these statements, after one good round trip."""
    lines = textwrap.indent(textwrap.dedent(statements).strip("\n"), "    ")
    text = f"test t():\n    send Msg(seq=99)\n    expect any\n{lines}\n"
    return outcome(text, answer, **options)


def passes(result):
    assert result.verdict == "pass", render_diagnostic(result)
    return True


def notes(result):
    return [remark.text for remark in result.remarks]
