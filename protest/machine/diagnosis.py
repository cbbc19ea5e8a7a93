"""What a diagnostic says: the place, the packets, and why each arc did not hold."""

import ast
from bisect import bisect_left
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from protest.expressions import EVALUATION_FAULTS, Expression, show
from protest.expressions.operators import equal
from protest.language import syntax
from protest.language.program import Arc, Site, State, Waiting
from protest.language.scope import MACHINE_FUNCTIONS
from protest.model.errors import Violation
from protest.model.events import CAPTURE_ENDS
from protest.model.messages import Malformed, Message, Variant
from protest.model.text import printable
from protest.model.verdicts import Diagnostic, Expectation, Packet

if TYPE_CHECKING:
    from protest.machine.actions import Actions

_UNKNOWN: Any = object()
_FRAMES_AT_EACH_END = 8
_WIDTH = 100
_REPEATABLE = {"now", "unix_time"}


def diagnose(machine: "Actions", site: Site, received: Message | None) -> Diagnostic:
    sites = [*(frame.site for frame in machine.frames[:-1]), site]
    stack = [[each.network, each.state] if each.in_state else [each.network] for each in sites]
    if (hidden := len(stack) - 2 * _FRAMES_AT_EACH_END) > 1:
        stack[_FRAMES_AT_EACH_END:-_FRAMES_AT_EACH_END] = [[f"({hidden} more)"]]
    seconds = machine.now - (machine.frames or [machine.frame])[0].row.started
    diagnostic = Diagnostic(site.file, site.line, [n for part in stack for n in part], seconds)
    if machine.last_sent:
        value, sent, t = machine.last_sent
        text = show(value) if isinstance(value, Message) else f"{len(sent.data)} bytes"
        text = f"{text} ({value.name})" if isinstance(value, Variant) else text
        diagnostic.sent = Packet(text, str(sent.to), sent.data.hex(), t)
    diagnostic.received = None if received is None else _packet(received)
    since = machine.last_taken._arrival if machine.last_taken is not None else None
    strays = (each for each in machine.strays if (each._arrival or 0) >= (since or 0))
    diagnostic.strays = [*map(_packet, strays)]
    if (exit := machine.exit) and exit.output == CAPTURE_ENDS:
        diagnostic.details.append("the capture has ended")
    elif exit:
        said = f", saying {show(exit.output.strip(), 500)}" if exit.output.strip() else ""
        diagnostic.details.append(f"the client exited with status {exit.status}{said}")
    return diagnostic


def _packet(message: Message) -> Packet:
    text = f"malformed ({message._describe()})" if isinstance(message, Malformed) else show(message)
    return Packet(text, str(message._source), message._encode().hex(), message._arrival or 0.0)


def correct_responses(
    machine: "Actions", state: State, message: Message | None
) -> list[Expectation]:
    """The arcs of a state that are no failure, each with why it does not hold."""
    if state.kind is Waiting.WAIT:
        return []
    expected = [Expectation("silence")] if state.kind is Waiting.SILENCE else []
    for arc in state.arcs:
        if not arc.fails:
            verb = "expect " if state.kind is Waiting.EXPECT and not arc.anywhere else ""
            expected.append(
                Expectation(printable(verb + arc.test.text), _why_not(machine, arc, message))
            )
    return expected


def explain_check(machine: "Actions", condition: Expression) -> Expectation:
    values = _Values(machine, {})
    but = values.operands(condition)
    match condition.tree:
        case ast.Compare(left, [ast.Eq()], [right]):
            but += _first_difference(
                values.of(condition.part(left)), values.of(condition.part(right))
            )
    return Expectation(printable("check " + " ".join(condition.text.split())), but)


def _first_difference(left: Any, right: Any) -> str:
    for kinds, unit in (((bytes, bytearray), "byte"), (str, "character")):
        if isinstance(left, kinds) and isinstance(right, kinds) and max(len(left), len(right)) > 16:
            # Halving keeps this quick for a file of many megabytes.
            lengths = range(min(len(left), len(right)))
            at = bisect_left(lengths, True, key=lambda n: left[: n + 1] != right[: n + 1])
            return f"; they agree up to {unit} {at}"
    return ""


def _why_not(machine: "Actions", arc: Arc, message: Message | None) -> str:
    kind, guard = arc.test.kind, arc.test.guard
    values = _Values(machine, {})
    if isinstance(kind, syntax.When):
        conditions = (each for each in (kind.condition, guard) if each)
        return next((values.operands(each) for each in conditions if not values.holds(each)), "")
    if isinstance(kind, syntax.Recv):
        if message is None:
            return ", ".join(filter(None, (values.operands(v) for _, v in kind.message.keywords)))
        if mismatch := _mismatch(values, kind, message):
            return mismatch
        subject: Any = message
    elif isinstance(kind, syntax.Exited):
        subject = machine.exit or _UNKNOWN
    else:
        subject = next(iter(machine.frame.expired.get(arc.timer, ())), _UNKNOWN)
        if subject is _UNKNOWN and isinstance(kind, syntax.Timeout):
            return "" if machine.frame.timers.get(arc.timer) else "that timer is not running"
    values = _Values(machine, {arc.binds: subject} if arc.binds else {})
    refused = guard and subject is not _UNKNOWN and not values.holds(guard)
    return values.operands(guard) if guard and refused else ""


def _mismatch(values: "_Values", pattern: syntax.Recv, message: Message) -> str:
    if pattern.message.name.text.rpartition(".")[2] not in ("any", message._name):
        return f"this is {message._name}"
    wrong = []
    for field, expression in pattern.message.keywords:
        actual, wanted = getattr(message, field.text, None), values.of(expression)
        if wanted is not _UNKNOWN and not _same(actual, wanted):
            shown = f"{field.text} = {show(actual, _WIDTH)}, not {show(wanted, _WIDTH)}"
            wrong.append(shown + _first_difference(actual, wanted))
    sender = pattern.sender
    if sender and not (isinstance(sender.tree, ast.Name) and sender.tree.id == "any"):
        wanted = values.of(sender)
        if wanted is not _UNKNOWN and not _same(message._source, wanted):
            wrong.append(f"it came from {message._source}, not {show(wanted)}")
    return "; ".join(wrong)


def _same(left: Any, right: Any) -> bool:
    try:
        return equal(left, right)
    except EVALUATION_FAULTS:
        return False


class _Values:
    """Evaluates parts of an expression again, where that changes nothing."""

    def __init__(self, machine: "Actions", bound: dict[str, Any]) -> None:
        self._machine = machine
        self._network = machine.frame.network
        self._variables = machine.frame.variables | bound

    def of(self, expression: Expression) -> Any:
        called = (node.func for node in ast.walk(expression.tree) if isinstance(node, ast.Call))
        if {getattr(each, "id", "") for each in called} & (MACHINE_FUNCTIONS.keys() - _REPEATABLE):
            return _UNKNOWN
        sees = self._network.variables | self._variables.keys()
        try:
            return self._network.evaluate(expression, self._machine, self._variables, sees)
        except (*EVALUATION_FAULTS, Violation):
            return _UNKNOWN

    def holds(self, condition: Expression) -> bool:
        return (value := self.of(condition)) is not _UNKNOWN and bool(value)

    def operands(self, expression: Expression) -> str:
        found = {ast.unparse(node): node for node in _operands(expression.tree)}
        values = ((text, self.of(expression.part(node))) for text, node in found.items())
        shown = (
            f"{text} = {show(value, _WIDTH)}" for text, value in values if value is not _UNKNOWN
        )
        return printable(", ".join(shown))


def _operands(node: ast.expr) -> Iterator[ast.expr]:
    """The values that a reader would want to see, in written order."""
    match node:
        case ast.Call(ast.Name(id="any" | "all"), [ast.GeneratorExp() | ast.ListComp() as items]):
            yield from _operands(items.generators[0].iter)
        case ast.Call(ast.Name(id="implies" | "abs"), parts):
            for part in parts:
                yield from _operands(part)
        case ast.Call(ast.Attribute(owner, method), parts) if method.startswith(
            ("is", "starts", "ends")
        ):
            for part in (owner, *parts):
                yield from _operands(part)
        case ast.Name() | ast.Attribute() | ast.Subscript() | ast.Call() | ast.ListComp():
            yield node
        case (
            ast.Compare()
            | ast.BoolOp()
            | ast.BinOp()
            | ast.UnaryOp()
            | ast.IfExp()
            | ast.List()
            | ast.Tuple()
        ):
            for child in ast.iter_child_nodes(node):
                if isinstance(child, ast.expr):
                    yield from _operands(child)
