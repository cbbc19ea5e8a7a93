"""The labels of a switch's cases, and cases that fill in their field."""

import ast
from collections.abc import Iterator
from typing import Any

from protest.codec import literals
from protest.codec.document import Node
from protest.codec.formulas import FormulaReader
from protest.codec.shapes import Anything, Formula, Number, Octets, Switch, unsized
from protest.expressions import nodes


def case_values(key: Node, selector: Formula, scope: FormulaReader) -> Iterator[Any]:
    """The values of the selector that a label stands for."""
    tree = selector.expression.tree
    field = scope.layout.fields.get(tree.id) if isinstance(tree, ast.Name) else None
    shape = unsized(field.shape) if field else Anything(True)
    for node in key.items or [key]:
        if field and isinstance(shape, Number | Octets):
            yield literals.literal(node, field.shape, {})
            continue
        yield (value := literals.untyped(node))
        if isinstance(value, str) and (number := scope.enum_number(value)) is not None:
            yield number


def formula_by_case(switch: Switch, fillings: dict[int, Any]) -> Formula:
    """One formula from those, or the constants, of some cases. In the others it declines."""
    choices = ast.Dict(
        [nodes.constant(value) for value in switch.choices],
        [nodes.constant(index) for index in switch.choices.values()],
    )
    index = nodes.call("choose_case", choices, switch.selector.tree, nodes.constant(switch.default))
    refs = set(switch.selector.refs)
    options: list[ast.expr] = []
    for case, filling in fillings.items():
        is_formula = isinstance(filling, Formula)
        refs |= filling.refs if is_formula else set()
        value = filling.tree if is_formula else nodes.constant(filling)
        taken = ast.Compare(nodes.name("case"), [ast.Eq()], [nodes.constant(case)])
        options.append(nodes.all_of([taken, ast.Tuple([value], nodes.LOAD)]))
    declined = ast.Tuple([nodes.constant(None)], nodes.LOAD)
    chosen = ast.Subscript(
        ast.BoolOp(ast.Or(), [*options, declined]), nodes.constant(0), nodes.LOAD
    )
    tree = nodes.call(ast.Lambda(nodes.parameters(["case"]), chosen), index)
    return Formula(switch.selector.expression, tree, frozenset(refs), may_decline=True)
