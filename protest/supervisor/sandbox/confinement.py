"""The premises of a run that somebody else wrote: its own files, and the allowed addresses."""

import errno
import time
from collections.abc import Callable
from pathlib import Path

from protest.library import Finder
from protest.library.finder import BUNDLED_FORMATS, BUNDLED_SCRIPTS
from protest.model.addresses import Address
from protest.model.errors import EvaluationError, UsageError
from protest.model.medium import Binding, Deliver, Socket
from protest.model.sources import Source
from protest.runner import RunOptions
from protest.runner.premises import Premises
from protest.supervisor.limits import CASE_FILE_BYTES, Limits
from protest.supervisor.reach import Reach
from protest.supervisor.submissions import STORE
from protest.transport import LiveMedium, resolve

_SMALLEST_FILE = 4096
_HOSTS_REMEMBERED = 1024


class ConfinedFinder(Finder):
    """Reads only the working folder, which holds the shipped files, the store and the bundle."""

    def __init__(self, paths: list[str]) -> None:
        super().__init__([*paths, STORE])
        shown_as = Path(), Path(STORE), BUNDLED_SCRIPTS, BUNDLED_FORMATS
        self._roots = {each.resolve(): each for each in shown_as}

    def read(self, path: Path) -> Source:
        """However it was reached, a file is named from its root, not by the worker's folders."""
        resolved = path.resolve()
        for root, shown in self._roots.items():
            if resolved.is_relative_to(root):
                return super().read(shown / resolved.relative_to(root))
        raise UsageError(f"{path} lies outside the files shipped with the run")


class Confinement(Premises):
    def __init__(self, options: RunOptions, reach: Reach, limits: Limits) -> None:
        self.trace_limit = limits.trace_bytes
        self._reach = reach
        self._rate = limits.packets_per_second
        # Two networks keep what they transfer in a scratch folder, which nothing else can see.
        self._has_files = options.against is not None
        self._bytes_written = 0

    def finder(self, options: RunOptions) -> Finder:
        return ConfinedFinder(options.paths)

    def live_medium(self) -> LiveMedium:
        return GuardedMedium(self._reach, self._rate)

    def permit_file(self, bytes_written: int) -> None:
        if not self._has_files:
            raise EvaluationError("files are not allowed on the daemon; use protest run")
        self._bytes_written += max(bytes_written, _SMALLEST_FILE)
        if self._bytes_written > CASE_FILE_BYTES:
            raise EvaluationError(f"the run's files passed the limit of {CASE_FILE_BYTES:,} bytes")


class GuardedMedium(LiveMedium):
    """Every packet goes to an allowed host, at a bounded rate, or to a socket of this run."""

    def __init__(self, reach: Reach, packets_per_second: int) -> None:
        super().__init__()
        self._own: dict[Address, Socket] = {}
        self._reach = reach
        self._allowed: set[str] = set()
        self._gap = 1 / packets_per_second
        self._busy_until = 0.0

    def _is_own(self, address: Address) -> bool:
        # Once a socket is closed, any program may be given its port.
        return not getattr(self._own.get(address), "closed", True)

    def _objection(self, to: Address) -> str:
        if to.host in self._allowed or self._is_own(to):
            return ""
        objection = self._reach.objection_to_target(to.host)
        if not objection and len(self._allowed) < _HOSTS_REMEMBERED:
            self._allowed.add(to.host)
        return objection

    def permit_packet(self, to: Address) -> None:
        if self._is_own(to):
            return
        if objection := self._objection(to):
            raise OSError(errno.EACCES, objection)
        # A second's worth may go at once. Beyond that the run is slowed; no packet is dropped.
        now = time.monotonic()
        self._busy_until = max(self._busy_until, now - 1) + self._gap
        if self._busy_until > now:
            time.sleep(self._busy_until - now)

    def resolve(self, address: Address) -> Address:
        found = super().resolve(address)
        if objection := self._objection(found):
            raise EvaluationError(objection)
        return found

    def open(self, binding: Binding, toward: Address | None, deliver: Deliver) -> Socket:
        # The name is looked up once, so that what is bound is what was checked.
        plain = Binding(binding.host and resolve(Address(binding.host, 0)).host, binding.port)
        if binding != Binding(binding.host, binding.port):
            raise OSError(
                errno.EACCES, "broadcast, interface and tun are not allowed on the daemon"
            )
        if objection := self._reach.objection_to_binding(plain.host, plain.port):
            raise OSError(errno.EACCES, objection)
        socket = super().open(plain, toward, deliver)
        self._own[socket.local()] = socket
        return _GuardedSocket(socket, self.permit_packet)

    def knock(self, target: Address, data: bytes, on_refusal: Callable[[], None]) -> Socket:
        try:
            self.permit_packet(target)
        except OSError:
            return self.open(Binding(), None, lambda data, source: None)
        return super().knock(target, data, on_refusal)


class _GuardedSocket:
    def __init__(self, socket: Socket, permit: Callable[[Address], None]) -> None:
        self._socket = socket
        self._permit = permit

    def local(self) -> Address:
        return self._socket.local()

    def send(self, data: bytes, to: Address) -> None:
        self._permit(to)
        self._socket.send(data, to)

    def drain(self) -> None:
        self._socket.drain()

    def release(self) -> None:
        self._socket.release()

    def close(self) -> None:
        self._socket.close()
