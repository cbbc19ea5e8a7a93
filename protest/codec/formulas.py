"""The expressions of a format: what their names mean, and what each one reads."""

import ast
from collections.abc import Collection, Iterable

from protest.codec.document import Node
from protest.codec.shapes import (
    Anything,
    Formula,
    Layout,
    Nested,
    Octets,
    Ref,
    Repeated,
    Shape,
    unsized,
    within,
)
from protest.expressions import Translator, nodes, parse_expression
from protest.model.errors import Problem, did_you_mean

_PLACES = ("offset", "remaining", "peek", "before", "packet")
_LAST_ITEM = ("previous", "item", "last", "it", "_")
_MEASURES = {"sizeof": "size", "bytesof": "bytes"}
PREVIOUS = Ref("previous")
LAST = Ref("last")
"""The item just read, in the condition of a list."""


def param_variable(name: str) -> str:
    return Ref("param", name).variable


class FormulaReader(Translator):
    """Translates the formulas of one record."""

    def __init__(
        self,
        problems: list[Problem],
        layout: Layout,
        params: Collection[str],
        enums: dict[str, dict[str, int]],
        layouts: Collection[str],
    ) -> None:
        super().__init__(problems)
        self.layout = layout
        self.params = params
        self.enums = enums
        self.layouts = layouts
        self.loops = False
        self.parent_reads: list[tuple[Ref, Problem]] = []
        self.reads_item_itself = False
        self._refs: set[Ref] = set()
        self._visible: Collection[str] = ()
        self._item: Shape | None = None

    def read(self, node: Node, visible: Collection[str], item: Shape | None = None) -> Formula:
        """`visible` are the fields known by then; `item` is given for the condition of a list."""
        text = node.scalar("an expression")
        expression = parse_expression(text.strip(), node.source, node.offset + node.quoted)
        self._refs, self._visible, self._item = set(), visible, item
        self.reads_item_itself = False
        tree = self.translate(expression)
        parts = list(ast.walk(tree))
        self.loops |= any(isinstance(part, ast.Name) and part.id == "_step" for part in parts)
        may_decline = any(isinstance(part, ast.Constant) and part.value is None for part in parts)
        return Formula(expression, tree, frozenset(self._refs), may_decline)

    def known_names(self) -> Iterable[str]:
        return [*self.layout.fields, *self.params, *_PLACES, *_MEASURES, "previous", "parent"]

    def resolve_name(self, node: ast.Name) -> ast.expr | None:
        name = node.id
        if name in self._visible:
            return self._use(Ref("value", name))
        if self._item and isinstance(item := unsized(self._item), Nested):  # noqa: SIM102
            if name in item.layout.fields:
                return nodes.attribute(self._use(LAST), name)
        if name in self.params:
            return nodes.name(param_variable(name))
        if last := self._previous(node):
            self.reads_item_itself = True
            return self._use(last)
        if name in _PLACES:
            return self._use(Ref(name))
        if name in self.layout.fields:
            return self._too_early(node, name)
        if name == "parent":
            return self.report(node, "name a field of the parent, as in parent.length")
        if name == "self":
            return self.report(node, "write sizeof(self) or bytesof(self)")
        if name in ("true", "false"):
            return nodes.constant(name == "true")
        number = self.enum_number(name)
        return None if number is None else nodes.constant(number)

    def enum_number(self, name: str) -> int | None:
        """The number that a name has in the enums, unless they disagree."""
        numbers = {names[name] for names in self.enums.values() if name in names}
        return numbers.pop() if len(numbers) == 1 else None

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        if ref := self._of_parent(node, "value"):
            return self._use(ref)
        match node.value:
            case ast.Name(id=name) if name in self._visible or node.attr.startswith("_"):
                pass
            case ast.Name() as owner if last := self._previous(owner):
                # Before the first item everything counts as 0, so that deltas need no guard.
                held = nodes.attribute(self._use(last), node.attr)
                return ast.IfExp(self._use(last), held, nodes.constant(0))
            case ast.Name(id=name) if node.attr in self.enums.get(name, ()):
                return nodes.constant(self.enums[name][node.attr])
            case ast.Name(id="params") if node.attr in self.params:
                return nodes.name(param_variable(node.attr))
        return super().visit_Attribute(node)

    def resolve_call(self, name: str, node: ast.Call) -> ast.expr | None:
        match name, node.args:
            case "len" | "sizeof", [ast.Name(id="packet")] if "packet" not in self._visible:
                return self._use(Ref("total"))
            case "len", [ast.Name(id=field)] if field in self._visible and field not in self.bound:
                return self._length(field)
            case "sizeof" | "bytesof", [first, *others]:
                total = self._measure(name, first)
                for other in others:
                    total = ast.BinOp(total, ast.Add(), self._measure(name, other))
                return total
            case "decode", [ast.Name(id=layout) as named, data]:
                if layout not in self.layouts:
                    hint = did_you_mean(layout, self.layouts)
                    return self.report(named, f"unknown type '{layout}'{hint}")
                self.loops = True
                return nodes.call("decode_as", nodes.constant(layout), self.visit(data))
            case "peek", []:
                return self._use(Ref("peek"))
            case "peek", [count]:
                return nodes.call("look_ahead", self._use(Ref("ahead")), self.visit(count))
        return None

    def _length(self, name: str) -> ast.expr:
        """The length of text is that of its bytes, since that is what a length field holds."""
        field = self.layout.fields[name]
        shape = unsized(field.shape)
        if not any(isinstance(part, Repeated) for part in within(shape)) and not isinstance(
            shape, Octets | Anything
        ):
            return self._use(Ref("size", name))
        plain = isinstance(shape, Repeated) or shape == Octets(is_text=False)
        function = "len" if plain and not field.when else "length_of"
        return nodes.call(function, self._use(Ref("value", name)))

    def _measure(self, function: str, node: ast.expr) -> ast.expr:
        kind = _MEASURES[function]
        match node:
            case ast.Name(id=name) if name in self._visible:
                return self._use(Ref(kind, name))
            case ast.Name(id=name) if name in self.layout.fields:
                return self._too_early(node, name)
            case ast.Name(id="self"):
                return self._use(Ref(kind))
            case ast.Name(id="before" | "packet"):
                return nodes.call("len", self.visit(node)) if kind == "size" else self.visit(node)
            case ast.Attribute() if ref := self._of_parent(node, kind):
                return self._use(ref)
        hint = did_you_mean(node.id, self.layout.fields) if isinstance(node, ast.Name) else ""
        return self.report(node, f"{function}() takes a field of {self.layout.name}{hint}")

    def _of_parent(self, node: ast.Attribute, kind: str) -> Ref | None:
        up, owner = 1, node.value
        while isinstance(owner, ast.Attribute) and owner.attr == "parent":
            up, owner = up + 1, owner.value
        if not (isinstance(owner, ast.Name) and owner.id == "parent") or "parent" in self._visible:
            return None
        ref = Ref(kind, node.attr, up)
        self.parent_reads.append((ref, self._expression.problem(node, "")))
        return ref

    def _previous(self, node: ast.Name) -> Ref | None:
        if node.id in self.bound:
            return None
        if self._item and node.id in _LAST_ITEM:
            return LAST
        return PREVIOUS if node.id == "previous" else None

    def _too_early(self, node: ast.expr, name: str) -> ast.expr:
        return self.report(node, f"'{name}' is not read yet; only 'computed' may look ahead")

    def _use(self, ref: Ref) -> ast.expr:
        self._refs.add(ref)
        return nodes.name(ref.variable)
