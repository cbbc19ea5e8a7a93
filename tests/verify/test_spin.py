"""Verdicts beside Spin's, on the same two models, right and broken."""

import json
import subprocess
import sys

import pytest

from tests.support import ROOT, program, shared
from tests.verify.helpers import verified


@pytest.mark.parametrize("bug", [False, True])
@pytest.mark.parametrize(
    ("model", "messages", "window"), [("stop-and-wait", 9, 1), ("window", 6, 3)]
)
def test_spin_agrees(model, messages, window, bug):
    program("spin"), program("gcc")
    sizes = [f"--messages={messages}", f"--window={window}", "--opt=0", *["--bug"] * bug]
    spin = json.loads(
        subprocess.check_output([sys.executable, shared("peers/verify"), model, *sizes])
    )
    system = f"{ROOT}/scripts/benchmarks/spin_models.atn::{model.replace('-', '_')}"
    found = verified(system, messages=messages, window=window, bug=bug)
    assert found.exit_status == spin["errors"] == bug
    if model == "stop-and-wait" and not bug:
        assert found.states == spin["states"]
