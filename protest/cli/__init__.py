"""The command line. Each command is a module with `configure(parser)` and `execute(arguments)`.

Only the chosen command's module is imported, and it imports its work inside `execute`, so that
`--help` costs next to nothing.
"""

import argparse
import gc
import io
import os
import sys
from collections.abc import Callable
from importlib import import_module

COMMANDS = {
    "run": "run tests against a server, a client or another network",
    "mock": "serve a network, for others to test against",
    "list": "list tests with their parameters and citations",
    "check": "find the mistakes in scripts and formats",
    "new": "write a starter format, test and mock",
    "graph": "draw a network as a state diagram or table",
    "show": "review a run: its verdicts, and the ladders that lead to them",
    "report": "write a run, or the matrix of several, as one HTML page",
    "export": "write a run as pcapng or JUnit XML",
    "diff": "compare two runs",
    "replay": "run the scripts of a run again on its packets, with no network",
    "verify": "search all behaviours of a system of networks",
    "decode": "read packets with a format",
    "serve": "start the daemon, which runs and schedules tests for a team",
    "token": "add, list or revoke the daemon's users",
    "worker": "run the daemon's tests from another machine",
    "submit": "run tests on a daemon, now or on a schedule",
    "fetch": "download a run's folder from a daemon",
}
_EXAMPLES = """\
examples:
  protest run tftp.server --against tftp.reference
  protest run tftp.server --target 127.0.0.1:6969
  protest new sensor
  protest COMMAND --help
"""
_INTERRUPTED = 130


def main(words: list[str] | None = None) -> int:
    words = sys.argv[1:] if words is None else words
    parser = argparse.ArgumentParser(
        prog="protest",
        description="Test whether an implementation conforms to its protocol.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        if name not in words[:1]:
            commands.add_parser(name, help=summary)
            continue
        command = import_module(f"protest.cli.{name}")
        parser = argparse.ArgumentParser(
            prog=f"protest {name}",
            description=f"{summary[0].upper()}{summary[1:]}.",
            epilog=command.EXAMPLES,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        command.configure(parser)
        return _execute(command.execute, parser.parse_intermixed_args(words[1:]))
    parser.parse_args(words or ["--help"])
    return 2


def _execute(execute: Callable[[argparse.Namespace], int], arguments: argparse.Namespace) -> int:
    from protest.model.errors import ProtestError

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = execute(arguments)
        sys.stdout.flush()
        return status
    except ProtestError as error:
        print_mistake(error)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print_mistake(ProtestError(f"{place}{error.strerror or error}"))
    return 2


def print_mistake(error: Exception) -> None:
    from protest.model.errors import SourceError
    from protest.model.text import printable

    text = "\n".join(map(printable, str(error).split("\n")))
    print(text if isinstance(error, SourceError) else f"protest: {text}", file=sys.stderr)


def console() -> int:
    """The installed command."""
    # structlog imports rich whenever it is installed, which triples its import time.
    sys.modules.setdefault("rich", None)  # type: ignore[arg-type]
    # Start-up makes many objects and no garbage, and a run makes few cycles.
    gc.set_threshold(50_000, 20, 20)
    if sys.argv[1:2] == ["check"]:
        gc.disable()  # all that it builds lives to the end
    status = main()
    gc.freeze()  # spares the interpreter a last collection, which takes longer than a short run
    return status
