"""Mistakes in a format, and the places where YAML would guess."""

import pytest

from protest.codec import declared_params, json_schema, load_format
from protest.codec.keys import FIELD_KEYS
from protest.model.errors import SourceError, UsageError
from protest.model.sources import Source
from tests.codec.helpers import builders, find_bundled, load, message, round_trip

HEAD = "enums:\n  color: {red: 1}\ntypes:\n  Pair: {a: u8}\nmessages:\n  M:\n    first: u8\n"


def problems(text):
    with pytest.raises(SourceError) as caught:
        load(text)
    return [(p.position.line, p.position.column, p.message) for p in caught.value.problems]


# The ^ stands before the character that the message must point at.
@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("x: ^strng", "unknown type 'strng'; did you mean 'string'?"),
        ("x: ^u65", "unknown type"),
        ("x: {type: u8, ^cnst: 1}", "unknown key 'cnst'; did you mean 'const'?"),
        ("^first: u16", "duplicate key 'first'; it is on line 7 too"),
        ("x: {type: u8, enum: ^colour}", "did you mean 'color'?"),
        ("x: {type: u8, enum: color, const: ^rde}", "did you mean 'red'?"),
        ("x: {type: u8, const: ^256}", "256 does not fit"),
        ("x: {type: ipv4, default: ^1.2.3}", "not a valid ipv4"),
        ("x: {type: Pair, default: ^{b: 1}}", "no field 'b'"),
        ("x: {type: u8, computed: 1 + ^frist}", "unknown name 'frist'; did you mean 'first'?"),
        ('x: {type: u8, computed: "1 + ^frist"}', "unknown name 'frist'"),
        ("x: {type: u8, computed: sizeof(^frist)}", "did you mean 'first'?"),
        ("x: {type: u8, computed: ^open(first)}", "unknown function"),
        ("x: {type: u8, computed: first.^__class__}", "underscore"),
        ("x: {type: u8, computed: max(first, ^2)}", "quote it"),
        ("x: {type: u8, computed: first^[0]}", "quote it"),
        ("x: {type: bytes, size: ^x}", "'x' is not read yet"),
        ("^x: {type: u8, computed: x + 1}", "computed from itself"),
        ("x: {type: bytes, size: 1, ^prefix: u8}", "do not go together"),
        ("x: {type: bytes, prefix: ^i8}", "a prefix is"),
        ("x: {type: bytes, size: ^-1}", "'size' is a whole number from 0"),
        ("x: {type: u8, repeat: ^all}", "repeat: rest"),
        ("x: {type: u4, count: ^2}", "whole bytes"),
        ("x: {type: bytes, ^enum: color}", "whole numbers"),
        ("x: {^size: 2}", "needs a 'type'"),
        ("x: {^switch: first}", "go together"),
        ("x: {switch: first, cases: {1: u8, ^0x1: u8}}", "already a case for 1"),
        ("x: {type: u8, when: parent.^first}", "M has no parent"),
        ("^x: u4", "leave 4 bits"),
        ("^x: M", "without end"),
        ("^my-field: u8", "letters, digits and underscores"),
        ("^_raw: u8", "starts with a letter"),
        ("x: ^[u8]", "repeat: rest"),
        ("x: ^!!python/name:os.system u8", "no YAML tags"),
        ("extends: ^Piar", "did you mean 'Pair'?"),
        ("extends: ^M", "extends itself"),
    ],
)
def test_a_mistake_has_its_place(line, complaint):
    [(row, column, text)] = problems(f"{HEAD}    {line.replace('^', '')}\n")
    assert (row, column) == (8, 5 + line.index("^"))
    assert complaint in text


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "empty"),
        ("- a", "a mapping"),
        ("format: x", "at least one"),
        ("mesages: {M: }", "did you mean 'messages'?"),
        ("messages:\n\tM: {}", "not tabs"),
        ("messages: {M: }\n---\nmessages: {N: }", "only one format"),
        ("messages: {malformed: }", "already taken"),
        ("messages: {M: {a: \0}}", "does not allow this character"),
        ("extends: nothing", "no format 'nothing'"),
        ("enums: {e: {1: a}}\nmessages: {M: }", "the name comes first"),
        ("messages: " + "[" * 200, "nests deeper"),
        ("messages: " + "[" * 100_000, "nest"),
        ("messages: &a {M: *a}", "no anchor"),
        ("a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
         "over the limit"),
        ("a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(2000)),
         "nests deeper"),
        ("messages: {M: {a: " + "{count: 1, type: " * 30 + "u8" + "}" * 32, "nest at most"),
        ("types: {T: {a: {type: u8, when: parent.b}}}\nmessages: {M: {t: T, b: u8}}",
         "'b' of M is not read yet"),
    ],
    ids=lambda value: value[:30],
)  # fmt: skip
def test_a_file_that_is_no_format(text, complaint):
    assert any(complaint in found for _, _, found in problems(text))


def test_all_mistakes_are_reported_at_once():
    found = problems(f"{HEAD}    a: u88\n    b: {{type: u8, const: x}}\n    c: {{value: nope}}\n")
    assert [line for line, _, _ in found] == [8, 9, 10]


def test_columns_count_characters():
    [(_, column, _)] = problems("# é€\nmessages: {M: {é: u8, b: u99}}")
    assert column == 26


def test_yaml_does_not_guess():
    format = load("""
        enums:
          state: {on: 1, off: 0, no: 2, NULL: 010}
        messages:
          M:
            on: {type: u8, enum: state, default: NULL}
            no: {type: u8, enum: state, default: off}
            ten: {type: u8, default: 010}
            mac: {type: mac, default: 10:11:22:33:44:55}
            word: {type: cstring, default: no}
            version: {type: cstring, default: 1.10}
            oui: {type: bytes, size: 3, default: 00:11:22}
            cookie: {type: bytes, size: 2, default: 1234}
            big: {type: f32, default: 1e3}
    """)
    assert format.enums["state"] == {"on": 1, "off": 0, "no": 2, "NULL": 10}
    wire = "0a 00 0a 101122334455 6e6f00 312e313000 001122 1234 447a0000"
    round_trip(format, builders(format).M(), wire)


def test_anchors_and_merges_share_parts():
    format = message("a: &word {type: u16, endian: little}, b: *word, c: {<<: *word, default: 1}")
    round_trip(format, builders(format).M(b=2), "0000 0200 0100")


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    path = tmp_path / "my format.yml"
    path.write_bytes(b"\xef\xbb\xbf" + find_bundled("tftp").text.replace("\n", " \r\n").encode())
    format = load_format(Source.read(path), {}, find_bundled)
    assert format.decode(b"\0\4\0\1").block == 1


def test_params_are_declared_and_checked():
    text = "params: [secret, {rounds: 3}]\nmessages: {M: }"
    assert declared_params(Source("f", text), find_bundled) == {"secret": None, "rounds": 3}
    assert declared_params(Source("f", "extends: stun"), find_bundled)["key"] is None
    with pytest.raises(UsageError, match="needs a value for its parameter 'secret'"):
        load(text)
    with pytest.raises(UsageError, match="did you mean 'rounds'"):
        load(text, secret="x", round=1)


def test_the_json_schema_has_the_keys_of_the_loader():
    field = json_schema()["$defs"]["field"]["anyOf"][1]
    assert field["properties"].keys() == FIELD_KEYS.keys()
    assert field["additionalProperties"] is False
