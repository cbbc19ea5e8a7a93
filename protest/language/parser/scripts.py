"""The top level of a script."""

import re

from protest.language import syntax
from protest.language.parser.fragments import Fragment
from protest.language.parser.lines import Line, Mistakes, read_lines
from protest.language.parser.networks import header_of, parse_network
from protest.model.errors import Problem, did_you_mean
from protest.model.sources import Source

TOP_LEVEL = ("format", "from", "const", "param", "def", "network", "test", "system")


def parse_script(
    source: Source, problems: list[Problem], *, headers_only: bool = False
) -> syntax.Script:
    """Raises SourceError if the text cannot even be divided into lines."""
    mistakes, definitions = Mistakes(problems), []
    for line in read_lines(source, problems):
        with mistakes.noted(line):
            if line.head.text[0] in "\"'":
                line.alone().literal_text("what this script is for")
            elif headers_only:
                if line.head.keyword()[0] in ("network", "test"):
                    definitions.append(_definition(header_of(line), mistakes))
                elif line.head.keyword()[0] == "system":
                    definitions.append(_definition(line, mistakes))
            else:
                definitions.append(_definition(line, mistakes))
    return syntax.Script(source, definitions, mistakes.unread_words)


def _definition(line: Line, mistakes: Mistakes) -> syntax.Definition:
    keyword, rest = line.head.keyword()
    if keyword in ("network", "test"):
        return parse_network(line, mistakes)
    if keyword == "system":
        from protest.language.parser.systems import parse_system  # few scripts need it

        return parse_system(line, mistakes)
    if keyword not in TOP_LEVEL:
        choices = "; a script holds " + ", ".join(TOP_LEVEL)
        hint = did_you_mean(keyword, TOP_LEVEL) or choices
        if keyword == "import":
            hint = "; write from SCRIPT import NAME. Python's modules are out of reach"
        elif rest.outline.startswith("="):
            hint = f"; write const {keyword} = VALUE"
        raise line.head.error(f"this cannot stand at the top level{hint}")
    if keyword == "def" and line.children:
        raise line.head.error(
            "write def NAME(PARAMETERS) = VALUE, in brackets if it takes several lines; "
            "statements belong in a network"
        )
    line.alone()
    if keyword == "format":
        return syntax.UseFormat(rest.call("a format"))
    if keyword == "from":
        return _import(rest)
    head, value = rest.split("=")
    if value is None:
        shape = "NAME(PARAMETERS)" if keyword == "def" else "NAME"
        raise rest.error(f"write {keyword} {shape} = VALUE")
    if keyword == "def":
        return syntax.Function(*head.signature("a function"), value.expression())
    if keyword == "const":
        return syntax.Constant(head.name("a constant"), value.expression(), False)
    default, purpose = value.split(",")
    described = purpose.literal_text("what the parameter means") if purpose else ""
    return syntax.Constant(head.name("a parameter"), default.expression(), True, described)


def _import(rest: Fragment) -> syntax.Import:
    module, clauses = rest.clauses("import")
    if "import" not in clauses:
        raise rest.error("write from SCRIPT import NAME")
    listed = clauses["import"]
    if listed.text.startswith("(") and listed.text.endswith(")"):
        listed = listed.cut(1, -1)
    names = []
    for match in re.finditer(r"[^,\s][^,]*", listed.text):
        item = Fragment(rest.source, listed.offset + match.start(), match[0], match[0])
        name, renamed = item.clauses("as")
        there = name.name("a network, constant or function")
        names.append((there, renamed["as"].name("the import") if renamed else there))
    if not names:
        raise listed.error("expected the names to import here")
    return syntax.Import(module.dotted_name("a script"), names)
