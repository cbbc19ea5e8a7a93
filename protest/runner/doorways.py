"""A socket that others open conversations on. It outlives the parties that answer there."""

from collections import deque

from protest.model.addresses import Address
from protest.model.errors import UsageError
from protest.model.medium import Binding, Deliver, Medium

_BACKLOG = 1000


class Doorway:
    """While nobody attends it, packets wait: a client may start before its case does."""

    def __init__(self, medium: Medium, address: Address) -> None:
        self._backlog: deque[tuple[bytes, Address]] = deque(maxlen=_BACKLOG)
        self._attendant: Deliver | None = None
        try:
            self.socket = medium.open(Binding(*address), None, self._arrive)
        except OSError as error:
            raise UsageError(f"--listen: cannot bind {address}: {error.strerror}") from None
        self.address = self.socket.local()

    def _arrive(self, data: bytes, source: Address) -> None:
        if self._attendant:
            self._attendant(data, source)
        else:
            self._backlog.append((data, source))

    def attend(self, attendant: Deliver | None) -> None:
        self._attendant = attendant
        while self._attendant and self._backlog:
            self._attendant(*self._backlog.popleft())

    def clear(self) -> None:
        """Drop what an earlier client left behind."""
        attendant, self._attendant = self._attendant, None
        self.socket.drain()
        self._backlog.clear()
        self._attendant = attendant
