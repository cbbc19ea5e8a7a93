"""Messages a second in virtual time, what waiting costs, and decks a second under --explore.

Each figure is for the whole command: start-up, both sides and the trace.
"""

import contextlib
import shutil
import sys
import tempfile
from pathlib import Path

from measuring import HERE, PROTEST, cost

OTHERS = """\
format stenning

network echo():
    limit 2h
    state serving end:
        recv Msg as m -> serving:
            send Ack(seq=m.seq)

network sleeper(pause = 1s):
    limit 2h
    wait pause
    send Msg(seq=1)
    expect Ack(seq=1)
"""
LOCKSTEP = HERE / "lockstep.atn", "--against", "others.atn::echo"
WINDOWED = "stenning.transmitter", "--against", "stenning.receiver", "--limit", "10h"
GOAL = 100_000


def simulate(*words):
    """The cheapest of three runs, and the messages in its trace."""
    costs = []
    for _ in range(3):
        shutil.rmtree("run", ignore_errors=True)
        costs.append(cost(PROTEST, "run", *words, "--simulate", "--seed", 1, "--out", "run"))
    with Path("run/trace.jsonl").open("rb") as lines:
        messages = sum(line.startswith((b'{"event":"send"', b'{"event":"recv"')) for line in lines)
    return min(costs, key=lambda each: each.cpu), messages


def throughput(label, *words):
    spent, messages = simulate(*words)
    print(
        f"  {label:34}{messages:>10,} messages{messages / spent.cpu:>10,.0f} a CPU second"
        f"{messages / spent.wall:>10,.0f} a second{spent.megabytes:>5.0f} MB",
        flush=True,
    )
    return messages / spent.cpu


def main(count):
    Path("others.atn").write_text(OTHERS)
    throughput("lockstep", *LOCKSTEP, "-p", f"count={count // 10}")
    rate = throughput("lockstep", *LOCKSTEP, "-p", f"count={count}")
    throughput("Stenning, window 4", *WINDOWED, "-p", f"count={count // 4}")
    lossy = "--faults", "lose=0.05,duplicate=0.05"
    throughput("Stenning, with loss and repeats", *WINDOWED, "-p", f"count={count // 4}", *lossy)
    for pause in ("1ms", "1h"):
        words = "others.atn::sleeper", "--against", "others.atn::echo", "-p", f"pause={pause}"
        print(f"  {f'wait {pause}':34}{simulate(*words)[0].cpu:10.2f} CPU seconds")
    spent, _ = simulate(
        "stop_and_wait.sender", "--against", "stop_and_wait.receiver", "--explore", 4
    )
    print(f"  {'stop-and-wait, --explore 4':34}{spent.cpu:10.2f} CPU seconds")
    return rate


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        if main(int(sys.argv[1]) if sys.argv[1:] else 200_000) < GOAL:
            sys.exit(f"lockstep carries fewer than {GOAL:,} messages a CPU second")
