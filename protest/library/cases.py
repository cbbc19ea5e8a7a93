"""From selected tests to cases: one for each combination of `each` values."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from msgspec import Struct

from protest.expressions import EVALUATION_FAULTS, Expression, explain_fault, show
from protest.language import BUDGET, Network, syntax
from protest.language.assignments import names_in
from protest.language.variables import sequence
from protest.library.loader import Library
from protest.library.selection import Script, Selection, locate
from protest.model.errors import EvaluationError, SourceError, UsageError, Violation, did_you_mean
from protest.model.limits import CASES
from protest.model.messages import Variant
from protest.model.text import printable, shortened

_LONGEST_LABEL = 60


class Case(Struct):
    name: str
    selector: str
    """What selects this case alone on the command line."""
    network: Network
    arguments: dict[str, Any]
    limit: float | None


class _NotRunning:
    """Stands in for the machine in what is evaluated before a network starts."""

    def __getattr__(self, name: str) -> Any:
        raise EvaluationError("this needs a value that is known only while the network runs")


def collect_cases(library: Library, names: Sequence[str], *, to_run: bool = True) -> list[Case]:
    """Unless `to_run`, bodies are not checked and parameters may lack a value."""
    selections = [(name, locate(library.finder, name)) for name in names]
    for _, selection in selections:
        for script in selection.scripts:
            library.module_at(script.path)
    library.check(thoroughly=to_run)
    cases: dict[tuple[Network, str], Case] = {}
    for name, selection in selections:
        candidates = _selected(library, selection, to_run)
        found = [case for case in candidates if case.name.endswith(selection.label)]
        if selection.label and not found:
            raise UsageError(f"there is no case {name}; see: protest list")
        for case in found:
            cases.setdefault((case.network, case.name.partition("[")[2]), case)
    uses = Counter(case.name for case in cases.values())
    for case in cases.values():
        if uses[case.name] > 1:
            case.name = case.selector
    return list(cases.values())


def _selected(library: Library, selection: Selection, to_run: bool) -> Iterator[Case]:
    names = []
    for script in selection.scripts:
        networks = library.module(library.finder.read(script.path)).own_networks
        tests = [network for network in networks if network.is_test]
        names += [network.name for network in networks]
        if not to_run:
            names += library.module(library.finder.read(script.path)).systems
        # A network that is asked for by name is run as a test.
        for network in networks if selection.name else tests:
            if selection.name in ("", network.name):
                if to_run and not network.is_test:
                    network.check_ports(is_root=True)
                yield from cases_of(library, network, *_names(script, network, len(tests)), to_run)
    library.check(thoroughly=False)
    if selection.name and selection.name not in names:
        raise UsageError(
            f"there is no test '{selection.name}'{did_you_mean(selection.name, names)}"
        )


def _names(script: Script, network: Network, tests: int) -> tuple[str, str]:
    """A test's name in the results, and its selector."""
    if not script.dotted_name:
        return network.name, f"{printable(str(script.path))}::{network.name}"
    alone = tests == 1 and network.name == script.path.stem
    name = script.dotted_name if alone else f"{script.dotted_name}.{network.name}"
    return name, name


def cases_of(
    library: Library, network: Network, name: str, selector: str, to_run: bool
) -> Iterator[Case]:
    arguments, known = _arguments(library, network, required=to_run)
    if not to_run and not known.keys() >= network.parameters.keys() and network.syntax.each:
        yield Case(name, selector, network, arguments, None)
        return
    uses: Counter[str] = Counter()
    for labels, values in _combinations(network, network.syntax.each, known):
        label = ",".join(labels)
        uses[label] += 1
        label += f" #{uses[label]}" if uses[label] > 1 else ""
        suffix = f"[{label}]" if labels else ""
        each = {variable: values[variable] for variable in network.each_names}
        limit = declared_limit(network, values) if to_run else None
        yield Case(name + suffix, selector + suffix, network, arguments | each, limit)


def _combinations(
    network: Network, headers: list[syntax.Each], known: dict[str, Any]
) -> list[tuple[list[str], dict[str, Any]]]:
    combinations: list[tuple[list[str], dict[str, Any]]] = [([], known)]
    for header in headers:
        names, extended = names_in(header.target), []
        spreads = hasattr(header.target.tree, "elts")
        for labels, values in combinations:
            for item in evaluate_early(network, header.items, values, sequence):
                parts = item if spreads else [item]
                if not isinstance(parts, list | tuple) or len(parts) != len(names):
                    raise _mistake(
                        header.items, f"{show(item, 40)} does not hold {len(names)} values"
                    )
                bound = dict(zip(names, parts, strict=True))
                extended.append(([*labels, _label(parts[0])], values | bound))
                if len(extended) > CASES:
                    raise _mistake(
                        header.items, f"this makes more than the limit of {CASES:,} cases"
                    )
        combinations = extended
    return combinations


def _label(value: Any) -> str:
    value = value.name if isinstance(value, Variant) else value
    return shortened(printable(value) if isinstance(value, str) else show(value), _LONGEST_LABEL)


def _mistake(expression: Expression, message: str) -> SourceError:
    return SourceError(expression.problem(expression.tree, message))


def evaluate_early(
    network: Network, expression: Expression, values: dict[str, Any], convert: Any
) -> Any:
    BUDGET.renew()
    sees = values.keys() | network.parameters.keys() - network.module.definitions.keys()
    try:
        return convert(network.evaluate(expression, _NotRunning(), values, sees))
    except (*EVALUATION_FAULTS, Violation) as error:
        raise _mistake(expression, explain_fault(error)) from None


def declared_limit(network: Network, values: dict[str, Any]) -> float | None:
    limit = network.syntax.limit
    return evaluate_early(network, limit, values, _positive) if limit else None


def _positive(seconds: Any) -> float:
    if not (isinstance(seconds, int | float) and seconds > 0):
        raise EvaluationError(f"a limit is a duration above 0, not {show(seconds)}")
    return float(seconds)


def _arguments(
    library: Library, network: Network, *, required: bool
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The parameters that the user set, and all whose values are known before the run."""
    given, known = {}, dict[str, Any]()
    for name, default in network.parameters.items():
        if default:
            # It is evaluated again when the network starts, where it may well succeed.
            with suppress(SourceError):
                known[name] = evaluate_early(network, default, known, lambda value: value)
        value = library.settings.value(name, known.get(name))
        if name in library.settings.given:
            given[name] = known[name] = value
        elif default is None and required:
            raise UsageError(f"{network.name} needs a value for '{name}': add -p {name}=VALUE")
    return given, known


def network_arguments(library: Library, network: Network, *, required: bool = True) -> Case:
    """How to start a network that is no case of its own: a mock, or the `alive` probe."""
    arguments, known = _arguments(library, network, required=required)
    _, values = next(iter(_combinations(network, network.syntax.each, known)), ([], known))
    each = {name: values.get(name) for name in network.each_names}
    return Case(
        network.name, network.name, network, arguments | each, declared_limit(network, values)
    )
