#!/usr/bin/env python
"""Times `protest verify` beside Spin, on the same models: scripts/benchmarks/verify.py [SIZE...]

Both are timed as whole commands, so Spin's time includes its C compiler, and ours includes starting
Python. States a second are those of the search alone. Bytes a state are the growth of the process
over that of a search of one message. Each figure is the best of three runs.
"""

import json
import subprocess
import sys

from measuring import HERE, PROTEST, cost, peer

SIZES = ("small", "medium", "large")
RUNS = 3


def command(model, messages, window):
    system = f"{HERE / 'spin_models.atn'}::{model.replace('-', '_')}"
    return [PROTEST, "verify", system, "--json", f"-pmessages={messages}", f"-pwindow={window}"]


def compare(model, size):
    spins = [peer("verify", model, "--size", size) for _ in range(RUNS)]
    spin = min(spins, key=lambda each: each["wall_s"])
    ours = command(model, spin["messages"], spin["window"])
    searches = [json.loads(subprocess.check_output(ours)) for _ in range(RUNS)]
    found = min(searches, key=lambda each: each["seconds"])
    whole = min(cost(*ours) for _ in range(RUNS))
    grown = (whole.megabytes - cost(*command(model, 1, 1)).megabytes) * 2**20
    print(
        f"{model + ', ' + size:24}{spin['states']:>12,}{found['states']:>12,}"
        f"{found['states'] / found['seconds']:>12,.0f}{grown / found['states']:>9.0f}"
        f"{spin['wall_s']:>9.2f}{whole.wall:>9.2f}{whole.wall / spin['wall_s']:>8.2f}",
        flush=True,
    )


def main():
    sizes = sys.argv[1:] or SIZES
    if not set(sizes) <= set(SIZES):
        sys.exit(f"the sizes are {', '.join(SIZES)}")
    print(
        f"{'':24}{'Spin states':>12}{'our states':>12}{'states/s':>12}{'B/state':>9}"
        f"{'Spin s':>9}{'our s':>9}{'ratio':>8}"
    )
    for model in ("window", "stop-and-wait"):
        for size in sizes:
            compare(model, size)


if __name__ == "__main__":
    main()
