"""The values written in a format, read by the type that they are for."""

import ast
import re
from typing import Any

from protest.codec.document import Node
from protest.codec.shapes import (
    Address,
    DnsName,
    Nested,
    Number,
    Octets,
    Repeated,
    Shape,
    Sized,
    unsized,
)
from protest.expressions import parse_expression
from protest.model.errors import did_you_mean

TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_HEX = r"(?:[0-9a-fA-F]{2}[ :]?)+"


def integer_in(text: str) -> int | None:
    """`010` is ten; other bases are written `0x`, `0o` and `0b`."""
    try:
        return int(text, 10 if text.lstrip("+-").isdecimal() else 0) if len(text) < 100 else None
    except ValueError:
        return None


def integer(node: Node, what: str, bounds: range) -> int:
    number = integer_in(node.scalar("a number"))
    if number is None or number not in bounds:
        raise node.error(f"{what} is a whole number from {bounds[0]} to {bounds[-1]}")
    return number


def truth(node: Node) -> bool:
    if (word := node.scalar("true or false").lower()) not in TRUTH:
        raise node.error("write true or false here")
    return TRUTH[word]


def _wire_text(node: Node, what: str) -> str:
    text = node.scalar(what)
    if not node.has_escapes and (escape := re.search(r"\\(?:[rnt]|x[0-9a-fA-F]{2}|0$)", text)):
        raise node.error(
            f"YAML reads {escape[0]} as an escape only in double quotes; "
            "use those, and double a backslash that is meant as one"
        )
    return text


def octets(node: Node, size: int | None = None) -> bytes:
    """Hex after `0x`, in separated pairs or filling the size; a list of numbers; else text."""
    if node.items is not None:
        return bytes(integer(item, "a byte", range(256)) for item in node.items)
    text = node.scalar("bytes")
    if text.startswith(('b"', "b'")):
        tree = parse_expression(text, node.source, node.offset).tree
        if isinstance(tree, ast.Constant) and isinstance(tree.value, bytes):
            return tree.value
    text = _wire_text(node, "bytes")
    if re.fullmatch(_HEX, digits := text.removeprefix("0x")) and len(text) != size:
        data = bytes.fromhex(digits.replace(":", ""))
        if digits != text or len(data) == size or len(text) == 3 * len(data) - 1 > 2:
            return data
    elif digits != text and not node.quoted:
        raise node.error("bytes in hex need two digits each")
    # "\xff" in YAML is a character, but the author of a magic number means the byte.
    escaped = (
        node.quoted and text not in node.position.line_text and max(text, default="") <= "\xff"
    )
    return text.encode("latin-1" if escaped else "utf-8")


def untyped(node: Node) -> Any:
    """A value that has no type to go by, such as the default of a parameter."""
    if node.items is not None:
        return [untyped(item) for item in node.items]
    if node.entries is not None:
        return {key: untyped(value) for key, value in node.entries.items()}
    text = node.text or ""
    if node.quoted:
        return text
    if node.is_empty or text in ("null", "None"):
        return None
    if text.startswith(('b"', "b'")):
        return octets(node)
    if re.fullmatch(r"-?\d+\.\d+", text):
        return float(text)
    number = integer_in(text)
    return {"true": True, "false": False}.get(text.lower(), text) if number is None else number


def literal(node: Node, shape: Shape, params: dict[str, Any]) -> Any:
    """The value as a script would give it. Whether it fits is for the field's converter to say."""
    size = shape.size if isinstance(shape, Sized) and isinstance(shape.size, int) else None
    match unsized(shape):
        case Number() as number:
            return _number(node, number, params)
        case Octets(is_text=False):
            return octets(node, size)
        case Octets():
            return _wire_text(node, "text")
        case Address() | DnsName():
            return node.scalar("text")
        case Repeated(item):
            if node.items is None:
                raise node.error("this field is a list, so write [...]")
            return [literal(each, item, params) for each in node.items]
        case Nested(layout):
            fields = layout.fields
            return {
                name: literal(value, fields[name].shape, params) if name in fields else None
                for name, value in node.mapping("fields").items()
            }
    return untyped(node)


def _number(node: Node, shape: Number, params: dict[str, Any]) -> Any:
    text = node.scalar("a number")
    if shape.enum and text in shape.enum:
        return shape.enum[text]
    if (number := integer_in(text)) is not None:
        return number
    if text in params:
        return params[text]
    if shape.kind == "f":
        try:
            return float(text)
        except ValueError:
            pass
    if text.lower() in TRUTH and not shape.enum:
        return int(TRUTH[text.lower()])
    if shape.enum:
        raise node.error(f"'{text}' is not a name in this enum{did_you_mean(text, shape.enum)}")
    raise node.error(f"'{text}' is not a number; an expression goes under 'computed'")
