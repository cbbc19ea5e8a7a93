"""What the helper that forks children imports once, so that no child has to."""

import gc
import sys
from importlib import import_module

# structlog imports rich whenever it is installed.
sys.modules.setdefault("rich", None)  # type: ignore[arg-type]
for _name in (
    "protest.cli",
    "protest.supervisor.sandbox.tasks",
    "multiprocessing.popen_forkserver",
    "pkgutil",
    "uvloop",
):
    import_module(_name)
# The collector would touch every object, and so make each child copy every page.
gc.freeze()
