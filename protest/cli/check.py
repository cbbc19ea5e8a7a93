import argparse

from protest.cli import options

EXAMPLES = """\
examples:
  protest check my.atn sensor.yaml
  protest check tests/
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="PATH",
        help="scripts, formats, folders or bundled names (all bundled)")  # fmt: skip
    options.add_library_options(parser)


def execute(arguments: argparse.Namespace) -> int:
    from protest.library.checking import check_all
    from protest.model.text import counted

    files = check_all(options.library_for(arguments), arguments.names)
    print(f"ok: no mistakes in {counted(files, 'file')}")
    return 0
