"""Ports on a TUN device. Each run has a network namespace of its own."""

import json
import subprocess
from pathlib import Path

import dpkt
import pytest

from tests.suites.real import need_namespaces
from tests.support import PROTEST, program, protest, trace, write

MAKE = "ip tuntap add tun0 mode tun"
UP = "ip link set tun0 up"
READY = f"{MAKE}; ip address add 192.0.2.1/24 dev tun0; {UP}"
PINGS = """
    format ipv4

    param STACK = "192.0.2.1", "whom to ping"

    def ping(source, number) = Packet(
        protocol="icmp", source=source, destination=STACK,
        payload=pack("HHHH", 0x800, inet_checksum(pack("HHHH", 0x800, 0, number, 0)), number, 0),
    )

    network alive():
        port peer(tun="tun0")
        send ping(local(peer).host, 0)
        expect any

    test own_address():
        each number in range(1, 9)
        port peer(tun="tun0")
        send b"not IP"
        send ping(local(peer).host, number)
        expect Packet(destination=local(peer).host) as pong if source(pong) == target
        check pong.payload[4:6] == pack("H", number)
        silence 300ms

    test chosen_address():
        port peer(tun="tun0")
        send ping("192.0.2.2", 1)
        expect Packet(destination="192.0.2.2")

    test crash():
        port peer(tun="tun0")
        port other(tun="tun0", bind="192.0.2.3:0")
        send ping("192.0.2.3", 1) on other
        close other
        silence 300ms on other
"""


def run_after(setup, *options, target="192.0.2.1:1", prefix=""):
    need_namespaces()
    if not Path("/dev/net/tun").exists():
        pytest.skip("needs /dev/net/tun")
    command = [*PROTEST, "run", write("pings.atn", PINGS), "--target", target, "--out", "run"]
    script = f'{setup}; {prefix} "$@" || :; cat /proc/net/snmp >snmp'
    done = subprocess.run(
        ["unshare", "--net", "sh", "-ec", script, "-", *command, *options],
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert not done.stderr
    return json.loads(Path("run/result.json").read_text())["tests"]


def test_cases_share_the_device_and_hear_only_their_own_packets():
    rows = run_after(READY)
    assert [row["verdict"] for row in rows] == ["pass"] * 10, rows
    events = [line["event"] for line in trace("run", "begin", "verdict")]
    assert events[:8] == ["begin"] * 8


def test_an_export_holds_the_packets_as_they_were():
    run_after(READY, "-k", "chosen_address")
    protest("export", "run", "--pcap", "run.pcapng")
    with Path("run.pcapng").open("rb") as file:
        exported = [data.hex() for _, data in dpkt.pcapng.Reader(file)]
    assert exported == [line["hex"] for line in trace("run", "send", "recv")]
    assert len(exported) == 2


def test_a_dead_target_is_sent_nothing_by_udp():
    options = ["-k", "chosen_address", "--timeout", "200ms", "-p", "STACK=192.0.2.9"]
    (row,) = run_after(READY, *options, target="192.0.2.9:1")
    assert row["verdict"] == "inconclusive"
    names, counts = (each.split() for each in Path("snmp").read_text().split("\nUdp:")[1:])
    assert counts[names.index("OutDatagrams")] == "0"


@pytest.mark.parametrize(
    ("setup", "advice"),
    [
        (":", "ip tuntap add tun0 mode tun"),
        (MAKE, "ip link set tun0 up"),
        (f"{MAKE}; {UP}", "ip address add"),
        (f"{MAKE}; ip address add 192.0.2.1/32 dev tun0; {UP}", "a wider subnet"),
        (f"ip tuntap add tun0 mode tap; {UP}", "not a TUN device"),
    ],
)
def test_the_error_says_what_the_device_lacks(setup, advice):
    (row,) = run_after(setup, "-k", "chosen_address")
    assert row["verdict"] == "error"
    assert advice in row["reason"]


def test_the_error_says_which_privilege_is_needed():
    setup = READY.replace(MAKE, f"{MAKE} user 12345")
    unprivileged = f"{program('setpriv')} --bounding-set=-net_admin --inh-caps=-net_admin"
    (row,) = run_after(setup, "-k", "chosen_address", prefix=unprivileged)
    assert row["verdict"] == "error"
    assert "CAP_NET_ADMIN" in row["reason"]
