"""Visits the states of a system breadth first, so that the way to each is a shortest one."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property

from protest.verify.findings import Step
from protest.verify.parties import TooLarge
from protest.verify.space import Space

_BATCH = 2048
_PROBE = 64
_STATES_REVISITED = 20_000
_TABLE_ENTRIES_KEPT = 5_000


class Search:
    """No state knows its parent: a way back is found by expanding the level before it again."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self.states: list[int] = []
        self.levels = [0]
        """Where in `states` each depth starts."""
        self.transitions = 0
        self.openings: dict[int, list[Step]] = {}

    def batches(self) -> Iterator[tuple[list[int], list[int]]]:
        """Yields new states, and earlier ones that have no step. Raises TooLarge."""
        space, states, most = self.space, self.states, self.space.shared.most_states
        self.openings = space.openings()
        states += self.openings
        seen, done, next_tidy = set(states), 0, _TABLE_ENTRIES_KEPT
        yield states.copy(), []
        while done < len(states):
            self.levels.append(end := len(states))
            while done < end:
                batch = states[done : min(done + _BATCH, end)]
                found, idle = space.successors(batch)
                done += len(batch)
                self.transitions += len(found)
                new = set(found).difference(seen)
                seen |= new
                states += new
                yield [*new], idle
                if len(states) > most:
                    raise TooLarge(f"the limit of {most:,} states")
                if done > next_tidy:
                    next_tidy = done + _TABLE_ENTRIES_KEPT + done // 16
                    space.forget(_TABLE_ENTRIES_KEPT + done // 32)

    @property
    def depth(self) -> int:
        return max(0, bisect_right(self.levels, len(self.states) - 1) - 1)

    def way_to(self, state: int) -> list[int]:
        way = [state]
        for depth in reversed(range(bisect_right(self.levels, self.states.index(state)) - 1)):
            level = self.states[self.levels[depth] : self.levels[depth + 1]]
            groups = (level[at : at + _PROBE] for at in range(0, len(level), _PROBE))
            group = next(each for each in groups if way[-1] in self.space.successors(each)[0])
            way.append(next(each for each in group if way[-1] in self.space.successors([each])[0]))
        return way[::-1]

    def plainest_way(self, goals: list[int]) -> list[int]:
        """To one of several states of one depth, with few faults, as far as that is cheap."""

        def faults(way: list[int]) -> int:
            return sum(each.duplicated + each.fates.count("lost") for each in self.steps_along(way))

        return min(map(self.way_to, goals[: 1 + _STATES_REVISITED // len(self.states)]), key=faults)

    def steps_along(self, way: list[int]) -> list[Step]:
        return [*self.openings[way[0]], *map(self.space.step_between, way, way[1:])]

    @cached_property
    def graph(self) -> list[list[int]]:
        """The successors of each state, by their places in `states`. The search must be over."""
        places = {state: place for place, state in enumerate(self.states)}
        graph: list[list[int]] = [[] for _ in self.states]
        for start in range(0, len(graph), _BATCH):
            for state, following in self.space.edges(self.states[start : start + _BATCH]):
                graph[places[state]].append(places[following])
        return graph
