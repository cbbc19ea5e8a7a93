"""Whether a mapping of variables takes each concrete step to an abstract one.

A concrete step that leaves the mapped variables as they are needs no abstract step.
"""

from typing import Any, NamedTuple

from protest.expressions import show
from protest.language.system_scope import Sight
from protest.machine.snapshots import released, variables_in
from protest.model.errors import SourceError
from protest.verify.readings import seen, table_of
from protest.verify.search import Search

Image = tuple[Any, ...]


class Mismatch(NamedTuple):
    way: list[int]
    """The concrete states up to and including the step that has no abstract one."""
    reason: str


class Mapping:
    """Both searches are over, and hold their values in one place."""

    def __init__(self, concrete: Search, abstract: Search) -> None:
        self._concrete = concrete
        self._abstract = abstract
        self._system = concrete.space.wiring.system
        self._sights = [*self._system.mapping]
        hold = concrete.space.shared.values.hold
        tables = [table_of(concrete.space, each, hold) for each in self._system.mapping.values()]
        self._images = [tuple([t[state & t.mask] for t in tables]) for state in concrete.states]
        places: dict[Image, int] = {}
        for place, state in enumerate(abstract.states):
            image = tuple(map(hold, seen(abstract.space, state, self._sights).values()))
            if places.setdefault(image, place) != place:
                raise self._incomplete(state, abstract.states[places[image]])
        self.places = [places.get(image, -1) for image in self._images]
        """For each concrete state, the place of its abstract one; -1 if there is none."""

    def mismatch(self) -> Mismatch | None:
        concrete, places, graph = self._concrete, self.places, self._abstract.graph
        for place in range(len(concrete.openings)):
            if not 0 <= places[place] < len(self._abstract.openings):
                reason = f"the system starts as {self._shown(place)}, but the abstraction cannot"
                return Mismatch([concrete.states[place]], reason)
        for place, following in enumerate(concrete.graph):
            for other in following:
                if places[other] != places[place] and places[other] not in graph[places[place]]:
                    way = [*concrete.way_to(concrete.states[place]), concrete.states[other]]
                    step = f"from {self._shown(place)} to {self._shown(other)}"
                    return Mismatch(way, f"the last step goes {step}, and no abstract step does")
        return None

    def _shown(self, place: int) -> str:
        pairs = zip(self._sights, self._images[place], strict=True)
        return f"({', '.join(f'{sight} = {show(released(held), 60)}' for sight, held in pairs)})"

    def _incomplete(self, one: int, other: int) -> SourceError:
        space, differences = self._abstract.space, list[str]()
        for (party, ours), (_, theirs) in zip(
            space.locals_of(one), space.locals_of(other), strict=True
        ):
            first, second = party.states[ours].snapshot, party.states[theirs].snapshot
            if first and second and first[0] is second[0]:
                changed = set(variables_in(first)) ^ set(variables_in(second))
                differences += sorted({str(Sight(party.name, name)) for name, _ in changed})
            elif first != second:
                differences.append(f"the state of {party.name}")
        written = self._system.syntax.abstraction
        assert written is not None
        what = ", ".join(differences) or "links or timers, which cannot be mapped"
        mistake = f"the mapping must tell all abstract states apart, but two differ only in {what}"
        return SourceError(self._system.module.source.problem(written.call.name.offset, mistake))
