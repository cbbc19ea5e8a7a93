import argparse
from pathlib import Path

from protest.cli import options
from protest.model.limits import SYSTEM_STATES

EXAMPLES = """\
examples:
  protest verify stop_and_wait.prefix
  protest verify my.atn::handshake -p window=3 --json
  protest verify tftp.apprentice --target 127.0.0.1:6969

exit status: 0 all holds; 1 a counterexample; 2 bad usage or an error in a script;
3 the search was cut short
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("system", metavar="SYSTEM", help="my.atn, my.atn::name, a folder, or a bundled name")
    add("--json", action="store_true", help="print a line of JSON for each system")
    add("--max-states", type=options.count, default=SYSTEM_STATES, metavar="N",
        help=f"give up after so many states ({SYSTEM_STATES:,})")  # fmt: skip
    add("--out", type=Path, metavar="DIR",
        help="the run folder of a counterexample (a new one under protest-runs/)")  # fmt: skip
    add_live_options(parser)
    options.add_library_options(parser)


def add_live_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("playing a counterexample live").add_argument
    add("--target", metavar="HOST[:PORT]", help="an implementation, in the place of one party")
    add("--as", dest="party", metavar="PARTY", help="that party (the one that is spoken to first)")
    add("--timeout", type=options.duration, metavar="DURATION",
        help="how long to wait for its last answer (500ms)")  # fmt: skip


def execute(arguments: argparse.Namespace) -> int:
    from protest.reports.proofs import SearchProgress, as_json, print_verification
    from protest.reports.terminal import Terminal
    from protest.verify import load_systems, verify

    library, terminal, progress = options.library_for(arguments), Terminal(), SearchProgress()
    systems, statuses = load_systems(library, arguments.system), set()
    for wiring in systems:
        found, refutation = verify(wiring, arguments.max_states, progress), None
        progress.clear()
        if found.counterexample:
            from protest.verify.recording import Exhibit, record

            exhibit, out = Exhibit(library, wiring, found.counterexample), arguments.out
            if out and systems[1:]:
                out /= f"{systems.index(wiring) + 1}-{found.system}"
            folder, (refutation, *_) = record(exhibit, out)
            found.folder = str(folder)
        try:
            if arguments.target and found.counterexample:
                from protest.verify.live import perform

                live = arguments.target, arguments.party, arguments.timeout
                found.live = perform(exhibit, *live, folder / "live")
            elif arguments.target:
                found.notes.append("there is no counterexample to play against --target")
        finally:
            if arguments.json:
                terminal.line(as_json(found))
            else:
                print_verification(terminal, found, refutation)
        statuses.add(found.exit_status)
    return next(status for status in (2, 1, 3, 0) if status in statuses)
