"""A parsed expression to a Python tree that is safe to run.

The result is built node by node from a whitelist; nothing of the parsed tree is reused. It is safe
because only known functions and methods can be called, and no attribute that starts with an
underscore can be named. Names in the result: `_x` is a helper of ours, `local_x` is bound inside
the expression, and `builtin_x` is a built-in function.
"""

import ast
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

from protest.expressions import nodes, operators
from protest.expressions.budget import Budget
from protest.expressions.display import in_order, show
from protest.expressions.functions import FUNCTIONS
from protest.expressions.methods import METHODS, MUTATORS, call_method, get
from protest.expressions.nodes import LOAD, STORE, call, constant
from protest.expressions.parsing import Expression
from protest.model.errors import Problem, did_you_mean
from protest.model.limits import EXPRESSION_DEPTH

_GUARDED_OPERATORS: dict[type[ast.operator], Callable[[Any, Any], Any]] = {
    ast.Add: operators.add,
    ast.LShift: operators.shift_left,
    ast.Mod: operators.remainder,
    ast.Mult: operators.multiply,
    ast.Pow: operators.power,
}
_HELPERS = (
    *_GUARDED_OPERATORS.values(),
    *(operators.as_text, operators.contains, operators.equal, operators.sized),
    *(operators.look_up, call_method, get, in_order, show),
)
_STOP_EARLY = ("all", "any", "first")
_STATIC_METHODS = {("bytes", "fromhex"): bytes.fromhex, ("int", "from_bytes"): int.from_bytes}
_PYTHON_SPELLING = {"true": "True", "false": "False", "null": "None", "none": "None"}


def runtime_namespace(budget: Budget) -> dict[str, Any]:
    """The globals that translated expressions run in."""
    return {
        "__builtins__": {},
        "_step": budget.step,
        **{f"_{helper.__name__}": helper for helper in _HELPERS},
        **{f"builtin_{name}": function for name, function in FUNCTIONS.items()},
        **{f"builtin_{owner}.{name}": method for (owner, name), method in _STATIC_METHODS.items()},
    }


def is_number(node: ast.expr) -> bool:
    """Whether an expression can be seen to give a number, so that it needs no guard."""
    match node:
        case ast.Constant(value=int() | float()) | ast.UnaryOp():
            return True
        case ast.BinOp(op=ast.Add()):
            return is_number(node.right)
        case ast.BinOp(op=ast.Div() | ast.FloorDiv() | ast.LShift() | ast.RShift() | ast.Mod()):
            return True
        case ast.Call(func=ast.Name(id="len")):
            return True
    return False


class Translator:
    """Scripts and formats subclass this to say what names mean. Mistakes go to `problems`."""

    def __init__(self, problems: list[Problem]) -> None:
        self.problems = problems
        self.bound: frozenset[str] = frozenset()
        self._expression: Expression
        self._depth = 0

    def translate(self, expression: Expression) -> ast.expr:
        self._expression = expression
        return self.visit(expression.tree)

    def resolve_name(self, node: ast.Name) -> ast.expr | None:
        """The value of a name, or None if there is no such name."""
        return None

    def resolve_call(self, name: str, node: ast.Call) -> ast.expr | None:
        """A call of a function other than the built-in ones, or None if there is none."""
        return None

    def known_names(self) -> Iterable[str]:
        """What to suggest for a misspelt name."""
        return ()

    def report(self, node: ast.expr | ast.keyword, message: str) -> ast.expr:
        self.problems.append(self._expression.problem(node, message))
        return constant(None)

    @contextmanager
    def binding(self, names: Iterable[str]) -> Iterator[None]:
        """Within this, the names are Python locals, spelt `local_NAME`."""
        outer, self.bound = self.bound, self.bound.union(names)
        try:
            yield
        finally:
            self.bound = outer

    def visit(self, node: ast.expr) -> ast.expr:
        visit = getattr(self, f"visit_{type(node).__name__}", None)
        if visit is None:
            return self.report(node, "this kind of expression is not allowed here")
        if self._depth >= EXPRESSION_DEPTH:
            return self.report(self._expression.tree, "this nests too deeply")
        self._depth += 1
        translated: ast.expr = visit(node)
        self._depth -= 1
        return translated

    def inspected(self, node: ast.expr) -> ast.expr:
        """An operand that is only looked at: no part of the result keeps hold of it."""
        return self.visit(node)

    def call_with_arguments(self, function: ast.expr, node: ast.Call) -> ast.Call:
        self.check_keywords(node)
        # One of each name, so that even a call with a mistake in it compiles.
        unique = {each.arg or each: each for each in node.keywords}.values()
        keywords = [ast.keyword(each.arg, self.visit(each.value)) for each in unique]
        return ast.Call(function, self._items(node.args), keywords)

    def check_keywords(self, node: ast.Call) -> None:
        seen = set()
        for each in node.keywords:
            if each.arg in seen:
                self.report(each, f"'{each.arg}' is given twice")
            elif each.arg and each.arg.startswith("_"):
                self.report(each, "a name here cannot start with an underscore")
            seen.add(each.arg or object())

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        if node.value is ... or isinstance(node.value, complex):
            return self.report(node, "this kind of value is not allowed here")
        return constant(node.value)

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id in self.bound:
            return nodes.name(f"local_{node.id}")
        if resolved := self.resolve_name(node):
            return resolved
        if node.id in FUNCTIONS:
            return self.report(node, f"'{node.id}' is a function; call it")
        choices = [_PYTHON_SPELLING[node.id]] if node.id in _PYTHON_SPELLING else self.known_names()
        hint = did_you_mean(node.id, [*choices, *self.bound])
        return self.report(node, f"unknown name '{node.id}'{hint}")

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        if node.attr.startswith("_"):
            return self.report(node, "a field's name cannot start with an underscore")
        return nodes.attribute(self.visit(node.value), node.attr)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        match node.func:
            case ast.Name(id=name):
                return self.resolve_call(name, node) or self._builtin_call(name, node)
            case ast.Attribute(ast.Name(id=owner), method) if (owner, method) in _STATIC_METHODS:
                return self.call_with_arguments(nodes.name(f"builtin_{owner}.{method}"), node)
            case ast.Attribute(owner_node, "get"):
                translated = self.call_with_arguments(nodes.name("_get"), node)
                translated.args.insert(0, self.inspected(owner_node))
                return translated
            case ast.Attribute(owner_node, method) if method in METHODS:
                translated = self.call_with_arguments(nodes.name("_call_method"), node)
                translated.args[:0] = self.visit(owner_node), constant(method)
                return translated
            case ast.Attribute(attr=method) if method in MUTATORS:
                advice = "write x += [item], x[key] = value or del x[key]"
                return self.report(node.func, f"values do not change in place; {advice}")
            case ast.Attribute(attr="digest" | "hexdigest"):
                return self.report(node.func, "a digest is bytes already; .hex() makes it text")
            case ast.Attribute(attr=method):
                hint = did_you_mean(method, METHODS)
                return self.report(node.func, f"unknown method '{method}'{hint}")
        return self.report(node, "only functions and methods can be called")

    def _builtin_call(self, name: str, node: ast.Call) -> ast.expr:
        if name not in FUNCTIONS:
            hint = did_you_mean(name, [*FUNCTIONS, *self.known_names()])
            return self.report(node, f"unknown function or message '{name}'{hint}")
        function = nodes.name(f"builtin_{name}")
        match name, node.args, node.keywords:
            case "len", [value], []:
                return call(function, self.inspected(value))
            case "implies", [condition, consequence], []:
                unless = ast.UnaryOp(ast.Not(), self.visit(condition))
                return ast.BoolOp(ast.Or(), [unless, call("builtin_bool", self.visit(consequence))])
            case _, [ast.GeneratorExp() as items], [] if name in _STOP_EARLY:
                return call(function, self._comprehension(ast.GeneratorExp, items, items.elt))
            case "sorted" | "min" | "max", _, keywords:
                others = [each for each in keywords if each.arg not in ("key", None)]
                translated = self.call_with_arguments(
                    function, ast.Call(function, node.args, others)
                )
                translated.keywords += [
                    ast.keyword("key", self._key(each)) for each in keywords if each not in others
                ]
                return translated
        return self.call_with_arguments(function, node)

    def _key(self, keyword: ast.keyword) -> ast.expr:
        match keyword.arg, keyword.value:
            case "key", ast.Lambda(ast.arguments([], [parameter], None, [], [], None, []), body):
                item = parameter.arg
            case "key", ast.Name() as function:
                item = "<item>"
                body = ast.copy_location(call(function, nodes.name(item)), function)
            case _:
                return self.report(keyword, "write key=FUNCTION or key=lambda item: VALUE")
        with self.binding([item]):
            counted = nodes.all_of([call("_step"), self.visit(body)])
        return ast.Lambda(nodes.parameters([f"local_{item}"]), counted)

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        if isinstance(node.op, ast.MatMult):
            return self.report(node, "there is no @ operator")
        left, right = self.visit(node.left), self.visit(node.right)
        guard = _GUARDED_OPERATORS.get(type(node.op))
        if guard is operators.add and (is_number(node.left) or is_number(node.right)):
            guard = None
        if guard is operators.remainder and is_number(node.left):
            guard = None
        return call(f"_{guard.__name__}", left, right) if guard else ast.BinOp(left, node.op, right)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        return ast.UnaryOp(node.op, self.inspected(node.operand))

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        return ast.BoolOp(node.op, [self.visit(value) for value in node.values])

    def visit_IfExp(self, node: ast.IfExp) -> ast.expr:
        return ast.IfExp(self.inspected(node.test), self.visit(node.body), self.visit(node.orelse))

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        operands = [node.left, *node.comparators]
        if all(isinstance(op, ast.Lt | ast.LtE | ast.Gt | ast.GtE) for op in node.ops):
            left, *others = map(self.inspected, operands)
            return ast.Compare(left, node.ops, others)
        pairs = zip(node.ops, pairwise(operands), strict=True)
        return nodes.all_of([self._comparison(op, left, right) for op, (left, right) in pairs])

    def _comparison(self, op: ast.cmpop, left: ast.expr, right: ast.expr) -> ast.expr:
        if isinstance(op, ast.In | ast.NotIn):
            test = call("_contains", self.visit(left), self.inspected(right))
        elif isinstance(op, ast.Eq | ast.NotEq) and not (is_number(left) or is_number(right)):
            test = call("_equal", self.inspected(left), self.inspected(right))
        elif isinstance(op, ast.Is | ast.IsNot) and not _is_singleton(right):
            return self.report(right, "'is' goes with None, True and False only; use == here")
        else:
            return ast.Compare(self.inspected(left), [op], [self.inspected(right)])
        return ast.UnaryOp(ast.Not(), test) if isinstance(op, ast.NotIn | ast.NotEq) else test

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        if not isinstance(node.slice, ast.Slice):
            collection, key = self.inspected(node.value), self.visit(node.slice)
            if is_number(node.slice):
                return ast.Subscript(collection, key, LOAD)
            return call("_look_up", collection, key)  # the key may be an enum value, or its name
        bounds = (node.slice.lower, node.slice.upper, node.slice.step)
        return self.sliced(node.value, ast.Slice(*(b and self.visit(b) for b in bounds)))

    def sliced(self, value: ast.expr, bounds: ast.Slice) -> ast.expr:
        return ast.Subscript(self.visit(value), bounds, LOAD)

    def _items(self, items: Sequence[ast.expr]) -> list[ast.expr]:
        return [
            ast.Starred(call("builtin_list", self.visit(item.value)), LOAD)
            if isinstance(item, ast.Starred)
            else self.visit(item)
            for item in items
        ]

    def visit_List(self, node: ast.List | ast.Tuple) -> ast.expr:
        display = type(node)(self._items(node.elts), LOAD)
        spreads = any(isinstance(item, ast.Starred) for item in node.elts)
        return call("_sized", display) if spreads else display

    visit_Tuple = visit_List

    def visit_Set(self, node: ast.Set) -> ast.expr:
        return ast.Set(self._items(node.elts))

    def visit_Dict(self, node: ast.Dict) -> ast.expr:
        keys = [key and self.visit(key) for key in node.keys]
        return ast.Dict(keys, [self.visit(value) for value in node.values])

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.expr:
        return call("_sized", ast.JoinedStr([self.visit(part) for part in node.values]))

    def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.expr:
        value = self.visit(node.value)
        if node.conversion in (ord("r"), ord("a")):
            value = call("_show", value)
        spec = [self.visit(node.format_spec)] if node.format_spec else []
        return ast.FormattedValue(call("_as_text", value, *spec), -1, None)

    def visit_ListComp(self, node: ast.ListComp | ast.GeneratorExp) -> ast.expr:
        return self._comprehension(ast.ListComp, node, node.elt)

    visit_GeneratorExp = visit_ListComp

    def visit_SetComp(self, node: ast.SetComp) -> ast.expr:
        return self._comprehension(ast.SetComp, node, node.elt)

    def visit_DictComp(self, node: ast.DictComp) -> ast.expr:
        return self._comprehension(ast.DictComp, node, node.key, node.value)

    def _comprehension(
        self, kind: Callable[..., ast.expr], node: Any, *parts: ast.expr
    ) -> ast.expr:
        clauses = []
        with self.binding(()):
            for clause in node.generators:
                items = call("_in_order", self.visit(clause.iter))
                target = self._loop_target(clause.target)
                tests = [call("_step"), *map(self.inspected, clause.ifs)]
                clauses.append(ast.comprehension(target, items, tests, 0))
            return kind(*map(self.visit, parts), clauses)

    def _loop_target(self, node: ast.expr) -> ast.expr:
        if isinstance(node, ast.Tuple | ast.List):
            return ast.Tuple([self._loop_target(part) for part in node.elts], STORE)
        if not isinstance(node, ast.Name):
            self.report(node, "a loop variable must be a plain name")
            return ast.Name("local_", STORE)
        self.bound |= {node.id}
        return ast.Name(f"local_{node.id}", STORE)


def _is_singleton(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and (node.value is None or isinstance(node.value, bool))
