"""The pages that change things: signing in, starting a run, editing the store."""

import re
from typing import Annotated
from urllib.parse import parse_qsl, quote

import msgspec
from fastapi import APIRouter, Depends, Request, Response

from protest.supervisor.node import Node
from protest.supervisor.reach import User
from protest.supervisor.refusals import Invalid, Refusal
from protest.supervisor.storage.users import SESSION_SECONDS
from protest.supervisor.submissions import Submission, parse_submission, require_file_name
from protest.supervisor.web.api import Version
from protest.supervisor.web.catalogue import bundled_suites
from protest.supervisor.web.guards import (
    COOKIE,
    TheBody,
    TheNode,
    TheUser,
    read_body,
    require_own_page,
)
from protest.supervisor.web.rendering import go_to, page
from protest.supervisor.web.run_form import RunForm
from protest.supervisor.web.views import json_response

router = APIRouter()
_SIGN_IN_BYTES = 16 << 10
_MOST_FIELDS = 100


def _parsed(body: bytes) -> dict[str, str]:
    try:
        pairs = parse_qsl(body.decode(), keep_blank_values=True, max_num_fields=_MOST_FIELDS)
    except ValueError as error:
        raise Invalid(f"this is not a form: {error}") from None
    return {name: value.replace("\r\n", "\n") for name, value in pairs}


def _fields(body: TheBody) -> dict[str, str]:
    return _parsed(body)


async def _sign_in_fields(request: Request) -> dict[str, str]:
    require_own_page(request)
    return _parsed(await read_body(request, _SIGN_IN_BYTES))


TheFields = Annotated[dict[str, str], Depends(_fields)]


@router.get("/login")
def sign_in_page(request: Request) -> Response:
    return page(request, "sign_in.html", wanted="/", error="")


@router.post("/login")
def sign_in(
    request: Request, node: TheNode, fields: Annotated[dict[str, str], Depends(_sign_in_fields)]
) -> Response:
    users, wanted = node.desk.store.users, fields.get("wanted", "")
    wanted = wanted if re.fullmatch(r"/\w[!-~]*", wanted) else "/"  # never another site
    if not (user := users.by_token(fields.get("token", "").strip())):
        error = "This token is unknown or has been revoked."
        return page(request, "sign_in.html", 401, wanted=wanted, error=error)
    response = go_to(wanted)
    is_secure = "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"))
    secret = users.open_session(user)
    response.set_cookie(COOKIE, secret, SESSION_SECONDS, secure=is_secure, httponly=True)
    return response


@router.post("/logout")
def sign_out(request: Request, node: TheNode, user: TheUser) -> Response:
    node.desk.store.users.close_session(request.cookies.get(COOKIE, ""))
    response = go_to("/login")
    response.delete_cookie(COOKIE, httponly=True)
    return response


def _earlier(node: Node, user: User, id: str) -> Submission | None:
    runs = node.desk.store.runs
    return parse_submission(runs.submission(runs.of(user, id).id)) if id else None


def _run_form(request: Request, node: Node, form: RunForm, refusal: Refusal | None) -> Response:
    store = node.desk.store
    sites = {each.site for each in store.workers.all() if each.slots} | {form.site}
    stored = (name for name in store.specs.latest() if name.endswith(".atn"))
    suites = [suite.name for suite in bundled_suites()]
    return page(
        request,
        "new.html",
        refusal.status if refusal else 200,
        form=form,
        refusal=refusal,
        sites=sorted(sites - {""}),
        suites=[*suites, *(name.removesuffix(".atn").replace("/", ".") for name in stored)],
    )


@router.get("/new")
def new_run(
    request: Request, node: TheNode, user: TheUser, tests: str = "", like: str = ""
) -> Response:
    earlier = _earlier(node, user, like)
    form = RunForm.showing(like, earlier) if earlier else RunForm(tests=tests)
    return _run_form(request, node, form, None)


@router.post("/new")
def start_run(request: Request, node: TheNode, user: TheUser, fields: TheFields) -> Response:
    form = msgspec.convert(fields, RunForm)
    try:
        run = node.desk.submit(user, form.submission(_earlier(node, user, form.like)))
    except Refusal as refusal:
        return _run_form(request, node, form, refusal)
    return go_to(f"/runs/{run.id}")


@router.post("/check")
def check(node: TheNode, user: TheUser, fields: TheFields) -> Response:
    """The editor asks this as the user types."""
    try:
        if "text" in fields:
            name = node.desk.spec_name(fields.get("name", "").strip() or "my", fields["text"])
            node.desk.checker.check_spec(name, fields["text"])
        else:
            form = msgspec.convert(fields, RunForm)
            files = form.files(_earlier(node, user, form.like))
            for name in files:
                require_file_name(name)
            if files:
                node.desk.checker.check_files(files)
    except Invalid as refusal:
        mistakes = [{**each.position._asdict(), "text": str(each)} for each in refusal.problems]
        return json_response(mistakes or [{"text": str(refusal)}])
    return json_response([])


@router.post("/runs/{id}/cancel")
def cancel(node: TheNode, user: TheUser, id: str) -> Response:
    runs = node.desk.store.runs
    runs.cancel(runs.of(user, id).id)
    return go_to(f"/runs/{id}")


@router.post("/runs/{id}/delete")
def delete(node: TheNode, user: TheUser, id: str) -> Response:
    runs = node.desk.store.runs
    runs.delete(runs.of(user, id).id)
    return go_to("/")


@router.get("/specs")
def spec(
    request: Request, node: TheNode, user: TheUser, name: str = "", version: Version = None
) -> Response:
    specs = node.desk.store.specs
    shown = specs.get(name, version) if name else None
    text, versions = (shown.text.decode(), specs.history(name)) if shown else ("", [])
    values = {"name": name, "text": text, "shown": shown, "versions": versions, "refusal": None}
    return page(request, "spec.html", **values)


@router.post("/specs")
def store_spec(request: Request, node: TheNode, user: TheUser, fields: TheFields) -> Response:
    name, text = fields.get("name", "").strip(), fields.get("text", "")
    try:
        node.desk.store_spec(user, name := node.desk.spec_name(name, text), text)
    except Refusal as refusal:
        values = {"name": name, "text": text, "shown": None, "refusal": refusal}
        return page(request, "spec.html", refusal.status, versions=[], **values)
    return go_to(f"/specs?name={quote(name)}")
