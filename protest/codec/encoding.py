"""Generating encoders. A settling encoder also makes the record as sent, computed fields and all."""

from collections.abc import Callable
from typing import Any

from protest.codec import values
from protest.codec.building import ValueWriter, case_converter, known_when_built, plain_fields
from protest.codec.formulas import PREVIOUS
from protest.codec.runs import Cell, Run, lone_run, segments
from protest.codec.sending import Plan
from protest.codec.shapes import (
    Address,
    Anything,
    DnsName,
    Field,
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
    unsized,
)
from protest.codec.writer import Program, end_of, start_of
from protest.model.errors import EvaluationError

_AS_BYTES = ".encode('utf-8', TEXT_ERRORS)"
_MOST_PASSES = 12


def message_encoder(program: Program, layout: Layout, result: str) -> Callable[..., Any]:
    """Makes a method that returns the "bytes", them with the "plain" fields, or the "record"."""
    writer = _EncoderWriter(program, layout, None, settles=result != "bytes", is_outermost=True)
    code = writer.code
    if layout.is_message and result != "record":
        as_received = "self._raw" if result == "bytes" else "self._raw, self._plain()"
        code.line(f"if self._raw is not None: return {as_received}")
    with code.block("try"):
        data = writer.write_packet()
    code.label = ""
    with code.block("except FAULTS as error"):
        code.line(f"raise blame(error, {code.text(layout.name)}) from None")
    if result == "record":
        writer.make_record(raw=data)
        code.line("return record")
    elif result == "plain":
        code.line(f"return {data}, {plain_fields(writer, lambda field: field.variable)}")
    else:
        code.line(f"return {data}")
    return code.function("self")


def _nested_encoder(
    program: Program, layout: Layout, endian: str, settles: bool
) -> Callable[..., Any]:
    writer = _EncoderWriter(program, layout, endian, settles, is_outermost=False)
    writer.write_record()
    if settles:
        writer.make_record()
        writer.code.line("return record")
    handed = [ref.variable for ref in layout.inherited]
    return writer.code.function(", ".join(["self, out", *_context(layout), *handed]))


def _context(layout: Layout) -> list[str]:
    return ["names"] * layout.uses_names + ["draft"] * layout.sees_packet


class Draft:
    """The packet as the last pass wrote it, for inner records that compute a field from it."""

    def __init__(self) -> None:
        self.packet = b""
        self.wanted = False

    def is_ready(self) -> bool:
        self.wanted = True
        return bool(self.packet)

    def is_final(self, out: bytearray) -> bool:
        final = not self.wanted or out == self.packet
        self.packet = bytes(out)
        return final


def _forget_names(names: dict[str, int], start: int) -> None:
    while names and names[next(reversed(names))] >= start:
        names.popitem()


def _case_for(switch: Switch, value: Any) -> int:
    """The first case that can hold a value, where the selector is not known until it is sent."""
    for index, case in enumerate(switch.cases):
        if type(case) is Nested and type(value) is case.layout.cls:
            return index
    for index, case in enumerate(switch.cases):
        try:
            if value is None or not isinstance(case, Anything):
                values.converter(case)(value)
                return index
        except (ValueError, EvaluationError):
            continue
    if type(value) is bytes:
        return 0
    raise ValueError("no case of the switch can hold this value")


class _EncoderWriter(ValueWriter):
    def __init__(
        self,
        program: Program,
        layout: Layout,
        endian: str | None,
        settles: bool,
        is_outermost: bool,
    ) -> None:
        super().__init__(program, layout, endian)
        self.settles = settles
        self.is_outermost = is_outermost
        self.segments = segments(self.fields, self.endian)
        self.plan = Plan(layout, self.segments)
        self.run_starts: dict[Run, str] = {}

    def source_of(self, ref: Ref) -> str:
        packet = "out" if self.is_outermost else "draft.packet"
        here, after = start_of(self.field), end_of(self.field)
        start, end = self.place(ref.name, "len(out)")
        match ref.kind:
            case "size":
                return f"{end} - {start}"
            case "bytes" if not ref.name:
                return f"{self.zeroed('out', self.segments)}[start:]"
            case "bytes":
                return f"bytes(out[{start}:{end}])"
            case "packet":
                return self.zeroed(packet, self.segments)
        return {
            "offset": here,
            "remaining": f"len(out) - {after}",
            "peek": f"out[{after}] if {after} < len(out) else None",
            "ahead": f"bytes(out), {after}, len(out)",
            "before": f"bytes({packet}[:{here}])",
            "total": f"len({packet})",
        }[ref.kind]

    def write_packet(self) -> str:
        """Returns code for the bytes."""
        code, layout = self.code, self.layout
        if self.program.schema.loops:
            code.line("renew()")
        for ref in layout.inherited:
            code.line(f"{ref.variable} = None")
        if self._is_flat():
            self._prepare()
            pieces = []
            for segment in self.segments:
                if isinstance(segment, Run):
                    pieces.append(self._packed(segment))
                elif not segment.value:
                    pieces.append(self._piece(segment.shape, segment.variable) or "")
            joined = " + ".join(pieces) if len(pieces) < 5 else f"b''.join([{', '.join(pieces)}])"
            return code.temporary(joined or "b''")
        if any(child.sees_packet for field in self.fields for child in field.children()):
            code.line(f"draft = {code.value(Draft)}()")
            with code.block(f"for _ in range({_MOST_PASSES})"):
                self._write_afresh()
                code.line("if draft.is_final(out): break")
        else:
            self._write_afresh()
        return "bytes(out)"

    def _is_flat(self) -> bool:
        """Whether the packet is a plain sum of pieces, so that it needs no buffer."""
        loose = [s for s in self.segments if isinstance(s, Field) and not s.value]
        return (
            not self.plan.has_late_fields
            and all(field.align == 1 for field in self.fields)
            and all(not f.when and self._piece(f.shape, "") is not None for f in loose)
        )

    def _write_afresh(self) -> None:
        self.code.line("out = bytearray()")
        if self.layout.uses_names:
            self.code.line("names = {}")
        self.write_record()

    def write_record(self) -> None:
        code, plan = self.code, self.plan
        late = plan.lengths + plan.checksums
        self._prepare()
        if plan.repeats or "" in self.measured or any(field.align > 1 for field in self.fields):
            code.line("start = len(out)")
        for field in late:
            blank = None if field.when or field.value else values.converter(field.shape)(None)
            code.line(f"{field.variable} = {code.value(blank)}")
        if plan.repeats:
            self._write_until_settled(late)
            return
        self._write_fields()
        self._patch(plan.lengths)
        if plan.checksums[1:]:  # one may cover another, in either order
            with code.block(f"for _ in range({min(len(plan.checksums), _MOST_PASSES)})"):
                self._patch(plan.checksums)
        else:
            self._patch(plan.checksums)

    def _write_until_settled(self, late: list[Field]) -> None:
        code = self.code
        guesses = ", ".join(field.variable for field in late) + ","
        with code.block(f"for _ in range({_MOST_PASSES})"):
            code.line("del out[start:]")
            if self.layout.uses_names:
                code.line(f"{code.value(_forget_names)}(names, start)")
            self._write_fields()
            written = code.temporary(guesses)
            for field in late:
                self._derive(field)
            code.line(f"if {written} == ({guesses}): break")
        code.line("else: raise ValueError('the computed fields never settle')")

    def _prepare(self) -> None:
        code = self.code
        for field in self.fields:
            if not field.derived:
                code.line(f"{field.variable} = self.{code.word(field.name)}")
        if any(field.derived for field in self.fields):
            code.line("named = self._named")
        waiting = []
        for field in self.plan.conditional:
            names = field.when.own("value") if field.when else ()
            if any(
                self.layout.fields[n].derived or self.layout.fields[n] in waiting for n in names
            ):
                waiting.append(field)
            else:
                self._apply_condition(field)
        for field in self.plan.early:
            self._derive(field)
        for field in waiting:
            self._apply_condition(field)

    def _apply_condition(self, field: Field) -> None:
        """Where the condition cannot be known on send, a field is there if it has a value."""
        code, variable = self.code, field.variable
        self.turn_to(field)
        if field.when and self.plan.can_evaluate(field.when):
            code.line(f"if not {self.evaluate(field.when)}: {variable} = None")
            with code.block(f"elif {variable} is None"):
                self.fill(field)

    def _derive(self, field: Field) -> None:
        code, variable, name = self.code, field.variable, self.code.text(field.name)
        self.turn_to(field)
        code.line(f"if named and {name} in named: {variable} = named[{name}]")
        with code.block("else"):
            if not (formula := field.computed or field.value):
                follows = f"len(out) > {end_of(field)}"
                code.line(f"{variable} = {code.value(field.const)} if {follows} else None")
            elif not field.when:
                self._compute(field)
            elif formula and field.when.reads("remaining", "peek", "ahead"):
                self._compute(field)
            else:
                with code.block(f"if {self.evaluate(field.when)}"):
                    self._compute(field)
                code.line(f"else: {variable} = None")

    def _compute(self, field: Field) -> None:
        code, variable = self.code, field.variable
        formula = field.computed or field.value
        assert formula
        if not self.is_outermost and formula.reads("before", "packet", "total"):
            with code.block("if draft.is_ready()"):
                code.line(f"{variable} = {self.evaluate(formula)}")
            code.line(f"else: {variable} = None")
        else:
            code.line(f"{variable} = {self.evaluate(formula)}")
        if formula.may_decline and field.computed:
            code.line(f"if {variable} is None: {variable} = self.{code.word(field.slot)}")
        if not isinstance(field.shape, Anything):
            self.convert(field.shape, variable)

    def _patch(self, fields: list[Field]) -> None:
        for field in fields:
            self._derive(field)
            if run := self.plan.runs.get(field.name):
                index = next(i for i, cell in enumerate(run.cells) if field in cell.fields)
                place = f"{self.run_starts[run]} + {Run(run.cells[:index]).size}"
                pack_into = self.code.value(Run([run.cells[index]]).struct.pack_into)
                self.code.line(f"{pack_into}(out, {place}, {self._joined(run.cells[index])})")

    def _write_fields(self) -> None:
        code = self.code
        late = {*self.plan.lengths, *self.plan.checksums}
        for segment in self.segments:
            if isinstance(segment, Run):
                self.turn_to(segment.fields[-1])
                if any(field in late or field.name in self.measured for field in segment.fields):
                    self.run_starts[segment] = code.temporary("len(out)")
                    self.mark_run(segment, self.run_starts[segment])
                code.line(f"out += {self._packed(segment)}")
                self._pad(self.field)
                continue
            self.turn_to(segment)
            self._mark(start_of)
            if segment.when:
                with code.block(f"if {segment.variable} is not None"):
                    self._write_present(segment)
                with code.block("else"):
                    self._mark(end_of)
            else:
                self._write_present(segment)

    def _write_present(self, field: Field) -> None:
        if not field.value:
            self._write(field.shape, field.variable)
        self._mark(end_of)
        self._pad(field)

    def _mark(self, edge: Callable[[Field], str]) -> None:
        if self.field.name in self.measured:
            self.code.line(f"{edge(self.field)} = len(out)")

    def _pad(self, field: Field) -> None:
        if field.align > 1:
            self.code.line(f"out += bytes((start - len(out)) % {field.align})")

    def _packed(self, run: Run) -> str:
        return f"{self.code.value(run.struct.pack)}({', '.join(map(self._joined, run.cells))})"

    def _joined(self, cell: Cell) -> str:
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

    def _piece(self, shape: Shape, value: str) -> str | None:
        """Code for the bytes of a simple shape; None for any other."""
        if fixed_bits(shape) is not None:
            return self._packed(lone_run(shape, value, self.fields[0], self.endian))
        match shape:
            case Number(kind="uint"):
                return f"uint_bytes({value}, {shape.endian or self.endian!r})"
            case Number(kind):
                return f"{kind}_bytes({value})"
            case Octets(is_text, terminator):
                ending = f" + {self.code.value(terminator)}" if terminator else ""
                return value + _AS_BYTES * is_text + ending
            case Sized(Octets() as inner, size) if not isinstance(size, int | Number):
                return self._piece(inner, value)
        return None

    def _write(self, shape: Shape, value: str, previous: str = "None") -> None:
        code = self.code
        if piece := self._piece(shape, value):
            code.line(f"out += {piece}")
            return
        match shape:
            case DnsName(compress):
                code.line(f"if type({value}) is bytes: out += {value}")
                code.line(f"else: write_name(out, {value}, names, {compress})")
            case Nested(child, endian):
                settles = (self.settles and child.derives) or PREVIOUS in child.refs
                name = self.program.lazily(_nested_encoder, child, endian or self.endian, settles)
                arguments = [value, "out", *_context(child), *self.handed_to(child, previous)]
                code.line(f"if type({value}) is bytes: out += {value}")
                code.line(f"else: {f'{value} = ' * settles}{name}({', '.join(arguments)})")
            case Switch():
                self._write_switch(shape, value, previous)
            case Sized():
                self._write_sized(shape, value, previous)
            case Repeated():
                self._write_list(shape, value)

    def _write_switch(self, switch: Switch, value: str, previous: str) -> None:
        code = self.code
        if self.plan.can_evaluate(switch.selector):
            index = self.selected(switch)
        else:
            index = code.temporary(f"{code.value(_case_for)}({code.value(switch)}, {value})")
        if not (
            switch is unsized(self.field.shape) and known_when_built(self.layout, switch.selector)
        ):
            converters = code.value([case_converter(case) for case in switch.cases])
            code.line(f"{value} = {converters}[{index}]({value})")
        raw = {i for i, case in enumerate(switch.cases) if not isinstance(unsized(case), Octets)}
        code.line(f"if type({value}) is bytes and {index} in {code.value(raw)}: out += {value}")
        with code.block("else"):
            cases = switch.cases
            code.branch(index, range(len(cases)), lambda i: self._write(cases[i], value, previous))

    def _write_sized(self, shape: Sized, value: str, previous: str) -> None:
        code, size = self.code, shape.size
        if not isinstance(size, int | Number):
            self._write(shape.inner, value, previous)
            return
        start = code.temporary("len(out)")
        if isinstance(size, int):
            if isinstance(shape.inner, Number) and shape.inner.kind == "uint":
                code.line(f"out += {value}.to_bytes({size}, {shape.inner.endian or self.endian!r})")
                return
            self._write(shape.inner, value, previous)
            code.line(f"fitted(out, {start}, {size}, {isinstance(shape.inner, Octets | Repeated)})")
            return
        width = size.bits // 8 or 1
        code.line(f"out += {bytes(width)!r}")
        self._write(shape.inner, value, previous)
        length = self._prefix(size, f"len(out) - {start} - {width}")
        code.line(f"out[{start}:{start} + {width}] = {length}")

    def _prefix(self, shape: Number, amount: str) -> str | None:
        number = self.code.temporary(amount)
        self.code.line(f"if {number} > {shape.bounds[-1]}: raise too_long({number}, {shape.bits})")
        return self._piece(shape, number)

    def _write_list(self, shape: Repeated, value: str) -> None:
        code = self.code
        if isinstance(shape.count, Number):
            code.line(f"out += {self._prefix(shape.count, f'len({value})')}")
        children = self.field.children()
        chained = any(PREVIOUS in child.refs for child in children)
        previous = code.temporary("None") if chained else "None"
        settled = code.temporary("[]") if self.settles and children else None
        item = code.temporary()
        with code.block(f"for {item} in {value}"):
            self._write(shape.item, item, previous)
            if chained:
                code.line(f"if type({item}) is not bytes: {previous} = {item}")
            if settled:
                code.line(f"{settled}.append({item})")
        if settled:
            code.line(f"{value} = {settled}")
