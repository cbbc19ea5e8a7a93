"""Waiting in a state, and choosing its arc.

The first arc in written order whose test holds is taken. A message meets the stray filter, the
state's arcs, `anywhere`, then `ignore`; if none takes it, the test fails. A timer counts as expired
only once the machine has been told so, never because a message was handled late.
"""

from collections.abc import Iterator
from math import inf
from typing import Any

from protest.expressions import show
from protest.language.program import Arc, Block, State, Trigger, Variables, Waiting
from protest.machine.actions import seconds_in
from protest.machine.diagnosis import correct_responses, diagnose
from protest.machine.frames import Frame, Port
from protest.machine.stack import Stack
from protest.model.addresses import Address
from protest.model.durations import format_duration
from protest.model.events import Choice, Ignored
from protest.model.messages import Malformed, Message

# Looking a member up in its enum costs as much as a whole test of an arc.
_RECV, _WHEN, _TIMER = Trigger.RECV, Trigger.WHEN, Trigger.TIMER
_STATE, _EXPECT, _SILENCE = Waiting.STATE, Waiting.EXPECT, Waiting.SILENCE
_NOTHING: Any = object()


class Waits(Stack):
    __slots__ = ()

    def enter(self, state: State) -> Block | None:
        """Go to a named state."""
        self.frame.interrupted.clear()
        return self.wait_in(state)

    def wait_in(self, state: State, duration: Any = _NOTHING) -> Block | None:
        frame = self.frame
        frame.state = state
        frame.site = state.site
        frame.entered = now = self.now
        if duration is _NOTHING:
            frame.deadline = self._default_deadline(state)
        elif state.kind is _EXPECT:
            frame.deadline = now + seconds_in(duration) * self.setup.patience
        else:
            frame.deadline = now + seconds_in(duration)
        if frame.passed_over:
            frame.passed_over.clear()
        if state.only_messages:
            for name in state.ports:
                if frame.ports[name].queue:
                    break
            else:
                return None
        for arc in state.afters:
            self.timers.start(
                frame, arc, None, now, seconds_in(arc.duration(self, frame.variables))
            )
        return self.select()

    def _default_deadline(self, state: State) -> float:
        setup = self.setup
        if state.may_idle or (self.unmet and setup.awaits_user):
            return inf
        return self.now + setup.timeout * setup.patience

    def stay(self) -> Block | None:
        frame = self.frame
        frame.state, frame.entered, frame.deadline = frame.interrupted.pop()
        frame.site = frame.state.site
        frame.passed_over.clear()
        return self.select()

    def select(self) -> Block | None:
        """Take an arc of the current state if one holds; otherwise wait, or fail."""
        frame = self.frame
        state = frame.state
        while True:
            if state.takes_any:
                if options := [each for each in self._options(frame) if each[1] is not _NOTHING]:
                    return self._take(frame, *self._pick(options))
            else:
                for arc in state.arcs:
                    if (subject := self._subject(frame, arc)) is not _NOTHING:
                        return self._take(frame, arc, subject)
            for name in state.ports:
                port = frame.ports[name]
                if port.queue and (message := self._offered(frame, port)) is not None:
                    break
            else:
                return self._keep_waiting(frame) if state.kind is _STATE else None
            if not self._set_aside(frame, port, message):
                return self._refuse(frame, message)

    def _subject(self, frame: Frame, arc: Arc) -> Any:
        """What the arc would take (a message, a timer's key, an exit), if its test holds."""
        trigger, variables = arc.trigger, frame.variables
        if trigger is _RECV:
            port = frame.ports[arc.port]
            if not port.queue or (message := self._offered(frame, port)) is None:
                return _NOTHING
            return message if self._matches(arc, variables, port, message) else _NOTHING
        if trigger is _WHEN:
            return None if arc.holds(self, variables, None) else _NOTHING
        if trigger is _TIMER:
            for key in frame.expired.get(arc.timer, ()):
                if arc.holds(self, variables, key):
                    return key
            return _NOTHING
        names = frame.ports if arc.anywhere else frame.state.ports
        if self.exit is None or any(frame.ports[name].queue for name in names):
            return _NOTHING
        return self.exit if arc.holds(self, variables, self.exit) else _NOTHING

    def _options(self, frame: Frame) -> Iterator[tuple[Arc, Any]]:
        for arc in frame.state.arcs:
            if arc.trigger is _TIMER:
                keys = frame.expired.get(arc.timer, ())
                yield from ((arc, key) for key in keys if arc.holds(self, frame.variables, key))
            else:
                yield arc, self._subject(frame, arc)

    def _pick(self, options: list[tuple[Arc, Any]]) -> tuple[Arc, Any]:
        # `otherwise` means that no other arc holds, also where order does not count.
        options = [each for each in options if each[0].test.text != "otherwise"] or options[:1]
        if len(options) == 1:
            return options[0]
        arc, subject = options[self.choices.pick(len(options))]
        self.log(Choice, arc.site, "any", arc.test.text)
        return arc, subject

    def _take(self, frame: Frame, arc: Arc, subject: Any) -> Block | None:
        state, trigger = frame.state, arc.trigger
        if trigger is _RECV:
            del frame.ports[arc.port].queue[frame.passed_over.get(arc.port, 0)]
            self.last_taken = subject
            self.timed_out = False
            if arc.sender:
                self.heard += 1  # it may have been a stray when it came
            if state.kind is _SILENCE and not arc.anywhere:
                return self._fail_on(frame, subject)
        elif trigger is _TIMER:
            del frame.expired[arc.timer][subject]
            self.timed_out = True
        elif trigger is Trigger.EXITED:
            self.timed_out = False
        if arc.binds:
            frame.variables[arc.binds] = subject
        frame.row.arcs.add(arc)
        if arc.stays:
            frame.interrupted.append((state, frame.entered, frame.deadline))
        else:
            for after in state.afters:
                self.timers.stop_all(frame, after)
        return arc.action

    def is_foreign(self, port: Port, source: Address | None) -> bool:
        if port.remote is not None:
            return source != port.remote
        target = self.target
        if target is None or source is None or source[0] == target[0]:
            return False
        return not port.binding.broadcast

    def _matches(self, arc: Arc, variables: Variables, port: Port, message: Message) -> Any:
        if arc.sender is None:
            return not self.is_foreign(port, message._source) and arc.holds(
                self, variables, message
            )
        return self._is_sender(arc, variables, message) and arc.holds(self, variables, message)

    def _is_sender(self, arc: Arc, variables: Variables, message: Message) -> bool:
        if arc.sender is None:
            return False
        sender = arc.sender(self, variables)
        return sender is None or self.host.resolve(sender) == message._source

    def _ignores(self, port: Port) -> Iterator[tuple[Arc, Variables]]:
        for frame in reversed(self.frames):
            yield from (each for each in reversed(frame.ignores) if each[0].port == port.name)

    def is_stray(self, port: Port, message: Message) -> bool:
        """Of a foreign message: whether no pattern that applies now names its sender."""
        frame = self.frame
        arcs = [(arc, frame.variables) for arc in frame.state.arcs if arc.port == port.name]
        return not any(self._is_sender(*each, message) for each in (*arcs, *self._ignores(port)))

    def _offered(self, frame: Frame, port: Port) -> Message | None:
        """The oldest message that this wait has not passed over, once strays are dropped."""
        queue, index = port.queue, frame.passed_over.get(port.name, 0)
        while index < len(queue):
            message = queue[index]
            if not (
                self.is_foreign(port, message._source)
                and port.name in frame.state.owned_ports
                and self.is_stray(port, message)
            ):
                return message
            self.strays.append(message)
            del queue[index]
        return None

    def _set_aside(self, frame: Frame, port: Port, message: Message) -> bool:
        """Ignore a message that no arc takes, or leave it queued; False if neither is allowed."""
        state, index = frame.state, frame.passed_over.get(port.name, 0)
        owned = port.name in state.owned_ports
        if owned or state.kind is _SILENCE:
            for pattern, values in self._ignores(port):
                if self._matches(pattern, values, port, message):
                    del port.queue[index]
                    self.log(Ignored, state.site, message._name, message._arrival)
                    return True
        if owned:
            del port.queue[index]
        else:
            frame.passed_over[port.name] = index + 1
        return not owned

    def _keep_waiting(self, frame: Frame) -> Block | None:
        state = frame.state
        if any(map(frame.timers.get, state.clocks)):
            frame.deadline = inf
        elif not (state.hears or state.may_idle):
            message = None if self.timed_out else self.last_taken
            diagnostic = diagnose(self, state.site, message)
            diagnostic.expected = correct_responses(self, state, message)
            verb = "accepts this" if message is not None else "holds"
            return self.fail(state.site, f"no arc of state {state.site.state} {verb}", diagnostic)
        elif frame.deadline == inf:
            frame.deadline = self._default_deadline(state)
        return None

    def _refuse(self, frame: Frame, message: Message) -> Block | None:
        self.last_taken, self.timed_out = message, False
        return self._fail_on(frame, message)

    def _fail_on(self, frame: Frame, message: Message) -> Block | None:
        state = frame.state
        diagnostic = diagnose(self, state.site, message)
        diagnostic.expected = correct_responses(self, state, message)
        if state.kind is _STATE:
            reason = f"no arc of state {state.site.state} accepts this"
        else:
            reason = f"expected {_awaited(frame)}, but received {show(message, 120)}"
        if is_malformed := isinstance(message, Malformed):
            reason = f"received a malformed packet: {message._describe()}"
        return self.fail(state.site, reason, diagnostic, is_malformed)

    def pass_deadline(self) -> Block | None:
        """The deadline of the current wait has come."""
        frame = self.frame
        state = frame.state
        if state.kind in (Waiting.SILENCE, Waiting.WAIT):
            self.timed_out = self.timed_out or not self.heard
            for after in state.afters:
                self.timers.stop_all(frame, after)
            return state.elapsed
        self.timed_out = True
        diagnostic = diagnose(self, state.site, None)
        diagnostic.expected = correct_responses(self, state, None)
        waited = format_duration(round(frame.deadline - frame.entered, 3))
        if state.kind is _STATE:
            reason = f"nothing came in state {state.site.state} within {waited}"
        else:
            reason = f"expected {_awaited(frame)}, but nothing came within {waited}"
        if diagnostic.strays:
            reason += f", except from another address: {diagnostic.strays[-1].peer}"
        return self.fail(state.site, reason, diagnostic)


def _awaited(frame: Frame) -> str:
    state = frame.state
    if state.kind is _EXPECT:
        return state.arcs[0].test.text
    own = [arc.test.text for arc in state.arcs if not arc.anywhere]
    duration = format_duration(round(frame.deadline - frame.entered, 3))
    return f"{f'no {own[0]}' if own else 'silence'} for {duration}"
