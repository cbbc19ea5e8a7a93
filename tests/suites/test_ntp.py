"""ntp.server against servers written without PROTEST's codec: faulty, unusual and real."""

import re
import struct
import subprocess
import time
from itertools import count
from types import SimpleNamespace

import pytest

from tests.suites import faults
from tests.support import mock, peer, program, run

HEADER = struct.Struct("!BBbbII4sQQQQ")
FIELDS = "stratum poll precision delay dispersion refid reference origin receive transmit"
SECOND = 2**32
UNIX_EPOCH = 2208988800
WRAP = 2**32 - UNIX_EPOCH


def clock(offset=0):
    return time.time_ns() * SECOND // 10**9 + int((UNIX_EPOCH + offset) * SECOND)


def is_request(q):
    return q.size >= 48 and q.size % 4 == 0 and q.mode in (1, 3) and 1 <= q.version <= 4


def server(accepts=is_request, clock=clock, **changes):
    """Each change is a field of the reply, or a function that gives it from the request."""

    def answer(data, source, sock):
        first, *rest = HEADER.unpack(data[:48].ljust(48, b"\0"))
        q = SimpleNamespace(**dict(zip(FIELDS.split(), rest, strict=True)), now=clock())
        q.leap, q.version, q.mode = first >> 6, first >> 3 & 7, first & 7
        q.size, q.tail = len(data), data[48:]
        if not accepts(q):
            return []
        r = {
            "leap": 0,
            "version": q.version,
            "mode": 2 if q.mode == 1 else 4,
            "stratum": 1,
            "poll": q.poll,
        }
        r |= {
            "precision": -20,
            "delay": 0,
            "dispersion": 0,
            "refid": b"GPS",
            "reference": q.now - SECOND,
        }
        r |= {"origin": q.transmit, "receive": q.now, "transmit": clock(), "tail": b""}
        r |= {name: new(q) if callable(new) else new for name, new in changes.items()}
        first = r["leap"] << 6 | r["version"] << 3 | r["mode"]
        values = [r[name] for name in FIELDS.split()]
        return [HEADER.pack(first, *values[:6], *(v % 2**64 for v in values[6:])) + r["tail"]]

    return answer


def to_the_first_client(answer):
    sources = []

    def misdirected(data, source, sock):
        sources.append(source)
        for reply in answer(data, source, sock):
            sock.sendto(reply, sources[0])

    return misdirected


def slow(answer, seconds):
    """One request at a time, which it reads only after a delay."""

    def delayed(*arrived):
        time.sleep(seconds)
        return answer(*arrived)

    return delayed


def in_microseconds():
    return clock() >> 32 << 32 | clock() % SECOND * 10**6 // SECOND


FAULTS = [
    ("requests.server_mode", "fail", server(mode=3)),
    ("requests.server_mode", "fail", server(tail=b"\0")),
    ("requests.server_mode", "fail", server(mode=3, leap=3, stratum=0, refid=b"RATE")),
    ("requests.server_mode", "fail", server(lambda q: q.stratum > 0)),
    ("requests.reply_address", "fail", faults.from_another_port(server())),
    ("requests.one_reply", "fail", faults.twice(server())),
    ("requests.version[3]", "fail", server(version=4)),
    ("requests.version[3]", "fail", server(lambda q: q.version == 4)),
    ("requests.version[3]", "fail", server(mode=lambda q: q.version)),
    ("requests.old_version[1]", "fail", server(version=lambda q: max(q.version, 3))),
    ("requests.old_version[2]", "warn", server(lambda q: q.version > 2)),
    ("requests.poll[10]", "fail", server(poll=6)),
    ("requests.poll_out_of_range[0]", "warn", server(poll=lambda q: q.poll or 6)),
    ("requests.origin[lowest_bit]", "fail", server(origin=lambda q: int(float(q.transmit)))),
    ("requests.origin[zero]", "fail", server(origin=lambda q: q.transmit or q.now)),
    ("requests.ignored_field[leap_insert]", "fail", server(leap=lambda q: q.leap)),
    ("requests.ignored_field[root_delay]", "fail", server(delay=lambda q: q.delay)),
    ("requests.ignored_field[origin]", "fail", server(origin=lambda q: q.origin or q.transmit)),
    ("requests.repeated_request", "fail", faults.dropping_repeats(server())),
    ("requests.outstanding_requests", "fail", to_the_first_client(server())),
    ("requests.symmetric_active", "fail", server(mode=4)),
    ("requests.symmetric_active", "warn", server(lambda q: q.mode == 3)),
    ("header.stratum", "fail", server(stratum=17)),
    ("header.leap_and_stratum", "fail", server(leap=3)),
    ("header.leap_and_stratum", "fail", server(stratum=16)),
    ("header.leap_and_stratum", "fail", server(stratum=0)),
    ("header.synchronized", "warn", server(stratum=0, refid=b"STEP")),
    ("header.leap_warning", "warn", server(leap=1)),
    ("header.reference_id", "fail", server(refid=b"\0SPG")),
    ("header.reference_id", "fail", server(refid=b"")),
    ("header.upstream_id", "warn", server(stratum=2)),
    ("header.upstream_id", "warn", server(stratum=2, refid=b"")),
    ("header.precision", "fail", server(precision=20)),
    ("header.usable_distance", "warn", server(dispersion=0x2_0000)),
    ("header.usable_distance", "warn", server(delay=2**32 - 6554)),
    ("header.primary_delay", "warn", server(delay=0x1000)),
    ("header.bare_header", "fail", server(tail=bytes(8))),
    ("clock.timestamps_set", "fail", server(receive=0)),
    ("clock.receive_before_transmit", "fail", server(transmit=lambda q: q.now - 50_000)),
    ("clock.reference_before_transmit", "fail", server(reference=lambda q: q.now + SECOND)),
    ("clock.round_trip", "fail", server(receive=lambda q: q.now - 60 * SECOND)),
    ("clock.prompt_timestamps", "warn", slow(server(), 0.12)),
    ("clock.clock_rate", "fail", server(clock=in_microseconds)),
    ("clock.fresh_timestamps", "fail", faults.caching(server(), key=bytes)),
    ("clock.own_clock[after_wrap]", "fail", server(receive=lambda q: q.transmit)),
    ("clock.own_clock[in_1970]", "fail", server(reference=lambda q: q.transmit)),
    ("clock.time_of_day", "fail", server(clock=lambda: clock(-UNIX_EPOCH))),
    ("clock.time_of_day", "warn", server(clock=lambda: clock(3600))),
    ("robustness.other_mode[server]", "fail", server(lambda q: True)),
    ("robustness.management_mode[private]", "fail", server(lambda q: True)),
    ("robustness.unknown_version[7]", "fail", server(lambda q: True)),
    ("robustness.truncated[cut inside transmit]", "fail", server(lambda q: True)),
    ("robustness.truncated[empty]", "fail", faults.dying_of(server(), lambda data: not data)),
    ("robustness.bad_tail[one byte too many]", "warn", server(lambda q: True)),
    (
        "robustness.unusual_request[large]",
        "fail",
        faults.dying_of(server(), lambda d: d[999:] > b""),
    ),
    ("robustness.unknown_key", "fail", server(tail=lambda q: q.tail)),
]

UNUSUAL = {
    "mains-frequency clock with random low bits, and a crypto-NAK": server(
        clock=lambda: clock() >> 26 << 26 | clock() * 7919 % 2**26,
        precision=-6,
        refid=b"X",
        tail=lambda q: bytes(4) if q.size == 68 else b"",
    ),
    "secondary, in 2040, for clients only": server(
        lambda q: is_request(q) and q.mode == 3 and q.size == 48,
        clock=lambda: clock(13 * 365 * 86400),
        stratum=15,
        refid=b"\xc6\x00\x00\xff",
        delay=2**32 - 100,
        dispersion=0x8000,
        transmit=lambda q: q.now,
    ),
    "never synchronized": server(
        leap=3, stratum=0, refid=b"INIT", reference=0, receive=0, transmit=0
    ),
}


@pytest.mark.parametrize(("case", "verdict", "answer"), FAULTS, ids=[row[0] for row in FAULTS])
def test_a_fault_is_found(case, verdict, answer):
    with peer(answer) as target:
        assert faults.verdict_of("ntp.server", case, target=target) == verdict


def test_every_test_has_a_fault():
    assert faults.covered_tests(FAULTS) == faults.written_tests("ntp")


@pytest.mark.parametrize("name", UNUSUAL)
def test_an_unusual_server_does_not_fail(name):
    with peer(UNUSUAL[name]) as target:
        finished = run("ntp.server", target=target, exclude=["truncated", "bad_tail"])
    assert set(faults.not_passed(finished).values()) <= {"warn", "skip"}


def test_a_queue_at_a_slow_server_is_not_taken_for_a_rate_limit():
    with peer(slow(server(), 0.2)) as target:
        finished = run("ntp.server.requests.origin", target=target)
    assert not faults.not_passed(finished)


def test_a_clock_that_wraps_during_the_run_is_only_said_to_differ():
    offset = WRAP - time.time() - 0.8
    with peer(server(clock=lambda: clock(offset))) as target:
        finished = run("ntp.server.clock", target=target)
    assert faults.not_passed(finished) == {"clock.time_of_day": "warn"}


def test_a_tolerance_makes_a_wrong_time_a_failure():
    with peer(server(clock=lambda: clock(-30))) as target:
        options = {"target": target, "params": {"tolerance": "1s"}}
        assert faults.verdict_of("ntp.server", "clock.time_of_day", **options) == "fail"


@pytest.mark.parametrize("manner", ["kiss", "silence"])
def test_a_rate_limit_is_not_blamed(manner):
    requests = count()
    kissing = server(leap=3, stratum=0, refid=b"RATE", poll=12, receive=0, transmit=0)
    leaking = server(lambda q: next(requests) % 3 == 2)
    with peer(kissing if manner == "kiss" else leaking) as target:
        options = {"target": target, "params": {"backlog": "1s"}}
        (result,) = run("ntp.server.requests.poll[4]", **options).results
    assert result.verdict == "inconclusive"
    assert "-p pause=" in result.reason


def test_the_reference_passes():
    assert not faults.not_passed(run("ntp.server", against="ntp.reference", simulate=True))


def test_chrony_reads_the_time_from_the_reference():
    with mock("ntp.reference", "-p", "offset=100s") as target:
        source = "server {} port {} iburst maxsamples 1".format(*target.split(":"))
        # -Q and -x: it only prints the offset.
        command = [program("chronyd"), "-Q", "-x", "-U", "-t", "20", source]
        said = subprocess.run(command, capture_output=True, text=True).stderr
    assert float(re.search(r"wrong by (\S+) seconds", said)[1]) == pytest.approx(100, abs=2)
