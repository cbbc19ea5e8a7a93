"""Lowering a network's statements and states to blocks, and checking them on the way.

Statements that wait end their block. An `if` or a loop stays Python's own unless it holds one.
"""

import ast
from typing import TYPE_CHECKING

from protest.expressions import Expression, nodes
from protest.expressions.nodes import LOAD, STORE, call, constant
from protest.language import syntax
from protest.language.arcs import lower_test
from protest.language.assignments import lower_assign, lower_delete, store
from protest.language.blocks import Blocks
from protest.language.program import Arc, Code, State, Waiting
from protest.language.scope import machine, signature_mismatch, variable
from protest.model.errors import did_you_mean
from protest.model.verdicts import Verdict

if TYPE_CHECKING:
    from protest.language.networks import Network

_WAITING = (syntax.Expect, syntax.Silence, syntax.Wait, syntax.Push)
_DEEPEST_LOOP = 16  # Python refuses to compile many more


class Lowering:
    def __init__(self, network: "Network") -> None:
        self.network = network
        self.module = network.module
        self.scope = network.new_scope()
        self.blocks = Blocks()
        self.code = Code()
        self.states: dict[str, State] = {}
        self.pushes: list[tuple[syntax.Word, Network]] = []
        self._body: list[ast.stmt] = []
        self._line = network.line
        self._loops: list[tuple[ast.stmt, ast.stmt]] = []
        """What `break` and `continue` mean in each open loop."""
        self._anywhere: list[Arc] = []
        self._unfinished: list[tuple[State, list[Arc], list[Arc], str | None]] = []
        self._in_cleanup = False
        self._lower_network(network.syntax)

    def _lower_network(self, network: syntax.Network) -> None:
        for written in network.states:
            if written.name.text in self.states:
                self.module.report(written.name, f"there is already a state '{written.name.text}'")
            state = State(self.network.site(self._line_of(written.name.offset)), Waiting.STATE)
            state.may_idle, state.takes_any = written.may_idle, written.takes_any
            self.states[written.name.text] = state
        self._begin(self.code, "entry")
        self._statements(network.entry)
        if network.states:
            self._Goto(syntax.Goto(0, network.states[0].name))
        else:
            self._return(machine("pop", self._site(), constant(None)))
        for written in network.states:
            arcs = [self._arc(arc) for arc in written.arcs]
            self._unfinished.append((self.states[written.name.text], arcs, self._anywhere, None))
        self._anywhere += [self._arc(arc) for arc in network.anywhere]
        for arc in self._anywhere:
            arc.anywhere = True
        if network.cleanup:
            self._anywhere, self._in_cleanup = [], True
            self._begin(self.code, "cleanup")
            self._statements(network.cleanup)
            self._return(machine("end_cleanup"))
        for state, own, anywhere, quiet_port in self._unfinished:
            state.set_arcs(own, anywhere, quiet_port)

    def arcs(self) -> list[Arc]:
        """Each arc and `expect`, in written order, but for those that are failures."""
        arcs = {arc for _, own, anywhere, _ in self._unfinished for arc in (*own, *anywhere)}
        return sorted((arc for arc in arcs if not arc.fails), key=lambda arc: arc.site.line)

    def _arc(self, written: syntax.Arc) -> Arc:
        self._line = self._line_of(written.offset)
        arc = self._test(written.test)
        arc.stays = isinstance(written.next, syntax.Stay)
        arc.fails = isinstance(written.next, syntax.End) and written.next.verdict is Verdict.FAIL
        self._begin(arc, "action")
        self._statements([*written.actions, written.next])
        return arc

    def _test(self, test: syntax.Test) -> Arc:
        if isinstance(test.kind, syntax.Timeout):
            self._check_timer(test.kind.timer.name)
        return lower_test(test, self.network.site(self._line), self.scope, self.blocks)

    def _statements(self, statements: list[syntax.Statement]) -> None:
        for statement in statements:
            self._line = self._line_of(statement.offset)
            getattr(self, f"_{type(statement).__name__}")(statement)

    def _line_of(self, offset: int) -> int:
        return self.module.source.line_at(offset)

    def _begin(self, owner: object, attribute: str) -> None:
        block = self.blocks.new(self._line)
        self.blocks.link(owner, attribute, block)
        self._body = block.body

    def _emit(self, *statements: ast.stmt) -> None:
        self._body += [nodes.at_line(statement, self._line) for statement in statements]

    def _do(self, method: str, *arguments: ast.expr) -> None:
        self._emit(ast.Expr(machine(method, self._site(), *arguments)))

    def _return(self, value: ast.expr) -> None:
        self._emit(ast.Return(value))

    def _site(self) -> ast.expr:
        return self.blocks.refer(self.network.site(self._line))

    def _value(self, expression: Expression | None) -> ast.expr:
        return self.scope.translate(expression) if expression else constant(None)

    def _port(self, port: syntax.Word | None) -> str:
        if port:
            self.scope.ports.append(port)
        return port.text if port else syntax.DEFAULT_PORT

    def _mistake(self, offset: int, message: str) -> None:
        self.module.problems.append(self.module.source.problem(offset, message))

    def _Assign(self, statement: syntax.Assign) -> None:
        self._emit(*lower_assign(self.scope, statement))

    def _Delete(self, statement: syntax.Delete) -> None:
        self._emit(*lower_delete(self.scope, statement.target))

    def _Evaluate(self, statement: syntax.Evaluate) -> None:
        self._emit(ast.Expr(self._value(statement.call)))

    def _Pass(self, statement: syntax.Pass) -> None:
        self._emit(ast.Pass())

    def _If(self, statement: syntax.If) -> None:
        outer, ends = self._body, []
        for branch in statement.branches:
            otherwise: list[ast.stmt] = []
            if branch.condition:
                self._line = branch.condition.line
                test = ast.If(self.scope.condition(branch.condition), [ast.Pass()], otherwise)
                self._emit(test)
                self._body = test.body
            self._statements(branch.body)
            ends.append(self._body)
            self._body = otherwise
        self._body = outer
        if _waits([statement]):
            join = self.blocks.new(self._line)
            for end in [*ends, outer]:
                end.append(ast.Return(nodes.name(join.name)))
            self._body = join.body

    def _While(self, statement: syntax.While) -> None:
        finished = ast.UnaryOp(ast.Not(), self.scope.condition(statement.condition))
        self._loop(statement, finished, [])

    def _For(self, statement: syntax.For) -> None:
        # The place in the loop is kept in variables, so that it is copied with the machine.
        items, index = f"<items {statement.offset}>", f"<index {statement.offset}>"
        self._emit(
            nodes.assign(variable(items, STORE), call("_sequence", self._value(statement.items))),
            nodes.assign(variable(index, STORE), constant(0)),
        )
        finished = ast.Compare(variable(index), [ast.GtE()], [call("builtin_len", variable(items))])
        item = ast.Subscript(variable(items), variable(index), LOAD)
        advance = ast.AugAssign(variable(index, STORE), ast.Add(), constant(1))
        self._loop(statement, finished, [*store(self.scope, statement.target, item), advance])

    def _loop(
        self, loop: syntax.For | syntax.While, finished: ast.expr, advance: list[ast.stmt]
    ) -> None:
        if len(self._loops) >= _DEEPEST_LOOP:
            self._mistake(loop.offset, f"loops nest deeper than the limit of {_DEEPEST_LOOP}")
        leave: ast.stmt
        repeat: ast.stmt
        if _waits(loop.body):
            head, tail = self.blocks.new(self._line), self.blocks.new(self._line)
            leave, repeat = ast.Return(nodes.name(tail.name)), ast.Return(nodes.name(head.name))
            self._emit(repeat)
            self._body, after = head.body, tail.body
        else:
            leave, repeat = ast.Break(), ast.Continue()
            rounds = ast.While(call("_step"), [], [])
            self._emit(rounds)
            self._body, after = rounds.body, self._body
        self._emit(ast.If(finished, [leave], []), *advance)
        self._loops.append((leave, repeat))
        self._statements(loop.body)
        self._loops.pop()
        self._body.append(repeat)
        self._body = after

    def _Break(self, statement: syntax.Break | syntax.Continue) -> None:
        if self._loops:
            self._body.append(self._loops[-1][isinstance(statement, syntax.Continue)])
        else:
            self._mistake(statement.offset, "this is not inside a loop")

    _Continue = _Break

    def _Send(self, statement: syntax.Send) -> None:
        message, to = self._value(statement.message), self._value(statement.to)
        to = call("_address", to) if statement.to else to
        self._do("send", constant(self._port(statement.port)), message, to)

    def _wait(
        self, kind: Waiting, arcs: list[Arc], duration: Expression | None, port: str | None = None
    ) -> State:
        state = State(self.network.site(self._line), kind)
        self._unfinished.append((state, arcs, self._anywhere, port))
        seconds = [self._value(duration)] if duration else []
        self._return(machine("wait_in", self.blocks.refer(state), *seconds))
        return state

    def _Expect(self, statement: syntax.Expect) -> None:
        arc = self._test(statement.test)
        self._wait(Waiting.EXPECT, [arc], statement.within)
        self._begin(arc, "action")

    def _Silence(self, statement: syntax.Silence) -> None:
        arcs = [self._test(statement.test)] if statement.test else []
        for arc in arcs:
            arc.fails = True
        port = None if arcs else self._port(statement.port)
        self._begin(self._wait(Waiting.SILENCE, arcs, statement.duration, port), "elapsed")

    def _Wait(self, statement: syntax.Wait) -> None:
        self._begin(self._wait(Waiting.WAIT, [], statement.duration), "elapsed")

    def _Ignore(self, statement: syntax.Ignore) -> None:
        self.scope.read = set()
        arc = self._test(statement.test)
        names = constant(tuple(sorted(self.scope.read)))
        self._emit(ast.Expr(machine("ignore", self.blocks.refer(arc), names)))

    def _Push(self, statement: syntax.Push) -> None:
        name, resume = statement.call.name, self.blocks.new(self._line)
        given = [self._value(value) for value in statement.call.positional]
        named = {word.text: self._value(value) for word, value in statement.call.keywords}
        if pushed := self.module.networks.get(name.text):
            self.pushes.append((name, pushed))
            if mistake := signature_mismatch(name.text, pushed.arguments, len(given), [*named]):
                self._mistake(name.offset, mistake)
            names = (parameter.name.text for parameter in pushed.arguments)
            named = dict(zip(names, given, strict=False)) | named
        else:
            hint = did_you_mean(name.text, self.module.networks)
            self.module.report_unknown(name, f"unknown network '{name.text}'{hint}")
        arguments = ast.Dict([*map(constant, named)], [*named.values()])
        how = constant(statement.trying), constant(statement.target is not None)
        callee = self.blocks.refer(pushed)
        self._return(
            machine("push", self._site(), callee, arguments, nodes.name(resume.name), *how)
        )
        self._body = resume.body
        if statement.target:
            returned = nodes.attribute(nodes.name("m"), "returned")
            self._emit(*store(self.scope, statement.target, returned))

    def _Pop(self, statement: syntax.Pop) -> None:
        self._return(machine("pop", self._site(), self._value(statement.value)))

    def _Goto(self, statement: syntax.Goto) -> None:
        name = statement.state
        if self._in_cleanup:
            self._mistake(name.offset, "'finally' cannot go back to a state")
        elif name.text not in self.states:
            hint = did_you_mean(name.text, [*self.states, "stay", "pop"])
            self.module.report_unknown(name, f"unknown state '{name.text}'{hint}")
        self._return(machine("enter", self.blocks.refer(self.states.get(name.text))))

    def _Stay(self, statement: syntax.Stay) -> None:
        self._return(machine("stay"))

    def _Start(self, statement: syntax.Start) -> None:
        name, key = constant(statement.timer.name.text), self._value(statement.timer.key)
        self._do("start", name, key, self._value(statement.duration))

    def _Stop(self, statement: syntax.Stop) -> None:
        timer = statement.timer
        self._check_timer(timer.name)
        self._do(
            "stop", constant(timer.name.text), *([self._value(timer.key)] if timer.key else [])
        )

    def _check_timer(self, name: syntax.Word) -> None:
        if name.text not in self.network.timers:
            hint = did_you_mean(name.text, self.network.timers)
            self.module.report_unknown(name, f"this network starts no timer '{name.text}'{hint}")

    def _Connect(self, statement: syntax.Connect) -> None:
        address = call("_address", self._value(statement.address))
        self._do("connect", constant(self._port(statement.port)), address)

    def _Close(self, statement: syntax.Close) -> None:
        self._do("close", constant(self._port(statement.port)))

    def _Check(self, statement: syntax.Check) -> None:
        condition = self.blocks.refer(statement.condition)
        failed = machine("fail_check", self._site(), condition, self._value(statement.why))
        broken = ast.UnaryOp(ast.Not(), self.scope.condition(statement.condition))
        self._emit(ast.If(broken, [ast.Return(failed)], []))

    def _Remark(self, statement: syntax.Remark) -> None:
        self._do("remark", constant(statement.kind), self._value(statement.text))

    def _End(self, statement: syntax.End) -> None:
        verdict = self.blocks.refer(statement.verdict)
        self._return(machine("end", self._site(), verdict, self._value(statement.why)))


def _waits(statements: list[syntax.Statement]) -> bool:
    return any(isinstance(statement, _WAITING) for statement in syntax.flattened(statements))
