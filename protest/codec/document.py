"""YAML as text with positions. No scalar is guessed at: its meaning depends on where it stands."""

from __future__ import annotations

import re
from collections.abc import Collection
from copy import copy
from typing import Any

import yaml

from protest.model.errors import Position, Problem, SourceError, did_you_mean
from protest.model.limits import NESTING, YAML_NODES
from protest.model.pasted import refuse_pasted, refuse_pasted_near
from protest.model.sources import Source

_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_EXPRESSION_KEY = r"\b(computed|value|when|size|count|while|until|switch|check): +[^\"' ]"
_TOO_DEEP = f"this nests deeper than the limit of {NESTING} levels"
_QUOTE_IT = "if this is an expression, quote it"
_SPELT_OTHERWISE = {"length": "size", "len": "size", "if": "when", "delimiter": "terminator"}


class Node:
    """A scalar has `text`, a sequence `items`, a mapping `entries`. A value knows its `key`."""

    def __init__(self, source: Source, offset: int) -> None:
        self.source = source
        self.offset = offset
        self.text: str | None = None
        self.quoted = False
        self.has_escapes = False
        self.items: list[Node] | None = None
        self.entries: dict[str, Node] | None = None
        self.key = self
        self.weight = 1
        self.height = 0

    @property
    def position(self) -> Position:
        return self.source.position(self.offset)

    @property
    def is_empty(self) -> bool:
        return self.text in ("", "~") and not self.quoted

    def problem(self, message: str) -> Problem:
        return self.source.problem(self.offset, message)

    def error(self, message: str) -> SourceError:
        return SourceError(self.problem(message))

    def scalar(self, what: str) -> str:
        if self.text is None:
            raise self.error(f"{what} belongs here, not a list or mapping; {_QUOTE_IT}")
        return self.text

    def mapping(self, what: str) -> dict[str, Node]:
        if self.entries is None and not self.is_empty:
            raise self.error(f"a mapping of {what} belongs here{self._why_no_mapping()}")
        return self.entries or {}

    def _why_no_mapping(self) -> str:
        if self.items and self.items[0].entries:
            return ", not a list; leave out the dashes"
        return colon_hint(self.text or "")


def colon_hint(text: str) -> str:
    return "; YAML needs a space after the colon" if re.match(r"\w+:\S", text) else ""


def _key_hint(key: str, known: Collection[str]) -> str:
    return colon_hint(key) or did_you_mean(_SPELT_OTHERWISE.get(key, key), known)


def unknown_keys(entries: dict[str, Node], known: Collection[str]) -> list[Problem]:
    return [
        value.key.problem(
            f"unknown key '{key}': YAML splits an expression at a comma, so quote it"
            if value.is_empty and ")" in "".join(k for k in entries if k not in known)
            else f"unknown key '{key}'{_key_hint(key, known)}"
        )
        for key, value in entries.items()
        if key not in known
    ]


def read_document(source: Source, problems: list[Problem]) -> Node:
    """Raises SourceError if the text is not YAML; lesser mistakes go to `problems`."""
    try:
        return _Composer(source, problems).document()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        offset = min(mark.index if mark else 0, len(source.text))
        refuse_pasted_near(source, offset)
        place = source.position(offset)
        message = f"this is not valid YAML: {error.problem}"
        if place.line_text[place.column - 1 :].startswith("\t"):
            message = "YAML is indented with spaces, not tabs"
        elif re.search(_EXPRESSION_KEY, place.line_text):
            message += f"; {_QUOTE_IT}"
        raise SourceError(Problem(place, message)) from None
    except (yaml.YAMLError, UnicodeError):
        odd = yaml.reader.Reader.NON_PRINTABLE.search(source.text)
        message = "YAML does not allow this character"
        raise SourceError(source.problem(odd.start() if odd else 0, message)) from None


class _Composer:
    def __init__(self, source: Source, problems: list[Problem]) -> None:
        self.source = source
        self.problems = problems
        self.next_event: Any = _Loader(source.text).get_event
        self.anchors: dict[str, Node] = {}

    def document(self) -> Node:
        self.next_event()
        if isinstance(self.next_event(), yaml.StreamEndEvent):
            raise Node(self.source, 0).error("this file is empty; a format needs 'messages'")
        root = self.node(self.next_event(), 0)
        self.next_event()
        if not isinstance(event := self.next_event(), yaml.StreamEndEvent):
            raise Node(self.source, event.start_mark.index).error("a file holds only one format")
        return root

    def node(self, event: Any, depth: int, *, is_prose: bool = False) -> Node:
        node = Node(self.source, event.start_mark.index)
        kind = type(event)
        if kind is yaml.AliasEvent:
            if event.anchor not in self.anchors:
                raise node.error(f"no anchor '{event.anchor}' is complete here; {_QUOTE_IT}")
            if depth + self.anchors[event.anchor].height > NESTING:
                raise node.error(_TOO_DEEP)
            return copy(self.anchors[event.anchor])
        if event.tag:
            self.problems.append(node.problem(f"a format has no YAML tags; {_QUOTE_IT}"))
        if kind is yaml.ScalarEvent:
            node.text, node.quoted = event.value, bool(event.style)
            node.has_escapes = event.style == '"'
            if not (node.quoted or is_prose):
                refuse_pasted(self.source, node.offset, event.end_mark.index)
        elif depth >= NESTING:
            raise node.error(_TOO_DEEP)
        else:
            parts: list[Node] = []
            while not isinstance(part := self.next_event(), yaml.CollectionEndEvent):
                described = len(parts) % 2 == 1 and parts[-1].text == "description"
                parts.append(self.node(part, depth + 1, is_prose=described))
            node.weight += sum(part.weight for part in parts)
            node.height = 1 + max((part.height for part in parts), default=0)
            if node.weight > YAML_NODES:
                raise node.error(
                    f"with its aliases this is over the limit of {YAML_NODES:,} values"
                )
            if kind is yaml.SequenceStartEvent:
                node.items = parts
            else:
                node.entries = self.entries(parts)
        if event.anchor:
            self.anchors[event.anchor] = node
        return node

    def entries(self, parts: list[Node]) -> dict[str, Node]:
        entries: dict[str, Node] = {}
        written = set()
        for key, value in zip(parts[::2], parts[1::2], strict=True):
            if key.items:  # several values of a switch that share a case
                key.text = ", ".join(item.scalar("a name") for item in key.items)
            name = key.scalar("a name")
            value.key = key
            if name == "<<" and not key.quoted:
                for merged in value.items or [value]:
                    entries |= {k: v for k, v in merged.mapping("keys").items() if k not in entries}
            elif name in written:
                line = entries[name].key.position.line
                self.problems.append(
                    key.problem(f"duplicate key '{name}'; it is on line {line} too")
                )
            else:
                written.add(name)
                entries[name] = value
        return entries
