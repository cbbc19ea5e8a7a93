"""Every key that a format may use, with the kind of value that it takes."""

from typing import Any, NamedTuple

from protest.codec.shapes import Address, DnsName, Number, Octets, Shape


class Key(NamedTuple):
    takes: str
    meaning: str


FORMAT_KEYS = {
    "format": Key("text", "The name of the format."),
    "description": Key("text", "What the format is for."),
    "default_port": Key("number", "The port to use when a target names none."),
    "extends": Key("text", "The format that this one is a variant of."),
    "endian": Key("endian", "The byte order of all numbers."),
    "params": Key("params", "Values that a script binds: a list, or a mapping with defaults."),
    "enums": Key("enums", "Names for numbers."),
    "types": Key("records", "Groups of fields that other fields can have as their type."),
    "messages": Key("records", "What a datagram can hold."),
}
RECORD_KEYS = {
    "extends": Key("text", "The type or message whose fields come first."),
    "endian": Key("endian", "The byte order of the numbers in it."),
}
SHAPE_KEYS = {
    "type": Key("field", "A built-in or declared type."),
    "description": Key("text", "What the field is for."),
    "enum": Key("enum", "Names for the numbers."),
    "endian": Key("endian", "The byte order."),
    "size": Key("expression", "How many bytes the field takes."),
    "prefix": Key("text", "The type of a length, in bytes, that stands in front."),
    "terminator": Key("literal", "What ends the text or bytes."),
    "compress": Key("truth", "Whether a dns_name may be sent as a pointer."),
    "count": Key("expression", "A list of so many items; or the type of a count in front."),
    "repeat": Key("rest", "A list that runs to the end."),
    "while": Key("expression", "A list that goes on while this holds."),
    "until": Key("expression", "A list that ends once this holds."),
    "sorted_by": Key("text", "The field by which a script's list is put in order."),
    "switch": Key("expression", "The value that picks one of the cases."),
    "cases": Key("cases", "The type for each value of the switch, and a default."),
}
CASE_KEYS = SHAPE_KEYS | {
    "const": Key("literal", "The only value that decodes."),
    "default": Key("literal", "The value when a script gives none."),
    "computed": Key("expression", "Filled in on send and verified on receipt."),
}
FIELD_KEYS = CASE_KEYS | {
    "value": Key("expression", "A virtual field, which takes no bytes."),
    "when": Key("expression", "The field is present only if this holds."),
    "check": Key("expression", "The packet is malformed unless this holds."),
    "align": Key("number", "Pad after the field to a multiple of this, from the record's start."),
}
ENDIANS = {"big": "big", "be": "big", "network": "big", "little": "little", "le": "little"}
BUILT_IN_TYPES: dict[str, Shape] = {
    **{f"{kind}{bits}": Number(kind, bits) for kind in "ui" for bits in range(1, 65)},
    "f32": Number("f", 32),
    "f64": Number("f", 64),
    "varint": Number("varint"),
    "uint": Number("uint"),
    "decimal": Number("decimal"),
    "bytes": Octets(is_text=False),
    "string": Octets(is_text=True),
    "cstring": Octets(is_text=True, terminator=b"\0"),
    "ipv4": Address("ipv4", 4),
    "ipv6": Address("ipv6", 16),
    "mac": Address("mac", 6),
    "dns_name": DnsName(),
}


def json_schema() -> dict[str, Any]:
    """A JSON Schema of formats, for editors."""
    scalar = {"type": ["string", "number", "boolean", "null"]}
    field = {"$ref": "#/$defs/field"}
    numbers = {"type": "object", "additionalProperties": {"type": ["integer", "string"]}}
    kinds: dict[str, dict[str, Any]] = {
        "text": {"type": "string"},
        "number": {"type": ["integer", "string"]},
        "truth": {"type": "boolean"},
        "expression": scalar,
        "literal": {},
        "rest": {"const": "rest"},
        "endian": {"enum": list(ENDIANS)},
        "params": {"type": ["array", "object"]},
        "enum": {"anyOf": [{"type": "string"}, numbers]},
        "enums": {"type": "object", "additionalProperties": numbers},
        "field": field,
        "cases": {"type": "object", "additionalProperties": field},
        "records": {"type": "object", "additionalProperties": {"$ref": "#/$defs/record"}},
    }

    def mapping(keys: dict[str, Key], others: Any = False) -> dict[str, Any]:
        properties = {name: kinds[k.takes] | {"description": k.meaning} for name, k in keys.items()}
        return {"type": "object", "properties": properties, "additionalProperties": others}

    type_name = {"type": ["string", "null"], "examples": list(BUILT_IN_TYPES)}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "PROTEST data format",
        **mapping(FORMAT_KEYS),
        "$defs": {
            "field": {"anyOf": [type_name, mapping(FIELD_KEYS)]},
            "record": {"anyOf": [type_name, mapping(RECORD_KEYS, field)]},
        },
    }
