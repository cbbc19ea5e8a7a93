"""Templates, and what all pages share."""

from datetime import UTC, datetime
from http import HTTPStatus
from pathlib import Path
from typing import Any

import jinja2
from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from protest.model.text import counted, printable
from protest.model.verdicts import Verdict
from protest.records import render_diagnostic
from protest.supervisor.times import iso

STATIC = Path(__file__).with_name("static")
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
    undefined=jinja2.StrictUndefined,
)
_TEMPLATES.globals["VERDICTS"] = [verdict.value for verdict in Verdict]
_TEMPLATES.filters |= {
    "counted": counted,
    "diagnostic": render_diagnostic,
    "iso": iso,
    "printable": printable,
    "utc": lambda moment: f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M} UTC",
}


def page(request: Request, template: str, code: int = 200, /, **values: Any) -> Response:
    shared = {"user": getattr(request.state, "user", None), "path": request.url.path}
    return HTMLResponse(_TEMPLATES.get_template(template).render(shared | values), code)


def go_to(path: str) -> Response:
    return RedirectResponse(path, HTTPStatus.SEE_OTHER)


def failure_page(request: Request, status: int, text: str) -> Response:
    if status == HTTPStatus.UNAUTHORIZED:
        url = request.url
        wanted = f"{url.path}?{url.query}".rstrip("?") if request.method == "GET" else "/"
        return page(request, "sign_in.html", status, wanted=wanted, error="")
    return page(request, "failure.html", status, heading=HTTPStatus(status).phrase, error=text)
