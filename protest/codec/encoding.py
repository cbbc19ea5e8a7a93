"""Generating encoders. One that settles also makes the record as sent, with its computed fields."""

from collections.abc import Callable
from typing import Any

from protest.codec import values
from protest.codec.building import plain_fields
from protest.codec.formulas import PREVIOUS
from protest.codec.packing import ShapeWriter
from protest.codec.runs import Run, segments
from protest.codec.sending import Plan
from protest.codec.shapes import (
    Anything,
    Field,
    Formula,
    Layout,
    Nested,
    Ref,
)
from protest.codec.writer import Program, end_of, start_of

_UNSETTLED = "the computed fields depend on each other in a circle"
_MOST_PASSES = 12


def message_encoder(program: Program, layout: Layout, result: str) -> Callable[..., Any]:
    """Makes a method that returns the "bytes", them with the "plain" fields, or the "record"."""
    writer = _EncoderWriter(program, layout, None, settles=result != "bytes")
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
    writer = _EncoderWriter(program, layout, endian, settles)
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
        self._passes = self._readers = 0

    def is_ready(self) -> bool:
        self._readers += 1
        return bool(self.packet)

    def is_final(self, out: bytearray) -> bool:
        if not self._readers or out == self.packet:
            return True
        # Each pass settles at least one more field, unless they go round in a circle.
        if self._passes > self._readers + _MOST_PASSES:
            raise ValueError(_UNSETTLED)
        self.packet, self._passes, self._readers = bytes(out), self._passes + 1, 0
        return False


class _EncoderWriter(ShapeWriter):
    def __init__(self, program: Program, layout: Layout, endian: str | None, settles: bool) -> None:
        super().__init__(program, layout, endian)
        self.settles = settles
        self.is_outermost = endian is None
        self.segments = segments(self.fields, self.endian)
        self.plan = Plan(layout, self.segments)
        self.run_starts: dict[Run, str] = {}

    def can_evaluate(self, formula: Formula) -> bool:
        return self.plan.can_evaluate(formula)

    def write_nested(self, shape: Nested, value: str, previous: str) -> None:
        child = shape.layout
        settles = (self.settles and child.derives) or PREVIOUS in child.refs
        name = self.program.lazily(_nested_encoder, child, shape.endian or self.endian, settles)
        arguments = [value, "out", *_context(child), *self.handed_to(child, previous)]
        self.code.line(f"{f'{value} = ' * settles}{name}({', '.join(arguments)})")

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
                    pieces.append(self.packed(segment))
                elif not segment.value:
                    pieces.append(self.piece(segment.shape, segment.variable) or "")
            joined = " + ".join(pieces) if len(pieces) < 5 else f"b''.join([{', '.join(pieces)}])"
            return code.temporary(joined or "b''")
        if any(child.sees_packet for field in self.fields for child in field.children()):
            code.line(f"draft = {code.value(Draft)}()")
            code.line("renew()")
            with code.block("while _step()"):
                self._write_afresh()
                code.label = ""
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
            and all(not f.when and self.piece(f.shape, "") is not None for f in loose)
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
        for field in self._remembered(late):
            code.line(f"{field.variable} = self.{code.word(field.slot)} or {field.variable}")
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
                code.line("forget_names(names, start)")
            self._write_fields()
            written = code.temporary(guesses)
            for field in late:
                self._derive(field)
            code.line(f"if {written} == ({guesses}): break")
        code.line(f"else: raise ValueError({_UNSETTLED!r})")
        if self.layout.recursive:
            with code.block("if named is not None"):
                for field in self._remembered(late):
                    code.line(f"self.{code.word(field.slot)} = {field.variable}")

    def _remembered(self, late: list[Field]) -> list[Field]:
        """Their last values are the first guess: else each level of nesting doubles the work."""
        wanted = self.plan.repeats and self.layout.recursive
        return [f for f in late if wanted and not (f.when or f.value or f.deferred)]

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
            sources = [self.layout.fields[name] for name in names]
            if any(source.derived or source in waiting for source in sources):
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
        if field.value:
            self._derive_unnamed(field)
            given = f"named and {name} in named and named[{name}] != {variable}"
            code.line(f"if {given}: raise not_settable({variable})")
            return
        code.line(f"if named and {name} in named: {variable} = named[{name}]")
        with code.block("else"):
            self._derive_unnamed(field)

    def _derive_unnamed(self, field: Field) -> None:
        code, variable = self.code, field.variable
        if not (field.computed or field.value):
            follows = f"len(out) > {end_of(field)}"
            code.line(f"{variable} = {code.value(field.const)} if {follows} else None")
        elif not field.when or field.when.reads("remaining", "peek", "ahead"):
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
            self.fill(field, preset=False)

    def _patch(self, fields: list[Field]) -> None:
        for field in fields:
            self._derive(field)
            if run := self.plan.runs.get(field.name):
                index = next(i for i, cell in enumerate(run.cells) if field in cell.fields)
                place = f"{self.run_starts[run]} + {Run(run.cells[:index]).size}"
                pack_into = self.code.value(Run([run.cells[index]]).struct.pack_into)
                self.code.line(f"{pack_into}(out, {place}, {self.joined(run.cells[index])})")

    def _write_fields(self) -> None:
        code = self.code
        late = {*self.plan.lengths, *self.plan.checksums}
        for segment in self.segments:
            if isinstance(segment, Run):
                self.turn_to(segment.fields[-1])
                if any(field in late or field.name in self.measured for field in segment.fields):
                    self.run_starts[segment] = code.temporary("len(out)")
                    self.mark_run(segment, self.run_starts[segment])
                code.line(f"out += {self.packed(segment)}")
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
            self.write(field.shape, field.variable)
        self._mark(end_of)
        self._pad(field)

    def _mark(self, edge: Callable[[Field], str]) -> None:
        if self.field.name in self.measured:
            self.code.line(f"{edge(self.field)} = len(out)")

    def _pad(self, field: Field) -> None:
        if field.align > 1:
            self.code.line(f"out += bytes((start - len(out)) % {field.align})")
