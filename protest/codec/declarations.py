"""What a format declares for its fields to use, and the small parts that all levels share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from protest.codec import literals
from protest.codec.document import Node
from protest.codec.keys import ENDIANS
from protest.codec.shapes import Layout
from protest.model.errors import Problem, SourceError

Keys = dict[str, Node]


class Declarations:
    """What the fields of a format can refer to."""

    def __init__(self, problems: list[Problem]) -> None:
        self.problems = problems
        self.params: dict[str, Any] = {}
        self.enums: dict[str, dict[str, int]] = {}
        self.layouts: dict[str, Layout] = {}
        self.aliases: dict[str, Node] = {}

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Note a mistake and go on, so that all are reported at once."""
        try:
            yield
        except SourceError as error:
            self.problems += error.problems


def keys_of(node: Node) -> Keys:
    if node.items is not None:
        raise node.error("a field is a type or a mapping; for a list write {type: T, repeat: rest}")
    if node.entries is None:
        return {"type": node}
    return node.entries


def read_endian(node: Node) -> str:
    if node.text not in ENDIANS:
        raise node.error("'endian' is big or little")
    return ENDIANS[node.text]


def read_enum(node: Node) -> dict[str, int]:
    numbers = {}
    for name, value in node.mapping("names to numbers").items():
        if literals.integer_in(name) is not None and literals.integer_in(value.text or "") is None:
            raise value.key.error(f"the name comes first: write {value.text}: {name}")
        numbers[name] = literals.integer(value, "an enum's value", range(-1 << 63, 1 << 64))
    return numbers
