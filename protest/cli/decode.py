import argparse
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from protest.cli import options
from protest.model.addresses import parse_port

if TYPE_CHECKING:
    from protest.codec import Format

EXAMPLES = """\
examples:
  protest decode tftp 00040001
  protest decode sensor.yaml '01 01 00 00 d7' --json
  protest decode dns traffic.pcapng --port 5353

exit status: 0 decoded; 1 malformed, or none in the capture; 2 bad usage
"""


def _port(text: str) -> int:
    try:
        return parse_port(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("format", metavar="FORMAT", help="a .yaml file, or a name such as tftp")
    add("input", nargs="+", metavar="HEX|CAPTURE",
        help="hex, where spaces, colons and 0x are allowed; or a pcap or pcapng file")  # fmt: skip
    add("--json", action="store_true", help="a line of JSON for each packet")
    add("--port", type=_port, action="append", default=[], metavar="N",
        help="in a capture, only datagrams from or to this port")  # fmt: skip
    options.add_library_options(parser)


def execute(arguments: argparse.Namespace) -> int:
    from protest.model.errors import UsageError
    from protest.model.hexadecimal import parse_hex
    from protest.model.messages import Malformed
    from protest.reports.packets import packet_as_json, packet_as_text

    library = options.library_for(arguments)
    format = library.format(arguments.format)
    library.settings.require_all_taken()
    first, *others = arguments.input
    if os.path.isfile(first) or "." in first or "/" in first:  # noqa: PTH113 - hex may be long
        if others:
            raise UsageError("name one capture at a time; mergecap joins several")
        return _decode_capture(format, Path(first), arguments)
    if arguments.port:
        raise UsageError("--port chooses among the packets of a capture, but this is hex")
    message = format.decode(parse_hex(" ".join(arguments.input)))
    print(packet_as_json(message) if arguments.json else packet_as_text(message))
    return int(isinstance(message, Malformed))


def _decode_capture(format: "Format", path: Path, arguments: argparse.Namespace) -> int:
    from protest.capture import Capture
    from protest.capture.sifting import Sieve
    from protest.reports.packets import captured_as_json, captured_as_text, sifting_notes

    capture, sieve = Capture(path), Sieve(format, arguments.port)
    render = captured_as_json if arguments.json else captured_as_text
    sys.stdout.writelines(render(*each) for each in sieve(capture))
    sys.stdout.flush()
    for note in (*capture.notes, *sifting_notes(format.name, capture, sieve)):
        print(f"note: {note}", file=sys.stderr)
    return int(sieve.malformed > 0 or not sieve.passed)
