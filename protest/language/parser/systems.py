"""A `system`: its parties, links, properties and abstraction."""

import ast
import re

from protest.expressions import Expression, nodes
from protest.expressions.parsing import STRING_PATTERN
from protest.language import syntax
from protest.language.parser.fragments import Fragment
from protest.language.parser.lines import Line, Mistakes
from protest.language.parser.statements import is_assignment
from protest.model.errors import did_you_mean

SYSTEM_LINES = ("link", "patient", "invariant", "property", "abstraction")
LINK_FLAGS = ("lose", "duplicate", "reorder", "delay")
LINK_NUMBERS = {"capacity": "capacity", "budget": "budget", "faults": "budget"}
_ARROW = re.compile(rf"{STRING_PATTERN}|(?P<arrow>->|=>|\bimplies\b)", re.DOTALL)
_ENDS_IN_A_VALUE = re.compile(
    r"""(?<!\band)(?<!\bor)(?<!\bnot)(?<!\bif)(?<!\belse)(?<=[\w)\]}"'])$"""
)


def parse_system(line: Line, mistakes: Mistakes) -> syntax.System:
    header, lines = line.block()
    system = syntax.System(*header.keyword()[1].signature("a system"))
    for child in lines:
        with mistakes.noted(child):
            _line(system, child, mistakes)
    return system


def _line(system: syntax.System, line: Line, mistakes: Mistakes) -> None:
    keyword, rest = line.head.keyword()
    if is_assignment(line.head):
        name, value = _assignment(line)
        system.members.append((name.name("a party"), value.expression()))
    elif line.head.text[0] in "\"'":
        purpose = line.alone().literal_text("what this shows")
        system.purpose = f"{system.purpose} {purpose}".strip()
    elif keyword == "link":
        system.links.append(_link(line))
    elif keyword == "patient":
        line.alone()
        system.patient += [each.name("a party") for each in _items(rest)]
    elif keyword in ("invariant", "property"):
        line.alone()
        condition, why = rest.split(",")
        text, purpose = " ".join(condition.text.split()), why.literal_text("why") if why else ""
        system.claims.append(syntax.Claim(keyword, _with_arrows(condition), text, purpose))
    elif keyword == "abstraction":
        if system.abstraction:
            raise line.head.error("a system has one abstraction")
        header, lines = line.block()
        system.abstraction = syntax.Abstraction(header.keyword()[1].call("a system"))
        for child in lines:
            with mistakes.noted(child):
                target, value = _assignment(child)
                system.abstraction.mapping.append((target.expression(), value.expression()))
    else:
        choices = f"; a system holds NAME = NETWORK(...), {', '.join(SYSTEM_LINES)}"
        hint = did_you_mean(keyword, SYSTEM_LINES) or choices
        raise line.head.error(f"this cannot stand in a system{hint}")


def _assignment(line: Line) -> tuple[Fragment, Fragment]:
    target, value = line.alone().split("=")
    if value is None:
        raise target.error("write PARTY.VARIABLE = VALUE")
    return target, value


def _items(listed: Fragment) -> list[Fragment]:
    items: list[Fragment] = []
    rest: Fragment | None = listed
    while rest:
        item, rest = rest.split(",")
        items.append(item)
    return items


def _link(line: Line) -> syntax.Link:
    header, options = line.head.split(":")
    ends = _items(header.keyword()[1])
    if len(ends) != 2:
        raise header.error("a link joins two parties: write link A, B or link A, B: OPTIONS")
    link = syntax.Link(line.head.offset, [*map(_end, ends)])
    rows = [*([options] if options else []), *(child.alone() for child in line.children)]
    for option in (item for row in rows for item in _items(row)):
        name, value = _option(option)
        if name in link.options:
            raise option.error(f"'{name}' is given twice")
        link.options[name] = value
    return link


def _end(end: Fragment) -> tuple[syntax.Word, syntax.Word | None]:
    party, port = end.split(".")
    return party.name("a party"), None if port is None else port.name("a port")


def _option(option: Fragment) -> tuple[str, Expression | None]:
    word, rest = option.keyword()
    if word in LINK_NUMBERS:
        return LINK_NUMBERS[word], (rest.cut(1) if rest.text[:1] == "=" else rest).expression()
    if counted := re.fullmatch(r"(?:at most\s+)?(.+)\sfaults?", option.outline):
        return "budget", option.cut(*counted.span(1)).expression()
    if word not in LINK_FLAGS:
        choices = f"; a link takes {', '.join(LINK_FLAGS)}, capacity N and budget N"
        hint = did_you_mean(word, [*LINK_FLAGS, *LINK_NUMBERS]) or choices
        raise option.error(f"unknown option '{word}'{hint}")
    joint, condition = rest.keyword()
    if rest and joint != "if":
        raise rest.error(f"write {word} or {word} if CONDITION; to count faults, add budget N")
    return word, condition.expression() if rest else None


def _with_arrows(fragment: Fragment) -> Expression:
    """Python reads each `->` or infix `implies` as `or`, which binds just as loosely."""
    text, arrow_ends, done = "", set(), 0
    for match in _ARROW.finditer(fragment.text):
        before = fragment.text[: match.start()].rstrip()
        if match["arrow"] and _ENDS_IN_A_VALUE.search(before):
            text += fragment.text[done : match.start()]
            text += "or" if text[-1].isspace() else " or"
            arrow_ends.add(len(text))
            done = match.end()
            text += " " * (len(match[0]) - 2 or not fragment.text[done : done + 1].isspace())
    text += fragment.text[done:]
    if not arrow_ends:
        return fragment.expression()
    parsed = Fragment(fragment.source, fragment.offset, text, text).expression()
    return parsed.part(_Arrows(parsed, arrow_ends).visit(parsed.tree))


class _Arrows(ast.NodeTransformer):
    """Turns the `or`s that stand for arrows into calls of `implies`."""

    def __init__(self, parsed: Expression, arrow_ends: set[int]) -> None:
        self._parsed = parsed
        self._arrow_ends = arrow_ends

    def _follows_an_arrow(self, node: ast.expr) -> bool:
        start = self._parsed.offset_of(ast.copy_location(nodes.name(""), node))
        before = self._parsed.text[: start - self._parsed.offset].rstrip("( \t\n")
        return len(before) in self._arrow_ends

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        groups: list[list[ast.expr]] = []
        for value in node.values:
            if not groups or self._follows_an_arrow(value):
                groups.append([])
            groups[-1].append(self.visit(value))
        *conditions, result = (
            ast.copy_location(ast.BoolOp(node.op, group), group[0]) if group[1:] else group[0]
            for group in groups
        )
        for condition in reversed(conditions):
            function = ast.copy_location(nodes.name("implies"), node)
            result = ast.copy_location(nodes.call(function, condition, result), node)
        return result
