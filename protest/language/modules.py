"""A loaded script: its formats, imports, constants, functions and networks."""

import ast
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

from protest.codec import Format
from protest.expressions import (
    EVALUATION_FAULTS,
    Budget,
    Expression,
    explain_fault,
    nodes,
    runtime_namespace,
)
from protest.expressions.display import kind_of
from protest.language import syntax, variables
from protest.language.networks import Network
from protest.language.parser import parse_script
from protest.language.scope import Scope
from protest.model.addresses import Address, parse_address
from protest.model.errors import (
    EvaluationError,
    Problem,
    SourceError,
    UsageError,
    Violation,
    did_you_mean,
)
from protest.model.messages import Malformed, Message, Record
from protest.model.sources import Source

if TYPE_CHECKING:
    from protest.language.systems import System

BUDGET = Budget()
"""Shared by all scripts, since one runs at a time."""


class Surroundings(Protocol):
    """What a script can name. Each method raises UsageError or SourceError."""

    def module(self, name: str) -> "Module": ...

    def format(self, name: str, params: dict[str, Any]) -> Format: ...

    def setting(self, name: str, default: Any) -> Any:
        """The value of a `param`."""


def _address(value: Any) -> Address:
    if isinstance(value, Address):
        return value
    if isinstance(value, str):
        return parse_address(value)
    raise EvaluationError(f'expected an address or the text "host:port", not {kind_of(value)}')


class Module:
    """Mistakes are added to `problems`; nothing may run unless `check` leaves that empty."""

    def __init__(self, source: Source, surroundings: Surroundings, problems: list[Problem]) -> None:
        script = parse_script(source, problems)
        self.source = source
        self.problems = problems
        self.unread_words = script.unread_words
        self.lacks_a_format = "format" in self.unread_words
        """A format did not load, so unknown messages are not worth reporting."""
        self.definitions: dict[str, syntax.Constant | syntax.Function | syntax.Network] = {}
        self.networks: dict[str, Network] = {}
        self.own_networks: list[Network] = []
        self.systems: dict[str, System] = {}
        self.own_systems: list[System] = []
        self.parameters: list[syntax.Constant] = []
        self.imports: list[Module] = []
        self.formats: dict[str, Format] = {}
        self.format: Format | None = None
        """The format of the default port."""
        self.namespace = runtime_namespace(BUDGET)
        self.namespace |= {f"_{helper.__name__}": helper for helper in variables.HELPERS}
        self.namespace["_address"] = _address
        self._records: dict[str, tuple[Format, type[Record]]] = {}
        self._surroundings = surroundings
        self._define_all(script.definitions)

    def _define_all(self, definitions: list[syntax.Definition]) -> None:
        uses = [each.call for each in definitions if isinstance(each, syntax.UseFormat)]
        for definition in definitions:
            if isinstance(definition, syntax.Import):
                self._import(definition)
            elif isinstance(definition, syntax.System):
                self._system(definition)
            elif not isinstance(definition, syntax.UseFormat):
                self._declare(definition.name, definition)
                if isinstance(definition, syntax.Network):
                    self.own_networks.append(Network(self, definition))
                    self.networks[definition.name.text] = self.own_networks[-1]
        # A format with arguments may need the constants above it, so it waits for its turn.
        for use in uses:
            if not use.keywords:
                self._use_format(use)
        named = {use.name.text for use in uses}
        for port in (port for network in self.own_networks for port in network.syntax.ports):
            if port.format and port.format.text not in named:
                self._use_format(syntax.Call(port.format, [], []))
        for definition in definitions:
            if isinstance(definition, syntax.UseFormat) and definition.call.keywords:
                self._use_format(definition.call)
            elif isinstance(definition, syntax.Constant):
                self._constant(definition)
            elif isinstance(definition, syntax.Function):
                self._function(definition)
        inherited = next((module.format for module in self.imports if module.format), None)
        self.format = self.formats.get(uses[0].name.text) if uses else inherited

    @cached_property
    def all_parameters(self) -> dict[str, syntax.Constant]:
        """The `param` lines of this script and of those that it imports."""
        imported = (each for module in self.imports for each in module.all_parameters.values())
        return {each.name.text: each for each in (*imported, *self.parameters)}

    def check(self) -> None:
        for network in self.own_networks:
            network.check_header()
            network.check_ports(is_root=network.is_test or network.name == "alive")
        for system in self.own_systems:
            system.check()

    def _system(self, written: syntax.System) -> None:
        from protest.language.systems import System  # few scripts need it

        if written.name.text in self.systems:
            self.report(written.name, f"there is already a system '{written.name.text}'")
        self.systems[written.name.text] = system = System(self, written)
        self.own_systems.append(system)

    def report(self, word: syntax.Word, message: str) -> None:
        self.problems.append(self.source.problem(word.offset, message))

    def report_unknown(self, word: syntax.Word, message: str) -> None:
        if word.text not in self.unread_words:
            self.report(word, message)

    def _declare(
        self, name: syntax.Word, definition: syntax.Constant | syntax.Function | syntax.Network
    ) -> None:
        if self.definitions.setdefault(name.text, definition) is not definition:
            self.report(name, f"'{name.text}' is already defined in this script")

    def _note_failure(self, name: syntax.Word, error: UsageError | SourceError) -> None:
        if isinstance(error, SourceError):
            self.problems += error.problems
        else:
            self.report(name, str(error))

    def _import(self, statement: syntax.Import) -> None:
        try:
            other = self._surroundings.module(statement.module.text)
        except (UsageError, SourceError) as error:
            self._note_failure(statement.module, error)
            self.unread_words.update(here.text for _, here in statement.names)
            return
        self.imports.append(other)
        for there, here in statement.names:
            if there.text in other.systems:
                self.systems[here.text] = other.systems[there.text]
                if there.text not in other.definitions:
                    continue
            if there.text not in other.definitions:
                if there.text not in other.unread_words:
                    hint = did_you_mean(there.text, other.definitions)
                    self.report(there, f"{statement.module.text} has no '{there.text}'{hint}")
                self.unread_words.add(here.text)
                continue
            self._declare(here, other.definitions[there.text])
            if there.text in other.networks:
                self.networks[here.text] = other.networks[there.text]
            self.namespace[f"global_{here.text}"] = other.namespace.get(f"global_{there.text}")

    def _use_format(self, use: syntax.Call) -> None:
        if use.positional:
            self.report(use.name, "name each parameter, as in format radius(secret=...)")
        params = {name.text: self._static_value(value) for name, value in use.keywords}
        try:
            loaded = self._surroundings.format(use.name.text, params)
        except (UsageError, SourceError) as error:
            self._note_failure(use.name, error)
            self.lacks_a_format = True
            return
        self.formats[use.name.text] = loaded
        self.__dict__.pop("field_names", None)
        for name, record in (loaded.types | loaded.messages).items():
            for spelling in (name, f"{use.name.text}.{name}"):
                self._records.setdefault(spelling, (loaded, record))
                self.namespace.setdefault(f"global_{spelling}", record)

    def _constant(self, constant: syntax.Constant) -> None:
        value = self._static_value(constant.value)
        if constant.settable:
            self.parameters.append(constant)
            value = self._surroundings.setting(constant.name.text, value)
        self.namespace[f"global_{constant.name.text}"] = value

    def _function(self, function: syntax.Function) -> None:
        scope, names = Scope(self), [parameter.name.text for parameter in function.parameters]
        defaults = [scope.translate(each.default) for each in function.parameters if each.default]
        with scope.binding(names):
            body = nodes.all_of([nodes.call("_step"), scope.translate(function.body)])
        parameters = nodes.parameters([f"local_{name}" for name in names], defaults)
        value = self._settled(ast.Lambda(parameters, body), function.body)
        self.namespace[f"global_{function.name.text}"] = value

    def _static_value(self, expression: Expression) -> Any:
        return self._settled(Scope(self).translate(expression), expression)

    def _settled(self, value: ast.expr, written: Expression) -> Any:
        BUDGET.renew()
        try:
            return self.evaluate(nodes.at_line(value, written.line))
        except (*EVALUATION_FAULTS, Violation) as error:
            cause = explain_fault(error)
            if isinstance(error, NameError):
                cause = f"'{str(error.name).removeprefix('global_')}' is defined further down"
            # After another mistake, this one may only be its echo.
            if not self.problems:
                self.problems.append(written.problem(written.tree, cause))
            return None

    def evaluate(self, value: ast.expr) -> Any:
        if isinstance(value, ast.Constant):
            return value.value
        nodes.execute([nodes.assign("result", value)], self.source.name, self.namespace)
        return self.namespace.pop("result")

    def find_record(self, name: str) -> type[Record] | None:
        return self._records[name][1] if name in self._records else None

    def is_message(self, name: str) -> bool:
        return issubclass(self.find_record(name) or Record, Message)

    def record_names(self) -> list[str]:
        return list(self._records)

    @cached_property
    def field_names(self) -> frozenset[str]:
        """Every field that a value here can have; empty if that cannot be known."""
        if self.lacks_a_format or not self.formats:
            return frozenset()
        own = (each.field_names for each in self.formats.values())
        return frozenset[str]().union(*own, *(module.field_names for module in self.imports))

    def field_mistake(self, record: str, field: str, value: ast.expr) -> str | None:
        """What is wrong with `record(field=value)` as a pattern or a value, if anything."""
        format, known = self._records.get(record, (None, Malformed))
        fields = self.field_names if record == "any" else known._fields
        if field not in fields:
            return f"{record} has no field '{field}'{did_you_mean(field, fields)}"
        if format and isinstance(value, ast.Constant) and value.value is not None:
            return format.check_literal(known._name, field, value.value)
        return None
