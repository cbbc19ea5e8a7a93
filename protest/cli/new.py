import argparse

EXAMPLES = """\
example:
  protest new sensor
  protest run sensor.atn --against sensor_mock.atn
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the protocol's name, or FOLDER/NAME")


def execute(arguments: argparse.Namespace) -> int:
    import shlex
    from pathlib import Path

    from protest.library.starters import write_starter

    format, test, mock = write_starter(Path(arguments.name))
    print(f"wrote {format}, {test} and {mock}; now try:")
    print(" ", shlex.join(["protest", "run", str(test), "--against", str(mock)]))
    return 0
