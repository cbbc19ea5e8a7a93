import argparse

from protest.cli import daemon_options, options, run
from protest.model.errors import UsageError

EXAMPLES = """\
examples:
  protest submit tftp.server --target 10.1.0.7 --server http://127.0.0.1:8079 --token TOKEN
  protest submit my.atn --target 10.1.0.7:4000 --site lab --detach
  protest submit dns.server --target ns1.example.org --cron '0 2 * * *'

The exit status is that of `protest run`. Ctrl-C cancels the run.
"""


def _local_time(text: str) -> str:
    from protest.supervisor.moments import parse_moment

    try:
        return parse_moment(text, None).isoformat()
    except ValueError as error:
        raise UsageError(f"--at: {error}") from None


def configure(parser: argparse.ArgumentParser) -> None:
    run.configure(parser)
    daemon_options.add_connection(parser)
    add = parser.add_argument_group("when and where").add_argument
    add("--detach", action="store_true", help="print the run's id, and do not wait for it")
    add("--at", metavar="TIME", help="start then: '2030-01-31 22:00', 22:00 or +10min")
    add("--cron", metavar="EXPR", help="run it on this schedule, and print the schedule's id")
    add("--timezone", metavar="ZONE", help="such as Europe/Paris (--at: local; --cron: UTC)")
    add("--site", metavar="NAME", help="run it from this site (any)")
    add("--label", metavar="TEXT", help="a name for this implementation, shown in comparisons")


def execute(arguments: argparse.Namespace) -> int:
    from protest.reports.progress import RunProgress
    from protest.reports.terminal import Terminal
    from protest.supervisor.client import runs

    connection, asked = daemon_options.connection(arguments), options.run_options(arguments)
    extras = {
        name: getattr(arguments, name) for name in ("at", "cron", "timezone", "site", "label")
    }
    if arguments.at is not None and arguments.timezone is None:
        extras["at"] = _local_time(arguments.at)
    detaches, terminal, gate = arguments.detach or arguments.cron is not None, Terminal(), None
    if arguments.watch:
        raise UsageError("--watch works only with `protest run`")
    if detaches and (arguments.junit or arguments.baseline or arguments.out):
        raise UsageError("--out, --junit and --baseline need the result; drop --detach or --cron")
    if detaches:
        print(runs.submit(connection, asked, extras)["id"])
        return 0
    if arguments.junit or arguments.baseline is not None:
        from protest.reports.gate import Gate

        gate = Gate(arguments.junit, arguments.baseline)
    progress = RunProgress(terminal)
    finished = runs.run_remotely(connection, asked, extras, progress)
    progress.finished(finished)
    return gate.close(terminal, finished) if gate else finished.exit_status
