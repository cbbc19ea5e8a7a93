"""Reading the fields of one message or type."""

import ast
import re
from typing import Any

from protest.codec import literals
from protest.codec.declarations import Declarations, Keys, read_endian, read_enum
from protest.codec.document import Node, unknown_keys
from protest.codec.formulas import LAST, FormulaReader
from protest.codec.keys import BUILT_IN_TYPES, CASE_KEYS, FIELD_KEYS, SHAPE_KEYS
from protest.codec.shapes import (
    Anything,
    DnsName,
    Field,
    Formula,
    Layout,
    Nested,
    Number,
    Octets,
    Repeated,
    Shape,
    Sized,
    Switch,
    fixed_bits,
    unsized,
    within,
)
from protest.codec.switches import case_values, formula_by_case
from protest.codec.values import converter
from protest.model.errors import Problem, SourceError, did_you_mean
from protest.model.limits import FIELD_BYTES, SHAPE_DEPTH

_LISTS = ("count", "repeat", "while", "until")
_EXCLUSIVE = (
    ("const", "default", "computed"),
    ("const", "computed", "value"),
    ("size", "prefix"),
    _LISTS,
    ("type", "switch"),
)
_NOT_FOR_VIRTUAL = ("size", "prefix", *_LISTS, "switch", "align")


def _sized_by_constant(shape: Shape, keys: Keys) -> Shape:
    if "const" in keys and isinstance(shape, Octets) and not shape.terminator:
        const = literals.literal(keys["const"], shape, {})
        return Sized(shape, len(const.encode() if shape.is_text else const))
    return shape


def _type_hint(name: str, known: list[str]) -> str:
    if sized := re.fullmatch(r"(\w+) ?[\[(](\w+)[])]", name):
        key = "size" if sized[1] in ("bytes", "string") else "count"
        return f"; write {{type: {sized[1]}, {key}: {sized[2]}}}"
    if as_in_c := re.fullmatch(r"(u|i)(?:int|nt)(\d+)(?:_t)?", name):
        name = as_in_c[1] + as_in_c[2]
    return did_you_mean(name, known)


def _takes_the_rest(field: Field) -> bool:
    match field.shape:
        case Octets(terminator=b"") | Repeated(length=None, more=None):
            return not (field.when or field.value)
    return False


def _depth(shape: Shape) -> int:
    match shape:
        case Sized(inner) | Repeated(inner):
            return 1 + _depth(inner)
        case Switch(cases=cases):
            return 1 + max(map(_depth, cases))
    return 0


class FieldReader:
    def __init__(self, declared: Declarations, layout: Layout, specs: dict[str, Keys]) -> None:
        self.declared = declared
        self.layout = layout
        self.specs = specs
        self.formulas = FormulaReader(
            declared.problems, layout, declared.params, declared.enums, declared.layouts
        )
        self.earlier: set[str] = set()
        self.current = ""
        self.filled_cases: dict[str, dict[int, Keys]] = {}
        """The cases of each field that are constant or computed."""

    def read(self) -> None:
        fields = self.layout.fields
        for name, keys in self.specs.items():
            self.current = name
            try:
                self._read_field(fields[name], keys)
            except SourceError as error:
                self.declared.problems += error.problems
                self.specs[name] = {}  # its other keys would only add noise
            if not fields[name].postponed:
                self.earlier.add(name)
        self._check_reachable()
        # Formulas that may look ahead need the shapes of all fields.
        for name, keys in self.specs.items():
            with self.declared.collecting():
                if "computed" in keys:
                    fields[name].computed = self.formulas.read(keys["computed"], fields)
                if name in self.filled_cases:
                    self._compute_by_case(fields[name], self.filled_cases[name])
                if "check" in keys:
                    fields[name].check = self.formulas.read(keys["check"], fields)

    def _check_reachable(self) -> None:
        greedy = None
        for field in self.layout.fields.values():
            if greedy and fixed_bits(field.shape) and not (field.when or field.value):
                message = (
                    f"'{greedy.name}' takes all the bytes that are left, so '{field.name}' gets "
                    "none; bound it with 'terminator', 'prefix' or 'size', which may use remaining"
                )
                self.declared.problems.append(Problem(greedy.position, message))
                return
            if _takes_the_rest(field):
                greedy = field

    def _read_field(self, field: Field, keys: Keys) -> None:
        self._check_keys(keys, FIELD_KEYS)
        if "when" in keys:
            field.when = self.formulas.read(keys["when"], self.earlier)
        if "value" in keys:
            self._read_virtual(field, keys)
            return
        if not keys:
            raise SourceError(Problem(field.position, "this field needs a 'type'"))
        field.shape = _sized_by_constant(self._shape(keys), keys)
        if _depth(field.shape) > SHAPE_DEPTH:
            field.shape = Anything(True)
            message = f"lists and switches nest at most {SHAPE_DEPTH} deep; declare a type"
            raise SourceError(Problem(field.position, message))
        field.is_constant = "const" in keys
        if "align" in keys:
            field.align = literals.integer(keys["align"], "'align'", range(1, FIELD_BYTES + 1))

    def _read_virtual(self, field: Field, keys: Keys) -> None:
        for key in _NOT_FOR_VIRTUAL:
            if key in keys:
                raise keys[key].key.error(f"a field with 'value' takes no bytes, so no '{key}'")
        field.value = self.formulas.read(keys["value"], self.layout.fields.keys() - {field.name})
        field.postponed = not field.value.own("value", "size", "bytes") <= self.earlier
        if "type" in keys:
            field.shape = self._shape(keys)
        elif "enum" in keys:
            field.shape = Number("varint", enum=self._enum(keys["enum"]))

    def _check_keys(self, keys: Keys, known: dict[str, Any]) -> None:
        if problems := unknown_keys(keys, known):
            raise SourceError(*problems)
        for group in _EXCLUSIVE:
            if len(used := [key for key in group if key in keys]) > 1:
                raise keys[used[1]].key.error(f"'{used[0]}' and '{used[1]}' do not go together")

    def _shape(self, keys: Keys, endian: str | None = None) -> Shape:
        endian = read_endian(keys["endian"]) if "endian" in keys else endian
        if "switch" in keys or "cases" in keys:
            shape: Shape = self._switch(keys, endian)
        elif "type" in keys:
            shape = self._refined(self._type(keys["type"], endian), keys)
        else:
            raise next(iter(keys.values())).key.error("this field needs a 'type'")
        shape = self._repeated(shape, keys, endian)
        if "prefix" in keys:
            return Sized(shape, self._prefix(keys["prefix"], endian))
        if "size" in keys and (keys["size"].text != "rest" or "rest" in self.earlier):
            return Sized(self._whole(shape, keys["size"]), self._amount(keys["size"], "'size'"))
        return shape

    def _type(self, node: Node, endian: str | None, known: dict[str, Any] = SHAPE_KEYS) -> Shape:
        if node.entries:
            self._check_keys(node.entries, known)
            return self._shape(node.entries, endian)
        name = node.scalar("a type")
        declared = self.declared
        if name in declared.aliases:
            name = (node := declared.aliases[name]).scalar("a type")
        if name in declared.layouts:
            return Nested(declared.layouts[name], endian)
        if name not in BUILT_IN_TYPES:
            hint = _type_hint(name, [*BUILT_IN_TYPES, *declared.layouts, *declared.aliases])
            raise node.error(f"unknown type '{name}'{hint}" if name else "a type is missing here")
        shape = BUILT_IN_TYPES[name]
        return shape._replace(endian=endian) if endian and isinstance(shape, Number) else shape

    def _refined(self, shape: Shape, keys: Keys) -> Shape:
        if node := keys.get("enum"):
            if not isinstance(shape, Number) or shape.kind == "f":
                raise node.key.error("'enum' is for whole numbers")
            shape = shape._replace(enum=self._enum(node))
        if node := keys.get("terminator"):
            if not isinstance(shape, Octets) or not (terminator := literals.octets(node)):
                raise node.key.error("'terminator' is for string and bytes, and cannot be empty")
            shape = shape._replace(terminator=terminator)
        if node := keys.get("compress"):
            if not isinstance(shape, DnsName):
                raise node.key.error("'compress' is for dns_name")
            shape = DnsName(literals.truth(node))
        return shape

    def _enum(self, node: Node) -> dict[str, int]:
        enums = self.declared.enums
        if node.text is None:
            return read_enum(node)
        if node.text not in enums:
            raise node.error(f"unknown enum '{node.text}'{did_you_mean(node.text, enums)}")
        return enums[node.text]

    def _prefix(self, node: Node, endian: str | None) -> Number:
        match self._type(node, endian):
            case Number("u" | "varint", bits) as number if bits % 8 == 0:
                return number
        raise node.error("a prefix is u8, u16, u24 and so on, or varint")

    def _amount(self, node: Node, what: str) -> int | Formula:
        if literals.integer_in(node.scalar("an expression")) is not None:
            return literals.integer(node, what, range(FIELD_BYTES + 1))
        return self.formulas.read(node, self.earlier)

    def _whole(self, shape: Shape, node: Node) -> Shape:
        if (fixed_bits(shape) or 0) % 8:
            raise node.error("this needs a type of whole bytes; group bit fields in a type")
        return shape

    def _repeated(self, item: Shape, keys: Keys, endian: str | None) -> Shape:
        key = next((key for key in _LISTS if key in keys), None)
        order = keys.get("sorted_by")
        if order and not (key and isinstance(item, Nested) and order.text in item.layout.fields):
            raise order.error("'sorted_by' names a field of the items of a list")
        if key is None:
            return item
        node = keys[key]
        shape = Repeated(self._whole(item, node), sorted_by=order.text if order else None)
        if key == "repeat":
            if node.text != "rest":
                raise node.error(
                    "write 'repeat: rest'; other lists use 'count', 'while' or 'until'"
                )
            return shape
        if key == "count":
            if node.text in BUILT_IN_TYPES and node.text not in self.layout.fields:
                return shape._replace(length=self._prefix(node, endian))
            return shape._replace(length=self._amount(node, "'count'"))
        more = self.formulas.read(node, self.earlier | {self.current}, item)
        after = LAST in more.refs or (key == "until" and self.current in more.own("value"))
        if key == "until":
            more = more._replace(tree=ast.UnaryOp(ast.Not(), more.tree))
        elif self.formulas.reads_item_itself:
            after = False  # the author's own test sees that there is no item yet
        return shape._replace(more=more, tests_after=after)

    def _switch(self, keys: Keys, endian: str | None) -> Switch:
        if "switch" not in keys or "cases" not in keys:
            present = keys.get("switch") or keys["cases"]
            raise present.key.error("'switch' and 'cases' go together")
        for key in keys.keys() & {"enum", "terminator", "compress"}:
            raise keys[key].key.error(f"'{key}' goes in the cases that it is for")
        switch = Switch(self.formulas.read(keys["switch"], self.earlier), {}, [], None, {})
        for label, node in keys["cases"].mapping("values to types").items():
            index = len(switch.cases)
            switch.cases.append(Anything(False))
            with self.declared.collecting():
                if label == "default" and not node.key.quoted:
                    switch = switch._replace(default=index)
                else:
                    for value in case_values(node.key, switch.selector, self.formulas):
                        if switch.choices.setdefault(value, index) != index:
                            raise node.key.error(f"there is already a case for {value!r}")
                if not (node.is_empty or node.entries == {} or node.text in ("none", "null")):
                    self._read_case(switch, node, endian, keys is self.specs[self.current])
        if not switch.cases:
            raise keys["cases"].key.error("a switch needs at least one case")
        return switch

    def _read_case(self, switch: Switch, node: Node, endian: str | None, of_field: bool) -> None:
        keys = node.entries or {}
        can_fill = of_field and not self.specs[self.current].keys() & {*_LISTS, "computed", "const"}
        shape = self._type(node, endian, CASE_KEYS if can_fill else SHAPE_KEYS)
        switch.cases[-1] = self._whole(_sized_by_constant(shape, keys), node)
        index = len(switch.cases) - 1
        if "default" in keys:
            switch.presets[index] = self._case_literal(keys["default"], shape)
        if "const" in keys or "computed" in keys:
            self.filled_cases.setdefault(self.current, {})[index] = keys

    def _case_literal(self, node: Node, shape: Shape) -> Any:
        if any(isinstance(part, Nested | Repeated | Switch) for part in within(shape)):
            raise node.error("a case can have this only if it is a number, bytes or text")
        try:
            value = converter(shape)(literals.literal(node, shape, self.declared.params))
        except ValueError as error:
            raise node.error(str(error)) from None
        return +value if isinstance(value, int) else value

    def _compute_by_case(self, field: Field, filled: dict[int, Keys]) -> None:
        if isinstance(switch := unsized(field.shape), Switch):
            fillings = {
                index: self.formulas.read(keys["computed"], self.layout.fields)
                if "computed" in keys
                else self._case_literal(keys["const"], switch.cases[index])
                for index, keys in filled.items()
            }
            field.computed = formula_by_case(switch, fillings)
