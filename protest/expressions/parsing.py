"""Expression text to a Python syntax tree.

Two spellings are ours and are rewritten before Python's parser sees them: durations (`200ms`),
and fields named like a Python keyword (`record.class`, `Question(class=1)`).
"""

import ast
import keyword
import re
import warnings
from dataclasses import dataclass
from functools import lru_cache

from protest.model.durations import DURATION_PATTERN, parse_duration
from protest.model.errors import Problem, SourceError
from protest.model.pasted import describe_pasted
from protest.model.sources import Source

STRING_PATTERN = (
    r'''"""(?:[^\\]|\\.)*?"""|"(?:[^"\\\n]|\\.)*"'''
    r"""|'''(?:[^\\]|\\.)*?'''|'(?:[^'\\\n]|\\.)*'"""
)
_KEYWORD = "(?:{})\\b".format("|".join(keyword.kwlist))
_KEYWORD_MARK = "_keyword_"
_OURS = (
    rf"(?<![\w.])(?P<duration>{DURATION_PATTERN})"
    rf"|(?P<keyword>(?<=\.){_KEYWORD}|\b{_KEYWORD}(?=\s*=(?!=))|\bclass\b)"
)
_IN_CODE = re.compile(rf"(?P<prefix>\b[rRbBfF]{{1,2}})?(?:{STRING_PATTERN})|{_OURS}", re.DOTALL)
_PLACEHOLDER = re.compile(r"\{\{|\{([^{}:!]*)")


@dataclass(frozen=True, slots=True)
class Expression:
    """A parsed expression, which starts at `offset` in its source."""

    text: str
    tree: ast.expr
    source: Source
    offset: int

    @property
    def line(self) -> int:
        return self.source.line_at(self.offset)

    def problem(self, node: ast.expr | ast.keyword, message: str) -> Problem:
        return self.source.problem(self.offset_of(node), message)

    def offset_of(self, node: ast.expr | ast.keyword) -> int:
        python, edits = _as_python(self.text)
        lines = python.split("\n")
        line = min(node.lineno, len(lines)) - 1
        column = len(lines[line].encode()[: node.col_offset].decode(errors="ignore"))
        if isinstance(node, ast.Attribute) and node.end_lineno == node.lineno:
            whole = lines[line].encode()[: node.end_col_offset].decode(errors="ignore")
            column = whole.rfind(".") + 1
        return self.offset + _original_offset(self.text, python, edits, line, column)

    def part(self, node: ast.expr) -> "Expression":
        """A subtree, which reports its problems at their place in this expression."""
        return Expression(self.text, node, self.source, self.offset)


def parse_expression(text: str, source: Source, offset: int) -> Expression:
    """Parse `text`, which stands at `offset` in `source`. Raises SourceError."""
    if not text.strip():
        raise SourceError(source.problem(offset, "a value is missing here"))
    python, edits = _as_python(text)
    try:
        tree = _parse(python)
    except SyntaxError as error:
        line, column = (error.lineno or 1) - 1, (error.offset or 1) - 1
        within = _original_offset(text, python, edits, line, column)
        cause = describe_pasted(text[within : within + 1]) or error.msg
        raise SourceError(source.problem(offset + within, cause)) from None
    except (ValueError, RecursionError, MemoryError) as error:
        cause = str(error) if isinstance(error, ValueError) else "this nests too deeply"
        raise SourceError(source.problem(offset, cause)) from None
    if _KEYWORD_MARK in python:
        _restore_keywords(tree)
    return Expression(text, tree, source, offset)


def _parse(python: str) -> ast.expr:
    # Python warns of odd literals, such as "\d"; the warning would name no file of the user's.
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(python, mode="eval").body


_Edit = tuple[int, int, str]


@lru_cache(maxsize=1)  # the places of a call's arguments are asked for one after another
def _as_python(text: str) -> tuple[str, list[_Edit]]:
    edits = _edits(text, 0, len(text))
    pieces, done = ["("], 0
    for start, end, replacement in edits:
        pieces += text[done:start], replacement
        done = end
    return "".join([*pieces, text[done:], "\n)"]), edits


def _edits(text: str, start: int, end: int) -> list[_Edit]:
    edits: list[_Edit] = []
    for match in _IN_CODE.finditer(text, start, end):
        if match["duration"]:
            edits.append((*match.span(), repr(parse_duration(match[0]))))
        elif match["keyword"]:
            edits.append((*match.span(), _KEYWORD_MARK + match[0]))
        elif "f" in (match["prefix"] or "").lower():
            for placeholder in _PLACEHOLDER.finditer(text, *match.span()):
                if placeholder[1]:
                    edits += _edits(text, *placeholder.span(1))
    return edits


def _original_offset(text: str, python: str, edits: list[_Edit], line: int, column: int) -> int:
    offset = sum(len(earlier) + 1 for earlier in python.split("\n")[:line]) + column - 1
    for start, end, replacement in edits:
        if offset > start:
            offset = max(start, offset - len(replacement) + end - start)
    return max(0, min(offset, len(text)))


def _restore_keywords(tree: ast.expr) -> None:
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            node.attr = node.attr.removeprefix(_KEYWORD_MARK)
        elif isinstance(node, ast.Name):
            node.id = node.id.removeprefix(_KEYWORD_MARK)
        elif isinstance(node, ast.keyword) and node.arg:
            node.arg = node.arg.removeprefix(_KEYWORD_MARK)
