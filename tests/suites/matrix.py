"""Run suites against the real implementations, store the verdicts and regenerate their page."""

import argparse
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from tests.suites import real
from tests.support import ROOT

PAGE = ROOT / "docs/implementations.md"
_VERDICTS = ["pass", "warn", "fail", "skip", "inconclusive"]
_INTRODUCTION = """\
# Real implementations

How the bundled suites judge real servers and clients. A `fail` breaks a MUST and a `warn` a SHOULD;
a `skip` is something optional that the implementation, as it is set up here, does not offer. The
page of each suite explains the findings.

`scripts/matrix [SUITE...]` runs them again and regenerates this page from the verdicts that it
stores in `tests/suites/implementations/`. CI runs them too, and fails when a verdict changes.
"""


def _table(heading, rows):
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in [heading, *rows]]
    return "\n".join([lines[0], "|---" * len(heading) + "|", *lines[1:]]) + "\n"


def _totals(name, entry):
    counts = Counter(entry["verdicts"].values())
    counts["pass"] = entry["cases"] - len(entry["verdicts"])
    return [name, entry["version"], entry["cases"], *(counts[each] for each in _VERDICTS)]


def _differences(entries):
    """A row for the cases of a test that have the same verdicts, unless those are all `pass`."""
    groups = defaultdict(list)
    for case in sorted({case for entry in entries for case in entry["verdicts"]}):
        verdicts = tuple(entry["verdicts"].get(case, "pass") for entry in entries)
        groups[case.partition("[")[0], verdicts].append(case)
    for (test, verdicts), cases in groups.items():
        label = f"`{cases[0]}`" if len(cases) == 1 else f"`{test}`, {len(cases)} cases"
        cells = [f"**{each}**" if each == "fail" else each for each in verdicts]
        yield [label.replace("|", "\\|"), *cells]


def page():
    parts = [_INTRODUCTION]
    for suite in real.suites():
        measured = {name: entry for name, entry in real.load(suite).items() if "cases" in entry}
        if not measured:
            continue
        parts.append(f"## [`{suite}`](suites/{suite.partition('.')[0]}.md)\n")
        totals = [_totals(name, entry) for name, entry in measured.items()]
        parts.append(_table(["Implementation", "Version", "Cases", *_VERDICTS], totals))
        if differences := list(_differences(list(measured.values()))):
            parts.append(_table(["Not passed by all", *measured], differences))
    return "\n".join(parts)


def _installed_version(package):
    query = ["dpkg-query", "--show", "--showformat=${source:Upstream-Version}", package]
    return subprocess.run(query, capture_output=True, text=True).stdout


def _update(suite, name):
    entry = real.load(suite)[name]
    out = Path(tempfile.mkdtemp(prefix=f"matrix-{name}-"))
    rows = real.measure(suite, entry, out)
    others = real.other_than_pass(suite, entry, rows)
    verdicts = {case: row["verdict"] for case, row in others.items()}
    print(f"{suite}, {name}: {dict(Counter(row['verdict'] for row in rows))} in {out}")
    stored = entry.get("verdicts", {})
    for case in sorted(stored.keys() | verdicts.keys()):
        old, new = stored.get(case, "pass"), verdicts.get(case, "pass")
        if old != new:
            print(f"  {case}: {old} -> {new}  {others[case]['reason'] if case in others else ''}")
    if "error" in verdicts.values():
        pytest.fail("an `error` is the script's fault, so nothing is stored")
    if "package" in entry:
        entry["version"] = _installed_version(entry["package"]) or entry["version"]
    real.store(suite, real.load(suite) | {name: entry | {"cases": len(rows), "verdicts": verdicts}})


def main():
    parser = argparse.ArgumentParser(prog="scripts/matrix", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help="by default, all")
    parser.add_argument("--only", metavar="IMPLEMENTATION", help="leave the others as stored")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(real.suites()):
        parser.error(f"no suite {min(unknown)}; there are {', '.join(real.suites())}")
    chosen = [
        (suite, name)
        for suite in arguments.suites or real.suites()
        for name in real.load(suite)
        if arguments.only in (None, name)
    ]
    if not chosen:
        parser.error(f"no implementation {arguments.only}")
    status = 0
    for suite, name in chosen:
        try:
            _update(suite, name)
        except (pytest.skip.Exception, pytest.fail.Exception) as problem:
            print(f"{suite}, {name}: {problem}", file=sys.stderr)
            status = 1
    PAGE.write_text(page(), encoding="utf-8")
    return status


if __name__ == "__main__":
    sys.exit(main())
