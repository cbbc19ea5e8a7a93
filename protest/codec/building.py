"""Generating `_build`, which checks what a script gives and fills in the rest, and `_plain`."""

from collections.abc import Callable
from typing import Any

from protest.codec import values
from protest.codec.shapes import (
    Address,
    Field,
    Formula,
    Layout,
    Number,
    Octets,
    Shape,
    Switch,
    unsized,
)
from protest.codec.writer import Program, Writer
from protest.model.errors import did_you_mean


def known_when_built(layout: Layout, formula: Formula) -> bool:
    """Whether a formula reads nothing but values that are settled once the record is built."""
    for ref in formula.refs:
        field = layout.fields.get(ref.name)
        if ref.kind != "value" or ref.up or not field or field.derived:
            return False
        if field.when and not known_when_built(layout, field.when):
            return False
    return True


def case_converter(shape: Shape) -> values.Converter:
    """Bytes stand for themselves in any case of a switch: that is how a test sends a bad one."""
    convert = values.converter(shape)
    if isinstance(unsized(shape), Octets):
        return convert
    return lambda value: value if type(value) is bytes else convert(value)


class ValueWriter(Writer):
    """Writes the steps that fill in a field, for builders and for encoders."""

    def fill(self, field: Field, preset: bool = True) -> None:
        """Give the field its default if it has no value, and convert the value."""
        code, variable = self.code, field.variable
        if preset and field.preset is not None:
            code.line(f"if {variable} is None: {variable} = {code.value(field.preset)}")
        switch = unsized(field.shape)
        if not isinstance(switch, Switch):
            self.convert(field.shape, variable)
        elif known_when_built(self.layout, switch.selector):
            converters = code.value([case_converter(case) for case in switch.cases])
            code.line(f"{variable} = {converters}[{self.selected(switch)}]({variable})")


def builder(program: Program, layout: Layout, strict: bool) -> Callable[..., Any]:
    """Unless `strict`, a field whose condition has ceased to hold is dropped without complaint."""
    writer = ValueWriter(program, layout)
    code = writer.code
    parameters = []
    with code.block("try"):
        code.line(f"if _unknown: {code.value(_refuser(layout))}(_unknown)")
        if program.schema.loops:
            code.line("renew()")
        if any(field.derived for field in writer.fields):
            code.line("named = {}")
        for field in writer.fields:
            writer.turn_to(field)
            parameters.append(f"{field.variable}={_left_out(field)}")
            _build_field(writer, field, strict)
    code.label = ""
    with code.block("except FAULTS as error"):
        code.line(f"raise blame(error, {code.text(layout.name)}) from None")
    writer.make_record(named="named")
    code.line("return record")
    return code.function(", ".join([*parameters, "**_unknown"]), keywords=list(layout.fields))


def _left_out(field: Field) -> str:
    """A default for the parameter that passes the quick check."""
    if field.derived or field.when or field.preset is not None:
        return "None"
    match field.shape:
        case Number(kind="u" | "i"):
            return "0"
        case Octets(is_text):
            return "''" if is_text else "b''"
    return "None"


def _build_field(writer: ValueWriter, field: Field, strict: bool) -> None:
    code, variable = writer.code, field.variable
    if field.derived:
        with code.block(f"if {variable} is not None"):
            writer.fill(field)
            code.line(f"named[{code.text(field.name)}] = {variable}")
    elif field.when and known_when_built(writer.layout, field.when):
        with code.block(f"if {writer.evaluate(field.when)}"):
            writer.fill(field)
        with code.block(f"elif {variable} is not None"):
            complaint = f"is given, but is sent only when {field.when.expression.text}"
            code.line(
                f"raise ValueError({code.text(complaint)})" if strict else f"{variable} = None"
            )
    elif field.when:
        with code.block(f"if {variable} is not None"):
            writer.fill(field)
    elif field.preset is not None:
        code.line(f"if {variable} is None: {variable} = {code.value(field.preset)}")
        with code.block("else"):
            writer.fill(field, preset=False)
    else:
        writer.fill(field)


def _refuser(layout: Layout) -> Callable[[dict[str, Any]], None]:
    def refuse(unknown: dict[str, Any]) -> None:
        name = next(iter(unknown))
        raise ValueError(f"there is no field '{name}'{did_you_mean(name, layout.fields)}")

    return refuse


def plain_fields(writer: Writer, read: Callable[[Field], str]) -> str:
    """Code for the dict that `_plain` returns."""
    entries = (f"{writer.code.text(f.name)}: {_plain(f, read(f))}" for f in writer.fields)
    return f"{{{', '.join(entries)}}}"


def _plain(field: Field, value: str) -> str:
    match unsized(field.shape):
        case Number(enum=None) | Address():
            return value
        case _ if field.when or field.derived:
            pass
        case Number():
            return f"{value}.name or +{value}"
        case Octets(is_text=False):
            return f"{value}.hex()"
    return f"plain({value})"


def plainer(program: Program, layout: Layout) -> Callable[..., Any]:
    writer = Writer(program, layout)
    code = writer.code
    if layout.is_message and layout.derives:
        code.line("if self._raw is None: self = self._settled()")
    code.line(f"return {plain_fields(writer, lambda field: f'self.{code.word(field.slot)}')}")
    return code.function("self")
