import argparse

from protest.cli import options

EXAMPLES = """\
examples:
  protest show
  protest show runs/nightly --verdict fail --hex
  protest show -k block_size --message Oack
  protest show --follow
"""
_VERDICTS = ("pass", "warn", "fail", "skip", "inconclusive", "error")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", nargs="?", metavar="RUN", help="a run folder (the latest)")
    add = parser.add_argument_group("filters, each of which may be repeated").add_argument
    add("-k", "--case", action="append", default=[], metavar="PATTERN",
        help="cases whose name holds this; * and ? are wild")  # fmt: skip
    add("--verdict", action="append", default=[], type=str.lower, choices=_VERDICTS,
        metavar="VERDICT", help=f"cases that ended so: {', '.join(_VERDICTS)}")  # fmt: skip
    add("--state", action="append", default=[], metavar="NAME",
        help="what happened in this state or network")  # fmt: skip
    add("--message", action="append", default=[], metavar="TYPE", help="messages of this type")
    add = parser.add_argument_group("how much").add_argument
    add("--hex", action="store_true", help="the bytes under each message")
    add("--last", type=options.count, metavar="N", help="lines of each ladder (20; filtered, 200)")
    add("--all", action="store_true", help="every case, with its whole ladder")
    add("-f", "--follow", action="store_true", help="a run in progress, as it goes")


def execute(arguments: argparse.Namespace) -> int:
    from protest.model.verdicts import Verdict
    from protest.records.reader import open_run
    from protest.reports.review import View, follow_run, show_run
    from protest.reports.terminal import Terminal

    view = View(
        cases=arguments.case,
        verdicts=[*map(Verdict, arguments.verdict)],
        states=arguments.state,
        messages=arguments.message,
        with_hex=arguments.hex,
        last=arguments.last,
        everything=arguments.all,
    )
    (follow_run if arguments.follow else show_run)(Terminal(), open_run(arguments.run), view)
    return 0
