import re
import subprocess
import sys
import threading
from pathlib import Path

from tests.reports.runs import COUNTING, MARKUP, cli, counting, hostile, simulated
from tests.support import PROTEST, ROOT, peer, write
from tests.test_docs import follow


def messages(text):
    return re.findall(r"(?m)^ +[\d.]+  .*\|(?:--|<-) (\w+ seq=\d+)", text)


def test_a_failure_has_its_diagnostic_its_ladder_and_its_bytes():
    counting(wrong_at=2)
    shown = cli("show", "run").out
    assert "2 cases: 1 pass, 1 fail" in shown
    assert "but ack.seq = 258, n = 2" in shown
    assert messages(shown) == ["Msg seq=1", "Ack seq=1", "Msg seq=2", "Ack seq=258"]
    assert re.search(r"count > Judging +\|-- Msg seq=2 .*->\|", shown)
    assert re.search(r"count > Waiting +\|<- Ack seq=258 -+\| <==", shown)
    assert "start retry after 1 s" in shown
    bytes_, carets = shown.split("bytes 1-4: seq = 258\n")[1].splitlines()
    assert bytes_[carets.index("^") : len(carets)] == "00 00 01 02"


def test_a_packet_is_not_blamed_for_a_check_about_something_else():
    simulated(COUNTING.replace("expect Ack(seq=1)", "expect Ack\n        check rounds == 0"))
    shown = cli("show", "run").out
    assert "Ack seq=1" in shown
    assert "<==" not in shown
    assert "^^" not in shown


def test_a_malformed_packet_is_marked_where_it_breaks():
    simulated(COUNTING.replace("send Ack(seq=msg.seq + ", 'send b"\\x01\\x00" # '))
    assert "in that malformed packet, byte 1: seq: needs 4 bytes" in cli("show", "run").out


def test_filters():
    counting(wrong_at=3)

    def shown(*filters):
        return messages(cli("show", "run", *filters).out)

    assert shown("-k", "fir*") == shown("--verdict", "pass") == ["Msg seq=1", "Ack seq=1"]
    assert shown("--state", "Judging") == ["Msg seq=2", "Msg seq=3"]
    assert shown("--case", "counts", "--message", "ack")[1:] == ["Ack seq=2", "Ack seq=259"]
    assert shown("--state", "Judging", "--message", "Ack") == []
    assert "nothing matches" in cli("show", "run", "--verdict", "skip").out
    assert "did you mean 'counts'" in cli("show", "run", "-k", "cuonts").err
    assert "01 00 00 00 02" in cli("show", "run", "--hex").out


def test_a_long_ladder_ends_at_the_failure_and_says_what_it_left_out():
    counting(rounds=2000, wrong_at=2000)
    shown = cli("show", "run", "--last", 3).out
    assert messages(shown) == ["Msg seq=2000", "Ack seq=2256"]
    assert "2 of 4,000 messages shown" in shown
    assert len(messages(cli("show", "run", "-k", "counts", "--all").out)) == 4000


def test_the_ladder_of_a_warning_ends_at_the_warning():
    early = 'n += 1\n                if n == 700: warn "odd"'
    simulated(COUNTING.replace("n += 1", early), params={"rounds": 2000})
    before, after = cli("show", "run").out.split("WARN: odd")
    assert messages(before)[-2:] == ["Ack seq=699", "Msg seq=700"]
    assert messages(after)[0] == "Ack seq=700"


def test_the_ladder_is_that_of_the_try_that_failed_with_our_fault_on_it():
    simulated(COUNTING.replace("push count", "resilient\n        push count"), explore=1)
    ladder = cli("show", "run", "-k", "counts").out.split("PROTEST")[1]
    assert messages(ladder) == ["Msg seq=1"]
    assert "our fault, drop-packet: outgoing Msg seq=1" in ladder
    assert "timer fires: retry" in ladder


def test_markup_and_escapes_stay_text():
    hostile()
    counting("other")
    views = [("show", "run", "--all", "--hex"), ("show", "run", "-f"), ("diff", "run", "other")]
    for view in views:
        shown = cli(*view).out
        assert MARKUP[:20] in shown
        assert shown.replace("\n", "").isprintable()


def test_follow_prints_events_while_the_run_goes_on_and_ends_with_it():
    asked, may_answer = threading.Event(), threading.Event()

    def answer(*_):
        asked.set()
        may_answer.wait(60)
        return bytes.fromhex("0100000009")

    with peer(answer) as target:
        words = [
            "run",
            write("my.atn", COUNTING) + "::first",
            "--target",
            target,
            "--timeout",
            "60",
        ]
        with subprocess.Popen([*PROTEST, *words], stdout=sys.stderr):
            assert asked.wait(60)
            follower = [*PROTEST, "show", "--follow"]
            with subprocess.Popen(follower, stdout=subprocess.PIPE, text=True) as following:
                assert any("Msg seq=1" in line for line in following.stdout)
                may_answer.set()
                rest = following.stdout.read()
    assert messages(rest) == ["Ack seq=9"]
    assert "but seq = 9, not 1" in rest
    assert following.returncode == 0


def test_the_manual():
    assert follow(Path(ROOT, "docs/reviewing.md").read_text()) >= 5
