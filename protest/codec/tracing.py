"""Reading a packet field by field, to say where each lies or why it does not decode."""

from typing import Any, NamedTuple

from protest.codec.decoding import message_decoder
from protest.codec.shapes import Field, Layout
from protest.codec.wire import OtherConstant
from protest.codec.writer import FAULTS, Program
from protest.expressions import explain_fault

Path = tuple[Field | int, ...]


def spelt(path: Path) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step.name}" for step in path)
    return "".join(steps).removeprefix(".")


class Span(NamedTuple):
    path: Path
    start: int
    end: int
    value: Any


class Trace:
    """One attempt to read a packet as one message. A traced decoder calls the methods."""

    def __init__(self, program: Program, layout: Layout, data: bytes) -> None:
        self.layout = layout
        self.spans: list[Span] = []
        self.marks: list[Span] = []
        """The names and prefixes inside fields; the value says which."""
        self.offset = 0
        self.progress = 0
        self.message: Any = None
        self.cause = ""
        self.is_another_message = False
        self._open: list[tuple[Field | int, int]] = []
        try:
            decode = program.namespace[program.lazily(message_decoder, layout, True)]
            self.message = decode(data, self)
        except FAULTS as error:
            self.cause = explain_fault(error)
            self.is_another_message = isinstance(error, OtherConstant) and len(self._open) == 1
            end = min(len(data), max(self.progress, self.offset + 1))
            complete = {span.path for span in self.spans}
            for depth, (_, start) in enumerate(self._open, 1):
                if self.path[:depth] not in complete:
                    self.spans.append(Span(self.path[:depth], start, end, None))
        self.spans.sort(key=lambda span: (span.start, len(span.path)))

    @property
    def path(self) -> Path:
        return tuple(step for step, _ in self._open)

    def reach(self, offset: int) -> None:
        self.offset = offset
        self.progress = max(self.progress, offset)

    def enter(self, step: Field | int, offset: int) -> None:
        self._open.append((step, offset))
        self.reach(offset)

    def revisit(self, field: Field, start: int, reached: int) -> None:
        self.reach(reached)
        self.enter(field, start)

    def leave(self, offset: int, value: Any) -> None:
        self.spans.append(Span(self.path, self._open[-1][1], offset, value))
        self.reach(offset)
        self.drop()

    def drop(self) -> None:
        self._open.pop()

    def mark(self, kind: str, start: int, end: int) -> None:
        self.marks.append(Span(self.path, start, end, kind))
