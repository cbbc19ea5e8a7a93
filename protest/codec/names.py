"""Domain names on the wire (RFC 1035 §3.1 and §4.1.4), and as text (§5.1)."""

import re
from functools import lru_cache

from protest.codec.wire import Mismatch

_LONGEST_NAME = 255
_LONGEST_LABEL = 63
_POINTER = 0xC0
_POINTER_REACH = 0x4000
_MOST_POINTERS = 128
_NAMES_REMEMBERED = 1024
_PLAIN_BYTES = bytes(range(ord("!"), ord("~") + 1)).translate(None, b".\\")
_ODD_BYTE = rb"[^!-~]|[.\\]"
_PIECE = rb"(?s)\\(\d{3})|\\(\D)|(\.)|([^.\\]+)|\\"


def read_name(data: bytes, pos: int, end: int, seen: dict[int, str]) -> tuple[str, int]:
    """`seen` has the names read so far, by their offsets."""
    if pos + 1 < end and data[pos] >= _POINTER:
        target = (data[pos] - _POINTER) << 8 | data[pos + 1]
        if target < pos and target in seen:
            return seen[target], pos + 2
    start = floor = pos
    labels = []
    size, after, pointers = 1, 0, 0
    while True:
        if pos >= end:
            raise Mismatch("the name runs past the end")
        length = data[pos]
        pos += 1
        if not length:
            break
        if length <= _LONGEST_LABEL:
            labels.append(data[pos : pos + length])
            pos += length
            size += length + 1
            if size > _LONGEST_NAME:
                raise Mismatch(f"the name is longer than {_LONGEST_NAME} bytes")
        elif length < _POINTER:
            raise Mismatch(f"a label has the length byte {length:#04x}, which is reserved")
        elif pos >= end:
            raise Mismatch("the name ends in half a pointer")
        else:
            after = after or pos + 1
            pos = (length - _POINTER) << 8 | data[pos]
            pointers += 1
            if pos >= floor or pointers > _MOST_POINTERS:
                raise Mismatch(f"the pointer to offset {pos} does not lead back to an earlier name")
            floor, end = pos, len(data)
    text = seen[start] = _spelt(labels)
    return text, after or pos


def _escaped(match: re.Match[bytes]) -> bytes:
    return b"\\" + match[0] if match[0] in b".\\" else b"\\%03d" % match[0][0]


def write_name(out: bytearray, name: str, pointers: dict[str, bytes], compress: bool) -> None:
    """`name` is in its usual spelling. Only suffixes in the same case are shared, to keep case."""
    if compress and name in pointers:
        out += pointers[name]
        return
    for suffix, label in _suffixes(name):
        if suffix not in pointers:
            if len(out) < _POINTER_REACH:
                pointers[suffix] = (_POINTER << 8 | len(out)).to_bytes(2)
        elif compress:
            out += pointers[suffix]
            return
        out += label
    out.append(0)


@lru_cache(maxsize=_NAMES_REMEMBERED)
def _suffixes(name: str) -> list[tuple[str, bytes]]:
    """Each suffix of a name as text, with its first label as it is sent."""
    labels = _labels(name)
    texts = [_spelt([label]) for label in labels] if "\\" in name else name.split(".")
    return [(".".join(texts[i:]), bytes([len(label)]) + label) for i, label in enumerate(labels)]


def forget_names(pointers: dict[str, bytes], start: int) -> None:
    """Drop the names from `start` on, which are about to be written again."""
    while pointers and int.from_bytes(next(reversed(pointers.values()))) % _POINTER_REACH >= start:
        pointers.popitem()


@lru_cache(maxsize=_NAMES_REMEMBERED)
def usual_name(text: str) -> str:
    """A name spelt as it would be after decoding. Raises ValueError if it cannot be sent."""
    labels = _labels(text)
    if not all(0 < len(label) <= _LONGEST_LABEL for label in labels):
        raise ValueError(f"each label of a name has 1 to {_LONGEST_LABEL} bytes")
    if sum(map(len, labels)) + len(labels) + 1 > _LONGEST_NAME:
        raise ValueError(f"a name has at most {_LONGEST_NAME} bytes on the wire")
    return _spelt(labels)


def _spelt(labels: list[bytes]) -> str:
    whole = b".".join(labels)
    if whole.translate(None, _PLAIN_BYTES) == b"." * (len(labels) - 1):
        return whole.decode()
    return b".".join(re.sub(_ODD_BYTE, _escaped, label) for label in labels).decode()


def _labels(text: str) -> list[bytes]:
    if "\\" not in text:
        return text.removesuffix(".").encode().split(b".") if text not in ("", ".") else []
    labels = [b""]
    for number, escaped, dot, plain in re.findall(_PIECE, text.encode()):
        if dot:
            labels.append(b"")
        elif number and int(number) < 256:
            labels[-1] += bytes([int(number)])
        elif escaped or plain:
            labels[-1] += escaped or plain
        else:
            raise ValueError(r"in a name, write a dot as \., a backslash as \\ and a byte as \DDD")
    return labels if labels[-1] else labels[:-1]
