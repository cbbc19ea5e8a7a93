import subprocess
from pathlib import Path

import pytest

from tests.reports.runs import cli, counting, hostile, simulated
from tests.support import mock, peer, program, real_server, run, trace, write

READING = """
    format tftp

    test read():
        send Rrq(filename="exact.bin")
        state Reading:
            recv Data as data -> Acknowledging:
                send Ack(block=data.block) to source(data)
        state Acknowledging:
            when len(data.data) < 512 -> pop
            otherwise -> Reading
"""


def dissected(*fields, options=()):
    """What tshark reads in the export of `run`."""
    assert cli("export", "run", "--pcap", "run.pcapng", *options).status == 0
    checks = ["-o", "ip.check_checksum:TRUE", "-o", "udp.check_checksum:TRUE"]
    command = [program("tshark"), "-r", "run.pcapng", *checks, "-T", "fields"]
    command += [f"-e{field}" for field in fields]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return [line.split("\t") for line in lines.splitlines()]


def test_wireshark_dissects_a_transfer_from_a_server_on_another_port():
    with real_server("tftpd-hpa") as target:
        run(write("my.atn", READING), target=target, out="run", timeout=30)
    fields = ("tftp.opcode", "tftp.block", "udp.payload", "frame.time_epoch", "frame.comment")
    rows = dissected(*fields, "ip.checksum.status", "udp.checksum.status")
    packets, epoch = trace("run", "send", "recv"), trace("run")[0]["epoch"]
    assert ["".join(row[:2]) for row in rows] == ["1", "31", "41", "32", "42", "33", "43"]
    assert [row[2] for row in rows] == [packet["hex"] for packet in packets]
    times = [float(row[3]) - epoch for row in rows]
    assert times == pytest.approx([packet["t"] for packet in packets], abs=1e-5)
    assert rows[0][4] == f"read: read > line 4; really port {target.split(':')[1]}"
    assert rows[1][4] == "read: read > Reading"
    assert {tuple(row[5:]) for row in rows} == {("1", "1")}


def test_real_ports_and_a_port_that_is_opened_again():
    script = "format tftp\ntest twice():\n  for _ in range(2):\n"
    script += "    send Ack(block=1)\n    expect Ack\n    close peer\n"
    sources = []
    with peer(lambda data, source, _: sources.append(str(source[1])) or data) as target:
        run(write("my.atn", script), target=target, out="run", timeout=30)
    port = target.split(":")[1]
    assert dissected("ip.src", "udp.srcport", "udp.dstport", options=["--real-ports"]) == [
        ["127.0.0.1", *ports] for own in sources for ports in ([own, port], [port, own])
    ]


def test_the_run_of_a_mock():
    with mock("stenning.receiver", "--out", "run") as address:
        run("stenning.transmitter", target=address, params={"count": "1"})
    port = address.split(":")[1]
    request, reply, *_ = dissected("udp.srcport", "udp.dstport", options=["--real-ports"])
    assert (request[1], reply) == (port, request[::-1])


def test_ipv6():
    counting()
    path = Path("run/trace.jsonl")
    path.write_text(path.read_text().replace("127.0.0.1", "2001:db8::1"))
    assert dissected("ipv6.dst", "udp.checksum.status") == [["2001:db8::1", "1"]] * 8


def test_comments_stay_text():
    hostile()
    rows = dissected("frame.comment", "tftp.opcode")
    assert [row[1] for row in rows] == ["1", "5"]
    assert all("</script>" in row[0] for row in rows)


def test_a_packet_that_we_dropped_says_so():
    simulated(READING + "    network server():\n        expect Rrq", deck="drop-packet")
    assert "then our fault: drop-packet" in dissected("frame.comment")[0][0]
