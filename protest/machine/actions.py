"""The machine's data, and the statements that neither wait nor change the stack."""

from collections import deque
from typing import Any

from protest.expressions import show
from protest.expressions.display import kind_of
from protest.expressions.operators import as_text
from protest.language.program import Arc, Site
from protest.language.variables import shared
from protest.machine.builtins import Builtins, Choices, Host
from protest.machine.diagnosis import diagnose
from protest.machine.effects import Close, Effect, Send
from protest.machine.endings import Ending, Outcome
from protest.machine.frames import Exit, Frame, Port, Setup
from protest.machine.timers import Timers
from protest.model.addresses import Address
from protest.model.errors import EvaluationError
from protest.model.events import Event, Remarked, Sent, Step, TimerEvent
from protest.model.limits import REMARKS, SENDS_PER_STEP
from protest.model.messages import Message, Variant
from protest.model.text import printable, shortened
from protest.model.verdicts import Remark, Verdict

_LARGEST_DATAGRAM = 65535
_LONGEST_REMARK = 2000
_LONGEST_DURATION = 1e9
_STRAYS_NAMED = 5
_EVERY_KEY: Any = object()


def sentence(text: Any) -> str:
    """A script's words, made safe for every file and terminal."""
    return printable(shortened(as_text(text), _LONGEST_REMARK))


def seconds_in(duration: Any) -> float:
    if type(duration) is float and 0.0 <= duration <= _LONGEST_DURATION:
        return duration
    if type(duration) not in (int, float) or not abs(duration) <= _LONGEST_DURATION:
        raise EvaluationError(f"{show(duration)} is not a duration, such as 200ms or 2s")
    return max(0.0, float(duration))


class Actions:
    __slots__ = (
        *("builtins", "choices", "effects", "endings", "events", "exit", "frame", "frames"),
        *("heard", "host", "last_sent", "last_taken", "listening_port", "now", "setup"),
        *("strays", "target", "timed_out", "timers", "unmet"),
    )
    frame: Frame
    """The top of `frames`."""

    def __init__(self, setup: Setup, host: Host, choices: Choices, events: list[Event] | None):
        self.setup = setup
        self.host = host
        self.choices = choices
        self.builtins = Builtins(self)
        self.events = events
        """Trace events are added here, if it is given."""
        self.effects: list[Effect] = []
        self.endings: list[Ending] = []
        """The finished tests, the case itself last."""
        self.frames: list[Frame] = []
        self.timers = Timers()
        self.now = 0.0
        self.target = setup.target
        self.listening_port: Port | None = None
        self.unmet = setup.listening
        """The next sender on the listening port becomes the target."""
        self.exit: Exit | None = None
        self.heard = 0
        self.timed_out = False
        """The last wait was ended by the clock, not by the other side."""
        self.last_sent: tuple[Any, Send, float] | None = None
        self.last_taken: Message | None = None
        self.strays: deque[Message] = deque(maxlen=_STRAYS_NAMED)

    def log(self, kind: type[Step], site: Site, *details: Any) -> None:
        if self.events is not None:
            where = site.network, site.state, site.line, len(self.frames)
            self.events.append(kind(self.now, self.setup.name, *where, *details))

    def known_target(self) -> Address:
        if self.target is None:
            raise EvaluationError(
                "there is no target yet: under --listen the other side sends first; "
                "for a test that opens the conversation, use --target"
            )
        return self.target

    def expect_new_client(self) -> None:
        self.exit = None
        if port := self.listening_port:
            self.unmet, port.remote = True, None
            port.queue.clear()

    def send(self, site: Site, port_name: str, value: Any, to: Address | None) -> None:
        port = self.frame.ports[port_name]
        if isinstance(value, Message):
            name, (data, fields) = value._name, value._render()
        else:
            name, data, fields = self._describe_bytes(port, value)
        to = self.host.resolve(to) if to else port.remote or self.target or self.known_target()
        if len(data) > _LARGEST_DATAGRAM:
            raise EvaluationError(f"{len(data):,} bytes do not fit in one datagram")
        effects, events = self.effects, self.events
        if len(effects) > SENDS_PER_STEP:
            raise EvaluationError(f"more than the limit of {SENDS_PER_STEP:,} sends without a wait")
        effects.append(effect := Send(port, site, data, to))
        self.last_sent = value, effect, self.now
        if events is not None:
            events.append(
                Sent(
                    self.now, self.setup.name, site.network, site.state, site.line,
                    len(self.frames), port_name, port.number, to, name, fields, data.hex(),
                )
            )  # fmt: skip

    @staticmethod
    def _describe_bytes(port: Port, value: Any) -> tuple[str, bytes, dict[str, Any]]:
        data = value.bytes if isinstance(value, Variant) else value
        if not isinstance(data, bytes):
            raise EvaluationError(f"send takes a message or bytes, not {kind_of(value)}")
        message = port.decode(data)
        return message._name, data, message._plain()

    def connect(self, site: Site, port_name: str, address: Address) -> None:
        self.frame.ports[port_name].remote = self.host.resolve(address)

    def close(self, site: Site, port_name: str) -> None:
        port = self.frame.ports[port_name]
        port.queue.clear()
        self.effects.append(Close(port))

    def ignore(self, pattern: Arc, names: tuple[str, ...]) -> None:
        frame = self.frame
        variables = frame.variables
        entry = pattern, {name: shared(variables, name) for name in names if name in variables}
        # An `ignore` in a loop must not pile up copies of itself.
        if entry not in frame.ignores[-4:]:
            frame.ignores.append(entry)

    def start(self, site: Site, name: str, key: Any, duration: Any) -> None:
        seconds = seconds_in(duration)
        self.timers.start(self.frame, name, key, self.now, seconds)
        self.log_timer(site, "start", name, key, seconds)

    def stop(self, site: Site, name: str, key: Any = _EVERY_KEY) -> None:
        if key is _EVERY_KEY:
            self.timers.stop_all(self.frame, name)
        else:
            self.timers.stop(self.frame, name, key)
        self.log_timer(site, "stop", name, key)

    def log_timer(
        self, site: Site, action: str, name: str, key: Any, seconds: float | None = None
    ) -> None:
        if self.events is not None:
            if key is not None and key is not _EVERY_KEY:
                name = f"{name}[{key if type(key) is int and key < 1 << 64 else show(key)}]"
            self.log(TimerEvent, site, action, name, seconds)

    def remark(self, site: Site, kind: str, text: Any) -> None:
        row, text = self.frame.row, sentence(text)
        self.log(Remarked, site, kind, text)
        if len(row.remarks) < REMARKS:
            row.remarks.append(Remark(kind, text, site.file, site.line, site.state))
        if kind == "warn" and row.warning is None:
            diagnostic = diagnose(self, site, self.last_taken)
            row.warning = Outcome(Verdict.WARN, site, text, diagnostic, missed=self.timed_out)
