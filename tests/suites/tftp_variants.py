"""The TFTP reference parties with one thing changed: a fault, or an unusual but legal choice.

A variant is a list of edits (file, old text, new text), made in a copy of the suite's folder.
"""

import shutil
from pathlib import Path

from tests.support import ROOT


def variant(party, edits):
    folder = Path("variant/tftp")
    shutil.copytree(ROOT / "tests_atn/tftp", folder)
    for name, old, new in edits:
        path = folder / f"{name}.atn"
        head, mark, tail = path.read_text(encoding="utf-8").partition(old)
        assert mark, f"{name}.atn does not hold {old!r}"
        assert old not in tail, f"{name}.atn holds {old!r} twice"
        path.write_text(head + new + tail, encoding="utf-8")
    return str(folder / f"{party}.atn")


def server(old, new):
    return [("reference", old, new)]


def client(old, new):
    return [("reference_client", old, new)]


def blocks(old, new):
    return [("blocks", old, new)]


def packets(old, new):
    return [("packets", old, new)]


def first_arc(edit, state, *lines):
    head = f"    state {state}:\n"
    return edit(head, head + "".join(f"        {line}\n" for line in lines))


def sender(*lines):
    return first_arc(blocks, "Waiting", *lines)


def receiver(*lines):
    return first_arc(blocks, "Receiving", *lines)


def listener(*lines):
    return first_arc(server, "Listening end", *lines)


def answers(name, value):
    """The server's OACK gives this option another value."""
    return server("\n}))", f'\n}} | {{"{name}": {value}}}))')


def serves(content):
    line = "    oack = negotiated(request, len(content))"
    return server(line, f"    content = {content}\n{line}")


_NEXT = "    acked = sent"
_RESTART = "            start retransmit after interval * 2 ** tries\n    state Waiting"


def sender_waits(interval):
    return blocks(_RESTART, _RESTART.replace("interval * 2 ** tries", interval))


NO_EMPTY_BLOCK = packets("len(content) // size + 1", "max(1, (len(content) + size - 1) // size)")
EXTRA_BLOCK = blocks(
    "acked == count -> pop True",
    "acked == count -> pop True:\n            send Data(block=count + 1)",
)
RUNS_AHEAD = blocks("min(acked + window, count)", "min(acked + window + 1, count)")
NO_TIMER = sender_waits("1000s")
FIXED_TIMER = sender_waits("interval")
LAST_NOT_REPEATED = sender("timeout retransmit if sent == count -> pop None")
APPRENTICE = sender("recv Ack(block=acked) -> Sending")
ANY_ACK_ADVANCES = sender("recv Ack -> Sending:", _NEXT)
LOW_BYTE_OF_ACK = sender("recv Ack as a if a.block % 256 == sent -> Sending:", _NEXT)
SENDER_TRUSTS_STRANGERS = sender("recv Ack(block=sent) from any -> Sending:", _NEXT)
SENDER_IGNORES_ERRORS = sender("recv Error -> stay")
JUNK_IS_AN_ACK = sender("recv any as m if type_of(m) != 'Ack' -> Sending:", _NEXT)
WHOLE_WINDOW_ACKED = sender("recv Ack as a if acked < a.block -> Sending:", _NEXT)
_STRANGER = "recv any from any as m if source(m) != partner -> stay"
STRANGERS_UNTOLD = sender(_STRANGER) + receiver(_STRANGER)

DUPLICATE_STORED = receiver("recv Data(block=last) as m -> Answering:", "    content += m.data")
DUPLICATE_UNANSWERED = receiver(
    "recv Data(block=last) -> stay:", "    start retransmit after 1000s"
)
DUPLICATE_LEFT_TO_TIMER = receiver("recv Data(block=last) -> stay")
TIMER_ACKS_AHEAD = receiver("timeout retransmit -> stay:", "    send Ack(block=last + 1)")
OLD_BLOCK_ENDS_IT = receiver("recv Data as m if m.block < last -> pop None:", "    send ILLEGAL")
GAP_ACKNOWLEDGED = receiver(
    "recv Data as m if m.block > last + 1 -> stay:", "    send Ack(block=m.block)"
)
RECEIVER_TRUSTS_STRANGERS = receiver("recv Error from any -> pop None")
RECEIVER_IGNORES_ERRORS = receiver("recv Error -> stay")
JUNK_IS_A_BLOCK = receiver("recv malformed -> stay:", "    send Ack(block=last + 1)")
TRAILING_ZEROS_LOST = blocks("pop content\n", 'pop content.rstrip(b"\\0")\n')
NO_DALLYING = first_arc(blocks, "Dallying", "otherwise -> pop")
NO_WINDOW_ACK = blocks("if last == acked + window:", "if window == 1:") + receiver(
    "timeout retransmit if window > 1 -> pop None"
)
LONE_CR_KEPT = packets("""text.replace(b"\\r", b"\\r\\0")""", "text")
