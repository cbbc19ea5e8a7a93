import argparse
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from protest.cli import options, print_mistake

if TYPE_CHECKING:
    from protest.runner import RunOptions
    from protest.runner.premises import Premises

EXAMPLES = """\
examples:
  protest run tftp.server --target 127.0.0.1:6969
  protest run my.atn::handshake --target [::1]:4000 -p window=8
  protest run stenning.transmitter --against stenning.receiver
  protest run stop_and_wait.sender --against stop_and_wait.receiver --simulate --explore 2
  protest run tftp.observer --capture boot.pcap
  protest run my.atn --listen 4000 --spawn 'my-client {host} {port}'

exit status: 0 nothing worse than warn or skip; 1 a fail; 2 bad usage or an error in a script;
3 inconclusive, or every case skipped
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tests", nargs="+", metavar="TESTS",
        help="my.atn, my.atn::name, a folder, or a bundled name such as tftp.server")  # fmt: skip
    add = parser.add_argument_group("what to test").add_argument
    add("--target", metavar="HOST[:PORT]", help="a server")
    add(
        "--listen", metavar="[HOST:]PORT", help="a client that sends here (a bare PORT is loopback)"
    )
    add("--spawn", metavar="CMD", help="start the client for each case; {host}, {port}, {dir}")
    add("--against", metavar="NETWORK", help="another network, over loopback")
    add("--capture", metavar="FILE", help="the conversations in a pcap or pcapng file")
    add("--simulate", action="store_true", help="with --against: virtual time, and no sockets")
    add = parser.add_argument_group("which cases").add_argument
    add("-k", dest="include", action="append", metavar="PATTERN",
        help="only cases whose name holds this; * and ? are wild")  # fmt: skip
    add("--exclude", action="append", metavar="PATTERN", help="leave out such cases")
    add("--sweep", type=options.assignment, action="append", metavar="NAME=A,B",
        help="run every case once with each value")  # fmt: skip
    add("--repeat", type=options.count, metavar="N", help="run every case N times")
    add("--jobs", type=options.count, metavar="N", help="cases at a time (128; 8 off loopback)")
    add("--disruptive", action="store_true",
        help="off loopback, also run cases that write to or may crash the target")  # fmt: skip
    add("--watch", action="store_true", help="run again whenever a script or format is saved")
    add = parser.add_argument_group("for CI").add_argument
    add("--junit", type=Path, metavar="FILE", help="also write the verdicts as JUnit XML")
    add("--baseline", metavar="RUN", help="failures that this run had too leave the status 0")
    options.add_fault_options(parser, searches=True)
    options.add_library_options(parser)
    options.add_machine_options(parser)


def execute(arguments: argparse.Namespace) -> int:
    from protest.reports.progress import RunProgress
    from protest.reports.terminal import Terminal
    from protest.runner import run_tests

    terminal, status, gate = Terminal(), 0, None
    if arguments.junit or arguments.baseline is not None:
        from protest.reports.gate import Gate

        gate = Gate(arguments.junit, arguments.baseline)

    def run_once(asked: "RunOptions", premises: "Premises | None" = None) -> bool:
        nonlocal status
        progress = RunProgress(terminal)
        run = run_tests(asked, progress, premises)
        progress.finished(run)
        status = gate.close(terminal, run) if gate else run.exit_status
        return run.complete

    if arguments.watch:
        from protest.runner.watching import watch

        idle = partial(terminal.line, "watching for changes; Ctrl-C ends")
        watch(options.run_options(arguments), run_once, print_mistake, idle)
    else:
        run_once(options.run_options(arguments))
    return status
