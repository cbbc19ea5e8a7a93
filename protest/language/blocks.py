"""The Python module that one network is lowered to, while it is being built."""

import ast
from functools import lru_cache
from typing import Any

from protest.expressions import nodes


@lru_cache(maxsize=64)
def _parameters(*extra: str) -> ast.arguments:
    return nodes.parameters(["m", "v", *extra])


class Blocks:
    """Functions, the objects that they refer to, and the attributes that they are stored in."""

    def __init__(self) -> None:
        self.functions: dict[str, ast.FunctionDef] = {}
        self.objects: dict[str, Any] = {}
        self.links: list[tuple[Any, str, str]] = []

    def new(self, line: int, *extra_parameters: str) -> ast.FunctionDef:
        name = f"block_{len(self.functions)}"
        function = nodes.function(name, _parameters(*extra_parameters), [])
        function.body = []
        self.functions[name] = nodes.at_line(function, line)
        return function

    def returning(self, line: int, value: ast.expr, *extra_parameters: str) -> ast.FunctionDef:
        function = self.new(line, *extra_parameters)
        function.body.append(ast.Return(value))
        return function

    def refer(self, value: Any) -> ast.Name:
        name = f"object_{len(self.objects)}"
        self.objects[name] = value
        return nodes.name(name)

    def link(self, owner: Any, attribute: str, function: ast.FunctionDef) -> None:
        """Once compiled, the function is stored in this attribute."""
        self.links.append((owner, attribute, function.name))

    def compile(self, file: str, namespace: dict[str, Any]) -> None:
        namespace = namespace | self.objects
        nodes.execute([*self.functions.values()], file, namespace)
        for owner, attribute, name in self.links:
            setattr(owner, attribute, namespace[self._destination(name)])

    def _destination(self, name: str) -> str:
        """Skip a block that only jumps to another."""
        match self.functions[name].body:
            case [ast.Return(ast.Name(id=other))] if other in self.functions:
                return other
        return name
