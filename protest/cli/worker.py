import argparse
import platform

from protest.cli import daemon_options
from protest.model.errors import UsageError

EXAMPLES = """\
examples:
  protest worker --database postgresql://protest@db/protest --site lab --allow 10.2.0.0/24
"""


def configure(parser: argparse.ArgumentParser) -> None:
    daemon_options.add_database(parser, "the PostgreSQL database of `protest serve`")
    daemon_options.add_allow(parser, "narrows the server's allow list for this worker")
    daemon_options.add_worker_options(parser, site=platform.node() or "worker")


def execute(arguments: argparse.Namespace) -> int:
    if not arguments.database:
        raise UsageError("name the server's database with --database URL or PROTEST_DATABASE")
    node = daemon_options.node_options(arguments)
    node.allow = arguments.allow
    from protest.supervisor.node import work

    work(arguments.database, node)
