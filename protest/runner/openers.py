"""Whether a network opens its conversation, found by starting it with nothing attached."""

from math import inf
from typing import Any

from protest.library import Case
from protest.machine import Choices, Machine, Port, Send, Setup
from protest.model.addresses import Address
from protest.model.verdicts import Verdict

_NOWHERE = Address("127.0.0.1", 9)
_PAUSES_SAT_OUT = 10


class NoHost:
    epoch = 0.0

    def local(self, port: Port) -> Address:
        return _NOWHERE

    def resolve(self, address: Address) -> Address:
        return address

    def spawn(self, values: dict[str, Any]) -> bool:
        return False

    def read_file(self, name: str) -> bytes | None:
        return b""

    def write_file(self, name: str, data: bytes) -> None:
        pass


def speaks_first(case: Case) -> bool:
    """Whether it sends before it first waits for a message, and needs none to get there."""
    machine = Machine(Setup(case.name, target=_NOWHERE), NoHost(), Choices(""), None)
    machine.begin(case.network, case.arguments, 0.0)
    for _ in range(_PAUSES_SAT_OUT):
        if any(type(effect) is Send for effect in machine.effects):
            return not machine.endings or machine.endings[-1].outcome.verdict is Verdict.PASS
        if not machine.frames or machine.frame.state.hears or (due := machine.deadline()) == inf:
            break
        machine.tick(due, due)
    return False
