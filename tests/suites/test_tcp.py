"""tcp.server against faulty and unusual stacks, and the formats that it reads them with."""

import socket

import dpkt
import pytest

from tests.codec.helpers import builders, bundled, load
from tests.suites import faults
from tests.suites.tcp_faults import DEADLY, FAULTS, UNUSUAL
from tests.support import free_port, mock, mutant, peer, run, trace, verdicts

CLOSER = {"closing_port": 22082}
ENDS = {"source": "192.0.2.2", "destination": "192.0.2.1"}


@pytest.mark.parametrize("fault", FAULTS, ids=[row[0] for row in FAULTS])
def test_a_fault_is_found(fault):
    case, verdict, *edits = fault
    stack = mutant("tcp/reference.atn", *edits)
    options = {"against": stack, "simulate": True, "params": CLOSER}
    assert faults.verdict_of("tcp.server", case, **options) == verdict


@pytest.mark.parametrize(("case", "is_fatal"), DEADLY, ids=[row[0] for row in DEADLY])
def test_a_crash_is_found(case, is_fatal):
    def refuse(data, source, sock):
        segment = bundled("tcp").decode(data)
        if segment._name != "Segment" or not segment.SYN:
            return []
        back = {"source": segment.destination, "destination": segment.source}
        ports = {"source_port": segment.destination_port, "destination_port": segment.source_port}
        return [encoded(**back, **ports, RST=1, ACK=1, ack=(segment.seq + 1) % 2**32)]

    with peer(faults.dying_of(refuse, is_fatal)) as target:
        assert faults.verdict_of("tcp.server", case, target=target, patience=0.25) == "fail"


def test_every_test_has_a_fault():
    assert faults.covered_tests(FAULTS + DEADLY) == faults.written_tests("tcp")


@pytest.mark.parametrize("name", UNUSUAL)
def test_an_unusual_stack_does_not_fail(name):
    stack = mutant("tcp/reference.atn", *UNUSUAL[name])
    finished = run("tcp.server", against=stack, simulate=True, params=CLOSER)
    allowed = {"pass", "warn", "skip", "inconclusive" if "aborts" in name else "pass"}
    assert {
        each.name: each.reason for each in finished.results if each.verdict not in allowed
    } == {}


def test_the_reference_passes():
    finished = run("tcp.server", against="tcp.reference", simulate=True, params=CLOSER)
    assert faults.not_passed(finished) == {}


def test_the_reference_passes_over_udp_with_no_parameter():
    with mock("tcp.reference") as target:
        finished = run("tcp.server", target=target, out="run")
    others = [each for each in finished.results if each.verdict != "pass"]
    assert all(each.verdict == "skip" and "-p closing_port" in each.reason for each in others)
    assert {line["peer"][0] for line in trace("run", "send")} == {"127.0.0.1"}


def test_a_port_that_does_not_listen_is_not_blamed():
    stack = mutant("tcp/reference.atn", ("not in [listener, closing_port]", "!= 80"))
    finished = run("tcp.server", against=stack, simulate=True)
    assert {each.name: each.reason for each in finished.results if each.verdict == "fail"} == {}
    assert "-p listener=PORT" in finished.results[0].reason


def test_a_dead_target_is_inconclusive():
    finished = run("tcp.server.resets", target=f"127.0.0.1:{free_port()}", patience=0.05)
    assert set(verdicts(finished).values()) == {"inconclusive"}


def encoded(**fields):
    return builders(bundled("tcp")).Segment(**ENDS | fields)._render()[0]


def test_the_checksums_are_those_that_dpkt_computes():
    options = [{"kind": "nop"}, {"kind": "mss", "value": 1460}]
    data = encoded(seq=7, SYN=1, options=options, ip_options=b"\1\1\1", data=b"odd")
    theirs = dpkt.ip.IP(data)
    segment = theirs.data
    assert (theirs.hl, theirs.len, segment.off, segment.flags, segment.data) == (
        6,
        55,
        7,
        2,
        b"odd",
    )
    theirs.sum = segment.sum = 0
    assert bytes(theirs) == data


def test_a_checksum_of_zero_has_two_spellings_and_no_third():
    data = encoded(window=int.from_bytes(encoded(window=0)[36:38]))
    assert data[36:38] == b"\0\0"
    read = [bundled("tcp").decode(data[:36] + sum + data[38:]) for sum in (b"\0\0", b"\xff\xff")]
    assert [each._name for each in read] == ["Segment", "Segment"]
    assert bundled("tcp").decode(data[:36] + b"\0\1" + data[38:]).field == "checksum"


def test_a_changed_segment_gets_a_new_checksum_even_if_that_is_zero():
    to_zero = int.from_bytes(encoded(window=0)[36:38])
    changed = bundled("tcp").decode(encoded(window=1))._replace(window=to_zero)
    assert changed._render()[0] == encoded(window=to_zero)


def test_a_check_sees_the_packet_with_its_own_field():
    format = load("""
        messages:
          Summed:
            value: u16
            sum: {type: u16, check: inet_checksum(packet) == 0}
    """)
    assert format.decode(bytes.fromhex("0001 fffe"))._name == "Summed"
    assert format.decode(bytes.fromhex("ffff 0001"))._name == "malformed"


def test_other_protocols_and_fragments_are_packets():
    ends = {"src": socket.inet_aton("192.0.2.1"), "dst": socket.inet_aton("192.0.2.2")}
    for fields in ({"p": 1}, {"p": 6, "offset": 3}, {"p": 6, "mf": 1}):
        data = bytes(dpkt.ip.IP(**ends, **fields, data=b"x" * 24))
        for format in ("ipv4", "tcp"):
            packet = bundled(format).decode(data)
            assert (packet._name, packet.source, packet.payload) == (
                "Packet",
                "192.0.2.1",
                b"x" * 24,
            )
