"""Finds the mistakes in what users send. Loading a script evaluates it, so a child does that."""

import hashlib
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from protest.supervisor.limits import CHECKING
from protest.supervisor.sandbox import tasks
from protest.supervisor.sandbox.children import Task, ask
from protest.supervisor.sandbox.scratch import Scratch, write_files
from protest.supervisor.storage.specs import Specs
from protest.supervisor.submissions import STORE, Submission

_CHECKS_AT_ONCE = 4
_SECONDS_REMEMBERED = 30
"""Short, because a check also looks up the target's name."""


class Checker:
    def __init__(self, specs: Specs, scratch: Scratch) -> None:
        self._specs = specs
        self._scratch = scratch
        self._turns = threading.Semaphore(_CHECKS_AT_ONCE)
        self._lock = threading.Lock()
        self._mirror = scratch.path / "stored-files"
        self._mirror.mkdir()
        self._mirrored: dict[str, int] = {}
        self._era = 0, 0
        self._passed: dict[bytes, tasks.Checked] = {}

    def _refresh(self) -> dict[bytes, tasks.Checked]:
        """Bring the store's copy on disk up to date; returns the checks that still hold."""
        with self._lock:
            era = self._specs.generation(), int(time.monotonic() / _SECONDS_REMEMBERED)
            if era != self._era:
                latest = self._specs.latest()
                changed = dict(latest.items() - self._mirrored.items())
                with self._scratch.folder() as drafts:
                    write_files(drafts, self._specs.texts(changed))
                    for name in changed:
                        (self._mirror / name).parent.mkdir(parents=True, exist_ok=True)
                        (drafts / name).replace(self._mirror / name)
                self._era, self._mirrored, self._passed = era, latest, {}
            return self._passed

    def _ask(
        self, task: Task, arguments: Any, files: Mapping[str, str], store: Mapping[str, str] | Path
    ) -> bytes:
        with self._turns, self._scratch.shipped(files, store) as folder:
            return ask(task, arguments, folder, CHECKING, "checking the scripts")

    def check_run(self, submission: Submission) -> tasks.Checked:
        passed = self._refresh()
        key = hashlib.sha256(msgspec.json.encode([submission.options, submission.files])).digest()
        if key not in passed:
            answer = self._ask(tasks.check_run, submission.options, submission.files, self._mirror)
            passed[key] = msgspec.json.decode(answer, type=tasks.Checked)
        return passed[key]

    def check_files(self, files: Mapping[str, str]) -> None:
        self._refresh()
        self._ask(tasks.check_files, [*files], files, self._mirror)

    def check_spec(self, name: str, text: str) -> None:
        """As it would stand in the store."""
        store = self._specs.texts(self._specs.latest()) | {name: text}
        self._ask(tasks.check_files, [f"{STORE}/{name}"], {}, store)
