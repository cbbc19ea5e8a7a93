"""Faults to plant in the reference DHCP server: the case that finds each, its verdict, edits."""

OFFER = 'reply_to(request, "offer", LEASE + PARAMETERS, host)'
ACK = 'reply_to(request, "ack", LEASE + PARAMETERS, own)'
NAK_OPTIONS = '[option("message", b"not your address")]'
CHOICE = "own or (wanted if wanted in free else first(free + stale))"
CLAIM = "if claimed == own:"
REFUSAL = "elif own or selected or not is_local(claimed):"
IDENTITY = '(setting(request, "client_id") or request.chaddr[:request.hlen]).hex()'
RELEASE = 'request.type == "release" and request.ciaddr == own:'
FREE = 'bindings[own] = ("free", client)'
DISCOVER = 'if request.type == "discover":'
SERVING = "    state serving end:\n"
TO_RELAY = "send reply to address(request.giaddr, local(peer).port)"
TO_HOST = "send reply to address(request.ciaddr, local(peer).port + 1)"
TO_ALL = "send reply on link to address(EVERYONE, local(peer).port + 1)"


def field(text):
    return "    padding=bytes(50),\n", f"    padding=bytes(50),\n    {text},\n"


def adding(options):
    return "+ options + [END]", f"+ options + {options} + [END]"


def echoing(code):
    return adding(f'[each for each in request.options if each.code == "{code}"]')


def before_all(arc, action):
    return SERVING, f"{SERVING}        {arc} -> serving:\n            {action}\n"


def granting_any(condition):
    """It acknowledges whatever address is claimed."""
    grant = 'push deliver(request, reply_to(request, "ack", LEASE, claimed))'
    return CLAIM, f"if {condition}:\n            {grant}\n        el{CLAIM}"


CARELESS_OFFER = (
    "send BootReply(xid=to_int(raw(bad)[4:8]) or 0, options=[type_option('offer'), END])"
)

WISH = 'setting(request, "lease_time")'
OVERFLOWING_TIMERS = (
    f'[option(code, pack("I", {WISH} * eighths % 2**32 // 8 if eighths > 4 else {WISH} // 2))'
    f' for code, eighths in [(58, 4), (59, 7)]] + [option(51, pack("I", {WISH}))]'
)
BRIEF = ('pack("I", 3600)', 'pack("I", 3)')

FAULTS = [
    ("fields.hardware_address[offer]", "fail", ("hlen=request.hlen", "hlen=16")),
    ("fields.hardware_address[offer]", "fail", ("xid=request.xid", "xid=request.xid ^ 1")),
    ("fields.hardware_address[ack]", "fail", field("op=1")),
    ("fields.hardware_address[nak]", "fail", ("chaddr=request.chaddr,", "chaddr=b'other',")),
    (
        "fields.hardware_address_beside_identifier",
        "fail",
        ("chaddr=request.chaddr,", 'chaddr=setting(request, "client_id")[1:],'),
    ),
    (
        "configured.rebinding_by_another[False]",
        "fail",
        (REFUSAL, "else:"),
        field("ciaddr=request.ciaddr"),
    ),
    ("fields.flags_and_giaddr[ack]", "fail", ("broadcast=request.broadcast", "broadcast=0")),
    ("fields.unused_addresses[offer]", "fail", field("ciaddr=yiaddr")),
    ("fields.unused_addresses[nak]", "fail", field("siaddr=server")),
    ("fields.hops_and_secs[secs]", "warn", field("secs=request.secs")),
    ("fields.hops_and_secs[hops]", "warn", field("hops=request.hops")),
    (
        "fields.awkward_hardware_address[zeros]",
        "fail",
        ("chaddr=request.chaddr,", 'chaddr=request.chaddr.split(b"\\0")[0],'),
    ),
    (
        "fields.awkward_hardware_address[eui_64]",
        "fail",
        ("chaddr=request.chaddr,", "chaddr=request.chaddr[:6],"),
    ),
    (
        "fields.router_is_on_the_subnet",
        "warn",
        ('"router", ip(server)', '"router", ip(server)[::-1]'),
    ),
    (
        "configured.reboot_with_wrong_address[foreign]",
        "fail",
        ("xid=request.xid", 'xid=request.xid * (type != "nak")'),
    ),
    ("fields.usable_address[offer]", "fail", ("range(100, 150)", "[255, 254]")),
    (
        "fields.usable_address[ack]",
        "fail",
        ('"subnet_mask", ip(MASK)', '"subnet_mask", ip(MASK)[::-1]'),
    ),
    ("fields.terminated_names", "fail", field("sname=b'x' * 64")),
    ("options.server_identifier[offer]", "fail", (", chosen(server)]", "]")),
    ("options.server_identifier[offer]", "fail", ("options + [END]", "options")),
    ("options.lease_time[ack]", "fail", (ACK, ACK.replace("LEASE + ", ""))),
    ("options.lease_time[offer]", "fail", ('pack("I", 3600)', 'pack("I", 0)')),
    ("options.lease_time[offer]", "warn", ('pack("I", 3600)', 'pack("<I", 3600)')),
    (
        "options.lease_time[offer]",
        "fail",
        (OFFER, OFFER.replace("LEASE", 'LEASE * bool(setting(request, "parameter_list"))')),
    ),
    ("options.timers[long]", "fail", (ACK, ACK.replace("LEASE", OVERFLOWING_TIMERS))),
    ("options.bare_nak", "fail", ('b"not your address"', 'b""')),
    ("options.requested_parameters", "fail", (ACK, ACK.replace(" + PARAMETERS", ""))),
    (
        "options.requested_parameters",
        "fail",
        (
            OFFER,
            OFFER.replace(
                "PARAMETERS",
                '[p for p in PARAMETERS if p.code in setting(request, "parameter_list")[:8]]',
            ),
        ),
    ),
    ("options.timers[default]", "fail", ("3150", "3600")),
    ("options.client_options_not_returned[ack]", "fail", echoing("requested_address")),
    ("options.client_options_not_returned[nak]", "fail", echoing("max_size")),
    ("options.client_identifier", "fail", adding('[option("client_id", b"\\0protest")]')),
    ("options.bare_nak", "fail", (NAK_OPTIONS, "LEASE")),
    ("options.nak_message", "warn", (NAK_OPTIONS, "[]")),
    ("options.mask_before_router", "fail", (OFFER, OFFER.replace("ERS", "ERS[::-1]"))),
    ("options.requested_once", "fail", adding("PARAMETERS[1:]")),
    ("options.unknown_parameter", "fail", adding('[option("dns_server", b"")]')),
    ("options.message_size", "fail", ("bytes(50)", "bytes(400)")),
    ("options.padding[offer]", "warn", ("bytes(50)", "b'left over'")),
    ("allocation.offered_address_granted", "fail", (ACK, ACK.replace("own", "POOL[-1]"))),
    ("allocation.offered_parameters_granted", "warn", (ACK, ACK.replace("ERS", "ERS[:1]"))),
    (
        "allocation.retransmitted_request",
        "fail",
        (CLAIM, 'if claimed == own and bindings[own][0] != "leased":'),
    ),
    ("allocation.other_server_selected", "fail", ("selected not in [None, server]", "False")),
    ("allocation.leased_address_not_offered", "fail", ("wanted in free", "wanted in POOL")),
    ("allocation.leased_address_not_granted", "fail", granting_any("selected and claimed != own")),
    ("allocation.offer_reserved", "warn", ("first(free + stale)", "first(stale + free)")),
    ("allocation.offer_reserved", "fail", (CHOICE, "POOL[0]"), granting_any("selected")),
    ("allocation.impossible_address[server]", "fail", ("wanted in free", "wanted")),
    ("allocation.impossible_address[foreign]", "fail", granting_any("selected")),
    ("allocation.expiry", "fail", BRIEF, ("wanted in free", "wanted in POOL")),
    ("allocation.expiry", "warn", BRIEF),
    ("allocation.hardware_addresses_differ", "fail", ("[:request.hlen]", "[2:6]")),
    (
        "allocation.identifiers_differ[capitals]",
        "fail",
        (IDENTITY, IDENTITY.replace(".hex", ".lower().hex")),
    ),
    (
        "allocation.identifiers_differ[type]",
        "fail",
        (IDENTITY, IDENTITY.replace(".hex", "[1:].hex")),
    ),
    (
        "allocation.lease_is_kept[discover]",
        "fail",
        (
            'bindings[host] = ("offered", client)',
            'bindings[host] = ("offered", client)\n'
            '            else:\n                bindings[host] = ("free", client)',
        ),
    ),
    (
        "allocation.lease_is_kept[rebinding]",
        "fail",
        (
            'bindings[own] = ("leased", client)',
            'bindings[own] = ("leased" if wanted else "free", client)',
        ),
    ),
    (
        "allocation.lease_is_kept[release_of_another]",
        "warn",
        (RELEASE, 'request.type == "release":'),
    ),
    (
        "allocation.released_address_available[identifier]",
        "warn",
        (RELEASE, RELEASE.replace(":", ' and not setting(request, "client_id"):')),
    ),
    (
        "allocation.current_address_offered[another]",
        "warn",
        (CHOICE, "wanted or own or first(free)"),
    ),
    ("allocation.current_address_offered[none]", "warn", (CHOICE, "first(free)")),
    ("allocation.previous_address_offered", "warn", (FREE, FREE.replace("client", "'nobody'"))),
    ("allocation.released_address_available[chaddr]", "warn", (RELEASE, "False:")),
    (
        "allocation.lease_is_kept[release_by_another]",
        "fail",
        (RELEASE, 'request.type == "release":'),
        (FREE, FREE.replace("own", "request.ciaddr")),
    ),
    ("allocation.identifiers_differ[last_byte]", "fail", (IDENTITY, "request.chaddr.hex()")),
    ("allocation.identifier_moves", "fail", (IDENTITY, f"{IDENTITY} + request.chaddr.hex()")),
    ("allocation.declined_address", "fail", ('("declined", "nobody")', '("free", "nobody")')),
    ("configured.reboot", "fail", (CLAIM, "if claimed == own and selected:")),
    ("configured.reboot_with_wrong_address[foreign]", "fail", granting_any("not selected")),
    ("configured.reboot_with_wrong_address[leased]", "warn", (REFUSAL, "elif selected:")),
    ("configured.reboot_of_unknown_client", "fail", (REFUSAL, "else:")),
    ("configured.renewal", "fail", (TO_HOST, TO_HOST.replace("request.ciaddr", "server"))),
    ("configured.rebinding", "fail", ("wanted or request.ciaddr", "wanted or NOWHERE")),
    ("configured.rebinding_by_another[False]", "fail", granting_any("not wanted")),
    ("configured.rebinding_by_another[True]", "fail", granting_any("own and not wanted")),
    (
        "configured.rebinding",
        "fail",
        (", chosen(server)]", "] + [chosen(server)] * (request.ciaddr == NOWHERE)"),
    ),
    ("configured.rebinding", "warn", (ACK, ACK.replace("ERS", "ERS * bool(wanted)"))),
    ("configured.reboot_into_a_lease", "fail", granting_any("not own")),
    ("configured.inform", "warn", ('"ack", PARAMETERS', '"ack", []')),
    ("configured.inform", "warn", ('"ack", PARAMETERS', '"ack", LEASE[1:] + PARAMETERS')),
    (
        "configured.inform_without_lease",
        "fail",
        ('== "inform":', '== "inform" and bindings[own][0] == "leased":'),
    ),
    ("configured.inform", "fail", ('"ack", PARAMETERS', '"ack", LEASE')),
    ("addressing.relayed_lease[ack,0]", "fail", ("broadcast=request.broadcast", "broadcast=1")),
    ("addressing.relayed_nak", "fail", ("replace(nak, broadcast=1)", "nak")),
    ("addressing.relay_port", "fail", (TO_RELAY, "send reply")),
    (
        "robustness.unusual_discover[type_last]",
        "fail",
        (DISCOVER, DISCOVER.replace(":", ' and request.options[0].code == "message_type":')),
    ),
    (
        "robustness.overloaded_request[sname]",
        "warn",
        ('wanted = setting(request, "requested_address")', "wanted = None"),
    ),
    ("robustness.not_a_request[offer]", "fail", (DISCOVER, "if request.type in [1, 2]:")),
    (
        "robustness.bootreply",
        "warn",
        before_all("recv BootReply as request", "push serve(request, {})"),
    ),
    (
        "robustness.release_unanswered",
        "fail",
        (FREE, f'{FREE}\n        push deliver(request, reply_to(request, "ack", []))'),
    ),
    ("robustness.no_message_type", "fail", (DISCOVER, "if request.type in [None, 1]:")),
    (
        "robustness.unusual_discover[long_wait]",
        "fail",
        (DISCOVER, DISCOVER.replace(":", " and request.secs < 2**15:")),
    ),
    ("robustness.exhausted_pool", "fail", ("first(free + stale)", "first(free + stale + POOL)")),
    ("robustness.exhausted_pool", "warn", (RELEASE, "False:")),
    ("robustness.wrong_cookie", "fail", before_all("recv malformed as bad", CARELESS_OFFER)),
    (
        "robustness.ill_formed[cut inside file]",
        "fail",
        before_all("recv malformed as bad", CARELESS_OFFER),
    ),
    (
        "robustness.impossible_value[hlen_255]",
        "fail",
        before_all("recv malformed as bad", "send b'\\2' + raw(bad)[1:]"),
    ),
]

# These need a link: the server sends a reply to the wrong address.
LINK_FAULTS = [
    ("addressing.broadcast_nak_despite_ciaddr", "fail", (' and reply.type != "nak":', ":")),
    (
        "addressing.nak_goes_to_the_relay",
        "fail",
        (
            "    if request.giaddr != NOWHERE:\n",
            '    if request.giaddr != NOWHERE and reply.type != "nak":\n',
        ),
    ),
    (
        "addressing.broadcast_flag",
        "warn",
        (TO_ALL, TO_ALL.replace("EVERYONE", "source(request).host")),
    ),
    (
        "addressing.broadcast_nak",
        "fail",
        (
            TO_ALL,
            TO_ALL.replace("EVERYONE", "source(request).host if reply.type == 6 else EVERYONE"),
        ),
    ),
]

# Options spread over all three fields, in pieces, and between pads.
SCATTERED = """replace(
    reply,
    options=[Option(code="pad"), option("overload", b"\\3")]
        + [option(each.code, each.data[:1]) for each in reply.options[:-1]] + [END],
    file=b"".join(
        bytes([each.code, len(each.data) - 1]) + each.data[1:] for each in reply.options[1:-1]
    ) + b"\\xff",
    sname=b"\\0\\xff",
    padding=b"",
) if reply.type != "nak" else reply"""

UNUSUAL = {
    "overloaded and split options": [
        (
            "    if request.giaddr != NOWHERE:\n",
            f"    reply = {SCATTERED}\n    if request.giaddr != NOWHERE:\n",
        )
    ],
    "pings for three seconds": [(DISCOVER, f"{DISCOVER}\n        wait 3s")],
    "endless leases, with the client identifier returned": [
        *((f'pack("I", {time})', 'pack("I", 2**32 - 1)') for time in (3600, 1800, 3150)),
        echoing("client_id"),
        field('siaddr=NOWHERE if type == "nak" else server'),
    ],
    "not authoritative, and deaf to wishes": [
        (REFUSAL, "elif False:"),
        (CHOICE, "own or first(reversed(free))"),
        ('request.type == "inform"', "False"),
    ],
}
