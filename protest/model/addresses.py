"""UDP addresses and their spelling."""

from typing import NamedTuple


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def parse_address(text: str, default_port: int | None = None) -> Address:
    """Read `host:port` or `[IPv6]:port`. Raises ValueError with the cause."""
    text = text.strip()
    if text.startswith("["):
        host, bracket, rest = text[1:].partition("]")
        if not bracket or rest[:1] not in ("", ":"):
            raise ValueError(f"{text!r} is not an address; write [IPv6]:PORT")
        colon, port = rest[:1], rest[1:]
    elif "://" in text:
        raise ValueError(f"{text!r} is a URL; write HOST:PORT")
    elif text.count(":") > 1:
        raise ValueError(f"{text!r} needs brackets around the IPv6 address, as in [::1]:69")
    else:
        host, colon, port = text.partition(":")
    if not host:
        raise ValueError(f"{text!r} names no host")
    if colon:
        return Address(host, parse_port(port))
    if default_port is None:
        raise ValueError(f"{text!r} names no port; write HOST:PORT")
    return Address(host, default_port)


def parse_port(text: str) -> int:
    if not (text.isascii() and text.isdecimal() and len(text) <= 5 and int(text) <= 0xFFFF):
        raise ValueError(f"{text!r} is not a port number (0 to 65535)")
    return int(text)
