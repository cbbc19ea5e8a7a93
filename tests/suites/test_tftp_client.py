"""tftp.client against clients with a planted fault, unusual ones, and ways to start a real one."""

import re
import subprocess

import pytest

from tests.suites import faults, real
from tests.suites import tftp_variants as v
from tests.suites.tftp_variants import blocks, client, packets, receiver, sender
from tests.support import PROTEST, ROOT, free_port, program, run, verdicts

SAVE = "write_file(local, content)"
ASKED = "timeout retransmit -> Asking"
CHECKED = "recv Oack as reply if acceptable(reply, request)"
NO_REQUEST_TIMER = client(ASKED, "timeout retransmit -> stay:\n            wait 100s")


def asks_for(mode):
    return client("Rrq(filename", f'Rrq(mode="{mode}", filename') + client(
        "Wrq(filename", f'Wrq(mode="{mode}", filename'
    )


def on_error(*lines):
    return v.first_arc(client, "Asked", *lines)


FAILS = [
    ("requests.request[get]", asks_for("binary")),
    ("requests.request[put]", client("Wrq(filename=remote", "Wrq(filename=remote.lower()")),
    (
        "requests.requested_options[put]",
        client("wishes(len(content))", "wishes(len(content) % 65536)"),
    ),
    ("requests.refused[get]", on_error("recv Error -> Asking")),
    (
        "requests.refused[put]",
        on_error("recv Error as e -> pop e:", "    send Ack() to source(e)", "    fail"),
    ),
    ("getting.get[513]", client(SAVE, "write_file(local, content[:512])")),
    ("getting.get[1]", client("push dally(block_count(content, size))", "pass")),
    (
        "getting.get[1024]",
        client(
            "            connect source(reply)",
            "            connect source(reply)\n            send Ack(block=1) to target",
        ),
    ),
    ("getting.get_line_ends", asks_for("netascii")),
    ("getting.get_line_ends", v.TRAILING_ZEROS_LOST),
    ("getting.duplicate_block[2]", v.DUPLICATE_STORED),
    ("getting.duplicate_block[1]", v.DUPLICATE_UNANSWERED),
    ("getting.get_line_ends", client(SAVE, r'write_file(local, content.replace(b"\r\n", b"\n"))')),
    ("putting.put_cr_lf", client("read_file(local)", r'read_file(local).replace(b"\r\n", b"\n")')),
    ("getting.stalled_get", v.TIMER_ACKS_AHEAD),
    ("survival.wrong_first_answer[put]", client("recv Ack(block=0) as", "recv Ack as")),
    (
        "putting.retransmits[first]",
        v.sender_waits("20s") + sender("timeout retransmit -> pop None"),
    ),
    ("getting.late_block", v.OLD_BLOCK_ENDS_IT),
    ("getting.block_past_a_gap[3]", v.GAP_ACKNOWLEDGED),
    ("getting.second_server_port[Error]", v.RECEIVER_TRUSTS_STRANGERS),
    ("getting.error_ends_get", v.RECEIVER_IGNORES_ERRORS),
    ("putting.put[1024]", v.NO_EMPTY_BLOCK),
    ("putting.put[513]", v.EXTRA_BLOCK),
    ("putting.put_line_ends", asks_for("netascii")),
    ("putting.lock_step", v.RUNS_AHEAD),
    ("putting.retransmits[last]", v.LAST_NOT_REPEATED),
    ("putting.retransmits[first]", v.NO_TIMER + NO_REQUEST_TIMER),
    ("putting.backs_off", v.FIXED_TIMER),
    ("putting.sorcerers_apprentice", v.APPRENTICE),
    ("putting.late_ack[1]", v.ANY_ACK_ADVANCES),
    ("putting.ack_of_unsent_block[258]", v.LOW_BYTE_OF_ACK),
    ("putting.foreign_ack", v.SENDER_TRUSTS_STRANGERS),
    ("putting.error_ends_put", v.SENDER_IGNORES_ERRORS),
    (
        "options.options_accepted[get,reversed capitals]",
        packets("o.name.lower()", "o.name") + client(CHECKED, "recv Oack as reply"),
    ),
    ("options.option_left_out[put,blksize]", packets('"blksize") or BLOCK', '"blksize") or 1024')),
    ("options.blksize_lowered[get,100]", client("size = block_size(reply)", "size = BLKSIZE")),
    (
        "options.window_lowered[get]",
        client("size, window_size(reply)", "size, WINDOWSIZE") + v.NO_WINDOW_ACK,
    ),
    ("options.window_after_gap", v.WHOLE_WINDOW_ACKED),
    ("options.gap_in_window", v.GAP_ACKNOWLEDGED),
    ("options.duplicate_oack[put]", sender("recv Oack -> Sending:", "    acked = sent")),
    ("survival.junk_in_get[opcode 9]", v.JUNK_IS_A_BLOCK),
    ("survival.junk_in_put[Data]", v.JUNK_IS_AN_ACK),
    ("survival.junk_for_a_reply[long block]", client(" and len(reply.data) <= BLOCK", "")),
]
WARNS = [
    ("requests.lost_request[get]", NO_REQUEST_TIMER),
    (
        "requests.fresh_port",
        client("get(remote, local):\n    port peer\n", "get(remote, local):\n"),
    ),
    (
        "getting.get[512]",
        client("block_count(content, size))", "block_count(content, size))\n    fail"),
    ),
    ("getting.duplicate_block_at_once", v.DUPLICATE_LEFT_TO_TIMER),
    ("getting.dallies", v.NO_DALLYING),
    ("getting.second_server_port_is_told", v.STRANGERS_UNTOLD),
    ("putting.retransmits[first]", v.NO_TIMER),
    ("options.bad_oack[unrequested]", client(CHECKED, "recv Oack as reply")),
]
UNUSUAL = {
    "quick timer": client("FIRST_TIMEOUT = 300ms", "FIRST_TIMEOUT = 200ms")
    + blocks("RETRIES = 5", "RETRIES = 2"),
    "slow timer, terse": client("FIRST_TIMEOUT = 300ms", "FIRST_TIMEOUT = 6s")
    + v.NO_DALLYING
    + v.STRANGERS_UNTOLD
    + receiver("recv Data as m if m.block <= last -> stay"),
    "no options, netascii": [
        *client("= options({", "= [] and options({"),
        *asks_for("NetASCII"),
        *client("import BLOCK,", "import to_netascii, from_netascii, BLOCK,"),
        *client(SAVE, "write_file(local, from_netascii(content))"),
        *client("read_file(local)", "to_netascii(read_file(local))"),
    ],
    "rejects lowered options": client(
        "8 <= block_size(oack) <= BLKSIZE", "block_size(oack) == BLKSIZE"
    ),
    "large options": client("BLKSIZE = 1024", "BLKSIZE = 65464") + client("SIZE = 4", "SIZE = 64"),
}


def against(edits, case=""):
    party = v.variant("reference_client", edits)
    return run(f"tftp.client.{case}".rstrip("."), against=party, simulate=True)


def test_the_reference_passes_everything():
    finished = run("tftp.client", against="tftp.reference_client", simulate=True)
    assert faults.not_passed(finished) == {}
    assert len(finished.results) >= 25


def test_every_test_has_a_fault():
    written = {
        f"{path.stem}.{name}"
        for path in (ROOT / "tests_atn/tftp/client").glob("*.atn")
        for name in re.findall(r"(?m)^test (\w+)", path.read_text(encoding="utf-8"))
    }
    assert faults.covered_tests(FAILS + WARNS) == written


@pytest.mark.parametrize(
    ("case", "edits", "verdict"),
    [pytest.param(*fault, "fail", id=fault[0]) for fault in FAILS]
    + [pytest.param(*fault, "warn", id=fault[0]) for fault in WARNS],
)
def test_a_fault_is_flagged(case, edits, verdict):
    assert [*verdicts(against(edits, case)).values()] == [verdict]


@pytest.mark.parametrize("name", UNUSUAL)
def test_an_unusual_client_does_not_fail(name):
    found = faults.not_passed(against(UNUSUAL[name]))
    assert {case: it for case, it in found.items() if it not in ("warn", "skip")} == {}


def spawning(command, *cases, port=None):
    tests = [f"tftp.client.{case}" for case in cases]
    finished = run(*tests, listen=str(port or free_port()), spawn=command, patience=5)
    return [result.verdict.value for result in finished.results]


def test_a_command_that_can_only_get_skips_the_puts():
    command = f"{program('curl')} -sS -o {{local}} tftp://{{host}}:{{port}}/{{remote}}"
    assert spawning(command, "getting.get[513]", "putting.put[513]") == ["pass", "skip"]


def test_a_client_with_a_fixed_port_gets_one_case_at_a_time():
    port = free_port()
    command = f"{program('atftp')} --{{action}} -r {{remote}} -l {{local}} 127.0.0.1 {port}"
    assert spawning(command, "getting.get[1]", "putting.put[1]", port=port) == ["pass", "pass"]


def test_a_command_that_is_no_client_proves_nothing():
    assert spawning("false {port}", "getting.get[1]") == ["inconclusive"]


def test_the_user_may_start_the_client():
    curl, port = program("curl"), free_port()
    command = [*PROTEST, "run", "tftp.client.getting.get[513]", "--listen", str(port)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as tester:
        try:
            assert any("waiting for a client" in line for line in tester.stdout)
            assert (
                len(
                    subprocess.check_output([curl, "-sS", f"tftp://127.0.0.1:{port}/x"], timeout=30)
                )
                == 513
            )
            assert tester.wait(30) == 0
        finally:
            tester.kill()


def test_the_manual_shows_the_commands_that_are_run():
    page = (ROOT / "docs/suites/tftp.md").read_text(encoding="utf-8")
    assert all(entry["spawn"] in page for entry in real.load("tftp.client").values())
