"""Real sockets, and the traps of asyncio-dgram and uvloop."""

import asyncio
import socket

import pytest

from protest.model.addresses import Address
from protest.model.medium import Binding
from protest.transport import LiveMedium, run_in_event_loop
from tests.scripts import ack, acknowledge, body, passes, script
from tests.support import free_port, peer, run, trace


def on_each_loop(test):
    """Runs an async test with a medium, on asyncio's loop and on the one that runs use."""

    @pytest.mark.parametrize("runner", [asyncio.run, run_in_event_loop], ids=["asyncio", "uvloop"])
    def wrapper(runner):
        async def main():
            with LiveMedium() as medium:
                await asyncio.wait_for(test(medium), 30)

        runner(main())

    return wrapper


def listener(medium, binding=None):
    received = asyncio.Queue()
    sock = medium.open(binding or Binding(), None, lambda *packet: received.put_nowait(packet))
    return sock, received


@on_each_loop
async def test_an_empty_datagram_is_sent_and_received(medium):
    (a, _), (b, received) = listener(medium), listener(medium)
    a.send(b"", b.local())
    assert await received.get() == (b"", a.local())


@on_each_loop
async def test_an_oversized_send_fails_itself_and_not_the_next(medium):
    (a, _), (b, received) = listener(medium), listener(medium)
    with pytest.raises(OSError, match="too long"):
        a.send(bytes(65508), b.local())
    a.send(bytes(65507), b.local())
    assert len((await received.get())[0]) == 65507


@on_each_loop
async def test_port_unreachable_wakes_a_waiter(medium):
    refused = asyncio.Event()
    medium.knock(Address("127.0.0.1", free_port()), b"x", refused.set)
    assert await refused.wait()


@on_each_loop
async def test_port_unreachable_does_not_disturb_an_ordinary_socket(medium):
    (a, _), (b, received) = listener(medium), listener(medium)
    for to in (Address("127.0.0.1", free_port()), b.local()):
        await asyncio.sleep(0.01)
        a.send(b"x", to)
    assert (await received.get())[0] == b"x"


@on_each_loop
async def test_a_burst_beyond_the_default_buffer_is_drained_in_order(medium):
    (a, _), (b, received) = listener(medium), listener(medium)
    await asyncio.sleep(0.01)
    packets = [n.to_bytes(2) for n in range(400)]
    for packet in packets:
        a.send(packet, b.local())
    b.drain()
    assert [received.get_nowait()[0] for _ in packets] == packets


@on_each_loop
async def test_an_ended_socket_stays_bound_and_its_late_packets_go_nowhere(medium):
    binding = Binding("127.0.0.1", free_port())
    (a, _), (first, early) = listener(medium), listener(medium, binding)
    await asyncio.sleep(0.01)
    first.release()
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as other:
        other.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        with pytest.raises(OSError, match="in use"):
            other.bind(first.local())
    a.send(b"late", first.local())
    second, received = listener(medium, binding)
    a.send(b"new", second.local())
    assert ((await received.get())[0], early.empty()) == (b"new", True)


@on_each_loop
async def test_close_frees_the_port_at_any_moment(medium):
    binding = Binding("127.0.0.1", free_port())
    for turns_of_the_loop in range(5):
        sock, _ = listener(medium, binding)
        for _ in range(turns_of_the_loop):
            await asyncio.sleep(0)
        sock.close()
        sock.release()
    (a, _), (b, received) = listener(medium), listener(medium, binding)
    a.send(b"x", b.local())
    assert (await received.get())[0] == b"x"


def test_ipv6():
    text = """
        test t():
            send Msg()
            expect Ack as a from target
            check source(a).host == "::1"
    """
    with peer(acknowledge, "::1") as address:
        finished = run(script(text), target=address)
    assert passes(finished.results[0])
    assert trace(finished.folder, "open")[0]["local"][0] == "::1"


@pytest.mark.parametrize("host", ["localhost", "[::ffff:127.0.0.1]", "0.0.0.0"])
def test_other_spellings_of_loopback(host):
    with peer(acknowledge) as address:
        target = f"{host}:{address.partition(':')[2]}"
        finished = run(script("test t():\n    send Msg()\n    expect Ack"), target=target)
    assert passes(finished.results[0])


def test_the_queue_of_unread_messages_is_bounded(monkeypatch):
    monkeypatch.setattr("protest.machine.machine.QUEUED_MESSAGES", 50)
    result = body("wait 20s", lambda *_: [ack(1)] * 100)
    assert result.verdict == "inconclusive"
    assert "unread messages" in result.reason
