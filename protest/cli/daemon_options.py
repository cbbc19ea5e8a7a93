"""Options that the daemon's commands share."""

import argparse
import os
import sys
from ipaddress import ip_network
from typing import TYPE_CHECKING

from protest.cli import options
from protest.model.errors import UsageError
from protest.supervisor.limits import Limits

if TYPE_CHECKING:
    from protest.supervisor.client.connection import Connection
    from protest.supervisor.node import NodeOptions


def network(text: str) -> str:
    try:
        return str(ip_network(text.strip()))
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{error}; write a range such as 10.1.0.0/16") from None


def _slots(text: str) -> int:
    return 0 if text == "0" else min(options.count(text), 10_000)


def add_allow(parser: argparse.ArgumentParser, meaning: str) -> None:
    parser.add_argument("--allow", type=network, action="append", default=[], metavar="CIDR",
        help=f"{meaning}; may be repeated")  # fmt: skip


def add_database(parser: argparse.ArgumentParser, meaning: str) -> None:
    parser.add_argument("--database", default=os.environ.get("PROTEST_DATABASE"), metavar="URL",
        help=f"{meaning} (PROTEST_DATABASE)")  # fmt: skip


def add_connection(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the daemon").add_argument
    add("--server", metavar="URL", help="its address (PROTEST_SERVER)")
    add("--token", metavar="TOKEN", help="your token (PROTEST_TOKEN)")


def connection(arguments: argparse.Namespace) -> "Connection":
    from protest.supervisor.client.connection import Connection

    server = arguments.server or os.environ.get("PROTEST_SERVER")
    return Connection(server, arguments.token or os.environ.get("PROTEST_TOKEN"))


def add_worker_options(parser: argparse.ArgumentParser, site: str) -> None:
    parser.add_argument("--site", default=site, metavar="NAME", help=f"this site's name ({site})")
    parser.add_argument("--workers", type=_slots, default=4, metavar="N",
        help="runs at a time in this process (4)")  # fmt: skip
    add, usual = parser.add_argument_group("limits of each run").add_argument, Limits()
    add("--run-time", type=options.duration, default=usual.seconds, metavar="DURATION",
        help=f"from start to end ({usual.seconds / 60:g}min)")  # fmt: skip
    add("--run-cpu", type=options.duration, default=usual.cpu_seconds, metavar="DURATION",
        help=f"CPU time ({usual.cpu_seconds / 60:g}min)")  # fmt: skip
    add("--run-memory", type=options.count, default=usual.memory_bytes >> 20, metavar="MIB",
        help="address space (%(default)s)")  # fmt: skip
    add("--run-trace", type=options.count, default=usual.trace_bytes >> 20, metavar="MIB",
        help="size of the trace (%(default)s)")  # fmt: skip
    add("--run-rate", type=options.count, default=usual.packets_per_second, metavar="N",
        help="packets sent a second; a faster run is slowed (%(default)s)")  # fmt: skip


def node_options(arguments: argparse.Namespace) -> "NodeOptions":
    if sys.platform == "win32":
        raise UsageError("the daemon needs the process limits of Linux; use its container image")
    from protest.supervisor.sandbox.children import warm_up

    warm_up()  # it loads the runner while this process loads the rest
    from protest.supervisor.node import NodeOptions

    limits = Limits(
        seconds=arguments.run_time,
        cpu_seconds=max(1, round(arguments.run_cpu)),
        memory_bytes=min(arguments.run_memory, 1 << 40) << 20,
        trace_bytes=min(arguments.run_trace, 1 << 40) << 20,
        packets_per_second=arguments.run_rate,
    )
    return NodeOptions(site=arguments.site, slots=arguments.workers, limits=limits)
