"""The other side of one case: a server, a client, or another network.

Each kind says how the case's machine is set up, starts what it must, and knows whether that
proves the other side alive.
"""

from typing import Any

from msgspec.structs import replace

from protest.expressions.operators import as_text
from protest.library import Case
from protest.machine import Choices, Ending, Exit, Setup
from protest.model.addresses import Address
from protest.model.errors import EvaluationError
from protest.model.events import Spawned
from protest.model.medium import Medium
from protest.model.text import printable
from protest.model.verdicts import Result, Verdict
from protest.records import render_diagnostic
from protest.runner.clients import CaseFolder, Process, filled
from protest.runner.disturbances import Disturbance, FaultyDoorway
from protest.runner.doorways import Doorway
from protest.runner.judging import add_detail, results_of
from protest.runner.mocks import Mock
from protest.runner.openers import speaks_first
from protest.runner.parties import Party
from protest.runner.stage import Stage

_LOOPBACK = Address("127.0.0.1", 0)


class Counterpart(CaseFolder):
    """A server at a known address, which is there before the case and after it."""

    party: Party
    was_started = False
    culprit: Ending | None = None
    """How another network ended, if that ended the case."""
    _disturbance: Disturbance | None = None

    def __init__(self, stage: Stage, medium: Medium, setup: Setup) -> None:
        self.stage = stage
        self.medium = medium
        self.setup = setup

    def start(self, party: Party, case: Case, attempt: int) -> None:
        self.party, party.client = party, self
        party.start(case, attempt)

    def spawn(self, values: dict[str, Any]) -> bool:
        raise EvaluationError(
            "this test starts a client: run it with --listen PORT --spawn COMMAND"
        )

    def read_file(self, name: str) -> bytes | None:
        self.stage.premises.permit_file(0)
        return super().read_file(name)

    def write_file(self, name: str, data: bytes) -> None:
        self.stage.premises.permit_file(len(data))
        super().write_file(name, data)

    def stop(self) -> None:
        self.remove()

    def amend(self, results: list[Result]) -> None:
        """Add what this side knows to the case's results."""

    def disturb(self, disturbance: Disturbance) -> None:
        """Before the start: the case is behind a faulty link."""
        self._disturbance = disturbance

    def _hear_last_words(self) -> None:
        """The other side has ended, so nothing of its own can overtake what the link holds."""
        self.party.drain()
        if self._disturbance:
            self._disturbance.link.flush(outbound=False)

    def _exited(self, exit: Exit) -> None:
        self._hear_last_words()
        self.party.client_exited(exit)


class ListeningFor(Counterpart):
    """A client under `--listen`. Without a command, the user starts it."""

    def __init__(
        self, stage: Stage, medium: Medium, setup: Setup, doorway: Doorway, command: list[str]
    ) -> None:
        super().__init__(stage, medium, replace(setup, listening=True, awaits_user=not command))
        self._doorway = doorway
        self._command = command
        self._process: Process | None = None

    def disturb(self, disturbance: Disturbance) -> None:
        super().disturb(disturbance)
        self._doorway = FaultyDoorway(self._doorway, disturbance.medium)

    def start(self, party: Party, case: Case, attempt: int) -> None:
        party.doorway = self._doorway.socket
        super().start(party, case, attempt)
        self._doorway.attend(party.deliver if party.running else None)
        if party.running and not case.network.calls("spawn"):
            try:
                self.spawn({})
            except EvaluationError as error:
                party.abort(Verdict.ERROR, str(error))

    def spawn(self, values: dict[str, Any]) -> bool:
        host, port = self._doorway.address
        if not self._command:
            asked = "".join(f" {name}={as_text(value)}" for name, value in values.items())
            asked += f" dir={self.path}" if values else ""
            waits = f"{self.setup.name}: waiting for a client on {self._doorway.address}"
            self.stage.observer.notice(printable(waits + asked))
            return False
        self._end_process()
        self._doorway.clear()
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        ours = {"host": host, "port": port, "dir": str(self.path)}
        # A value may name a file of the case, as in local="{dir}/out.bin".
        named = {
            name: as_text(value).replace("{dir}", str(self.path)) for name, value in values.items()
        }
        command = filled(self._command, ours | named)
        self.party.log(Spawned, [*map(printable, command)])
        self._process, self.was_started = Process(command, self._exited), True
        return True

    def _end_process(self) -> None:
        if self._process:
            self._process.end()
            self._process = None

    def stop(self) -> None:
        self._doorway.attend(None)
        self._end_process()
        super().stop()


class Against(Counterpart):
    """Another network. One that speaks first is started for the case; any other is a mock."""

    def __init__(self, stage: Stage, medium: Medium, setup: Setup, other: Case, case: Case) -> None:
        self._other = other
        self._is_spawned = case.network.calls("spawn")
        self._opens = self._is_spawned or speaks_first(other)
        self._theirs = Doorway(medium, _LOOPBACK)
        self._ours = Doorway(medium, _LOOPBACK) if self._opens else None
        setup = replace(setup, target=self._theirs.address, listening=self._opens)
        super().__init__(stage, medium, setup)
        self._mock: Mock | None = None
        self._opener: Party | None = None
        self._failed: Result | None = None

    def disturb(self, disturbance: Disturbance) -> None:
        super().disturb(disturbance)
        self.was_started = True  # it is there, even if we drop all that would activate it
        self._ours = self._ours and FaultyDoorway(self._ours, disturbance.medium)

    def start(self, party: Party, case: Case, attempt: int) -> None:
        if self._ours is None:
            self._mock = Mock(self._theirs, self._other, self._new_party, self._ended)
            super().start(party, case, attempt)
            return
        party.doorway = self._ours.socket
        self._ours.attend(party.deliver)
        super().start(party, case, attempt)
        if party.running and not self._is_spawned:
            self._open_conversation({})

    def _new_party(self, peer: Address, number: int) -> Party:
        self.was_started = True
        name, stage = self._other.name, self.stage
        choices = Choices(f"{stage.seed} {self.setup.name} against {number}", stage.salt)
        setup = replace(self.setup, name=name, target=peer, listening=True)
        party = Party(self.medium, setup, choices, stage.options.limit_for(self._other.limit), None)
        party.client = self
        return party

    def spawn(self, values: dict[str, Any]) -> bool:
        # The case is in the middle of a step; the other side starts once that is over.
        self._stop_opener()
        self.medium.call_at(self.medium.now(), lambda: self._open_conversation(values))
        return True

    def _open_conversation(self, values: dict[str, Any]) -> None:
        if not (self._ours and self.party.running):
            return
        taken = {
            name: value.removeprefix("{dir}/") if isinstance(value, str) else value
            for name, value in values.items()
            if name in self._other.network.parameters
        }
        opener = self._opener = self._new_party(self._ours.address, 1)
        opener.doorway, opener.on_end = self._theirs.socket, lambda: self._ended(opener)
        self._theirs.clear()
        self._theirs.attend(opener.deliver)
        opener.start(replace(self._other, arguments=self._other.arguments | taken))

    def _ended(self, other: Party) -> None:
        result = results_of(other)[-1]
        broke = other.machine.endings[-1].outcome.verdict in (Verdict.FAIL, Verdict.ERROR)
        if self._is_spawned and result.verdict is not Verdict.ERROR:
            self._exited(Exit(int(broke), result.reason))
        elif broke or other.failure:
            # What it sent on its way out may still decide the case, which then ended first.
            self._hear_last_words()
            if self.party.running:
                self._failed, self.culprit = result, other.machine.endings[-1]
                verb = "erred" if result.verdict is Verdict.ERROR else "failed"
                self.party.abort(
                    Verdict.ERROR, f"{result.name} (--against) {verb} first: {result.reason}"
                )
        elif other is self._opener:
            self._exited(Exit(0, result.reason))

    def _stop_opener(self) -> None:
        if self._opener:
            self._opener.on_end = lambda: None
            self._opener.abort(Verdict.PASS, "")

    def stop(self) -> None:
        self._stop_opener()
        if self._mock:
            self._mock.stop()
        for doorway in filter(None, (self._ours, self._theirs)):
            doorway.socket.release()
        super().stop()

    def amend(self, results: list[Result]) -> None:
        if self._failed:
            lines = render_diagnostic(self._failed).split("\n")
            add_detail(results[-1], "the other side:", *(f"  {line}" for line in lines))
