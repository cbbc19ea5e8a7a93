"""Reading `trace.jsonl`, which may be gigabytes long, still growing, or cut off mid-line.

It is read in blocks of whole lines, so memory does not grow with it. One quick pass notes which
blocks hold each case; after that a case costs only its own blocks.
"""

import os
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cached_property, lru_cache, reduce
from itertools import compress
from operator import attrgetter, or_
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from protest.model import events as event_types
from protest.model.errors import UsageError
from protest.model.events import Event

_BLOCK_BYTES = 128 << 10
_BLOCKS_KEPT = 32
_KINDS: dict[type, str] = {
    kind: tag
    for kind in vars(event_types).values()
    if isinstance(kind, type) and issubclass(kind, Event)
    # The classes that only lend fields to others are tagged with their own name.
    if (tag := str(kind.__struct_config__.tag)) != kind.__name__
}


class _Head(msgspec.Struct, frozen=True, gc=False):
    event: str
    test: str


_EVENTS: "msgspec.json.Decoder[Event]" = msgspec.json.Decoder(reduce(or_, _KINDS))
_HEADS = msgspec.json.Decoder(_Head)
UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)

Block = tuple[int, int]
"""Where it starts in the file, and its length."""


class CaseIndex(msgspec.Struct):
    blocks: list[Block]
    starts: list[Block]
    """The blocks in which a try of it begins."""
    counts: Counter[str]
    """Its lines, by `event`."""

    @property
    def messages(self) -> int:
        return self.counts["send"] + self.counts["recv"] + self.counts["stray"]


class Trace:
    """The events from byte `start` on, as far as they were whole when this was made."""

    def __init__(self, path: Path, start: int) -> None:
        self.path = path
        self._start = start
        with path.open("rb") as file:
            size = file.seek(0, os.SEEK_END)
            last = _start_of_last_line(file, start, size)
            file.seek(last)
            self.is_cut = not _is_whole(file.read(size - last))
        self._end = last if self.is_cut else size
        self._lines_of = lru_cache(_BLOCKS_KEPT)(self._read_lines)

    def rest(self) -> "Trace":
        """What has been written since."""
        return Trace(self.path, self._end)

    def events(self, *kinds: type[Event]) -> Iterator[Event]:
        """All events in order, or those of these classes and their subclasses."""
        tags = _tags(kinds)
        for offset, data in self._blocks():
            if not kinds:
                yield from self._decoded(_EVENTS, data, offset)
            elif any(f'"{tag}",'.encode() in data for tag in tags):
                heads = self._decoded(_HEADS, data, offset)
                chosen = compress(_lines(data), (head.event in tags for head in heads))
                yield from self._decoded(_EVENTS, b"\n".join(chosen), offset)

    @cached_property
    def cases(self) -> dict[str, CaseIndex]:
        """By the name under `test`, in order of first appearance."""
        cases: dict[str, CaseIndex] = {}
        for offset, data in self._blocks():
            block = offset, len(data)
            for head, count in Counter(self._decoded(_HEADS, data, offset)).items():
                if (case := cases.get(head.test)) is None:
                    case = cases[head.test] = CaseIndex([], [], Counter())
                if not case.blocks or case.blocks[-1] is not block:
                    case.blocks.append(block)
                if head.event == "begin":
                    case.starts.append(block)
                case.counts[head.event] += count
        return cases

    def events_of(self, test: str) -> Iterator[Event]:
        """The events of one case, in order."""
        for block in self.cases[test].blocks if test in self.cases else ():
            yield from self.events_in(block, test)

    def events_in(self, block: Block, test: str) -> list[Event]:
        lines = self._lines_of(block).get(test, ())
        return self._decoded(_EVENTS, b"\n".join(lines), block[0])

    def blocks_naming(self, names: Collection[str]) -> set[Block]:
        """Those in which one of the names may be a value, in upper or lower case."""
        needles = [f'"{name.lower()}"'.encode() if name.isascii() else b"" for name in names]
        return {
            (offset, len(data))
            for offset, data in self._blocks()
            if any(map(data.lower().__contains__, needles))
        }

    def _read_lines(self, block: Block) -> dict[str, list[bytes]]:
        with self.path.open("rb") as file:
            file.seek(block[0])
            data = file.read(block[1])
        by_test: dict[str, list[bytes]] = {}
        tests = map(attrgetter("test"), self._decoded(_HEADS, data, block[0]))
        for test, line in zip(tests, _lines(data), strict=False):
            by_test.setdefault(test, []).append(line)
        return by_test

    def _blocks(self) -> Iterator[tuple[int, bytes]]:
        with self.path.open("rb") as file:
            offset = file.seek(self._start)
            while data := file.read(min(_BLOCK_BYTES, self._end - offset)):
                data += file.readline(self._end - offset - len(data))
                yield offset, data
                offset += len(data)

    def _decoded(self, decoder: "msgspec.json.Decoder[Any]", data: bytes, offset: int) -> list[Any]:
        try:
            return decoder.decode_lines(data)
        except UNREADABLE as error:
            raise UsageError(f"{self.path} is damaged: {self._damage(offset) or error}") from None

    def _damage(self, offset: int) -> str:
        """The first line from `offset` on that is no event."""
        position = 0
        with self.path.open("rb") as file:
            for number, line in enumerate(file, 1):
                try:
                    if position >= offset:
                        _EVENTS.decode_lines(line)
                except UNREADABLE as error:
                    return f"line {number:,} is not an event ({error})"
                position += len(line)
        return ""


def _tags(kinds: Collection[type]) -> set[str]:
    return {tag for kind, tag in _KINDS.items() if issubclass(kind, tuple(kinds))}


def _lines(data: bytes) -> Iterator[bytes]:
    return filter(bytes.strip, data.split(b"\n"))


def _start_of_last_line(file: BinaryIO, start: int, size: int) -> int:
    end = size - 1  # its own newline does not count
    while end > start:
        begin = file.seek(max(start, end - _BLOCK_BYTES))
        if (found := file.read(end - begin).rfind(b"\n")) >= 0:
            return begin + found + 1
        end = begin
    return min(start, size)


def _is_whole(line: bytes) -> bool:
    try:
        _HEADS.decode_lines(line)
    except UNREADABLE:
        return False
    return True
