"""Writing to a terminal or a pipe: colour only where someone looks, and text that stays text."""

import os
import sys
from typing import TextIO

from protest.model.text import printable
from protest.model.verdicts import Verdict

DIM, BOLD = "2", "1"
VERDICT_STYLES = {
    Verdict.PASS: "32",
    Verdict.WARN: "33",
    Verdict.FAIL: "1;31",
    Verdict.SKIP: "36",
    Verdict.INCONCLUSIVE: "35",
    Verdict.ERROR: "1;35",
}


class Terminal:
    def __init__(self, stream: TextIO | None = None) -> None:
        self._stream = stream or sys.stdout
        self.is_live = self._stream.isatty() and os.environ.get("TERM") != "dumb"
        self._has_colour = self.is_live and not os.environ.get("NO_COLOR")
        self._status_shown = False
        self.is_abandoned = False

    def styled(self, text: str, style: str) -> str:
        text = printable(text)
        return f"\x1b[{style}m{text}\x1b[0m" if self._has_colour and text else text

    def verdict(self, verdict: Verdict, width: int = 0) -> str:
        return self.styled(verdict.upper().ljust(width), VERDICT_STYLES[verdict])

    def line(self, text: str = "") -> None:
        self._write(f"{text}\n")

    def status(self, text: str) -> None:
        """A last line that the next output replaces; nothing in a pipe."""
        if self.is_live:
            width = os.get_terminal_size(self._stream.fileno()).columns or 80
            self._write(self.styled(text[: width - 1], DIM))
            self._status_shown = True

    def _write(self, text: str) -> None:
        try:
            self._stream.write(f"\r\x1b[K{text}" if self._status_shown else text)
            self._stream.flush()
        except OSError:
            # The reader has gone, as after `| head`. A run goes on: its folder is the record.
            self.is_abandoned = True
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
        self._status_shown = False
