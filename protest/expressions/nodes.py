"""Short ways to build Python syntax trees, and to turn them into functions."""

import ast
import warnings
from collections.abc import Sequence
from types import CodeType
from typing import Any, TypeVar

_Node = TypeVar("_Node", bound=ast.AST)
LOAD, STORE = ast.Load(), ast.Store()


def name(identifier: str) -> ast.Name:
    return ast.Name(identifier, LOAD)


def constant(value: Any) -> ast.Constant:
    return ast.Constant(value)


def attribute(owner: ast.expr, field: str) -> ast.Attribute:
    return ast.Attribute(owner, field, LOAD)


def call(function: str | ast.expr, *arguments: ast.expr) -> ast.Call:
    return ast.Call(name(function) if isinstance(function, str) else function, [*arguments], [])


def all_of(tests: Sequence[ast.expr]) -> ast.expr:
    if len(tests) > 1:
        return ast.BoolOp(ast.And(), [*tests])
    return tests[0] if tests else constant(True)


def assign(target: str | ast.expr, value: ast.expr) -> ast.Assign:
    return ast.Assign([ast.Name(target, STORE) if isinstance(target, str) else target], value)


def parameters(names: Sequence[str], defaults: Sequence[ast.expr] = ()) -> ast.arguments:
    return ast.arguments([], [ast.arg(each) for each in names], None, [], [], None, [*defaults])


def function(identifier: str, arguments: ast.arguments, body: list[ast.stmt]) -> ast.FunctionDef:
    return ast.FunctionDef(identifier, arguments, body or [ast.Pass()], [])


def at_line(node: _Node, line: int) -> _Node:
    """Make a traceback through `node` name this line. Its parts inherit the line."""
    node.lineno = line  # type: ignore[attr-defined]
    return node


def execute(statements: list[ast.stmt], file: str, namespace: dict[str, Any]) -> None:
    """Compile and run built statements, as if they stood in `file`."""
    pending: list[tuple[Any, int]] = [(statement, 1) for statement in statements]
    while pending:
        node, line = pending.pop()
        parts = node.__dict__
        line = parts.get("lineno", line)
        for part in parts.values():
            if type(part) is list:
                pending += [(item, line) for item in part if isinstance(item, ast.AST)]
            elif isinstance(part, ast.AST) and part._fields:
                pending.append((part, line))
        node.lineno, node.col_offset = line, 0
    exec(compiled(ast.Module(statements, []), file), namespace)


def compiled(module: ast.Module, file: str) -> CodeType:
    # Python warns of what is sure to fail, such as None[0]; we report that when it does.
    with warnings.catch_warnings(action="ignore"):
        return compile(module, file, "exec")
