"""The pages that only show things."""

import threading
from typing import Annotated

import msgspec
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse

from protest.model.verdicts import Verdict
from protest.records import RunRecord
from protest.records.folder import RESULT, TRACE
from protest.reports.page import content_security_policy
from protest.supervisor.limits import REPORTING
from protest.supervisor.node import Node
from protest.supervisor.refusals import Invalid, Missing
from protest.supervisor.sandbox import tasks
from protest.supervisor.sandbox.children import ask
from protest.supervisor.storage.runs import Run, Status
from protest.supervisor.web.api import finished_run
from protest.supervisor.web.catalogue import bundled_suites
from protest.supervisor.web.guards import IN_TURN, TheNode, TheUser
from protest.supervisor.web.history import grid
from protest.supervisor.web.rendering import page
from protest.supervisor.web.views import notes

router = APIRouter()
_RUNS_PER_PAGE = 50
_RUNS_IN_HISTORY = 20
_RUNS_COMPARED = 30
_ROWS_SHOWN = 2_000
_REPORTS_AT_ONCE = threading.Semaphore(2)
_WORST_FIRST = [Verdict.ERROR, Verdict.FAIL, Verdict.WARN, Verdict.INCONCLUSIVE, *Verdict]


@router.get("/")
def runs(
    request: Request,
    node: TheNode,
    user: TheUser,
    before: str | None = None,
    status: Status | None = None,
) -> Response:
    store = node.desk.store
    found = store.runs.page(user, _RUNS_PER_PAGE + 1, before, status=status)
    return page(
        request,
        "runs.html",
        runs=found[:_RUNS_PER_PAGE],
        has_more=len(found) > _RUNS_PER_PAGE,
        status=status,
        totals={each.value: 0 for each in Status} | store.runs.totals(user),
        workers=[each for each in store.workers.all() if each.slots],
    )


@router.get("/runs/{id}")
def run(request: Request, node: TheNode, user: TheUser, id: str) -> Response:
    store = node.desk.store
    found = store.runs.of(user, id)
    record = store.folders.read(id, RESULT) if found.finished else b""
    results = msgspec.json.decode(record, type=RunRecord).tests if record else []
    results.sort(key=lambda result: _WORST_FIRST.index(result.verdict))
    return page(
        request,
        "run.html",
        run=found,
        notes=notes(store, found),
        results=results[:_ROWS_SHOWN],
        left_out=len(results[_ROWS_SHOWN:]),
        files=store.folders.names(id) if record else [],
        offspring=store.runs.page(user, _RUNS_PER_PAGE, schedule=id) if found.cron else [],
    )


@router.get("/runs/{id}/report", dependencies=[IN_TURN])
def report(node: TheNode, user: TheUser, id: str) -> Response:
    return _report(node, [finished_run(node.desk.store, user, id)], home=f"/runs/{id}")


@router.get("/matrix", dependencies=[IN_TURN])
def matrix(
    node: TheNode, user: TheUser, run: Annotated[list[str] | None, Query()] = None
) -> Response:
    ids = [*dict.fromkeys(run or [])]
    if not 2 <= len(ids) <= _RUNS_COMPARED:
        raise Invalid(f"tick from 2 to {_RUNS_COMPARED} finished runs to compare")
    return _report(node, [finished_run(node.desk.store, user, id) for id in ids], home="/targets")


def _report(node: Node, runs: list[Run], home: str) -> Response:
    folders, names = node.desk.store.folders, [run.label or run.target for run in runs]
    labels = [n if names.count(n) == 1 else f"{n} ({i + 1})" for i, n in enumerate(names)]
    with _REPORTS_AT_ONCE, node.scratch.folder() as folder:
        for number, run in enumerate(runs):
            if TRACE not in folders.names(run.id):
                raise Missing(f"run {run.id} never began, so it has no report")
            folders.unpack(run.id, folder / str(number))
        ask(tasks.write_report, [labels, home], folder, REPORTING, "making the report")
        policy = f"{content_security_policy()}; frame-ancestors 'none'"
        html = (folder / tasks.REPORT).read_bytes()
    return HTMLResponse(html, headers={"Content-Security-Policy": policy})


@router.get("/targets")
def targets(request: Request, node: TheNode, user: TheUser) -> Response:
    suites: dict[str, list[Run]] = {}
    for latest in node.desk.store.runs.latest_of_each(user, _ROWS_SHOWN):
        suites.setdefault(latest.title, []).append(latest)
    return page(request, "targets.html", suites=suites, ticked=_RUNS_COMPARED)


@router.get("/history")
def history(
    request: Request, node: TheNode, user: TheUser, target: str, before: str | None = None
) -> Response:
    store = node.desk.store
    # One more than is shown, for the oldest to be compared with.
    found = store.runs.page(user, _RUNS_IN_HISTORY + 1, before, target=target, status=Status.DONE)
    rows = [(name, cells[:_RUNS_IN_HISTORY]) for name, cells in grid(store.folders, found).items()]
    return page(
        request,
        "history.html",
        target=target,
        runs=found[:_RUNS_IN_HISTORY],
        has_more=len(found) > _RUNS_IN_HISTORY,
        rows=rows[:_ROWS_SHOWN],
        left_out=len(rows[_ROWS_SHOWN:]),
        regressions=[name for name, cells in rows if cells[0].change == "regression"],
    )


@router.get("/catalogue")
def catalogue(request: Request, node: TheNode, user: TheUser) -> Response:
    stored = node.desk.store.specs.latest()
    return page(request, "catalogue.html", suites=bundled_suites(), stored=stored)
