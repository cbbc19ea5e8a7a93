"""A network of a loaded script. It is lowered when checked, and compiled when it first runs."""

import ast
import re
from bisect import bisect_right
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from protest.codec import Format
from protest.expressions import Expression, nodes
from protest.language import syntax
from protest.language.assignments import assigned_by, changed_by, names_in
from protest.language.lowering import Lowering
from protest.language.program import Block, Code, Site, Variables
from protest.language.scope import Scope
from protest.model.errors import did_you_mean

if TYPE_CHECKING:
    from protest.language.modules import Module

_Written = syntax.Network


class Network:
    def __init__(self, module: "Module", written: _Written) -> None:
        self.module = module
        self.syntax = written
        self.name = written.name.text
        self.is_test = written.is_test
        self.file = module.source.name
        self.line = module.source.line_at(written.name.offset)
        self.parameters = {each.name.text: each.default for each in written.parameters}
        self.each_names = [name for each in written.each for name in names_in(each.target)]
        self._evaluators: dict[ast.expr, Block] = {}

    @cached_property
    def arguments(self) -> list[syntax.Parameter]:
        """What a `push` may give: the parameters, and a value for each `each` variable."""
        each = [syntax.Parameter(syntax.Word(name, 0), None) for name in self.each_names]
        return [*self.syntax.parameters, *each]

    @cached_property
    def _statements(self) -> list[syntax.Statement]:
        return syntax.statements_of(self.syntax)

    @cached_property
    def variables(self) -> frozenset[str]:
        tests = [arc.test for arc in syntax.arcs_of(self.syntax)]
        tests += [each.test for each in self._statements if isinstance(each, syntax.Expect)]
        assigned = (name for statement in self._statements for name in assigned_by(statement))
        bound = (test.binds.text for test in tests if test.binds)
        return frozenset([*self.parameters, *self.each_names, *assigned, *bound])

    @cached_property
    def timers(self) -> frozenset[str]:
        starts = (each for each in self._statements if isinstance(each, syntax.Start))
        return frozenset(start.timer.name.text for start in starts)

    def new_scope(self) -> Scope:
        changed = {name for statement in self._statements for name in changed_by(statement)}
        return Scope(self.module, self.variables, changed & self.variables, running=True)

    @cached_property
    def lowered(self) -> Lowering:
        return Lowering(self)

    @cached_property
    def code(self) -> Code:
        self.lowered.blocks.compile(self.file, self.module.namespace)
        return self.lowered.code

    @cached_property
    def _state_starts(self) -> list[tuple[int, str]]:
        """The first line of each state, and of each part that is none."""
        written, line_at = self.syntax, self.module.source.line_at
        starts = [(line_at(state.name.offset), state.name.text) for state in written.states]
        outside: list[syntax.Arc | syntax.Statement] = [*written.anywhere, *written.cleanup]
        return sorted([(0, ""), *starts, *((line_at(part.offset), "") for part in outside)])

    def site(self, line: int) -> Site:
        index = bisect_right(self._state_starts, line, key=lambda start: start[0]) - 1
        return Site(self.file, line, self.name, self._state_starts[index][1] or f"line {line}")

    def evaluate(
        self, expression: Expression, machine: Any, variables: Variables, sees: Iterable[str]
    ) -> Any:
        """The value of an expression outside the blocks, which may use the variables in `sees`."""
        if isinstance(expression.tree, ast.Constant):
            return expression.tree.value
        if expression.tree not in self._evaluators:
            value = Scope(self.module, sees, running=True).translate(expression)
            function = nodes.at_line(ast.Lambda(nodes.parameters("mv"), value), expression.line)
            self._evaluators[expression.tree] = self.module.evaluate(function)
        return self._evaluators[expression.tree](machine, variables)

    def bind(self, machine: Any, arguments: Mapping[str, Any]) -> Variables:
        """The first variables of an activation: its arguments, and the defaults of the rest."""
        variables, earlier = dict(arguments), list[str]()
        for name, default in self.parameters.items():
            if default and name not in variables:
                variables[name] = self.evaluate(default, machine, variables, earlier)
            earlier.append(name)
        return variables

    def port_format(self, port: syntax.Port) -> Format | None:
        return self.module.formats.get(port.format.text) if port.format else self.module.format

    @cached_property
    def reachable(self) -> list["Network"]:
        """This network and all that it may push."""
        found = {self: None}
        pending = [self]
        while pending:
            for _, pushed in pending.pop().lowered.pushes:
                if pushed not in found:
                    found[pushed] = None
                    pending.append(pushed)
        return list(found)

    def has_flag(self, flag: str) -> bool:
        """Whether this network, or one that it may push, is `exclusive` or `disruptive`."""
        return any(flag in network.syntax.flags for network in self.reachable)

    @cached_property
    def has_fixed_port(self) -> bool:
        """Whether it may bind a port that no other case can hold at the same time."""
        ports = (port for network in self.reachable for port in network.syntax.ports)
        binds = (
            value.tree for port in ports for name, value in port.options if name.text == "bind"
        )
        spelt = (str(getattr(tree, "value", "")) for tree in binds)
        return not all(re.fullmatch(r"(0|.*:0|[\d.]*\.\d+)", text) for text in spelt)

    def calls(self, function: str) -> bool:
        return any(function in network.lowered.scope.called for network in self.reachable)

    def check_header(self) -> None:
        """Report the mistakes in what is evaluated before the network starts."""
        written, seen = self.syntax, list[str]()
        for name, default in self.parameters.items():
            if default:
                Scope(self.module, seen, running=True).translate(default)
            seen.append(name)
        for each in written.each:
            Scope(self.module, seen).translate(each.items)
            seen += names_in(each.target)
            if not isinstance(each.target.tree, ast.Name) and len(
                getattr(each.target.tree, "elts", [None])
            ) != len(names_in(each.target)):
                mistake = each.target.problem(each.target.tree, "expected plain names here")
                self.module.problems.append(mistake)
        if written.limit:
            Scope(self.module, seen).translate(written.limit)
        declared = set()
        for port in written.ports:
            if port.name.text in declared:
                self.module.report(port.name, f"there is already a port '{port.name.text}'")
            declared.add(port.name.text)
            for _, value in port.options:
                Scope(self.module, seen, running=True).translate(value)

    def check_ports(self, *, is_root: bool) -> None:
        """Report ports that nothing declares. Unless it is a root, a caller may declare them."""
        pending = [(self, frozenset({syntax.DEFAULT_PORT}))]
        visited = set(pending)
        while pending:
            network, inherited = pending.pop()
            ports = inherited.union(port.name.text for port in network.syntax.ports)
            for word in network.lowered.scope.ports:
                if word.text not in ports and ((hint := did_you_mean(word.text, ports)) or is_root):
                    advice = hint or f"; declare it with: port {word.text}"
                    network.module.report_unknown(word, f"unknown port '{word.text}'{advice}")
            callees = {
                (pushed, ports) for _, pushed in network.lowered.pushes if not pushed.is_test
            }
            if is_root:
                pending += callees - visited
                visited |= callees
