"""`protest decode --json` beside tshark, field by field, on every shared capture."""

import json
import subprocess
from datetime import datetime

import pytest

from protest.library import Library
from tests.support import SHARED, program, protest

CAPTURES = sorted(SHARED.glob("*captures/*.pcap*"))
NTP_TO_UNIX = 2_208_988_800


def same(**names):
    return {theirs: lambda f, ours=ours: [f.get(ours)] for ours, theirs in names.items()}


def each(lists, key, **having):
    """The values under `key`, or what it makes of them, of the records that have those values."""

    def values(fields):
        records = [record for name in lists.split() for record in fields.get(name) or []]
        chosen = [r for r in records if all(r.get(k) in v.split() for k, v in having.items())]
        found = [key(record) if callable(key) else record.get(key) for record in chosen]
        return [item for value in found for item in (value if isinstance(value, list) else [value])]

    return values


def name_of(record):
    return record["name"].replace("\\.", ".") or "<Root>"  # tshark escapes no dot in a label


def record_types(fields):
    types = each(RECORDS, "type")(fields)
    return None if "NSEC" in types else types  # tshark adds those in its bitmap


def in_response(name):
    return lambda fields: [fields[name]] * fields["qr"]


def part(field, name):
    return lambda record: record[field][name]


def moment(name):
    return lambda f: [f[name] and pytest.approx(f[name] / 2**32 - NTP_TO_UNIX, abs=1e-5)]


RECORDS = "answers authority additional"
ADDRESSES = "mapped_address xor_mapped_address response_origin other_address alternate_server"
FIELDS = {
    "tftp": {
        **same(opcode="opcode", block="block", mode="type"),
        "option.name": each("options", "name"),
        "option.value": each("options", "value"),
        "source_file": lambda f: [f["filename"]] if f["opcode"] == 1 else None,
        "destination_file": lambda f: [f["filename"]] if f["opcode"] == 2 else None,
    },
    "dns": {
        **same(id="id", qr="flags.response", opcode="flags.opcode", tc="flags.truncated"),
        **same(rd="flags.recdesired", z="flags.z", qdcount="count.queries"),
        **same(ancount="count.answers", nscount="count.auth_rr", arcount="count.add_rr"),
        "flags.authoritative": in_response("aa"),
        "flags.recavail": in_response("ra"),
        "flags.rcode": in_response("rcode"),
        "qry.name": each("questions", name_of),
        "qry.type": each("questions", "type"),
        "qry.class": each("questions", "class"),
        "resp.name": each(RECORDS, name_of),
        "resp.type": record_types,
        "resp.ttl": each(RECORDS, "ttl"),
        "resp.len": each(RECORDS, "length"),
        **{kind.lower(): each(RECORDS, "data", type=kind) for kind in ("A", "AAAA", "NS", "CNAME")},
        "ptr.domain_name": each(RECORDS, "data", type="PTR"),
        "txt": each(RECORDS, lambda r: [bytes.fromhex(t).decode() for t in r["data"]], type="TXT"),
        "soa.mname": each(RECORDS, part("data", "primary"), type="SOA"),
        "soa.serial_number": each(RECORDS, part("data", "serial"), type="SOA"),
        "rr.udp_payload_size": each(RECORDS, "udp_size"),
        "resp.edns0_version": each(RECORDS, "version"),
        "opt.data": each(RECORDS, lambda r: [o["data"] or None for o in r["options"]], type="OPT"),
    },
    "coap": {
        **same(version="version", type="type", token_length="token_len", code="code", id="mid"),
        "token": lambda f: [f.get("token") or None],
        "opt.delta": each("options", "delta"),
        "opt.length": each("options", "length"),
        "opt.uri_path": each("options", "value", number="uri_path"),
        "opt.block_number": each("options", lambda o: o["value"] >> 4, number="block1 block2"),
        "opt.end_marker": lambda f: [f.get("marker")],
    },
    "ntp": {
        **same(leap="flags.li", version="flags.vn", mode="flags.mode", stratum="stratum"),
        **same(poll="ppoll", root_delay="rootdelay", root_dispersion="rootdispersion"),
        **same(reference_id="refid", digest="mac"),
        "precision": lambda f: [f["precision"] % 256],
        "keyid": lambda f: [] if f["key_id"] is None else [f"{f['key_id']:08x}"],
        "reftime": moment("reference"),
        "org": moment("origin"),
        "rec": moment("receive"),
        "xmt": moment("transmit"),
    },
    "stun": {
        **same(type="type", length="length", id="id"),
        "att.type": each("attributes", "type"),
        "att.length": each("attributes", "length"),
        "att.ipv4": each("attributes", part("value", "host"), type=ADDRESSES),
        "att.port": each("attributes", part("value", "port"), type=ADDRESSES),
        "att.crc32": each("attributes", part("value", "crc"), type="fingerprint"),
        **{
            f"att.{name}": each("attributes", "value", type=name)
            for name in ("software", "username", "priority")
        },
    },
    "dhcp": {
        **same(op="type", hlen="hw.len", hops="hops", xid="id", secs="secs"),
        **same(broadcast="flags.bc", ciaddr="ip.client", yiaddr="ip.your", siaddr="ip.server"),
        **same(giaddr="ip.relay", type="option.dhcp"),
        "option.value": each("options", "data"),
        "option.subnet_mask": each("settings", "value", code="subnet_mask"),
        "option.router": each("settings", "value", code="router"),
        "option.ip_address_lease_time": each("settings", "value", code="lease_time"),
        "option.dhcp_server_id": each("settings", "value", code="server_id"),
    },
}


def agree(ours, theirs, enums):
    if isinstance(ours, str) and ours == theirs:
        return True
    if theirs.endswith("Z"):
        return ours == datetime.fromisoformat(theirs).timestamp()
    if theirs.endswith(" UTC"):
        moment = datetime.strptime(f"{theirs[:-7]}Z", "%b %d, %Y %H:%M:%S.%f%z")
        return ours == moment.timestamp()
    number = {"True": "1", "False": "0", "NULL": "0"}.get(theirs, theirs)
    numbers = [enum[ours] for enum in enums.values() if ours in [*enum]] or [ours]
    return number[:1].isdigit() and int(number, 0) in numbers


@pytest.mark.skipif(not CAPTURES, reason="needs the captures in ../shared")
@pytest.mark.parametrize("path", CAPTURES or [None], ids=lambda path: path and path.name)
def test_every_packet_has_the_values_that_tshark_reads(path):
    protocol = path.name.partition("-")[0]
    done = protest("decode", protocol, path, "--json")
    assert (done.returncode, done.stderr) == (0, "")
    ours = [*map(json.loads, done.stdout.splitlines())]
    # tshark must be told of an unusual port, and reads what an ICMP error quotes.
    port = ours[0]["destination"].rpartition(":")[2]
    command = [program("tshark"), "-nr", path, "-d", f"udp.port=={port},{protocol}", "-Tjson"]
    command += ["-Y", f"{protocol} && !icmp", "-eframe.number", "-eframe.time_epoch", "-eudp.port"]
    command += [f"-e{protocol}.{name}" for name in FIELDS[protocol]]
    listed = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    theirs = [packet["_source"]["layers"] for packet in listed]
    assert [line["frame"] for line in ours] == [int(row["frame.number"][0]) for row in theirs]
    enums, differences = Library().format(protocol).enums, []
    for line, row in zip(ours, theirs, strict=True):
        ports = [line[end].rpartition(":")[2] for end in ("source", "destination")]
        assert ports == row["udp.port"]
        assert agree_on_time(line["time"], *row["frame.time_epoch"])
        for name, read in FIELDS[protocol].items():
            if (values := read(line["fields"])) is None:
                continue
            values = [value for value in values if value is not None]
            told = [
                each for each in row.get(f"{protocol}.{name}", []) if each not in ("", "<MISSING>")
            ]
            if len(values) != len(told) or not all(
                agree(*pair, enums) for pair in zip(values, told, strict=True)
            ):
                differences.append((line["frame"], name, values, told))
    assert differences == []


def agree_on_time(ours, theirs):
    seconds = datetime.fromisoformat(theirs).timestamp() if "T" in theirs else float(theirs)
    return ours == pytest.approx(seconds, abs=2e-6)
