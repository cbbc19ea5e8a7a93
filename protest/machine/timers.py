"""The running timers of one machine, in the order in which they will expire."""

from heapq import heapify, heappop, heappush
from math import inf
from typing import Any

from msgspec import Struct

from protest.language.program import Arc
from protest.machine.frames import Frame

_STALE_ENTRIES_KEPT = 64


class Timer(Struct, eq=False):
    frame: Frame
    name: str | Arc
    key: Any
    started: float
    running: bool = True


class Timers:
    """A frame knows its own timers by name and key. A stopped one stays in the heap for a while."""

    __slots__ = ("_running", "_started", "heap")

    def __init__(self) -> None:
        self.heap: list[tuple[float, int, Timer]] = []
        self._started = 0
        self._running = 0

    def start(self, frame: Frame, name: str | Arc, key: Any, now: float, seconds: float) -> None:
        self.stop(frame, name, key)
        timer = frame.timers.setdefault(name, {})[key] = Timer(frame, name, key, now)
        self._started += 1
        self._running += 1
        if len(self.heap) > 2 * self._running + _STALE_ENTRIES_KEPT:
            self.heap[:] = [entry for entry in self.heap if entry[2].running]
            heapify(self.heap)
        heappush(self.heap, (now + seconds, self._started, timer))

    def stop(self, frame: Frame, name: str | Arc, key: Any) -> None:
        if (expired := frame.expired.get(name)) and key in expired:
            del expired[key]
        elif (running := frame.timers.get(name)) and (timer := running.pop(key, None)):
            timer.running = False
            self._running -= 1

    def stop_all(self, frame: Frame, name: str | Arc) -> None:
        for key in [*frame.timers.get(name, ())]:
            self.stop(frame, name, key)
        frame.expired.pop(name, None)

    def expire(self, timer: Timer) -> None:
        """From now on an arc can take it."""
        self.stop(timer.frame, timer.name, timer.key)
        timer.frame.expired.setdefault(timer.name, {})[timer.key] = None

    def earliest(self) -> tuple[float, Timer | None]:
        heap = self.heap
        while heap and not heap[0][2].running:
            heappop(heap)
        return (heap[0][0], heap[0][2]) if heap else (inf, None)

    def postpone(self, started: float, seconds: float) -> None:
        self.heap[:] = [
            (deadline + seconds * (timer.started == started), order, timer)
            for deadline, order, timer in self.heap
        ]
        heapify(self.heap)
