"""Names in a system's expressions: `s.x`, `s.state`, `done(s)`, `result(s)`, `at(s, X)`."""

import ast
from typing import TYPE_CHECKING, NamedTuple

from protest.expressions import nodes
from protest.language.formulas import OPERANDS
from protest.language.networks import Network
from protest.language.scope import Scope, variable
from protest.model.errors import did_you_mean

if TYPE_CHECKING:
    from protest.language.modules import Module

STATE, DONE, RESULT = "<state>", "<done>", "<result>"
"""What a property can ask of a party, beside its variables."""
_PARTY_FUNCTIONS = {"done": DONE, "result": RESULT, "at": STATE}


class Sight(NamedTuple):
    """Something that an expression reads of a party."""

    party: str
    name: str

    def __str__(self) -> str:
        if self.name in (DONE, RESULT):
            return f"{self.name[1:-1]}({self.party})"
        return f"{self.party}.{self.name.strip('<>')}"


class SystemScope(Scope):
    def __init__(self, module: "Module", known: list[str], parties: dict[str, Network]) -> None:
        super().__init__(module, known)
        self._parties = parties
        self.sights: dict[Sight, None] = {}

    def known_names(self) -> list[str]:
        return [*super().known_names(), *((*_PARTY_FUNCTIONS, *OPERANDS) if self._parties else ())]

    def _party(self, node: ast.expr) -> str | None:
        name = getattr(node, "id", None)
        return name if name in self._parties and name not in self.bound else None

    def _sight(self, party: str, name: str) -> ast.expr:
        self.sights[Sight(party, name)] = None
        return variable(str(Sight(party, name)))

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        if (party := self._party(node.value)) is None:
            return super().visit_Attribute(node)
        names = {name for each in self._parties[party].reachable for name in each.variables}
        if node.attr in names or node.attr == "state":
            return self._sight(party, node.attr if node.attr in names else STATE)
        hint = did_you_mean(node.attr, names)
        return self.report(node, f"{self._parties[party].name} has no variable '{node.attr}'{hint}")

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        """A misspelt state must not make a claim true."""
        match node.left:
            case ast.Attribute(owner, "state") if party := self._party(owner):
                is_variable = any(
                    "state" in each.variables for each in self._parties[party].reachable
                )
                for other in () if is_variable else node.comparators:
                    for each in getattr(other, "elts", [other]):
                        if isinstance(each, ast.Constant) and isinstance(each.value, str):
                            self._state(party, each)
        return super().visit_Compare(node)

    def _state(self, party: str, node: ast.expr) -> ast.expr:
        network = self._parties[party]
        states = [state.name.text for each in network.reachable for state in each.syntax.states]
        name = str(getattr(node, "id", None) or getattr(node, "value", ""))
        if name not in states:
            self.report(node, f"{network.name} has no state '{name}'{did_you_mean(name, states)}")
        return nodes.constant(name)

    def resolve_call(self, name: str, node: ast.Call) -> ast.expr | None:
        if name not in _PARTY_FUNCTIONS or not self._parties or name in self.module.definitions:
            return super().resolve_call(name, node)
        party = self._party(node.args[0]) if len(node.args) == 1 + (name == "at") else None
        if party is None or node.keywords:
            shape = "at(PARTY, STATE)" if name == "at" else f"{name}(PARTY)"
            return self.report(node, f"write {shape}, with one of {', '.join(self._parties)}")
        sight = self._sight(party, _PARTY_FUNCTIONS[name])
        if name == "at":
            return ast.Compare(sight, [ast.Eq()], [self._state(party, node.args[1])])
        return sight
