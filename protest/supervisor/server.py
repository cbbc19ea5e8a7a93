"""`protest serve`: the data folder, the listening socket, and the web server on a node."""

import os
import socket
import sys
from pathlib import Path
from typing import NoReturn

import uvicorn

from protest.model.addresses import Address, parse_address, parse_port
from protest.model.errors import UsageError
from protest.supervisor.node import Node, NodeOptions
from protest.supervisor.reach import ADMIN
from protest.supervisor.storage.store import URL_FILE, Store, url_in
from protest.supervisor.storage.users import new_token
from protest.supervisor.web.app import create_app

TOKEN_FILE = "admin.token"
_DEFAULT_PORT = 8079
_SECONDS_FOR_OPEN_REQUESTS = 2


def serve(
    data: Path, listen: str, allow: list[str], database: str | None, options: NodeOptions
) -> NoReturn:
    listener = _listener(listen)
    data.mkdir(mode=0o700, parents=True, exist_ok=True)
    store = Store(database or url_in(data))
    if database:
        _write_secret(data / URL_FILE, store.url)
    is_first = _provide_admin_token(store, data / TOKEN_FILE)
    store.users.set_allow_list(allow)
    node = Node(store, options, data)
    config = uvicorn.Config(
        create_app(node),
        log_level="warning",
        lifespan="off",
        server_header=False,
        timeout_graceful_shutdown=_SECONDS_FOR_OPEN_REQUESTS,
    )
    print(f"ready http://{Address(*listener.getsockname()[:2])}", flush=True)
    if is_first:
        print(f"sign in with the token in {data / TOKEN_FILE}", file=sys.stderr)
    status = 2
    try:
        _Server(config, node).run([listener])
        status = 0
    finally:
        node.exit(status)


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, node: Node) -> None:
        super().__init__(config)
        self._stopping = node.stopping

    async def on_tick(self, counter: int) -> bool:
        """A signal goes to one of the two, depending on when it comes; both must stop."""
        if await super().on_tick(counter):
            self._stopping.set()
        return self._stopping.is_set()


def _listener(text: str) -> socket.socket:
    try:
        if text.lstrip(":").isdecimal() and "::" not in text:
            address = Address("127.0.0.1", parse_port(text.lstrip(":")))
        else:
            address = parse_address(text, _DEFAULT_PORT)
        family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
        return socket.create_server(address, family=family, backlog=1024)
    except ValueError as error:
        raise UsageError(f"--listen: {error}") from None
    except OSError as error:
        raise UsageError(f"--listen: cannot bind {text}: {error.strerror}") from None


def _provide_admin_token(store: Store, path: Path) -> bool:
    """Whether it made a new one."""
    if path.is_file() and store.users.by_token(path.read_text("utf-8", "replace").strip()):
        return False
    # The file comes first, so a crash in between leaves no valid token that nobody has.
    _write_secret(path, token := new_token())
    store.users.register(ADMIN, [], token)
    return True


def _write_secret(path: Path, text: str) -> None:
    draft = path.with_suffix(".draft")
    draft.unlink(missing_ok=True)
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
        file.write(f"{text}\n")
    draft.replace(path)
