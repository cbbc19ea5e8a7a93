"""The rows that have a peer: Titan, Scapy, dpkt, tftpy, tftp-hpa and tshark."""

import os
import runpy
import shutil
import statistics
import struct
import subprocess
import sys
import time
import timeit
from functools import partial
from pathlib import Path

from measuring import HERE, PROTEST, SHARED, cost, free_port, median_of, peer, responder, serving

LOCKSTEP = HERE / "lockstep.atn"
MESSAGES = runpy.run_path(str(SHARED / "peers/src/codec/messages.py"))["MESSAGES"]


def lockstep():
    """CPU per round trip with the full trace on, start-up subtracted."""
    count, all_cores = 30_000, os.sched_getaffinity(0)

    def theirs(tool):
        figures = peer("lockstep", tool, "--log", "on", "--count", count, "--port", free_port())
        return (figures["cpu_s"] - figures["startup_cpu_s"]) / count * 1e6

    def ours(trips):
        with responder() as target:
            measured = cost(PROTEST, "run", LOCKSTEP, "--target", target, "-p", f"count={trips}")
        shutil.rmtree("protest-runs")
        return measured

    # On one core nobody is woken on another, which in a virtual machine is most of the cost.
    for label, cores in (("one core", {min(all_cores)}), ("all cores", all_cores)):
        os.sched_setaffinity(0, cores)
        rounds = [
            ((ours(count).cpu - ours(1).cpu) / count * 1e6, theirs("titan"), theirs("c"))
            for _ in range(9)
        ]
        mine, titan, plain_c = map(statistics.median, zip(*rounds, strict=True))
        ratios = sorted(each[0] / each[1] for each in rounds)
        yield (
            f"{label}: {mine:.1f} us; Titan {titan:.1f} us: {mine / titan:.2f} x "
            f"({ratios[0]:.2f} to {ratios[-1]:.2f}); a C client that logs: {plain_c / titan:.2f} x"
        )
    yield f"a million round trips: {ours(1_000_000).megabytes:.0f} MB"


def edit():
    """From changing a line of the lockstep test to its verdict."""
    script, original = Path("edited.atn"), LOCKSTEP.read_text()
    fills = iter(range(1, 256))

    def change():
        script.write_text(original.replace("\\x00", f"\\x{next(fills):02x}"))

    def whole_process():
        change()
        return cost(*command).wall

    def watched():
        next(line for line in watching.stdout if line.startswith(b"watching"))
        time.sleep(0.05)
        began = time.perf_counter()
        change()
        if not watching.stdout.readline().startswith(b"PASS"):
            sys.exit("--watch gave no verdict")
        return time.perf_counter() - began

    def theirs(tool, repeat):
        return peer("edit-to-verdict", tool, "--repeat", repeat, "--port", free_port())["wall_s"]

    with responder() as target:
        command = [PROTEST, "run", script, "--target", target]
        rounds = [(median_of(3, whole_process), theirs("scapy", 3)) for _ in range(11)]
        with subprocess.Popen([*command, "--watch"], stdout=subprocess.PIPE) as watching:
            warm = median_of(21, watched)
            watching.terminate()
    cold, scapy = map(statistics.median, zip(*rounds, strict=True))
    titan = theirs("titan", 5)
    for name, seconds in (("whole process", cold), ("--watch", warm)):
        ratios = f"{scapy / seconds:.2f} x sooner than Scapy, {titan / seconds:.1f} x than Titan"
        yield f"{name}: {seconds * 1e3:.1f} ms; {ratios}"
    yield f"Scapy {scapy * 1e3:.0f} ms; Titan {titan * 1e3:.0f} ms"


def codec():
    """Decoding, and building and encoding, through protest.load_format."""
    import protest  # only here, since a child's peak memory starts at its parent's

    def microseconds(work):
        return (
            statistics.median(timeit.repeat(work, number=5000, repeat=9, timer=time.process_time))
            * 200
        )

    def plain(value):
        """As a user would give it: lists and dicts, with no record built beforehand."""
        if isinstance(value, list):
            return [*map(plain, value)]
        if hasattr(value, "_given"):
            return {name: plain(field) for name, field in value._given().items()}
        return value

    for name, wire in MESSAGES.items():
        format = protest.load_format(name)
        message = format.decode(wire)
        kind, fields = format.type_of(message), plain(message)
        if format.encode(kind, **fields) != wire:
            sys.exit(f"{name} does not encode to the same bytes")
        rounds = []
        for _ in range(5):
            dpkt = peer("codec", "dpkt", "--message", name)
            ours = partial(format.decode, wire), partial(format.encode, kind, **fields)
            rounds.append((*map(microseconds, ours), dpkt["decode_us"], dpkt["encode_us"]))
        decode, encode, their_decode, their_encode = map(
            statistics.median, zip(*rounds, strict=True)
        )
        yield (
            f"{name}: decode {decode:.2f} us, {their_decode / decode:.1f} x dpkt; "
            f"encode {encode:.2f} us, {their_encode / encode:.1f} x dpkt"
        )


def tftp():
    """A 30 MB read from tftpd-hpa in blocks of 512 bytes, by the clock."""
    Path("big.bin").write_bytes(os.urandom(30_000_000))
    Path("read.atn").write_text(
        "from tftp.transfer import download\ntest read():\n    limit 10min\n"
        '    content = push download("big.bin")\n    check len(content) == 30_000_000\n'
    )
    with serving(sys.executable, SHARED / "implementations/serve", "tftpd-hpa", "{port}") as (
        _,
        port,
    ):
        client = ["tftp", "-m", "octet", "127.0.0.1", port, "-c"]
        cost(*client, "put", "big.bin", "big.bin")
        code = f"import tftpy; tftpy.TftpClient('127.0.0.1', {port}).download('big.bin', 'got')"
        commands = [
            [PROTEST, "run", "read.atn", "--target", f"127.0.0.1:{port}"],
            [sys.executable, "-c", code],
            [*client, "get", "big.bin", "got"],
        ]
        rounds = [[cost(*command).wall for command in commands] for _ in range(3)]
    ours, tftpy, hpa = map(statistics.median, zip(*rounds, strict=True))
    yield f"{ours:.2f} s; {tftpy / ours:.2f} x as fast as tftpy; {ours / hpa:.2f} x tftp-hpa's time"


def _write_capture(path, count):
    with Path(path).open("wb") as file:
        file.write(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1))
        for number in range(count):
            dns = (number % 65536).to_bytes(2) + MESSAGES["dns"][2:]
            udp = struct.pack("!HHHH", 53, 40000 + number % 4000, 8 + len(dns), 0) + dns
            ip = struct.pack("!BBHIBBH", 0x45, 0, 20 + len(udp), 0, 64, 17, 0) + b"\x7f\0\0\1" * 2
            frame = bytes(12) + b"\x08\0" + ip + udp
            file.write(
                struct.pack("<IIII", number // 1000, number % 1000, len(frame), len(frame)) + frame
            )


def capture():
    """Decoding a capture of DNS answers to JSON. The peers get a fiftieth of the packets."""
    sizes = {"empty.pcap": 1, "small.pcap": 20_000, "large.pcap": 1_000_000}
    for name, count in sizes.items():
        _write_capture(name, count)
    code = "import sys, scapy.all as s\nfor p in s.PcapReader(sys.argv[1]): p['DNS'].an"

    def per_packet(file, *command):
        full, empty = (cost(*command, name) for name in (file, "empty.pcap"))
        return (full.wall - empty.wall) / sizes[file] * 1e6, full.megabytes, empty.megabytes

    ours, large, small = per_packet("large.pcap", PROTEST, "decode", "--json", "dns")
    scapy = per_packet("small.pcap", sys.executable, "-c", code)[0]
    tshark = per_packet("small.pcap", "tshark", "-n", "-T", "json", "-r")[0]
    yield f"{ours:.1f} us a packet; {scapy / ours:.0f} x Scapy, {tshark / ours:.0f} x tshark"
    yield f"{large:.0f} MB for a million packets, {small:.0f} MB for one"
