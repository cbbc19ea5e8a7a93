#!/usr/bin/env python
"""Times each view of a run on a long trace: scripts/benchmarks/review.py [MESSAGES]

The traces are those of real runs, in virtual time. One is a single long case that fails at its
last message; the other spreads as many messages over 5,000 cases, of which every tenth fails.
"""

import os
import sys
import tempfile
from pathlib import Path

from measuring import PROTEST, cost

SCRIPT = """\
format stenning

test exchange(rounds = 1, cases = 1):
    limit 1h
    each number in range(cases)
    for n in range(1, rounds + 1):
        send Msg(seq=n, data=random_bytes(64))
        expect Ack as ack
        check ack.seq == n and (n < rounds or number % 10 > 0), "the planted failure"

network echo():
    limit 1h
    state Serving end:
        recv Msg as msg -> Serving:
            send Ack(seq=msg.seq)
"""
VIEWS = [
    ("show", "run"),
    ("show", "run", "--message", "Nothing"),
    ("report", "run", "--html", "out"),
    ("export", "run", "--junit", "out"),
    ("export", "run", "--pcap", "out"),
    ("diff", "run", "run"),
]


def measure(*words):
    return cost(PROTEST, *words, statuses=(0, 1))


def time_views(messages, cases):
    Path("long.atn").write_text(SCRIPT)
    sizes = ("-p", f"rounds={messages // 2 // cases}", "-p", f"cases={cases}")
    measure("run", "long.atn", "--against", "long.atn::echo", "--simulate", "--out", "run", *sizes)
    trace = Path("run/trace.jsonl")
    with trace.open("rb") as lines:
        traced = sum(line.startswith((b'{"event":"send"', b'{"event":"recv"')) for line in lines)
    print(f"\n{traced:,} messages in {cases:,} cases, {trace.stat().st_size / 1e6:.0f} MB")
    print(f"{'':32}{'wall s':>8}{'CPU s':>8}{'peak MB':>9}{'file MB':>9}")
    for words in VIEWS:
        wall, cpu, memory = measure(*words)
        size = f"{Path('out').stat().st_size / 1e6:9.1f}" if "out" in words else ""
        print(f"{' '.join(words):32}{wall:8.2f}{cpu:8.2f}{memory:9.0f}{size}", flush=True)
    Path("run/result.json").unlink()
    wall, cpu, memory = measure("show", "run")
    print(f"{'show run, as after a kill':32}{wall:8.2f}{cpu:8.2f}{memory:9.0f}")


if __name__ == "__main__":
    for cases in (1, 5000):
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            time_views(int(sys.argv[1]) if sys.argv[1:] else 1_000_000, cases)
            os.chdir("/")
