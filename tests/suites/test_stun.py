"""stun.server against servers written without PROTEST's codec: faulty, unusual and real."""

import socket
import struct
import subprocess
import time
import zlib
from dataclasses import dataclass, field

import pytest

from tests.suites import faults
from tests.support import mock, peer, program, run

COOKIE = bytes.fromhex("2112a442")
MAPPED, INTEGRITY, ERROR, UNKNOWN, XOR_MAPPED = 0x01, 0x08, 0x09, 0x0A, 0x20
SOFTWARE, FINGERPRINT = 0x8022, 0x8028
KNOWN = {MAPPED, 0x06, INTEGRITY, ERROR, UNKNOWN, XOR_MAPPED}


def crc(data):
    return struct.pack("!I", zlib.crc32(data) ^ 0x5354554E)


def location(host, port, mask=bytes(16), reserved=0):
    packed = socket.inet_pton(socket.AF_INET6 if ":" in host else socket.AF_INET, host)
    hidden = bytes(a ^ b for a, b in zip(packed, mask, strict=False))
    family = 2 if ":" in host else 1
    return struct.pack("!BBH", reserved, family, port ^ int.from_bytes(mask[:2])) + hidden


@dataclass
class Server:
    """Right as it stands. `skips` names the checks that it leaves out."""

    skips: str = ""
    known: set = field(default_factory=lambda: KNOWN)
    pad: bytes = b"\0"
    software: bytes = b"abcde"
    before: tuple = ()
    after_fingerprint: tuple = ()
    error: bytes = b"\0\0\4\x14why"
    reserved: int = 0
    listed: object = list
    seen_as: object = tuple
    id_of: object = bytes
    refuses: object = lambda attributes: None
    echoes: tuple = ()

    def requires(self, check, holds):
        return holds or check in self.skips.split()

    def attributes(self, data):
        found, at = [], 20
        while at + 4 <= len(data):
            kind, size = struct.unpack_from("!HH", data, at)
            found.append((kind, data[at + 4 : at + 4 + size]))
            end = at + 4 + size
            if kind == FINGERPRINT and not self.requires("crc", found[-1][1] == crc(data[:at])):
                return None
            at = end + -size % 4
            if "padding" in self.skips and any(data[end:at]):
                return None
        return found if self.requires("attributes", at == len(data)) else None

    def __call__(self, data, source, sock):
        if len(data) < 20:
            return []
        kind, length = struct.unpack_from("!HH", data)
        attributes = self.attributes(data)
        if attributes is None or not (
            self.requires("bits", kind >> 14 == 0)
            and self.requires("class", kind & 0x0110 == 0)
            and self.requires("method", kind & 0x3EEF == 1)
            and self.requires("length", length == len(data) - 20)
        ):
            return []
        identity = data[4:8] + self.id_of(data[8:20])
        if "cookie" in self.skips:
            identity = COOKIE + identity[4:]
        kind, body = self.response(attributes, identity, source)
        body += [attribute for attribute in attributes if attribute[0] in self.echoes]
        body = [*self.before, *body] + [(SOFTWARE, self.software)] * bool(self.software)
        packed, tail = self.packed(body), self.packed(self.after_fingerprint)
        signs = FINGERPRINT in dict(attributes) and "fingerprint" not in self.skips
        reply = struct.pack("!HH", kind, len(packed + tail) + 8 * signs) + identity + packed
        return [reply + self.packed([(FINGERPRINT, crc(reply))] * signs) + tail]

    def packed(self, attributes):
        return b"".join(
            struct.pack("!HH", kind, len(value)) + value + self.pad * (-len(value) % 4)
            for kind, value in attributes
        )

    def response(self, attributes, identity, source):
        kinds = [kind for kind, _ in attributes]
        if INTEGRITY in kinds and "integrity" not in self.skips:
            kinds = kinds[: kinds.index(INTEGRITY) + 1]
        if code := self.refuses(dict(attributes)):
            return 0x0111, [(ERROR, struct.pack("!HBB", 0, *divmod(code, 100)))]
        if unknown := self.listed(k for k in kinds if k < 0x8000 and k not in self.known):
            listed = b"".join(struct.pack("!H", kind) for kind in unknown)
            return 0x0111, [(ERROR, self.error), (UNKNOWN, listed)]
        seen = self.seen_as(source[:2])
        if identity[:4] != COOKIE and "classic" not in self.skips:
            return 0x0101, [(MAPPED, location(*seen))]
        mapped = location(*seen, identity, self.reserved)
        if "reflection" in self.skips:
            mapped = dict(attributes).get(XOR_MAPPED, mapped)
        return 0x0101, [(XOR_MAPPED, mapped)]


def one_per_client(answer):
    """It answers a client's first few requests only, as one with too short a queue does."""
    sources = []

    def overloaded(data, source, sock):
        sources.append(source)
        return answer(data, source, sock) if sources.count(source) <= 8 else []

    return overloaded


def discarding(when):
    return lambda data, *rest: [] if when(data) else Server()(data, *rest)


def refusing_and_succeeding(data, *rest):
    return list(dict.fromkeys(Server()(data, *rest) + Server(known=range(0x8000))(data, *rest)))


def filling_with_zeros(data, *rest):
    return Server()(data.ljust(20, b"\0"), *rest)


def upset_by_short_packets():
    """It loses the request that follows one."""
    sizes = [20]
    return discarding(lambda data: sizes.append(len(data)) or sizes[-2] < 20)


def slow(data, *rest):
    time.sleep(0.3)
    return Server()(data, *rest)


def refusing(code, when=lambda attributes: True):
    return Server(refuses=lambda attributes: when(attributes) and code)


CARELESS = Server("attributes length")
FAULTS = [
    ("binding.success", "fail", refusing(400, lambda found: FINGERPRINT not in found)),
    ("binding.success", "fail", discarding(lambda data: data[-8:-6] != b"\x80\x28")),
    ("binding.no_credentials", "warn", refusing(401)),
    ("binding.transaction_id[inner_zero]", "fail", Server(id_of=lambda id: id[:2] + bytes(10))),
    ("binding.mapped_address", "fail", Server(seen_as=lambda at: (at[0], at[1] ^ 0x2112))),
    ("binding.mapped_address", "fail", Server(seen_as=lambda at: ("1.0.0.127", at[1]))),
    ("binding.mapped_address", "warn", Server(seen_as=lambda at: (f"::ffff:{at[0]}", at[1]))),
    ("binding.mapped_host", "fail", Server(seen_as=lambda at: ("127.0.0.1", at[1]))),
    ("binding.plain_mapped_address", "fail", Server(before=[(MAPPED, location("1.2.3.4", 5))])),
    ("binding.response_address", "fail", faults.from_another_port(Server())),
    ("binding.one_response", "fail", faults.twice(Server())),
    ("binding.refusal", "fail", refusing_and_succeeding),
    ("binding.refusal", "fail", faults.from_another_port(Server())),
    ("binding.refusal", "fail", faults.dying_of(Server(), lambda data: b"must" in data)),
    ("binding.retransmission", "fail", faults.dropping_repeats(Server())),
    ("binding.same_id_elsewhere", "warn", faults.caching(Server(), key=bytes)),
    ("binding.outstanding_requests", "fail", one_per_client(Server())),
    ("binding.classic_client", "fail", Server("cookie")),
    ("binding.classic_client", "fail", Server("classic")),
    ("binding.classic_client", "fail", Server(seen_as=lambda at: (at[0], at[1] ^ 0x2112))),
    ("responses.padding", "warn", Server(pad=b" ")),
    ("responses.padding", "fail", Server(pad=b"")),
    ("responses.reserved_byte", "fail", Server(reserved=1)),
    ("responses.understandable", "fail", Server(before=[(0x0777, b"")])),
    ("responses.success_without_error", "fail", Server(before=[(ERROR, b"\0\0\4\0")])),
    ("responses.fingerprint_last", "fail", Server(after_fingerprint=[(0x8777, b"")])),
    ("responses.error_response", "warn", Server(software=b"", pad=b" ")),
    ("responses.error_response", "fail", Server(before=[(0x0777, b"")])),
    ("responses.error_response", "fail", Server(after_fingerprint=[(0x8777, b"")])),
    ("responses.software", "warn", Server(software=b"")),
    ("responses.texts", "fail", Server(software=b"caf\xe9")),
    ("responses.texts", "warn", Server(software=b"abcde\0\0\0")),
    ("responses.error_response", "fail", Server(error=b"\0\0\4\x14" + b"x" * 128)),
    ("responses.error_response", "warn", Server(error=b"\0\1\4\x14")),
    ("responses.size", "warn", Server(before=[(0x8777, bytes(520))])),
    ("attributes.unknown_required[one]", "fail", Server(known=range(0x8000))),
    ("attributes.unknown_required[one]", "fail", Server(error=b"\0\0\1\xa4")),
    ("attributes.unknown_required[two]", "fail", Server(listed=lambda kinds: [*kinds][:1])),
    ("attributes.unknown_required[empty]", "fail", Server(known=range(0x100))),
    ("attributes.unknown_required[seven]", "fail", Server(listed=lambda kinds: [*kinds][:4])),
    ("attributes.unknown_required[one]", "warn", Server(listed=lambda kinds: [*kinds] * 2)),
    ("attributes.unknown_optional[highest]", "fail", Server(echoes=[0xFFFF])),
    ("attributes.unknown_optional[lowest]", "fail", refusing(420, lambda found: 0x8000 in found)),
    ("attributes.client_software[longest]", "fail", refusing(400, lambda found: found)),
    ("attributes.padding_ignored", "fail", Server("padding")),
    ("attributes.unexpected_ignored[error_code]", "warn", Server(known=set())),
    ("attributes.unexpected_ignored[username]", "warn", Server(known=KNOWN - {0x06})),
    ("attributes.mapping_not_dictated", "fail", Server("reflection")),
    ("attributes.after_integrity", "warn", Server("integrity")),
    ("attributes.right_fingerprint[alone]", "fail", refusing(400, lambda found: found)),
    ("attributes.wrong_fingerprint", "fail", Server("crc")),
    ("attributes.wrong_fingerprint", "warn", Server("crc fingerprint")),
    ("robustness.indication[plain]", "fail", Server("class")),
    ("robustness.stray_response[error]", "fail", Server("class")),
    ("robustness.unknown_method[0x801]", "fail", Server("method")),
    ("robustness.leading_bits[2]", "fail", Server("bits")),
    ("robustness.truncated[length at its maximum]", "fail", Server("length")),
    ("robustness.truncated[cut inside id]", "fail", filling_with_zeros),
    ("robustness.truncated[empty]", "warn", upset_by_short_packets()),
    ("robustness.truncated[empty]", "fail", faults.dying_of(Server(), lambda data: not data)),
    ("robustness.attribute_length[attributes[0].length at its maximum]", "warn", CARELESS),
    ("robustness.unaligned_length", "fail", CARELESS),
    ("robustness.surplus_bytes[4]", "warn", Server("length")),
]

UNUSUAL = {
    "terse, without FINGERPRINT": Server("crc fingerprint", software=b"", error=b"\0\0\4\x14"),
    "wordy, with attributes of RFC 3489": Server(
        software="é".encode() * 127,
        before=[(0x8777, b"x"), (0x0004, location("127.0.0.1", 3478))],
        listed=lambda kinds: [*kinds][::-1] * 2,
    ),
    "of RFC 5389, on a dual-stack socket": Server(
        pad=b" ", seen_as=lambda at: (f"::ffff:{at[0]}", at[1])
    ),
    "with credentials": refusing(401),
}


@pytest.mark.parametrize(("case", "verdict", "answer"), FAULTS, ids=[row[0] for row in FAULTS])
def test_a_fault_is_found(case, verdict, answer):
    with peer(answer) as target:
        options = {"target": target, "params": {"backlog": "1s"}}
        assert faults.verdict_of("stun.server", case, **options) == verdict


def test_every_test_has_a_fault():
    assert faults.covered_tests(FAULTS) == faults.written_tests("stun")


@pytest.mark.parametrize("name", UNUSUAL)
def test_an_unusual_server_does_not_fail(name):
    with peer(UNUSUAL[name]) as target:
        finished = run("stun.server", target=target, exclude=["robustness"])
    assert set(faults.not_passed(finished).values()) <= {"warn", "skip"}


def test_a_queue_at_a_slow_server_is_not_blamed():
    with peer(slow) as target:
        finished = run("stun.server.binding.transaction_id", target=target, timeout=0.5)
    assert not faults.not_passed(finished)


def test_the_server_that_faults_are_planted_in_passes_over_ipv6():
    with peer(Server(), "::1") as target:
        finished = run("stun.server", target=target)
    assert faults.not_passed(finished) == {"binding.mapped_host": "skip"}


@pytest.mark.parametrize(("params", "verdict"), [({}, "inconclusive"), ({"nat": "True"}, "skip")])
def test_a_proxy_is_not_blamed(params, verdict):
    with peer(Server(seen_as=lambda at: ("172.17.0.1", at[1] ^ 1))) as target:
        options = {"target": target, "params": params}
        assert faults.verdict_of("stun.server", "binding.mapped_address", **options) == verdict


def test_the_reference_passes():
    assert not faults.not_passed(run("stun.server", against="stun.reference", simulate=True))


def test_the_coturn_client_learns_its_address_from_the_reference():
    with mock("stun.reference") as target:
        host, port = target.split(":")
        command = [program("turnutils_stunclient"), "-L", host, "-p", port, host]
        said = subprocess.run(command, capture_output=True, text=True, timeout=20).stdout
    assert "UDP reflexive addr: 127.0.0.1:" in said
