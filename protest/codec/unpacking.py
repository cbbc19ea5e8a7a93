"""Generating the code that reads one value of any shape from `data`, at `pos`."""

from protest.codec.formulas import LAST
from protest.codec.runs import Cell, Run, lone_run
from protest.codec.shapes import (
    Address,
    DnsName,
    Formula,
    Nested,
    Number,
    Octets,
    Repeated,
    Shape,
    Sized,
    Switch,
    fixed_bits,
)
from protest.codec.values import EnumTable
from protest.codec.writer import Writer

_MOST_EMPTY_ITEMS = 32
_AS_TEXT = ".decode('utf-8', TEXT_ERRORS)"


class ShapeReader(Writer):
    traced: bool
    end = "end"
    """The local that holds the end of what bounds the value."""

    def read_nested(self, shape: Nested, target: str, previous: str) -> None:
        raise NotImplementedError

    def note(self, call: str) -> None:
        if self.traced:
            self.code.line(f"trace.{call}")

    def _need(self, size: int) -> None:
        self.code.line(f"if pos + {size} > {self.end}: raise too_short({size}, {self.end} - pos)")

    def unpack(self, run: Run) -> None:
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

    def read(self, shape: Shape, target: str, previous: str = "None") -> None:
        code, end = self.code, self.end
        if (bits := fixed_bits(shape)) is not None:
            self.unpack(lone_run(shape, target, self.field, self.endian))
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
            case Nested():
                self.read_nested(shape, target, previous)
            case Switch(cases=cases):
                index = self.selected(shape)
                code.branch(
                    index, range(len(cases)), lambda i: self.read(cases[i], target, previous)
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
            self.read(amount, number := self.code.temporary())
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
        self.read(shape.inner, target, previous)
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
        if shape.length is not None:
            count = self._amount(shape.length)
            code.line(f"if {count} < 0: raise bad_count({count})")
            heading = f"for _ in range({count})"
        elif (more and LAST in more.refs) or shape.tests_after:
            heading = "while True"
        else:
            heading = f"while pos < {self.end}"
        with code.block(heading):
            if more and not shape.tests_after:
                self._stop_unless(more, item)
            start = "" if fixed_bits(shape.item) else code.temporary("pos")
            self.note(f"enter(len({target}), pos)")
            self.read(shape.item, fresh := code.temporary(), previous=item)
            if start and not isinstance(shape.length, int):
                # A few empty items are what a count says; more would cost the sender nothing.
                few = shape.length is not None and not self.layout.recursive
                many = f" and {count} > {_MOST_EMPTY_ITEMS}" if few else ""
                code.line(f"if pos == {start}{many}: raise Mismatch('this item takes no bytes')")
            self.note(f"leave(pos, {fresh})")
            code.line(f"{item} = {fresh}")
            code.line(f"{target}.append({item})")
            if more and shape.tests_after:
                self._stop_unless(more, item)

    def _stop_unless(self, more: Formula, item: str) -> None:
        self.code.line(f"{LAST.variable} = {item}")
        self.code.line(f"if not {self.evaluate(more)}: break")
