"""What follows from a format as a whole: how its records nest, and what each needs of another."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from protest.codec.fields import FieldReader
from protest.codec.formulas import PREVIOUS
from protest.codec.shapes import (
    DnsName,
    Field,
    Formula,
    Layout,
    Nested,
    Ref,
    Switch,
    fixed_bits,
    unsized,
    within,
)
from protest.model.errors import Problem, did_you_mean

_Users = dict[Layout, list[tuple[Layout, Field]]]


def analyse(readers: list[FieldReader], problems: list[Problem]) -> None:
    layouts = [reader.layout for reader in readers]
    users: _Users = defaultdict(list)
    sound = not problems
    for layout in layouts:
        for field in layout.fields.values():
            for child in field.children():
                users[child].append((layout, field))
            for formula in field.formulas():
                layout.refs |= formula.refs
        _mark_derived(layout, problems)
        _mark_deferred(layout)
        if sound:  # a field with a mistake has no width
            _check_bits(layout, problems)
    _hand_down(layouts, users)
    for reader in readers:
        for ref, place in reader.formulas.parent_reads:
            if complaint := _parent_complaint(reader.layout, ref, users):
                problems.append(place._replace(message=complaint))
    for layout in _around(layouts, users, lambda f: f.derived or f.deferred):
        layout.derives = True
    for layout in _around(layouts, users, lambda f: f.deferred):
        layout.defers = True
    for layout in _around(layouts, users, lambda f: DnsName in map(type, within(f.shape))):
        layout.uses_names = True
    for layout in _around(layouts, users, _sees_packet):
        layout.sees_packet = True
    for layout in _cyclic(layouts, lambda field: field.children()):
        layout.recursive = True
    for layout in _cyclic(layouts, _required):
        position = next(field.position for field in layout.fields.values() if _required(field))
        advice = "put it in a list or a switch, or give it 'when'"
        problems.append(Problem(position, f"{layout.name} would nest without end; {advice}"))


def _sees_packet(field: Field) -> bool:
    formulas = filter(None, (field.computed, field.value, field.when))
    return any(formula.reads("before", "packet", "total", "offset") for formula in formulas)


def _required(field: Field) -> list[Layout]:
    shape = unsized(field.shape)
    return [shape.layout] if isinstance(shape, Nested) and not field.when else []


def _around(layouts: list[Layout], users: _Users, test: Callable[[Field], bool]) -> set[Layout]:
    """The records that have such a field, at any depth."""
    pending = [layout for layout in layouts if any(map(test, layout.fields.values()))]
    found = set(pending)
    while pending:
        fresh = {user for user, _ in users[pending.pop()]} - found
        found |= fresh
        pending += fresh
    return found


def _cyclic(layouts: list[Layout], inside: Callable[[Field], Iterable[Layout]]) -> set[Layout]:
    """The records from which nesting can go on for ever."""
    children = {a: {b for field in a.fields.values() for b in inside(field)} for a in layouts}
    parents = defaultdict(list)
    for layout in layouts:
        for child in children[layout]:
            parents[child].append(layout)
    finite = [layout for layout in layouts if not children[layout]]
    for child in finite:
        for parent in parents[child]:
            children[parent].discard(child)
            if not children[parent]:
                finite.append(parent)
    return set(layouts) - set(finite)


def _hand_down(layouts: list[Layout], users: _Users) -> None:
    pending = [(layout, ref) for layout in layouts for ref in layout.refs if ref.up]
    while pending:
        layout, ref = pending.pop()
        needed = ref._replace(up=ref.up - 1)
        for user, _ in users[layout]:
            if needed not in user.refs:
                user.refs.add(needed)
                pending += [(user, needed)] if needed.up else []
    for layout in layouts:
        layout.inherited = sorted(ref for ref in layout.refs if ref.up or ref == PREVIOUS)


def _parent_complaint(layout: Layout, ref: Ref, users: _Users) -> str | None:
    places = set(users[layout])
    for _ in range(ref.up - 1):
        places = {place for user, _ in places for place in users[user]}
    if not places:
        return f"{layout.name} has no parent" if layout.is_message or users[layout] else None
    holders = [(user, field) for user, field in places if ref.name in user.fields]
    for user, field in sorted(holders, key=lambda place: place[0].name):
        order = list(user.fields)
        if order.index(ref.name) >= order.index(field.name) or user.fields[ref.name].postponed:
            return f"'{ref.name}' of {user.name} is not read yet when '{field.name}' is"
    if holders:
        return None
    hint = did_you_mean(ref.name, [name for user, _ in places for name in user.fields])
    return f"no record around {layout.name} has a field '{ref.name}'{hint}"


def _mark_derived(layout: Layout, problems: list[Problem]) -> None:
    """A virtual field from which its own sources are computed is one that the script gives."""
    fields = layout.fields
    last = next(reversed(fields.values()), None)
    for field in fields.values():
        if field.computed:
            field.derived = True
        elif field.value:
            field.derived = field.name not in _sources(field, fields, lambda _: True)
        elif field.when and field.when.reads("remaining", "peek", "ahead") and field is not last:
            field.derived = field.is_constant  # a marker: it is there if anything follows it
    for field in fields.values():
        if field.computed and field.name in _sources(field, fields, lambda each: each.derived):
            problems.append(Problem(field.position, f"'{field.name}' is computed from itself"))


def _mark_deferred(layout: Layout) -> None:
    """Where a condition or selector needs the bytes, the script's value decides in its place."""

    def waits(formula: Formula | None) -> bool:
        return bool(formula and not formula.needs_bytes and not layout.knows_when_built(formula))

    for field in layout.fields.values():
        if field.derived:
            field.deferred = bool(field.computed and field.computed.may_decline)
            continue
        outermost = unsized(field.shape)
        field.deferred = waits(field.when) or any(
            waits(shape.selector) if shape is outermost else not shape.selector.needs_bytes
            for shape in within(field.shape)
            if isinstance(shape, Switch)
        )


def _sources(field: Field, fields: dict[str, Field], follow: Callable[[Field], bool]) -> set[str]:
    found: set[str] = set()
    pending = [field]
    while pending:
        current = pending.pop()
        if (formula := current.computed or current.value) and follow(current):
            fresh = formula.own("value") - found
            found |= fresh
            pending += [fields[name] for name in fresh]
    return found


def _check_bits(layout: Layout, problems: list[Problem]) -> None:
    spare, opener = 0, None
    for field in layout.fields.values():
        if field.value:
            continue
        bits = fixed_bits(field.shape)
        is_bits = bits is not None and getattr(field.shape, "kind", "") in ("u", "i")
        if spare and (not is_bits or field.when):
            break
        opener = opener if spare else field
        spare = (spare + (bits or 0)) % 8
        if spare and (field.when or field.align > 1):
            break
    if spare and opener:
        message = (
            f"the bit fields from '{opener.name}' on leave {8 - spare} bits of a byte unused; "
            "add a field for them (bit fields that are optional go in a type of their own)"
        )
        problems.append(Problem(opener.position, message))
