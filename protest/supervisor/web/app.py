"""The web application: its routes, and how each kind of failure is answered."""

from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from protest.model.errors import Problem
from protest.model.text import printable
from protest.supervisor.node import Node
from protest.supervisor.refusals import Refusal
from protest.supervisor.storage.database import OUTAGES
from protest.supervisor.web import api, forms, pages, rendering
from protest.supervisor.web.guards import SafeHeaders, TheUser
from protest.supervisor.web.metrics import Figures
from protest.supervisor.web.views import json_response

_NOT_PAGES = ("/api/", "/healthz", "/metrics", "/openapi.json")


def create_app(node: Node) -> FastAPI:
    # FastAPI's own documentation pages load their assets from the network, and need no token.
    app = FastAPI(title="PROTEST", version=version("protest-atn"), openapi_url=None)
    app.state.node, app.state.turns = node, {}
    store = node.desk.store

    @app.get("/healthz")
    def health() -> Response:
        """200 while the database answers. It needs no token."""
        store.workers.all()
        return json_response({"status": "ok"})

    @app.get("/metrics")
    def metrics(user: TheUser) -> Response:
        """For Prometheus."""
        return Response(generate_latest(Figures(store, user)), media_type=CONTENT_TYPE_LATEST)

    @app.get("/openapi.json")
    def description(user: TheUser) -> Response:
        return json_response(app.openapi())

    app.include_router(api.router)
    app.include_router(forms.router, include_in_schema=False)
    app.include_router(pages.router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=rendering.STATIC))
    app.add_middleware(SafeHeaders)
    for kind in (Refusal, RequestValidationError, HTTPException, ClientDisconnect, *OUTAGES):
        app.add_exception_handler(kind, _answer)
    return app


def _answer(request: Request, error: Exception) -> Response:
    problems: list[Problem] = []
    if isinstance(error, Refusal):
        status, text, problems = int(error.status), str(error), [*error.problems]
    elif isinstance(error, RequestValidationError):
        status, text = 422, "; ".join(f"{e['loc'][-1]}: {e['msg']}" for e in error.errors())
    elif isinstance(error, HTTPException):
        status, text = error.status_code, f"{request.method} {request.url.path}: {error.detail}"
    elif isinstance(error, ClientDisconnect):
        status, text = 400, "the request was cut off"
    else:
        status, text = 503, "the database cannot be reached; try again in a moment"
    text = "\n".join(map(printable, text.split("\n")))
    if request.url.path.startswith(_NOT_PAGES):
        mistakes = [{**place._asdict(), "message": message} for place, message in problems]
        response = json_response({"detail": text, "problems": mistakes}, status)
    else:
        response = rendering.failure_page(request, status, text)
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response
