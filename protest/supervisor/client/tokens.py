"""Managing tokens through the API, for an admin who is not on the daemon's machine."""

from typing import Any, Protocol
from urllib.parse import quote

from protest.supervisor.client.connection import Connection


class Tokens(Protocol):
    def add(self, name: str, allow: list[str]) -> str: ...

    def revoke(self, name: str) -> None: ...

    def listing(self) -> list[dict[str, Any]]: ...


class RemoteTokens:
    def __init__(self, connection: Connection) -> None:
        self._call = connection.call

    def add(self, name: str, allow: list[str]) -> str:
        return str(self._call("POST", "/api/tokens", {"name": name, "allow": allow})["token"])

    def revoke(self, name: str) -> None:
        self._call("DELETE", f"/api/tokens/{quote(name, safe='', errors='replace')}")

    def listing(self) -> list[dict[str, Any]]:
        return list(self._call("GET", "/api/tokens")["tokens"])
