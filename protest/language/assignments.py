"""Lowering what changes a variable: `=`, `+=`, `del`, and the targets of `for` and `push`."""

import ast
from collections.abc import Iterator

from protest.expressions import Expression, nodes
from protest.expressions.nodes import LOAD, STORE, call, constant
from protest.expressions.translation import is_number
from protest.language import syntax
from protest.language.scope import Scope, variable

_OPERATORS: dict[str, ast.operator] = {
    "+": ast.Add(), "-": ast.Sub(), "*": ast.Mult(), "/": ast.Div(), "//": ast.FloorDiv(),
    "%": ast.Mod(), "**": ast.Pow(), "<<": ast.LShift(), ">>": ast.RShift(),
    "&": ast.BitAnd(), "|": ast.BitOr(), "^": ast.BitXor(),
}  # fmt: skip
_IN_PLACE = {"+": "_append", "|": "_merge"}


def _leaves(target: ast.expr) -> Iterator[ast.expr]:
    if isinstance(target, ast.Tuple | ast.List):
        for part in target.elts:
            yield from _leaves(part.value if isinstance(part, ast.Starred) else part)
    else:
        yield target


def _path(target: ast.expr) -> tuple[ast.expr, list[ast.expr]]:
    """`x[a][b]` as `x` and its keys."""
    keys: list[ast.expr] = []
    while isinstance(target, ast.Subscript):
        keys.insert(0, target.slice)
        target = target.value
    return target, keys


def names_in(target: Expression) -> list[str]:
    return [leaf.id for leaf in _leaves(target.tree) if isinstance(leaf, ast.Name)]


def _in_place(statement: syntax.Assign) -> tuple[str, str, ast.expr] | None:
    """The variable, helper and operand of `x += more` or `x = x + more`, unless it counts."""
    match statement.target.tree, statement.operator, statement.value.tree:
        case ast.Name(id=name), "+" | "|" as operator, more if not is_number(more):
            return name, _IN_PLACE[operator], more
        case ast.Name(id=name), "", ast.BinOp(ast.Name(id=same), ast.Add(), more) if same == name:
            return None if is_number(more) else (name, "_append", more)
    return None


def assigned_by(statement: syntax.Statement) -> list[str]:
    match statement:
        case syntax.Assign(operator="") | syntax.For() | syntax.Push() if statement.target:
            return names_in(statement.target)
    return []


def changed_by(statement: syntax.Statement) -> list[str]:
    """The variables that a statement changes in place."""
    if isinstance(statement, syntax.Assign) and (found := _in_place(statement)):
        return [found[0]]
    target = getattr(statement, "target", None)
    paths = map(_path, _leaves(target.tree)) if target else ()
    return [root.id for root, keys in paths if keys and isinstance(root, ast.Name)]


def lower_assign(scope: Scope, statement: syntax.Assign) -> list[ast.stmt]:
    target, value = statement.target, statement.value
    root, keys = _path(target.tree)
    if statement.operator and not _is_variable(scope, target, root):
        return []
    if found := _in_place(statement):
        name, helper, more = found
        operand = scope.translate(value.part(more))
        return [ast.Expr(call(helper, nodes.name("v"), constant(name), operand))]
    if not statement.operator:
        return store(scope, target, scope.translate(value))
    # The operands go into locals first, so that each is evaluated once.
    setup: list[ast.stmt] = [nodes.assign("local_<value>", scope.translate(value))]
    current = root
    for index, key in enumerate(keys):
        setup.append(nodes.assign(f"local_<{index}>", _key(scope, target, key)))
        current = ast.Subscript(current, nodes.name(f"<{index}>"), LOAD)
    operator = _OPERATORS[statement.operator]
    with scope.binding(["<value>", *(f"<{index}>" for index in range(len(keys)))]):
        result = scope.translate(target.part(ast.BinOp(current, operator, nodes.name("<value>"))))
        return setup + store(scope, target.part(current), result)


def store(scope: Scope, target: Expression, value: ast.expr) -> list[ast.stmt]:
    node = target.tree
    if isinstance(node, ast.Name):
        return [nodes.assign(variable(node.id, STORE), value)]
    if isinstance(node, ast.Tuple | ast.List):
        return _unpack(scope, target, node.elts, value)
    return _change(scope, target, value)


def _unpack(
    scope: Scope, target: Expression, parts: list[ast.expr], value: ast.expr
) -> list[ast.stmt]:
    starred = [part for part in parts if isinstance(part, ast.Starred)]
    if starred[1:]:
        scope.problems.append(target.problem(starred[1], "only one name can take the rest"))
        return []
    holders: list[ast.expr] = []
    stores: list[ast.stmt] = []
    for part in parts:
        holder = ast.Name(f"part_{id(part)}", STORE)
        holders.append(ast.Starred(holder, STORE) if part in starred else holder)
        named = part.value if isinstance(part, ast.Starred) else part
        stores += store(scope, target.part(named), nodes.name(holder.id))
    items = call("builtin_list", value) if starred else value
    return [nodes.assign(ast.Tuple(holders, STORE), items), *stores]


def lower_delete(scope: Scope, target: Expression) -> list[ast.stmt]:
    statements: list[ast.stmt] = []
    for leaf in _leaves(target.tree):
        if not isinstance(leaf, ast.Name):
            statements += _change(scope, target.part(leaf))
        elif _is_variable(scope, target, leaf):
            statements.append(ast.Delete([variable(leaf.id, ast.Del())]))
    return statements


def _change(scope: Scope, target: Expression, *item: ast.expr) -> list[ast.stmt]:
    root, keys = _path(target.tree)
    if not _is_variable(scope, target, root):
        return []
    assert isinstance(root, ast.Name)
    path = ast.Tuple([_key(scope, target, key) for key in keys], LOAD)
    return [ast.Expr(call("_change", nodes.name("v"), constant(root.id), path, *item))]


def _key(scope: Scope, target: Expression, key: ast.expr) -> ast.expr:
    if not isinstance(key, ast.Slice):
        return scope.translate(target.part(key))
    bounds = (bound or constant(None) for bound in (key.lower, key.upper, key.step))
    return call("_slice", *(scope.translate(target.part(bound)) for bound in bounds))


def _is_variable(scope: Scope, target: Expression, root: ast.expr) -> bool:
    if isinstance(root, ast.Name):
        if root.id in scope.variables:
            return True
        if root.id not in scope.module.definitions:
            scope.translate(target.part(root))  # reports the unknown name
            return False
        mistake = f"'{root.id}' is a constant; copy it into a variable to change it"
    elif isinstance(root, ast.Attribute):
        mistake = f"a message does not change; write m = replace(m, {root.attr}=...)"
    else:
        mistake = "only a variable, or an item of one, can be changed"
    scope.problems.append(target.problem(root, mistake))
    return False
