"""What all the parties of one run share, and the keeping of its record."""

import asyncio
import os
import signal
import threading
from collections.abc import Coroutine
from pathlib import Path
from typing import Any

import msgspec

from protest.library import Finder
from protest.model.errors import ProtestError
from protest.model.medium import Medium
from protest.model.text import printable
from protest.model.verdicts import Result
from protest.records import FORMAT_VERSION, Header, RunLogger
from protest.runner.options import RunOptions
from protest.runner.premises import Premises

_CATCH_UP_SECONDS = 0.1


class Observer:
    """Is told how a run goes. This one ignores it all."""

    def began(self, cases: int, folder: Path) -> None:
        pass

    def judged(self, result: Result) -> None:
        pass

    def notice(self, text: str) -> None:
        """Something that the user must know or do now."""

    def searching(self, progress: str) -> None:
        """How far a search for a failing deck has come."""

    def waiting(self) -> None:
        """Called several times a second."""


class Stage:
    def __init__(
        self,
        options: RunOptions,
        medium: Medium,
        finder: Finder,
        target: str,
        observer: Observer,
        premises: Premises | None = None,
    ) -> None:
        self.premises = premises or Premises()
        self.options = options
        self.medium = medium
        self.observer = observer
        self.seed = int.from_bytes(os.urandom(3)) if options.seed is None else options.seed
        self.salt = "" if options.simulate else os.urandom(8).hex()
        header = Header(
            version=FORMAT_VERSION,
            seed=self.seed,
            salt=self.salt,
            epoch=medium.epoch,
            target=printable(target),
            options=msgspec.to_builtins(options),
            sources={},
            links=finder.links,
        )
        out = Path(options.out) if options.out else None
        self.logger = RunLogger(out, header, finder.sources, self.premises.trace_limit)

    async def perform(self, work: Coroutine[Any, Any, None]) -> bool:
        """Do the work while the record is kept up; False if a signal cut it short."""
        loop, task = asyncio.get_running_loop(), asyncio.create_task(work)
        crashes: list[BaseException] = []
        signalled = False

        def on_crash(_: Any, context: dict[str, Any]) -> None:
            crashes.append(context.get("exception") or RuntimeError(context["message"]))
            task.cancel()

        def on_signal(*_: object) -> None:
            nonlocal signalled
            signalled = True
            loop.call_soon_threadsafe(task.cancel)

        loop.set_exception_handler(on_crash)
        # Not the loop's own handlers: they lose a signal that comes as the work ends.
        handlers = _handlers_to_replace()
        for number in handlers:
            signal.signal(number, on_signal)
        try:
            while not (await asyncio.wait([task], timeout=_CATCH_UP_SECONDS))[0]:
                self.logger.catch_up()
                self.observer.waiting()
                if self.logger.failure:
                    task.cancel()
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
            finished = task.done() and not task.cancelled() and task.exception() is None
            complete = finished and not signalled
            self.logger.close(self.medium.now(), complete=complete)
        if crashes:
            raise crashes[0]
        if self.logger.failure:
            raise ProtestError(self.logger.failure)
        if not task.cancelled():
            task.result()
        return complete


def _handlers_to_replace() -> dict[signal.Signals, Any]:
    """The signals that end a run in good order, with the handlers to put back afterwards."""
    if threading.current_thread() is not threading.main_thread() or os.name != "posix":
        return {}
    found = {
        each: signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    }
    if found[signal.SIGHUP] == signal.SIG_IGN:  # under nohup
        del found[signal.SIGHUP]
    return {number: handler for number, handler in found.items() if handler is not None}
