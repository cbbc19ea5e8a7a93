"""A script as people really save it means what the clean one does."""

from pathlib import Path

import pytest

from protest.model.errors import SourceError
from tests.scripts import acknowledge, notes
from tests.support import peer, run

CLEAN = """\
format stenning
# données
test t():
    "Café"
    for n in [1, 2]:
        if n == 2:
            note "é"
        send Msg(seq=n)
        expect Ack(seq=n) within 1.5s
"""


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        CLEAN.replace("    ", "\t"),
        CLEAN.replace(" " * 8, "\t"),
        CLEAN.replace("        send", "\t\tsend"),
        CLEAN.replace("    ", "  "),
        CLEAN.replace("\n", "  \n\n"),
        CLEAN.rstrip(),
        CLEAN.replace("1.5s", "1500 ms"),
    ],
    ids=["crlf", "bom", "tabs", "tab8", "tab4", "two", "blanks", "no-newline", "spaced-unit"],
)
def test_variants(saved):
    path = Path("a folder/my test.atn")
    path.parent.mkdir()
    path.write_bytes(saved.encode())
    with peer(acknowledge) as address:
        (result,) = run(path, target=address).results
    assert (result.verdict, result.purpose, notes(result)) == ("pass", "Café", ["é"])


@pytest.mark.parametrize("encoding", ["utf-16", "latin-1"])
def test_another_encoding_is_named(encoding):
    Path("my.atn").write_bytes(CLEAN.encode(encoding))
    with pytest.raises(SourceError, match=r"my\.atn:\d+:\d+: this is not UTF-8"):
        run("my.atn", target="127.0.0.1:9")
