"""What the generators of builders, encoders and decoders share."""

import ast
from collections.abc import Callable
from typing import Any

from protest.codec import names, values, wire
from protest.codec.code import Code, fields_at_fault
from protest.codec.formulas import PREVIOUS, param_variable
from protest.codec.runs import Run
from protest.codec.shapes import (
    DnsName,
    Field,
    Formula,
    Layout,
    Number,
    Octets,
    Ref,
    Repeated,
    Schema,
    Shape,
    Sized,
    Switch,
)
from protest.expressions import EVALUATION_FAULTS, Budget, explain_fault, runtime_namespace
from protest.model.errors import EvaluationError, Violation
from protest.model.messages import EnumValue

FAULTS = (*EVALUATION_FAULTS, Violation)
_PYTHON = (bytearray, bytes, int, len, range, str, type, EnumValue, ValueError)


class FieldFault(EvaluationError):
    """A value that a field cannot take."""

    def __init__(self, path: list[str], cause: str) -> None:
        super().__init__(f"{'.'.join(path)}: {cause}")
        self.path = path
        self.cause = cause


def blame(error: Exception, record: str) -> FieldFault:
    path = [record, *fields_at_fault(error.__traceback__)]
    if isinstance(error, FieldFault):
        return FieldFault([*path[:2], *error.path[1:]], error.cause)
    return FieldFault(path, explain_fault(error))


class Program:
    """The generated code of one format. Each function is made when it is first called."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.budget = Budget()
        self.namespace = {
            **runtime_namespace(self.budget),
            **{each.__name__: each for each in _PYTHON},
            **{name: each for name, each in vars(wire).items() if not name.startswith("_")},
            **{param_variable(name): value for name, value in schema.params.items()},
            "read_name": names.read_name,
            "write_name": names.write_name,
            "usual_name": names.usual_name,
            "forget_names": names.forget_names,
            "from_bytes": int.from_bytes,
            "plain": values.plain,
            "renew": self.budget.renew,
            "blame": blame,
            "FAULTS": FAULTS,
            "LABELS": {},
        }
        self._names: dict[tuple[Any, ...], str] = {}

    def lazily(self, generate: Callable[..., Callable[..., Any]], *arguments: Any) -> str:
        """The global name of the function that `generate(program, *arguments)` makes."""
        key = (generate, *arguments)
        if key not in self._names:
            name = self._names[key] = f"f{len(self._names)}"

            def first_call(*given: Any) -> Any:
                function = self.namespace[name] = generate(self, *arguments)
                return function(*given)

            self.namespace[name] = first_call
        return self._names[key]


class Writer:
    """Writes one function for one record. A field's value is in the local `field.variable`."""

    def __init__(self, program: Program, layout: Layout, endian: str | None = None) -> None:
        self.program = program
        self.layout = layout
        self.fields = list(layout.fields.values())
        self.endian = layout.endian or endian or program.schema.endian
        self.code = Code(program.namespace)
        self.field: Field
        self.measured = {ref.name for ref in layout.refs if ref.kind in ("size", "bytes")}
        """The fields whose place in the packet is needed."""
        for field in self.fields:
            for formula in filter(None, (field.computed, field.value, field.check, field.when)):
                if any(not ref.name for ref in formula.refs):
                    self.measured.add(field.name)

    def turn_to(self, field: Field) -> None:
        self.field = field
        self.code.label = field.name

    def source_of(self, ref: Ref) -> str:
        """Code for what a formula reads, other than values and what the record was handed."""
        raise NotImplementedError

    def evaluate(self, formula: Formula) -> str:
        for ref in sorted(formula.refs):
            if not (ref.up or ref.kind in ("value", "previous", "last")):
                self.code.line(f"{ref.variable} = {self.source_of(ref)}")
        return self.code.tree(formula.tree)

    def handed_to(self, child: Layout, previous: str) -> list[str]:
        arguments = []
        for ref in child.inherited:
            ours = ref._replace(up=ref.up - 1)
            if ref == PREVIOUS:
                arguments.append(previous)
            elif not ours.up and ours.name not in self.layout.fields:
                arguments.append("None")
            else:
                held = ours.up or ours.kind == "value"
                arguments.append(ours.variable if held else self.source_of(ours))
        return arguments

    def selected(self, switch: Switch) -> str:
        """A local with the index of the case to take."""
        code, tree = self.code, switch.selector.expression.tree
        choices, selector = code.value(switch.choices), self.evaluate(switch.selector)
        field = self.layout.fields.get(tree.id) if isinstance(tree, ast.Name) else None
        is_number = field and isinstance(field.shape, Number) and not field.when
        if is_number and switch.default is not None:  # + makes an enum value a plain number
            return code.temporary(f"{choices}.get(+{selector}, {switch.default})")
        return code.temporary(f"choose_case({choices}, {selector}, {switch.default})")

    def convert(self, shape: Shape, variable: str) -> None:
        """Check and convert a value from a script or formula, in line where that is quick."""
        line, kind = self.code.line, f"type({variable})"
        slow = f"{variable} = {self.code.value(values.converter(shape))}({variable})"
        while isinstance(shape, Sized) and not isinstance(shape.size, int):
            shape = shape.inner
        match shape:
            case Number(enum=dict()):
                table = self.code.value(values.EnumTable(shape))
                line(f"if {kind} is int or {kind} is str: {variable} = {table}[{variable}]")
                line(f"elif {kind} is EnumValue: {variable} = {table}[+{variable}]")
                line(f"else: {slow}")
            case Number("u", bits):
                line(f"if {kind} is not int or {variable} >> {bits}: {slow}")
            case Number("i"):
                inside = f"{shape.bounds[0]} <= {variable} <= {shape.bounds[-1]}"
                line(f"if {kind} is not int or not {inside}: {slow}")
            case Octets(is_text, b""):
                line(f"if {kind} is not {'str' if is_text else 'bytes'}: {slow}")
            case Octets(True, b"\0"):
                line(rf"if {kind} is not str or '\0' in {variable}: {slow}")
            case Sized(Octets(False, b""), size):
                line(f"if {kind} is not bytes or len({variable}) != {size}: {slow}")
            case DnsName():
                line(f"if {kind} is str: {variable} = usual_name({variable})")
                line(f"else: {slow}")
            case Repeated(length=length) if not isinstance(length, int):
                line(f"if {variable} is None or {variable} == []: {variable} = []")
                line(f"else: {slow}")
            case _:
                line(slow)

    def mark_run(self, run: Run, position: str) -> None:
        for field, start, end in run.places():
            if field.name in self.measured:
                self.code.line(f"{start_of(field)} = {position} + {start}")
                self.code.line(f"{end_of(field)} = {position} + {end}")

    def place(self, name: str, here: str) -> tuple[str, str]:
        """Where a field starts and ends; for no name, the record up to `here`."""
        field = self.layout.fields.get(name)
        return (start_of(field), end_of(field)) if field else ("start", here)

    def zeroed(self, data: str, segments: list[Run | Field]) -> str:
        """The packet with the current field cleared."""
        keep = 0
        for cell in (cell for run in segments if isinstance(run, Run) for cell in run.cells):
            for field, width, below in cell.parts():
                if field is self.field and cell.fields[1:]:
                    keep = ~((1 << width) - 1 << below % 8)
        return f"zeroed({data}, {start_of(self.field)}, {end_of(self.field)}, {keep})"

    def make_record(self, raw: str = "None", named: str = "None") -> None:
        """Put the values of the fields into a new record, in the local `record`."""
        code = self.code
        code.label = ""
        code.line(f"record = {code.value(self.layout.cls)}()")
        for field in self.fields:
            code.line(f"record.{code.word(field.slot)} = {field.variable}")
        if any(field.derived for field in self.fields):
            code.line(f"record._named = {named}")
        if self.layout.is_message:
            code.line(f"record._raw = {raw}")
            code.line("record._source = record._arrival = None")


def start_of(field: Field) -> str:
    return f"start_{field.variable}"


def end_of(field: Field) -> str:
    return f"end_{field.variable}"
