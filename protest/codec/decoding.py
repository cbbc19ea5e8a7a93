"""Generating decoders.

A decoder raises as soon as the bytes do not fit. Its traced twin does the same, but tells a `Trace`
where each field starts and ends; it runs only to explain or to show a packet.
"""

import ast
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from protest.codec.runs import Run, segments
from protest.codec.shapes import (
    Anything,
    Field,
    Formula,
    Layout,
    Nested,
    Octets,
    Ref,
    Repeated,
    Sized,
)
from protest.codec.unpacking import ShapeReader
from protest.codec.wire import Mismatch, left_over
from protest.codec.writer import Program, end_of, start_of
from protest.model.limits import RECORD_DEPTH


def message_decoder(program: Program, layout: Layout, traced: bool) -> Callable[..., Any]:
    """Makes `decode(data[, trace]) -> message`."""
    writer = _DecoderWriter(program, layout, None, traced)
    code = writer.code
    code.line("pos = 0")
    code.line("end = len(data)")
    if program.schema.loops:
        code.line("renew()")
    if layout.uses_names:
        code.line("names = {}")
    if layout.recursive:
        code.line("depth = 0")
    for ref in layout.inherited:
        code.line(f"{ref.variable} = None")
    writer.read_fields()
    writer.note("reach(pos)")
    code.line("if pos != end: raise left_over(end - pos)")
    writer.verify_fields()
    writer.make_record(raw="data")
    code.line("return record")
    return code.function("data, trace" if traced else "data")


def decode_as(program: Program, name: str, data: bytes) -> Any:
    """`decode(Type, data)` in a formula: the bytes are read as if they were a whole packet."""
    layout = program.schema.layouts[name]
    program.budget.step()
    decode = program.namespace[
        program.lazily(_nested_decoder, layout, program.schema.endian, False)
    ]
    context: list[Any] = [{}] * layout.uses_names
    context += [0] * layout.recursive + [None] * len(layout.inherited)
    try:
        record, end = decode(data, 0, len(data), *context)
        if end != len(data):
            raise left_over(len(data) - end)
    except Mismatch as error:
        raise Mismatch(
            f"{data[:16].hex(' ')}{' ...' * (len(data) > 16)} is no {name}: {error}"
        ) from None
    return record


def _nested_decoder(
    program: Program, layout: Layout, endian: str, traced: bool
) -> Callable[..., Any]:
    writer = _DecoderWriter(program, layout, endian, traced)
    code = writer.code
    if layout.recursive:
        too_deep = code.text(f"records nest deeper than the limit of {RECORD_DEPTH}")
        code.line(f"if depth > {RECORD_DEPTH}: raise Mismatch({too_deep})")
    writer.read_fields()
    writer.verify_fields()
    writer.make_record()
    code.line("return record, pos")
    handed = [ref.variable for ref in layout.inherited]
    return code.function(", ".join(["data, pos, end", *_context(layout, traced, "depth"), *handed]))


def _context(layout: Layout, traced: bool, depth: str) -> list[str]:
    return ["names"] * layout.uses_names + [depth] * layout.recursive + ["trace"] * traced


class _DecoderWriter(ShapeReader):
    def __init__(self, program: Program, layout: Layout, endian: str | None, traced: bool) -> None:
        super().__init__(program, layout, endian)
        self.traced = traced
        self.segments = segments(self.fields, self.endian, fuse=not traced)
        self.checked: set[Field] = set()
        self.looking_back = False
        """Whether formulas are evaluated after the record is read, not on the way."""
        self.recomputing = False
        if traced:
            self.measured |= layout.fields.keys()

    def read_nested(self, shape: Nested, target: str, previous: str) -> None:
        child = shape.layout
        name = self.program.lazily(_nested_decoder, child, shape.endian or self.endian, self.traced)
        context = _context(child, self.traced, "depth + 1")
        arguments = ", ".join([self.end, *context, *self.handed_to(child, previous)])
        self.code.line(f"{target}, pos = {name}(data, pos, {arguments})")

    def source_of(self, ref: Ref) -> str:
        here, after = (
            (start_of(self.field), end_of(self.field)) if self.looking_back else ("pos",) * 2
        )
        start, end = self.place(ref.name, "pos")
        if ref.name == self.field.name and not self.looking_back:
            end = "pos"  # a list's condition measures the items so far
        match ref.kind:
            case "size":
                return f"{end} - {start}"
            case "bytes" if not ref.name and self.recomputing:
                return f"{self.zeroed('data', self.segments)}[start:pos]"
            case "bytes":
                return f"data[{start}:{end}]"
            case "packet" if self.recomputing:
                return self.zeroed("data", self.segments)
        return {
            "offset": here,
            "remaining": f"{self.end} - {after}",
            "peek": f"data[{after}] if {after} < {self.end} else None",
            "ahead": f"data, {after}, {self.end}",
            "before": f"data[:{here}]",
            "packet": "data",
            "total": "len(data)",
        }[ref.kind]

    def read_fields(self) -> None:
        if "" in self.measured or any(field.align > 1 for field in self.fields):
            self.code.line("start = pos")
        known: set[str] = set()
        for segment in self.segments:
            if isinstance(segment, Run):
                self._read_run(segment)
            elif segment.postponed:
                self._mark(segment, start_of, end_of)
            else:
                self._read_field(segment)
            fields = segment.fields if isinstance(segment, Run) else [segment]
            known |= {field.name for field in fields if not field.postponed}
            for field in fields:
                rule = field.check
                if rule and not rule.needs_bytes and {field.name, *rule.own("value")} <= known:
                    self._verify(field, None, rule)
                    self.checked.add(field)

    def verify_fields(self) -> None:
        self.looking_back = True
        for field in self.fields:
            if field.postponed:
                self._read_field(field)
        for field in self.fields:
            computed = field.computed
            if computed and self._holds_anyway(field, computed):
                computed = None
            self._verify(field, computed, None if field in self.checked else field.check)

    def _verify(self, field: Field, computed: Formula | None, rule: Formula | None) -> None:
        if not (computed or rule):
            return
        code, found = self.code, field.variable
        self.turn_to(field)
        self.note(f"revisit({code.value(field)}, {start_of(field)}, pos)")
        with code.block(f"if {found} is not None") if field.when else nullcontext():
            if computed:
                self.recomputing = True
                right = code.temporary(self.evaluate(computed))
                self.recomputing = False
                unless = f" and {right} is not None" * computed.may_decline
                code.line(f"if {found} != {right}{unless}: raise differs({found}, {right})")
            if rule:
                text = code.text(rule.expression.text)
                code.line(f"if not {self.evaluate(rule)}: raise breaks({found}, {text})")
        self.note("drop()")

    def _holds_anyway(self, field: Field, formula: Formula) -> bool:
        """Whether the field is the very count or size by which another was read."""
        match formula.expression.tree:
            case ast.Call(ast.Name(id=function), [ast.Name(id=name)]) if name in self.layout.fields:
                other = self.layout.fields[name]
                match function, other.shape:
                    case (
                        ("len", Repeated(length=Formula() as amount))
                        | ("len", Sized(Octets(terminator=b""), Formula() as amount))
                        | ("sizeof", Sized(size=Formula() as amount))
                    ):
                        return amount.expression.text == field.name and not other.when
        return False

    def _mark(self, field: Field, *edges: Callable[[Field], str]) -> None:
        if field.name in self.measured and not self.looking_back:
            self.code.line(" = ".join([*(edge(field) for edge in edges), "pos"]))

    def _read_run(self, run: Run) -> None:
        code = self.code
        self.turn_to(run.fields[0])
        self.note(f"enter({code.value(self.field)}, pos)")
        self.unpack(run)
        self.note("drop()")
        self.mark_run(run, "pos")
        for field, start, end in run.places():
            self.turn_to(field)
            self.note(f"enter({code.value(field)}, pos + {start})")
            self._check_constant(field)
            self.note(f"leave(pos + {end}, {field.variable})")
        code.line(f"pos += {run.size}")
        self._skip_padding(self.field)

    def _read_field(self, field: Field) -> None:
        code = self.code
        self.turn_to(field)
        self._mark(field, start_of)
        self.note(f"enter({code.value(field)}, pos)")
        if field.when:
            with code.block(f"if {self.evaluate(field.when)}"):
                self._read_present(field)
            with code.block("else"):
                code.line(f"{field.variable} = None")
                self._mark(field, end_of)
                self.note("drop()")
        else:
            self._read_present(field)

    def _read_present(self, field: Field) -> None:
        if field.value:
            self.code.line(f"{field.variable} = {self.evaluate(field.value)}")
            if not isinstance(field.shape, Anything):
                self.convert(field.shape, field.variable)
        else:
            self.read(field.shape, field.variable)
        self._check_constant(field)
        self._mark(field, end_of)
        self.note("drop()" if field.value else f"leave(pos, {field.variable})")
        self._skip_padding(field)

    def _check_constant(self, field: Field) -> None:
        if field.const is not None:
            found, const = field.variable, self.code.value(field.const)
            is_number = isinstance(field.const, int)
            test = f"+{found} != {+field.const}" if is_number else f"{found} != {const}"
            self.code.line(f"if {test}: raise other_constant({found}, {const})")

    def _skip_padding(self, field: Field) -> None:
        if field.align > 1:
            padding = self.code.temporary(f"(start - pos) % {field.align}")
            self.note(f"enter({self.code.value(field)}, pos)")
            self.code.line(f"if pos + {padding} > {self.end}: raise no_padding({padding})")
            self.note("drop()")
            self.code.line(f"pos += {padding}")
