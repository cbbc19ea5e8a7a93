"""Users, and the addresses that their runs may use."""

from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from msgspec import Struct

ADMIN = "admin"
LOOPBACK = ["127.0.0.0/8", "::1/128"]
_FIRST_UNPRIVILEGED_PORT = 1024
_EVERYONE = ip_address("255.255.255.255")


class User(Struct):
    name: str
    allow: list[str]
    digest: str

    @property
    def is_admin(self) -> bool:
        return self.name == ADMIN


def _plain(host: str) -> IPv4Address | IPv6Address:
    address = ip_address(host.partition("%")[0])
    return getattr(address, "ipv4_mapped", None) or address


def covers(networks: Iterable[str], host: str) -> bool:
    address = _plain(host)
    return any(address in ip_network(network) for network in networks)


class Reach(Struct):
    """An address must lie in every list; they are keyed by whose they are. Hosts are numeric."""

    lists: dict[str, list[str]]
    is_admin: bool

    @classmethod
    def of(cls, daemon: list[str], token: list[str], *, is_admin: bool) -> "Reach":
        lists = {"this daemon": daemon or (LOOPBACK if is_admin else [])}
        return cls(lists, is_admin).narrowed(token, "your token")

    def narrowed(self, networks: list[str], whose: str = "the worker") -> "Reach":
        return Reach(self.lists | {whose: networks}, self.is_admin) if networks else self

    def objection_to_target(self, host: str) -> str:
        address = _plain(host)
        if address.is_multicast or address.is_unspecified or address == _EVERYONE:
            return f"{host} is not allowed: the daemon sends to single hosts only"
        for whose, networks in self.lists.items():
            if not covers(networks, host):
                allowed = ", ".join(networks) or "empty"
                return f"{host} is not allowed: the allow list of {whose} is {allowed}"
        return ""

    def objection_to_binding(self, host: str, port: int) -> str:
        """An empty host is one that the runner picks to suit the target."""
        if 0 < port < _FIRST_UNPRIVILEGED_PORT and not self.is_admin:
            return f"port {port} is not allowed: only the admin token may bind below 1024"
        if not host or (host, port) == ("127.0.0.1", 0):
            return ""
        if not _plain(host).is_unspecified:
            return self.objection_to_target(host)
        for whose, networks in self.lists.items():
            if all(ip_network(network).is_loopback for network in networks):
                return f"{host} is not allowed: the allow list of {whose} holds only loopback"
        return ""
