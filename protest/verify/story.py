"""A counterexample in words."""

from protest.model.text import counted
from protest.verify.findings import Counterexample

_STEPS_AT_EACH_END = 30
_WIDEST_COLUMN = 32


def told(example: Counterexample) -> list[str]:
    count = len(example.story)
    shown = [
        n for n in range(count) if min(n, count - 1 - n) < _STEPS_AT_EACH_END or n == example.loop
    ]
    rows = [example.story[n].split("\t", 2) for n in shown]
    parties, ways = (min(_WIDEST_COLUMN, max(len(row[i]) for row in rows)) for i in (0, 1))
    origin = " of the abstraction, which the concrete system need not share" * example.is_abstract
    lines = [f"{counted(count, 'step')}{origin}:"]
    for before, number, (party, way, what) in zip([-1, *shown], shown, rows, strict=False):
        if number > before + 1:
            lines.append(f"  ... {counted(number - before - 1, 'step')}, which the trace has")
        if number == example.loop:
            lines.append("  then, again and again for ever:")
        lines.append(
            f"  {number + 1:{len(str(count))}}  {party:{parties}}  {way:{ways}}  {what}".rstrip()
        )
    if example.loop == count:
        lines.append("  then nothing moves, for ever")
    if example.values:
        lines.append("at the end: " + ", ".join(f"{n} = {v}" for n, v in example.values.items()))
    return lines
