import argparse
from pathlib import Path

EXAMPLES = """\
examples:
  protest report --html report.html
  protest report runs/dnsmasq runs/nsd runs/knot --html dialects.html
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", nargs="*", metavar="RUN",
        help="a run folder (the latest); several give the matrix of runs by tests")  # fmt: skip
    parser.add_argument("--html", type=Path, default=Path("report.html"), metavar="FILE",
        help="the self-contained page to write (report.html)")  # fmt: skip


def execute(arguments: argparse.Namespace) -> int:
    from protest.records.reader import open_run
    from protest.reports.files import announce, replacing
    from protest.reports.page import render_report

    runs = [open_run(folder) for folder in arguments.runs or [None]]
    with replacing(arguments.html, "--html") as file:
        file.write(render_report(runs).encode())
    announce(arguments.html, "the report", [note for run in runs for note in run.notes])
    return 0
