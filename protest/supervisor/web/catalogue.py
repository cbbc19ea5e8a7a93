"""The bundled tests, for the catalogue page."""

from functools import cache

from msgspec import Struct

from protest.language import syntax
from protest.language.parser import parse_script
from protest.library import Finder, Library
from protest.library.finder import BUNDLED_SCRIPTS, dotted
from protest.library.selection import files_in, locate
from protest.reports.catalogue import written


class Suite(Struct):
    name: str
    tests: list[tuple[str, syntax.Network]] = []
    """Each under the name that selects it."""
    parameters: list[tuple[str, str, str]] = []
    """Name, default and meaning."""


@cache
def bundled_suites() -> list[Suite]:
    suites: dict[str, Suite] = {}
    finder = Finder()
    for path in files_in(BUNDLED_SCRIPTS, (".atn",)):
        name = dotted(path.relative_to(BUNDLED_SCRIPTS))
        definitions = parse_script(finder.read(path), [], headers_only=True).definitions
        tests = [each for each in definitions if isinstance(each, syntax.Network) and each.is_test]
        suite_name = ".".join(name.split(".")[:2])
        suite = suites.setdefault(suite_name, Suite(suite_name))
        suite.tests += [(f"{name}.{test.name.text}", test) for test in tests]
    for suite in suites.values():
        suite.parameters = _parameters(suite.name) if suite.tests else []
    return [suite for suite in suites.values() if suite.tests]


def _parameters(suite: str) -> list[tuple[str, str, str]]:
    library = Library()
    modules = (library.module_at(each.path) for each in locate(library.finder, suite).scripts)
    found = {n: each for module in modules if module for n, each in module.all_parameters.items()}
    return [(name, written(each.value), each.purpose) for name, each in found.items()]
