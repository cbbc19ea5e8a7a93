"""Every benchmark, or those that are named."""

import argparse
import contextlib
import subprocess
import sys
import tempfile

from at_scale import crowds, growth, start, timers
from beside_peers import capture, codec, edit, lockstep, tftp
from measuring import HERE

ROWS = {
    row.__name__: row
    for row in (lockstep, edit, codec, tftp, crowds, timers, capture, start, growth)
}
PROGRAMS = ["simulation", "review", "verify", "daemon"]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join([*ROWS, *PROGRAMS]))
names = parser.parse_args().rows or [*ROWS, *PROGRAMS]
for name in names:
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        if name in PROGRAMS:
            print(f"{name}:", flush=True)
            subprocess.run([sys.executable, HERE / f"{name}.py"], check=True)
        elif name in ROWS and len(names) > 1:
            # A process for each row, since a child's peak memory starts at its parent's.
            subprocess.run([sys.executable, HERE / "table.py", name], check=True)
        elif name in ROWS:
            print(f"{name}: {ROWS[name].__doc__}", flush=True)
            for line in ROWS[name]():
                print(f"  {line}", flush=True)
        else:
            parser.error(f"there is no row {name}")
