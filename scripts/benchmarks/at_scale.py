"""The rows without a peer: crowds, timers, start-up, and growth with the size of the job."""

import json
import resource
import socket
import statistics
from pathlib import Path

from measuring import HERE, PROTEST, cost, finish, median_of, responder, serving

_MESSAGES = 200_000
_IN_FLIGHT = 100
ECHO = """format stenning
network echo():
    state Serving end:
        recv Msg as m -> Serving:
            send Ack(seq=m.seq)
"""


def _mock_cost(peers):
    """Every peer keeps its activation to the end; a lost reply ends the benchmark."""
    with serving(PROTEST, "mock", "echo.atn", "--listen", "{port}") as (mock, port):
        sockets = [socket.socket(socket.AF_INET, socket.SOCK_DGRAM) for _ in range(peers)]
        for sock in sockets:
            sock.settimeout(10)
            sock.connect(("127.0.0.1", port))
        for start in range(0, _MESSAGES if peers else 0, _IN_FLIGHT):
            batch = [sockets[number % peers] for number in range(start, start + _IN_FLIGHT)]
            for sock in batch:
                sock.send(bytes(69))
            for sock in batch:
                sock.recv(16)
        for sock in sockets:
            sock.close()
        mock.terminate()
        return finish(mock)


def crowds():
    """CPU per message with many peers or cases at once, against that with one."""
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    Path("echo.atn").write_text(ECHO)
    sizes = 0, 1, 1_000, 10_000
    rounds = [{peers: _mock_cost(peers) for peers in sizes} for _ in range(5)]
    cpu = {peers: statistics.median(each[peers].cpu for each in rounds) for peers in sizes}
    for peers in sizes[1:]:
        spent, megabytes = cpu[peers] - cpu[0], rounds[0][peers].megabytes
        yield (
            f"mock, peers {peers:,}: {spent / _MESSAGES * 1e6:.1f} us a reply, "
            f"{spent / (cpu[1] - cpu[0]):.2f} x, {megabytes:.0f} MB"
        )
    with responder() as target:
        run = [PROTEST, "run", HERE / "lockstep.atn", "--target", target, "--repeat", 10_000]
        for jobs in (1, 1_000, 10_000):
            crowd = cost(*run, "--jobs", jobs, "--out", f"jobs-{jobs}", statuses=(0, 1, 3))
            if jobs == 1:
                one = crowd.cpu
            tests = json.loads(Path(f"jobs-{jobs}/result.json").read_text())["tests"]
            passed = sum(test["verdict"] == "pass" for test in tests)
            yield (
                f"--repeat 10000 --jobs {jobs}: {passed:,} pass, {crowd.cpu:.2f} s, "
                f"{crowd.cpu / one:.2f} x, {crowd.megabytes:.0f} MB"
            )


def timers():
    """How late timers fire, by the trace."""
    Path("timers.atn").write_text(
        "format stenning\ntest timers():\n    n = 0\n    state A:\n"
        "        when n == 1000 -> pop\n        otherwise -> B:\n"
        "            n += 1\n            start t after random_int(100, 9000) / 1e6\n"
        "    state B:\n        timeout t -> A\n"
    )
    cost(PROTEST, "run", "timers.atn", "--target", "127.0.0.1:9", "--out", "timers", statuses=(3,))
    lines = map(json.loads, Path("timers/trace.jsonl").read_text().splitlines())
    events = [line for line in lines if line["event"] == "timer"]
    pairs = zip(events[::2], events[1::2], strict=True)
    late = [(fired["t"] - started["t"] - started["seconds"]) * 1e3 for started, fired in pairs]
    percentile = statistics.quantiles(late, n=100)[-1]
    yield f"earliest {min(late):+.3f} ms; 99% within {percentile:.2f} ms"


def start():
    """Whole processes, by the clock."""
    for words in (
        ["--help"],
        ["list"],
        ["list", "dns.server"],
        ["check"],
        ["decode", "tftp", "00040001"],
    ):
        seconds = median_of(9, lambda words=words: cost(PROTEST, *words).wall)
        yield f"protest {' '.join(words)}: {seconds * 1e3:.0f} ms"


def _long_script(lines):
    trips = (f"    send Msg(seq={n})\n    expect Ack(seq={n})\n" for n in range(lines // 2))
    return "test t():\n" + "".join(trips)


def _many_messages(count):
    fields = "{{k: {{type: u16, const: {}}}, a: u32, n: {{type: u8, computed: len(b)}}, b: bytes}}"
    messages = "".join(f"  M{n}: {fields.format(n)}\n" for n in range(count))
    Path("wide.yaml").write_text(f"format: wide\nmessages:\n{messages}")
    return f"format wide\ntest t():\n    send Msg(data=encode(M{count - 1}()))\n    expect Ack\n"


def _deep(depth):
    return (
        "network down(n):\n    send Msg()\n    expect Ack\n    if n:\n        push down(n - 1)\n"
        f"test t():\n    push down({depth})\n"
    )


def _many_timers(count):
    return (
        f"test t():\n    send Msg()\n    expect Ack\n    for i in range({count}):\n"
        f"        start t[i] after 1ms + i / 1e7\n    left = {count}\n"
        "    state A:\n        when not left -> pop\n"
        "        timeout t[i] -> A:\n            left -= 1\n"
    )


def _appending(megabytes):
    return (
        f'test t():\n    data = b""\n    for i in range({megabytes * 100}):\n'
        "        data += bytes(10_000)\n        send Msg()\n        expect Ack\n"
    )


def growth():
    """CPU for a job and for ten times that job, start-up subtracted."""
    jobs = [
        ("a script of {:,} lines", _long_script, 5_000),
        ("a format of {:,} messages", _many_messages, 500),
        ("PUSH {:,} deep", _deep, 990),
        ("{:,} running timers", _many_timers, 10_000),
        ("appending up to {:,} MB", _appending, 10),
    ]
    Path("echo.atn").write_text(ECHO)

    def measured(text):
        Path("job.atn").write_text(f"format stenning\n{text}")
        return cost(PROTEST, "run", "job.atn", "--against", "echo.atn")

    idle = median_of(5, lambda: measured(_deep(0)).cpu)
    for name, write, size in jobs:
        usual, large = measured(write(size)), measured(write(size * 10))
        yield (
            f"{name.format(size)}: {usual.cpu - idle:.2f} s; "
            f"ten times that: {large.cpu - idle:.2f} s, {large.megabytes:.0f} MB"
        )
