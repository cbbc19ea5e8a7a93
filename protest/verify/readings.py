"""The values of a system's expressions in its states."""

from collections.abc import Callable
from typing import Any

from protest.expressions import EVALUATION_FAULTS, explain_fault, show
from protest.language import BUDGET
from protest.language.system_scope import Sight
from protest.language.systems import Reading
from protest.model.errors import Violation
from protest.verify.space import Space, Table


class Unreadable(Exception):
    """An expression has no value in the states that have this `key` under `mask`."""

    def __init__(self, reading: Reading, cause: str, mask: int, key: int) -> None:
        place = f"{reading.expression.source.name}:{reading.expression.line}"
        super().__init__(f"{place}: {cause}")
        self.line, self.mask, self.key = reading.expression.line, mask, key


def seen(space: Space, state: int, sights: Any) -> dict[Sight, Any]:
    return {
        each: space.parties[each.party].sees(space.fields[each.party].of(state), each.name)
        for each in sights
    }


def table_of(space: Space, reading: Reading, convert: Callable[[Any], Any] = bool) -> Table:
    """It is evaluated once for each combination of what the parties show."""
    parties = sorted({sight.party for sight in reading.sights})
    parts = [(space.parties[name].states, space.fields[name]) for name in parties]
    known: dict[Any, Any] = {}
    values, evaluate = dict(space.wiring.values), reading.evaluate
    names = {sight: str(sight) for sight in reading.sights}

    def fill(key: int) -> Any:
        views = tuple([states[(key & field.mask) >> field.shift][1] for states, field in parts])
        if views not in known:
            shown = seen(space, key, reading.sights)
            for sight, value in shown.items():
                values[names[sight]] = value
            BUDGET.steps = 0
            try:
                known[views] = convert(evaluate(values))
            except (*EVALUATION_FAULTS, Violation) as error:
                operands = ", ".join(f"{sight} = {show(value)}" for sight, value in shown.items())
                unset = " (a variable is None until it is given a value)" * (None in shown.values())
                cause = f"{explain_fault(error)}, where {operands or 'it is evaluated'}{unset}"
                raise Unreadable(reading, cause, table.mask, key) from None
        return known[views]

    table = Table(sum(field.mask for _, field in parts), fill)
    return table
