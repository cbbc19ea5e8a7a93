"""The bundled formats against packets that other implementations wrote."""

import dpkt
import pytest

from protest.model.messages import Malformed
from tests.codec.helpers import ROOT, afresh, bundled

SHARED = ROOT.parent / "shared"
FORMATS = ("tftp", "dns", "coap", "ntp", "stun", "dhcp")
CAPTURES = sorted(p for p in SHARED.glob("*captures/*.pcap*") if p.name.startswith(FORMATS))
LINKS = {
    0: dpkt.loopback.Loopback,
    1: dpkt.ethernet.Ethernet,
    113: dpkt.sll.SLL,
    276: dpkt.sll2.SLL2,
}


def datagrams(path):
    with path.open("rb") as file:
        reader = dpkt.pcap.UniversalReader(file)
        for _, frame in reader:
            segment = getattr(LINKS[reader.datalink()](frame).data, "data", None)
            if isinstance(segment, dpkt.udp.UDP):
                yield bytes(segment.data)


@pytest.mark.skipif(not CAPTURES, reason="needs the captures in ../shared")
@pytest.mark.parametrize("path", CAPTURES or [None], ids=lambda path: path and path.name)
def test_every_packet_decodes_and_encodes_afresh(path):
    format = bundled(path.name.partition("-")[0])
    packets = list(datagrams(path))
    assert packets
    for data in packets:
        decoded = format.decode(data)
        assert not isinstance(decoded, Malformed), data.hex()
        assert decoded._encode() == data
        fresh = afresh(decoded)
        assert fresh._raw is None
        assert format.decode(fresh._encode()) == decoded
        assert fresh._encode() == data, decoded
