"""Why a search reached its limit: what was still taking new values when it did."""

from collections import defaultdict
from typing import Any

from protest.expressions import show
from protest.machine.snapshots import released, variables_in
from protest.verify.parties import Party
from protest.verify.space import Space

_FEW_VALUES = 20
_DEEP_STACK = 50
_STATES_SAMPLED = 20_000
_NAMED = 3


def what_grows(space: Space) -> str:
    found = [each for party in space.parties.values() for each in _growing(party)]
    if found:
        most = max(count for count, _ in found)
        ranked = sorted((each for each in found if each[0] * 4 >= most), key=lambda each: -each[0])
        return "; ".join(text for _, text in ranked[:_NAMED])
    if len(space.contents) > max(len(party.states) for party in space.parties.values()):
        return "no variable keeps growing, but links hold ever more: lower a capacity"
    return "no variable keeps growing: the system may be finite, but large"


def _growing(party: Party) -> list[tuple[int, str]]:
    """Each thing that took a new value in the last quarter of the party's states."""
    stride = len(party.states) // _STATES_SAMPLED + 1
    sample = party.states[::-stride][::-1]
    firsts: dict[str, dict[Any, int]] = defaultdict(dict)
    for index, (snapshot, view, _) in enumerate(sample):
        if snapshot and len(snapshot[0].stack) > _DEEP_STACK:
            return [(len(sample), f"the push stack of {party.name} keeps growing")]
        named = [
            *(variables_in(snapshot) if snapshot else ()),
            *zip(party.sights, view, strict=True),
        ]
        for name, held in named:
            firsts["the place in a for loop" if name[0] == "<" else name].setdefault(held, index)
    found = []
    for name, values in firsts.items():
        latest, index = next(reversed(values.items()))
        if len(values) > _FEW_VALUES and index >= len(sample) * 3 // 4:
            subject = f"{party.name}.{name}" if name.isidentifier() else f"{name} of {party.name}"
            found.append(
                (len(values), f"{subject} keeps growing (now {show(released(latest), 60)})")
            )
    if not found and len(party.states) > _STATES_SAMPLED and sample[-1][0] and sample[-1][0][1]:
        return [(0, f"the timers, queues or ignore patterns of {party.name} keep growing")]
    return found
