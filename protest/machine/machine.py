"""The events that a driver hands to the machine."""

from collections.abc import Callable
from contextlib import suppress
from math import inf
from traceback import walk_tb
from typing import Any

from protest.expressions import EVALUATION_FAULTS, explain_fault
from protest.language import BUDGET, Network
from protest.language.program import Block, Site, Waiting
from protest.machine.actions import sentence
from protest.machine.diagnosis import correct_responses, diagnose
from protest.machine.endings import Outcome
from protest.machine.frames import Exit, Port
from protest.machine.waits import Waits
from protest.model.addresses import Address
from protest.model.errors import Violation
from protest.model.events import Received, Stray
from protest.model.limits import QUEUED_MESSAGES
from protest.model.messages import Message
from protest.model.verdicts import Diagnostic, Verdict

_FREE_BLOCKS = 8


class Machine(Waits):
    """After each event, take its `effects`. It has ended once `frames` is empty."""

    __slots__ = ("_erred",)

    def begin(
        self,
        network: Network,
        arguments: dict[str, Any],
        now: float,
        first_packet: bytes | None = None,
    ) -> None:
        """A mock starts with the target's first packet queued on the listening port."""
        self.ports_made, self._erred = 0, False
        self.now, BUDGET.steps = now, 0

        def enter() -> Block:
            entry = self.activate(network, arguments, None)
            if first_packet is not None and (port := self.listening_port):
                port.queue.append(self._arrived(port, first_packet, self.known_target()))
            return entry

        self._run(enter)

    def receive(self, port: Port, data: bytes, source: Address, now: float) -> None:
        frame = self.frame
        # A tester that is late cannot know whether this broke the silence, so it did not.
        if now >= frame.deadline and frame.state.kind is Waiting.SILENCE:
            self.tick(frame.deadline, now)
            if not self.frames:
                return
        self.now, BUDGET.steps = now, 0
        message = self._arrived(port, data, source)
        if len(port.queue) < QUEUED_MESSAGES:
            port.queue.append(message)
            self._run(self.select)
        elif not self.is_foreign(port, source):
            flood = f"more than the limit of {QUEUED_MESSAGES:,} unread messages came"
            self.abort(Verdict.INCONCLUSIVE, f"{flood} to port {port.name}", now)

    def _arrived(self, port: Port, data: bytes, source: Address) -> Message:
        """Decode and log. A stray is queued like any other: a later pattern may name its sender."""
        message = port.decode(data)
        message._source = source
        message._arrival = self.now
        if self.unmet and port is self.listening_port:
            self.target, self.unmet = source, False
        kind: type[Received | Stray] = Received
        site = self.frame.site
        if self.is_foreign(port, source):
            kind = Stray
            # A `from` that cannot be evaluated is reported when its arc is tried.
            with suppress(*EVALUATION_FAULTS, Violation):
                kind = Stray if self.is_stray(port, message) else Received
        if kind is Received:
            self.heard += 1
        if self.events is not None:
            self.events.append(
                kind(
                    self.now, self.setup.name, site.network, site.state, site.line,
                    len(self.frames), port.name, port.number, source, message._name,
                    message._plain(), data.hex(),
                )
            )  # fmt: skip
        return message

    def deadline(self) -> float:
        """When to call `tick`. That may turn out to be needless, but never too late."""
        deadline, heap = self.frame.deadline, self.timers.heap
        return heap[0][0] if heap and heap[0][0] < deadline else deadline

    def tick(self, drained: float, now: float) -> None:
        """Expire what is due, oldest first. All that arrived up to `drained` has been delivered."""
        self.now, BUDGET.steps = now, 0
        while self.frames:
            due, timer = self.timers.earliest()
            if timer and due <= min(drained, self.frame.deadline):
                self.timers.expire(timer)
                name = timer.name if isinstance(timer.name, str) else timer.name.test.text
                self.log_timer(self.frame.site, "fire", name, timer.key)
                self._run(lambda: self.select() if BUDGET.step() else None)
            elif self.frame.deadline <= drained:
                self._run(lambda: self.pass_deadline() if BUDGET.step() else None)
            else:
                return

    def client_exited(self, exit: Exit, now: float) -> None:
        self.now, BUDGET.steps, self.exit = now, 0, exit
        self._run(self.select)

    def postpone(self, seconds: float) -> None:
        """The last event took this long to handle; the other side gets that time back."""
        self.timers.postpone(self.now, seconds)
        if self.frame.entered == self.now:
            self.frame.entered += seconds
            self.frame.deadline += seconds

    def is_idle(self) -> bool:
        """Whether it waits in an `end` state, where it may stop without fault."""
        return self.frame.state.may_idle

    def last_words(self) -> Diagnostic:
        """Where the case ended, and its last packets."""
        return diagnose(self, self.endings[-1].outcome.site, self.last_taken)

    def abort(self, verdict: Verdict, reason: str, now: float, site: Site | None = None) -> None:
        """End now. Each `finally` runs up to its first wait."""
        self.now, BUDGET.steps = now, 0
        diagnostic = diagnose(self, site or self.frame.site, None)
        if site is None and verdict is Verdict.INCONCLUSIVE:
            diagnostic.expected = correct_responses(self, self.frame.state, None)
        outcome = Outcome(verdict, site or self.frame.site, reason, diagnostic, catchable=False)
        while self.frames:
            self._run(lambda: self.finish(outcome))

    def _run(self, first: Callable[[], Block | None]) -> None:
        """Run blocks until the machine waits or has ended."""
        block, count = None, 0
        while True:
            try:
                if not count:
                    count = 1
                    block = first()
                while block is not None:
                    if (count := count + 1) > _FREE_BLOCKS:
                        BUDGET.step()
                    block = block(self, self.frame.variables)
                return
            except (*EVALUATION_FAULTS, Violation) as error:
                block = self._fault(error)

    def _fault(self, error: Exception) -> Block | None:
        site, details = self._origin(error)
        if isinstance(error, Violation):
            return self.fail(site, sentence(str(error)), diagnose(self, site, self.last_taken))
        if not self._erred:
            self._erred, BUDGET.steps = True, 0  # room for `finally`, but only once
        cause, frame = explain_fault(error), self.frame
        missing = error.args[0] if isinstance(error, KeyError) else None
        if missing in frame.network.variables - frame.variables.keys():
            cause = f"'{missing}' has no value yet"
        diagnostic = diagnose(self, site, self.last_taken)
        diagnostic.details += details
        frame.deadline = inf
        reason = sentence(f"{site.file}:{site.line}: {cause}")
        return self.finish(Outcome(Verdict.ERROR, site, reason, diagnostic))

    def _origin(self, error: Exception) -> tuple[Site, list[str]]:
        """The script line that raised, and the functions that it had called."""
        site, details, network = self.frame.site, list[str](), self.frame.network
        for python_frame, line in walk_tb(error.__traceback__):
            code = python_frame.f_code
            if "_shared" not in python_frame.f_globals:
                continue
            if code.co_name.startswith("block_") and code.co_filename == network.file:
                site, details = network.site(line), []
            elif (code.co_filename, line) != (site.file, site.line):
                details = [f"in the expression at {code.co_filename}:{line}"]
        return site, details
