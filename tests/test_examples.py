"""The worked examples: against their mocks, real programs, and mocks with a fault planted."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support import ROOT, free_port, mock, program, run, verdicts
from tests.test_docs import follow

EXAMPLES = ROOT / "examples"
RADIUS, SIP = EXAMPLES / "radius", EXAMPLES / "sip"
SERVING = "    state Serving end:\n"
BY_MEANING = "long_name(h.name) == long_name(name)"
RADIUS_FAULTS = [
    ("accepts", "server.atn", "[user]", '["bob"]'),
    ("accepts", "server.atn", "signature(reply, request))", "signature(reply, reply))"),
    ("accepts", "common.atn", "mask(plain[:16], previous)) if", "previous) if"),
    ("rejects", "server.atn", "reply = Reject", "reply = Accept"),
    ("proxy_state", "server.atn", '"proxy_state"]', '"proxy_state"][:1]'),
    ("padding", "server.atn", "if knows(request)", "if knows(request) and not request.padding"),
    (
        "too_short",
        "server.atn",
        SERVING,
        SERVING + "        recv malformed -> stay: send Reject()\n",
    ),
]
SIP_FAULTS = [
    ("copies[Call-ID]", "server.atn", '"Call-ID", ', ""),
    ("copies[CSeq]", "server.atn", '"Content-Length": "0"', '"CSeq": "2 OPTIONS"'),
    ("tags", "server.atn", ' + ";tag=mock"', ""),
    ("spelling[upper_case]", "common.atn", BY_MEANING, "h.name == name"),
    ("spelling[compact]", "common.atn", '"i": "call-id", ', ""),
    ("spelling[no_space]", "common.atn", "[h.value]", "[h.value[1:]]"),
    ("spelling[more_space]", "common.atn", "name.strip().lower())", "name.lower())"),
    ("spelling[folded]", "common.atn", " + h.folded", ""),
    ("unknown_extension", "server.atn", "if required:", "if False:"),
    ("allow", "server.atn", '{"Allow": "OPTIONS"}', "{}"),
]


def test_the_page():
    Path("examples").symlink_to(EXAMPLES)
    assert follow((ROOT / "docs/examples.md").read_text()) == 2


@pytest.mark.parametrize(("folder", "faults"), [(RADIUS, RADIUS_FAULTS), (SIP, SIP_FAULTS)])
def test_each_case_passes_the_mock_and_has_a_fault(folder, faults):
    finished = run(folder / "tests.atn", against=str(folder / "server.atn"), simulate=True)
    assert verdicts(finished) == {case: "pass" for case, *_ in faults}


@pytest.mark.parametrize(
    ("folder", "case", "file", "old", "new"),
    [(RADIUS, *fault) for fault in RADIUS_FAULTS] + [(SIP, *fault) for fault in SIP_FAULTS],
    ids=[fault[0] for fault in RADIUS_FAULTS + SIP_FAULTS],
)
def test_a_planted_fault_is_caught(folder, case, file, old, new):
    faulty = Path(shutil.copytree(folder, "faulty"))
    text = (faulty / file).read_text()
    assert text.count(old) == 1
    (faulty / file).write_text(text.replace(old, new))
    finished = run(f"{folder}/tests.atn::{case}", against="faulty/server.atn", simulate=True)
    assert verdicts(finished) == {case: "warn" if case == "allow" else "fail"}


@pytest.fixture
def freeradius():
    port = free_port()
    shutil.copy(RADIUS / "radiusd.conf", ".")
    Path("radiusd.conf").chmod(0o600)  # it refuses a file that all may write
    command = [program("freeradius"), "-f", "-l", "stdout", "-d", "."]
    env = os.environ | {"RADIUS_PORT": str(port)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as server:
        try:
            assert any("Ready to process requests" in line for line in server.stdout)
            yield f"127.0.0.1:{port}"
        finally:
            server.terminate()


def test_freeradius_passes(freeradius):
    finished = run(RADIUS / "tests.atn", target=freeradius)
    assert verdicts(finished) == {case: "pass" for case, *_ in RADIUS_FAULTS}


def test_a_wrong_secret_is_named_and_the_server_is_not_blamed(freeradius):
    finished = run(RADIUS / "tests.atn", target=freeradius, params={"secret": b"another"})
    answered = [result for result in finished.results if result.name != "too_short"]
    assert {result.verdict for result in answered} == {"inconclusive"}
    assert all("-p secret" in result.reason for result in answered)


@pytest.mark.parametrize(
    ("password", "answer"), [("longer than sixteen bytes", "Accept"), ("guess", "Reject")]
)
def test_radclient_believes_the_mock(password, answer):
    with mock(RADIUS / "server.atn") as address:
        command = [program("radclient"), "-d", ".", address, "auth", "testing123"]
        request = f'User-Name=alice, User-Password="{password}"'
        done = subprocess.run(command, input=request, capture_output=True, text=True, timeout=60)
    assert f"Received Access-{answer} Id" in done.stdout


def test_sipsak_believes_the_mock():
    with mock(SIP / "server.atn") as address:
        here = ["-H", "127.0.0.1", "--local-ip=127.0.0.1"]
        command = [program("sipsak"), "-v", *here, "-s", f"sip:alice@{address}"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0
    assert "SIP/2.0 200 OK" in done.stdout
