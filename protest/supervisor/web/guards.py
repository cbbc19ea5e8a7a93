"""What every request meets first: a size limit, then the question of who sent it."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from protest.supervisor.limits import REQUEST_BYTES
from protest.supervisor.node import Node
from protest.supervisor.reach import User
from protest.supervisor.refusals import Forbidden, Invalid, NotSignedIn, TooLarge

COOKIE = "protest_session"
_COSTLY_AT_ONCE = 3
_BEARER = HTTPBearer(auto_error=False)
_SAFE_HEADERS = {
    b"content-security-policy": (
        b"default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; form-action 'self'; "
        b"base-uri 'none'"
    ),
    b"x-content-type-options": b"nosniff",
    b"referrer-policy": b"same-origin",
    b"cache-control": b"no-store",
}


class SafeHeaders:
    """Adds those that a response does not set itself."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                own = dict(message["headers"])
                missing = (each for each in _SAFE_HEADERS.items() if each[0] not in own)
                message["headers"] = [*message["headers"], *missing]
            await send(message)

        await self._app(scope, receive, sending)


async def read_body(request: Request, limit: int = REQUEST_BYTES) -> bytes:
    """The only way in which a body is read."""
    too_large = TooLarge(f"the request is larger than the limit of {limit:,} bytes")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise too_large
    return bytes(body)


def require_own_page(request: Request) -> None:
    """SameSite lets a cookie through from other ports and sibling hosts; this does not."""
    headers = request.headers
    if "sec-fetch-site" in headers:
        is_ours = headers["sec-fetch-site"] in ("same-origin", "none")
    else:
        origin = headers.get("origin")
        is_ours = origin is None or origin.partition("://")[2] == headers.get("host")
    if request.method != "GET" and not is_ours:
        raise Forbidden("this request came from a page of another site")


async def _node(request: Request) -> Node:
    node: Node = request.app.state.node
    return node


TheNode = Annotated[Node, Depends(_node)]


def _user(
    request: Request,
    node: TheNode,
    bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_BEARER)],
) -> User:
    users = node.desk.store.users
    if bearer:
        if not (user := users.by_token(bearer.credentials)):
            raise NotSignedIn("this token is unknown or has been revoked")
    elif COOKIE in request.cookies and (user := users.by_session(request.cookies[COOKIE])):
        require_own_page(request)
    else:
        raise NotSignedIn("a token is needed, as 'Authorization: Bearer TOKEN'")
    request.state.user = user
    if "\0" in request.scope["path"] or b"%00" in request.scope["query_string"]:
        raise Invalid("an address cannot hold a NUL character")
    return user


TheUser = Annotated[User, Depends(_user)]


async def _turn(request: Request, user: TheUser) -> AsyncIterator[None]:
    """Costly requests wait here, without a thread, so that one user cannot hold up the rest."""
    turns = request.app.state.turns
    async with turns.setdefault(user.name, asyncio.Semaphore(_COSTLY_AT_ONCE)):
        yield


IN_TURN = Depends(_turn)


async def _body(request: Request, _: Annotated[None, IN_TURN]) -> bytes:
    return await read_body(request)


TheBody = Annotated[bytes, Depends(_body)]
