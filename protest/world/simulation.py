"""A network in virtual time: the clock jumps to the next datagram or alarm.

All datagrams share one wire, in order, and each takes a moment on it. So a conversation that
never ends still reaches its `limit`.
"""

import asyncio
import errno
import os
from collections import deque
from collections.abc import Callable
from functools import lru_cache
from heapq import heappop, heappush
from ipaddress import ip_address
from itertools import cycle, islice
from math import inf
from typing import Any, Self

from protest.model.addresses import Address
from protest.model.limits import DATAGRAMS_IN_FLIGHT
from protest.model.medium import Alarm, Binding, Deliver, Socket

_EPOCH = 1_767_225_600.0  # the start of 2026, UTC
_MOMENT_MICROSECONDS = 10
_MOMENT = _MOMENT_MICROSECONDS / 1e6
_FREE_PORTS = range(32768, 61000)
_LARGEST_DATAGRAM = 65507
_EVENTS_PER_TURN = 500
_LOOPBACK_OF = {"0.0.0.0": "127.0.0.1", "::": "::1"}

_Flight = tuple[float, "_Socket", bytes, Address]


class _Alarm:
    __slots__ = ("callback",)

    def __init__(self, callback: Callable[[], None]) -> None:
        self.callback: Callable[[], None] | None = callback

    def cancel(self) -> None:
        self.callback = None


class _Socket:
    __slots__ = ("_medium", "bound", "deliver", "inbound", "source")

    def __init__(self, medium: "SimulatedMedium", bound: Address, deliver: Deliver) -> None:
        self._medium = medium
        self.bound = bound
        self.source = Address(_LOOPBACK_OF.get(bound.host, bound.host), bound.port)
        self.deliver = deliver
        self.inbound: deque[_Flight] = deque()

    def local(self) -> Address:
        return self.source

    def send(self, data: bytes, to: Address) -> None:
        self._medium.carry(data, self.source, to)

    def drain(self) -> None:
        """As on loopback, what has been sent has arrived for whoever looks."""
        for _ in range(len(self.inbound)):
            if self.inbound:
                self.deliver(*self.inbound.popleft()[2:])

    def close(self) -> None:
        self.inbound.clear()
        self._medium.unbind(self)

    # Ports are handed out in turn, which keeps an ended one out of use.
    release = close


class SimulatedMedium:
    """Only one task at a time may be in `until`."""

    def __init__(self) -> None:
        self.epoch = _EPOCH
        self._now = 0.0
        self._alarms: list[tuple[float, int, _Alarm]] = []
        self._alarms_set = 0
        self._wire: deque[_Flight] = deque()
        self._sockets: dict[Address, _Socket] = {}
        self._ports = cycle(_FREE_PORTS)

    def now(self) -> float:
        return self._now

    def call_at(self, when: float, callback: Callable[[], None]) -> Alarm:
        self._alarms_set += 1
        alarm = _Alarm(callback)
        heappush(self._alarms, (max(when, self._now + _MOMENT), self._alarms_set, alarm))
        return alarm

    def resolve(self, address: Address) -> Address:
        return Address(_numeric(address.host), address.port)

    def open(self, binding: Binding, toward: Address | None, deliver: Deliver) -> Socket:
        host = "::" if toward and ":" in toward.host else "0.0.0.0"
        if binding.host:
            host = _numeric(binding.host)
        elif not (binding.broadcast or binding.interface):
            host = _LOOPBACK_OF[host]
        for port in [binding.port] if binding.port else islice(self._ports, len(_FREE_PORTS)):
            if (bound := Address(host, port)) not in self._sockets:
                socket = self._sockets[bound] = _Socket(self, bound, deliver)
                return socket
        raise _error(errno.EADDRINUSE)

    def unbind(self, socket: _Socket) -> None:
        if self._sockets.get(socket.bound) is socket:
            del self._sockets[socket.bound]

    def carry(self, data: bytes, source: Address, to: Address) -> None:
        if len(data) > _LARGEST_DATAGRAM:
            raise _error(errno.EMSGSIZE)
        sockets, wire = self._sockets, self._wire
        socket = sockets.get(to) or sockets.get(
            Address("::" if ":" in to.host else "0.0.0.0", to.port)
        )
        if socket and len(wire) < DATAGRAMS_IN_FLIGHT:
            leaves = wire[-1][0] if wire else self._now
            flight = int(leaves * 1e6 + _MOMENT_MICROSECONDS + 0.5) / 1e6, socket, data, source
            wire.append(flight)
            socket.inbound.append(flight)

    async def until(self, done: "asyncio.Future[Any]") -> None:
        while not self._advance(done.done):
            await asyncio.sleep(0)  # for signals, progress and the record

    def _advance(self, is_done: Callable[[], bool]) -> bool:
        wire, alarms = self._wire, self._alarms
        for _ in range(_EVENTS_PER_TURN):
            if is_done():
                return True
            if wire and wire[0][0] <= (alarms[0][0] if alarms else inf):
                self._now, socket, data, source = flight = wire.popleft()
                if socket.inbound and socket.inbound[0] is flight:  # else drained or closed
                    socket.inbound.popleft()
                    socket.deliver(data, source)
            else:
                when, _, alarm = heappop(alarms)
                if alarm.callback:
                    self._now = when
                    alarm.callback()
        return False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """There is nothing to close."""


@lru_cache(maxsize=1024)
def _numeric(host: str) -> str:
    try:
        return "127.0.0.1" if host.lower() == "localhost" else str(ip_address(host))
    except ValueError:
        raise OSError(errno.EINVAL, "a simulation knows no name but localhost") from None


def _error(number: int) -> OSError:
    return OSError(number, os.strerror(number))
