"""Generating the code that appends one value of any shape to the buffer `out`."""

from protest.codec import values
from protest.codec.building import ValueWriter
from protest.codec.formulas import PREVIOUS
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

_AS_BYTES = ".encode('utf-8', TEXT_ERRORS)"


class ShapeWriter(ValueWriter):
    settles: bool

    def write_nested(self, shape: Nested, value: str, previous: str) -> None:
        raise NotImplementedError

    def packed(self, run: Run) -> str:
        return f"{self.code.value(run.struct.pack)}({', '.join(map(self.joined, run.cells))})"

    def joined(self, cell: Cell) -> str:
        terms = []
        for field, width, below in cell.parts():
            term = field.variable
            match field.shape:
                case Number(kind="i") if cell.fields[1:]:
                    term = f"({term} & {(1 << width) - 1})"
                case Address(kind):
                    term = f"{kind}_bytes({term})"
                case Sized(Octets(is_text=True)):
                    term += _AS_BYTES
            terms.append(f"{term} << {below}" if below else term)
        value = " | ".join(terms)
        if cell.is_odd_number:
            return f"({value}).to_bytes({cell.size}, {cell.endian!r}, signed={cell.kind == 'i'})"
        return value

    def piece(self, shape: Shape, value: str) -> str | None:
        """Code for the bytes of a simple shape; None for any other."""
        if fixed_bits(shape) is not None:
            return self.packed(lone_run(shape, value, self.fields[0], self.endian))
        match shape:
            case Number(kind="uint"):
                return f"uint_bytes({value}, {shape.endian or self.endian!r})"
            case Number(kind):
                return f"{kind}_bytes({value})"
            case Octets(is_text, terminator):
                ending = f" + {self.code.value(terminator)}" if terminator else ""
                return value + _AS_BYTES * is_text + ending
            case Sized(Octets() as inner, size) if not isinstance(size, int | Number):
                return self.piece(inner, value)
        return None

    def write(self, shape: Shape, value: str, previous: str = "None") -> None:
        code = self.code
        if piece := self.piece(shape, value):
            code.line(f"out += {piece}")
            return
        match shape:
            case DnsName(compress):
                code.line(f"if type({value}) is bytes: out += {value}")
                code.line(f"else: write_name(out, {value}, names, {compress})")
            case Nested():
                code.line(f"if type({value}) is bytes: out += {value}")
                with code.block("else"):
                    self.write_nested(shape, value, previous)
            case Switch():
                self._write_switch(shape, value, previous)
            case Sized():
                self._write_sized(shape, value, previous)
            case Repeated():
                self._write_list(shape, value)

    def _write_switch(self, switch: Switch, value: str, previous: str) -> None:
        code, cases = self.code, values.Cases(switch)
        if self.can_evaluate(switch.selector):
            index = self.selected(switch)
        else:
            index = code.temporary(f"{code.value(cases.holding)}({value})")
        if self.field.deferred or self.field.derived:
            code.line(f"{value} = {code.value(cases.converters)}[{index}]({value})")
        is_raw = f"type({value}) is bytes and {index} in {code.value(cases.takes_raw)}"
        code.line(f"if {is_raw}: out += {value}")
        with code.block("else"):
            shapes = switch.cases
            code.branch(index, range(len(shapes)), lambda i: self.write(shapes[i], value, previous))

    def _write_sized(self, shape: Sized, value: str, previous: str) -> None:
        code, (inner, size) = self.code, shape
        is_uint = isinstance(inner, Number) and inner.kind == "uint"
        if is_uint and (type(size) is int or (type(size) is Formula and self.can_evaluate(size))):
            width = self.evaluate(size) if isinstance(size, Formula) else size
            endian = getattr(inner, "endian", None) or self.endian
            code.line(f"out += {value}.to_bytes({width}, {endian!r})")
        elif isinstance(size, Formula):
            self.write(inner, value, previous)
        elif isinstance(size, int):
            start = code.temporary("len(out)")
            self.write(inner, value, previous)
            code.line(f"fitted(out, {start}, {size}, {isinstance(inner, Octets)})")
        elif size.bits or not (self.layout.uses_names or self.layout.sees_packet):
            start, room = code.temporary("len(out)"), size.bits // 8
            code.line(f"out += {bytes(room)!r}")
            self.write(inner, value, previous)
            prefix = self._prefix(size, f"len(out) - {start} - {room}")
            code.line(f"out[{start}:{start} + {room}] = {prefix}")
        else:
            self._write_after_varint(inner, value, previous)

    def _write_after_varint(self, inner: Shape, value: str, previous: str) -> None:
        """For a value that depends on its offset: it is written again if the prefix grows."""
        code = self.code
        start, room = code.temporary("len(out)"), code.temporary("1")
        with code.block("while True"):
            code.line(f"out[{start}:] = bytes({room})")
            if self.layout.uses_names:
                code.line(f"forget_names(names, {start})")
            self.write(inner, value, previous)
            prefix = code.temporary(f"varint_bytes(len(out) - {start} - {room})")
            code.line(f"if len({prefix}) <= {room}: break")
            code.line(f"{room} += 1")
        code.line(f"out[{start}:{start} + {room}] = {prefix}")

    def _prefix(self, shape: Number, amount: str) -> str | None:
        number = self.code.temporary(amount)
        self.code.line(f"if {number} > {shape.bounds[-1]}: raise too_long({number}, {shape.bits})")
        return self.piece(shape, number)

    def _write_list(self, shape: Repeated, value: str) -> None:
        code = self.code
        if isinstance(shape.length, Number):
            code.line(f"out += {self._prefix(shape.length, f'len({value})')}")
        children = self.field.children()
        chained = any(PREVIOUS in child.refs for child in children)
        previous = code.temporary("None") if chained else "None"
        settled = (
            code.temporary("[]") if self.settles and (children or self.field.deferred) else None
        )
        item = code.temporary()
        with code.block(f"for {item} in {value}"):
            self.write(shape.item, item, previous)
            if chained:
                code.line(f"if type({item}) is not bytes: {previous} = {item}")
            if settled:
                code.line(f"{settled}.append({item})")
        if settled:
            code.line(f"{value} = {settled}")
