"""What names mean in a script's expressions.

In the code that comes out, `m` is the machine, `v` holds the activation's variables, and
`global_x` is a constant, function or message type of the script.
"""

import ast
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from protest.expressions import Expression, Translator, nodes
from protest.expressions.nodes import LOAD, call, constant
from protest.language import syntax
from protest.model.addresses import Address
from protest.model.errors import did_you_mean
from protest.model.messages import Malformed, Variant

if TYPE_CHECKING:
    from protest.language.modules import Module

MACHINE_FUNCTIONS = {
    "choose": (1, None),
    "fresh_name": (0, 0),
    "serial_number": (0, 0),
    "local": (0, 1),
    "now": (0, 0),
    "random_bytes": (1, 1),
    "random_int": (2, 2),
    "read_file": (1, 1),
    "spawn": (0, 0),
    "unix_time": (0, 1),
    "write_file": (2, 2),
}
"""The built-ins that only a running network has, with the fewest and most unnamed arguments."""

_BUILT_IN_FIELDS = frozenset(
    (
        *Address._fields,
        *Variant._fields,
        *Malformed._fields,
        *("verdict", "reason", "value", "missed"),  # of `try push`
        *("status", "output"),  # of `exited`
    )
)


def variable(name: str, context: ast.expr_context = LOAD) -> ast.Subscript:
    return ast.Subscript(nodes.name("v"), constant(name), context)


def machine(method: str, *arguments: ast.expr) -> ast.Call:
    return call(nodes.attribute(nodes.name("m"), method), *arguments)


class Scope(Translator):
    """`variables` may be read; those in `changed` may hold a private copy (see variables.py)."""

    def __init__(
        self,
        module: "Module",
        variables: Iterable[str] = (),
        changed: Iterable[str] = (),
        running: bool = False,
    ) -> None:
        super().__init__(module.problems)
        self.module = module
        self.variables = frozenset(variables)
        self.changed = frozenset(changed)
        self.running = running
        self.read: set[str] = set()
        self.called: set[str] = set()
        self.ports: list[syntax.Word] = []

    def condition(self, expression: Expression) -> ast.expr:
        self._expression = expression
        return self.inspected(expression.tree)

    def known_names(self) -> Iterable[str]:
        running = ["target", *MACHINE_FUNCTIONS] if self.running else []
        return [*self.variables, *self.module.definitions, *self.module.record_names(), *running]

    def resolve_name(self, node: ast.Name) -> ast.expr | None:
        name = node.id
        if name in self.variables:
            self.read.add(name)
            if name in self.changed:
                return call("_shared", nodes.name("v"), constant(name))
            return variable(name)
        definition = self.module.definitions.get(name)
        if isinstance(definition, syntax.Constant):
            return nodes.name(f"global_{name}")
        if name == "target":
            return self._needs_machine(node, name) or machine("known_target")
        if definition or self.module.find_record(name) or name in MACHINE_FUNCTIONS:
            return self.report(node, f"'{name}' is not a value; write {name}(...)")
        return constant(None) if name in self.module.unread_words else None

    def inspected(self, node: ast.expr) -> ast.expr:
        if isinstance(node, ast.BoolOp):
            return ast.BoolOp(node.op, [self.inspected(value) for value in node.values])
        if isinstance(node, ast.Name) and node.id in self.changed and node.id not in self.bound:
            self.read.add(node.id)
            return variable(node.id)
        return self.visit(node)

    def sliced(self, value: ast.expr, bounds: ast.Slice) -> ast.expr:
        if isinstance(value, ast.Name) and value.id in self.changed:
            return call("_plain", ast.Subscript(self.inspected(value), bounds, LOAD))
        return super().sliced(value, bounds)

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        fields = self.module.field_names
        if fields and node.attr not in fields and node.attr not in _BUILT_IN_FIELDS:
            hint = did_you_mean(node.attr, fields | _BUILT_IN_FIELDS)
            return self.report(node, f"no message has a field '{node.attr}'{hint}")
        return super().visit_Attribute(node)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        match node.func:
            case ast.Attribute(ast.Name(id=owner), name) if self._is_format(owner):
                return self._record(f"{owner}.{name}", node)
        return super().visit_Call(node)

    def _is_format(self, name: str) -> bool:
        return name in self.module.formats and name not in self.variables | self.bound

    def resolve_call(self, name: str, node: ast.Call) -> ast.expr | None:
        definition = self.module.definitions.get(name)
        if isinstance(definition, syntax.Function):
            return self._function(name, definition, node)
        if self.module.find_record(name):
            return self._record(name, node)
        if name in MACHINE_FUNCTIONS:
            return self._needs_machine(node, name) or self._machine_function(name, node)
        if isinstance(definition, syntax.Network):
            return self.report(node, f"'{name}' is a network; write x = push {name}(...)")
        if self.module.lacks_a_format and name[0].isupper():
            return constant(None)
        return constant(None) if name in self.module.unread_words else None

    def _needs_machine(self, node: ast.expr, name: str) -> ast.expr | None:
        if self.running:
            return None
        return self.report(node, f"'{name}' is known only while a network runs, so not here")

    def _function(self, name: str, function: syntax.Function, node: ast.Call) -> ast.expr:
        named = [each.arg or "**" for each in node.keywords]
        spreads = any(isinstance(each, ast.Starred) for each in node.args)
        mismatch = signature_mismatch(name, function.parameters, len(node.args), named)
        if mismatch and not spreads:
            return self.report(node, mismatch)
        translated = self.call_with_arguments(nodes.name(f"global_{name}"), node)
        for each in translated.keywords:
            each.arg = f"local_{each.arg}"
        return translated

    def _record(self, name: str, node: ast.Call) -> ast.expr:
        if not self.module.find_record(name):
            hint = did_you_mean(name, self.module.record_names())
            return self.report(node, f"unknown message '{name}'{hint}")
        if node.args:
            return self.report(node.args[0], f"name the field, as in {name}(field=value)")
        for each in node.keywords:
            if each.arg and (mistake := self.module.field_mistake(name, each.arg, each.value)):
                self.report(each, mistake)
        build = nodes.attribute(nodes.name(f"global_{name}"), "_build")
        return self.call_with_arguments(build, node)

    def _machine_function(self, name: str, node: ast.Call) -> ast.expr:
        self.called.add(name)
        fewest, most = MACHINE_FUNCTIONS[name]
        if len(node.args) < fewest or (most is not None and len(node.args) > most):
            return self.report(node, f"{name}() cannot take {len(node.args)} unnamed arguments")
        function = nodes.attribute(nodes.attribute(nodes.name("m"), "builtins"), name)
        # The line lets the trace say where a choice was made.
        line = constant(self._expression.line)
        if name == "local" and node.args:
            if not isinstance(port := node.args[0], ast.Name):
                return self.report(port, "expected the name of a port here")
            self.ports.append(syntax.Word(port.id, self._expression.offset_of(port)))
            return call(function, line, constant(port.id))
        translated = self.call_with_arguments(function, node)
        translated.args.insert(0, line)
        return translated


def signature_mismatch(
    name: str, parameters: Sequence[syntax.Parameter], unnamed: int, named: Sequence[str]
) -> str | None:
    """What is wrong with the arguments of a call or a push, if anything."""
    names = [parameter.name.text for parameter in parameters]
    if unnamed > len(names):
        return f"too many arguments: {name}({', '.join(names)}) takes {len(names)}"
    for keyword in named:
        if keyword not in names:
            return f"{name} has no parameter '{keyword}'{did_you_mean(keyword, names)}"
        if keyword in names[:unnamed]:
            return f"'{keyword}' is given twice"
    for parameter in parameters[unnamed:]:
        if parameter.default is None and parameter.name.text not in named:
            return f"{name} needs a value for '{parameter.name.text}'"
    return None
