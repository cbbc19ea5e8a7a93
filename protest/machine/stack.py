"""PUSH and POP, `finally`, and the way an ending travels down the stack."""

from math import inf
from typing import Any

from msgspec.structs import replace

from protest.expressions import Expression, show
from protest.language import Network
from protest.language.program import Block, Site, Waiting
from protest.language.syntax import DEFAULT_PORT
from protest.machine.actions import Actions, sentence
from protest.machine.diagnosis import correct_responses, diagnose, explain_check
from protest.machine.effects import Open, Release
from protest.machine.endings import Ending, Outcome, Row, Tried, close_row
from protest.machine.frames import Frame, Port, Return
from protest.model.addresses import Address, parse_address
from protest.model.errors import EvaluationError
from protest.model.events import Popped, Pushed
from protest.model.limits import CASES, STACK_DEPTH, TEST_DEPTH
from protest.model.medium import Binding
from protest.model.verdicts import Diagnostic, Verdict

_ANY_FREE_PORT = Binding()
_UNEXPLAINED = {
    Verdict.FAIL: "the script says fail",
    Verdict.SKIP: "the script says skip",
    Verdict.INCONCLUSIVE: "the script says inconclusive",
}


class Stack(Actions):
    __slots__ = ("ports_made", "returned")
    ports_made: int
    returned: Any
    """The result of the last `push`, for the block that follows it."""

    def activate(
        self, network: Network, arguments: dict[str, Any], returns: Return | None
    ) -> Block:
        caller = self.frame if returns else None
        row = caller.row if caller else Row(network, (), self.now, self.heard)
        if caller and network.is_test:
            row = Row(network, (*row.path, network.name), self.now, self.heard)
        frame = self.frame = Frame(network, {}, caller.ports if caller else {}, row, returns)
        self.frames.append(frame)
        frame.variables = network.bind(self, arguments)
        if network.syntax.ports or network.is_test or not caller:
            self._declare_ports(frame, network.is_test or not caller)
        return network.code.entry

    def _declare_ports(self, frame: Frame, is_test: bool) -> None:
        network = frame.network
        declared = {DEFAULT_PORT: (network.module.format, _ANY_FREE_PORT)} if is_test else {}
        for port in network.syntax.ports:
            options = {
                option.text: network.evaluate(value, self, frame.variables, frame.variables)
                for option, value in port.options
            }
            declared[port.name.text] = network.port_format(port), _binding(**options)
        frame.ports = {} if is_test else dict(frame.ports)
        for name, (format, binding) in declared.items():
            listens = is_test and name == DEFAULT_PORT and self.setup.listening
            if listens and self.listening_port:
                # The other side knows only this address, so a pushed test cannot have a fresh one.
                frame.ports[name] = self.listening_port
                continue
            self.ports_made += 1
            made = frame.ports[name] = Port(name, self.ports_made, format, binding)
            frame.own_ports.append(made)
            if listens:
                self.listening_port = made
            if listens or binding.port or binding.tun:
                self.effects.append(Open(made, frame.site))

    def push(
        self,
        site: Site,
        network: Network,
        arguments: dict[str, Any],
        resume: Block,
        trying: bool,
        wants_value: bool,
    ) -> Block:
        if len(self.frames) >= STACK_DEPTH:
            raise EvaluationError(f"pushes nest deeper than the limit of {STACK_DEPTH:,}")
        if network.is_test and len(self.frame.row.path) >= TEST_DEPTH:
            raise EvaluationError(f"pushed tests nest deeper than the limit of {TEST_DEPTH:,}")
        if len(self.endings) >= CASES:
            raise EvaluationError(f"this pushes more than the limit of {CASES:,} tests")
        self.frame.site = site
        self.log(Pushed, site, network.name, network.file)
        return self.activate(network, arguments, Return(resume, trying, wants_value))

    def pop(self, site: Site, value: Any) -> Block | None:
        return self.finish(Outcome(Verdict.PASS, site, value=value))

    def end(self, site: Site, verdict: Verdict, why: Any) -> Block | None:
        reason = _UNEXPLAINED[verdict] if why is None else sentence(why)
        state = getattr(self.frame, "state", None)
        by_arc = state is not None and any(arc.site.line == site.line for arc in state.arcs)
        if state and by_arc and state.kind is Waiting.STATE:
            site = replace(site, state=state.site.state)  # an `anywhere` arc has none of its own
        diagnostic = diagnose(self, site, None if self.timed_out else self.last_taken)
        if verdict is not Verdict.FAIL:
            return self.finish(Outcome(verdict, site, reason, diagnostic))
        if state and by_arc:
            diagnostic.expected = correct_responses(
                self, state, None if self.timed_out else self.last_taken
            )
        return self.fail(site, reason, diagnostic)

    def fail_check(self, site: Site, condition: Expression, why: Any) -> Block | None:
        diagnostic = diagnose(self, site, self.last_taken)
        expectation = explain_check(self, condition)
        diagnostic.expected = [expectation]
        values = f", but {expectation.but}" if expectation.but else " does not hold"
        return self.fail(
            site, sentence(expectation.text + values if why is None else why), diagnostic
        )

    def fail(
        self, site: Site, reason: str, diagnostic: Diagnostic, at_any_level: bool = False
    ) -> Block | None:
        outcome = Outcome(
            Verdict.FAIL, site, reason, diagnostic, None, self.timed_out, at_any_level
        )
        return self.finish(outcome)

    def end_cleanup(self) -> Block | None:
        assert self.frame.outcome is not None
        return self.finish(self.frame.outcome)

    def finish(self, outcome: Outcome) -> Block | None:
        """End the top network, and each caller that cannot go on after that."""
        while True:
            frame = self.frame
            if frame.outcome is not None:
                outcome = self._after_cleanup(frame.outcome, outcome)
            elif (cleanup := frame.network.code.cleanup) and frame.ports:
                frame.outcome = outcome
                return cleanup
            ending = self._leave(frame, outcome)
            returns = frame.returns
            if returns is None:
                return None
            verdict = ending.verdict if ending else outcome.verdict
            if outcome.verdict is Verdict.ERROR or not outcome.catchable:
                continue
            if returns.trying:
                reason = (ending.outcome if ending else outcome).reason
                self.returned = Tried(verdict.value, reason, outcome.value, outcome.missed)
                return returns.block
            if ending and verdict in (Verdict.WARN, Verdict.SKIP):
                # What a pushed test only warns of must not hide what its caller checks next.
                if verdict is Verdict.WARN and self.frame.row.warning is None:
                    self.frame.row.warning = replace(ending.outcome, verdict=verdict)
                if outcome.verdict is not Verdict.PASS:
                    verdict = verdict if returns.wants_value else Verdict.PASS
                    outcome = replace(outcome, verdict=verdict)
            if outcome.verdict is Verdict.PASS:
                self.returned = outcome.value
                return returns.block

    def _after_cleanup(self, first: Outcome, second: Outcome) -> Outcome:
        if second is first or second.verdict is Verdict.PASS:
            return first
        if first.verdict is Verdict.PASS:
            return second
        is_optional = self.frame.row.network.syntax.level.failure is not Verdict.FAIL
        if second.at_any_level and first.verdict is Verdict.FAIL and is_optional:
            self.remark(first.site, "note", f"before 'finally': {first.reason}")
            return second
        if second.catchable:
            self.remark(second.site, "note", f"'finally' did not finish: {second.reason}")
        return first

    def _leave(self, frame: Frame, outcome: Outcome) -> Ending | None:
        for name in [*frame.timers]:
            self.timers.stop_all(frame, name)
        self.effects += map(Release, frame.own_ports)
        frame.deadline = inf
        if frame.returns:
            self.log(Popped, outcome.site, outcome.verdict)
        self.frames.pop()
        if self.frames:
            self.frame = self.frames[-1]
            if self.frame.row is frame.row:
                return None
        self.endings.append(close_row(frame.row, outcome, self.now, self.heard))
        return self.endings[-1]


def _binding(
    bind: Any = None, broadcast: Any = False, interface: Any = "", tun: Any = ""
) -> Binding:
    if isinstance(bind, str):
        bind = int(bind) if bind.isdecimal() else parse_address(bind, 0)
    if bind is None or isinstance(bind, int):
        bind = Address("", bind or 0)
    if not isinstance(bind, Address) or not 0 <= bind.port <= 0xFFFF:
        raise EvaluationError(f'bind takes a port number or "host:port", not {show(bind)}')
    return Binding(bind.host, bind.port, bool(broadcast), str(interface or ""), str(tun or ""))
