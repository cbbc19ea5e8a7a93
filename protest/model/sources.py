"""The text of a script, format or parameter file."""

from bisect import bisect_right
from functools import cached_property
from itertools import accumulate
from pathlib import Path

from protest.model.errors import Position, Problem, SourceError, UsageError
from protest.model.limits import SOURCE_BYTES


class Source:
    """`name` is how messages refer to the file."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.text = text

    @classmethod
    def read(cls, path: Path, name: str | None = None) -> "Source":
        name = name or str(path)
        try:
            with path.open(encoding="utf-8-sig") as file:
                text = file.read(SOURCE_BYTES + 1)
        except OSError as error:
            raise UsageError(f"cannot read {name}: {error.strerror}") from None
        except UnicodeDecodeError as error:
            before = error.object[: error.start].split(b"\n")
            position = Position(name, len(before), len(before[-1]) + 1)
            raise SourceError(Problem(position, "this is not UTF-8; save it as UTF-8")) from None
        if len(text) > SOURCE_BYTES:
            raise UsageError(f"{name} is larger than the limit of {SOURCE_BYTES >> 20} MiB")
        return cls(name, text)

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.lines[:-1])]

    def line_at(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def position(self, offset: int) -> Position:
        line = self.line_at(offset)
        column = offset - self._line_starts[line - 1] + 1
        return Position(self.name, line, column, self.lines[line - 1])

    def problem(self, offset: int, message: str) -> Problem:
        return Problem(self.position(offset), message)
