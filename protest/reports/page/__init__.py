"""The HTML report: one self-contained page for one run, or for the matrix of several."""

import base64
import hashlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup

from protest.records.reader import Run
from protest.reports.page.contents import Contents

_ASSETS = Path(__file__).parent


def render_report(
    runs: Sequence[Run], labels: Sequence[str] | None = None, *, home: str | None = None
) -> str:
    """`labels` name the runs in place of their folders; `home` is a URL to link back to.

    A link to `#NAME` opens that case; in a matrix, `#2/NAME` opens it in the second run.
    """
    contents = Contents(runs, labels)
    return _template().render(
        contents=contents,
        home=home,
        policy=content_security_policy(),
        style=Markup(_asset("report.css")),
        script=Markup(_asset("report.js")),
        data=Markup(contents.store.as_json()),
    )


def content_security_policy() -> str:
    """The page holds this itself. A server that sends a policy of its own must allow as much."""
    digest = base64.b64encode(hashlib.sha256(_asset("report.js").encode()).digest()).decode()
    return (
        f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )


@cache
def _asset(name: str) -> str:
    return (_ASSETS / name).read_text(encoding="utf-8")


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    return environment.from_string(_asset("report.html"))
