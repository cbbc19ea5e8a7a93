import argparse

from protest.cli import options

EXAMPLES = """\
examples:
  protest list
  protest list tftp.server
  protest list my.atn
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tests", nargs="*", metavar="TESTS", help="by default, all that is bundled")
    options.add_library_options(parser)


def execute(arguments: argparse.Namespace) -> int:
    from protest.reports.catalogue import print_bundled, print_cases
    from protest.reports.terminal import Terminal

    library = options.library_for(arguments)
    if arguments.tests:
        print_cases(Terminal(), library, arguments.tests)
    else:
        print_bundled(Terminal(), library.finder)
    return 0
