"""Arc tests and message patterns."""

import ast
import re

from protest.language import syntax
from protest.language.parser.fragments import Fragment
from protest.model.errors import SourceError, did_you_mean

ARC_TESTS = ("when", "otherwise", "recv", "timeout", "after", "exited")


def parse_arc_test(fragment: Fragment) -> syntax.Test:
    keyword, rest = fragment.keyword()
    if keyword == "recv":
        return parse_pattern(rest, shown=fragment)
    if keyword == "exited":
        return parse_exited(fragment)
    if keyword not in ARC_TESTS:
        choices = "; an arc starts with " + ", ".join(ARC_TESTS)
        raise fragment.error(f"unknown arc test{did_you_mean(keyword, ARC_TESTS) or choices}")
    head, clauses = (fragment if keyword == "otherwise" else rest).clauses("if")
    kind: syntax.When | syntax.Timeout | syntax.After
    binds = None
    if keyword == "otherwise":
        head.keyword()[1].require_empty()
        kind = syntax.When(None)
    elif keyword == "when":
        kind = syntax.When(head.expression())
    elif keyword == "after":
        kind = syntax.After(head.expression())
    else:
        timer = parse_timer(head)
        if timer.key and isinstance(timer.key.tree, ast.Name):
            binds, timer.key = syntax.Word(timer.key.tree.id, timer.key.offset), None
        kind = syntax.Timeout(timer)
    return _test(kind, binds, clauses, fragment)


def parse_exited(fragment: Fragment) -> syntax.Test:
    head, clauses = fragment.clauses("as", "if")
    head.keyword()[1].require_empty()
    return _test(syntax.Exited(), _binding(clauses), clauses, fragment)


def parse_pattern(fragment: Fragment, shown: Fragment | None = None) -> syntax.Test:
    head, clauses = fragment.clauses("on", "from", "as", "if")
    if re.search(r"\sor\s|[|,]", head.outline):
        raise head.error("a pattern has one type; write a state with a recv arc for each")
    message = head.call("a message type")
    if message.positional:
        value = message.positional[0]
        raise SourceError(value.problem(value.tree, "name the field, as in Type(field=value)"))
    sender = clauses["from"].expression() if "from" in clauses else None
    kind = syntax.Recv(message, parse_port_clause(clauses), sender)
    return _test(kind, _binding(clauses), clauses, shown or fragment)


def parse_port_clause(clauses: dict[str, Fragment]) -> syntax.Word | None:
    return clauses["on"].name("a port") if "on" in clauses else None


def parse_timer(fragment: Fragment) -> syntax.Timer:
    name, key = fragment.split("[")
    if key is None:
        return syntax.Timer(name.name("a timer"), None)
    inside, rest = key.split("]")
    if rest:
        rest.require_empty()
    return syntax.Timer(name.name("a timer"), inside.expression())


def _binding(clauses: dict[str, Fragment]) -> syntax.Word | None:
    return clauses["as"].name("a variable") if "as" in clauses else None


def _test(
    kind: syntax.When | syntax.Recv | syntax.Timeout | syntax.After | syntax.Exited,
    binds: syntax.Word | None,
    clauses: dict[str, Fragment],
    shown: Fragment,
) -> syntax.Test:
    guard = clauses["if"].expression() if "if" in clauses else None
    return syntax.Test(kind, binds, guard, " ".join(shown.text.split()))
