"""A medium whose datagrams cross a faulty link, on top of any other medium."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from protest.model.addresses import Address
from protest.model.medium import Alarm, Binding, Deliver, Medium, Socket
from protest.world.links import Link, Transit

if TYPE_CHECKING:
    from asyncio import Future

_LARGEST_DATAGRAM = 65507
_RELEASE_RETRY = 0.1


class FaultySocket:
    """Set `inner`, and have it deliver to `arrive`."""

    inner: Socket

    def __init__(self, medium: "FaultyMedium", deliver: Deliver | None) -> None:
        self.deliver = deliver
        self.pending = 0
        self.has_fixed_port = False
        self._medium = medium
        self._last_link: Link | None = None
        self._has_ended = False

    def local(self) -> Address:
        return self.inner.local()

    def send(self, data: bytes, to: Address) -> None:
        if len(data) > _LARGEST_DATAGRAM:
            self.inner.send(data, to)  # for its error, which no fault may hide
            return
        self._last_link = self._medium.link_to(to)
        self._last_link.carry(Transit(self, True, data, to))

    def arrive(self, data: bytes, source: Address) -> None:
        if self.deliver:
            self._medium.link_to(source).carry(Transit(self, False, data, source))

    def forward(self, transit: Transit) -> None:
        if not transit.outbound:
            if self.deliver:
                self.deliver(transit.data, transit.peer)
        elif not self._has_ended:
            # Nobody is left to tell if a datagram that was held cannot leave.
            with suppress(*([OSError] if self.pending else [])):
                self.inner.send(transit.data, transit.peer)

    def drain(self) -> None:
        self.inner.drain()

    def close(self) -> None:
        self._end()
        self.inner.close()

    def release(self) -> None:
        self.deliver = None
        if self.pending and not (self.has_fixed_port or self._has_ended):
            self._medium.releasing.add(self)
            self._medium.call_at(self._medium.now() + _RELEASE_RETRY, self._release_again)
        else:
            self.release_now()

    def _release_again(self) -> None:
        if self in self._medium.releasing:
            self.release()

    def release_now(self) -> None:
        self._medium.releasing.discard(self)
        self._end()
        self.inner.release()

    def _end(self) -> None:
        """What was sent from this address must leave while we have it."""
        if self.pending and self._last_link:
            self._last_link.flush(outbound=True)
        self.deliver, self._has_ended = None, True


class FaultyMedium:
    """`link_to` gives the link that leads to a peer."""

    def __init__(self, inner: Medium, link_to: Callable[[Address], Link]) -> None:
        self.epoch = inner.epoch
        self.link_to = link_to
        self.releasing: set[FaultySocket] = set()
        """Sockets that have been released, but still have datagrams on the link."""
        self._inner = inner

    def now(self) -> float:
        return self._inner.now()

    def call_at(self, when: float, callback: Callable[[], None]) -> Alarm:
        return self._inner.call_at(when, callback)

    def resolve(self, address: Address) -> Address:
        return self._inner.resolve(address)

    async def until(self, done: "Future[Any]") -> None:
        await self._inner.until(done)

    def open(self, binding: Binding, toward: Address | None, deliver: Deliver) -> Socket:
        socket = FaultySocket(self, deliver)
        socket.has_fixed_port = bool(binding.port or binding.tun)
        socket.inner = self._inner.open(binding, toward, socket.arrive)
        return socket

    def stop(self) -> None:
        for socket in [*self.releasing]:
            socket.release_now()
