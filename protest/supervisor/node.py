"""One process of the daemon: a worker, which in the server also has the API before it."""

import logging
import multiprocessing.util
import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from msgspec import Struct

from protest.supervisor.checker import Checker
from protest.supervisor.desk import Desk
from protest.supervisor.jobs import Jobs
from protest.supervisor.lease import Lease, keep_doing
from protest.supervisor.limits import Limits
from protest.supervisor.performer import Performer
from protest.supervisor.sandbox.scratch import Scratch
from protest.supervisor.storage.database import OUTAGES
from protest.supervisor.storage.store import Store
from protest.supervisor.storage.workers import Worker
from protest.supervisor.submissions import require_word

_TIDY_SECONDS = 10.0
_FENCE_CHECK_SECONDS = 0.25


class NodeOptions(Struct, kw_only=True):
    site: str
    slots: int
    allow: list[str] = []
    limits: Limits = Limits()
    keep_seconds: float | None = None


class Node:
    def __init__(self, store: Store, options: NodeOptions, scratch_parent: Path) -> None:
        require_word("site", options.site)
        logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
        self.stopping = threading.Event()
        self.scratch = Scratch(scratch_parent)
        self._store = store
        self._options = options
        self._worker = worker = Worker(
            self.scratch.owner, options.site, options.slots, options.allow
        )
        # Those that died on this machine need not sit out their lease.
        store.workers.remove(self.scratch.clear_dead())
        self._jobs = jobs = Jobs(store, worker)
        lease = Lease(store, jobs, worker)
        self.desk = Desk(store, jobs, Checker(store.specs, self.scratch))
        self._performer = Performer(store, jobs, lease, worker, self.scratch, options.limits)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: self.stopping.set())
        jobs.start(self._performer.carry_out, self.desk.come_due)
        lease.keep(self.stopping)
        keep_doing(self._performer.fence, _FENCE_CHECK_SECONDS, self.stopping)
        keep_doing(self._tidy, _TIDY_SECONDS, self.stopping)

    def _tidy(self) -> None:
        self._jobs.forget_finished()
        if self._options.keep_seconds:
            self._store.runs.delete_finished_before(time.time() - self._options.keep_seconds)

    def exit(self, status: int = 0) -> NoReturn:
        """Jobs in hand are left unfinished on purpose, so that the engine redoes them."""
        self.stopping.set()
        self._performer.stop()
        with suppress(*OUTAGES):
            self._store.runs.release_all_of([self._worker.id])
            self._store.workers.remove([self._worker.id])
        self.scratch.remove()
        shutil.rmtree(multiprocessing.util.get_temp_dir(), ignore_errors=True)
        sys.stderr.flush()
        os._exit(status)


def work(database: str, options: NodeOptions) -> NoReturn:
    node = Node(Store(database), options, Path(tempfile.gettempdir()))
    print(f"ready: a worker of site {options.site}", flush=True)
    node.stopping.wait()
    node.exit()
