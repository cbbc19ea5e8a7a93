import argparse

from protest.cli import options

EXAMPLES = """\
examples:
  protest decode tftp 00040001
  protest decode sensor.yaml '01 01 00 00 d7' --json

exit status: 0 decoded; 1 malformed; 2 bad usage
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("format", metavar="FORMAT", help="a .yaml file, or a name such as tftp")
    parser.add_argument("input", nargs="+", metavar="HEX", help="spaces, colons and 0x are allowed")
    parser.add_argument("--json", action="store_true", help="a line of JSON for each packet")
    options.add_library_options(parser)


def execute(arguments: argparse.Namespace) -> int:
    from protest.model.hexadecimal import parse_hex
    from protest.model.messages import Malformed
    from protest.reports.packets import packet_as_json, packet_as_text

    library = options.library_for(arguments)
    format = library.format(arguments.format)
    library.settings.require_all_taken()
    message = format.decode(parse_hex(" ".join(arguments.input)))
    print(packet_as_json(message) if arguments.json else packet_as_text(message))
    return int(isinstance(message, Malformed))
