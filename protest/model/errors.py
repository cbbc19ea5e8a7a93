"""Errors, split by who is to blame. Each prints as a complete message for the user."""

from collections.abc import Iterable
from typing import NamedTuple

from protest.model.text import printable

_LONGEST_QUOTED_LINE = 200


class Position(NamedTuple):
    """A place in a script or format. Lines and columns count from 1."""

    file: str
    line: int
    column: int
    line_text: str = ""


class Problem(NamedTuple):
    """One mistake in a script or format."""

    position: Position
    message: str

    def __str__(self) -> str:
        file, line, column, text = self.position
        heading = printable(f"{file}:{line}:{column}: {self.message}")
        if not text.strip():
            return heading
        skipped = max(0, column - _LONGEST_QUOTED_LINE // 2) if text[_LONGEST_QUOTED_LINE:] else 0
        text = text[skipped : skipped + _LONGEST_QUOTED_LINE].replace("\t", " ")
        margin = " " * len(printable(text[: column - 1 - skipped]))
        return f"{heading}\n    {printable(text.rstrip())}\n    {margin}^"


class ProtestError(Exception):
    """Something that the user can put right. Commands print it and exit with status 2."""


class UsageError(ProtestError):
    """A wrong option, name or file."""


class SourceError(ProtestError):
    """The mistakes in scripts and formats, found before a packet is sent."""

    def __init__(self, *problems: Problem) -> None:
        self.problems = sorted(set(problems))
        super().__init__("\n".join(map(str, self.problems)))


class EvaluationError(ProtestError):
    """A script or format asked for something impossible while it ran."""


class Violation(Exception):
    """A built-in function found that the target broke a rule."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Return a suffix for a message that names the closest choice, or nothing."""
    import difflib  # only needed on the way out, so it stays off the start-up path

    by_folded = {choice.lower(): choice for choice in sorted(choices)}
    closest = difflib.get_close_matches(word.lower()[:100], by_folded, n=1)
    return f"; did you mean '{by_folded[closest[0]]}'?" if closest else ""
