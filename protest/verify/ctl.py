"""CTL on a graph whose states are numbered from 0. A state with no step stays as it is for ever.

Every operator is reduced to EX, EU and EG, each of which takes one pass over the edges.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from math import inf
from typing import NamedTuple

from protest.language.formulas import Formula

_TRUE = Formula("and")
_EFFORT = 2_000_000
"""States to visit in search of a shorter loop than the best so far."""


class Trail(NamedTuple):
    """With `loop`, the last state is the one at that place again."""

    states: list[int]
    loop: int | None = None

    def then(self, rest: "Trail") -> "Trail":
        joint = len(self.states) - 1
        return Trail(
            self.states[:-1] + rest.states, None if rest.loop is None else joint + rest.loop
        )


def _not(formula: Formula) -> Formula:
    return Formula("not", (formula,))


def reduced(formula: Formula) -> Formula:
    if not formula.operator:
        return formula
    operands = tuple(map(reduced, formula.operands))
    match formula.operator, operands:
        case "EF", (p,):
            return Formula("EU", (_TRUE, p))
        case "AG", (p,):
            return _not(Formula("EU", (_TRUE, _not(p))))
        case "AX", (p,):
            return _not(Formula("EX", (_not(p),)))
        case "AF", (p,):
            return _not(Formula("EG", (_not(p),)))
        case "AU", (p, q):
            gives_up = Formula("EU", (_not(q), Formula("and", (_not(p), _not(q)))))
            return _not(Formula("or", (gives_up, Formula("EG", (_not(q),)))))
    return Formula(formula.operator, operands)


class Checker:
    """`label` gives the states in which a leaf holds."""

    def __init__(
        self, graph: Sequence[Sequence[int]], label: Callable[[Formula], set[int]]
    ) -> None:
        self._after = [following or (state,) for state, following in enumerate(graph)]
        self._label = label
        self._all = set(range(len(graph)))
        self._known: dict[Formula, set[int]] = {}

    @cached_property
    def _before(self) -> list[list[int]]:
        before: list[list[int]] = [[] for _ in self._after]
        for state, following in enumerate(self._after):
            for each in following:
                before[each].append(state)
        return before

    def refute(self, formula: Formula, initial: Iterable[int]) -> Trail | None:
        """None if the formula holds in every initial state; else a run that shows why not."""
        starts = set(initial)
        formula = self._granted(reduced(formula), starts, True)
        wrong = sorted(starts - self._where(formula))
        return self._show(formula, wrong, False) if wrong else None

    def _granted(self, formula: Formula, starts: set[int], wanted: bool) -> Formula:
        """An outermost E may pick its initial state too, so that EF(p) says p is reachable."""
        if formula.operator in ("not", "and", "or"):
            wanted ^= formula.operator == "not"
            operands = (self._granted(each, starts, wanted) for each in formula.operands)
            return Formula(formula.operator, tuple(operands))
        return _TRUE if wanted and formula.operator and starts & self._where(formula) else formula

    def _where(self, formula: Formula) -> set[int]:
        if formula not in self._known:
            self._known[formula] = self._evaluate(formula)
        return self._known[formula]

    def _evaluate(self, formula: Formula) -> set[int]:
        sets = [*map(self._where, formula.operands)]
        match formula.operator:
            case "not":
                return self._all - sets[0]
            case "and":
                return self._all.intersection(*sets) if sets else self._all
            case "or":
                return set[int]().union(*sets)
            case "EX":
                return {earlier for state in sets[0] for earlier in self._before[state]}
            case "EU":
                return self._until(*sets)
            case "EG":
                return self._always(sets[0])
        return self._label(formula)

    def _until(self, allowed: set[int], goal: set[int]) -> set[int]:
        found, pending, before = set(goal), [*goal], self._before
        while pending:
            for earlier in before[pending.pop()]:
                if earlier not in found and earlier in allowed:
                    found.add(earlier)
                    pending.append(earlier)
        return found

    def _always(self, allowed: set[int]) -> set[int]:
        """Strike out states until each that is left has a step to another."""
        ways = {state: sum(each in allowed for each in self._after[state]) for state in allowed}
        pending = [state for state, count in ways.items() if not count]
        while pending:
            for earlier in self._before[pending.pop()]:
                if ways.get(earlier):
                    ways[earlier] -= 1
                    if not ways[earlier]:
                        pending.append(earlier)
        return {state for state, count in ways.items() if count}

    def _show(self, formula: Formula, starts: list[int], value: bool) -> Trail:
        """A run from one of `starts`, in all of which the formula has this value.

        It goes as far as one run can show it: that all paths do something needs no run.
        """
        operands = formula.operands
        match formula.operator, value:
            case "not", _:
                return self._show(operands[0], starts, not value)
            case "and" | "or", _:
                each = (
                    (f, [s for s in starts if (s in self._where(f)) == value]) for f in operands
                )
                trails = [self._show(operand, some, value) for operand, some in each if some]
                needs_all = (formula.operator == "and") == value
                telling = [trail for trail in trails if trail.states[1:]] if needs_all else trails
                return min(telling, key=lambda trail: len(trail.states), default=Trail(starts[:1]))
            case "EX", True:
                goal = self._where(operands[0])
                way = [starts[0], next(each for each in self._after[starts[0]] if each in goal)]
                return Trail(way).then(self._show(operands[0], way[1:], True))
            case "EU", True:
                way, _ = self._shortest(starts, self._where(formula), self._where(operands[1]))
                return Trail(way).then(self._show(operands[1], way[-1:], True))
            case "EG", True:
                return self._lasso(starts, self._where(formula))
        return Trail(starts[:1])

    def _layers(
        self, starts: Iterable[int], allowed: set[int], parents: dict[int, int]
    ) -> Iterable[list[int]]:
        layer = [state for state in starts if state in allowed]
        parents.update(dict.fromkeys(layer, -1))
        while layer:
            yield layer
            earlier, layer = layer, []
            for state in earlier:
                for each in self._after[state]:
                    if each not in parents and each in allowed:
                        parents[each] = state
                        layer.append(each)

    def _shortest(
        self, starts: Iterable[int], allowed: set[int], goal: Collection[int], longest: float = inf
    ) -> tuple[list[int], int]:
        """A shortest way to the goal, empty if it takes over `longest` states; and the effort."""
        parents: dict[int, int] = {}
        for length, layer in enumerate(self._layers(starts, allowed, parents), 1):
            if length > longest:
                break
            for state in layer:
                if state in goal:
                    return _way_back(parents, state), len(parents)
        return [], len(parents)

    def _lasso(self, starts: list[int], allowed: set[int]) -> Trail:
        walk, state = dict[int, int](), starts[0]
        while state not in walk:
            walk[state] = len(walk)
            state = next(each for each in self._after[state] if each in allowed)
        best, effort, parents = Trail([*walk, state], walk[state]), 0, dict[int, int]()
        for depth, layer in enumerate(self._layers(starts, allowed, parents)):
            for state in layer:
                room = len(best.states) - depth - 2
                if room < 1 or effort > _EFFORT:
                    return best
                loop, visited = self._shortest(self._after[state], allowed, (state,), room)
                effort += visited
                if loop:
                    best = Trail(_way_back(parents, state) + loop, depth)
        return best


def _way_back(parents: dict[int, int], state: int) -> list[int]:
    way = []
    while state >= 0:
        way.append(state)
        state = parents[state]
    return way[::-1]
