"""Searches all behaviours of a system.

`wiring` gives a system its values. `stepper` makes the interpreter stop after each arc, `parties`
remembers its steps, `space` joins them with the links, and `search` visits every state. `checking`
asks the questions; `rehearsal` plays a counterexample again before anyone sees it.
"""

from protest.verify.checking import verify
from protest.verify.findings import Counterexample, Finding, Verification
from protest.verify.loading import load_systems

__all__ = ["Counterexample", "Finding", "Verification", "load_systems", "verify"]
