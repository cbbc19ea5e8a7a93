"""A system of a loaded script: networks joined by links, and what is claimed of them."""

import ast
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from protest.expressions import Expression, nodes
from protest.language import syntax
from protest.language.formulas import Formula, read_formula
from protest.language.liveness import expressions_in
from protest.language.networks import Network
from protest.language.scope import signature_mismatch
from protest.language.system_scope import Sight, SystemScope
from protest.model.errors import SourceError, did_you_mean

if TYPE_CHECKING:
    from protest.language.modules import Module

_REFUSED = {
    **dict.fromkeys(["now", "arrival", "unix_time"], "a system has no clock"),
    **dict.fromkeys(["spawn", "read_file", "write_file"], "a system has no processes or files"),
    "serial_number": "count in a variable instead",
}


class Reading:
    """An expression of a system. It is given the system's values, and `str` of each sight."""

    def __init__(self, system: "System", expression: Expression, scope: SystemScope) -> None:
        self.expression = expression
        self._module = system.module
        self._value = scope.translate(expression)
        self.sights = tuple(scope.sights)

    @cached_property
    def evaluate(self) -> Any:
        function = ast.Lambda(nodes.parameters("v"), self._value)
        return self._module.evaluate(nodes.at_line(function, self.expression.line))


class Claim(NamedTuple):
    written: syntax.Claim
    formula: Formula
    readings: dict[Formula, Reading]
    is_abstract: bool
    """It speaks of the abstraction, and carries over from there."""


Arguments = dict[str, Reading]


class System:
    """Its attributes are complete once `check` has found no mistake."""

    def __init__(self, module: "Module", written: syntax.System) -> None:
        self.module = module
        self.syntax = written
        self.name = written.name.text
        self.file = module.source.name
        self.line = module.source.line_at(written.name.offset)
        self.defaults: dict[str, Reading | None] = {}
        self.values: dict[str, Reading] = {}
        self.arguments: dict[str, Arguments] = {}
        self.links: list[dict[str, Reading | None]] = []
        self.claims: list[Claim] = []
        self.abstract: System | None = None
        self.abstract_arguments: Arguments = {}
        self.mapping: dict[Sight, Reading] = {}

    @cached_property
    def parties(self) -> dict[str, Network]:
        named = ((name.text, _called(value).name.text) for name, value in self.syntax.members)
        return {name: self.module.networks[n] for name, n in named if n in self.module.networks}

    def check(self) -> None:
        written, known = self.syntax, list[str]()
        for parameter in written.parameters:
            default = parameter.default
            self.defaults[parameter.name.text] = self._optional(default, known)
            known.append(parameter.name.text)
        self._check_members(known)
        for link in written.links:
            self._check_link(link, known)
        for name in written.patient:
            self._party(name)
        if written.abstraction:
            self._check_abstraction(written.abstraction, known)
        for claim in written.claims:
            try:
                self.claims.append(self._claim(claim, known))
            except SourceError as error:
                self.module.problems += error.problems

    def _reading(
        self, expression: Expression, known: list[str], parties: dict[str, Network] | None = None
    ) -> Reading:
        return Reading(self, expression, SystemScope(self.module, known, parties or {}))

    def _optional(self, expression: Expression | None, known: list[str]) -> Reading | None:
        return self._reading(expression, known) if expression else None

    def _check_members(self, known: list[str]) -> None:
        taken = set(known)
        known += self.parties  # as an argument, a party stands for its address
        for name, value in self.syntax.members:
            if name.text in taken:
                self.module.report(name, f"'{name.text}' is already defined in this system")
            taken.add(name.text)
            call = _called(value)
            if network := self.module.networks.get(call.name.text):
                self.arguments[name.text] = self._arguments(call, network.arguments, known)
                network.check_ports(is_root=True)
                for each in network.reachable:
                    _refuse_the_world(each.module, each.syntax, set())
            else:
                self.values[name.text] = self._reading(value, known)
                known.append(name.text)
        if not self.parties and not self.module.problems:
            self.module.report(self.syntax.name, "this system has no party; write NAME = NETWORK()")

    def _arguments(
        self, call: syntax.Call, parameters: list[syntax.Parameter], known: list[str]
    ) -> Arguments:
        named = {word.text: value for word, value in call.keywords}
        if mistake := signature_mismatch(
            call.name.text, parameters, len(call.positional), [*named]
        ):
            self.module.report(call.name, mistake)
        given = dict(zip((each.name.text for each in parameters), call.positional, strict=False))
        return {name: self._reading(value, known) for name, value in (given | named).items()}

    def _party(self, name: syntax.Word) -> Network | None:
        if name.text not in self.parties and not (
            name.text in self.values and self.module.problems
        ):
            hint = did_you_mean(name.text, self.parties)
            self.module.report_unknown(name, f"unknown party '{name.text}'{hint}")
        return self.parties.get(name.text)

    def _check_link(self, link: syntax.Link, known: list[str]) -> None:
        for party, port in link.ends:
            if (network := self._party(party)) and port and port.text not in ports_of(network):
                hint = did_you_mean(port.text, ports_of(network))
                self.module.report(port, f"{network.name} has no port '{port.text}'{hint}")
        (first, _), (second, _) = link.ends
        earlier = self.syntax.links[: len(self.links)]
        if first.text == second.text:
            self.module.report(second, "a link joins two different parties")
        elif any(_spelt_ends(each) == _spelt_ends(link) for each in earlier):
            self.module.report(first, "these two are linked already; a link carries both ways")
        options = link.options.items()
        self.links.append({name: self._optional(value, known) for name, value in options})

    def _check_abstraction(self, written: syntax.Abstraction, known: list[str]) -> None:
        name = written.call.name
        abstract = self.abstract = self.module.systems.get(name.text)
        if abstract is None:
            hint = did_you_mean(name.text, self.module.systems)
            self.module.report_unknown(name, f"unknown system '{name.text}'{hint}")
            return
        if abstract.syntax.abstraction:
            self.module.report(name, f"{name.text} has an abstraction itself; name that one")
        for party in abstract.parties.keys() & self.parties.keys():
            self.module.report(name, f"both systems have a party '{party}'; rename one")
        self.abstract_arguments = self._arguments(written.call, abstract.syntax.parameters, known)
        for target, value in written.mapping:
            problems = len(self.module.problems)
            sights = self._reading(target, known, abstract.parties).sights
            if [*map(str, sights)] == [ast.unparse(target.tree)] and sights[0] not in self.mapping:
                self.mapping[sights[0]] = self._reading(value, known, self.parties)
            elif len(self.module.problems) == problems:
                mistake = f"expected PARTY.VARIABLE of {name.text} here, each once"
                self.module.problems.append(target.problem(target.tree, mistake))

    def _claim(self, written: syntax.Claim, known: list[str]) -> Claim:
        def mistake(message: str) -> SourceError:
            return SourceError(written.condition.problem(written.condition.tree, message))

        formula = read_formula(written.condition)
        if written.kind == "invariant":
            if formula.operator:
                raise mistake("an invariant speaks of one state; write this as a property")
            formula = Formula("AG", (formula,))
        parties = self.parties | (self.abstract.parties if self.abstract else {})
        readings = {f: self._reading(f.leaf, known, parties) for f in formula.leaves() if f.leaf}
        sights = {sight for reading in readings.values() for sight in reading.sights}
        is_abstract = any(sight.party not in self.parties for sight in sights)
        if is_abstract and not formula.is_universal():
            raise mistake(
                "only universal properties carry over from an abstraction, and this one is "
                "existential: a path of the abstract system need not exist in the concrete one"
            )
        for sight in sorted(sights - self.mapping.keys()) if is_abstract else ():
            raise mistake(f"a property of the abstraction reads only what is mapped, not {sight}")
        return Claim(written, formula, readings, is_abstract)

    def sights(self) -> set[Sight]:
        """All that its own claims and its mapping read."""
        readings = [
            r for each in self.claims if not each.is_abstract for r in each.readings.values()
        ]
        return {sight for each in (*readings, *self.mapping.values()) for sight in each.sights}


def ports_of(network: Network) -> list[str]:
    declared = (port.name.text for each in network.reachable for port in each.syntax.ports)
    return [*dict.fromkeys([syntax.DEFAULT_PORT, *declared])]


def _spelt_ends(link: syntax.Link) -> set[tuple[str, str]]:
    return {(party.text, port.text if port else "") for party, port in link.ends}


def _called(value: Expression) -> syntax.Call:
    """`name` or `name(arguments)`; for any other expression, a call with no name."""
    match value.tree:
        case ast.Name(id=name):
            return syntax.Call(syntax.Word(name, value.offset), [], [])
        case ast.Call(ast.Name(id=name), positional, keywords):
            named = [
                (syntax.Word(each.arg or "**", value.offset_of(each)), value.part(each.value))
                for each in keywords
            ]
            return syntax.Call(
                syntax.Word(name, value.offset), [*map(value.part, positional)], named
            )
    return syntax.Call(syntax.Word("", value.offset), [], [])


def _modules(module: "Module") -> Iterator["Module"]:
    yield module
    for imported in module.imports:
        yield from _modules(imported)


def _refuse_the_world(module: "Module", part: Any, followed: set[int]) -> None:
    """Report each call that needs a clock, a process or a file, in called functions too."""
    for expression in expressions_in(part):
        for node in ast.walk(expression.tree):
            name = getattr(node.func, "id", "") if isinstance(node, ast.Call) else ""
            function = module.definitions.get(name)
            if isinstance(function, syntax.Function) and id(function) not in followed:
                followed.add(id(function))
                home = next(m for m in _modules(module) if m.source is function.body.source)
                _refuse_the_world(home, function, followed)
            elif name in _REFUSED and function is None and isinstance(node, ast.Call):
                mistake = f"{name}() is refused in a network that is verified: {_REFUSED[name]}"
                module.problems.append(expression.problem(node, mistake))
