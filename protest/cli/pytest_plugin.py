"""Collects the cases of `.atn` files as pytest items.

pytest loads this in every project of the environment, so the rest is imported on first need.
"""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from protest.cli.options import assignment


class ConformanceWarning(UserWarning):
    """A case ended with the verdict `warn`."""


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("protest", "protocol tests in .atn files").addoption
    add("--protest-target", metavar="HOST[:PORT]", help="the server to test")
    add("--protest-against", metavar="NETWORK", help="test against this network instead")
    add("--protest-param", type=assignment, action="append", default=[], metavar="NAME=VALUE",
        help="set a parameter in the scripts that take it")  # fmt: skip


@pytest.fixture
def protest_target(pytestconfig: pytest.Config) -> Any:
    """The server to test: "host:port" or (host, port). Override it to start one of your own."""
    return pytestconfig.getoption("protest_target")


@pytest.fixture
def protest_options() -> dict[str, Any]:
    """More arguments for `protest.run`. Override it to give some."""
    return {}


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    return Script.from_parent(parent, path=file_path) if file_path.suffix == ".atn" else None


class Script(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        from protest.library import Library, Settings, Typed, collect_cases
        from protest.model.errors import ProtestError

        given = dict(self.config.getoption("protest_param"))
        library = Library(settings=Settings({name: Typed(text) for name, text in given.items()}))
        try:
            cases = collect_cases(library, [str(self.path)], to_run=False)
            library.check()
        except ProtestError as error:
            raise self.CollectError(str(error)) from None
        for case in cases:
            params = library.settings.taken_by([case.network])
            item = Case.from_parent(self, name=case.name, callobj=_runner(case.selector, params))
            item.line = case.network.line
            yield item


class Case(pytest.Function):
    line = 1

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.line - 1, self.name


def _runner(selector: str, params: dict[str, str]) -> Any:
    def run_case(
        protest_target: Any,
        protest_options: dict[str, Any],
        pytestconfig: pytest.Config,
        tmp_path: Path,
    ) -> None:
        from protest.api import ProtestError, run

        side = {"target": protest_target, "against": pytestconfig.getoption("protest_against")}
        options: dict[str, Any] = side | {"out": tmp_path / "run"} | protest_options
        options["params"] = {**options.get("params", {}), **params}
        if not any(options.get(name) is not None for name in ("target", "against", "listen")):
            pytest.skip("no target: give --protest-target, or a protest_target fixture")
        try:
            _conclude(run(selector, **options))
        except ProtestError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None

    return run_case


def _conclude(finished: Any) -> None:
    from protest.api import diagnostic

    results = finished.results
    # An inconclusive case fails too: a dead target must not turn a build green.
    if faults := [each for each in results if each.verdict in ("fail", "error", "inconclusive")]:
        text = "\n\n".join([*map(diagnostic, faults), f"run folder: {finished.folder}"])
        pytest.fail(text, pytrace=False)
    for result in results:
        if result.verdict == "warn":
            warning = ConformanceWarning(diagnostic(result))
            warnings.warn_explicit(warning, ConformanceWarning, result.file, result.line)
    if results[-1].verdict == "skip":
        pytest.skip(results[-1].reason)
