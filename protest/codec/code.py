"""Writing one Python function.

The lines are made of our own templates and generated names alone. All that comes from the user
(names, values, formulas) is stood in for, and put into the syntax tree after the lines are parsed.
"""

import ast
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import TracebackType
from typing import Any

from protest.expressions.nodes import compiled

_FILE = "<format>"


class Code:
    def __init__(self, namespace: dict[str, Any]) -> None:
        self.namespace = namespace
        self.lines: list[str] = []
        self.label = ""
        """The field that the next lines are for, which a fault in them will name."""
        self._labels: list[str] = []
        self._indent = " "
        self._words: dict[str, str] = {}
        self._trees: dict[str, ast.expr] = {}
        self._temporaries = 0

    def line(self, text: str) -> None:
        self.lines.append(self._indent + text)
        self._labels.append(self.label)

    @contextmanager
    def block(self, heading: str) -> Iterator[None]:
        self.line(f"{heading}:")
        length = len(self.lines)
        self._indent += " "
        yield
        if len(self.lines) == length:
            self.line("pass")
        self._indent = self._indent[:-1]

    def branch(self, index: str, cases: range, write: Callable[[int], None]) -> None:
        """Run the case that `index` picks, which is found by halving."""
        if len(cases) == 1:
            write(cases[0])
            return
        middle = len(cases) // 2
        with self.block(f"if {index} < {cases[middle]}"):
            self.branch(index, cases[:middle], write)
        with self.block("else"):
            self.branch(index, cases[middle:], write)

    def temporary(self, value: str | None = None) -> str:
        self._temporaries += 1
        name = f"t{self._temporaries}"
        if value is not None:
            self.line(f"{name} = {value}")
        return name

    def value(self, value: Any) -> str:
        if value is None or type(value) is int:
            return repr(value)
        name = f"k{len(self.namespace)}"
        self.namespace[name] = value
        return name

    def word(self, name: str) -> str:
        """Stands for the name of an attribute."""
        self._words[stand_in := f"USER{len(self._words)}w"] = name
        return stand_in

    def tree(self, node: ast.expr) -> str:
        self._trees[stand_in := f"USER{len(self._trees)}t"] = node
        return stand_in

    def text(self, text: str) -> str:
        return self.tree(ast.Constant(text))

    def function(self, parameters: str, keywords: Sequence[str] = ()) -> Callable[..., Any]:
        """`keywords` are the names by which callers know the first parameters."""
        lines = [f"def generated({parameters}):", *(self.lines or [" pass"])]
        module = ast.parse("\n".join(lines))
        self._fill_in(module.body[0], lines)
        made: dict[str, Any] = {}
        exec(compiled(module, _FILE), self.namespace, made)
        function: Callable[..., Any] = made["generated"]
        if keywords:  # renamed once compiled, so that a field called `type` or `len` hides nothing
            others = (f".{name}" for name in function.__code__.co_varnames[len(keywords) :])
            function.__code__ = function.__code__.replace(co_varnames=(*keywords, *others))
        self.namespace["LABELS"][id(function.__code__)] = function, self._labels
        return function

    def _fill_in(self, statement: Any, lines: list[str]) -> None:
        """Swap the stand-ins. Most statements have none, and are not looked into."""
        has_stand_ins = "USER" in lines[statement.lineno - 1]
        for name, part in statement.__dict__.items():
            if name in ("body", "orelse", "handlers"):
                for inner in part:
                    self._fill_in(inner, lines)
            elif has_stand_ins:
                setattr(statement, name, self._swapped(part))

    def _swapped(self, node: Any) -> Any:
        kind = type(node)
        if kind is list:
            return [self._swapped(item) for item in node]
        if kind is str:
            return self._words.get(node, node)
        if kind is ast.Name and node.id in self._trees:
            for part in ast.walk(tree := self._trees[node.id]):
                ast.copy_location(part, node)
            return tree
        if isinstance(node, ast.AST):
            for name in node._fields:
                setattr(node, name, self._swapped(getattr(node, name)))
        return node


def fields_at_fault(traceback: TracebackType | None) -> list[str]:
    """The fields that generated code was working on, the outermost first."""
    path = []
    while traceback:
        frame = traceback.tb_frame
        if known := frame.f_globals.get("LABELS", {}).get(id(frame.f_code)):
            path.append(known[1][traceback.tb_lineno - 2])
        traceback = traceback.tb_next
    return [label for label in path if label]
