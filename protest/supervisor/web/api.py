"""The routes under /api."""

import tempfile
import zipfile
from collections.abc import Iterator
from ipaddress import ip_network
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import PlainTextResponse, StreamingResponse

from protest.supervisor import submissions
from protest.supervisor.limits import PAGE
from protest.supervisor.reach import User
from protest.supervisor.refusals import Conflict, Forbidden, Invalid, Missing
from protest.supervisor.storage.runs import Run, Status
from protest.supervisor.storage.store import Store
from protest.supervisor.times import iso
from protest.supervisor.web.guards import TheBody, TheNode, TheUser
from protest.supervisor.web.views import detail, follow, json_response, notes, summary

router = APIRouter(prefix="/api")
Version = Annotated[int | None, Query(ge=1, lt=2**31)]
_CHUNK_BYTES = 1 << 20
_TEXT_KEYS = ("text", "content", "source")


class _NewToken(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    allow: list[str] = []


def _takes(schema: dict[str, Any], media_type: str = "application/json") -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": {media_type: {"schema": schema}}}}


@router.post("/runs", status_code=202, openapi_extra=_takes(submissions.schema()))
def submit_run(node: TheNode, user: TheUser, body: TheBody) -> Response:
    """Start or schedule a run. 422 lists a script's mistakes; 403 is a target not allowed."""
    run = node.desk.submit(user, submissions.parse_submission(body))
    response = json_response(summary(run) | {"notes": notes(node.desk.store, run)}, 202)
    response.headers["Location"] = f"/api/runs/{run.id}"
    return response


@router.get("/runs")
def list_runs(
    node: TheNode,
    user: TheUser,
    limit: Annotated[int, Query(ge=1)] = 50,
    before: str | None = None,
    offset: Annotated[int, Query(ge=0, lt=2**30)] = 0,
    page: Annotated[int, Query(ge=1, lt=2**20)] = 1,
    status: Status | None = None,
    target: str | None = None,
    schedule: str | None = None,
) -> Response:
    """Your runs, newest first. For the next page, pass `next` as `before`, or count `page`."""
    filters = {"status": status, "target": target, "schedule": schedule}
    limit = min(limit, PAGE)
    offset += (page - 1) * limit
    runs = node.desk.store.runs.page(user, limit + 1, before, offset, **filters)
    following = runs[limit - 1].id if len(runs) > limit else None
    return json_response({"runs": [*map(summary, runs[:limit])], "next": following})


@router.get("/runs/{id}")
def get_run(node: TheNode, user: TheUser, id: str) -> Response:
    """One run; `result` holds result.json once it is done."""
    store = node.desk.store
    return json_response(detail(store, store.runs.of(user, id)))


@router.delete("/runs/{id}")
def cancel_or_delete_run(node: TheNode, user: TheUser, id: str) -> Response:
    """Cancel a run or schedule that has not ended; delete one that has."""
    runs = node.desk.store.runs
    if runs.of(user, id).status not in (Status.DONE, Status.CANCELLED):
        return cancel_run(node, user, id)
    runs.delete(id)
    return json_response({"id": id, "deleted": True})


@router.post("/runs/{id}/cancel")
def cancel_run(node: TheNode, user: TheUser, id: str) -> Response:
    """Like DELETE, but a run that has ended meanwhile is kept."""
    runs = node.desk.store.runs
    runs.cancel(runs.of(user, id).id)
    return json_response(summary(runs.of(user, id)))


@router.get("/runs/{id}/events")
def follow_run(node: TheNode, user: TheUser, id: str) -> Response:
    """Server-sent events, from the run's start: `status`, `verdict`, `notice` and `end`."""
    node.desk.store.runs.of(user, id)
    unbuffered = {"X-Accel-Buffering": "no"}
    return StreamingResponse(follow(node, user, id), 200, unbuffered, "text/event-stream")


def finished_run(store: Store, user: User, id: str) -> Run:
    run = store.runs.of(user, id)
    if run.cron:
        raise Conflict(f"{id} is a schedule; only the runs that it starts have folders")
    if not run.finished:
        raise Conflict(f"run {id} is {run.status}; its folder comes when it has ended")
    return run


@router.get("/runs/{id}/files/{name:path}")
def get_file(node: TheNode, user: TheUser, id: str, name: str) -> Response:
    """A file of the run folder."""
    store = node.desk.store
    if name not in store.folders.names(finished_run(store, user, id).id):
        raise Missing(f"run {id} has no file {name}")
    media_type = "application/json" if name.endswith(".json") else "text/plain"
    return StreamingResponse(store.folders.parts(id, name), media_type=media_type)


@router.get("/runs/{id}/folder.zip")
def get_folder(node: TheNode, user: TheUser, id: str) -> Response:
    """The whole run folder."""
    store = node.desk.store
    run = finished_run(store, user, id)
    if not (names := store.folders.names(id)):
        raise Missing(f"run {id} has no folder: {run.error or 'it was cancelled before it began'}")

    def chunks() -> Iterator[bytes]:
        with tempfile.TemporaryFile(dir=node.scratch.path) as file:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                for name in names:
                    with archive.open(name, "w", force_zip64=True) as member:
                        member.writelines(store.folders.parts(id, name))
            file.seek(0)
            yield from iter(lambda: file.read(_CHUNK_BYTES), b"")

    headers = {"Content-Disposition": f'attachment; filename="run-{id}.zip"'}
    return StreamingResponse(chunks(), 200, headers, "application/zip")


@router.get("/specs")
def list_specs(node: TheNode, user: TheUser) -> Response:
    """The stored scripts and formats, each with its latest version."""
    latest = node.desk.store.specs.latest().items()
    return json_response({"specs": [{"name": name, "version": last} for name, last in latest]})


@router.get("/specs/{name:path}")
def get_spec(
    request: Request, node: TheNode, user: TheUser, name: str, version: Version = None
) -> Response:
    """Its text, or with `Accept: application/json` also its version, author and date."""
    spec = node.desk.store.specs.get(node.desk.spec_name(name), version)
    if "application/json" not in request.headers.get("accept", ""):
        return PlainTextResponse(spec.text, headers={"X-Spec-Version": str(spec.version)})
    return json_response(
        {**spec._mapping, "created": iso(spec.created), "text": spec.text.decode()}
    )


def _spec_text(body: bytes) -> str:
    """Told by its content, since clients label bodies loosely. A format may itself be JSON."""
    try:
        text = body.decode()
    except UnicodeDecodeError as error:
        raise Invalid(f"the body is not UTF-8 text: {error}") from None
    try:
        sent = msgspec.json.decode(text, type=str | dict[str, Any])
    except (msgspec.DecodeError, RecursionError):
        return text
    if isinstance(sent, str):
        return sent
    for key in _TEXT_KEYS:
        if isinstance(inner := sent.get(key), str):
            return inner
    if "messages" in sent or "extends" in sent:
        return text
    raise Invalid('send the text itself, or JSON such as {"text": "..."}')


@router.put("/specs/{name:path}", openapi_extra=_takes({"type": "string"}, "text/plain"))
def put_spec(node: TheNode, user: TheUser, name: str, body: TheBody) -> Response:
    """Store a new version. The body is the text, or JSON with it under `text`."""
    text = _spec_text(body)
    name = node.desk.spec_name(name, text)
    return json_response({"name": name, "version": node.desk.store_spec(user, name, text)})


@router.get("/workers")
def list_workers(node: TheNode, user: TheUser) -> Response:
    """The workers that are online."""
    workers = [each for each in node.desk.store.workers.all() if each.slots]
    rows = [{"site": each.site, "slots": each.slots, "allow": each.allow} for each in workers]
    return json_response({"workers": rows})


def _require_admin(user: User) -> None:
    if not user.is_admin:
        raise Forbidden("only the admin token may manage tokens")


@router.get("/tokens")
def list_tokens(node: TheNode, user: TheUser) -> Response:
    _require_admin(user)
    return json_response({"tokens": node.desk.store.users.listing()})


@router.post(
    "/tokens",
    status_code=201,
    openapi_extra=_takes(msgspec.json.schema_components([_NewToken])[1]["_NewToken"]),
)
def add_token(node: TheNode, user: TheUser, body: TheBody) -> Response:
    """The answer is the only place where the token ever appears."""
    _require_admin(user)
    try:
        new = msgspec.json.decode(body, type=_NewToken)
        allow = [str(ip_network(each)) for each in new.allow]
    except (ValueError, msgspec.DecodeError) as error:
        raise Invalid(str(error)) from None
    token = node.desk.store.users.add(new.name, allow)
    return json_response({"name": new.name, "token": token}, 201)


@router.delete("/tokens/{name}")
def revoke_token(node: TheNode, user: TheUser, name: str) -> Response:
    _require_admin(user)
    node.desk.store.users.revoke(name)
    return json_response({"name": name, "revoked": True})
