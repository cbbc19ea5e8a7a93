"""A ladder in the terminal: the tester on the left, the other side on the right."""

import shutil
from collections.abc import Iterator

from protest.model.events import Datagram, Event, Fault, Sent
from protest.model.text import printable, shortened
from protest.model.verdicts import Result
from protest.reports.dissection import Part, bytes_of, dissect, is_to_blame
from protest.reports.excerpts import is_last_taken
from protest.reports.rungs import place_of, text_of
from protest.reports.scripts import CaseScripts
from protest.reports.terminal import BOLD, DIM, VERDICT_STYLES, Terminal

_TIME_WIDTH = 10
_WIDEST_PLACE = 32
_PEER_WIDTH = 24
_LANE_WIDTHS = range(30, 110)
_BYTES_PER_LINE = 16
_SUSPECTS_SHOWN = 4
_SUSPECT_LINES = 3


class Ladder:
    """Turns events into lines. Times count from `origin`; the peer is named when it changes."""

    def __init__(
        self,
        terminal: Terminal,
        with_hex: bool,
        origin: float = 0,
        place_width: int = _WIDEST_PLACE,
    ) -> None:
        self._origin = origin
        self._terminal = terminal
        self._with_hex = with_hex
        self._place_width = max(len("state"), min(place_width, _WIDEST_PLACE))
        room = shutil.get_terminal_size((140, 0)).columns - _TIME_WIDTH - self._place_width
        self._lane = max(_LANE_WIDTHS.start, min(room - _PEER_WIDTH - 6, _LANE_WIDTHS.stop))
        self._peer: object = None

    def heading(self) -> str:
        sides = "PROTEST".ljust(self._lane - 2) + "peer"
        return self._terminal.styled(self._row("ms", "state", sides), DIM)

    def gap(self) -> str:
        return self._terminal.styled(self._row("...", "", f":{'':{self._lane}}:"), DIM)

    def verdict(self, result: Result) -> str:
        text = f"{result.verdict.upper()}{result.reason and ': '}{result.reason}"
        line = self._row("", "", shortened(text, self._lane + _PEER_WIDTH))
        return self._terminal.styled(line, VERDICT_STYLES[result.verdict])

    def lines(self, event: Event, scripts: CaseScripts, result: Result | None) -> Iterator[str]:
        styled, place = self._terminal.styled, place_of(event)
        time, text = (
            f"{(event.t - self._origin) * 1000:z.2f}",
            text_of(event, scripts.format_of(event)),
        )
        if not isinstance(event, Datagram):
            lane = f"| {shortened(text, self._lane - 2):{self._lane - 1}}|"
            yield styled(self._row(time, place, lane), BOLD if isinstance(event, Fault) else DIM)
            return
        label = f" {shortened(text, self._lane - 7)} "
        if isinstance(event, Sent):
            lane = f"|--{label:-<{self._lane - 3}}>|"
        else:
            lane = f"|<-{label:-<{self._lane - 2}}|"
        line = self._row(time, place, lane + ("" if event.peer == self._peer else f" {event.peer}"))
        self._peer = event.peer
        if result and is_last_taken(event, result) and _is_to_blame(event, scripts, result):
            yield styled(f"{line} <==", VERDICT_STYLES[result.verdict])
        else:
            yield printable(line)
        data = bytes_of(event) if self._with_hex else b""
        for start in range(0, len(data), _BYTES_PER_LINE):
            yield styled(self._row("", "", f"  {_hex_line(data, start)}"), DIM)

    def _row(self, time: str, place: str, rest: str) -> str:
        if len(place) > self._place_width:  # the state is at its end
            place = f"...{place[3 - self._place_width :]}"
        return f"{time:>{_TIME_WIDTH}}  {place:{self._place_width}}  {rest}"


def _is_to_blame(packet: Datagram, scripts: CaseScripts, result: Result) -> bool:
    diagnostic = result.diagnostic
    return is_to_blame(dissect(packet, scripts.format_of(packet), diagnostic), diagnostic)


def suspect_bytes(packet: Datagram, scripts: CaseScripts, result: Result) -> Iterator[str]:
    """Carets under the fields of the last packet taken that the diagnostic speaks of."""
    parts = dissect(packet, scripts.format_of(packet), result.diagnostic)
    for part in [part for part in parts if part.is_suspect][:_SUSPECTS_SHOWN]:
        said = ": " if packet.message == "malformed" else " = "
        yield printable(
            f"  in that {packet.message} packet, {part.place}: {part.path}{said}{part.value}"
        )
        yield from _marked(bytes_of(packet), part)


def _marked(data: bytes, part: Part) -> Iterator[str]:
    end = max(part.end, part.start + 1)
    starts = range(part.start - part.start % _BYTES_PER_LINE, end, _BYTES_PER_LINE)
    for start in starts[:_SUSPECT_LINES]:
        offsets = range(start, start + _BYTES_PER_LINE)
        carets = " ".join("^^" if part.start <= at < end else "  " for at in offsets)
        yield f"  {_hex_line(data, start)}".rstrip()
        yield f"  {'':7}{carets}".rstrip()


def _hex_line(data: bytes, start: int) -> str:
    line = data[start : start + _BYTES_PER_LINE]
    text = "".join(chr(byte) if 31 < byte < 127 else "." for byte in line)
    return f"{start:5}  {line.hex(' '):{3 * _BYTES_PER_LINE}} {text}"
