"""Many variants of a conversation go into one capture, each with a client of its own."""

from itertools import combinations
from pathlib import Path
from types import SimpleNamespace

import pytest

from protest.capture import Capture
from protest.library import Library
from protest.records.reader import open_run
from protest.runner import Observer
from protest.runner.replays import Replay
from tests.capture.files import capture_of, framed, ip_packets, pcap, saved
from tests.support import protest, run, shared, trace, verdicts, write

PROTOCOLS = ["tftp", "dns", "coap"]


def judged(protocol, variants):
    """A variant is a list of (client port, server port, whether the client sends, data).

    A packet comes after a millisecond, unless a fifth item gives its microsecond in the variant."""
    datagrams, hosts = [], [f"127.1.{n // 256}.{n % 256}" for n in range(len(variants))]
    moments = [0]
    for host, variant in zip(hosts, variants, strict=True):
        start = moments[-1]
        for client, server, from_client, data, *at in variant:
            moments.append(max(moments[-1], start + at[0]) if at else moments[-1] + 1000)
            pair = f"{host}:{client}", f"127.0.0.1:{server}"
            datagrams.append((*pair[:: 1 if from_client else -1], data))
    found = {host: [] for host in hosts}
    for result in run(f"{protocol}.observer", capture=capture_of(datagrams, moments[1:])).results:
        for word in result.name.split():
            found.get(word.partition(":")[0], []).append(result)
    return [*found.values()]


def captures(protocol):
    folders = shared("captures"), shared("public-captures")
    return sorted(path for folder in folders for path in folder.glob(f"{protocol}-*"))


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_real_traffic_passes_among_that_of_all_other_protocols(protocol):
    def passed(name):
        found = verdicts(run(f"{protocol}.observer", capture=str(name)))
        assert {*found.values()} == {"pass"}
        return len(found)

    # Two of the captures use one port of 127.0.0.1 for different protocols.
    everything = [d for path in captures("*") for d in Capture(path)]
    mixed = capture_of((str(d.source), str(d.destination), d.data) for d in everything)
    assert passed(mixed) == sum(map(passed, captures(protocol)))


def damaged(packets):
    """Every stretch kept alone or lost, and every packet repeated, early or late."""
    for start, end in combinations(range(len(packets) + 1), 2):
        yield packets[start:end]
        yield packets[:start] + packets[end:]
        yield packets[:end] + packets[start : start + 1] + packets[end:]
    for at in range(len(packets) - 1):
        yield [*packets[:at], packets[at + 1], packets[at], *packets[at + 2 :]]
    for lost in combinations(range(len(packets)), 2):
        yield [packet for at, packet in enumerate(packets) if at not in lost]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_real_traffic_never_fails_for_what_a_capture_does_to_it(protocol):
    variants = []
    for path in captures(protocol):
        datagrams = [*Capture(path)][:11]
        first = datagrams[0]
        clients = {d.source for d in datagrams if d.destination == first.destination}
        packets = [
            (d.source.port, d.destination.port, True, d.data)
            if d.source in clients
            else (d.destination.port, d.source.port, False, d.data)
            for d in datagrams
        ]
        times = (round((d.time - first.time) * 1e6) for d in datagrams)
        variants += damaged([(*packet, at) for packet, at in zip(packets, times, strict=True)])
    results = [result for results in judged(protocol, variants) for result in results]
    assert {r.reason for r in results if r.verdict not in ("pass", "inconclusive")} == set()
    assert {r.verdict for r in results} == {"pass", "inconclusive"}


def up(data, port=7000):
    return 4000, port, True, data


def down(data, port=7000):
    return 4000, port, False, data


def request(opcode=1, *options, mode="octet"):
    return up(b"\0" + "\0".join([f"{opcode:c}file", mode, *options, ""]).encode(), 6969)


def oack(*options):
    return down(b"\0\6" + "\0".join([*options, ""]).encode())


def data(block, size=512, fill=b"x"):
    return b"\0\3" + (block % 65536).to_bytes(2) + fill * size


def ack(block):
    return b"\0\4" + (block % 65536).to_bytes(2)


def reading(*sizes, first=1):
    return [p for n, size in enumerate(sizes, first) for p in (down(data(n, size)), up(ack(n)))]


def timed(packets, step=1000):
    return [(*packet, n * step) for n, packet in enumerate(packets)]


def lockstep(text):
    """`d2` is a full block, `e2` the last one and `a2` an acknowledgement."""
    kinds = {
        "d": lambda n: down(data(n)),
        "e": lambda n: down(data(n, 9)),
        "a": lambda n: up(ack(n)),
    }
    return [kinds[word[0]](int(word[1:])) for word in text.split()]


RRQ, READ = request(), [request(), *reading(512, 512, 9)]
TFTP = [
    ("pass", READ),
    ("pass", READ + READ),
    ("pass", [RRQ, *READ[:3], *READ[1:]]),
    ("pass", [RRQ, down(b"\0\5\0\1no\0")]),
    ("pass", [request(2), down(ack(0)), up(data(1, 0)), down(ack(1))]),
    ("pass", [request(1, "blksize", "1024"), *READ[1:]]),
    ("pass", [RRQ, *READ[:3], down(data(1), 7001), up(b"\0\5\0\5\0", 7001), *READ[3:]]),
    ("pass", [request(1, "windowsize", "2"), oack("WindowSize", "2"), up(ack(0)), down(data(1)),
              *reading(512, 0, first=2)]),
    ("inconclusive", READ[:-1]),
    ("inconclusive", READ[2:]),
    ("inconclusive", timed(READ)[:3] + timed(READ)[5:]),
    ("pass", [*READ[:3], down(data(2), 7001), up(b"\0\5\0\5\0", 7001), *READ[3:]]),
    ("pass", [p for p in [RRQ, *reading(512, 512, 512, 512, 9)] for _ in "12"]),
    ("pass", [RRQ, *lockstep("d1 a1 d1 a1 d2 a2 d2 a2 d3 a3 d3 a3 e4 a4 e4 a4")]),
    ("pass", timed([RRQ, *lockstep("d1 d1 a1 d2 a1 d2 a2 d3 a2 d3 a3 e4 a4")], 10**6)),
    ("pass", [RRQ, *lockstep("d1 d1 a1 d2 a1 a2 e3 a3")]),
    ("inconclusive", [RRQ, *lockstep("d1 d2 a1 a2 e3 a3")]),
    ("inconclusive", [RRQ, *lockstep("d1 a1 d2 a2")]),
    ("inconclusive", [RRQ, *lockstep("d1 d2 d3 e4")]),
    ("warn", [RRQ, down(b"\0\5\0\x63no\0")]),
    ("Data 3 comes in place of Data 2", READ[:3] + READ[5:]),
    ("Data 2 comes in place of Data 1", [RRQ, *reading(512, 9, first=2)]),
    ("Data 3 comes", [RRQ, *lockstep("d1 a1 d3"), up(b"\0\5\0\4\0")]),
    ("Data 3 comes", [request(2), down(ack(0)), up(data(1)), down(ack(1)), up(data(3, 0))]),
    ("Ack 2 comes in place of Ack 1", [RRQ, *lockstep("d1 a2 d2 a2 e3 a3")]),
    ("Ack 2 comes", [(*p, n**3) for n, p in enumerate([RRQ, *lockstep("d1 a2 d2 a2 e3 a3")])]),
    ("Data 3 comes", timed([request(1, "tsize", "0"), oack("tsize", "521"),
                            *lockstep("a0 d1 a1 e3 a3")], 0)),
    ("Data 3 comes", timed([RRQ, *lockstep("d1 a1 d3 a1")], 0)),
    ("Ack 5 comes", timed([RRQ, *lockstep("d1 a5 d1")], 0)),
    ("pass", [request(2, "tsize", "9"), oack("tsize", "9"), up(data(1, 9)), down(ack(1))]),
    ("pass", [RRQ, *READ, down(data(1), 7001)]),
    ("pass", [RRQ, RRQ, down(data(1), 7001), *READ[1:], up(ack(1), 7001), down(data(2), 7001)]),
    ("Ack 9999 comes", [RRQ, *lockstep("d1 a9999 d2 a2 e3 a3")]),
    ("Ack 1 comes", [request(2), down(ack(1)), up(data(1)), down(ack(1)), up(data(2, 0))]),
    ("block 2 is acknowledged as 1", [RRQ, *lockstep("d1 a1 d2 a1 e3 a3")]),
    ("before block 1 is acknowledged", [RRQ, *lockstep("d1 d2 e3 a1 a2 a3")]),
    ("RFC 1123", [RRQ, *lockstep("d1 d1 a1 d2 a1 d2 a2 e3 a2 e3 a3 a3")]),
    ("RFC 1123", [RRQ, *lockstep("d1 a1 a1 d2 d2 a2 a2 d3 d3 a3 a3 e4 e4 a4 a4")]),
    ("without an OACK", [request(1, "blksize", "1024"), *reading(1024, 9)]),
    ("the client goes on with", [*READ[:2], up(ack(1), 6969)]),
    ("the server moves", [*READ[:3], down(data(2, 9), 7001), up(ack(2), 7001)]),
    ("after an error", [*READ[:3], down(b"\0\5\0\3\0"), *READ[3:]]),
    ("option twice", [request(1, "tsize", "0", "TSIZE", "0")]),
    ("above 65464", [request(1, "blksize", "70000"), oack("blksize", "70000")]),
    ("inconclusive", READ[:2] + READ[3:]),
    ("has 513 bytes", [RRQ, *reading(513, 1)]),
    ("is short and so the last", [RRQ, *reading(500, 1)]),
    ("goes on to block 9", [*READ[:-1], up(ack(9))]),
    ("blocks start at 1", [RRQ, *reading(512, 1, first=0)]),
    ("block 7 is named before block 2", [*READ[:2], up(ack(7)), *READ[3:]]),
    ("with other data", [*READ[:2], down(data(1, fill=b"y"))]),
    ("the server moves", [*READ[:3], down(data(2), 7001)]),
    ("malformed", [RRQ, down(b"\0\5\0\1no end")]),
    ("malformed", [up(b"\0\1file", 69)]),
    ("no mode", [request(mode="binary")]),
    ("answers Rrq with Ack", [RRQ, down(ack(0))]),
    ("sends Data after Rrq", [*READ[:2], up(data(1))]),
    ("no option was asked for", [*READ[:2], up(ack(0))]),
    ("not asked for", [RRQ, oack("blksize", "512")]),
    ("blksize 2048", [request(1, "blksize", "1024"), oack("blksize", "2048")]),
    ("timeout 2", [request(1, "timeout", "1"), oack("timeout", "2")]),
    ("has 600 bytes", [request(1, "blksize", "700"), oack("blksize", "550"), *reading(600)]),
    ("tsize is 8", [request(1, "tsize", "0"), oack("tsize", "8"), up(ack(0)), *reading(9)]),
]  # fmt: skip


def dns_variants():
    format = Library().format("dns")
    dns = SimpleNamespace(**{n: c._build for n, c in (format.messages | format.types).items()})
    question, opt = dns.Question(name="a.test"), dns.Opt()

    def query(**fields):
        return up(dns.Query(**{"id": 1, "rd": 1, "questions": [question]} | fields)._encode())

    def record(name="a.test", ttl=5):
        return dns.Record(name=name, type="A", ttl=ttl, data="127.0.0.1")

    def reply(**fields):
        usual = {"id": 1, "rd": 1, "questions": [question], "answers": [record()]}
        return down(dns.Response(**usual | fields)._encode())

    alias = dns.Record(name="a.test", type="CNAME", ttl=5, data="b.test")
    return [
        ("pass", [query(), reply(answers=[alias, record("b.test")])]),
        ("has other data", [query(), reply(answers=[alias, record()])]),
        ("differ in TTL", [query(), reply(answers=[record(), record(ttl=6)])]),
        (
            "type and class",
            [query(), reply(answers=[dns.Record(name="a.test", type=99, data=b"")])],
        ),
        ("reserved flags", [query(additional=[opt]), reply(additional=[dns.Opt(z=1)])]),
        ("is from", [query(), down(reply()[3], 7001)]),
        ("has id 2", timed([query(), reply(id=2)], 500_000)),
        ("malformed", [up(query()[3][:-1])]),
        ("malformed", [up(query()[3][:-1]), reply(rcode="FORMERR", questions=[], answers=[])]),
        ("pass", [query(), query(), reply(), reply()]),
        ("pass", [query(), query(id=2), reply(id=2), reply()]),
        ("pass", [query(additional=[opt]), reply(rcode="FORMERR", questions=[], answers=[])]),
        ("pass", [query(additional=[opt]), reply(answers=[record()] * 60, additional=[opt])]),
        ("inconclusive", [query()]),
        ("inconclusive", [reply(id=2), query(), reply()]),
        ("inconclusive", [query(), query(id=2), reply(id=3)]),
        ("inconclusive", [query(), down(reply(tc=1)[3][:-3])]),
        ("warn", [query(), reply(answers=[record(ttl=1 << 31)])]),
        ("has id 2", [query(), reply(id=2)]),
        ("lacks QR", [query(), down(query()[3])]),
        ("malformed", [query(), down(reply()[3][:-3])]),
        ("opcode", [query(), reply(opcode=2)]),
        ("RD", [query(), reply(rd=0)]),
        ("bit Z", [query(), reply(z=1)]),
        ("question", [query(), reply(questions=[dns.Question(name="b.test")])]),
        ("512 is the most", [query(), reply(answers=[record()] * 60)]),
        ("the query none", [query(), reply(additional=[opt])]),
        ("more than one OPT", [query(additional=[opt]), reply(additional=[opt, opt])]),
        ("additional section", [query(), reply(answers=[dns.Record(type="OPT", data=b"")])]),
        ("BADVERS", [query(additional=[dns.Opt(version=1)]), reply(additional=[opt])]),
        ("no answer is about", [query(), reply(answers=[record("b.test")])]),
        ("said not to exist", [query(), reply(rcode="NXDOMAIN")]),
    ]


def coap(text):
    return [(up if each[0] == ">" else down)(bytes.fromhex(each[1:])) for each in text.split()]


BLOCK = "ff" + "78" * 16
COAP = [
    ("pass", coap(">41010001aa >41010001aa <61450001aa")),
    ("pass", coap(">41010001aa <60000001 <41450009aa >60000009")),
    ("pass", coap(">51010001aa60 <51450001aa6101 <51450002aa6102 >70000002")),
    ("pass", coap(">40000001 <70000001")),
    ("pass", coap(f">41010001aa <61450001aad10a08{BLOCK} >41010002aad10a10 <61450002aad10a10")),
    ("inconclusive", coap(f">41010001aa <61450001aad10a08{BLOCK}")),
    ("inconclusive", coap(">41010002aad10a10 <61450002aad10a10")),
    ("inconclusive", coap(">41010001aa <60000001")),
    ("inconclusive", coap(">41010001aa <61450002bb")),
    ("pass", coap(">51010001aa60 <51450002aa6102 <51450001aa6101")),
    ("the token", coap(">41010001aa <61450001bb")),
    ("the token", coap(">51010001aa <51450009bb")),
    ("the token", coap(">41010001aa <60000001 <41450009bb >60000009")),
    ("has id 2", coap(">40010001 <60450002")),
    ("has id 2", coap(">41010001aa <60000002 <41450009aa >60000009")),
    ("has id 8", coap(">41010001aa <60000001 <41450009aa >60000008")),
    ("has id 2", coap(">40000001 <70000002")),
    ("is from", [*coap(">41010001aa"), down(bytes.fromhex("61450001aa"), 7001)]),
    ("not rejected", coap(">40000001 <60000001")),
    ("follows notification", coap(">51010001aa60 <51450001aa6105 <51450002aa6104")),
    ("an error has Observe", coap(">41010001aa60 <61840001aa6101")),
    ("the request none", coap(">41010001aa <61450001aa6101")),
    ("answered with 2.01", coap(">41010001aa <61410001aa")),
    ("has a payload", coap(">41010001aa <61430001aaff78")),
    ("holds 17", coap(f">41010001aa <61450001aad00a{BLOCK}78")),
    ("larger than", coap(">41010001aad00a <61450001aad10a01ff78")),
    ("is confirmed", coap(f">41030001aad10e08{BLOCK} <615f0001aad10e18")),
    ("has id 2", coap(">41010001aa <61450002aa")),
    ("malformed", coap(">41010001aa <61450001aaff")),
    ("two messages", coap(">41010001aa >41010001bb")),
    ("non-confirmable message is acknowledged", coap(">51010001aa <61450001aa")),
    ("is empty", coap(">41010001aa <50000001")),
    ("Reset is not empty", coap(">41010001aa <71450001aa")),
    ("carries a request", coap(">41010001aa <61010001aa")),
    ("is reserved", coap(">41010001aa <61250001aa")),
    ("no request", coap(">40000001 <60450001")),
    ("out of its range", coap(">41010001aa <61450001aac3010203")),
    ("is repeated", coap(">41010001aa <61450001aac000")),
    ("reserved size", coap(">41010001aad10a07")),
    ("holds 1", coap(">41010001aa <61450001aad10a08ff78")),
    ("was asked for", coap(">41010001aa <61450001aad10a10")),
]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_legal_incomplete_and_faulty_conversations(protocol):
    table = {"tftp": TFTP, "dns": dns_variants(), "coap": COAP}[protocol]
    found = judged(protocol, [variant for _, variant in table])
    told = [" ".join(f"{r.verdict}: {r.reason}" for r in results) for results in found]
    wrong = [
        (wanted, said)
        for (wanted, _), said in zip(table, told, strict=True)
        if not (said.startswith(wanted) or (said.startswith("fail") and wanted in said))
    ]
    assert wrong == []
    assert Replay(open_run()).play(Observer()).differences == []


@pytest.mark.parametrize(("port", "others"), [(53, 0), (7000, 3)])
def test_what_decodes_by_chance_is_not_judged(port, others):
    lookalike = [up(bytes.fromhex("40010100"), port), down(bytes.fromhex("40018180ff"), port)]
    foreign = [up(b"\0\1\1\0", port), down(b"\0\1\x81\x80", port)]
    assert not any(judged("coap", [lookalike] + [foreign] * others))


def test_block_numbers_roll_over():
    start = [request(1, "blksize", "8"), oack("blksize", "8"), up(ack(0))]
    ((result,),) = judged("tftp", [start + reading(*[8] * 65537, 0)])
    assert result.verdict == "pass"


def test_the_folder_of_a_capture_opens_in_every_view():
    judged("tftp", [[RRQ, *reading(513)]])
    done = protest("run", "tftp", "--capture", "test.pcap", "--out", "run", "-k", "127.1.0.0:4000")
    assert done.returncode == 1
    assert "this is packet 2 of the capture" in done.stdout
    assert [line["event"] for line in trace("run", "send", "recv")] == ["send", "recv"]
    assert "has 513 bytes" in protest("show", "run").stdout
    assert protest("report", "run", "--html", "run.html").returncode == 0
    assert protest("export", "run", "--pcap", "out.pcapng").returncode == 0
    exported, original = ([(d.source, d.data) for d in Capture(Path(name))]
                          for name in ("out.pcapng", "test.pcap"))  # fmt: skip
    assert exported == original[:2]
    assert protest("replay", "run").returncode == 1


def test_a_capture_without_the_protocol_or_with_cut_packets_is_inconclusive():
    client, server = "127.0.0.1:4000", "127.0.0.1:69"
    frames = [framed(*ip_packets(client, server, RRQ[3]))]
    frames += [framed(*ip_packets(server, client, data(1, 100)))[:96]]
    name = saved(pcap(frames))
    for observer, reason in [("tftp", "only the start of packet 2"), ("dns", "no conversation")]:
        (result,) = run(f"{observer}.observer", capture=name).results
        assert (result.verdict, reason in result.reason) == ("inconclusive", True)


def test_an_observer_in_a_straight_line_is_not_blamed_for_what_is_missing():
    script = """
        format stenning
        def opens(m) = type_of(m) == "Msg"
        test answered():
            port client()
            port server()
            expect Msg on client as m
            expect Ack(seq=m.seq) on server within 2.5ms
    """
    message, answer, wrong = b"\0\0\0\0\1", b"\1\0\0\0\1", b"\1\0\0\0\2"
    a, b, c, d, server = (f"127.0.0.1:{port}" for port in range(1, 6))
    name = capture_of([
        (a, server, message), (b, server, message), (server, b, answer), (c, server, message),
        (server, c, wrong), (server, a, answer), (d, server, message),
    ])  # fmt: skip
    found = verdicts(run(write("my.atn", script), capture=name))
    assert [*found.values()] == ["inconclusive", "pass", "fail", "inconclusive"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("tftp.server --capture test.pcap", "takes an observer"),
        ("tftp.observer --target 127.0.0.1:9", "run it with --capture"),
        ("tftp.observer --capture test.pcap --deck drop-ack", "cannot be injected"),
    ],
)
def test_mistakes(words, cause):
    done = protest("run", *words.split())
    assert (done.returncode, cause in done.stderr) == (2, True)
