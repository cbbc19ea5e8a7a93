"""What web pages and word processors put in place of plain spaces, quotes and dashes."""

import re

from protest.model.errors import SourceError
from protest.model.sources import Source

_BLANKS = "\xa0\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u3000"
_INVISIBLE = "\xad\u200b\u2060\ufeff"
_QUOTES = "\u2018\u2019\u201a\u201c\u201d\u201e"
DASHES = "\u2010\u2011\u2013\u2014\u2212"
_REMEDIES = {
    _BLANKS: ("a no-break or other special space", "type a plain space in its place"),
    _INVISIBLE: ("an invisible character", "delete it"),
    _QUOTES: ("a curly quote", "type a straight quote in its place"),
    DASHES: ("a typographic dash", "type plain hyphens in its place"),
}
# Straight quotes and comments are passed over, and so is a curly apostrophe inside a word.
_SUSPECT = rf"""(?m)"[^"\n]*"|'[^'\n]*'|(?:^| )#.*|([{_BLANKS}{_INVISIBLE}]|(?<!\w)[{_QUOTES}])"""


def describe_pasted(character: str) -> str | None:
    """What this character is and what to do about it, if it is one of those."""
    for characters, (what, remedy) in _REMEDIES.items():
        if character and character in characters:
            return f"this is {what} (U+{ord(character):04X}), as in pasted text; {remedy}"
    return None


def find_pasted(text: str) -> tuple[int, str] | None:
    """The offset and description of the first one that stands outside quotes."""
    if not text.isascii():
        for match in re.finditer(_SUSPECT, text):
            if cause := describe_pasted(match[1] or ""):
                return match.start(), cause
    return None


def refuse_pasted(source: Source, start: int, end: int) -> None:
    if found := find_pasted(source.text[start:end]):
        raise SourceError(source.problem(start + found[0], found[1])) from None


def refuse_pasted_near(source: Source, offset: int) -> None:
    """YAML often stumbles only on the line after the one that is to blame."""
    before = source.text[: source.text.rfind("\n", 0, offset) + 1].rstrip("\n ")
    end = source.text.find("\n", offset)
    refuse_pasted(source, before.rfind("\n") + 1, len(source.text) if end < 0 else end)
