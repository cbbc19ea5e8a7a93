"""Runs for the views to look at, and the command line without the cost of a process."""

import io
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stderr, redirect_stdout
from types import SimpleNamespace

from protest.cli import main
from tests.support import run, write

MARKUP = "</script><img src=x onerror=alert(1)>]]>&amp;\\l"
ESCAPES = "\x1b]0;title\x07\x1b[2J\x00\x9b\u202e\uffff"

COUNTING = """
    format stenning

    param rounds = 3, "messages to send"
    param wrong_at = 0, "the message that the server acknowledges wrongly"

    network count(last):
        n = 1
        send Msg(seq=n, data=random_bytes(8))
        start retry after 1s
        state Waiting:
            recv Ack as ack -> Judging
            timeout retry -> fail "no answer"
        state Judging:
            when ack.seq == n and n == last -> pop
            when ack.seq == n -> Waiting:
                n += 1
                send Msg(seq=n, data=random_bytes(8))
                start retry after 1s

    test counts():
        "Each message is acknowledged by its number."
        cites MUST "RFC 9999 §10"
        push count(rounds)

    test first():
        cites MUST "RFC 9999 §2"
        send Msg(seq=1)
        expect Ack(seq=1)

    network server():
        state Serving end:
            recv Msg as msg -> Serving:
                send Ack(seq=msg.seq + 256 * (msg.seq == wrong_at))
"""


def cli(*words):
    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        status = main([*map(str, words)])
    out.seek(0)
    return SimpleNamespace(status=status, out=out.read(), err=err.getvalue())


def simulated(script, out="run", *, params=None, **options):
    """The tests of a script against its own `server`."""
    path = write("my.atn", script)
    typed = {name: str(value) for name, value in (params or {}).items()}
    options |= {"against": f"{path}::server", "simulate": True, "out": out, "params": typed}
    with ThreadPoolExecutor() as pool:  # Playwright has an event loop running in this thread
        return pool.submit(run, path, **options).result()


def counting(out="run", *, seed=1, **params):
    return simulated(COUNTING, out, params=params, seed=seed)


def hostile(out="run"):
    """Markup and terminal escapes in a packet, and in each text that a script can hold."""
    nasty = MARKUP + ESCAPES
    script = f"""
        format tftp

        test greet():
            {nasty!r}
            cites MUST {nasty!r}
            each label in [{MARKUP!r}]
            # {MARKUP} \x1b[2J
            note {nasty!r}
            send Rrq(filename={nasty.replace(chr(0), "")!r})
            state Waiting:
                recv Error as e if e.message != "<b>&lt;\\"" -> fail e.message

        network server():
            expect Rrq as request
            send Error(code=0, message=request.filename)
    """
    return simulated(script, out)
