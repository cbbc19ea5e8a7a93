"""Lowering the test of an arc or a pattern to an `Arc`."""

import ast

from protest.expressions import Expression, nodes
from protest.expressions.nodes import call, constant
from protest.expressions.translation import is_number
from protest.language import syntax
from protest.language.blocks import Blocks
from protest.language.program import Arc, Site, Trigger
from protest.language.scope import Scope
from protest.model.errors import did_you_mean

_TRIGGERS = {
    syntax.When: Trigger.WHEN,
    syntax.Recv: Trigger.RECV,
    syntax.Timeout: Trigger.TIMER,
    syntax.After: Trigger.TIMER,
    syntax.Exited: Trigger.EXITED,
}


def lower_test(test: syntax.Test, site: Site, scope: Scope, blocks: Blocks) -> Arc:
    arc = Arc(site, test, _TRIGGERS[type(test.kind)])
    # The bound name is a local until the arc is taken, so a refused message changes no variable.
    subject = f"local_{arc.binds}" if arc.binds else "subject"
    conditions: list[ast.expr] = []
    match test.kind:
        case syntax.When(condition=Expression() as condition):
            conditions.append(scope.condition(condition))
        case syntax.Recv(message, port, sender):
            conditions += _message_conditions(message, nodes.name(subject), scope)
            if port:
                arc.port = port.text
                scope.ports.append(port)
            if sender:
                anyone = isinstance(sender.tree, ast.Name) and sender.tree.id == "any"
                address = constant(None) if anyone else call("_address", scope.translate(sender))
                blocks.link(arc, "sender", blocks.returning(site.line, address))
        case syntax.Timeout(timer):
            arc.timer = timer.name.text
            if timer.key:
                conditions.append(call("_equal", nodes.name(subject), scope.translate(timer.key)))
        case syntax.After(duration):
            blocks.link(arc, "duration", blocks.returning(site.line, scope.translate(duration)))
    if test.guard:
        with scope.binding([arc.binds] if arc.binds else []):
            conditions.append(scope.condition(test.guard))
    blocks.link(arc, "holds", blocks.returning(site.line, nodes.all_of(conditions), subject))
    return arc


def _message_conditions(message: syntax.Call, subject: ast.expr, scope: Scope) -> list[ast.expr]:
    module, name = scope.module, message.name.text
    conditions: list[ast.expr] = []
    if name != "any":
        if name != "malformed" and not module.is_message(name):
            if not module.lacks_a_format:
                hint = did_you_mean(name, [*module.record_names(), "any", "malformed"])
                advice = hint if module.formats else "; this script has no 'format' line"
                module.report(message.name, f"unknown message '{name}'{advice}")
            return []
        # By name, so that a pattern also fits the same message of a format that extends this one.
        kind = constant(name.rpartition(".")[2])
        conditions.append(ast.Compare(nodes.attribute(subject, "_name"), [ast.Eq()], [kind]))
    for field, value in message.keywords:
        if mistake := module.field_mistake(name, field.text, value.tree):
            module.report(field, mistake)
        actual, wanted = nodes.attribute(subject, field.text), scope.translate(value)
        plain = is_number(value.tree)
        conditions.append(
            ast.Compare(actual, [ast.Eq()], [wanted]) if plain else call("_equal", actual, wanted)
        )
    return conditions
