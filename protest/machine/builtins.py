"""The built-in functions of a running network, and what they need from outside.

Generated code passes each its line first, so that the trace can say where a choice was made.
"""

from functools import cached_property
from random import Random
from typing import TYPE_CHECKING, Any, Protocol

from protest.expressions import show
from protest.expressions.display import kind_of
from protest.expressions.operators import check_size
from protest.machine.frames import Port
from protest.model.addresses import Address
from protest.model.errors import EvaluationError
from protest.model.events import Choice

if TYPE_CHECKING:
    from protest.machine.actions import Actions

_LONGEST_LOGGED_BYTES = 1024


class Host(Protocol):
    """What the driver supplies. A refusal is an EvaluationError."""

    @property
    def epoch(self) -> float: ...

    def local(self, port: Port) -> Address: ...

    def resolve(self, address: Address) -> Address: ...

    def spawn(self, values: dict[str, Any]) -> bool:
        """Whether it started a client, which will report its exit."""

    def read_file(self, name: str) -> bytes | None: ...

    def write_file(self, name: str, data: bytes) -> None: ...


class Choices:
    """The one source of randomness. `salt` tells apart the names of runs that share a seed."""

    def __init__(self, seed: str, salt: str = "") -> None:
        self.seed = seed
        self.salt = salt
        self._serials = 0

    @cached_property
    def _random(self) -> Random:
        return Random(self.seed)

    @cached_property
    def _names(self) -> Random:
        return Random(f"{self.seed} {self.salt}")

    def pick(self, count: int) -> int:
        """Which of `count` ways to go, in `choose` and `state X any:`."""
        return self._random.randrange(count)

    def integer(self, low: int, high: int) -> int:
        return self._random.randint(low, high)

    def serial(self) -> int:
        self._serials = self._serials + 1 if self._serials else self.integer(1, 0xFFFF)
        return self._serials

    def octets(self, count: int) -> bytes:
        return self._random.randbytes(count)

    def name(self) -> str:
        return f"protest-{self._names.getrandbits(48):012x}"


class Builtins:
    __slots__ = ("_machine",)

    def __init__(self, machine: "Actions") -> None:
        self._machine = machine

    def _chosen(self, line: int, function: str, value: Any) -> Any:
        machine = self._machine
        if machine.events is not None:
            if isinstance(value, bytes) and len(value) <= _LONGEST_LOGGED_BYTES:
                logged: Any = value.hex()
            else:
                logged = value if type(value) in (int, bool) else show(value)
            machine.log(Choice, machine.frame.network.site(line), function, logged)
        return value

    def choose(self, line: int, /, *options: Any) -> Any:
        if not options:
            raise EvaluationError("choose() needs something to choose from")
        return self._chosen(line, "choose", options[self._machine.choices.pick(len(options))])

    def random_int(self, line: int, low: int, high: int, /) -> Any:
        if not (isinstance(low, int) and isinstance(high, int) and low <= high):
            raise EvaluationError(f"no whole number lies from {show(low)} to {show(high)}")
        return self._chosen(line, "random_int", self._machine.choices.integer(low, high))

    def random_bytes(self, line: int, count: int, /) -> Any:
        check_size(b"", count)
        return self._chosen(line, "random_bytes", self._machine.choices.octets(count))

    def serial_number(self, line: int, /) -> Any:
        """One more at each call in a case, from a random start: for ids that must not repeat."""
        return self._chosen(line, "serial_number", self._machine.choices.serial())

    def fresh_name(self, line: int, /) -> Any:
        return self._chosen(line, "fresh_name", self._machine.choices.name())

    def now(self, line: int, /) -> float:
        return self._machine.now

    def unix_time(self, line: int, moment: float | None = None, /) -> float:
        return self._machine.host.epoch + (self._machine.now if moment is None else moment)

    def local(self, line: int, port: str = "peer", /) -> Address:
        return self._machine.host.local(self._machine.frame.ports[port])

    def spawn(self, line: int, /, **values: Any) -> bool:
        self._machine.expect_new_client()
        return self._machine.host.spawn(values)

    def read_file(self, line: int, name: str, /) -> bytes | None:
        return self._machine.host.read_file(_file_name(name))

    def write_file(self, line: int, name: str, data: bytes | str, /) -> None:
        if not isinstance(data, bytes | str):
            raise EvaluationError(f"a file holds bytes or text, not {kind_of(data)}")
        content = data.encode() if isinstance(data, str) else data
        self._machine.host.write_file(_file_name(name), content)


def _file_name(name: Any) -> str:
    if not isinstance(name, str) or name in ("", ".", "..") or "/" in name or "\\" in name:
        raise EvaluationError(f"{show(name)} is not the name of a file in the case's own folder")
    return name
