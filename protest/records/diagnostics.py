"""The text of a diagnostic."""

from collections.abc import Iterator

from protest.model.text import printable
from protest.model.verdicts import Diagnostic, Packet, Result

_HEADING_WIDTH = 68
_PACKET_WIDTH = 38
_WIDEST_COLUMN = 44
_BYTES_SHOWN = 32


def render_diagnostic(result: Result) -> str:
    heading = f"{result.verdict.upper()} {result.name}: {result.reason}"
    requirement = f"{result.level}, {result.cites}" if result.cites else ""
    lines = [f"{heading:{_HEADING_WIDTH - 3}}   {requirement}".rstrip()]
    if result.purpose:
        lines.append(f"  checks: {result.purpose}")
    if result.diagnostic:
        lines += (f"  {line}" for line in _details(result.diagnostic))
    others = (each for each in result.remarks if each.text != result.reason)
    lines += (f"  {each.kind} at {each.file}:{each.line}: {each.text}" for each in others)
    if result.again:
        lines.append(f"  again: {result.again}")
    return "\n".join(map(printable, lines))


def _details(diagnostic: Diagnostic) -> Iterator[str]:
    place = f"{diagnostic.file}:{diagnostic.line}"
    yield f"at {place}, in {' > '.join(diagnostic.stack)}, after {diagnostic.seconds:.3f} s"
    exchange = (("sent", "to", diagnostic.sent), ("received", "from", diagnostic.received))
    packets = [(verb, way, packet) for verb, way, packet in exchange if packet]
    for verb, way, packet in sorted(packets, key=lambda each: (each[2].t, each[0])):
        yield _packet(verb, way, packet)
    for stray in diagnostic.strays:
        yield _packet("stray", "from", stray)
    if diagnostic.expected:
        yield "correct here:"
        width = min(_WIDEST_COLUMN, max(len(each.text) for each in diagnostic.expected))
        for each in diagnostic.expected:
            yield f"  {each.text:{width}}      but {each.but}" if each.but else f"  {each.text}"
    yield from diagnostic.details


def _packet(verb: str, way: str, packet: Packet) -> str:
    data = bytes.fromhex(packet.hex)
    more = f" ... ({len(data)} bytes)" if len(data) > _BYTES_SHOWN else ""
    said = f"{packet.message} {way} {packet.peer}"
    return f"{verb:9} {said:{_PACKET_WIDTH}}   {data[:_BYTES_SHOWN].hex(' ')}{more}".rstrip()
