"""A `network` or `test`: its header, states and arcs."""

import ast

from protest.expressions import Expression
from protest.language import syntax
from protest.language.parser.fragments import Fragment
from protest.language.parser.lines import Line, Mistakes
from protest.language.parser.statements import (
    HEADERS,
    SECTIONS,
    is_assignment,
    parse_simple,
    parse_statements,
    required_clause,
)
from protest.language.parser.tests import ARC_TESTS, parse_arc_test
from protest.model.errors import SourceError, did_you_mean
from protest.model.verdicts import Level

PORT_OPTIONS = ("bind", "broadcast", "format", "interface", "tun")


def parse_network(line: Line, mistakes: Mistakes) -> syntax.Network:
    header, lines = line.block()
    keyword, signature = header.keyword()
    name, parameters = signature.signature(f"a {keyword}")
    network = syntax.Network(name, keyword == "test", parameters)
    entry = []
    for child in lines:
        with mistakes.noted(child):
            keyword, rest = ("", child.head) if is_assignment(child.head) else child.head.keyword()
            if child.head.text[0] in "\"'":
                purpose = child.alone().literal_text("what this checks")
                network.purpose = f"{network.purpose} {purpose}".strip()
            elif keyword in HEADERS:
                child.alone()
                _header(network, keyword, rest)
            elif keyword in SECTIONS:
                _section(network, keyword, child, mistakes)
            elif network.states:
                hint = did_you_mean(keyword, SECTIONS)
                raise child.head.error(
                    f"statements belong before the first state or in an arc{hint}"
                )
            else:
                entry.append(child)
    network.entry = parse_statements(entry, mistakes)
    return network


def header_of(line: Line) -> Line:
    """The network without its statements and states."""
    header = [each for each in line.children if each.head.keyword()[0] in ("", *HEADERS)]
    return Line(line.head, header or line.children)


def _header(network: syntax.Network, keyword: str, rest: Fragment) -> None:
    if keyword == "cites":
        _cites(network, rest)
    elif keyword == "each":
        target, items = required_clause(rest, "in", "each NAME in VALUES")
        network.each.append(syntax.Each(target.expression(), items.expression()))
    elif keyword == "port":
        network.ports.append(_port(rest))
    elif keyword == "limit":
        network.limit = rest.expression()
    else:
        rest.require_empty()
        network.flags.add(keyword)


def _cites(network: syntax.Network, rest: Fragment) -> None:
    if network.cites:
        raise rest.error("a network has one 'cites' line; name both sources in one text")
    level, source = rest.keyword()
    if level and level not in Level.__members__:
        raise rest.error(
            f"the level is MUST, SHOULD or MAY{did_you_mean(level, Level.__members__)}"
        )
    network.level = Level(level or Level.MUST)
    network.cites = source.literal_text("the source") if source else ""


def _port(rest: Fragment) -> syntax.Port:
    call = rest.call("a port")
    if call.positional:
        value = call.positional[0]
        raise SourceError(value.problem(value.tree, "name the option, as in bind=68"))
    port = syntax.Port(call.name, None, [])
    for option, value in call.keywords:
        if option.text not in PORT_OPTIONS:
            message = f"unknown option '{option.text}'{did_you_mean(option.text, PORT_OPTIONS)}"
            raise SourceError(rest.source.problem(option.offset, message))
        if option.text == "format":
            port.format = _format_name(value)
        else:
            port.options.append((option, value))
    return port


def _format_name(value: Expression) -> syntax.Word:
    match value.tree:
        case ast.Name(id=name) | ast.Constant(value=str(name)):
            return syntax.Word(name, value.offset_of(value.tree))
    raise SourceError(value.problem(value.tree, "expected the name of a format here"))


def _section(network: syntax.Network, keyword: str, line: Line, mistakes: Mistakes) -> None:
    header, lines = line.block(required=keyword != "state")
    rest = header.keyword()[1]
    if keyword == "finally":
        rest.require_empty()
        network.cleanup += parse_statements(lines, mistakes)
        return
    arcs = []
    for child in lines:
        with mistakes.noted(child):
            arcs.append(_arc(child, mistakes))
    if keyword == "anywhere":
        rest.require_empty()
        network.anywhere += arcs
        return
    word, marks = rest.keyword()
    name = rest.cut(0, len(word)).name("a state")
    if not set(marks.text.split()) <= {"end", "any"}:
        raise marks.error("a state may be marked 'end' or 'any'")
    network.states.append(syntax.State(name, "end" in marks.text, "any" in marks.text, arcs))
    if not lines and "end" not in marks.text:
        raise header.error("this state has no arcs")


def _arc(line: Line, mistakes: Mistakes) -> syntax.Arc:
    test, following = line.head.split("->")
    if following is None:
        if test.keyword()[0] in ARC_TESTS:
            raise test.split(":")[0].error_at_end("expected '-> NEXT' after the arc's test")
        raise test.error("a state holds only arcs: write TEST -> NEXT: and indent actions below")
    header, lines = Line(following, line.children).block(required=False)
    actions = parse_statements(lines, mistakes)
    return syntax.Arc(test.offset, parse_arc_test(test), _next(header), actions)


def _next(fragment: Fragment) -> syntax.Goto | syntax.Stay | syntax.Pop | syntax.End:
    if fragment.keyword()[0] in ("pop", "fail", "skip", "inconclusive"):
        statement = parse_simple(fragment)
        if isinstance(statement, syntax.Pop | syntax.End):
            return statement
    if fragment.text == "stay":
        return syntax.Stay(fragment.offset)
    return syntax.Goto(fragment.offset, fragment.name("a state, or stay, pop, fail or skip,"))
