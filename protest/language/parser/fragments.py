"""A piece of one logical line, and the ways to take it apart."""

import ast
import re
from typing import Self

from protest.expressions import Expression, parse_expression
from protest.expressions.parsing import STRING_PATTERN
from protest.language import syntax
from protest.model.durations import UNITS
from protest.model.errors import SourceError
from protest.model.pasted import refuse_pasted
from protest.model.sources import Source

_TOKEN = re.compile(r"\.?\w+|\S")
_END_OF_WORD = re.compile(r"\W")
_DOTTED_NAME = re.compile(r"\w[\w-]*(?:\.\w[\w-]*)*")
_OPERATOR_WORDS = frozenset({"and", "else", "if", "in", "is", "not", "or"})
_STATEMENT_AS_VALUE = rf"{STRING_PATTERN}|(?<![\w.])(push|expect|recv) +(?=\w)"
_IS_A_STATEMENT = {
    "push": "push is a statement: write x = push ..., then use x",
    "expect": "expect is a statement: write expect PATTERN as x, then use x",
    "recv": "recv gives no value: write expect PATTERN as x, then use x",
}


class Fragment:
    """`outline` is `text` with the insides of strings and brackets blanked out."""

    __slots__ = ("offset", "outline", "source", "text")

    def __init__(self, source: Source, offset: int, text: str, outline: str) -> None:
        self.source = source
        self.text = bare = text.strip()
        start = text.find(bare)
        self.offset = offset + start
        self.outline = outline[start : start + len(bare)]

    def __bool__(self) -> bool:
        return bool(self.text)

    def cut(self, start: int, end: int | None = None) -> Self:
        text, outline = self.text[start:end], self.outline[start:end]
        return type(self)(self.source, self.offset + start, text, outline)

    def blanked(self, start: int, end: int) -> Self:
        """With spaces for that part, so that what follows keeps its column."""
        text, outline = (f"{each[:start]:{end}}{each[end:]}" for each in (self.text, self.outline))
        return type(self)(self.source, self.offset, text, outline)

    def error(self, message: str) -> SourceError:
        return SourceError(self.source.problem(self.offset, message))

    def error_at_end(self, message: str) -> SourceError:
        return self.cut(len(self.text)).error(message)

    def keyword(self) -> tuple[str, Self]:
        """The first word, and the rest."""
        word = _END_OF_WORD.split(self.outline, 1)[0]
        return word, self.cut(len(word))

    def split(self, separator: str) -> tuple[Self, Self | None]:
        """What stands before the first separator, and after it if there is one."""
        at = self.outline.find(separator)
        return (self, None) if at < 0 else (self.cut(0, at), self.cut(at + len(separator)))

    def joints(self) -> list[re.Match[str]]:
        """The words that directly follow a value. Only there can a word be a keyword of ours."""
        found, after_value = [], False
        for token in _TOKEN.finditer(self.outline):
            word = token[0]
            if word.isidentifier() and after_value and word not in UNITS:
                found.append(token)
                after_value = False
            else:
                after_value = word not in _OPERATOR_WORDS and (
                    word[-1].isalnum() or word[-1] in "_)]}\"'"
                )
        return found

    def first_value(self) -> tuple[Self, Self]:
        """The expression that this starts with, and the rest."""
        starts = (joint.start() for joint in self.joints() if joint[0] not in _OPERATOR_WORDS)
        at = next(starts, len(self.text))
        return self.cut(0, at), self.cut(at)

    def clauses(self, *keywords: str) -> tuple[Self, dict[str, Self]]:
        """Split `HEAD keyword VALUE keyword VALUE ...`."""
        if not any(keyword in self.outline for keyword in keywords):
            return self, {}
        joints = self.joints()
        words = [joint[0] for joint in joints]
        cuts: dict[str, re.Match[str]] = {}
        for index, word in enumerate(words):
            if word not in keywords or word in cuts:
                continue
            # An `if` that has its `else` belongs to a conditional expression.
            later = (each for each in words[index + 1 :] if each in ("if", "else"))
            if word != "if" or next(later, None) != "else":
                cuts[word] = joints[index]
        ends = [*(joint.start() for joint in cuts.values()), None]
        parts = zip(cuts.items(), ends[1:], strict=True)
        return self.cut(0, ends[0]), {word: self.cut(at.end(), end) for (word, at), end in parts}

    def require_empty(self) -> None:
        if self:
            raise self.error("nothing more belongs on this line")

    def expression(self) -> Expression:
        try:
            return parse_expression(self.text, self.source, self.offset)
        except SourceError:
            self._refuse_statements()
            self._require_one_value()
            raise

    def _refuse_statements(self) -> None:
        for match in re.finditer(_STATEMENT_AS_VALUE, self.text):
            if match[1]:
                raise self.cut(match.start()).error(_IS_A_STATEMENT[match[1]]) from None

    def _require_one_value(self) -> None:
        refuse_pasted(self.source, self.offset, self.offset + len(self.text))
        if rest := self.first_value()[1]:
            word = rest.keyword()[0]
            hint = "; a deadline is written 'within DURATION'" if word == "timeout" else ""
            raise rest.error(f"'{word}' does not belong here{hint}") from None

    def optional_expression(self) -> Expression | None:
        return self.expression() if self else None

    def literal_text(self, what: str) -> str:
        match self.expression().tree:
            case ast.Constant(value=str(text)):
                return " ".join(text.encode(errors="replace").decode().split())
        raise self.error(f"write {what} in quotes")

    def name(self, what: str) -> syntax.Word:
        if not self.text.isidentifier():
            raise self.error(f"expected the name of {what} here")
        return syntax.Word(self.text, self.offset)

    def dotted_name(self, what: str) -> syntax.Word:
        if not _DOTTED_NAME.fullmatch(self.text):
            self._require_one_value()
            raise self.error(f"expected the name of {what} here")
        return syntax.Word(self.text, self.offset)

    def call(self, what: str) -> syntax.Call:
        """`name` or `name(arguments)`."""
        at = self.outline.find("(")
        if at < 0:
            return syntax.Call(self.dotted_name(what), [], [])
        name = self.cut(0, at).dotted_name(what)
        self.cut(self.outline.index(")") + 1).require_empty()
        # Python parses the arguments; the name, which may be a keyword there, is kept from it.
        whole = parse_expression("f" + self.text[at:], self.source, self.offset + at - 1)
        assert isinstance(whole.tree, ast.Call)
        keywords: dict[str, tuple[syntax.Word, Expression]] = {}
        for each in whole.tree.keywords:
            if each.arg is None or each.arg in keywords:
                cause = f"'{each.arg}' is given twice" if each.arg else "name each argument here"
                raise SourceError(whole.problem(each, cause))
            keywords[each.arg] = (
                syntax.Word(each.arg, whole.offset_of(each)),
                whole.part(each.value),
            )
        return syntax.Call(name, [*map(whole.part, whole.tree.args)], [*keywords.values()])

    def signature(self, what: str) -> tuple[syntax.Word, list[syntax.Parameter]]:
        """`name(required, optional = default)`"""
        call = self.call(what)
        self.cut(0, len(call.name.text)).name(what)
        parameters = []
        for each in call.positional:
            if not isinstance(each.tree, ast.Name):
                raise SourceError(each.problem(each.tree, "expected the name of a parameter here"))
            name = syntax.Word(each.tree.id, each.offset_of(each.tree))
            parameters.append(syntax.Parameter(name, None))
        parameters += [syntax.Parameter(name, default) for name, default in call.keywords]
        seen = set()
        for parameter in parameters:
            if (text := parameter.name.text) in seen:
                twice = self.source.problem(parameter.name.offset, f"'{text}' is given twice")
                raise SourceError(twice)
            seen.add(text)
        return call.name, parameters
