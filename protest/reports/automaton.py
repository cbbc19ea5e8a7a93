"""A network as states and arcs, to be drawn or tabled.

Straight-line code gets a state wherever it waits, pushes or branches, named `line N` as in a
result. Statements that do none of these are the actions of an arc.
"""

from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from protest.language import Network, syntax
from protest.language.parser.fragments import Fragment
from protest.language.parser.lines import Line, read_lines
from protest.model.sources import Source
from protest.model.text import printable

_WAITS = syntax.Expect | syntax.Silence | syntax.Wait | syntax.Push
_JUMPS = syntax.Goto | syntax.Stay | syntax.Pop | syntax.End


class Node(Struct):
    name: str
    kind: str
    """`start`, `state`, `end` (may idle), `wait`, `push`, `branch`, `part`, `pop` or `verdict`"""
    line: int = 0


class Edge(Struct):
    source: int
    test: str
    arc_line: int = 0
    """The line under which a result lists it once it is taken; 0 if results do not tell."""
    actions: tuple[str, ...] = ()
    action_lines: tuple[int, ...] = ()
    target: int = 0


class Automaton(Struct):
    """Edges name nodes by their index; the first node is the start."""

    name: str
    nodes: list[Node]
    edges: list[Edge]


def automaton_of(network: Network) -> Automaton:
    return _Builder(network).build()


class _Builder:
    """Edges that have no target yet are passed from statement to statement."""

    def __init__(self, network: Network) -> None:
        self._written = network.syntax
        self._line_at = network.module.source.line_at
        self._heads = _logical_lines(network.module.source)
        self._nodes = [Node("start", "start", network.line)]
        self._edges: list[Edge] = []
        self._states: dict[str, int] = {}
        self._exits: dict[str, int] = {}
        self._loops: list[tuple[int, list[Edge]]] = []
        self._state = 0

    def build(self) -> Automaton:
        written = self._written
        entered = self._flow_after_states(written.entry)
        self._join(entered, next(iter(self._states.values())) if self._states else None)
        for state in written.states:
            self._arcs(self._states[state.name.text], state.arcs)
        if written.anywhere:
            self._arcs(self._node("anywhere", "part"), written.anywhere)
        if written.cleanup:
            self._join(self._flow(written.cleanup, [Edge(self._node("finally", "part"), "")]), None)
        self._edges.sort(key=lambda edge: self._nodes[edge.source].line or float("inf"))
        return Automaton(printable(written.name.text), self._nodes, self._edges)

    def _flow_after_states(self, entry: list[syntax.Statement]) -> list[Edge]:
        """States are made first, so that a `goto` can name a later one."""
        for state in self._written.states:
            kind = "end" if state.may_idle else "state"
            self._states[state.name.text] = self._node(state.name.text, kind, state.name.offset)
        return self._flow(entry, [Edge(0, "")])

    def _node(self, name: str, kind: str, offset: int | None = None) -> int:
        line = 0 if offset is None else self._line_at(offset)
        self._nodes.append(Node(printable(name) or f"line {line}", kind, line))
        return len(self._nodes) - 1

    def _exit(self, name: str) -> int:
        if name not in self._exits:
            self._exits[name] = self._node(name, "pop" if name == "pop" else "verdict")
        return self._exits[name]

    def _join(self, edges: list[Edge], target: int | None) -> None:
        """Without a target, the network pops."""
        for edge in edges:
            self._edges.append(
                replace(edge, target=self._exit("pop") if target is None else target)
            )

    def _arcs(self, state: int, arcs: list[syntax.Arc]) -> None:
        self._state = state
        for arc in arcs:
            edge = Edge(state, _tidy(arc.test.text), self._line_at(arc.offset))
            self._flow([*arc.actions, arc.next], [edge])

    def _flow(self, statements: list[syntax.Statement], edges: list[Edge]) -> list[Edge]:
        for statement in statements:
            if isinstance(statement, _JUMPS | syntax.Break | syntax.Continue):
                self._jump(statement, edges)
                edges = []
            elif not _steers(statement):
                edges = self._act(statement, edges)
            else:
                kind = "wait" if isinstance(statement, _WAITS) else "branch"
                kind = "push" if isinstance(statement, syntax.Push) else kind
                node = self._node("", kind, statement.offset)
                self._join(edges, node)
                edges = self._leave(node, statement)
        return edges

    def _leave(self, node: int, statement: syntax.Statement) -> list[Edge]:
        if isinstance(statement, syntax.If):
            edges = [] if statement.branches[-1].condition is None else [Edge(node, "otherwise")]
            ends: list[Edge] = []
            for branch in statement.branches:
                test = _tidy(f"when {branch.condition.text}") if branch.condition else "otherwise"
                ends += self._flow(branch.body, [Edge(node, test)])
            return ends + edges
        heading = _tidy(self._rest_of_line(statement.offset).split(":")[0].text)
        if isinstance(statement, syntax.For | syntax.While):
            self._loops.append((node, [] if heading == "while True" else [Edge(node, "done")]))
            self._join(self._flow(statement.body, [Edge(node, heading)]), node)
            return self._loops.pop()[1]
        is_listed = isinstance(statement, syntax.Expect)
        return [Edge(node, heading, self._line_at(statement.offset) if is_listed else 0)]

    def _jump(self, statement: syntax.Statement, edges: list[Edge]) -> None:
        match statement:
            case syntax.Goto(state=state):
                self._join(edges, self._states[state.text])
            case syntax.Stay():
                self._join(edges, self._state)
            case syntax.Break():
                self._loops[-1][1].extend(edges)
            case syntax.Continue():
                self._join(edges, self._loops[-1][0])
            case syntax.Pop(value=said) | syntax.End(why=said):
                name = statement.verdict.value if isinstance(statement, syntax.End) else "pop"
                text = (_tidy(f"{name} {said.text}"),) if said else ()
                line = self._line_at(statement.offset)
                self._join(_extended(edges, text, (line,)), self._exit(name))

    def _act(self, statement: syntax.Statement, edges: list[Edge]) -> list[Edge]:
        inner = syntax.flattened([statement])
        first, last = (self._index(each.offset) for each in (statement, inner[-1]))
        text = self._rest_of_line(statement.offset).text
        for head in self._heads[first + 1 : last + 1]:
            text += f" {head.text}" if text.endswith(":") else f"; {head.text}"
        lines = tuple(self._line_at(each.offset) for each in inner)
        return _extended(edges, (_tidy(text),), lines)

    def _index(self, offset: int) -> int:
        return bisect_right(self._heads, offset, key=lambda head: head.offset) - 1

    def _rest_of_line(self, offset: int) -> Fragment:
        head = self._heads[self._index(offset)]
        return head.cut(offset - head.offset)


def _extended(edges: list[Edge], actions: tuple[str, ...], lines: tuple[int, ...]) -> list[Edge]:
    return [
        replace(edge, actions=edge.actions + actions, action_lines=edge.action_lines + lines)
        for edge in edges
    ]


def _steers(statement: syntax.Statement) -> bool:
    """Whether it waits, or may go on elsewhere than at the next statement."""
    if any(isinstance(each, _WAITS | _JUMPS) for each in syntax.flattened([statement])):
        return True
    return isinstance(statement, syntax.If) and any(
        isinstance(each, syntax.Break | syntax.Continue) or _steers(each)
        for branch in statement.branches
        for each in branch.body
    )


def _tidy(text: str) -> str:
    return printable(" ".join(line.strip() for line in text.split("\n")))


@lru_cache(8)
def _logical_lines(source: Source) -> list[Fragment]:
    def heads(lines: list[Line]) -> Iterator[Fragment]:
        for line in lines:
            yield line.head
            yield from heads(line.children)

    return [*heads(read_lines(source, []))]
