"""tftp.server against servers with a planted fault, unusual ones, and the real client."""

import subprocess
from pathlib import Path

import pytest

from tests.suites import faults
from tests.suites import tftp_variants as v
from tests.suites.tftp_variants import answers, blocks, listener, packets, sender, server, serves
from tests.support import mock, peer, program, real_server, run, verdicts, write

LOOKUP = "FIXTURES.get(request.filename, read_file(stored_as(request)))"
NOT_FOUND = 'send Error(code="file_not_found", message="no such file")'
STORE = "from_netascii(content) if is_text(request) else content"
GRANT = "    send Data(block=1)"
SIZE = 'number_in(request, "blksize")'
TIMEOUT = 'number_in(request, "timeout")'
NOT_TRANSLATED = server("content = to_netascii(content)", "pass")
NEXT = "    acked = sent"
SILENTLY_CLAMPED = server("content, block_size(oack),", "content, min(1468, block_size(oack)),")
ANY_MODE = [
    *server("Rrq as request if request.mode.lower() in MODES", "Rrq as request"),
    *server("Wrq as request if request.mode.lower() in MODES", "Wrq as request"),
]
ONE_PORT = [
    *server("serve_read(request):\n    port peer\n", "serve_read(request):\n"),
    *server("serve_write(request):\n    port peer\n", "serve_write(request):\n"),
    *sender("recv Rrq -> stay"),
    *v.receiver("recv Wrq -> stay"),
]


def finds(name):
    return server(LOOKUP, f"FIXTURES.get({name}, read_file(stored_as(request)))")


def grants(pattern):
    return listener(f"recv {pattern} -> pop:", GRANT)


def remembers(name, value):
    """`kept` is what another client's request has left behind."""
    line = f"    content = {LOOKUP}\n"
    return server(
        line, f'    kept = read_file("{name}")\n    write_file("{name}", {value})\n{line}'
    )


FAILS = [
    ("reading.read", serves("content[:-1]")),
    ("reading.read_exact", v.NO_EMPTY_BLOCK),
    (
        "reading.read_empty",
        blocks("    acked = -1 if", "    count *= bool(content)\n    acked = -1 if"),
    ),
    (
        "reading.mode_case[oCtEt]",
        server("Rrq as request if request.mode.lower()", "Rrq as request if request.mode"),
    ),
    ("reading.lock_step[1]", v.RUNS_AHEAD),
    ("reading.nothing_after_last_block", v.EXTRA_BLOCK),
    (
        "reading.two_reads",
        blocks(
            "    tries = 0\n    state Sending",
            '    tries = 0\n    write_file("owner", str(partner))\n    state Sending',
        )
        + sender('recv any if read_file("owner") != str(partner).encode() -> pop None'),
    ),
    ("loss.retransmits[3]", v.NO_TIMER),
    ("loss.retransmits_last[empty]", v.LAST_NOT_REPEATED),
    (
        "loss.retransmits_unchanged[blksize]",
        blocks("block_of(content, n, size) if", "block_of(content, n, 512 if tries else size) if"),
    ),
    ("loss.retransmits_again", sender("timeout retransmit if acked > 0 -> pop None")),
    ("loss.last_ack_ends_transfer", sender("recv Ack(block=count) -> stay")),
    ("loss.backs_off", v.FIXED_TIMER),
    ("duplicates.sorcerers_apprentice[once]", v.APPRENTICE),
    (
        "duplicates.sorcerers_apprentice[ACK 0]",
        sender("recv Ack(block=0) if acked == 0 -> Sending"),
    ),
    ("duplicates.late_ack[1]", v.ANY_ACK_ADVANCES),
    ("duplicates.ack_of_unsent_block[257]", v.LOW_BYTE_OF_ACK),
    ("duplicates.duplicate_request", ONE_PORT[:2]),
    ("duplicates.foreign_port[Ack]", v.SENDER_TRUSTS_STRANGERS),
    ("duplicates.foreign_port[Error]", sender("recv Error from any -> pop None")),
    ("errors.missing_file[plain]", server(NOT_FOUND, "send Data(block=1)")),
    ("errors.missing_file[plain]", server(NOT_FOUND, r'send b"\0\5\0\1no zero"')),
    ("errors.missing_file[plain]", server(NOT_FOUND, "pass")),
    ("errors.error_code_fits", server('"file_not_found"', "256")),
    ("errors.whole_name_counts", finds("request.filename[:9]")),
    (
        "errors.error_is_sent_once",
        server(NOT_FOUND, f"{NOT_FOUND}\n        wait FIRST_TIMEOUT\n        {NOT_FOUND}"),
    ),
    ("errors.error_ends_read[3]", v.SENDER_IGNORES_ERRORS),
    ("errors.error_ends_read[0]", sender("recv Error -> pop None:", "    send ILLEGAL")),
    ("writing.write[511]", v.TRAILING_ZEROS_LOST),
    (
        "writing.write[0]",
        server("if content is not None:", "if content:")
        + server("        push dally", "    if content is not None:\n        push dally"),
    ),
    (
        "writing.write[140000]",
        blocks("answer = Ack(block=m.block)", "answer = Ack(block=m.block % 256)"),
    ),
    (
        "writing.overwrite",
        server(STORE, 'content + (read_file(stored_as(request)) or b"")[len(content):]'),
    ),
    ("writing.two_writes", server("sha256(encode(Rrq(filename=request.filename))).hex()", '"one"')),
    ("writing.duplicate_data[1]", v.DUPLICATE_STORED),
    ("writing.duplicate_data[2]", v.DUPLICATE_UNANSWERED),
    (
        "writing.write_mode_case",
        server("Wrq as request if request.mode.lower()", "Wrq as request if request.mode"),
    ),
    ("writing.stalled_write[0]", v.TIMER_ACKS_AHEAD),
    ("writing.stalled_write[1]", v.TIMER_ACKS_AHEAD),
    ("negotiation.only_ack_0_confirms", v.ANY_ACK_ADVANCES),
    ("options.read_large_blksize[65464]", SILENTLY_CLAMPED),
    ("options.write_large_blksize", SILENTLY_CLAMPED),
    ("windows.read_largest_window", answers("windowsize", "65536 if request.options else None")),
    ("survival.odd_error[code 9]", sender("recv Error as e if e.code > 8 -> Sending:", NEXT)),
    ("writing.late_data", v.OLD_BLOCK_ENDS_IT),
    ("writing.data_past_a_gap[3]", v.GAP_ACKNOWLEDGED),
    (
        "writing.duplicate_last_block",
        v.first_arc(blocks, "Dallying", "recv Data -> pop:", "    send Ack(block=block + 1)"),
    ),
    ("writing.foreign_data[Error]", v.RECEIVER_TRUSTS_STRANGERS),
    ("writing.error_ends_write", v.RECEIVER_IGNORES_ERRORS),
    ("netascii.read_netascii[netascii]", NOT_TRANSLATED),
    (
        "netascii.read_netascii[NetASCII]",
        server('mode.lower() == "netascii"', 'mode == "netascii"'),
    ),
    ("netascii.netascii_in_small_blocks", NOT_TRANSLATED),
    (
        "netascii.long_netascii",
        server("= to_netascii(content)", "= to_netascii(content)[:len(content)]"),
    ),
    ("netascii.lone_cr", v.LONE_CR_KEPT),
    ("netascii.netascii_edges[CR at the end]", v.LONE_CR_KEPT),
    ("netascii.write_netascii[only line ends]", server(STORE, "content")),
    (
        "netascii.write_netascii[line end across blocks]",
        server(STORE, "from_netascii(content[:512]) + from_netascii(content[512:])"),
    ),
    ("negotiation.only_what_is_requested", answers("tsize", "size if request.options else None")),
    ("negotiation.option_case", packets("o.name.lower()", "o.name")),
    ("negotiation.option_order", packets("for o in m.options}", "for o in m.options[:2]}")),
    (
        "negotiation.unknown_option_is_omitted[alone]",
        answers("x-protest", "1 if request.options else None"),
    ),
    ("negotiation.longest_request", listener("recv any as m if len(raw(m)) > 500 -> pop")),
    (
        "negotiation.oack_awaits_ack",
        sender("timeout retransmit if acked < 0 -> Sending:", "    acked = 0"),
    ),
    ("negotiation.duplicate_ack_of_oack", v.ANY_ACK_ADVANCES),
    ("negotiation.oack_rejected", v.SENDER_IGNORES_ERRORS),
    (
        "negotiation.options_stay_in_their_transfer",
        remembers("size", f'str({SIZE} or "") or kept or ""')
        + server(
            "content, block_size(oack),",
            'content, to_int((kept or b"").decode()) or block_size(oack),',
        ),
    ),
    ("negotiation.invalid_value[blksize,7]", answers("blksize", SIZE)),
    ("negotiation.invalid_value[timeout,256]", answers("timeout", TIMEOUT)),
    ("options.read_blksize[1428]", server("content, block_size(oack),", "content, 512,")),
    ("options.read_blksize[8]", answers("blksize", f"{SIZE} and max(512, {SIZE})")),
    ("options.write_blksize[1428]", blocks("if len(m.data) < size:", "if len(m.data) < 512:")),
    ("options.many_blocks", packets("Data(block=n % NUMBERS,", "Data(block=n % 2048,")),
    (
        "options.read_tsize[ordinary]",
        server("request, len(content))", "request, len(content) + 1)"),
    ),
    ("options.netascii_tsize", server("request, len(content))", "request, 0)")),
    (
        "options.write_tsize[70001]",
        server("request, len(content))", "request, len(content) % 65536)"),
    ),
    ("options.write_tsize[70001]", server('request, number_in(request, "tsize"))', "request, 0)")),
    ("options.timeout_is_echoed[255]", answers("timeout", f"{TIMEOUT} and min(30, {TIMEOUT})")),
    ("options.timeout_is_used[4]", server('number_in(oack, "timeout") or FIRST_TIMEOUT', "2s")),
    ("options.timeout_is_used[1]", server('number_in(oack, "timeout") or FIRST_TIMEOUT', "5s")),
    (
        "windows.read_windows[3]",
        server("block_size(oack), window_size(oack)", "block_size(oack), 1"),
    ),
    ("windows.window_is_kept", v.RUNS_AHEAD),
    (
        "windows.window_after_timeout",
        blocks("range(acked + 1,", "range(sent if tries else acked + 1,"),
    ),
    ("windows.window_after_gap", v.WHOLE_WINDOW_ACKED),
    ("windows.write_windows[4]", v.NO_WINDOW_ACK),
    ("windows.gap_in_written_window", v.GAP_ACKNOWLEDGED),
    ("survival.broken_request[cut before mode]", grants("malformed")),
    ("survival.no_request[Ack]", grants("Ack")),
    ("survival.odd_name[long]", grants("Rrq as m if len(m.filename) > 255")),
    ("survival.junk_in_read[Ack cut inside block]", v.JUNK_IS_AN_ACK),
    ("survival.junk_in_write[empty]", v.JUNK_IS_A_BLOCK),
    (
        "survival.oversized_block",
        v.receiver("recv Data as m if len(m.data) > size -> stay:", "    send Ack(block=3)"),
    ),
    ("resilience.resilient_read", v.NO_EMPTY_BLOCK),
    ("resilience.resilient_write", server(STORE, "content[1:]")),
]
WARNS = [
    ("duplicates.own_port", ONE_PORT),
    ("duplicates.foreign_port_is_told", v.STRANGERS_UNTOLD),
    ("errors.missing_file_code", server('"file_not_found"', '"disk_full"')),
    ("errors.unknown_mode[octets]", ANY_MODE),
    ("errors.mail_mode", ANY_MODE),
    ("errors.confined[relative]", grants('Rrq as m if ".." in m.filename')),
    ("writing.duplicate_data_at_once", v.DUPLICATE_LEFT_TO_TIMER),
    (
        "negotiation.no_empty_oack",
        server("oack if oack.options else None", "request.options and oack"),
    ),
    ("writing.dallies", v.NO_DALLYING),
    (
        "negotiation.unknown_option_is_no_error",
        listener("recv Rrq as m if m.options -> pop:", "    send ILLEGAL"),
    ),
    ("negotiation.oack_awaits_ack", sender("timeout retransmit if acked < 0 -> pop None")),
    ("survival.incomplete_request[zero]", grants("malformed")),
    ("survival.stray_error", listener("recv Error -> pop:", "    send ILLEGAL")),
]
# A case, and what its packet holds that kills a server.
DEATHS = [
    ("survival.odd_request[mode not ASCII]", b"\xe9\xff"),
    ("survival.odd_write[negative tsize]", b"-1\0"),
    ("errors.mail_mode", b"mail"),
]
UNUSUAL = {
    "refuses a write at its first block": v.receiver(
        "recv Data -> pop None:", '    send Error(code="access_violation")'
    ),
    "takes 100 ms for each block": blocks(
        "            for n in range(", "            wait 100ms\n            for n in range("
    ),
    "quick timer": server("FIRST_TIMEOUT = 300ms", "FIRST_TIMEOUT = 200ms")
    + blocks("RETRIES = 5", "RETRIES = 2"),
    "slow timer, terse": server("FIRST_TIMEOUT = 300ms", "FIRST_TIMEOUT = 6s")
    + v.NO_DALLYING
    + v.STRANGERS_UNTOLD
    + v.receiver("recv Data as m if m.block <= last -> stay"),
    "no options, one port": server("Oack(options=options({", "Oack(options=[] and options({")
    + ONE_PORT,
    "options lowered, reversed, in capitals": server("8, 65464", "8, 600")
    + server("1, 16", "1, 2")
    + packets("name=name,", "name=name.upper(),")
    + packets("in values.items()", "in reversed(values.items())"),
    "refuses options": listener(
        "recv any as m if type_of(m) in ['Rrq', 'Wrq'] and m.options -> pop:", "    send ILLEGAL"
    ),
    "text stored with CR LF": server(
        "= to_netascii(content)", r'= to_netascii(content.replace(b"\r\n", b"\n"))'
    )
    + server("from_netascii(content) if", r'content.replace(b"\r\0", b"\r") if'),
    "write only": server(LOOKUP, "FIXTURES.get(request.filename)"),
    "stores late": server(
        "        write_file(", "        push dally(block_count(content, size))\n        write_file("
    ),
}
NO_FIXTURES = server(LOOKUP, "None") + server("in FIXTURES or", "or")


def against(edits, case="", **options):
    party = v.variant("reference", edits)
    return run(f"tftp.server.{case}".rstrip("."), against=party, simulate=True, **options)


def test_the_reference_passes_everything():
    finished = run("tftp.server", against="tftp.reference", simulate=True)
    assert faults.not_passed(finished) == {}
    assert len(finished.results) >= 70


def test_every_test_has_a_fault():
    assert faults.covered_tests(FAILS + WARNS + DEATHS) == faults.written_tests("tftp")


@pytest.mark.parametrize(
    ("case", "edits", "verdict"),
    [pytest.param(*fault, "fail", id=fault[0]) for fault in FAILS]
    + [pytest.param(*fault, "warn", id=fault[0]) for fault in WARNS],
)
def test_a_fault_is_flagged(case, edits, verdict):
    assert [*verdicts(against(edits, case)).values()] == [verdict]


@pytest.mark.parametrize("name", UNUSUAL)
def test_an_unusual_server_does_not_fail(name):
    found = faults.not_passed(against(UNUSUAL[name], exclude=["many_blocks"]))
    assert {case: it for case, it in found.items() if it not in ("warn", "skip")} == {}


def test_a_server_need_not_serve_two_clients_at_once():
    taken = 'recv any if read_file("busy") -> pop'
    push = "            push serve_read(request)\n"
    busy = f'            write_file("busy", "yes")\n{push}            write_file("busy", "")\n'
    finished = against(listener(taken) + server(push, busy), exclude=["many_blocks"])
    assert {
        it.name: it.reason for it in finished.results if it.verdict not in ("pass", "warn")
    } == {}


def test_a_slow_server_is_not_made_to_count_to_65535():
    (result,) = against(UNUSUAL["takes 100 ms for each block"], "options.many_blocks").results
    assert result.verdict == "skip"
    assert "would take minutes" in result.reason


def test_a_server_may_turn_a_request_away_while_it_is_busy():
    busy = listener(
        'recv Rrq(mode="OCTET") if not read_file("told") -> pop:',
        '    write_file("told", "yes")',
        '    send Error(code="not_defined", message="busy")',
    )
    assert [*verdicts(against(busy, "reading.mode_case[OCTET]")).values()] == ["pass"]


def test_a_server_without_our_files_gets_advice():
    finished = against(NO_FIXTURES)
    assert set(verdicts(finished).values()) == {"pass", "skip"}
    reasons = {result.name: result.reason for result in finished.results}
    assert "-p file=" in reasons["tftp.server.reading.read"]
    assert "-p text_file=" in reasons["tftp.server.netascii.read_netascii[netascii]"]


@pytest.mark.parametrize("length", [0, 700, 5000])
def test_another_file_under_our_name_is_not_taken_for_damage(length):
    other = [("fixtures", "counting(5000)", f"(bytes(range(256)) * 20)[:{length}]")]
    finished = against(other, exclude=["many_blocks", "writing"])
    assert set(verdicts(finished).values()) <= {"pass", "skip"}


def test_the_packet_that_kills_a_server_is_named():
    refuses = faults.dying_of(lambda *_: [b"\0\5\0\1\0"], lambda data: data == b"\0\1")
    with peer(refuses) as address:
        finished = run("tftp.server.survival.broken_request", target=address, timeout=0.5)
    (failed,) = [result for result in finished.results if result.verdict == "fail"]
    assert failed.name.endswith("[cut before filename]")


@pytest.mark.parametrize(("case", "poison"), DEATHS)
def test_an_odd_request_that_kills_a_server_fails(case, poison):
    refuses = faults.dying_of(lambda *_: [b"\0\5\0\1\0"], lambda data: poison in data)
    with peer(refuses) as address:
        finished = run(f"tftp.server.{case}", target=address, timeout=0.5)
    assert [*verdicts(finished).values()] == ["fail"]


@pytest.mark.parametrize("case", ["resilient_read", "resilient_write"])
@pytest.mark.parametrize("edits", [[], UNUSUAL["slow timer, terse"]], ids=["reference", "slow"])
def test_the_resilient_tests_ride_out_faults(case, edits):
    assert faults.not_passed(against(edits, f"resilience.{case}", explore=1)) == {}


@pytest.mark.parametrize(
    ("case", "edits"), [("resilient_read", v.NO_TIMER), ("resilient_write", v.DUPLICATE_STORED)]
)
def test_exploring_finds_what_a_clean_link_hides(case, edits):
    (result,) = against(edits, f"resilience.{case}", explore=1).results
    assert result.verdict == "fail"
    assert result.deck


def test_curl_reads_from_and_writes_to_the_mock():
    curl = [program("curl"), "--silent", "--show-error", "--max-time", "30"]
    Path("new.bin").write_bytes(content := bytes(range(256)) * 9)
    with mock("tftp.reference") as address:
        probe = subprocess.check_output([*curl, f"tftp://{address}/probe.bin"])
        subprocess.check_call([*curl, "-T", "new.bin", f"tftp://{address}/new.bin"])
        assert subprocess.check_output([*curl, f"tftp://{address}/new.bin"]) == content
    assert probe == bytes(i % 251 for i in range(5000))


def test_a_download_goes_past_block_65535():
    script = write(
        "big.atn",
        """
        format tftp
        from tftp.transfer import download, upload

        test big():
            limit 300s
            name = fresh_name()
            content = random_bytes(8 * 65540)
            push upload(name, content, blksize=8192)
            found = push download(name, blksize=8)
            check found == content
        """,
    )
    with real_server("tftpd-hpa") as address:
        assert verdicts(run(script, target=address, patience=5)) == {"big": "pass"}
