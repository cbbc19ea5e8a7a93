"""Generating `_build`, which checks what a script gives and fills in the rest, and `_plain`."""

from collections.abc import Callable
from typing import Any

from protest.codec import values
from protest.codec.code import Code
from protest.codec.shapes import (
    Address,
    Field,
    Formula,
    Layout,
    Nested,
    Number,
    Octets,
    Repeated,
    Switch,
    unsized,
)
from protest.codec.writer import Program, Writer
from protest.model.errors import did_you_mean


class ValueWriter(Writer):
    """Writes the steps that fill in a field, for builders and for encoders."""

    def fill(self, field: Field, preset: bool = True) -> None:
        """Give the field its default if it has no value, and convert the value."""
        code, variable = self.code, field.variable
        if preset and field.preset is not None:
            code.line(f"if {variable} is None: {variable} = {code.value(field.preset)}")
        switch = unsized(field.shape)
        if not isinstance(switch, Switch) or switch.selector.needs_bytes:
            self.convert(field.shape, variable)
        elif self.can_evaluate(switch.selector):
            converters = code.value(values.Cases(switch).converters)
            code.line(f"{variable} = {converters}[{self.selected(switch)}]({variable})")

    def can_evaluate(self, formula: Formula) -> bool:
        return self.layout.knows_when_built(formula)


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
            parameters.append(f"{field.variable}={_left_out(field, code)}")
            _build_field(writer, field, strict)
    code.label = ""
    with code.block("except FAULTS as error"):
        code.line(f"raise blame(error, {code.text(layout.name)}) from None")
    writer.make_record(named="named")
    code.line("return record")
    return code.function(", ".join([*parameters, "**_unknown"]), keywords=list(layout.fields))


def _left_out(field: Field, code: Code) -> str:
    """A default for the parameter that passes the quick check."""
    if field.when and field.when.needs_bytes and not field.derived:
        return code.value(field.preset)  # so only an explicit None leaves out one with a default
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
    elif field.when and writer.can_evaluate(field.when):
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
        case Repeated(Nested()):
            return f"plain({value}) if {value} else []"
    return f"plain({value})"


def plainer(program: Program, layout: Layout) -> Callable[..., Any]:
    writer = Writer(program, layout)
    code = writer.code
    if layout.derives:
        is_built = "self._raw is None" if layout.is_message else "self._named is not None"
        code.line(f"if {is_built}: self = self._settled()")
    code.line(f"return {plain_fields(writer, lambda field: f'self.{code.word(field.slot)}')}")
    return code.function("self")
