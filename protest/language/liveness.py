"""Which variables a network may still read, at each place where it can rest.

The others are dead: two activations that differ only in them behave alike.
"""

import ast
from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from protest.expressions import Expression
from protest.language import syntax
from protest.language.assignments import assigned_by, changed_by
from protest.language.networks import Network
from protest.language.program import Site, State, Waiting

Names = frozenset[str]
_NONE: Names = frozenset()


def expressions_in(part: Any) -> Iterator[Expression]:
    """Every expression in a piece of syntax."""
    if isinstance(part, Expression):
        yield part
    elif isinstance(part, Struct | list | tuple):
        for inner in astuple(part) if isinstance(part, Struct) else part:
            yield from expressions_in(inner)


class Liveness:
    """A backward analysis, repeated until nothing changes."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._live: dict[str | int, Names] = {}
        """By the name of a state, or the line of a statement that waits or pushes."""
        self._loop_heads: dict[int, Names] = {}
        self._loops: list[tuple[Names, Names]] = []
        self._names: dict[int, Names] = {}
        self._anywhere = _NONE
        written = network.syntax
        before = None
        while before != (self._live, self._loop_heads, self._anywhere):
            before = dict(self._live), dict(self._loop_heads), self._anywhere
            # Any statement can fail, so what `finally` reads is live everywhere.
            self._always = self._block(written.cleanup, _NONE)
            self._anywhere = self._arcs(written.anywhere)
            for state in reversed(written.states):
                self._live[state.name.text] = self._arcs(state.arcs) | self._anywhere
            first = self._live[written.states[0].name.text] if written.states else _NONE
            self._block(written.entry, first)

    def at(self, place: State | Site) -> Names:
        """In a state, or at the site of a `push` while the pushed network runs."""
        if isinstance(place, State):
            named = place.kind is Waiting.STATE
            return self._live[place.site.state if named else place.site.line] | self._always
        return self._live[place.line] | self._always

    def _read(self, part: Any) -> Names:
        if id(part) not in self._names:
            found = (node for each in expressions_in(part) for node in ast.walk(each.tree))
            names = {node.id for node in found if isinstance(node, ast.Name)}
            self._names[id(part)] = self._network.variables & names
        return self._names[id(part)]

    def _arcs(self, arcs: list[syntax.Arc]) -> Names:
        actions = ((arc.test, self._block([*arc.actions, arc.next], _NONE)) for arc in arcs)
        return _NONE.union(*(self._test(*each) for each in actions))

    def _test(self, test: syntax.Test, after: Names) -> Names:
        bound = {test.binds.text} if test.binds else _NONE
        return (after | self._read(test.guard)) - bound | self._read(test.kind)

    def _block(self, statements: list[syntax.Statement], live: Names) -> Names:
        for statement in reversed(statements):
            live = self._statement(statement, live)
        return live

    def _assigned(self, statement: syntax.Assign | syntax.For | syntax.Push, after: Names) -> Names:
        if getattr(statement, "operator", "") or changed_by(statement):
            return after | self._read(statement.target)
        return after.difference(assigned_by(statement))

    def _rest(self, statement: syntax.Statement, live: Names) -> Names:
        self._live[self._network.module.source.line_at(statement.offset)] = live
        return live

    def _statement(self, statement: syntax.Statement, after: Names) -> Names:
        match statement:
            case syntax.Assign():
                return self._assigned(statement, after) | self._read(statement.value)
            case syntax.Push():
                resumed = self._rest(statement, self._assigned(statement, after))
                return resumed | self._read(statement.call)
            case syntax.Expect():
                waiting = self._test(statement.test, after) | self._anywhere
                return self._rest(statement, waiting) | self._read(statement.within)
            case syntax.Silence() | syntax.Wait():
                return self._rest(statement, after | self._anywhere | self._read(statement))
            case syntax.If(branches=branches):
                ways = (
                    self._block(each.body, after) | self._read(each.condition) for each in branches
                )
                return (after if branches[-1].condition else _NONE).union(*ways)
            case syntax.For() | syntax.While():
                return self._loop(statement, after)
            case syntax.Break() | syntax.Continue():
                return self._loops[-1][isinstance(statement, syntax.Continue)]
            case syntax.Goto(state=state):
                return self._live.get(state.text, _NONE)
            # What `stay` goes back to is on the machine's list of interrupted states.
            case syntax.Pop() | syntax.End() | syntax.Stay():
                return self._read(statement)
        return after | self._read(statement)

    def _loop(self, loop: syntax.For | syntax.While, after: Names) -> Names:
        head = self._loop_heads.get(loop.offset, _NONE)
        self._loops.append((after, head))
        body = self._block(loop.body, head)
        self._loops.pop()
        if isinstance(loop, syntax.While):
            self._loop_heads[loop.offset] = head = after | body | self._read(loop.condition)
            return head
        position = {f"<items {loop.offset}>", f"<index {loop.offset}>"}
        self._loop_heads[loop.offset] = head = after | self._assigned(loop, body) | position
        return head - position | self._read(loop.items)
