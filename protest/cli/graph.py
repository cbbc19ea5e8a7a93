import argparse
from pathlib import Path

from protest.cli import options

EXAMPLES = """\
examples:
  protest graph stenning.receiver
  protest graph stenning.transmitter --out transmitter.svg
  protest graph my.atn::handshake --format mermaid
"""
_FORMATS = ("table", "svg", "dot", "mermaid")
_BY_SUFFIX = {".svg": "svg", ".dot": "dot", ".gv": "dot", ".mmd": "mermaid", ".txt": "table"}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("network", metavar="NETWORK", help="my.atn, my.atn::name, or a bundled name")
    add("--format", choices=_FORMATS, help="by default the suffix of --out says, or else: table")
    add("-o", "--out", type=Path, default=Path("-"), metavar="FILE", help="where to write it")
    add("--alone", action="store_true", help="leave out the networks that it pushes")
    options.add_library_options(parser)


def execute(arguments: argparse.Namespace) -> int:
    from protest.model.errors import UsageError
    from protest.reports.automaton import automaton_of
    from protest.reports.diagrams import drawn_as, has_graphviz
    from protest.reports.files import announce, replacing

    out: Path = arguments.out
    format = arguments.format or (_BY_SUFFIX.get(out.suffix.lower()) if out.suffix else "table")
    if format is None:
        raise UsageError(f"--out: {out.suffix} is no known suffix; use {', '.join(_BY_SUFFIX)}")
    library = options.library_for(arguments)
    network = library.network(arguments.network)
    automata = [*map(automaton_of, [network] if arguments.alone else network.reachable)]
    with replacing(out, "--out") as file:
        file.write(f"{drawn_as(format, automata)}\n".encode())
    is_plain = format == "svg" and not has_graphviz()
    if str(out) != "-":
        announce(out, "the diagram", ["install Graphviz for a better layout"] * is_plain)
    return 0
