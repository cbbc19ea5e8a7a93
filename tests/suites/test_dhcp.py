"""dhcp.server against faulty and unusual servers, and the format that it reads them with."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.codec.helpers import bundled
from tests.suites import faults, real
from tests.suites.dhcp_faults import FAULTS, LINK_FAULTS, UNUSUAL
from tests.support import PROTEST, ROOT, free_port, mutant, program, run, trace, verdicts

NEED_A_LINK = {case: "skip" for case, *_ in LINK_FAULTS}
NEED_A_SHORT_LEASE = {"allocation.expiry": "skip"}


def in_the_lab(*command, server="dhcp.reference"):
    real.need_namespaces()
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return subprocess.run(
        [ROOT / "scripts/dhcp-lab", "reference", *command],
        env=os.environ | {"PATH": path, "DHCP_LAB_REFERENCE": server},
        capture_output=True,
        text=True,
        timeout=120,
    )


@pytest.mark.parametrize("fault", FAULTS, ids=[row[0] for row in FAULTS])
def test_a_fault_is_found(fault):
    case, verdict, *edits = fault
    server = mutant("dhcp/reference.atn", *edits)
    assert faults.verdict_of("dhcp.server", case, against=server, simulate=True) == verdict


@pytest.mark.parametrize("fault", LINK_FAULTS, ids=[row[0] for row in LINK_FAULTS])
def test_a_fault_on_the_link_is_found(fault):
    case, verdict, *edits = fault
    command = [*PROTEST, "run", f"dhcp.server.{case}", "--target", "10.67.0.1"]
    done = in_the_lab(
        *command, "-p", "interface=client", server=mutant("dhcp/reference.atn", *edits)
    )
    assert f"1 case: 1 {verdict}" in done.stdout, done.stdout + done.stderr


def test_every_test_has_a_fault():
    assert faults.covered_tests(FAULTS + LINK_FAULTS) == faults.written_tests("dhcp")


@pytest.mark.parametrize("name", UNUSUAL)
def test_an_unusual_server_does_not_fail(name):
    server = mutant("dhcp/reference.atn", *UNUSUAL[name])
    finished = run("dhcp.server", against=server, simulate=True)
    assert set(faults.not_passed(finished).values()) <= {"warn", "skip"}


def test_the_reference_passes_with_no_broadcast_and_no_lease_left():
    finished = run("dhcp.server", against="dhcp.reference", simulate=True, out="run")
    assert faults.not_passed(finished) == NEED_A_LINK | NEED_A_SHORT_LEASE
    granted, held = 0, set()
    for line in trace("run", "send", "recv"):
        assert "127.0.0.1" in line["peer"]
        message = bundled("dhcp").decode(bytes.fromhex(line["hex"]))
        if message._name == "malformed":
            continue
        if message.type == "ack" and message.yiaddr != "0.0.0.0":
            granted += 1
            held.add((line["test"], message.yiaddr))
        elif message.type == "release":
            held.discard((line["test"], message.ciaddr))
    assert granted > 30
    assert {test for test, _ in held} == {"dhcp.server.allocation.declined_address"}


def test_the_reference_passes_on_a_link():
    options = ["-p", "interface=client", "-p", "owns_pool=True"]
    options += ["--exclude", "robustness", "--exclude", "expiry"]
    done = in_the_lab(
        *PROTEST, "run", "dhcp.server", "--target", "10.67.0.1", "--disruptive", *options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert not {"WARN", "SKIP"} & set(done.stdout.split())


def test_udhcpc_gets_a_lease_from_the_reference():
    done = in_the_lab(
        program("busybox"), "udhcpc", "-i", "client", "-f", "-q", "-n", "-s", "/bin/true"
    )
    assert "lease of 10.67.0.100 obtained from 10.67.0.1, lease time 3600" in done.stderr


def test_probes_of_a_dead_target_take_turns_at_the_fixed_port():
    finished = run("dhcp.server.fields", target=f"127.0.0.1:{free_port()}", patience=0.05)
    assert set(verdicts(finished).values()) == {"inconclusive"}


def reply(options, file="", sname=""):
    fields = bytes.fromhex(sname).ljust(64, b"\0") + bytes.fromhex(file).ljust(128, b"\0")
    return bundled("dhcp").decode(
        b"\2\1\6".ljust(44, b"\0") + fields + bytes.fromhex(f"63825363 {options}")
    )


def test_options_are_joined_from_the_options_then_file_then_sname():
    decoded = reply(
        "340103 330100 00 0f0161 ff", file="33020001 350105 ff", sname="330102 0f0162 ff"
    )
    assert {str(each.code): each.value for each in decoded.settings} == {
        "overload": 3,
        "lease_time": 0x0102,
        "domain_name": "ab",
        "message_type": "ack",
    }
    assert decoded.type == "ack"


def test_a_field_that_is_not_overloaded_is_not_read_as_options():
    assert reply("340101 ff", file="ff", sname="350105ff").type is None


@pytest.mark.parametrize(
    ("options", "file", "cause"),
    [
        ("33020e10 ff", "", "33 0e 10 is no Setting: needs 4 bytes, but has 2"),
        ("350105 350105 ff", "", "1 byte left over"),
        ("340101 ff", "350105", "is no Overloaded"),
        ("340101 ff", "ff01", "is no Overloaded"),
    ],
)
def test_ill_formed_options_are_explained(options, file, cause):
    assert cause in reply(options, file).cause
