"""What a user sends to start a run, and what can be found wrong in it without loading a script."""

import json
import re
from typing import Any

import msgspec
from msgspec import Struct

from protest.library.finder import FORMAT_SUFFIXES
from protest.model.durations import parse_duration
from protest.model.errors import did_you_mean
from protest.model.text import shortened
from protest.runner import RunOptions
from protest.supervisor.limits import SHIPPED_FILES
from protest.supervisor.refusals import Invalid, TooLarge

STORE = "@store"
"""The folder in which diagnostics and run folders show the specification store."""
_SAFE_OPTIONS = frozenset({
    "tests", "target", "listen", "against", "simulate", "params", "sweep", "include", "exclude",
    "paths", "jobs", "seed", "timeout", "limit", "patience", "repeat", "disruptive", "faults",
    "deck", "explore",
})  # fmt: skip
"""Any other option of `run` may start a program or name a file, so it is refused."""
_POSITIVE_OPTIONS = ("jobs", "timeout", "limit", "patience", "repeat", "explore")
_SUFFIXES = (".atn", *FORMAT_SUFFIXES)
_LONGEST_NAME = 250
_LONGEST_LABEL = 100


class Extras(Struct, kw_only=True, omit_defaults=True):
    """What a submission may hold beside the options of `run`."""

    files: dict[str, str] = {}
    at: str | None = None
    cron: str | None = None
    timezone: str = "UTC"
    site: str | None = None
    label: str = ""


class Submission(Extras, kw_only=True, omit_defaults=True):
    options: RunOptions

    def flat(self) -> dict[str, Any]:
        """As the API takes it."""
        fields: dict[str, Any] = msgspec.to_builtins(self)
        return {**fields.pop("options"), **fields}


def schema() -> dict[str, Any]:
    parts = msgspec.json.schema_components([RunOptions, Extras])[1]
    options = parts["RunOptions"]["properties"]
    properties = {name: each for name, each in options.items() if name in _SAFE_OPTIONS}
    properties |= parts["Extras"]["properties"] | {"params": {"type": "object"}}
    return {"type": "object", "required": ["tests"], "properties": properties}


def parse_submission(body: bytes) -> Submission:
    try:
        return submission_from(msgspec.json.decode(body, type=dict[str, Any]))
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise Invalid(f"the body is not a JSON object: {error}") from None


def submission_from(fields: dict[str, Any]) -> Submission:
    fields = {name: value for name, value in fields.items() if value is not None}
    known = _SAFE_OPTIONS.union(Extras.__struct_fields__)
    for name in sorted(fields.keys() - known):
        if name in RunOptions.__struct_fields__:
            raise Invalid(
                f"--{name} is not allowed: the daemon opens no files and starts no programs"
            )
        raise Invalid(f"there is no field {shortened(name, 40)!r}{did_you_mean(name, known)}")
    if isinstance(params := fields.get("params"), dict):
        fields["params"] = {name: _as_typed(value) for name, value in params.items()}
    for name in ("listen", "at"):
        if isinstance(fields.get(name), int | float):
            fields[name] = str(fields[name])
    for name in ("timeout", "limit"):
        if isinstance(fields.get(name), str):
            try:
                fields[name] = parse_duration(fields[name])
            except ValueError as error:
                raise Invalid(f"'{name}': {shortened(str(error), 200)}") from None
    try:
        options, extras = msgspec.convert(fields, RunOptions), msgspec.convert(fields, Extras)
    except msgspec.ValidationError as error:
        raise Invalid(str(error)) from None
    submission = Submission(options=options, **msgspec.structs.asdict(extras))
    _check(submission)
    return submission


def _as_typed(value: Any) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value) if isinstance(value, bool) else repr(value)


def _check(submission: Submission) -> None:
    options = submission.options
    if not options.tests:
        raise Invalid("name at least one test in 'tests'")
    for name in _POSITIVE_OPTIONS:
        if (value := getattr(options, name)) is not None and not 0 < value < 1e9:
            raise Invalid(f"'{name}' must be a number above 0 and below 1,000,000,000")
    if len(submission.files) > SHIPPED_FILES:
        raise TooLarge(f"a run may ship at most {SHIPPED_FILES:,} files")
    for name in submission.files:
        require_file_name(name)
    for name in [*options.tests, *options.paths, *filter(None, [options.against])]:
        _require_inside(name.partition("::")[0].partition("[")[0])
    if submission.site is not None:
        require_word("site", submission.site)
    if submission.at is not None and submission.cron is not None:
        raise Invalid("give either 'at' or 'cron', not both")
    if len(submission.label) > _LONGEST_LABEL or not submission.label.isprintable():
        raise Invalid(f"a label is one line of at most {_LONGEST_LABEL} characters")


def _require_inside(name: str) -> None:
    if name.startswith("/") or "\\" in name or ".." in name.split("/") or not name.isprintable():
        raise Invalid(f"{shortened(name, 80)!r} lies outside the files shipped with the run")


def require_file_name(name: str) -> None:
    _require_inside(name)
    parts = name.split("/")
    if len(name.encode()) > _LONGEST_NAME or {"", "."} & set(parts) or parts[0] == STORE:
        raise Invalid(f"{shortened(name, 80)!r} is not a file name such as tests/my.atn")
    if any(folder.endswith(_SUFFIXES) for folder in parts[:-1]):
        raise Invalid(f"{name} lies in a folder that is named like a file")
    if not name.endswith(_SUFFIXES):
        raise Invalid(f"{name} is neither a script (.atn) nor a format (.yaml)")


def require_word(what: str, text: str) -> None:
    if not re.fullmatch(r"\w[\w.@-]{0,63}", text):
        raise Invalid(
            f"{shortened(text, 80)!r} is not a {what} name: use up to 64 letters, digits and .@_-"
        )
