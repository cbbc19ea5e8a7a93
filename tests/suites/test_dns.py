import re
import socket
import subprocess

import pytest

from tests.suites.dns_faults import FAULTS, LEGAL, dropping
from tests.support import mock, mutant, peer, program, protest, real_server, run, verdicts

BLAMED = {"fail", "warn"}
# Tests of where a reply comes from, which need real sockets.
MISDIRECTED = {"transport.reply_address": "127.0.0.2", "transport.reply_port": "127.0.0.1"}


def against(edits, test="", **options):
    server = mutant("dns/reference.atn", *edits)
    return run(f"dns.server.{test}".rstrip("."), against=server, simulate=True, seed=1, **options)


def complaints(finished):
    return {r.name: r.reason for r in finished.results if r.verdict.value not in ("pass", "skip")}


def test_the_reference_passes_and_every_test_has_a_fault_to_find():
    finished = run("dns.server", against="dns.reference", simulate=True)
    assert complaints(finished) == {}
    assert len(finished.results) >= 110
    by_test = {}
    for name, verdict in verdicts(finished).items():
        by_test.setdefault(name.removeprefix("dns.server.").split("[")[0], set()).add(verdict)
    assert set(by_test) == set(FAULTS) | set(MISDIRECTED)
    never_passed = {test for test, seen in by_test.items() if "pass" not in seen}
    assert never_passed == {"edns.edns_declined", "sizes.extras_left_out"}


@pytest.mark.parametrize(
    ("test", "edits"),
    [
        pytest.param(test, edits, id=f"{test}-{number}")
        for test, faults in FAULTS.items()
        for number, edits in enumerate(faults)
    ],
)
def test_a_planted_fault_is_found(test, edits):
    finished = against(edits, test)
    seen = set(verdicts(finished).values())
    assert seen & BLAMED, seen
    assert not seen & {"error", "inconclusive"}, complaints(finished)


@pytest.mark.parametrize("choice", LEGAL)
def test_a_legal_choice_raises_no_alarm(choice):
    finished = against(LEGAL[choice])
    assert complaints(finished) == {}
    assert list(verdicts(finished).values()).count("pass") > 150


@pytest.fixture
def reference():
    """A function from a query's bytes to those of the reference server's reply."""
    with mock("dns.reference") as server, socket.socket(type=socket.SOCK_DGRAM) as sock:
        sock.connect(("127.0.0.1", int(server.split(":")[1])))
        sock.settimeout(10)

        def answer(data):
            sock.send(data)
            return sock.recv(4096)

        yield answer


def test_a_crash_is_blamed_on_its_packet(reference):
    fatal = []

    def fragile(data, source, sock):
        if data[12:16] == b"\x01x\xc0\x0c":
            fatal.append(data)
        return None if fatal else reference(data)

    with peer(fragile) as target:
        finished = run("dns.server.malformed.unreadable_question", target=target, timeout=1)
    [failure] = [r for r in finished.results if r.verdict.value == "fail"]
    assert failure.name.endswith("[growing_loop]")


ODD_QUERY = (
    "request.opcode != 0 or any([opt.version or opt.options for opt in opts(request)])"
    ' or any([q.type > 28 or q.class != 1 or q.name == "" for q in request.questions])'
)


def test_no_query_that_may_crash_a_server_is_sent_beside_others():
    finished = against(dropping(ODD_QUERY))
    upset = {r.name.split("[")[0] for r in finished.results if r.verdict.value in BLAMED}
    assert len(upset) > 20
    listed = protest("list", "dns.server").stdout
    assert upset <= set(re.findall(r"(?m)^([\w.]+).*, exclusive$", listed))


@pytest.mark.parametrize(("test", "host"), MISDIRECTED.items())
def test_a_reply_from_elsewhere_is_found(test, host, reference):
    with socket.socket(type=socket.SOCK_DGRAM) as other:
        other.bind((host, 0))

        def relay(data, source, sock):
            other.sendto(reference(data), source)

        with peer(relay) as target:
            [result] = run(f"dns.server.{test}", target=target).results
    assert result.verdict.value == ("warn" if host == "127.0.0.1" else "fail")


@pytest.mark.parametrize("name", ["nsd", "dnsmasq-dns"])
def test_a_server_without_the_zone_gives_skips_with_advice(name):
    with real_server(name) as target:
        finished = run("dns.server", target=target, params={"zone": "other.test"}, patience=5)
    assert set(verdicts(finished).values()) == {"skip"}
    assert all("-p zone=" in result.reason for result in finished.results)


def test_a_resolver_is_not_taken_for_the_zones_server():
    finished = against([("replace(reply, aa=1)", "replace(reply, ra=1)")], "header")
    assert set(verdicts(finished).values()) == {"skip"}


def test_another_zone_may_be_named_as_users_type_it():
    finished = against([], params={"zone": "Sub.Example.ORG."})
    assert complaints(finished) == {}
    assert list(verdicts(finished).values()).count("skip") < 5


def test_dig_talks_to_the_reference():
    def dig(*words):
        command = [program("dig"), "@127.0.0.1", "-p", server.split(":")[1], *words]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    with mock("dns.reference") as server:
        assert dig("+short", "alias.example.test").split() == ["www.example.test.", "192.0.2.1"]
        assert dig("+short", "www.example.test", "AAAA").split() == ["2001:db8::1"]
        assert len(dig("+short", "+bufsize=4096", "big.example.test", "TXT").split()) == 8
        assert "flags: qr aa tc" in dig("+noedns", "+ignore", "big.example.test", "TXT")
        assert "status: NXDOMAIN" in dig("nothing.example.test")
        assert "status: BADVERS" in dig("+edns=1", "+noednsneg", "example.test", "SOA")
