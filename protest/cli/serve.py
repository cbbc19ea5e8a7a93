import argparse
import os
from pathlib import Path

from protest.cli import daemon_options, options

EXAMPLES = """\
examples:
  protest serve --data ~/protest-data
  protest serve --data /var/lib/protest --allow 10.1.0.0/16 --keep-days 90
  protest serve --data /var/lib/protest --database postgresql://protest@db/protest

Sign in at the URL that it prints, with the token in DIR/admin.token.
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add, data = parser.add_argument, os.environ.get("PROTEST_DATA")
    add("--data", type=Path, default=data, required=not data, metavar="DIR",
        help="where the database and the admin token lie (PROTEST_DATA)")  # fmt: skip
    add("--listen", default=os.environ.get("PROTEST_LISTEN", "127.0.0.1:8079"),
        metavar="[HOST:]PORT", help="for HTTP (PROTEST_LISTEN, or 127.0.0.1:8079)")  # fmt: skip
    daemon_options.add_allow(parser, "targets that may be tested (loopback, and by admin alone)")
    daemon_options.add_database(parser, "PostgreSQL, in place of SQLite in DIR")
    add("--keep-days", type=options.factor, metavar="N",
        help="delete runs this long after their end (never)")  # fmt: skip
    daemon_options.add_worker_options(parser, site="local")


def execute(arguments: argparse.Namespace) -> int:
    node = daemon_options.node_options(arguments)
    node.keep_seconds = arguments.keep_days and arguments.keep_days * 86400
    from protest.supervisor.server import serve

    serve(arguments.data, arguments.listen, arguments.allow, arguments.database, node)
