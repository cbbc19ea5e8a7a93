"""Finding the message that a packet holds, by the constants that stand at fixed places."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from protest.codec.decoding import message_decoder
from protest.codec.runs import Run, segments
from protest.codec.shapes import Layout, Nested, Number, Octets, Sized, fixed_bits
from protest.codec.wire import Mismatch
from protest.codec.writer import FAULTS, Program

Decoder = Callable[[bytes], Any]
Signature = dict[int, tuple[int, int]]
"""For the offset of a byte, which of its bits are constant and what they are."""
_FURTHEST_BYTE = 256


def signature(layout: Layout, endian: str) -> Signature:
    found: Signature = {}
    _scan(layout, endian, 0, found)
    return found


def _scan(layout: Layout, endian: str, offset: int, found: Signature) -> int | None:
    """Returns the offset after the record, if that is fixed."""
    endian = layout.endian or endian
    for segment in segments(layout.fields.values(), endian):
        if offset > _FURTHEST_BYTE:
            return None
        if not isinstance(segment, Run):
            if segment.value:
                continue
            shape = segment.shape
            if not isinstance(shape, Nested) or segment.when or shape.layout.recursive:
                return None
            after = _scan(shape.layout, shape.endian or endian, offset, found)
            if after is None or segment.align > 1:
                return None
            offset = after
            continue
        for cell in segment.cells:
            mask = bits = 0
            for field, width, below in cell.parts():
                match field.shape, field.const:
                    case Number(), int(const):
                        mask |= (1 << width) - 1 << below
                        bits |= (const & (1 << width) - 1) << below
                    case Sized(Octets()), bytes(data):
                        mask, bits = (1 << width) - 1, int.from_bytes(data)
            if mask:
                order: Any = cell.endian
                pairs = zip(*(n.to_bytes(cell.size, order) for n in (mask, bits)), strict=True)
                found |= {offset + index: pair for index, pair in enumerate(pairs) if pair[0]}
            offset += cell.size
        if segment.fields[-1].align > 1:
            return None
    return offset


class Dispatcher:
    """A tree of tables, each indexed by one byte of the packet and filled in as packets come."""

    def __init__(self, program: Program) -> None:
        self.program = program
        schema = program.schema
        messages = [layout for layout in schema.layouts.values() if layout.is_message]
        self.signatures = {layout: signature(layout, schema.endian) for layout in messages}
        self.messages = sorted(messages, key=self._generality)
        """In the order in which they are tried: the more constant bits, the sooner."""
        self._decoders: dict[Layout, Decoder] = {}

    def _generality(self, layout: Layout) -> int:
        placed = sum(mask.bit_count() for mask, _ in self.signatures[layout].values())
        constants = (f for f in layout.fields.values() if f.is_constant and not f.when)
        return -max(placed, sum(fixed_bits(field.shape) or 8 for field in constants))

    def decoder(self, explain: Decoder) -> Decoder:
        """A function that decodes any packet, and leaves to `explain` what does not fit."""
        index, table = self._table(self.messages, frozenset())

        def decode(data: bytes) -> Any:
            try:
                return table[data[index]](data)
            except FAULTS:
                pass
            return explain(data)

        return decode

    def _table(self, candidates: list[Layout], used: frozenset[int]) -> tuple[int, list[Decoder]]:
        index = self._best_byte(candidates, used) or 0

        def fill_in(data: bytes) -> Any:
            byte = data[index]
            fitting = []
            for layout in candidates:
                mask, bits = self.signatures[layout].get(index, (0, 0))
                if byte & mask == bits:
                    fitting.append(layout)
            table[byte] = self._among(fitting, used | {index})
            return table[byte](data)

        table: list[Decoder] = [fill_in] * 256
        return index, table

    def _best_byte(self, candidates: list[Layout], used: frozenset[int]) -> int | None:
        """The byte on which the candidates differ most, if they differ."""
        kinds = {entry for layout in candidates for entry in self.signatures[layout].items()}
        counts = Counter(index for index, _ in sorted(kinds) if index not in used)
        return next((index for index, count in counts.most_common(1) if count > 1), None)

    def _among(self, candidates: list[Layout], used: frozenset[int]) -> Decoder:
        if len(candidates) == 1:
            return self._decoder(candidates[0])
        if len(candidates) > 2 and self._best_byte(candidates, used) is not None:
            index, table = self._table(candidates, used)
            return lambda data: table[data[index]](data)

        def try_each(data: bytes) -> Any:
            for layout in candidates:
                try:
                    return self._decoder(layout)(data)
                except FAULTS:
                    continue
            raise Mismatch

        return try_each

    def _decoder(self, layout: Layout) -> Decoder:
        if layout not in self._decoders:
            self._decoders[layout] = message_decoder(self.program, layout, traced=False)
        return self._decoders[layout]

    def likeliest(self, data: bytes) -> list[Layout]:
        """The messages whose constants fit the packet; else those that fit it the furthest."""

        def first_misfit(layout: Layout) -> int:
            entries = self.signatures[layout].items()
            misfits = (i for i, (mask, bits) in entries if i < len(data) and data[i] & mask != bits)
            return min(misfits, default=len(data))

        reach = [first_misfit(layout) for layout in self.messages]
        furthest = max(reach)
        return [layout for layout, far in zip(self.messages, reach, strict=True) if far == furthest]

    def rules_out(self, layout: Layout, data: bytes) -> bool:
        entries = self.signatures[layout].items()
        return any(i >= len(data) or data[i] & mask != bits for i, (mask, bits) in entries)
