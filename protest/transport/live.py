"""The real medium: the event loop, its clock, and the sockets of one run."""

import asyncio
import os
import sys
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, Self, TypeVar

from protest.model.addresses import Address
from protest.model.medium import Alarm, Binding, Deliver, Socket
from protest.transport.lookout import Lookout
from protest.transport.udp import UdpSocket, bound_socket, discard, resolve

if TYPE_CHECKING:
    from protest.transport.tun import TunDevice

_ENDED_SOCKETS_KEPT = 256
_ENDED_SOCKETS_KEPT_AT_MOST = 4096
_Result = TypeVar("_Result")


def run_in_event_loop(main: Coroutine[Any, Any, _Result]) -> _Result:
    if sys.platform == "win32":
        return asyncio.run(main)
    import resource

    import uvloop

    # Each case holds a socket or two, and the usual soft limit is 1,024 files.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    return uvloop.run(main)


class LiveMedium:
    """Ended sockets stay bound for a while, so that a late packet cannot reach the next case."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._zero = time.monotonic_ns()
        self.epoch = time.time()
        self._in_use: dict[UdpSocket, Binding] = {}
        self._ended: dict[UdpSocket, Binding] = {}
        self._ended_kept = _ENDED_SOCKETS_KEPT
        self._devices: dict[str, TunDevice] = {}
        self.late_answers: dict[Address, float] = {}
        """When each target last sent to a socket that had been aimed at it, and has ended."""
        self._lookout = Lookout()
        self._resolve = lru_cache(maxsize=1024)(resolve)

    def keep_more_sockets(self) -> None:
        """For a run that abandons many conversations, whose peers go on retransmitting."""
        room = os.sysconf("SC_OPEN_MAX") // 4 if hasattr(os, "sysconf") else 0
        self._ended_kept = max(_ENDED_SOCKETS_KEPT, min(room, _ENDED_SOCKETS_KEPT_AT_MOST))

    def now(self) -> float:
        # Not the loop's clock: uvloop's counts whole milliseconds.
        return (time.monotonic_ns() - self._zero) / 1e9

    def call_at(self, when: float, callback: Callable[[], None]) -> Alarm:
        return self._loop.call_later(when - self.now(), callback)

    async def until(self, done: "asyncio.Future[Any]") -> None:
        await asyncio.shield(done)

    def resolve(self, address: Address) -> Address:
        return self._resolve(address)

    def open(self, binding: Binding, toward: Address | None, deliver: Deliver) -> Socket:
        if binding.tun:
            return self._device(binding.tun).open(binding, toward, deliver)
        if binding.port:
            for ended in [each for each in self._ended if each.local().port == binding.port]:
                if self._ended.pop(ended) == binding:
                    ended.drain()
                    ended.deliver, self._in_use[ended] = deliver, binding
                    return ended
                ended.close()
        sock = bound_socket(binding, toward)
        opened = UdpSocket(sock, toward, deliver, self._retire, self._lookout)
        self._in_use[opened] = binding
        return opened

    def _device(self, name: str) -> "TunDevice":
        from protest.transport.tun import TunDevice

        if name not in self._devices:
            self._devices[name] = TunDevice(name)
        return self._devices[name]

    def _retire(self, ended: UdpSocket) -> None:
        binding = self._in_use.pop(ended)
        if not ended.closed:
            self._ended[ended], ended.deliver = binding, partial(self._note_late, ended.toward)
        if len(self._ended) > self._ended_kept:
            oldest = next(iter(self._ended))
            del self._ended[oldest]
            oldest.dispose()

    def _note_late(self, toward: Address | None, data: bytes, source: Address) -> None:
        if source == toward:
            self.late_answers[source] = self.now()

    def knock(self, target: Address, data: bytes, on_refusal: Callable[[], None]) -> Socket:
        """Send from a connected socket, the only kind that hears of an ICMP port unreachable."""
        sock = bound_socket(Binding(), target)
        opened = UdpSocket(sock, target, discard, self._retire, self._lookout)
        opened.on_refusal, self._in_use[opened] = on_refusal, Binding()
        with suppress(OSError):
            sock.connect(target)
            sock.send(data)
        return opened

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for each in (*self._in_use, *self._ended):
            each.dispose()
        for device in self._devices.values():
            device.dispose()
