"""Requests to a daemon, and its refusals as errors that a command can print."""

import json
from collections.abc import Iterator
from http.client import HTTPException, HTTPResponse
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

from protest.model.errors import Position, Problem, ProtestError, SourceError, UsageError
from protest.supervisor.limits import REQUEST_BYTES

_SILENCE_SECONDS = 120
_PASSING_TROUBLE = (502, 503, 504)


class Unreachable(ProtestError):
    """It may well work in a moment."""


def _problem(fields: dict[str, Any]) -> Problem:
    return Problem(Position(*(fields[name] for name in Position._fields)), fields["message"])


class Connection:
    def __init__(self, server: str | None, token: str | None) -> None:
        if not server:
            raise UsageError("name the daemon with --server URL or PROTEST_SERVER")
        self._token = (token or "").strip()
        if not self._token:
            raise UsageError("give your token with --token or PROTEST_TOKEN")
        if not (self._token.isascii() and self._token.isprintable()):
            raise UsageError("--token: this is not a token")
        self.url = (server if "://" in server else f"http://{server}").strip().rstrip("/")
        try:
            parts = urlsplit(self.url)
            is_usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_usable = False
        if not is_usable:
            raise UsageError(f"--server: {server!r} is not a URL such as http://127.0.0.1:8079")

    def open(self, method: str, path: str, body: Any = None) -> HTTPResponse:
        data = None if body is None else json.dumps(body).encode()
        if data and len(data) > REQUEST_BYTES:
            raise UsageError(f"this is larger than the daemon's limit of {REQUEST_BYTES:,} bytes")
        request = Request(
            self.url + path, data, {"Content-Type": "application/json"}, method=method
        )
        request.add_unredirected_header("Authorization", f"Bearer {self._token}")
        try:
            response: HTTPResponse = urlopen(request, timeout=_SILENCE_SECONDS)
        except HTTPError as error:
            raise self._refusal(error) from None
        except (OSError, HTTPException, ValueError) as error:
            raise self.lost(error) from None
        return response

    def lost(self, error: Exception) -> Unreachable:
        cause = getattr(error, "reason", error)
        return Unreachable(f"cannot reach {self.url}: {getattr(cause, 'strerror', None) or cause}")

    def _refusal(self, error: HTTPError) -> ProtestError:
        try:
            answer = json.load(error)
            text = str(answer["detail"])
            if problems := answer.get("problems"):
                return SourceError(*map(_problem, problems))
        except (ValueError, LookupError, TypeError, OSError, HTTPException):
            text = f"{self.url} answered {error.code} {error.reason}"
        return Unreachable(text) if error.code in _PASSING_TROUBLE else UsageError(text)

    def call(self, method: str, path: str, body: Any = None) -> Any:
        with self.open(method, path, body) as response:
            try:
                return json.load(response)
            except (OSError, HTTPException) as error:
                raise self.lost(error) from None
            except ValueError:
                raise UsageError(f"{self.url} does not answer like a PROTEST daemon") from None

    def events(self, path: str) -> Iterator[tuple[str, bytes]]:
        kind = ""
        with self.open("GET", path) as response:
            try:
                for line in response:
                    field, _, value = line.partition(b": ")
                    if field == b"event":
                        kind = value.strip().decode()
                    elif field == b"data" and line.endswith(b"\n"):
                        yield kind, value
            except (OSError, HTTPException) as error:
                raise self.lost(error) from None
