"""Text to a tree of logical lines. A line goes on while a bracket is open."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct

from protest.expressions.parsing import STRING_PATTERN
from protest.language.parser.fragments import Fragment
from protest.model.errors import Problem, SourceError
from protest.model.limits import NESTING
from protest.model.pasted import refuse_pasted
from protest.model.sources import Source

_LANDMARK = re.compile(rf"""{STRING_PATTERN}|#[^\n]*|\\[ \t]*\n|[][(){{}}"']""", re.DOTALL)
_CLOSER = {"(": ")", "[": "]", "{": "}"}
_LINE = re.compile(r"([ \t]*)([^\n]*)")
_TAB_WIDTHS = (4, 8)


class Line(Struct):
    head: Fragment
    children: list["Line"] = []

    def block(self, *, required: bool = True) -> tuple[Fragment, list["Line"]]:
        """The header before the colon, and the body after it or indented below."""
        header, inline = self.head.split(":")
        if inline is None and (required or self.children):
            raise header.error_at_end("expected ':' at the end of this line")
        if inline:
            return header, [Line(inline, self.children)]
        if required and not self.children:
            raise self.head.error_at_end("expected an indented block after this line")
        return header, self.children

    def alone(self) -> Fragment:
        """A line that opens no block."""
        if self.children:
            raise self.children[0].head.error("this line is indented, but no block starts here")
        return self.head


class Mistakes:
    """Collects the lines that do not parse."""

    def __init__(self, problems: list[Problem]) -> None:
        self.problems = problems
        self.unread_words: set[str] = set()

    @contextmanager
    def noted(self, line: Line) -> Iterator[None]:
        try:
            yield
        except SourceError as error:
            self.problems += error.problems
            pending = [line]
            while pending:
                unread = pending.pop()
                self.unread_words.update(re.findall(r"\w+", unread.head.text))
                pending += unread.children


def read_lines(source: Source, problems: list[Problem]) -> list[Line]:
    text, outline = _masked(source)
    rows = []
    for match in _LINE.finditer(outline):
        start, end = match.span(2)
        if head := Fragment(source, start, text[start:end], match[2]):
            if head.offset != start:
                refuse_pasted(source, start, head.offset)
                raise head.error("indent with spaces or tabs only; this line has another blank")
            rows.append((match[1], head))
    widths = _TAB_WIDTHS if any("\t" in indent for indent, _ in rows) else _TAB_WIDTHS[:1]
    readings = sorted((_depths(rows, width) for width in widths), key=lambda r: r.doubts)
    best, other = readings[0], readings[-1]
    if best.doubts == other.doubts and best.depths != other.depths:
        at = next(i for i, depth in enumerate(best.depths) if depth != other.depths[i])
        raise rows[at][1].error("tabs and spaces are mixed so that this line's block is unclear")
    problems += best.problems
    open_blocks: list[list[Line]] = [[]]
    for (_, head), depth in zip(rows, best.depths, strict=True):
        if depth > NESTING:
            raise head.error(f"blocks nest deeper than the limit of {NESTING}")
        line = Line(head)
        open_blocks[depth].append(line)
        open_blocks[depth + 1 :] = [line.children]
    return open_blocks[0]


class _Reading(Struct):
    """The nesting of lines, if a tab has a certain width."""

    depths: list[int] = []
    problems: list[Problem] = []
    doubts: int = 0


def _depths(rows: list[tuple[str, Fragment]], tab_width: int) -> _Reading:
    reading, opens_block = _Reading(), False
    columns: list[int] = []
    for indent, head in rows:
        column = len(indent.expandtabs(tab_width))
        deeper = not columns or column > columns[-1]
        reading.doubts += bool(columns) and deeper != opens_block
        if deeper:
            columns.append(column)
        while len(columns) > 1 and column < columns[-1] and column <= columns[-2]:
            columns.pop()
        if column != columns[-1]:
            reading.problems += head.error("this indentation matches no line above").problems
            reading.doubts += 1
        reading.depths.append(len(columns) - 1)
        opens_block = head.outline.endswith(":")
    return reading


def _masked(source: Source) -> tuple[str, str]:
    """The text without comments, and its outline. Both keep every character's offset."""
    text, outline = list(source.text), list(source.text)
    open_at: list[int] = []

    def blank(target: list[str], start: int, end: int, filler: str) -> None:
        target[start:end] = filler * (end - start)

    def error(offset: int, message: str) -> SourceError:
        return SourceError(source.problem(offset, message))

    for match in _LANDMARK.finditer(source.text):
        token, (start, end) = match[0], match.span()
        if token in _CLOSER:
            open_at.append(start)
            if len(open_at) > NESTING:
                raise error(start, f"brackets nest deeper than the limit of {NESTING}")
        elif token in ")]}":
            if not open_at:
                raise error(start, f"this '{token}' closes nothing")
            opened = open_at.pop()
            if _CLOSER[text[opened]] != token:
                raise error(opened, f"this '{text[opened]}' is not closed")
            if not open_at:
                blank(outline, opened + 1, start, "~")
        elif token[0] in "#\\":
            blank(text, start, end, " ")
            blank(outline, start, end, " ")
        elif len(token) == 1:
            line_start = source.text.rfind("\n", 0, start) + 1
            refuse_pasted(source, line_start, start)
            raise error(start, "this text has no closing quote")
        else:
            blank(outline, start + 1, end - 1, "~")
    if open_at:
        raise error(open_at[-1], f"this '{text[open_at[-1]]}' is not closed")
    return "".join(text), "".join(outline)
