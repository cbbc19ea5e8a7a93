"""The order in which an encoder works out the fields of a record.

Early fields follow from values alone. Late ones depend on the bytes (lengths, then checksums):
they are written as zeros and patched. Where a late field changes the layout itself, the record is
written again until it settles.
"""

from protest.codec.runs import Run
from protest.codec.shapes import Field, Formula, Layout, Ref, Switch, within

_BYTES = ("bytes", "before", "packet")


class Plan:
    def __init__(self, layout: Layout, segments: list[Run | Field]) -> None:
        self.layout = layout
        fields = layout.fields.values()
        self._late: set[str] = set()
        self._sums: set[str] = set()
        ordered = self._in_order_of_need()
        for field in ordered:
            needs = [ref for formula in _formulas(field) for ref in formula.refs]
            if not all(map(self.is_early, needs)):
                self._late.add(field.name)
            if any(ref.kind in _BYTES or (ref.name in self._sums and not ref.up) for ref in needs):
                self._sums.add(field.name)
        self.early = [field for field in ordered if field.name not in self._late]
        self.lengths = [field for field in ordered if field.name in self._late - self._sums]
        self.checksums = [field for field in ordered if field.name in self._sums]
        self.conditional = [f for f in fields if f.when and f.deferred and not f.derived]
        self.runs = {f.name: run for run in segments if isinstance(run, Run) for f in run.fields}
        handed = {
            ref.name
            for field in fields
            for child in field.children()
            for ref in child.inherited
            if ref.up == 1
        }
        self.repeats = bool(handed & self._late) or any(
            not (field.value or field.name in self.runs) for field in self.lengths + self.checksums
        )

    @property
    def has_late_fields(self) -> bool:
        return bool(self._late)

    def is_early(self, ref: Ref) -> bool:
        if ref.up or ref.kind == "previous":
            return True
        return ref.kind == "value" and ref.name not in self._late

    def can_evaluate(self, formula: Formula) -> bool:
        """Whether a formula can be evaluated before the record is written."""
        return all(map(self.is_early, formula.refs))

    def _in_order_of_need(self) -> list[Field]:
        fields = self.layout.fields
        ordered: dict[str, Field] = {}
        started = set()

        def visit(field: Field) -> None:
            if field.derived and field.name not in started:
                started.add(field.name)
                for formula in _formulas(field):
                    for name in sorted(formula.own("value")):
                        visit(fields[name])
                ordered[field.name] = field

        for field in fields.values():
            visit(field)
        return list(ordered.values())


def _formulas(field: Field) -> list[Formula]:
    selectors = [shape.selector for shape in within(field.shape) if isinstance(shape, Switch)]
    return [*filter(None, (field.when, field.computed, field.value)), *selectors]
