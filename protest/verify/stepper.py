"""The interpreter, made to stop after each arc and to take its choices and timers from outside."""

from collections.abc import Callable, Sequence
from math import inf
from typing import Any, NamedTuple

from protest.expressions import show
from protest.language import BUDGET
from protest.language.program import Arc, Block, Site, Trigger, Waiting
from protest.language.system_scope import DONE, RESULT, STATE
from protest.machine import Choices, Ending, Machine, Outcome, Port, Setup
from protest.machine.frames import Frame
from protest.machine.snapshots import UntimedTimers
from protest.machine.timers import Timer
from protest.model.addresses import Address
from protest.model.errors import EvaluationError
from protest.model.events import Event
from protest.model.messages import Message
from protest.model.verdicts import Verdict
from protest.verify.wiring import Route, Wiring

BROKEN = (Verdict.FAIL, Verdict.ERROR)
_FEW_SENDS, _FEW_BYTES = 100, 10_000
"""Up to here, a step cannot be near the limits that `Machine.send` keeps."""
_SET_ASIDE = 4
"""Messages that a wait may look at and leave queued, over what the link holds."""


class Picks(Choices):
    """Follows `script`, then goes the first way. Whatever is random has a fixed value."""

    def __init__(self) -> None:
        super().__init__("")
        self.script: Sequence[int] = ()
        self.counts: list[int] = []
        """How many ways there were at each choice of this step."""

    def pick(self, count: int) -> int:
        index = len(self.counts)
        self.counts.append(count)
        return self.script[index] % count if index < len(self.script) else 0

    def next_script(self) -> tuple[int, ...] | None:
        """The choices that follow those just made, in counting order."""
        made = [*self.script, *[0] * (len(self.counts) - len(self.script))]
        while made and made[-1] + 1 == self.counts[len(made) - 1]:
            made.pop()
        return (*made[:-1], made[-1] + 1) if made else None

    def integer(self, low: int, high: int) -> int:
        return low

    def octets(self, count: int) -> bytes:
        return bytes(count)

    def name(self) -> str:
        return "protest-000000000000"


class Clock(NamedTuple):
    """Something that time can bring about: timers that expire together, or the end of a wait."""

    label: str
    started: float
    seconds: float
    timers: tuple[Timer, ...] = ()
    is_deadline: bool = False
    """The `within` of an `expect`."""

    def precedes(self, other: "Clock") -> bool:
        """Whether it is due first, however much time has passed between the steps."""
        ours, theirs = (self.started, self.seconds), (other.started, other.seconds)
        return ours != theirs and ours[0] <= theirs[0] and ours[1] <= theirs[1]


class _Host:
    epoch = 0.0

    def __init__(self, wiring: Wiring, party: str) -> None:
        self._wiring = wiring
        self._party = party

    def local(self, port: Port) -> Address:
        return self._wiring.addresses[self._party, port.name]

    def resolve(self, address: Address) -> Address:
        return address

    def _refuse(self, *_: Any, **__: Any) -> Any:
        raise EvaluationError("a system has no processes or files")

    spawn = read_file = write_file = _refuse


class Stepper(Machine):
    """Each of `open`, `proceed`, `deliver` and `fire` is one step, which takes one arc at most."""

    __slots__ = (
        *("_party", "_paused", "_wanted", "_wiring"),
        *("acted", "arc", "declined", "left", "outcome", "picks", "sent", "untimed"),
    )
    outcome: Outcome
    """How the latest network ended. Unlike a test's row, it takes no notice of `warn`."""

    def __init__(
        self, wiring: Wiring, party: str, name: str = "", events: list[Event] | None = None
    ) -> None:
        self.picks = Picks()
        # With no default deadline, a wait that nothing ends is a deadlock.
        setup = Setup(name, timeout=inf, target=wiring.target_of(party))
        super().__init__(setup, _Host(wiring, party), self.picks, events)
        self.timers = self.untimed = UntimedTimers()
        self.ports_made = 0
        self._wiring = wiring
        self._party = party
        self.left: list[Frame] = []
        self._wanted: str | tuple[Timer, ...] | None = None
        """The port or the timers that this step is about."""
        self.arc: Arc | None = None
        self.acted = False
        """It took an arc, or failed for want of one."""
        self.declined = False
        """Another arc comes first, so the step did not take place."""
        self.sent: list[tuple[Route, bytes]] = []

    def _step(self, first: Callable[[], Block | None], wanted: Any, paused: bool) -> None:
        self._wanted, self._paused = wanted, paused
        self.arc, self.sent = None, []
        self.acted = self.declined = self._erred = False
        BUDGET.steps = 0
        # No snapshot holds these, so they must not reach a variable through `try push`.
        if self.events is None or any(each.returns and each.returns.trying for each in self.frames):
            self.last_taken, self.timed_out, self.heard = None, False, 1
        if self.left or self.effects:
            self.left, self.effects = [], []
            self.endings = self.endings if self.events is not None else []
        self._run(first)

    def open(self) -> None:
        """Run up to the first state."""
        network, arguments = self._wiring.system.parties[self._party], self._wiring.arguments
        self.frames = []
        self.untimed.lengths.clear()
        self._step(lambda: self.activate(network, arguments[self._party], None), None, True)

    def proceed(self) -> None:
        """Take an arc that needs nothing new."""
        self._step(self.select, None, False)

    def reads(self, name: str, capacity: int) -> Port | None:
        """The port of that name, if a message that came to it now would be looked at."""
        frame = self.frame
        if name not in frame.state.ports:
            return None
        port = frame.ports[name]
        queued = len(port.queue)
        if queued and not capacity + _SET_ASIDE > queued == frame.passed_over.get(name):
            return None
        return port

    def deliver(self, port: Port, message: Message) -> None:
        port.queue.append(message)
        self._step(self.select, port.name, False)

    def deliver_packet(self, port: Port, data: bytes, source: Address) -> Message:
        """The same, with a line in the trace."""
        self.deliver(port, message := self._arrived(port, data, source))
        return message

    def clocks(self) -> list[Clock]:
        """Those that can be the next to go off."""
        frame = self.frame
        groups: dict[Any, list[Timer]] = {}
        for timer, seconds in self.untimed.lengths.items():
            # Of `after` arcs that are due together, the first that holds is taken.
            together = (timer.frame, timer.started, seconds) if type(timer.name) is Arc else timer
            groups.setdefault(together, []).append(timer)
        clocks = [
            Clock(self._label(first), first.started, self.untimed.lengths[first], (first, *others))
            for first, *others in groups.values()
        ]
        if frame.deadline != inf:
            is_deadline = frame.state.kind is Waiting.EXPECT
            label = "the deadline" if is_deadline else f"the {frame.state.kind.name.lower()}"
            seconds = round(frame.deadline - frame.entered, 6)
            clocks.append(Clock(label, frame.entered, seconds, (), is_deadline))
        if len(clocks) < 2:
            return clocks
        return [clock for clock in clocks if not any(each.precedes(clock) for each in clocks)]

    def _label(self, timer: Timer) -> str:
        label = timer.name if isinstance(timer.name, str) else timer.name.test.text.split(" if ")[0]
        label += "" if timer.key is None else f"[{show(timer.key)}]"
        depth = self.frames.index(timer.frame) + 1
        return label if timer.frame is self.frame else f"{label} at depth {depth}"

    def fire(self, clock: Clock) -> None:
        if not clock.timers:
            self._step(self.pass_deadline, None, True)
            return
        for timer in clock.timers:
            self.timers.expire(timer)
        self.log_timer(self.frame.site, "fire", clock.label, None)
        self._step(self.select, clock.timers, False)

    def select(self) -> Block | None:
        if self._paused:
            return None
        self._paused = True
        return Machine.select(self)

    def _is_wanted(self, arc: Arc, subject: Any) -> bool:
        wanted = self._wanted
        if type(wanted) is tuple:
            return arc.trigger is Trigger.TIMER and any(
                (self.frame, arc.timer, subject) == (each.frame, each.name, each.key)
                for each in wanted
            )
        return wanted is None or (arc.port == wanted and arc.trigger is Trigger.RECV)

    def _pick(self, options: list[tuple[Arc, Any]]) -> tuple[Arc, Any]:
        if self._wanted is not None:
            options = [each for each in options if self._is_wanted(*each)] or options[:1]
        return Machine._pick(self, options)

    def _take(self, frame: Frame, arc: Arc, subject: Any) -> Block | None:
        if self._wanted is not None and not self._is_wanted(arc, subject):
            self.declined = True
            return None
        self.arc, self.acted = arc, True
        return Machine._take(self, frame, arc, subject)

    def finish(self, outcome: Outcome) -> Block | None:
        self.acted = True
        return Machine.finish(self, outcome)

    def _leave(self, frame: Frame, outcome: Outcome) -> Ending | None:
        self.left.append(frame)
        self.outcome = outcome
        return Machine._leave(self, frame, outcome)

    def send(self, site: Site, port_name: str, value: Any, to: Address | None) -> None:
        route = self._wiring.route(self._party, port_name, to or self.frame.ports[port_name].remote)
        if self.events is None and isinstance(value, Message) and len(self.sent) < _FEW_SENDS:
            data = value._encode()
            if len(data) < _FEW_BYTES:
                self.sent.append((route, data))
                return
        Machine.send(self, site, port_name, value, route.to)
        assert self.last_sent is not None
        self.sent.append((route, self.last_sent[1].data))

    def sees(self, name: str, otherwise: Any) -> Any:
        """What a property reads under this name after the step; `otherwise` if nothing holds it."""
        frames = self.frames
        if name[0] == "<":
            return self._standing(name)
        root = frames[0] if frames else self.left[-1]
        if name in root.network.variables:
            return root.variables.get(name, otherwise)
        for frame in (*reversed(frames), *reversed(self.left)):
            if name in frame.variables:
                return frame.variables[name]
        return otherwise

    def _standing(self, name: str) -> Any:
        if self.frames:
            state = self.frame.state
            is_done = state.may_idle and all(arc.anywhere for arc in state.arcs)
            return {STATE: state.site.state, DONE: is_done, RESULT: None}[name]
        outcome = self.outcome
        return {STATE: None, DONE: outcome.verdict is Verdict.PASS, RESULT: outcome.value}[name]
