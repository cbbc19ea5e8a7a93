"""From the options to the cases to run. What can be found wrong early is found here."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import product
from math import prod

from msgspec import Struct
from msgspec.structs import replace

from protest.language import Network
from protest.library import Case, Finder, Library, collect_cases, network_arguments
from protest.library.observers import suited
from protest.model.addresses import Address, parse_address, parse_port
from protest.model.errors import UsageError
from protest.model.limits import CASES
from protest.runner.options import RunOptions
from protest.transport import resolve


class Planned(Struct):
    """A case with all that it runs with. `rank` is its place in the results."""

    rank: int
    name: str
    case: Case
    alive: Case | None
    against: Case | None
    params: dict[str, str]
    """Those of the user's parameters that its scripts take."""
    round: int = 1

    @property
    def network(self) -> Network:
        return self.case.network

    @property
    def seed_name(self) -> str:
        """What its choices depend on beside the seed; the same however the case was selected."""
        return f"{self.network.name}[{self.case.name.partition('[')[2]} {self.round}"

    def has_fixed_port(self) -> bool:
        return any(each.network.has_fixed_port for each in (self.case, self.against) if each)


def plan(options: RunOptions, finder: Finder) -> list[Planned]:
    combinations = prod(map(len, options.sweep.values()))
    if combinations * options.repeat > CASES:
        raise UsageError(f"--sweep and --repeat make more than the limit of {CASES:,} cases")
    planned: list[Planned] = []
    for values in product(*options.sweep.values()):
        swept = dict(zip(options.sweep, values, strict=True))
        for each in _plan_once(options, finder, swept):
            for round in range(1, options.repeat + 1):
                name = f"{each.name} #{round}" if options.repeat > 1 else each.name
                planned.append(replace(each, rank=len(planned), name=name, round=round))
            if len(planned) > CASES:
                raise UsageError(f"this selects more than the limit of {CASES:,} cases")
    if not planned:
        raise UsageError("-k and --exclude leave no case to run; see: protest list")
    return planned


def _plan_once(options: RunOptions, finder: Finder, swept: dict[str, str]) -> Iterator[Planned]:
    settings = options.settings(swept)
    library = Library(finder, settings)
    cases = collect_cases(library, options.tests)
    if not cases:
        raise UsageError(f"there is no test in {' '.join(options.tests)}")
    cases = suited(cases, to_capture=options.capture is not None)
    against = None
    if options.against:
        needs_all = not any(case.network.calls("spawn") for case in cases)
        against = network_arguments(library, library.network(options.against), required=needs_all)
    probes: dict[Network | None, Case | None] = {None: None}
    for case in cases:
        if (alive := case.network.module.networks.get("alive")) not in probes and alive:
            probes[alive] = network_arguments(library, alive)
    settings.require_all_taken()
    label = f"[{','.join(f'{name}={text}' for name, text in swept.items())}]" if swept else ""
    for case in (case for case in cases if is_chosen(case.name + label, options)):
        probe = probes[case.network.module.networks.get("alive")]
        takers = [each.network for each in (case, probe, against) if each]
        params = settings.taken_by(takers)
        yield Planned(0, case.name + label, case, probe, against, params)


def is_chosen(name: str, options: RunOptions) -> bool:
    def matches(pattern: str) -> bool:
        # Brackets are part of case names, so they stand for themselves.
        return fnmatchcase(name.lower(), f"*{pattern.lower().replace('[', '[[]')}*")

    included = not options.include or any(map(matches, options.include))
    return included and not any(map(matches, options.exclude))


def address_option(option: str, text: str, networks: list[Network]) -> Address:
    """The address after `--target` or `--listen`. A bare `--listen PORT` means loopback."""
    ports = {each.module.format.default_port for each in networks if each.module.format}
    try:
        if text.strip().lstrip(":").isdecimal() and "::" not in text:
            if option == "--target":
                raise ValueError(f"{text!r} names no host; write HOST:PORT")
            return Address("127.0.0.1", parse_port(text.strip().lstrip(":")))
        address = parse_address(text, ports.pop() if len(ports) == 1 else None)
        if option == "--target" and not address.port:
            raise ValueError("port 0 cannot be reached")
        found = resolve(address)
    except ValueError as error:
        raise UsageError(f"{option}: {error}") from None
    except OSError as error:
        raise UsageError(
            f"{option}: cannot find the host {address.host!r}: {error.strerror}"
        ) from None
    # The kernel takes the unspecified address for this machine, which answers from loopback.
    local = {"0.0.0.0": "127.0.0.1", "::": "::1"} if option == "--target" else {}
    return Address(local.get(found.host, found.host), found.port)
