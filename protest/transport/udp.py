"""One UDP socket, on asyncio-dgram's protocol class in its callback form.

Its streams are avoided on purpose: a waiting `recv()` misses ICMP errors, its queue has no bound,
and `send()` drops an empty datagram and reports an oversized one a call late. So the machine is
stepped inside `datagram_received`, and sends go straight to the socket.
"""

import asyncio
import errno
import os
import socket
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_address
from typing import Any

from asyncio_dgram.aio import DatagramServer, Protocol

from protest.model.addresses import Address
from protest.model.medium import Binding, Deliver
from protest.transport.lookout import Lookout

_RECEIVE_BUFFER = 4 << 20  # the kernel's default loses most of a burst
_LARGEST_DATAGRAM = 65535
_LONGEST_DRAIN = 10_000
_SEND_PATIENCE = 1.0


@lru_cache(maxsize=256)
def is_loopback(host: str) -> bool:
    return ip_address(host).is_loopback


def _address(sockaddr: tuple[Any, ...]) -> Address:
    if len(sockaddr) == 2:
        return tuple.__new__(Address, sockaddr)  # a mock does this for most packets
    host, port, _, scope = sockaddr
    if scope and "%" not in host:
        host = f"{host}%{socket.if_indextoname(scope)}"
    return Address(host.removeprefix("::ffff:") if "." in host else host, port)


def resolve(address: Address) -> Address:
    """Prefers IPv4, where a name has both: more servers listen there. Raises OSError."""
    try:
        # As bytes, a plain name does not pay for loading the IDNA codec.
        host = address.host.encode() if address.host.isascii() else address.host
        found = socket.getaddrinfo(host, address.port, type=socket.SOCK_DGRAM)
    except ValueError as error:
        raise OSError(errno.EINVAL, str(error)) from None
    return _address(min(found, key=lambda entry: entry[0] != socket.AF_INET)[4])


def _sockaddr(address: Address) -> tuple[Any, ...]:
    host, _, interface = address.host.partition("%")
    return (host, address.port, 0, socket.if_nametoindex(interface)) if interface else address


def bound_socket(binding: Binding, toward: Address | None) -> socket.socket:
    """Without a host of its own, a socket is reachable from outside only if the target is."""
    if binding.host:
        host = resolve(Address(binding.host, 0)).host
    elif binding.broadcast or binding.interface or (toward and not is_loopback(toward.host)):
        host = "::" if toward and ":" in toward.host else "0.0.0.0"
    else:
        host = "::1" if toward and ":" in toward.host else "127.0.0.1"
    sock = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM)
    try:
        sock.setblocking(False)
        with suppress(OSError):  # some systems refuse a size that Linux would cap
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _RECEIVE_BUFFER)
        if ":" in host:
            sock.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)
        if binding.broadcast:
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
        if binding.interface:
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, binding.interface.encode())
        sock.bind(_sockaddr(Address(host, binding.port)))
    except OSError:
        sock.close()
        raise
    return sock


class UdpSocket(Protocol):
    """It can send at once. What arrives before it is attached to the loop waits in the kernel."""

    def __init__(
        self,
        sock: socket.socket,
        toward: Address | None,
        deliver: Deliver,
        on_release: Callable[["UdpSocket"], None],
        lookout: Lookout,
    ) -> None:
        self._channels: tuple[Any, Any, Any] = asyncio.Queue(), asyncio.Queue(), asyncio.Event()
        super().__init__(*self._channels)
        self.deliver = deliver
        self.on_refusal: Callable[[], None] | None = None
        self.closed = False
        self._socket = sock
        self.toward = toward
        self._on_release = on_release
        self._lookout = lookout
        self._has_sent = False
        self._backlog: deque[tuple[bytes, Any]] | None = None
        self._is_ipv4 = sock.family == socket.AF_INET
        self._sockaddr: Any = None
        self._source = Address("", 0)
        self._stream: DatagramServer | None = None
        self._endpoint: asyncio.DatagramTransport | None = None
        self._is_attaching = False
        self._attachment = asyncio.create_task(self._attach())

    async def _attach(self) -> None:
        if self.closed:
            return
        self._is_attaching = True
        loop = asyncio.get_running_loop()
        self._endpoint, _ = await loop.create_datagram_endpoint(lambda: self, sock=self._socket)
        # The library's stubs name the wrong type for the transport.
        self._stream = DatagramServer(self._endpoint, *self._channels)  # type: ignore[arg-type]
        self._is_attaching = False
        if self.closed:
            self.dispose()
        else:
            # libuv turns this on, which would let another program be given our port.
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 0)

    def datagram_received(self, data: bytes, addr: Any) -> None:
        if is_new_peer := addr != self._sockaddr:
            self._sockaddr, self._source = addr, _address(addr)
        self._has_sent = False
        self.deliver(data, self._source)
        if self._has_sent and self._backlog is None and not (is_new_peer or self.closed):
            self._lookout.await_answer(self._socket)

    def error_received(self, exc: Exception) -> None:
        if self.on_refusal and isinstance(exc, ConnectionRefusedError):
            self.on_refusal()

    def local(self) -> Address:
        bound = _address(self._socket.getsockname())
        if not (self.toward and bound.host in ("0.0.0.0", "::")):
            return bound
        # Connecting sends nothing; it makes the kernel say which address it would send from.
        with socket.socket(self._socket.family, socket.SOCK_DGRAM) as route, suppress(OSError):
            route.connect(_sockaddr(self.toward))
            return Address(_address(route.getsockname()).host, bound.port)
        return bound

    def send(self, data: bytes, to: Address) -> None:
        self._has_sent = True
        destination = to if self._is_ipv4 else _sockaddr(to)
        try:
            self._socket.sendto(data, destination)
        except BlockingIOError:
            # The link is slower than the script. Waiting keeps the order and loses nothing.
            self._socket.settimeout(_SEND_PATIENCE)
            try:
                self._socket.sendto(data, destination)
            finally:
                self._socket.setblocking(False)

    def drain(self) -> None:
        """Deliver what has come by now. Answers to what that makes us send must wait their turn."""
        # A delivery may drain again, and must then keep the order.
        outer = self._backlog
        self._backlog = arrived = deque() if outer is None else outer
        try:
            self._read_into(arrived)
            while arrived:
                self.datagram_received(*arrived.popleft())
        finally:
            self._backlog = outer

    def _read_into(self, arrived: deque[tuple[bytes, Any]]) -> None:
        for _ in range(_LONGEST_DRAIN):
            if self.closed:
                return
            try:
                arrived.append(self._socket.recvfrom(_LARGEST_DATAGRAM))
            except BlockingIOError:
                return
            except OSError as error:
                self.error_received(error)

    def release(self) -> None:
        self.deliver = discard
        self._on_release(self)

    def dispose(self) -> None:
        self.closed, self.deliver = True, discard
        if self._endpoint:
            self._endpoint.abort()
        elif not self._is_attaching:
            self._socket.close()

    def close(self) -> None:
        self.dispose()
        if self._socket.fileno() >= 0 and os.name == "posix":
            # The loop closes the descriptor later; an unbound socket under it frees the port now.
            with socket.socket(self._socket.family, socket.SOCK_DGRAM) as unbound:
                unbound.setblocking(False)
                os.dup2(unbound.fileno(), self._socket.fileno(), inheritable=False)


def discard(data: bytes, source: Address) -> None:
    """Where packets go that nobody waits for."""
