"""What child processes do. Each starts in the folder of the shipped files."""

from pathlib import Path

import msgspec
from msgspec import Struct

from protest.library import Library
from protest.library.checking import check_all
from protest.model.addresses import Address
from protest.model.verdicts import Result
from protest.records.reader import open_run
from protest.runner import Observer, RunOptions, run_tests
from protest.runner.plans import address_option, plan
from protest.runner.runs import check_combination
from protest.supervisor.limits import Limits
from protest.supervisor.reach import Reach
from protest.supervisor.sandbox.children import Tell
from protest.supervisor.sandbox.confinement import ConfinedFinder, Confinement
from protest.supervisor.submissions import STORE

RUN_FOLDER = "../run"
REPORT = "report.html"


class Checked(Struct):
    cases: int
    address: Address | None
    """Of the target, or to listen on."""
    specs: dict[str, str]
    """The text of each stored specification that it uses."""


class Job(Struct):
    options: RunOptions
    reach: Reach
    limits: Limits


def check_run(tell: Tell, arguments: bytes) -> Checked:
    options = msgspec.json.decode(arguments, type=RunOptions)
    check_combination(options)
    finder = ConfinedFinder(options.paths)
    cases = plan(options, finder)
    networks, address = [planned.network for planned in cases], None
    for option, text in (("--target", options.target), ("--listen", options.listen)):
        if text is not None:
            address = address_option(option, text, networks)
    specs = {
        name.removeprefix(f"{STORE}/"): source.text
        for name, source in finder.sources.items()
        if name.startswith(f"{STORE}/")
    }
    return Checked(len(cases), address, specs)


def check_files(tell: Tell, arguments: bytes) -> None:
    names = msgspec.json.decode(arguments, type=list[str])
    check_all(Library(ConfinedFinder([])), names)


def perform_run(tell: Tell, arguments: bytes) -> bool:
    """Whether it ran to its end."""
    job = msgspec.json.decode(arguments, type=Job)
    job.options.out = RUN_FOLDER
    confinement = Confinement(job.options, job.reach, job.limits)
    return run_tests(job.options, _Reporter(tell), confinement).complete


def write_report(tell: Tell, arguments: bytes) -> None:
    """Of the run folders 0, 1, ... here. Its diagrams load the runs' scripts."""
    from protest.reports.page import render_report

    labels, home = msgspec.json.decode(arguments, type=tuple[list[str], str])
    runs = [open_run(str(number)) for number in range(len(labels))]
    Path(REPORT).write_text(render_report(runs, labels, home=home), encoding="utf-8")


class _Reporter(Observer):
    def __init__(self, tell: Tell) -> None:
        self._tell = tell

    def judged(self, result: Result) -> None:
        self._tell("verdict", result)

    def notice(self, text: str) -> None:
        self._tell("notice", {"text": text})
