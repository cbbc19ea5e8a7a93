"""A short, seeded round of scripts/fuzz, so that it keeps working and shallow faults show early."""

import subprocess
import sys

import pytest

from tests.support import ROOT


@pytest.mark.parametrize("reader", ["decoders", "scripts", "formats", "traces"])
def test_no_input_gives_a_traceback_or_a_hang(reader):
    command = [sys.executable, ROOT / "scripts/fuzz", reader, "--count", "300"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout.endswith("nothing found\n"), done.stderr
