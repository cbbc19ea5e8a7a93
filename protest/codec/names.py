"""Domain names on the wire (RFC 1035 §3.1 and §4.1.4), and as text (§5.1)."""

import re

from protest.codec.wire import Mismatch

_LONGEST_NAME = 255
_LONGEST_LABEL = 63
_POINTER = 0xC0
_POINTER_REACH = 0x4000
_MOST_POINTERS = 128
_odd_byte = re.compile(rb"[^!-~]|[.\\]")
_PIECE = re.compile(rb"\\(\d{3})|\\(\D)|(\.)|([^.\\]+)|\\", re.DOTALL)

SeenNames = dict[int, tuple[str, int]]
"""The text and uncompressed size of the names that start at each offset."""


def read_name(data: bytes, pos: int, end: int, seen: SeenNames) -> tuple[str, int]:
    if pos + 1 < end and data[pos] >= _POINTER:
        target = (data[pos] - _POINTER) << 8 | data[pos + 1]
        if target < pos and target in seen:
            return seen[target][0], pos + 2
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
            label = data[pos : pos + length]
            if not label.isalnum():
                label = _odd_byte.sub(_escaped, label)
            labels.append(label)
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
    text = b".".join(labels).decode()
    seen[start] = text, size
    return text, after or pos


def _escaped(match: re.Match[bytes]) -> bytes:
    return b"\\" + match[0] if match[0] in b".\\" else b"\\%03d" % match[0][0]


def write_name(out: bytearray, name: str, offsets: dict[str, int], compress: bool) -> None:
    """`name` is in its usual spelling. Only suffixes in the same case are shared, to keep case."""
    plain = "\\" not in name
    while name:
        if name not in offsets:
            if len(out) < _POINTER_REACH:
                offsets[name] = len(out)
        elif compress:
            out += (_POINTER << 8 | offsets[name]).to_bytes(2)
            return
        if plain:
            first, _, name = name.partition(".")
            label = first.encode()
        else:
            label, *others = _labels(name)
            name = _spelt(others)
        out.append(len(label))
        out += label
    out.append(0)


_is_usual = re.compile(r"(?:[!-\-/-\[\]-~]{1,63}\.)*[!-\-/-\[\]-~]{1,63}").fullmatch


def usual_name(text: str) -> str:
    """A name spelt as it would be after decoding. Raises ValueError if it cannot be sent."""
    if len(text) <= _LONGEST_NAME - 2 and _is_usual(text):
        return text
    labels = _labels(text)
    if not all(0 < len(label) <= _LONGEST_LABEL for label in labels):
        raise ValueError(f"each label of a name has 1 to {_LONGEST_LABEL} bytes")
    if sum(map(len, labels)) + len(labels) + 1 > _LONGEST_NAME:
        raise ValueError(f"a name has at most {_LONGEST_NAME} bytes on the wire")
    return _spelt(labels)


def _spelt(labels: list[bytes]) -> str:
    return b".".join(_odd_byte.sub(_escaped, label) for label in labels).decode()


def _labels(text: str) -> list[bytes]:
    labels = [b""]
    for number, escaped, dot, plain in _PIECE.findall(text.encode() if text != "." else b""):
        if dot:
            labels.append(b"")
        elif number and int(number) < 256:
            labels[-1] += bytes([int(number)])
        elif escaped or plain:
            labels[-1] += escaped or plain
        else:
            raise ValueError(r"in a name, write a dot as \., a backslash as \\ and a byte as \DDD")
    return labels if labels[-1] else labels[:-1]
