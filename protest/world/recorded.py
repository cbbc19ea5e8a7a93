"""The medium of a recording: its driver sets the clock and brings the packets. Nothing leaves."""

from collections import deque
from collections.abc import Callable, Iterable
from ipaddress import ip_address
from typing import TYPE_CHECKING, Any

from protest.model.addresses import Address
from protest.model.medium import Alarm, Binding, Deliver, Socket

if TYPE_CHECKING:
    from asyncio import Future

_UNRECORDED = Address("127.0.0.1", 0)


class _Inert:
    """A socket that carries nothing, and an alarm that never rings."""

    def __init__(self, address: Address = _UNRECORDED) -> None:
        self._address = address

    def local(self) -> Address:
        return self._address

    def send(self, data: bytes, to: Address) -> None:
        pass

    def close(self) -> None:
        pass

    drain = release = cancel = close


class RecordedMedium:
    """`sockets` are the numbers and addresses that the recording's sockets had, oldest first."""

    def __init__(self, epoch: float, sockets: Iterable[tuple[int, Address]] = ()) -> None:
        self.epoch = epoch
        self.time = 0.0
        self.receivers: dict[int, Deliver] = {}
        """By the number of the recorded socket."""
        self.host_named: Callable[[str, int], str] = lambda name, port: name
        self._sockets = deque(sockets)

    def now(self) -> float:
        return self.time

    def call_at(self, when: float, callback: Callable[[], None]) -> Alarm:
        return _Inert()

    def open(self, binding: Binding, toward: Address | None, deliver: Deliver) -> Socket:
        if not self._sockets:
            return _Inert()
        number, address = self._sockets.popleft()
        self.receivers[number] = deliver
        return _Inert(address)

    def resolve(self, address: Address) -> Address:
        try:
            return Address(str(ip_address(address.host)), address.port)
        except ValueError:
            return Address(self.host_named(*address), address.port)

    async def until(self, done: "Future[Any]") -> None:
        await done
