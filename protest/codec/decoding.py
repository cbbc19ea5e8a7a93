"""Generating decoders.

A decoder raises as soon as the bytes do not fit. Its traced twin does the same, but tells a `Trace`
where each field starts and ends; it runs only to explain or to show a packet.
"""

import ast
from collections.abc import Callable
from typing import Any

from protest.codec.formulas import LAST
from protest.codec.runs import Cell, Run, lone_run, segments
from protest.codec.shapes import (
    Address,
    Anything,
    DnsName,
    Field,
    Formula,
    Layout,
    Nested,
    Number,
    Octets,
    Ref,
    Repeated,
    Shape,
    Sized,
    Switch,
    fixed_bits,
)
from protest.codec.values import EnumTable
from protest.codec.writer import Program, Writer, end_of, start_of
from protest.model.limits import RECORD_DEPTH

_AS_TEXT = ".decode('utf-8', TEXT_ERRORS)"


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


class _DecoderWriter(Writer):
    def __init__(self, program: Program, layout: Layout, endian: str | None, traced: bool) -> None:
        super().__init__(program, layout, endian)
        self.traced = traced
        self.segments = segments(self.fields, self.endian, fuse=not traced)
        self.end = "end"
        self.looking_back = False
        """Whether formulas are evaluated after the record is read, not on the way."""
        if traced:
            self.measured |= layout.fields.keys()

    def note(self, call: str) -> None:
        if self.traced:
            self.code.line(f"trace.{call}")

    def source_of(self, ref: Ref) -> str:
        here, after = (
            (start_of(self.field), end_of(self.field)) if self.looking_back else ("pos",) * 2
        )
        start, end = self.place(ref.name, "pos")
        match ref.kind:
            case "size":
                return f"{end} - {start}"
            case "bytes" if not ref.name and self.looking_back:
                return f"{self.zeroed('data', self.segments)}[start:pos]"
            case "bytes":
                return f"data[{start}:{end}]"
            case "packet" if self.looking_back:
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
        for segment in self.segments:
            if isinstance(segment, Run):
                self._read_run(segment)
            elif segment.postponed:
                self._mark(segment, start_of, end_of)
            else:
                self._read_field(segment)

    def verify_fields(self) -> None:
        self.looking_back = True
        for field in self.fields:
            if field.postponed:
                self._read_field(field)
        for field in self.fields:
            if field.check or (field.computed and not self._holds_anyway(field, field.computed)):
                self.turn_to(field)
                self.note(f"revisit({self.code.value(field)}, {start_of(field)}, pos)")
                if field.when:
                    with self.code.block(f"if {field.variable} is not None"):
                        self._verify(field)
                else:
                    self._verify(field)
                self.note("drop()")

    def _verify(self, field: Field) -> None:
        code = self.code
        if field.computed:
            right = code.temporary(self.evaluate(field.computed))
            unless = f" and {right} is not None" * field.computed.may_decline
            code.line(
                f"if {field.variable} != {right}{unless}: raise differs({field.variable}, {right})"
            )
        if field.check:
            rule = code.text(field.check.expression.text)
            code.line(
                f"if not {self.evaluate(field.check)}: raise breaks({field.variable}, {rule})"
            )

    def _holds_anyway(self, field: Field, formula: Formula) -> bool:
        """Whether the field is the very count or size by which another was read."""
        match formula.expression.tree:
            case ast.Call(ast.Name(id=function), [ast.Name(id=name)]) if name in self.layout.fields:
                other = self.layout.fields[name]
                match function, other.shape:
                    case (
                        ("len", Repeated(count=Formula() as amount))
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
        self._unpack(run)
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
            self._read(field.shape, field.variable)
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

    def _need(self, size: int) -> None:
        self.code.line(f"if pos + {size} > {self.end}: raise too_short({size}, {self.end} - pos)")

    def _unpack(self, run: Run) -> None:
        code = self.code
        self._need(run.size)
        raws = [code.temporary() if c.fields[1:] else c.fields[0].variable for c in run.cells]
        if run.struct.format == ">B":
            code.line(f"{raws[0]} = data[pos]")
        else:
            code.line(f"{', '.join(raws)}, = {code.value(run.struct.unpack_from)}(data, pos)")
        for cell, raw in zip(run.cells, raws, strict=True):
            self._split(cell, raw)

    def _split(self, cell: Cell, raw: str) -> None:
        code = self.code
        if cell.is_odd_number:
            code.line(f"{raw} = from_bytes({raw}, {cell.endian!r}, signed={cell.kind == 'i'})")
        for field, width, below in cell.parts():
            value, shape = raw, field.shape
            if cell.fields[1:]:
                value = f"{raw} >> {below}" if below else raw
                value += f" & {(1 << width) - 1}" * (width + below < 8 * cell.size)
                if isinstance(shape, Number) and shape.kind == "i":
                    value = f"(({value}) ^ {1 << width - 1}) - {1 << width - 1}"
            match shape:
                case Number(enum=dict()):
                    value = f"{code.value(EnumTable(shape))}[{value}]"
                case Address(kind):
                    value = f"{kind}_text({value})"
                case Sized(Octets(is_text=True)):
                    value += r".rstrip(b'\0')" + _AS_TEXT
            if value != field.variable:
                code.line(f"{field.variable} = {value}")

    def _read(self, shape: Shape, target: str, previous: str = "None") -> None:
        code, end = self.code, self.end
        if (bits := fixed_bits(shape)) is not None:
            self._unpack(lone_run(shape, target, self.field, self.endian))
            code.line(f"pos += {bits // 8}")
            return
        match shape:
            case Number(kind):
                endian = f", {shape.endian or self.endian!r}" * (kind == "uint")
                code.line(f"{target}, pos = read_{kind}(data, pos, {end}{endian})")
                if shape.enum is not None:
                    code.line(f"{target} = {code.value(EnumTable(shape))}[{target}]")
            case Octets(is_text, b""):
                code.line(f"{target} = data[pos:{end}]{_AS_TEXT * is_text}")
                code.line(f"pos = {end}")
            case Octets(is_text, terminator):
                stop = code.temporary(f"data.find({code.value(terminator)}, pos, {end})")
                code.line(f"if {stop} < 0: raise no_terminator({code.value(terminator)})")
                code.line(f"{target} = data[pos:{stop}]{_AS_TEXT * is_text}")
                code.line(f"pos = {stop} + {len(terminator)}")
            case DnsName():
                self.note("mark('name', pos, pos)")
                code.line(f"{target}, pos = read_name(data, pos, {end}, names)")
            case Nested(child, endian):
                name = self.program.lazily(
                    _nested_decoder, child, endian or self.endian, self.traced
                )
                context = _context(child, self.traced, "depth + 1")
                arguments = ", ".join([end, *context, *self.handed_to(child, previous)])
                code.line(f"{target}, pos = {name}(data, pos, {arguments})")
            case Switch(cases=cases):
                index = self.selected(shape)
                code.branch(
                    index, range(len(cases)), lambda i: self._read(cases[i], target, previous)
                )
            case Sized():
                self._read_sized(shape, target, previous)
            case Repeated():
                self._read_list(shape, target)
            case _:
                code.line(f"{target} = None")

    def _amount(self, amount: int | Formula | Number) -> str:
        if isinstance(amount, Number):
            start = self.code.temporary("pos") if self.traced else ""
            self._read(amount, number := self.code.temporary())
            self.note(f"mark('prefix', {start}, pos)")
            return number
        return self.code.temporary(
            self.evaluate(amount) if isinstance(amount, Formula) else f"{amount}"
        )

    def _read_sized(self, shape: Sized, target: str, previous: str) -> None:
        code, outer = self.code, self.end
        size = self._amount(shape.size)
        self.end = end = code.temporary(f"pos + {size}")
        code.line(f"if not pos <= {end} <= {outer}: raise too_short({size}, {outer} - pos)")
        self._read(shape.inner, target, previous)
        if not isinstance(shape.inner, Octets):
            self.note("reach(pos)")
            code.line(f"if pos != {end}: raise left_over({end} - pos)")
        elif shape.inner.terminator:  # what follows the terminator is padding
            code.line(f"pos = {end}")
        self.end = outer

    def _read_list(self, shape: Repeated, target: str) -> None:
        code, more = self.code, shape.more
        item = code.temporary("None")
        code.line(f"{target} = []")
        if shape.count is not None:
            count = self._amount(shape.count)
            code.line(f"if {count} < 0: raise bad_count({count})")
            heading = f"for _ in range({count})"
        elif more and LAST in more.refs or shape.tests_after:
            heading = "while True"
        else:
            heading = f"while pos < {self.end}"
        with code.block(heading):
            if more and not shape.tests_after:
                self._stop_unless(more, item)
            start = "" if fixed_bits(shape.item) else code.temporary("pos")
            self.note(f"enter(len({target}), pos)")
            self._read(shape.item, fresh := code.temporary(), previous=item)
            if start and not isinstance(shape.count, int):
                code.line(
                    f"if pos == {start}: raise Mismatch('an item of the list takes no bytes')"
                )
            self.note(f"leave(pos, {fresh})")
            code.line(f"{item} = {fresh}")
            code.line(f"{target}.append({item})")
            if more and shape.tests_after:
                self._stop_unless(more, item)

    def _stop_unless(self, more: Formula, item: str) -> None:
        self.code.line(f"{LAST.variable} = {item}")
        self.code.line(f"if not {self.evaluate(more)}: break")
