import gzip
import json
import struct
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from protest.capture import Capture
from protest.model.errors import UsageError
from tests.capture import files
from tests.capture.files import EPOCH, LINKS, capture_of, framed, ip_packets, pcap, pcapng, saved
from tests.support import protest

V4, V6 = ("127.0.0.1:4000", "127.0.0.2:69"), ("[::1]:4000", "[2001:db8::2]:69")
ACK = b"\0\4\0\1"
FRAME = framed(*ip_packets(*V4, ACK))


def read(content):
    capture = Capture(Path(saved(content)))
    return [*capture], capture.notes


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("container", [pcap, pcapng])
def test_every_link_type_in_every_container(container, link):
    frames = [framed(*ip_packets(*pair, ACK), link) for pair in (V4, V6)]
    for order, digits in [("<", 6), (">", 6), ("<", 9), (">", 9)]:
        found, notes = read(container(frames, LINKS[link][0], order, digits))
        assert [(str(d.source), str(d.destination), d.data) for d in found] == [
            (*V4, ACK),
            (*V6, ACK),
        ]
        assert ([d.time for d in found], notes) == ([EPOCH, EPOCH + 0.001], [])


def test_each_interface_and_section_has_its_own_link_and_clock():
    raw = framed(*ip_packets(*V6, ACK), "raw")
    blocks = [
        *(files.section(), files.interface(1, 6), files.interface(101, 9), files.interface(147, 6)),
        files.packet_block(1, 2 * 10**9, raw),
        files.block(0xBAD, b"a custom block"),
        files.packet_block(0, 3 * 10**6, FRAME),
        files.packet_block(2, 0, b"other"),
        *(files.section(">"), files.interface(101, 0x80 | 10, ">")),
        files.packet_block(0, 4 << 10, raw, ">"),
        files.block(3, struct.pack(">I", len(raw)) + raw, ">"),
    ]
    found, (note,) = read(b"".join(blocks))
    assert [(d.frame, d.time, d.data) for d in found] == [
        (1, 2, ACK), (2, 3, ACK), (4, 4, ACK), (5, 4, ACK)
    ]  # fmt: skip
    assert "1 packet of link type 147" in note


@pytest.mark.parametrize("pair", [V4, V6])
def test_fragments_in_any_order_repeated_mingled_or_missing(pair):
    one, two = bytes(range(200)), bytes(200)
    a, b, c = ip_packets(*pair, one, fragment=80, id=1)
    x, y, z = ip_packets(*pair, two, fragment=80, id=2)
    found, notes = read(pcap(map(framed, [c, x, a, a, y, b, z])))
    assert ([(d.frame, d.data) for d in found], notes) == ([(6, one), (7, two)], [])
    assert read(pcap(map(framed, [a, c]))) == ([], ["left out: 1 datagram with a fragment missing"])


@pytest.mark.parametrize("container", [pcap, pcapng])
def test_a_capture_that_is_cut_anywhere_gives_what_it_has(container):
    whole, first = container([FRAME, FRAME]), len(container([FRAME]))
    for size in range(first + 1, len(whole)):
        found, notes = read(whole[:size])
        assert (len(found), notes) == (1, ["the capture is cut short after 1 packet"])


def test_a_short_snap_length_is_no_malformed_packet():
    done = protest("decode", "tftp", saved(pcap([FRAME[:-6], FRAME])))
    assert (done.returncode, done.stdout.count("#")) == (0, 1)
    assert "snap length" in done.stderr


def test_gzip():
    assert read(gzip.compress(pcapng([FRAME])))[0][0].data == ACK


@settings(max_examples=300, derandomize=True, deadline=None, suppress_health_check=[*HealthCheck])
@given(st.sampled_from([pcap, pcapng]), st.dictionaries(st.integers(0, 999), st.integers(0, 255)))
def test_damage_is_a_note_or_a_clear_error(container, changes):
    packets = [*ip_packets(*V6, bytes(20), fragment=16), *ip_packets(*V4, bytes(20), fragment=16)]
    content = bytearray(container(map(framed, packets)))
    for at, byte in changes.items():
        content[at % len(content)] = byte
    try:
        found, _ = read(content)
    except UsageError as error:
        assert "is not a capture" in str(error)
    else:
        assert len(found) <= len(packets)


def test_other_protocols_are_left_out_but_a_peer_s_malformed_packet_is_not():
    name = capture_of([
        ("127.0.0.1:4000", "127.0.0.2:6969", b"\0\1a\x1b[2J\0octet\0"),
        ("127.0.0.1:5000", "127.0.0.2:123", bytes([0x23, *bytes(47)])),
        ("127.0.0.2:7000", "127.0.0.1:4000", b"\0\3\0"),
    ])  # fmt: skip

    def decoded(*options):
        done = protest("decode", "tftp", name, "--json", *options)
        lines = map(json.loads, done.stdout.splitlines())
        return done.returncode, [(line["frame"], line["message"]) for line in lines]

    assert decoded() == (1, [(1, "Rrq"), (3, "malformed")])
    assert decoded("--port", 6969) == (0, [(1, "Rrq")])
    assert decoded("--port", 123) == (1, [(2, "malformed")])
    text = protest("decode", "tftp", name)
    assert text.stdout.startswith(f"#1 {EPOCH}.000000 127.0.0.1:4000 > 127.0.0.2:6969 Rrq\n")
    assert "\x1b" not in text.stdout
    assert "left out: 1 UDP datagram" in text.stderr


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "it is empty"), (b"hello, world", "neither pcap nor pcapng"), (None, "No such file")],
)
def test_what_is_no_capture(content, cause):
    name = "absent.pcap" if content is None else saved(content)
    for words in (["decode", "tftp", name], ["run", "tftp.observer", "--capture", name]):
        done = protest(*words)
        assert (done.returncode, cause in done.stderr) == (2, True)


def test_a_port_that_another_protocol_reuses_is_not_blamed():
    client, other, server, foreign = (f"127.0.0.1:{port}" for port in range(7000, 7004))
    ack, junk = b"\0\4\0\1", b"junk"
    datagrams = [(other, foreign, junk), *[(client, server, ack)] * 3, (client, foreign, junk)]
    assert protest("decode", "tftp", capture_of(datagrams)).returncode == 0
    assert protest("decode", "tftp", capture_of([*datagrams, (server, client, junk)])).returncode
