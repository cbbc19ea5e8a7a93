import argparse

EXAMPLES = """\
examples:
  protest diff                      the latest two runs
  protest diff runs/release         that run and the latest
  protest diff runs/nsd runs/knot

exit status: 0 the same verdicts; 1 a verdict changed, or a case is in one run only; 2 bad usage
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("before", nargs="?", metavar="RUN", help="a run folder (the one before the latest)")
    add("after", nargs="?", metavar="RUN", help="another (the latest)")
    add("--all", action="store_true", help="also where cases with the same verdict part")


def execute(arguments: argparse.Namespace) -> int:
    from protest.records.reader import latest_runs, open_run
    from protest.reports.comparison import print_comparison
    from protest.reports.terminal import Terminal

    runs = open_run(arguments.before or latest_runs(2)[0]), open_run(arguments.after)
    return int(print_comparison(Terminal(), runs, everything=arguments.all))
