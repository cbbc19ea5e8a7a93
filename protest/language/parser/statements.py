"""Statements. Keywords are contextual: a line that assigns is an assignment, whatever its name."""

import re
from collections.abc import Callable

from protest.language import syntax
from protest.language.parser.fragments import Fragment
from protest.language.parser.lines import Line, Mistakes
from protest.language.parser.tests import (
    parse_exited,
    parse_pattern,
    parse_port_clause,
    parse_timer,
)
from protest.model.errors import did_you_mean
from protest.model.verdicts import Verdict

_TARGET = r"(?:\*?\w+(?:\[~*\]|\.\w+)*|\(~*\)|\[~*\])"
_ASSIGNMENT = re.compile(
    rf"({_TARGET}(?:\s*,\s*{_TARGET})*)\s*(\*\*|//|<<|>>|[-+*/%&|^])?=(?!=)",
)
_PUSH = re.compile(r"(try\s+)?push\s+(?!(?:if|and|or|in|is|not)\b)(?=\w)")
_LONGEST_ELIF_CHAIN = 250
_SPELT_OTHERWISE = {
    "assert": "check",
    "goes": "goto",
    "print": "note",
    "receive": "expect",
    "recv": "expect",
    "return": "pop",
    "sleep": "wait",
}


def is_assignment(fragment: Fragment) -> bool:
    return _ASSIGNMENT.match(fragment.outline) is not None


def parse_statements(lines: list[Line], mistakes: Mistakes) -> list[syntax.Statement]:
    statements: list[syntax.Statement] = []
    for line in lines:
        with mistakes.noted(line):
            keyword = "" if is_assignment(line.head) else line.head.keyword()[0]
            if keyword in ("if", "elif", "else"):
                _add_branch(keyword, line, statements, mistakes)
            elif keyword in ("for", "while"):
                statements.append(_loop(keyword, line, mistakes))
            else:
                statements += _chain(line.head)
                line.alone()
    return statements


def _chain(line: Fragment) -> list[syntax.Statement]:
    """One statement; or for `a = b = value`, `b = value` and then `a = b`."""
    targets = []
    while (outer := _ASSIGNMENT.match(line.outline)) and not outer[2]:
        rest = line.cut(outer.end())
        inner = _ASSIGNMENT.match(rest.outline)
        if not inner or inner[2]:
            break
        targets.append((line.cut(0, outer.end(1)), rest.cut(0, inner.end(1))))
        line = rest
    copies = (
        syntax.Assign(to.offset, to.expression(), of.expression()) for to, of in targets[::-1]
    )
    return [parse_simple(line), *copies]


def parse_simple(line: Fragment) -> syntax.Statement:
    if match := _ASSIGNMENT.match(line.outline):
        target, value = line.cut(0, match.end(1)).expression(), line.cut(match.end())
        if push := _PUSH.match(value.outline):
            if match[2]:
                raise value.error("push is a statement: write x = push ..., then use x")
            call = value.cut(push.end()).call("a network")
            return syntax.Push(line.offset, call, target, bool(push[1]))
        return syntax.Assign(line.offset, target, value.expression(), match[2] or "")
    keyword, rest = line.keyword()
    if keyword in _SIMPLE:
        return _SIMPLE[keyword](line.offset, rest)
    if keyword in ("spawn", "write_file", "one"):
        return syntax.Evaluate(line.offset, line.expression())
    if "->" in line.outline:
        raise line.error("an arc belongs under a 'state NAME:' or 'anywhere:' line")
    if re.match(r"\.(append|add|extend|insert|pop|remove|update)\(", rest.outline):
        raise rest.error("values do not change in place; write x += [item] or x[key] = value")
    hint = did_you_mean(_SPELT_OTHERWISE.get(keyword, keyword), KEYWORDS)
    if not hint and rest.outline.startswith("("):
        hint = f"; to run a network, write push {keyword}(...)"
    raise line.error(f"unknown statement '{keyword}'{hint}" if keyword else "expected a statement")


def _add_branch(
    keyword: str, line: Line, statements: list[syntax.Statement], mistakes: Mistakes
) -> None:
    if keyword == "if":
        statements.append(syntax.If(line.head.offset, []))
    chain = statements[-1] if statements else None
    if not isinstance(chain, syntax.If) or (chain.branches and not chain.branches[-1].condition):
        raise line.head.error(f"this '{keyword}' follows no 'if'")
    if len(chain.branches) > _LONGEST_ELIF_CHAIN:
        raise line.head.error(f"more than {_LONGEST_ELIF_CHAIN} branches; look it up in a dict")
    header, lines = line.block()
    body, rest = parse_statements(lines, mistakes), header.keyword()[1]
    if keyword == "else":
        rest.require_empty()
    chain.branches.append(syntax.Branch(None if keyword == "else" else rest.expression(), body))


def _loop(keyword: str, line: Line, mistakes: Mistakes) -> syntax.Statement:
    header, lines = line.block()
    body, rest = parse_statements(lines, mistakes), header.keyword()[1]
    if keyword == "while":
        return syntax.While(header.offset, rest.expression(), body)
    target, items = required_clause(rest, "in", "for NAME in VALUES:")
    return syntax.For(header.offset, target.expression(), items.expression(), body)


def required_clause(fragment: Fragment, keyword: str, usage: str) -> tuple[Fragment, Fragment]:
    head, clauses = fragment.clauses(keyword)
    if keyword not in clauses:
        raise fragment.error(f"write {usage}")
    return head, clauses[keyword]


def _send(offset: int, rest: Fragment) -> syntax.Statement:
    message, clauses = rest.clauses("on", "to")
    to = clauses["to"].expression() if "to" in clauses else None
    return syntax.Send(offset, message.expression(), parse_port_clause(clauses), to)


def _expect(offset: int, rest: Fragment) -> syntax.Statement:
    if rest.outline.endswith(":"):
        raise rest.error_at_end("expect opens no block; go on below it, without ':' or indenting")
    pattern, clauses = rest.clauses("within")
    if clauses:
        duration, later = clauses["within"].clauses("on", "from", "as", "if")
        if later:
            end = duration.offset + len(duration.text) - rest.offset
            pattern, clauses = rest.blanked(len(pattern.text), end), {"within": duration}
    test = parse_exited(pattern) if pattern.keyword()[0] == "exited" else parse_pattern(pattern)
    return syntax.Expect(offset, test, clauses["within"].expression() if clauses else None)


def _silence(offset: int, rest: Fragment) -> syntax.Statement:
    duration, pattern = rest.first_value()
    keyword, port = pattern.keyword()
    if keyword == "on":
        return syntax.Silence(offset, duration.expression(), None, port.name("a port"))
    test = parse_pattern(pattern) if pattern else None
    return syntax.Silence(offset, duration.expression(), test, None)


def _try(offset: int, rest: Fragment) -> syntax.Statement:
    keyword, call = rest.keyword()
    if keyword != "push":
        raise rest.error("write r = try push NETWORK(...)")
    return syntax.Push(offset, call.call("a network"), None, True)


def _start(offset: int, rest: Fragment) -> syntax.Statement:
    timer, duration = required_clause(rest, "after", "start NAME after DURATION")
    return syntax.Start(offset, parse_timer(timer), duration.expression())


def _connect(offset: int, rest: Fragment) -> syntax.Statement:
    address, clauses = rest.clauses("on")
    return syntax.Connect(offset, address.expression(), parse_port_clause(clauses))


def _check(offset: int, rest: Fragment) -> syntax.Statement:
    condition, why = rest.split(",")
    return syntax.Check(offset, condition.expression(), None if why is None else why.expression())


_Parser = Callable[[int, Fragment], syntax.Statement]


def _bare(statement: Callable[[int], syntax.Statement]) -> _Parser:
    def parse(offset: int, rest: Fragment) -> syntax.Statement:
        rest.require_empty()
        return statement(offset)

    return parse


def _remark(kind: str) -> _Parser:
    return lambda offset, rest: syntax.Remark(offset, kind, rest.expression())


def _end(verdict: Verdict) -> _Parser:
    return lambda offset, rest: syntax.End(offset, verdict, rest.optional_expression())


_SIMPLE: dict[str, _Parser] = {
    "break": _bare(syntax.Break),
    "check": _check,
    "close": lambda offset, rest: syntax.Close(offset, rest.name("a port")),
    "connect": _connect,
    "continue": _bare(syntax.Continue),
    "del": lambda offset, rest: syntax.Delete(offset, rest.expression()),
    "expect": _expect,
    "fail": _end(Verdict.FAIL),
    "goto": lambda offset, rest: syntax.Goto(offset, rest.name("a state")),
    "ignore": lambda offset, rest: syntax.Ignore(offset, parse_pattern(rest)),
    "inconclusive": _end(Verdict.INCONCLUSIVE),
    "manual": _remark("manual"),
    "note": _remark("note"),
    "pass": _bare(syntax.Pass),
    "pop": lambda offset, rest: syntax.Pop(offset, rest.optional_expression()),
    "push": lambda offset, rest: syntax.Push(offset, rest.call("a network"), None, False),
    "send": _send,
    "silence": _silence,
    "skip": _end(Verdict.SKIP),
    "start": _start,
    "stop": lambda offset, rest: syntax.Stop(offset, parse_timer(rest)),
    "try": _try,
    "wait": lambda offset, rest: syntax.Wait(offset, rest.expression()),
    "warn": _remark("warn"),
}
HEADERS = ("cites", "each", "port", "limit", "exclusive", "disruptive", "resilient")
SECTIONS = ("state", "anywhere", "finally")
KEYWORDS = (*_SIMPLE, "if", "elif", "else", "for", "while", *HEADERS, *SECTIONS)
