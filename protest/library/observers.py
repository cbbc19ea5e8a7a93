"""What makes a test an observer: the ports `client` and `server`, and its script's `opens(m)`."""

from protest.expressions import parse_expression
from protest.language import Network
from protest.library.cases import Case, evaluate_early
from protest.model.errors import UsageError
from protest.model.messages import Message
from protest.model.sources import Source

CLIENT, SERVER = "client", "server"
_CALL = "opens(message)"


def is_observer(network: Network) -> bool:
    module, ports = network.module, {port.name.text for port in network.syntax.ports}
    return {CLIENT, SERVER} <= ports and "opens" in module.definitions and bool(module.format)


def suited(cases: list[Case], *, to_capture: bool) -> list[Case]:
    """A folder may hold both observers and other tests. Raises UsageError if none suits."""
    if found := [case for case in cases if is_observer(case.network) == to_capture]:
        return found
    if to_capture:
        raise UsageError(
            f"--capture takes an observer, such as tftp.observer, and {cases[0].name} is none: "
            f"that needs a format, the ports {CLIENT} and {SERVER}, and 'def opens(m) = ...'"
        )
    raise UsageError(f"{cases[0].name} is an observer; run it with --capture FILE")


class Opening:
    """Which messages open a conversation, by the word of an observer's script."""

    def __init__(self, observer: Network) -> None:
        assert observer.module.format is not None
        self.format = observer.module.format
        self._observer = observer
        self._call = parse_expression(_CALL, Source(observer.file, _CALL), 0)

    def holds(self, message: Message) -> bool:
        return bool(evaluate_early(self._observer, self._call, {"message": message}, bool))
