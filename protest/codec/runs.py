"""Runs of fixed-width fields, each of which one `struct` call reads or writes."""

from collections.abc import Iterable, Iterator
from struct import Struct

from protest.codec.shapes import Field, Number, Shape, fixed_bits

_CODES = {"u": {1: "B", 2: "H", 4: "I", 8: "Q"}, "i": {1: "b", 2: "h", 4: "i", 8: "q"}}
_CODES["f"] = {4: "f", 8: "d"}


class Cell:
    """Whole bytes that hold one field, or several bit fields with the first at the top."""

    def __init__(self, fields: list[Field], endian: str) -> None:
        self.fields = fields
        self.widths = [fixed_bits(field.shape) or 0 for field in fields]
        self.size = sum(self.widths) // 8
        shape = fields[0].shape
        self.kind = "u" if fields[1:] else shape.kind if isinstance(shape, Number) else ""
        alone = isinstance(shape, Number) and not fields[1:]
        self.endian = (getattr(shape, "endian", None) or endian) if alone else "big"
        self.code = _CODES.get(self.kind, {}).get(self.size, f"{self.size}s")

    @property
    def is_odd_number(self) -> bool:
        """Whether it is a number of a width that `struct` lacks."""
        return bool(self.kind) and self.code.endswith("s")

    @property
    def order(self) -> str | None:
        return self.endian if self.size > 1 and not self.code.endswith("s") else None

    def parts(self) -> Iterator[tuple[Field, int, int]]:
        """Each field with its width and the number of bits below it."""
        below = 8 * self.size
        for field, width in zip(self.fields, self.widths, strict=True):
            below -= width
            yield field, width, below


class Run:
    def __init__(self, cells: list[Cell]) -> None:
        self.cells = cells
        self.order = next(filter(None, (cell.order for cell in cells)), None)

    @property
    def size(self) -> int:
        return sum(cell.size for cell in self.cells)

    @property
    def fields(self) -> list[Field]:
        return [field for cell in self.cells for field in cell.fields]

    @property
    def struct(self) -> Struct:
        return Struct(
            ("<" if self.order == "little" else ">") + "".join(c.code for c in self.cells)
        )

    def places(self) -> Iterator[tuple[Field, int, int]]:
        """Each field with the bytes that it touches, counted from the start of the run."""
        bit = 0
        for cell in self.cells:
            for field, width, _ in cell.parts():
                yield field, bit // 8, -(-(bit + width) // 8)
                bit += width


def lone_run(shape: Shape, variable: str, like: Field, endian: str) -> Run:
    """A run for a value that is not a field of its own: an item, a case or a prefix."""
    field = Field(like.name, like.position)
    field.shape, field.variable = shape, variable
    return Run([Cell([field], endian)])


def segments(fields: Iterable[Field], endian: str, fuse: bool = True) -> list[Run | Field]:
    """The fields in order, with those of fixed width gathered into runs."""
    found: list[Run | Field] = []
    group: list[Field] = []
    virtual: list[Field] = []
    bits = 0
    for field in fields:
        width = fixed_bits(field.shape)
        if group and field.value:
            virtual.append(field)
        elif field.value or field.when or width is None:
            found.append(field)
        else:
            group.append(field)
            bits += width
            if bits % 8 == 0:
                _extend(found, Cell(group, endian), fuse)
                found += virtual
                group, virtual = [], []
    return found


def _extend(found: list[Run | Field], cell: Cell, fuse: bool) -> None:
    run = found[-1] if found and fuse else None
    if (
        isinstance(run, Run)
        and run.cells[-1].fields[-1].align == 1
        and (not cell.order or run.order in (None, cell.order))
    ):
        run.cells.append(cell)
        run.order = run.order or cell.order
    else:
        found.append(Run([cell]))
