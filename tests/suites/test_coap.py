"""The CoAP suite finds each planted fault, and fails no server that is merely unusual."""

import socket
import subprocess

import pytest

from tests.suites import faults
from tests.suites.coap_faults import FAILS, NOTIFY, UNUSUAL, WARNS, arc
from tests.support import free_port, mock, mutant, peer, program, real_server, run

PLANTED = [
    (case, verdict, edits)
    for verdict, rows in (("fail", FAILS), ("warn", WARNS))
    for case, *edits in rows
]


def piggybacking(data, source, sock):
    """2.05 for anything, with the id and the token of the request."""
    return [bytes([0x60 | data[0] & 0x0F, 69]) + data[2 : 4 + (data[0] & 0x0F)]]


SHARED_UPLOAD = "block1.uploads_are_per_endpoint"
BY_SOCKET = [
    ("messages.id_is_per_endpoint", faults.caching(piggybacking, key=lambda data: data[2:4])),
    ("messages.token_echoed[zero,con]", faults.from_another_port(piggybacking)),
]


def test_an_upload_that_any_client_can_continue_is_found():
    with mock("coap.reference") as server, socket.socket(type=socket.SOCK_DGRAM) as one_port:
        one_port.connect(("127.0.0.1", int(server.split(":")[1])))
        one_port.settimeout(10)

        def relay(data, source, sock):
            one_port.send(data)
            return one_port.recv(2048)

        with peer(relay) as target:
            assert faults.verdict_of("coap.server", SHARED_UPLOAD, target=target) == "fail"


def failures(finished):
    bad = ("fail", "error", "inconclusive")
    return {each.name: each.reason for each in finished.results if each.verdict.value in bad}


def test_the_reference_passes():
    finished = run("coap.server", against="coap.reference", simulate=True)
    assert faults.not_passed(finished) == {}
    assert len(finished.results) >= 70


@pytest.mark.parametrize(("case", "verdict", "edits"), PLANTED, ids=[row[0] for row in PLANTED])
def test_a_fault_is_found(case, verdict, edits):
    faulty = mutant("coap/reference.atn", *edits)
    assert faults.verdict_of("coap.server", case, against=faulty, simulate=True) == verdict


@pytest.mark.parametrize(("case", "answer"), BY_SOCKET, ids=[row[0] for row in BY_SOCKET])
def test_a_confusion_of_endpoints_is_found(case, answer):
    with peer(piggybacking) as sound, peer(answer) as faulty:
        assert faults.verdict_of("coap.server", case, target=sound) == "pass"
        assert faults.verdict_of("coap.server", case, target=faulty) == "fail"


def test_every_test_has_a_fault():
    covered = faults.covered_tests(PLANTED + BY_SOCKET) | {SHARED_UPLOAD}
    assert covered == faults.written_tests("coap")


@pytest.mark.parametrize("name", UNUSUAL)
def test_an_unusual_server_does_not_fail(name):
    unusual = mutant("coap/reference.atn", *UNUSUAL[name])
    assert failures(run("coap.server", against=unusual, simulate=True)) == {}


def test_a_server_without_discovery_gets_advice():
    bare = mutant("coap/reference.atn", *UNUSUAL["no discovery and no writes"])
    cases = ["coap.server.options.accept_available", "coap.server.methods.put_replaces"]
    reasons = [each.reason for each in run(*cases, against=bare, simulate=True).results]
    assert "-p resource=" in "".join(reasons)
    assert "-p folder=" in "".join(reasons)
    advised = run(cases[0], against=bare, simulate=True, params={"resource": "/hello"})
    assert faults.not_passed(advised) == {}


def test_the_resilient_transfer_rides_out_any_two_faults():
    case = "coap.server.block2.resilient_transfer"
    assert faults.not_passed(run(case, against="coap.reference", simulate=True, explore=2)) == {}


def coap_client(address, path, *words):
    command = [program("coap-client-notls"), "-B", "10", *words, f"coap://{address}{path}"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=30, check=True)
    return done.stdout.strip()


def test_what_the_suite_creates_it_deletes():
    with real_server("libcoap") as target:
        before = coap_client(target, "/.well-known/core")
        parts = [f"coap.server.{part}" for part in ("methods", "conditions", "block1")]
        assert "fail" in faults.not_passed(run(*parts, target=target)).values()
        assert coap_client(target, "/.well-known/core") == before


@pytest.mark.parametrize("case", ["observe.notification", "observe.deregistration"])
def test_an_observed_resource_is_left_only_on_a_server_that_may_poll_it(case):
    def deletes(*edits):
        alarm = arc('recv Request(code="delete")', then='fail "deleted"')
        server = mutant("coap/reference.atn", alarm, *edits)
        return "deleted" in str(failures(run(f"coap.server.{case}", against=server, simulate=True)))

    assert deletes()
    assert not deletes((NOTIFY, f"wait 5s\n{' ' * 20}{NOTIFY}"))


def test_the_real_client_talks_to_the_reference():
    one_port = ["-p", str(free_port())]
    body = "0123456789" * 20
    with mock("coap.reference") as address:
        assert coap_client(address, "/hello") == "Hello from PROTEST"
        assert coap_client(address, "/async") == "done"
        assert coap_client(address, "/.well-known/core?rt=sl*") == '</async>;rt="slow";ct=0'
        assert coap_client(address, "/large", "-b", "64").count("line") == 150
        assert len(coap_client(address, "/clock", "-w", "-s", "3").split()) > 1
        coap_client(address, "/new", *one_port, "-m", "put", "-b", "32", "-e", body)
        assert coap_client(address, "/new", *one_port) == body
