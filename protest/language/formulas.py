"""The CTL formula of a property. Its leaves are ordinary expressions."""

import ast

from msgspec import Struct

from protest.expressions import Expression
from protest.model.errors import SourceError

OPERANDS = {"AG": 1, "AF": 1, "AX": 1, "AU": 2, "EG": 1, "EF": 1, "EX": 1, "EU": 2}


class Formula(Struct, eq=False):
    """`operator` is one of OPERANDS, `not`, `and`, `or`, or empty for a leaf."""

    operator: str
    operands: tuple["Formula", ...] = ()
    leaf: Expression | None = None

    def leaves(self) -> list["Formula"]:
        return (
            [leaf for each in self.operands for leaf in each.leaves()] if self.operands else [self]
        )

    def is_universal(self, negated: bool = False) -> bool:
        """Whether it speaks of all paths only, once negations are moved to the leaves."""
        if self.operator in OPERANDS and self.operator[0] != "AE"[negated]:
            return False
        negated ^= self.operator == "not"
        return all(each.is_universal(negated) for each in self.operands)


def _temporal(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and getattr(node.func, "id", "") in OPERANDS


def read_formula(expression: Expression) -> Formula:
    """Raises SourceError."""
    tree = expression.tree
    inner = next(filter(_temporal, ast.walk(tree)), None)
    if not isinstance(inner, ast.Call):
        return Formula("", (), expression)

    def parts(*nodes: ast.expr) -> tuple[Formula, ...]:
        return tuple(read_formula(expression.part(node)) for node in nodes)

    match tree:
        case ast.BoolOp(operator, values):
            return Formula("and" if isinstance(operator, ast.And) else "or", parts(*values))
        case ast.UnaryOp(ast.Not(), operand):
            return Formula("not", parts(operand))
        case ast.Call(ast.Name(id="implies"), [condition, result], []):
            return Formula("or", (Formula("not", parts(condition)), *parts(result)))
        case ast.Call(ast.Name(id=name), operands, keywords) if name in OPERANDS:
            if keywords or len(operands) != OPERANDS[name]:
                shape = "p, q" if OPERANDS[name] == 2 else "p"
                advice = "; compare with ==" if keywords else ""
                raise SourceError(expression.problem(tree, f"write {name}({shape}){advice}"))
            return Formula(name, parts(*operands))
    mistake = "a temporal operator can be combined only by and, or, not and ->"
    raise SourceError(expression.problem(inner, mistake))
