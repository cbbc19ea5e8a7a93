"""Sorts datagrams into conversations, knowing only a format and which of its messages open one.

A conversation is all that passes between a client's address and a server's. The server may answer
from another port of its host. Other protocols' traffic is told apart by how little of it decodes.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from ipaddress import ip_address

from msgspec import Struct

from protest.capture.datagrams import Datagram
from protest.codec import Format
from protest.model.addresses import Address
from protest.model.messages import Malformed, Message

_NEW_PORT_SECONDS = 60.0
"""How long after its last packet a conversation may still move to another port."""
_FOREIGN_PAIRS_REMEMBERED = 100_000
_FOREIGN_BYTES_REMEMBERED = 32 << 20
_SYSTEM_PORTS = 1024

_Pair = frozenset[Address]


class Conversation(Struct, eq=False):
    client: Address
    server: Address
    is_with_known_server: bool
    """The server is on the default port, or speaks this protocol with others."""
    datagrams: list[Datagram] = []
    opening: int | None = None
    """The place of the first datagram that opens a conversation, if the capture has one."""
    decoded: int = 0
    undecoded: int = 0
    is_answered: bool = False
    """After the opening, the server has sent what decodes and is no opening itself."""

    def mostly_decodes(self) -> bool:
        if self.opening is None:
            return self.decoded > 1 and not self.undecoded
        # A broken server answers each request badly, and says it again when it is asked again.
        return self.undecoded <= 2 * self.decoded


def find_conversations(
    datagrams: Iterable[Datagram], format: Format, opens: Callable[[Message], bool]
) -> list[Conversation]:
    """In the order of their first packets."""
    finder = _Finder(format, opens)
    for datagram in datagrams:
        finder.add(datagram)
    return sorted(finder.chosen(), key=lambda each: each.datagrams[0].frame)


class _Finder:
    def __init__(self, format: Format, opens: Callable[[Message], bool]) -> None:
        self._found: list[Conversation] = []
        self._format, self._opens = format, opens
        self._by_pair: dict[_Pair, Conversation] = {}
        self._by_client: dict[tuple[Address, str], Conversation] = {}
        """The latest that a client has opened with a host."""
        self._foreign: Counter[_Pair] = Counter()
        self._first_foreign: dict[_Pair, Datagram] = {}
        """It may yet prove to be a malformed request."""
        self._foreign_bytes = 0

    def chosen(self) -> Iterator[Conversation]:
        """One packet may decode by chance or be broken, so a server's other traffic has a say."""
        credit: Counter[Address] = Counter()
        for each in self._found:
            credit[each.server] += 2 * each.decoded - each.undecoded
        for pair, count in self._foreign.items():
            credit.subtract(dict.fromkeys(pair, count))
        proven = [each for each in self._found if each.is_answered and each.mostly_decodes()]
        known = {each.server for each in proven if credit[each.server] > 0}
        for each in self._found:
            server = each.server
            each.is_with_known_server |= server in known
            is_plausible = credit[server] >= 0 and server.port >= _SYSTEM_PORTS
            if each.is_with_known_server or (
                each.mostly_decodes() and (each.is_answered or is_plausible)
            ):
                yield each
        for first in self._first_foreign.values():
            if first.destination in known:
                yield Conversation(first.source, first.destination, True, [first])

    def add(self, datagram: Datagram) -> None:
        source, destination = datagram.source, datagram.destination
        pair, message = frozenset((source, destination)), self._format.decode(datagram.data)
        decodes = not (datagram.is_cut or isinstance(message, Malformed))
        opens = decodes and self._opens(message)
        conversation = self._by_pair.get(pair)
        if conversation is None:
            if not opens and (decodes or pair not in self._foreign):
                conversation = self._moved(datagram, decodes)
            if not (conversation := conversation or self._new(datagram, decodes)):
                self._set_aside(pair, datagram)
                return
            self._by_pair[pair] = conversation
            conversation.undecoded += self._foreign.pop(pair, 0)
            if (first := self._first_foreign.pop(pair, None)) and not conversation.datagrams:
                conversation.client, conversation.server = first.source, first.destination
                conversation.datagrams.append(first)
        if opens and conversation.opening is None:
            conversation.opening = len(conversation.datagrams)
            conversation.client, conversation.server = source, destination
        if opens and source == conversation.client:
            self._by_client[source, destination.host] = conversation
        conversation.datagrams.append(datagram)
        conversation.decoded += decodes
        conversation.undecoded += not (decodes or datagram.is_cut)
        if decodes and not opens and conversation.opening is not None:
            conversation.is_answered |= source != conversation.client

    def _set_aside(self, pair: _Pair, datagram: Datagram) -> None:
        if len(self._foreign) > _FOREIGN_PAIRS_REMEMBERED:
            self._foreign.clear()
            self._first_foreign.clear()
            self._foreign_bytes = 0
        if pair not in self._foreign and self._foreign_bytes < _FOREIGN_BYTES_REMEMBERED:
            self._first_foreign[pair] = datagram
            self._foreign_bytes += len(datagram.data)
        self._foreign[pair] += 1

    def _moved(self, datagram: Datagram, decodes: bool) -> Conversation | None:
        """The conversation whose server now uses another port."""
        source, destination = datagram.source, datagram.destination
        answered = self._by_client.get((destination, source.host))
        found = answered or self._by_client.get((source, destination.host))
        if found is None or datagram.time - found.datagrams[-1].time > _NEW_PORT_SECONDS:
            return None
        is_awaited = answered and found.datagrams[-1].source == found.client
        return found if decodes or is_awaited else None

    def _new(self, datagram: Datagram, decodes: bool) -> Conversation | None:
        client, server, port = datagram.source, datagram.destination, self._format.default_port
        if client.port == port != server.port:
            client, server = server, client
        # What is sent to a group on another port is a relative with its own rules, such as mDNS.
        if server.port != port and (not decodes or ip_address(server.host).is_multicast):
            return None
        self._found.append(Conversation(client, server, server.port == port))
        return self._found[-1]
