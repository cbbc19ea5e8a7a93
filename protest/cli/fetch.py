import argparse
from pathlib import Path

from protest.cli import daemon_options

EXAMPLES = """\
examples:
  protest fetch 6654f1c2a90b1e04c7d --out nightly
  protest fetch "$(protest submit tftp.server --target 10.1.0.7 --detach)" --wait
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("id", metavar="ID", help="as `protest submit --detach` printed it")
    add("--out", type=Path, metavar="DIR", help="the run folder (a new one under protest-runs/)")
    add("--wait", action="store_true", help="if the run has not ended, wait for that")
    daemon_options.add_connection(parser)


def execute(arguments: argparse.Namespace) -> int:
    from protest.model.text import printable
    from protest.runner import Observer
    from protest.supervisor.client.runs import fetch, follow, path_of

    connection = daemon_options.connection(arguments)
    # A schedule never ends.
    if arguments.wait and not connection.call("GET", path_of(arguments.id))["cron"]:
        follow(connection, arguments.id, Observer())
    print(f"run folder: {printable(str(fetch(connection, arguments.id, arguments.out).folder))}")
    return 0
