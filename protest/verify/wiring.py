"""A system with values for its parameters: the parties' arguments, their addresses, the links."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from protest.expressions import EVALUATION_FAULTS, explain_fault, show
from protest.language import BUDGET, syntax
from protest.language.syntax import DEFAULT_PORT
from protest.language.systems import Reading, System, ports_of
from protest.model.addresses import Address
from protest.model.errors import EvaluationError, SourceError, UsageError, Violation

_HOST = "127.0.0.1"
_FIRST_PORT, _PORTS_OF_A_PARTY = 10_000, 100
_CAPACITY, _CAPACITY_WITH_DELAY = 16, 4  # with `delay`, timers fill whatever room there is


class Link(NamedTuple):
    ends: tuple[tuple[str, str | None], ...]
    lose: bool
    duplicate: bool
    reorder: bool
    delay: bool
    capacity: int
    budget: int | None

    @property
    def name(self) -> str:
        return "link " + ", ".join(
            f"{party}.{port}" if port else party for party, port in self.ends
        )

    def __str__(self) -> str:
        options = [
            flag for flag in ("lose", "duplicate", "reorder", "delay") if getattr(self, flag)
        ]
        options.append(f"capacity {self.capacity}")
        options += [] if self.budget is None else [f"budget {self.budget}"]
        return f"{self.name}: {', '.join(options)}"


class Lane(NamedTuple):
    """The messages on their way over one link to one port."""

    link: int
    party: str
    port: str


class Route(NamedTuple):
    lane: int
    source: Address
    to: Address


class Wiring:
    """`setting` gives the value of a parameter, from its name and its default."""

    def __init__(self, system: System, setting: Callable[[str, Any], Any]) -> None:
        self.system = system
        self.values: dict[str, Any] = {}
        for name, default in system.defaults.items():
            self.values[name] = setting(name, self._value(default) if default else None)
            if default is None and self.values[name] is None:
                raise UsageError(f"{system.name} needs a value for '{name}': add -p {name}=VALUE")
        self.parameters = dict(self.values)
        self._ports = {name: ports_of(network) for name, network in system.parties.items()}
        self.addresses = {
            (party, port): Address(_HOST, _FIRST_PORT + _PORTS_OF_A_PARTY * number + index)
            for number, (party, ports) in enumerate(self._ports.items())
            for index, port in enumerate(ports)
        }
        self.owners = {address: end for end, address in self.addresses.items()}
        self.values |= {party: self.addresses[party, DEFAULT_PORT] for party in system.parties}
        for name, reading in system.values.items():
            self.values[name] = self._value(reading)
        self.arguments = {party: self._all(each) for party, each in system.arguments.items()}
        self.patient = {name.text for name in system.syntax.patient}
        self.links = [*map(self._link, system.syntax.links, system.links)]
        self.lanes = [
            Lane(index, party, port)
            for index, link in enumerate(self.links)
            for party, named in link.ends
            for port in ([named] if named else self._ports[party])
        ]
        self.route = cache(self._route)
        self.abstract: Wiring | None = None
        if system.abstract:
            given = self._all(system.abstract_arguments)
            self.abstract = Wiring(system.abstract, given.get)

    def _value(self, reading: Reading) -> Any:
        BUDGET.renew()
        try:
            return reading.evaluate(self.values)
        except (*EVALUATION_FAULTS, Violation) as error:
            raise _mistake(reading, explain_fault(error)) from None

    def _all(self, readings: dict[str, Reading]) -> dict[str, Any]:
        return {name: self._value(reading) for name, reading in readings.items()}

    def _link(self, written: syntax.Link, options: dict[str, Reading | None]) -> Link:
        def flag(name: str) -> bool:
            reading = options.get(name)
            return bool(self._value(reading)) if reading else name in options

        def number(name: str, least: int) -> int | None:
            reading = options.get(name)
            value = self._value(reading) if reading else None
            if reading and value is not None and not (type(value) is int and least <= value < 1e6):
                wanted = f"a whole number from {least} to 999,999"
                raise _mistake(reading, f"a {name} is {wanted}, not {show(value)}")
            return value

        ends = tuple((party.text, port.text if port else None) for party, port in written.ends)
        capacity = number("capacity", 1) or (_CAPACITY_WITH_DELAY if flag("delay") else _CAPACITY)
        faults = flag("lose"), flag("duplicate"), flag("reorder"), flag("delay")
        return Link(ends, *faults, capacity, number("budget", 0))

    def _ways(self, party: str, port: str) -> list[tuple[int, str, str | None]]:
        """The links that serve a port, each with its far end. Those that name the port go first."""
        return [
            (index, *far)
            for wanted in (port, None)
            for index, link in enumerate(self.links)
            for near, far in (link.ends, link.ends[::-1])
            if near == (party, wanted)
        ]

    def target_of(self, party: str) -> Address:
        """What `target` is: the far end of the party's first link."""
        _, other, port = next(iter(self._ways(party, DEFAULT_PORT)), (0, party, None))
        return self.addresses[other, port or DEFAULT_PORT]

    def _route(self, party: str, port: str, to: Address | None) -> Route:
        """Where a message goes. Raises EvaluationError if no one link carries it."""
        ways, wanted = self._ways(party, port), None
        if to is None:
            named = [way for way in ways if (party, port) in self.links[way[0]].ends]
            ways = named or [way for way in ways if way[1] == port] or ways
            if len({other for _, other, _ in ways}) > 1:
                raise EvaluationError(
                    f"{party} has several links, so it is unclear where this goes; send it 'to' "
                    f"a party, or name the port in a link: link {party}.{port}, {ways[0][1]}"
                )
        elif to in self.owners:
            other, wanted = self.owners[to]
            ways = [way for way in ways if way[1] == other]
            ways = [way for way in ways if way[2] in (wanted, None)] or ways
        else:
            raise EvaluationError(f"no party of this system has the address {to}")
        if not ways:
            there = f" to {self.owners[to][0]}" if to else ""
            raise EvaluationError(f"no link leads from port {port} of {party}{there}")
        link, other, far_port = ways[0]
        if far_port is None:
            by_name = wanted in (None, DEFAULT_PORT) and party in self._ports[other]
            far_port = party if by_name else wanted or DEFAULT_PORT
        lane = self.lanes.index(Lane(link, other, far_port))
        return Route(lane, self.addresses[party, port], self.addresses[other, far_port])

    def bounds(self) -> list[str]:
        """What a result holds for."""
        values, pending = dict(self.parameters), [self.system.module]
        for module in pending:
            pending += [each for each in module.imports if each not in pending]
            for name in (each.name.text for each in module.parameters):
                values.setdefault(name, module.namespace[f"global_{name}"])
        bounds = [f"{name} = {show(value, 80)}" for name, value in values.items()]
        patient = [f"patient {', '.join(sorted(self.patient))}"] if self.patient else []
        return [*bounds, *map(str, self.links), *patient]


def _mistake(reading: Reading, message: str) -> SourceError:
    return SourceError(reading.expression.problem(reading.expression.tree, message))
