"""The interpreter.

It does no I/O: it is handed an event and the time, and hands back effects, trace events and its
next deadline. Its whole state is a stack of frames. `Machine` is built up in layers, a file each:
`Actions` (statements that do not wait), `Stack` (push, pop and endings), `Waits` (choosing an arc).
"""

from protest.machine.builtins import Choices, Host
from protest.machine.effects import Close, Open, Release, Send
from protest.machine.endings import Ending, Outcome
from protest.machine.frames import Exit, Port, Setup
from protest.machine.machine import Machine

__all__ = [
    "Choices",
    "Close",
    "Ending",
    "Exit",
    "Host",
    "Machine",
    "Open",
    "Outcome",
    "Port",
    "Release",
    "Send",
    "Setup",
]
