"""Puts IP fragments together (RFC 791 §3.2), in any order and in bounded memory."""

from collections.abc import Hashable

from msgspec import Struct

from protest.model.limits import FRAGMENTED_DATAGRAMS

_LIFETIME = 30.0
"""After this long an id stands for another datagram."""
_MOST_BYTES = 4 * 65535


class _Partial(Struct):
    began: float
    pieces: dict[int, bytes] = {}
    held: int = 0
    length: int | None = None


class Reassembly:
    def __init__(self) -> None:
        self._partial: dict[Hashable, _Partial] = {}
        self._given_up = 0

    @property
    def incomplete(self) -> int:
        return self._given_up + len(self._partial)

    def add(self, key: Hashable, time: float, offset: int, more: bool, data: bytes) -> bytes | None:
        """The whole payload, if this fragment completes it."""
        partial = self._partial.get(key)
        if partial and (time - partial.began > _LIFETIME or partial.held > _MOST_BYTES):
            self._give_up(key)
        elif partial and partial.pieces.get(offset, data) != data:
            self._give_up(key)  # the id has come round again
        elif not partial and len(self._partial) >= FRAGMENTED_DATAGRAMS:
            self._give_up(next(iter(self._partial)))
        partial = self._partial.setdefault(key, _Partial(time))
        if offset not in partial.pieces:
            partial.pieces[offset] = data
            partial.held += len(data)
        if not more:
            partial.length = offset + len(data)
        if partial.length is None or partial.held < partial.length:
            return None
        whole = bytearray()
        for start, piece in sorted(partial.pieces.items()):
            if start > len(whole):
                return None
            whole += piece[len(whole) - start :]
        del self._partial[key]
        return bytes(whole[: partial.length])

    def _give_up(self, key: Hashable) -> None:
        del self._partial[key]
        self._given_up += 1
