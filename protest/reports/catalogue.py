"""What there is to run: tests with their parameters and citations, and networks to mock."""

import ast
import re
from collections.abc import Iterable, Sequence
from itertools import groupby

from protest.expressions import Expression
from protest.language import syntax
from protest.language.parser import parse_script
from protest.library import Finder, Library, collect_cases
from protest.library.finder import BUNDLED_SCRIPTS, dotted
from protest.library.selection import files_in, locate
from protest.model.text import counted, printable
from protest.reports.terminal import BOLD, DIM, Terminal


def print_bundled(terminal: Terminal, finder: Finder) -> None:
    """Every bundled test. Scripts are only parsed, so `each` is not expanded."""
    lines: list[str] = []
    for path in files_in(BUNDLED_SCRIPTS, (".atn",)):
        name = dotted(path.relative_to(BUNDLED_SCRIPTS))
        definitions = parse_script(finder.read(path), [], headers_only=True).definitions
        networks = [each for each in definitions if isinstance(each, syntax.Network)]
        tests = [each for each in networks if each.is_test]
        for network in tests or [each for each in networks if each.name.text == path.stem]:
            alone = len(tests) <= 1 and network.name.text == path.stem
            shown = name if alone else f"{name}.{network.name.text}"
            lines += _entry(terminal, shown + ("[...]" if network.each else ""), network)
        for system in (each for each in definitions if isinstance(each, syntax.System)):
            alone = system.name.text == path.stem
            lines += _entry(terminal, name if alone else f"{name}.{system.name.text}", system)
    lines.append("\nFor the cases and parameters of one suite: protest list tftp.server")
    terminal.line("\n".join(lines))


def print_cases(terminal: Terminal, library: Library, names: Sequence[str]) -> None:
    cases = collect_cases(library, names, to_run=False)
    paths = [script.path for name in names for script in locate(library.finder, name).scripts]
    modules = [library.module(library.finder.read(path)) for path in paths]
    lines: list[str] = []
    for network, group in groupby(cases, lambda case: case.network):
        *others, last = (case.name for case in group)
        lines += [terminal.styled(name, BOLD) for name in others]
        lines += _entry(terminal, last, network.syntax)
    for network in () if cases else (each for module in modules for each in module.own_networks):
        lines += _entry(terminal, network.name, network.syntax)
    for system in (each for module in modules for each in module.own_systems):
        lines += _entry(terminal, system.name, system.syntax)
    parameters = {n: each for module in modules for n, each in module.all_parameters.items()}
    lines += ["\nparameters (-p NAME=VALUE):"] if parameters else []
    for name, parameter in parameters.items():
        default = printable(f"{name} = {written(parameter.value)}")
        lines.append(f"  {default:32}  {terminal.styled(parameter.purpose, DIM)}".rstrip())
    terminal.line("\n".join([*lines, f"\n{counted(len(cases), 'case')}"]))


def _entry(terminal: Terminal, name: str, network: syntax.Network | syntax.System) -> Iterable[str]:
    parameters = ", ".join(
        f"{each.name.text} = {written(each.default)}" if each.default else each.name.text
        for each in network.parameters
    )
    if isinstance(network, syntax.System):
        marks = ["a system, for verify"]
    else:
        marks = [f"{network.level} {network.cites}"] if network.cites else []
        marks += sorted(network.flags) if network.is_test else ["a network, for mock and --against"]
    signature = printable(f"({parameters})") if parameters else ""
    requirement = terminal.styled(", ".join(marks), DIM)
    yield f"{terminal.styled(name, BOLD)}{signature}  {requirement}".rstrip()
    if network.purpose:
        yield f"    {printable(network.purpose)}"


def written(expression: Expression) -> str:
    """As the script spells it, if it is a literal such as `200ms`."""
    if isinstance(expression.tree, ast.Constant) and isinstance(expression.tree.value, float):
        rest = expression.source.text[expression.offset_of(expression.tree) :][:40]
        return re.split(r"[,)#\n]", rest)[0].strip()
    return ast.unparse(expression.tree)
