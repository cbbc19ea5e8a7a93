import argparse

from protest.cli import options

EXAMPLES = """\
examples:
  protest mock tftp.reference --listen 6969
  protest mock stenning.receiver --listen [::1]:9000 -p repeat=2

It prints "ready" once it is bound, and serves until Ctrl-C.
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("network", metavar="NETWORK", help="my.atn, my.atn::name or a bundled name")
    parser.add_argument("--listen", required=True, metavar="[HOST:]PORT",
        help="where to serve (a bare PORT is loopback)")  # fmt: skip
    options.add_fault_options(parser, searches=False)
    options.add_library_options(parser)
    options.add_machine_options(parser)


def execute(arguments: argparse.Namespace) -> int:
    from protest.reports.progress import MockProgress
    from protest.reports.terminal import Terminal
    from protest.runner import serve_mock

    serve_mock(arguments.network, options.run_options(arguments), MockProgress(Terminal()))
    return 0
