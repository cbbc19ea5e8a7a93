"""One party's own states and steps. The interpreter runs once for each state and input."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from protest.language.program import Arc, Site
from protest.machine import Outcome, Port
from protest.machine.snapshots import Snapshot, Snapshots, Values, released
from protest.model.addresses import Address
from protest.model.limits import BRANCHES, SYSTEM_BYTES_PER_STATE
from protest.model.messages import Message
from protest.model.verdicts import Verdict
from protest.verify.stepper import BROKEN, Stepper
from protest.verify.wiring import Wiring

Burst = tuple[tuple[int, int], ...]
"""What a step sends: the lane and the letter of each message."""
Move = tuple[int, Burst, tuple[int, ...], str]
"""The next state, what is sent, the choices made, and the clock that went off if one did."""

_STATES_PER_AUDIT = 64
_WIDEST_NUMBER = 4096
_EACH_BRANCH = range(BRANCHES)


class TooLarge(Exception):
    """The search has reached a limit, which the message names."""


class Letters:
    """Numbers the messages that links carry, by their bytes and their sender."""

    def __init__(self) -> None:
        self.all: list[tuple[bytes, Address]] = []
        self._numbers: dict[tuple[bytes, Address], int] = {}
        self.size = 0

    def number(self, data: bytes, source: Address) -> int:
        letter = data, source
        number = self._numbers.setdefault(letter, len(self.all))
        if number == len(self.all):
            self.all.append(letter)
            self.size += len(data)
        return number


class Local(NamedTuple):
    snapshot: Snapshot | None
    """None once it has ended."""
    view: tuple[Any, ...]
    """What properties can read, as it is held."""
    ending: tuple[Verdict, str] | None


class Party:
    """States are numbered from 1; 0 is the party before it starts."""

    def __init__(self, wiring: Wiring, name: str, sights: Sequence[str], shared: "Shared") -> None:
        self.name = name
        self.network = wiring.system.parties[name]
        self.sights = sights
        self.states = [Local(None, (shared.values.hold(None),) * len(sights), None)]
        self.broken: dict[int, Outcome] = {}
        self.taken: set[Arc | None] = set()
        self._shared = shared
        self._machine = Stepper(wiring, name)
        self._snapshots = Snapshots(self._machine, shared.values, sights)
        self._numbers: dict[Any, int] = {}
        self._moves: dict[Any, Sequence[Move]] = {}
        self._older_moves: dict[Any, Sequence[Move]] = {}
        self._decoded: dict[tuple[Any, int], Message] = {}
        self._hesitant: set[int] = set()

    def forget(self) -> None:
        """Drop the steps that nothing has asked for since the last time."""
        self._older_moves, self._moves = self._moves, {}
        self._decoded.clear()

    def _remembered(self, key: Any) -> Sequence[Move] | None:
        moves = self._moves.get(key)
        if moves is None and (moves := self._older_moves.get(key)) is not None:
            self._moves[key] = moves
        return moves

    def openings(self) -> list[Move]:
        return self._branches(0, self._machine.open, True)

    def own_moves(self, state: int, certain: bool) -> Sequence[Move]:
        """The steps that need no input; not `certain` if a `choose` can leave it waiting."""
        snapshot = self.states[state].snapshot
        if snapshot is None or (snapshot[1] is None and snapshot[0].position.only_messages):
            return ()
        if (moves := self._remembered(state)) is None:
            moves = self._moves[state] = self._branches(state, self._machine.proceed, False)
        return moves if certain == (state not in self._hesitant) else ()

    def receptions(self, state: int, port: str, letter: int, capacity: int) -> Sequence[Move]:
        snapshot = self.states[state].snapshot
        if snapshot is None or port not in snapshot[0].position.ports:
            return ()
        key = state, port, letter
        if (moves := self._remembered(key)) is None:
            machine = self._machine

            def deliver() -> None:
                if opened := machine.reads(port, capacity):
                    machine.deliver(opened, self._message(opened, letter))
                else:
                    machine.declined = True

            moves = self._moves[key] = self._branches(state, deliver, True)
        return moves

    def expiries(self, state: int, deadlines: bool) -> Sequence[Move]:
        """The steps that time brings about: by deadlines, or else by everything else."""
        snapshot, machine = self.states[state].snapshot, self._machine
        if snapshot is None or snapshot[1] is None:
            return ()
        if (known := self._remembered((state, deadlines))) is not None:
            return known
        self._snapshots.restore(snapshot)
        moves: list[Move] = []
        for index, clock in enumerate(machine.clocks()):
            if clock.is_deadline == deadlines:

                def fire(index: int = index) -> None:
                    machine.fire(machine.clocks()[index])

                moves += self._branches(state, fire, True, clock.label)
        self._moves[state, deadlines] = moves
        return moves

    def may_rest(self, state: int) -> bool:
        snapshot = self.states[state].snapshot
        return snapshot is None or bool(snapshot[0].position.may_idle)

    def site(self, state: int) -> Site:
        snapshot = self.states[state].snapshot
        assert snapshot is not None
        return snapshot[0].site  # type: ignore[no-any-return]

    def sees(self, state: int, name: str) -> Any:
        return released(self.states[state].view[self.sights.index(name)])

    def matches(self, state: int, machine: Stepper) -> bool:
        """Whether a machine that was never copied is in this state."""
        local = self.states[state]
        if not machine.frames:
            return local.ending is not None and local.ending[0] is machine.outcome.verdict
        return local.snapshot == self._snapshots.take(machine)

    def _message(self, port: Port, letter: int) -> Message:
        if (message := self._decoded.get((port.format, letter))) is None:
            data, source = self._shared.letters.all[letter]
            message = port.decode(data)
            message._source, message._arrival = source, 0.0
            self._decoded[port.format, letter] = message
        return message

    def _branches(
        self, state: int, step: Callable[[], None], has_input: bool, clock: str = ""
    ) -> list[Move]:
        """Run a step once for each way that its choices can go."""
        machine, picks, (snapshot, view, _) = self._machine, self._machine.picks, self.states[state]
        number = self._shared.letters.number
        moves: list[Move] = []
        script: tuple[int, ...] | None = ()
        for _ in _EACH_BRANCH:
            assert script is not None
            if snapshot:
                self._snapshots.restore(snapshot)
            picks.script, picks.counts = script, []
            self._shared.runs += 1
            step()
            if not machine.declined:
                # Only a queue of its own can change when a machine does not act.
                idle = not (has_input or machine.acted)
                following = state if idle and snapshot and not snapshot[1] else self._number(view)
                if idle and following == state:
                    if picks.counts:
                        self._hesitant.add(state)
                else:
                    self.taken.add(machine.arc)
                    sent = [(way.lane, number(data, way.source)) for way, data in machine.sent]
                    moves.append((following, tuple(sent), script, clock))
            if not picks.counts or (script := picks.next_script()) is None:
                return moves
        raise TooLarge(f"one step of {self.name} has more than the limit of {BRANCHES:,} branches")

    def _number(self, view: tuple[Any, ...]) -> int:
        """The number of the state that the machine is in. `view` is that of the state before."""
        machine = self._machine
        if view:
            hold, sees = self._shared.values.hold, machine.sees
            view = tuple([hold(sees(name, released(old))) for name, old in zip(self.sights, view)])  # noqa: B905
        if machine.frames:
            key: Any = self._snapshots.take(), view, None
        else:
            outcome = machine.outcome
            key = None, view, (outcome.verdict, outcome.reason * (outcome.verdict in BROKEN))
        number = self._numbers.get(key)
        if number is None:
            local = tuple.__new__(Local, key)
            number = self._numbers[local] = len(self.states)
            self.states.append(local)
            if local.ending and local.ending[0] in BROKEN:
                self.broken[number] = machine.outcome
            if (
                number % _STATES_PER_AUDIT == 0
                or self._shared.values.size > self._shared.most_bytes
            ):
                self._audit(local)
        return number

    def _audit(self, latest: Local) -> None:
        shared = self._shared
        if len(self.states) > shared.most_of_a_party:
            raise TooLarge(f"the limit of {shared.most_of_a_party:,} states of one party")
        if shared.runs > shared.most_runs:
            raise TooLarge(f"the limit of {shared.most_runs:,} steps that the parties compute")
        if shared.values.size + shared.letters.size > shared.most_bytes:
            raise TooLarge(f"the limit of {shared.most_bytes:,} bytes of distinct values")
        if any(type(v) is int and v.bit_length() > _WIDEST_NUMBER for v in latest.snapshot or ()):
            raise TooLarge(f"the limit of {_WIDEST_NUMBER:,} bits in a number")


class Shared:
    """What the parties of a search have in common, and its limits."""

    def __init__(self, most_states: int) -> None:
        self.values = Values()
        self.letters = Letters()
        self.most_states = most_states
        self.most_of_a_party = max(most_states // 10, min(most_states, 100_000))
        self.runs = 0
        self.most_runs = max(most_states // 10, 500_000)
        self.most_bytes = max(most_states, 1_000_000) * SYSTEM_BYTES_PER_STATE
