"""Which edges of a network a case took.

A result lists the arcs and `expect` statements that were taken. The other edges of straight-line
code are marked only where that follows from those and from the trace; otherwise they stay unknown.
"""

from collections.abc import Collection, Iterable

from msgspec import Struct

from protest.reports.automaton import Automaton

TAKEN, NEVER, UNKNOWN, FAILED = "t", "n", "u", "f"
_MOST_EDGES_TO_REASON_ABOUT = 200


class Evidence(Struct, frozen=True):
    """What is known of one network in one case. All numbers are lines of its file."""

    arcs: frozenset[int]
    seen: frozenset[int]
    """Where the trace shows it at work."""
    failed: int
    has_popped: bool
    ran_to_its_end: bool
    """Each time that it ran."""


class Marks(Struct, array_like=True):
    """A letter for each node, and for each edge."""

    nodes: str
    edges: str


def marks_of(automaton: Automaton, evidence: Evidence) -> Marks:
    nodes, edges = automaton.nodes, automaton.edges
    lines = evidence.seen | {evidence.failed} - {0}
    taken = {index for index, edge in enumerate(edges) if edge.arc_line in evidence.arcs}
    possible = {index for index, edge in enumerate(edges) if index in taken or not edge.arc_line}
    roots = {index for index, node in enumerate(nodes) if node.kind in ("start", "part")}
    reached = _reach(automaton, roots, possible)
    possible = {index for index in possible if edges[index].source in reached} | taken
    failed = set[int]()
    for line in lines:
        if len(found := [index for index in possible if line in edges[index].action_lines]) == 1:
            taken.update(found)
            failed.update(found if line == evidence.failed else ())
    visited = {0, *(edges[index].source for index in taken)}
    visited |= {index for index, node in enumerate(nodes) if node.line in lines}
    visited |= {index for index, node in enumerate(nodes) if node.name == "finally"} & roots
    if evidence.has_popped:
        visited |= {index for index, node in enumerate(nodes) if node.kind == "pop"}
    if len(edges) <= _MOST_EDGES_TO_REASON_ABOUT:
        taken |= _unavoidable(automaton, possible - taken, possible, roots, visited, evidence)
    visited |= {edges[index].source for index in taken}
    visited |= {edges[index].target for index in taken - failed}
    at_fault = {index for index, node in enumerate(nodes) if node.line == evidence.failed > 0}
    at_fault |= {edges[i].target for i in failed if nodes[edges[i].target].kind == "verdict"}
    reached = _reach(automaton, visited, possible)
    possible = {index for index in possible if edges[index].source in reached}
    return Marks(
        _letters(len(nodes), at_fault, visited, reached),
        _letters(len(edges), failed, taken, possible),
    )


def _unavoidable(
    automaton: Automaton,
    doubtful: set[int],
    possible: set[int],
    roots: set[int],
    visited: set[int],
    evidence: Evidence,
) -> set[int]:
    """The edges without which a visited node could not have been reached, or left for the end."""
    sides, nodes = [(roots, False)], automaton.nodes
    # An `anywhere` arc leaves a wait by no edge of that wait's own.
    sources = (nodes[edge.source] for edge in automaton.edges if edge.arc_line in evidence.arcs)
    if evidence.ran_to_its_end and not any(node.kind == "part" for node in sources):
        sides.append(({i for i, node in enumerate(nodes) if node.kind in ("pop", "end")}, True))
    found = set()
    for ends, backwards in sides:
        needed = visited & _reach(automaton, ends, possible, backwards)
        for index in doubtful:
            if not needed <= _reach(automaton, ends, possible - {index}, backwards):
                found.add(index)
    return found


def _reach(
    automaton: Automaton, starts: set[int], edges: Iterable[int], backwards: bool = False
) -> set[int]:
    following: dict[int, list[int]] = {}
    for edge in map(automaton.edges.__getitem__, edges):
        here, there = (edge.target, edge.source) if backwards else (edge.source, edge.target)
        following.setdefault(here, []).append(there)
    reached, pending = set(starts), [*starts]
    while pending:
        fresh = set(following.get(pending.pop(), ())) - reached
        reached |= fresh
        pending += fresh
    return reached


def _letters(
    count: int, failed: Collection[int], taken: Collection[int], possible: Collection[int]
) -> str:
    ranks = ((FAILED, failed), (TAKEN, taken), (UNKNOWN, possible))
    return "".join(
        next((letter for letter, members in ranks if index in members), NEVER)
        for index in range(count)
    )
