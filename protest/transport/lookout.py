"""Staying awake for an answer that is only microseconds away.

Going to sleep and being woken costs more, in time and often in CPU, than a target on the same
machine takes to answer. The event loop still reads the packet; this only delays its sleep.
"""

import select
import socket
from collections.abc import Callable, Sequence
from time import perf_counter

_PATIENCE = 30e-6
_LONGEST_REST = 1000
"""Answers that are not waited for after a row of misses, so that a slower target costs little."""


class Lookout:
    """One serves all sockets of a loop, and waits only while one conversation has the loop."""

    __slots__ = ("_last_rest", "_poll", "_rest", "_socket")

    def __init__(self) -> None:
        self._socket: socket.socket | None = None
        self._poll: Callable[[int], Sequence[object]] | None = None
        self._rest = self._last_rest = 0

    def await_answer(self, sock: socket.socket) -> None:
        if sock is not self._socket:
            self._socket, self._poll = sock, None
        elif self._rest:
            self._rest -= 1
        elif poll := self._poll or self._watch(sock):
            deadline = perf_counter() + _PATIENCE
            while not poll(0):
                if perf_counter() > deadline:
                    self._rest = self._last_rest = min(2 * self._last_rest + 1, _LONGEST_REST)
                    return
            self._last_rest //= 2

    def _watch(self, sock: socket.socket) -> Callable[[int], Sequence[object]] | None:
        if hasattr(select, "poll"):
            watcher = select.poll()
            watcher.register(sock, select.POLLIN)
            self._poll = watcher.poll
        return self._poll
