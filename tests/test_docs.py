"""The manual's examples, run page by page.

A block with `title=NAME` is saved as that file. In a `console` block each `$ protest` command is
run, and must print the lines below it, where `...` stands for anything. A `python` block is run.
"""

import re
import shlex
from pathlib import Path

import pytest

from protest.cli import COMMANDS
from protest.expressions.functions import FUNCTIONS
from protest.language.parser.statements import KEYWORDS
from protest.language.scope import MACHINE_FUNCTIONS
from protest.model import limits
from tests.support import ROOT, protest

DOCS = ROOT / "docs"
PAGES = [
    "tutorial.md",
    "language.md",
    "expressions.md",
    "python.md",
    "captures.md",
    "commands.md",
    "suites/nvp.md",
]


def follow(page):
    """Do what a page says; the number of examples that were checked."""
    checked = 0
    for kind, title, text in re.findall(r"(?ms)^```(\w+)(?: title=(\S+))?\n(.*?)^```", page):
        if title:
            Path(title).write_text(text, encoding="utf-8")
        elif kind == "python":
            exec(text, {})
            checked += 1
        elif kind == "console":
            for command, shown in re.findall(r"(?ms)^\$ protest ([^\n]*)\n(.*?)(?=^\$ |\Z)", text):
                done = protest(*shlex.split(command))
                parts = (re.escape(part.strip("\n")) for part in re.split(r" *\.\.\.", shown))
                printed = (done.stdout + done.stderr).strip("\n")
                assert re.fullmatch(".*".join(parts), printed, re.DOTALL), printed
                checked += 1
    return checked


@pytest.mark.parametrize("name", PAGES)
def test_the_examples_of_a_page(name):
    assert follow((DOCS / name).read_text())


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("expressions.md", [*FUNCTIONS, *MACHINE_FUNCTIONS]),
        ("language.md", KEYWORDS),
        ("commands.md", COMMANDS),
    ],
)
def test_a_reference_page_names_all_there_is(name, words):
    spelt = " ".join(re.findall(r"`[^`\n]+`", (DOCS / name).read_text()))
    assert set(words) - set(re.findall(r"\w+", spelt)) == set()


def test_every_limit_is_stated():
    names = {name for name in vars(limits) if name.isupper()}
    assert names - set(re.findall(r"`(\w+)`", (DOCS / "limits.md").read_text())) == set()


def test_every_option_of_run_is_in_the_reference():
    options = set(re.findall(r"(?m)^  (?:-\w \S+, )?(--?[a-z]+)", protest("run", "--help").stdout))
    assert {
        each for each in options - {"-h"} if each not in (DOCS / "commands.md").read_text()
    } == set()


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    places = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text())
    assert [place for place in places if not (page.parent / place).exists()] == []
