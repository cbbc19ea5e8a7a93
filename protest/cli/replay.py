import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from protest.cli.verify import add_live_options

if TYPE_CHECKING:
    from protest.records.reader import Run
    from protest.reports.terminal import Terminal

EXAMPLES = """\
examples:
  protest replay
  protest replay protest-runs/20260104-101500 my.atn
  protest replay RUN --path edited-suite/
  protest replay COUNTEREXAMPLE --target 127.0.0.1:6969

exit status: as for run; a case that leaves the recording is inconclusive
"""
_LIVE_STATUS = {"reproduced": 1, "not reproduced": 0, "diverged": 3}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run", nargs="?", metavar="RUN", help="a run folder (the latest)")
    add("edits", nargs="*", type=Path, metavar="EDITED",
        help="a script or format to use in the place of the recorded one")  # fmt: skip
    add("--path", action="append", default=[], type=Path, metavar="DIR",
        help="a folder of such files")  # fmt: skip
    add_live_options(parser)


def execute(arguments: argparse.Namespace) -> int:
    from protest.model.errors import UsageError
    from protest.records.reader import open_run
    from protest.reports.terminal import Terminal
    from protest.verify.recording import holds_a_counterexample

    folder, edits = arguments.run, [*arguments.path, *arguments.edits]
    if folder and folder.endswith((".atn", ".yaml", ".yml")):
        edits.append(Path(folder))
        folder = None
    run, terminal = open_run(folder), Terminal()
    for note in run.notes:
        terminal.line(f"note: {note}")
    if holds_a_counterexample(run.folder):
        return _counterexample(terminal, run, edits, arguments)
    if arguments.target or arguments.party or arguments.timeout:
        raise UsageError(
            "--target, --as and --timeout are for a counterexample of verify; "
            "to test a target again, use protest run"
        )
    return _recorded_run(terminal, run, edits)


def _recorded_run(terminal: "Terminal", run: "Run", edits: list[Path]) -> int:
    from protest.model.text import printable
    from protest.reports.progress import RunProgress
    from protest.runner.replays import Replay

    progress = RunProgress(terminal)
    replayed = Replay(run, edits).play(progress)
    progress.finished(replayed.run)
    lines = replayed.differences or ["the replay agrees with the recording"]
    terminal.line("\n".join(map(printable, lines)))
    return replayed.run.exit_status


def _counterexample(
    terminal: "Terminal", run: "Run", edits: list[Path], arguments: argparse.Namespace
) -> int:
    from protest.library.edits import EditedFinder
    from protest.model.text import printable
    from protest.model.verdicts import exit_status
    from protest.reports.progress import print_diagnostic
    from protest.reports.proofs import print_performance
    from protest.verify.recording import open_exhibit, replay
    from protest.verify.rehearsal import Diverged

    exhibit = open_exhibit(run.folder, EditedFinder(run.sources, run.header.links, edits))
    try:
        results = replay(exhibit, run.folder)
    except Diverged as error:
        terminal.line(printable(f"diverged: {error}"))
        return _LIVE_STATUS["diverged"]
    if arguments.target:
        from protest.verify.live import perform

        played = perform(exhibit, arguments.target, arguments.party, arguments.timeout, None)
        print_performance(terminal, played)
        return _LIVE_STATUS[played.outcome]
    print_diagnostic(terminal, results[0])
    return exit_status(result.verdict for result in results)
