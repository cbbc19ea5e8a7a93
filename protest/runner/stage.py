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

        def on_crash(_: Any, context: dict[str, Any]) -> None:
            crashes.append(context.get("exception") or RuntimeError(context["message"]))
            task.cancel()

        loop.set_exception_handler(on_crash)
        if threading.current_thread() is threading.main_thread() and os.name == "posix":
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                    loop.add_signal_handler(number, task.cancel)
        try:
            while not (await asyncio.wait([task], timeout=_CATCH_UP_SECONDS))[0]:
                self.logger.catch_up()
                self.observer.waiting()
                if self.logger.failure:
                    task.cancel()
        finally:
            complete = task.done() and not task.cancelled() and task.exception() is None
            self.logger.close(self.medium.now(), complete=complete)
        if crashes:
            raise crashes[0]
        if self.logger.failure:
            raise ProtestError(self.logger.failure)
        if not task.cancelled():
            task.result()
        return complete
