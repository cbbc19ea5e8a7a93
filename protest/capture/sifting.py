"""Which datagrams of a capture are a format's, among those of other protocols."""

from collections.abc import Collection, Iterable, Iterator

from protest.capture.datagrams import Datagram
from protest.codec import Format
from protest.model.addresses import Address
from protest.model.messages import Malformed, Message

_ADDRESSES_REMEMBERED = 10_000


class Sieve:
    """Passes what decodes. A malformed datagram passes if it is on the protocol's port, or if one
    of its addresses has had more messages that decode than ones that do not. Ports are reused, so
    that does not count where it turns to a new peer with the opposite record."""

    def __init__(self, format: Format, ports: Collection[int] = ()) -> None:
        self.passed = self.malformed = self.foreign = 0
        self._format = format
        self._ports = frozenset(ports)

    def __call__(self, datagrams: Iterable[Datagram]) -> Iterator[tuple[Datagram, Message]]:
        decode, ports = self._format.decode, self._ports
        own_ports = ports or {self._format.default_port}
        credit: dict[Address, int] = {}
        peers: dict[Address, Address] = {}
        for datagram in datagrams:
            source, destination = datagram.source, datagram.destination
            if datagram.is_cut or (ports and not {source[1], destination[1]} & ports):
                continue
            message = decode(datagram.data)
            if len(credit) > _ADDRESSES_REMEMBERED:
                credit.clear()
                peers.clear()
            ours, theirs = credit.get(source, 0), credit.get(destination, 0)
            change = -1 if isinstance(message, Malformed) else 1
            credit[source], credit[destination] = ours + change, theirs + change
            if change < 0:
                is_new = peers.get(source) != destination and peers.get(destination) != source
                is_foreign = max(ours, theirs) <= 0 or (min(ours, theirs) < 0 and is_new)
                if is_foreign and not {source[1], destination[1]} & own_ports:
                    self.foreign += 1
                    continue
                self.malformed += 1
            peers[source] = destination
            self.passed += 1
            yield datagram, message
