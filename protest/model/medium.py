"""What a driver needs from the world: a clock and sockets, whether real, simulated or recorded."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

from msgspec import Struct

from protest.model.addresses import Address

if TYPE_CHECKING:
    from asyncio import Future

Deliver = Callable[[bytes, Address], None]


class Binding(Struct, frozen=True):
    """The options of a port. An empty host is chosen to suit the target; port 0 is any free one."""

    host: str = ""
    port: int = 0
    broadcast: bool = False
    interface: str = ""
    tun: str = ""


class Socket(Protocol):
    def local(self) -> Address: ...

    def send(self, data: bytes, to: Address) -> None:
        """Raises OSError."""

    def drain(self) -> None:
        """Deliver now whatever has arrived."""

    def release(self) -> None:
        """Stop delivering, but keep the address out of use for a while."""

    def close(self) -> None:
        """Give up the address at once. `release` must follow."""


class Alarm(Protocol):
    def cancel(self) -> None: ...


class Medium(Protocol):
    epoch: float
    """The Unix time at which `now` is 0."""

    def now(self) -> float: ...

    def call_at(self, when: float, callback: Callable[[], None]) -> Alarm:
        """The callback may come a little early; it must look at the clock."""

    def open(self, binding: Binding, toward: Address | None, deliver: Deliver) -> Socket:
        """Raises OSError."""

    def resolve(self, address: Address) -> Address:
        """The numeric form of an address. Raises OSError."""

    async def until(self, done: "Future[Any]") -> None:
        """Let time pass until `done` is."""
