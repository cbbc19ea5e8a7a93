"""What the user asked for, as plain data that a trace's header can hold."""

import shlex
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from protest.library import Settings, Typed
from protest.model.errors import UsageError
from protest.world import Faults, parse_deck, parse_rates

DEFAULT_TIMEOUT = 2.0
DEFAULT_LIMIT = 60.0


class RunOptions(Struct, kw_only=True, omit_defaults=True):
    """The options of `protest run`, under the same names. Durations are in seconds."""

    tests: list[str] = []
    target: str | None = None
    listen: str | None = None
    spawn: str | None = None
    against: str | None = None
    capture: str | None = None
    simulate: bool = False
    params: dict[str, str] = {}
    """As typed after `-p NAME=`."""
    sweep: dict[str, list[str]] = {}
    include: list[str] = []
    exclude: list[str] = []
    paths: list[str] = []
    out: str | None = None
    jobs: int | None = None
    seed: int | None = None
    timeout: float = DEFAULT_TIMEOUT
    limit: float | None = None
    patience: float = 1.0
    repeat: int = 1
    disruptive: bool = False
    faults: str | None = None
    deck: str | None = None
    explore: int | None = None

    def settings(self, swept: dict[str, str]) -> Settings:
        return Settings({name: Typed(text) for name, text in (self.params | swept).items()})

    def link_faults(self) -> Faults | None:
        """What the first try of each case meets. Raises UsageError."""
        given = {"--faults": self.faults, "--deck": self.deck, "--explore": self.explore}
        named = [option for option, value in given.items() if value is not None]
        if len(named) > 1:
            raise UsageError(f"{' and '.join(named)} each choose the faults; give one of them")
        try:
            if self.faults is not None:
                return parse_rates(self.faults)
            return parse_deck(self.deck or "") if named else None
        except ValueError as error:
            raise UsageError(f"{named[0]}: {error}") from None

    def with_deck(self, deck: str | None) -> "RunOptions":
        return replace(self, faults=None, deck=deck, explore=None) if deck else self

    def limit_for(self, declared: float | None) -> float:
        return (self.limit or declared or DEFAULT_LIMIT) * self.patience

    def command_for(self, selector: str, params: dict[str, str], seed: int) -> str:
        """The command that runs one case again, with the parameters that it takes."""
        valued: list[tuple[str, Any]] = [
            ("--target", self.target),
            ("--listen", self.listen),
            ("--spawn", self.spawn),
            ("--against", self.against),
            ("--capture", self.capture),
            *(("--path", path) for path in self.paths),
            *(("-p", f"{name}={text}") for name, text in params.items()),
            ("--timeout", self.timeout != DEFAULT_TIMEOUT and f"{self.timeout:g}s"),
            ("--limit", self.limit and f"{self.limit:g}s"),
            ("--patience", self.patience != 1 and f"{self.patience:g}"),
            ("--repeat", self.repeat > 1 and str(self.repeat)),
            ("--faults", self.faults),
            ("--deck", self.deck),
            ("--explore", self.explore and str(self.explore)),
            ("--seed", str(seed)),
        ]
        words = [word for option, value in valued if value for word in (option, value)]
        flags = ["--disruptive"] if self.disruptive else []
        flags += ["--simulate"] if self.simulate else []
        return shlex.join(["protest", "run", selector, *words, *flags])
