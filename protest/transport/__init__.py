"""Message I/O: real UDP sockets and the real clock."""

from protest.transport.live import LiveMedium, run_in_event_loop
from protest.transport.udp import is_loopback, resolve

__all__ = ["LiveMedium", "is_loopback", "resolve", "run_in_event_loop"]
