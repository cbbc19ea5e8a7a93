"""One machine on a medium: hands it packets and the time, and carries out its effects."""

from collections.abc import Callable
from functools import partial
from math import inf
from typing import Any, Protocol

from protest.language.program import Site
from protest.library import Case
from protest.machine import Choices, Close, Exit, Machine, Open, Port, Send, Setup
from protest.machine.effects import Effect
from protest.model.addresses import Address
from protest.model.durations import format_duration
from protest.model.errors import EvaluationError
from protest.model.events import (
    Begin,
    ClientExited,
    Ended,
    Event,
    FileRead,
    Lagged,
    Opened,
    Stopped,
    Woke,
)
from protest.model.limits import OPEN_PORTS
from protest.model.medium import Alarm, Medium, Socket
from protest.model.verdicts import Verdict
from protest.records import RunLogger

_NOTICEABLE_LAG = 0.005


class Client(Protocol):
    """The other side of a case, where we start it: what `spawn` and the file built-ins reach."""

    def spawn(self, values: dict[str, Any]) -> bool: ...

    def read_file(self, name: str) -> bytes | None: ...

    def write_file(self, name: str, data: bytes) -> None: ...


class Party:
    """Set the public attributes, then `start`. It is also the machine's host."""

    def __init__(
        self,
        medium: Medium,
        setup: Setup,
        choices: Choices,
        limit: float,
        logger: RunLogger | None,
    ) -> None:
        self.machine = Machine(setup, self, choices, logger.events if logger else None)
        self.on_end: Callable[[], None] = lambda: None
        self.client: Client | None = None
        self.doorway: Socket | None = None
        """The socket of the listening port. Its owner calls `deliver`, and outlives this party."""
        self.limit_counts_idleness = False
        self.failure: tuple[Site, str] | None = None
        """A socket could not be opened or written."""
        self.epoch = medium.epoch
        self._medium = medium
        self._now = medium.now
        self._logger = logger
        self._limit = limit
        self._limit_from = 0.0
        self._sockets: dict[Port, Socket] = {}
        self._alarm: Alarm | None = None
        self._alarm_at = inf

    @property
    def running(self) -> bool:
        return bool(self.machine.frames)

    def start(self, case: Case, attempt: int = 1, first_packet: bytes | None = None) -> None:
        network = case.network
        for reachable in network.reachable:
            reachable.code  # noqa: B018 - compiled now, so that it delays no packet
        self._limit_from = now = self._now()
        choices, setup = self.machine.choices, self.machine.setup
        start = choices.seed, choices.salt, setup.target, setup.listening
        self.log(Begin, network.name, network.file, network.line, attempt, *start, at=now)
        self.machine.begin(network, case.arguments, now, first_packet)
        self._settle()

    def log(self, kind: type[Event], *details: Any, at: float | None = None) -> None:
        """Whatever the machine is handed is logged with the very time that it is told."""
        if (events := self.machine.events) is not None:
            moment = self._now() if at is None else at
            events.append(kind(moment, self.machine.setup.name, *details))

    def deliver(self, data: bytes, source: Address) -> None:
        """A packet for the listening port."""
        if port := self.machine.listening_port:
            self.receive(port, data, source)

    def receive(self, port: Port, data: bytes, source: Address) -> None:
        machine = self.machine
        if machine.frames:
            machine.receive(port, data, source, self._now())
            if self.limit_counts_idleness:
                self._limit_from = machine.now
            self._settle()

    def client_exited(self, exit: Exit) -> None:
        self.drain()
        if self.running:
            self.log(ClientExited, *exit, at=(now := self._now()))
            self.machine.client_exited(exit, now)
            self._settle()

    def abort(self, verdict: Verdict, reason: str) -> None:
        if self.running:
            self._stop(verdict, reason, self._now())
            self._settle()

    def _stop(self, verdict: Verdict, reason: str, now: float, site: Site | None = None) -> None:
        self.log(Stopped, verdict, reason, at=now)
        self.machine.abort(verdict, reason, now, site)

    def expire(self, drained: float) -> None:
        """For a driver that keeps the clock itself: let what was due by then expire."""
        self._tick(drained)
        self._settle()

    def _tick(self, drained: float) -> None:
        if self.machine.deadline() <= drained:
            self.log(Woke, drained, at=(now := self._now()))
            self.machine.tick(drained, now)

    def _settle(self) -> None:
        """After each event: carry out the effects, and make sure of the next wake-up."""
        machine = self.machine
        if effects := machine.effects:
            machine.effects = []
            for effect in effects:
                try:
                    if type(effect) is Send:
                        socket = self._sockets.get(effect.port) or self._open(effect.port)
                        socket.send(effect.data, effect.to)
                    else:
                        self._change_port(effect)
                except OSError as error:
                    self._note_failure(effect, error)
            if self.failure and machine.frames:
                site, reason = self.failure
                self._stop(Verdict.ERROR, reason, machine.now, site)
                self._settle()
                return
            if (lag := self._now() - machine.now) > _NOTICEABLE_LAG:
                self.log(Lagged, lag)
                machine.postpone(lag)
        logger = self._logger
        if logger and len(logger.events) >= logger.BATCH:
            logger.flush()
        if not machine.frames:
            if self._alarm:
                self._alarm.cancel()
            verdicts, last = [each.verdict for each in machine.endings], machine.endings[-1].outcome
            self.log(Ended, verdicts, last.reason, last.missed)
            self.on_end()
        # Most deadlines move later before they are due, so an earlier alarm is left to ring.
        elif self._alarm is None or machine.deadline() < self._alarm_at:
            if self._alarm:
                self._alarm.cancel()
            self._alarm_at = min(machine.deadline(), self._limit_from + self._limit)
            self._alarm = self._medium.call_at(self._alarm_at, self._wake)

    def _wake(self) -> None:
        # The time is read first: whatever came by then is delivered before anything expires.
        now, self._alarm = self._now(), None
        self.drain()
        machine = self.machine
        if not machine.frames:
            return
        self._tick(now)
        if machine.frames and now >= self._limit_from + self._limit:
            reason = f"not finished within the limit of {format_duration(self._limit)}"
            verdict = Verdict.PASS if machine.is_idle() else Verdict.INCONCLUSIVE
            self._stop(verdict, "" if machine.is_idle() else reason, now)
        self._settle()

    def drain(self) -> None:
        for socket in [*self._sockets.values()]:
            socket.drain()

    def _open(self, port: Port) -> Socket:
        machine = self.machine
        if len(self._sockets) >= OPEN_PORTS:
            raise OSError(0, f"a case may hold at most {OPEN_PORTS:,} ports")
        if port is machine.listening_port and self.doorway:
            socket = self.doorway
        else:
            socket = self._medium.open(port.binding, machine.target, partial(self.receive, port))
        self._sockets[port] = socket
        if self._logger:
            format = port.format.name if port.format else ""
            self.log(Opened, port.name, port.number, socket.local(), format, port.binding.tun)
        return socket

    def _change_port(self, effect: Effect) -> None:
        if type(effect) is Open:
            if effect.port not in self._sockets:
                self._open(effect.port)
        elif (socket := self._sockets.pop(effect.port, None)) and socket is not self.doorway:
            if type(effect) is Close:
                socket.close()
            socket.release()

    def _note_failure(self, effect: Effect, error: OSError) -> None:
        assert isinstance(effect, Send | Open)
        what = _opening(effect.port)
        if isinstance(effect, Send) and effect.port in self._sockets:
            what = f"send {len(effect.data):,} bytes to {effect.to}"
        site = effect.site
        cause = error.strerror or error
        self.failure = self.failure or (site, f"{site.file}:{site.line}: cannot {what}: {cause}")

    def local(self, port: Port) -> Address:
        try:
            return (self._sockets.get(port) or self._open(port)).local()
        except OSError as error:
            raise EvaluationError(f"cannot {_opening(port)}: {error.strerror}") from None

    def resolve(self, address: Address) -> Address:
        try:
            return self._medium.resolve(address)
        except OSError as error:
            raise EvaluationError(
                f"cannot find the host {address.host!r}: {error.strerror}"
            ) from None

    def _other_side(self) -> Client:
        if self.client is None:
            raise EvaluationError("spawn and files are not available in this kind of run")
        return self.client

    def spawn(self, values: dict[str, Any]) -> bool:
        return self._other_side().spawn(values)

    def read_file(self, name: str) -> bytes | None:
        data = self._other_side().read_file(name)
        self.log(FileRead, name, None if data is None else data.hex())
        return data

    def write_file(self, name: str, data: bytes) -> None:
        self._other_side().write_file(name, data)


def _opening(port: Port) -> str:
    binding = port.binding
    at = binding.tun or (f"{binding.host}:{binding.port}" if binding.host or binding.port else "")
    return f"open port {port.name}{at and f' on {at}'}"
