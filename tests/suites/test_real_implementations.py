"""Each real implementation still gets the verdicts that are stored and published for it."""

import pytest

from tests.suites import matrix, real

PAIRS = [(suite, name) for suite in real.suites() for name in real.load(suite)]


@pytest.mark.parametrize(("suite", "name"), PAIRS)
def test_verdicts_are_those_stored(suite, name, tmp_path):
    entry = real.load(suite)[name]
    advice = f"if that is right, run: scripts/matrix {suite}"
    assert "cases" in entry, f"nothing is stored yet; run: scripts/matrix {suite}"
    rows = real.measure(suite, entry, tmp_path / "run")
    others = real.other_than_pass(suite, entry, rows)
    verdicts = {case: row["verdict"] for case, row in others.items()}
    changed = [
        f"{case} is now {row['verdict']}: {row['reason']}"
        for case, row in others.items()
        if entry["verdicts"].get(case) != row["verdict"]
    ]
    assert verdicts == entry["verdicts"], "\n".join([*changed, advice])
    assert len(rows) == entry["cases"], f"the number of cases has changed; {advice}"


def test_the_page_shows_what_is_stored():
    assert matrix.PAGE.read_text(encoding="utf-8") == matrix.page(), "run: scripts/matrix"
