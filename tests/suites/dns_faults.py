"""For each test of dns.server, faults that it must find: edits to the reference server."""

SEND = "            send reply\n"
REFUSE = 'pop replace(reply, rcode="REFUSED")'
DENY = 'pop replace(reply, rcode="NXDOMAIN", authority=[SOA])'
BADVERS = "pop replace(reply, additional=[replace(opt, extended_rcode=1)])"
OPT = "opt = Opt(udp_size=OWN_SIZE, do=offers[0].do or 0)"
LIMIT = "min(max(offers[0].udp_size, 512), OWN_SIZE)"
TRUNCATE = "replace(reply, tc=1, answers=[], authority=[])"
FITS = "len(encode(reply)) > limit"
NAME = "name = question.name\n"
COMPLAIN = 'send complaint(raw(packet), "options" in packet.field)'
QUESTION = "request.questions[0]"


def sending(fields, when="True"):
    """Replies have these fields changed."""
    return [(SEND, f"            send replace(reply, {fields}) if {when} else reply\n")]


def dropping(when):
    return [(SEND, f"            if not ({when}):\n    {SEND}")]


def answers(fields, when="True"):
    return sending(f"answers=[replace(r, {fields}) if {when} else r for r in reply.answers]")


def looking_up(name):
    return [(NAME, f"name = {name}\n")]


def opt_with(fields):
    return [(OPT, f"opt = replace({OPT.partition(' = ')[2]}, {fields})")]


def badvers_with(fields):
    return [(BADVERS, BADVERS.replace("extended_rcode=1", f"extended_rcode=1, {fields}"))]


def remembering(start, update):
    """The server keeps `kept` between the queries of one port."""
    return [
        ("    state SERVING end:\n", f"    kept = {start}\n    state SERVING end:\n"),
        (SEND, "".join(f"            {line}\n" for line in update)),
    ]


def stopping_at(test):
    """The server never answers that port again."""
    return [
        ("    state SERVING end:\n", f"    state SERVING end:\n        recv {test} -> HUNG\n"),
        ("# An unreadable", "    state HUNG end:\n        recv any -> HUNG\n# An unreadable"),
    ]


def extra(record):
    return [("] + [record(BIG", f"    {record},\n] + [record(BIG")]


WITH_SERVERS = [("authority=[] if answers else", "authority=[RECORDS[1]] if answers else")]
CASE_SENSITIVE = [("r.name == name.lower()", "r.name == name")]
NO_OPCODE_CHECK = [('request.opcode != "QUERY"', "False")]
NO_DATA_IS_NXDOMAIN = sending('rcode="NXDOMAIN"', "reply.aa and not reply.answers")
NXDOMAIN_IS_NO_DATA = [(DENY, "pop replace(reply, authority=[SOA])")]
NO_EDNS = [("offers = opts(request)", "offers = []")]

FAULTS = {
    "aliases.alias_for_any_type": [
        [('in ("CNAME", "ANY") else', '!= "A" else')],
        answers("name=ALIAS", 'r.type == "A"'),
    ],
    "aliases.alias_to_existing_name": [
        sending('rcode="NXDOMAIN"', "reply.answers and reply.authority")
    ],
    "aliases.alias_followed": [
        [("aliases + answers", "aliases or answers")],
        [("aliases + answers", "answers + aliases")],
    ],
    "aliases.alias_not_followed": [
        [("aliases + answers", "aliases + answers + (node(WWW) if name == ALIAS else [])")]
    ],
    "aliases.servers_are_no_aliases": [[('"NS", under("ns")', '"NS", ALIAS')]],
    "edns.minimal_edns": [
        sending("additional=[]", "any([not (o.do or o.version) for o in opts(request)])"),
        opt_with("version=1"),
        opt_with("do=1"),
        opt_with('name="x"'),
    ],
    "edns.unknown_version": [
        [("offers[0].version > 0", "offers[0].version == 1")],
        [(BADVERS, 'pop replace(reply, rcode="FORMERR")')],
        badvers_with("version=offers[0].version"),
        sending("qr=0", "any([o.version for o in opts(request)])"),
    ],
    "edns.unknown_option": [
        opt_with("options=offers[0].options"),
        dropping("any([o.options for o in opts(request)])"),
    ],
    "edns.opt_in_errors": [
        sending("additional=[]", 'reply.rcode == "NOTIMP"'),
        sending("additional=[]", f'request.questions and {QUESTION}.class != "IN"'),
    ],
    "edns.unknown_edns_flag": [opt_with("z=offers[0].z")],
    "edns.unknown_version_and_flag": [badvers_with("z=offers[0].z")],
    "edns.unknown_version_and_option": [badvers_with("options=offers[0].options")],
    "edns.dnskey_in_512_bytes": [sending("additional=[]", f'{QUESTION}.type == "DNSKEY"')],
    "edns.dnssec_ok": [opt_with("do=0"), dropping("any([o.do for o in opts(request)])")],
    "edns.unknown_version_and_dnssec_ok": [badvers_with("do=0")],
    "edns.defined_options": [
        sending('rcode="FORMERR"', "any([len(o.options) > 1 for o in opts(request)])")
    ],
    "edns.opt_in_every_reply": [
        sending("additional=[]", "reply.tc"),
        sending("additional=[]", 'reply.rcode == "REFUSED"'),
        sending("additional=reply.additional * 2", 'reply.rcode == "NXDOMAIN"'),
    ],
    "edns.badvers_is_complete": [
        [(BADVERS, BADVERS.replace("(reply, ", "(reply, questions=[], "))]
    ],
    "edns.no_opt_unasked": [
        remembering(
            "[]", ["kept = reply.additional or kept", "send replace(reply, additional=kept)"]
        )
    ],
    "edns.opt_anywhere": [
        [("offers = opts(request)", "offers = [r for r in request.additional[:1] if r.type == 41]")]
    ],
    "edns.edns_declined": [NO_EDNS],
    "header.zone_soa": [
        sending("aa=0"),
        sending("rd=1"),
        sending("additional=[Opt()]"),
        sending("answers=[], authority=reply.answers"),
        answers('name="test"'),
    ],
    "header.checking_disabled": [dropping("request.cd")],
    "header.authentic_data": [dropping("request.ad")],
    "header.reserved_flag": [sending("z=request.z"), sending('rcode="FORMERR"', "request.z")],
    "header.recursion_desired": [sending("rd=0"), sending('rcode="REFUSED"', "request.rd")],
    "header.id_copied": [sending("id=request.id & 0x7FFF"), dropping("request.id == 0")],
    "header.header_copied": [sending("rd=0", "reply.rcode != 0"), sending("z=1", "reply.tc")],
    "header.question_copied": [sending("questions=[]", 'reply.rcode == "NXDOMAIN"')],
    "header.reply_fields_in_query": [
        sending("ra=request.ra"),
        sending("tc=request.tc"),
        sending("aa=reply.aa | request.aa"),
        sending("rcode=request.rcode", "reply.rcode == 0"),
    ],
    "header.response_is_no_query": [[("recv Query as", "recv any as")]],
    "lookup.apex_records": [[('    record(APEX, "NS", under("ns")),\n', "")]],
    "lookup.primary_server": [[('primary=under("ns")', "primary=APEX")]],
    "lookup.address": [[('type == "ANY" or', 'type in ("ANY", "AAAA") or')]],
    "lookup.absent_type": [NO_DATA_IS_NXDOMAIN, sending("aa=0", "not reply.answers")],
    "lookup.unknown_type": [sending('rcode="NOTIMP"', f"{QUESTION}.type > 255")],
    "lookup.unknown_type_at_host": [[("r.type == type]", "r.type == type & 0xFF]")]],
    "lookup.any_type": [sending('rcode="NXDOMAIN"', f'{QUESTION}.type == "ANY"')],
    "lookup.types_agree": [sending("answers=[]", f'{QUESTION}.type == "AAAA"')],
    "lookup.meta_type": [dropping('reply.rcode == "NOTIMP"')],
    "lookup.other_class": [[('question.class not in ("IN", "ANY") or ', "")]],
    "lookup.any_class": [answers(f"class={QUESTION}.class")],
    "malformed.survives_broken_query": [stopping_at("malformed as m if len(raw(m)) == 12")],
    "malformed.survives_odd_query": [stopping_at("Query(qdcount=0)")],
    "malformed.unreadable_question": [
        [('else "FORMERR"', 'else "NXDOMAIN"')],
        [("id=data[0] << 8 | data[1]", "id=0")],
    ],
    "malformed.two_opts": [[("len(offers) > 1 or ", "")]],
    "malformed.bad_opt_is_refused": [[('else "FORMERR"', 'else "NOERROR"')]],
    "malformed.bad_option_keeps_opt": [
        sending('rcode="FORMERR", additional=[]', "any([o.options for o in opts(request)])")
    ],
    "malformed.unreadable_options_keep_opt": [[(COMPLAIN, "send complaint(raw(packet), False)")]],
    "names.case_of_zone": [[("not within(name, APEX)", "not name.endswith(APEX)")]],
    "names.case_of_host": [CASE_SENSITIVE],
    "names.case_of_alias": [CASE_SENSITIVE],
    "names.case_preserved": [
        sending("questions=[replace(q, name=q.name.lower()) for q in reply.questions]")
    ],
    "names.unusual_name": [
        sending('rcode="FORMERR"', f"len({QUESTION}.name) > 252"),
        sending('rcode="REFUSED"', f'"_" in {QUESTION}.name'),
    ],
    "names.exact_match": [looking_up(r'question.name.replace("\\000", "")')],
    "names.dot_in_label": [looking_up(r'question.name.replace("\\.", ".")')],
    "names.pointers_in_reply": [
        [(DENY, DENY.replace("[SOA]", "[replace(SOA, name=name if name[200:] else APEX)]"))]
    ],
    "names.pointer_in_query": [sending('rcode="FORMERR"', r'b"\xc0\x0c" in raw(request)[12:]')],
    "negative.name_error": [
        NXDOMAIN_IS_NO_DATA,
        sending("aa=0", 'reply.rcode == "NXDOMAIN"'),
        looking_up("WWW if within(question.name, WWW) else question.name"),
    ],
    "negative.name_error_for_any_type": [
        sending("rcode=0", f'reply.rcode == "NXDOMAIN" and {QUESTION}.type == "AAAA"')
    ],
    "negative.soa_placement": [
        sending("authority=[], additional=reply.authority"),
        [(DENY, DENY.replace("[SOA]", "[replace(SOA, name=name)]"))],
    ],
    "negative.negative_caching": [sending("authority=[]"), [("minimum=3600", "minimum=60")]],
    "negative.other_zone": [
        [("not within(name, APEX)", "not name.lower().endswith(APEX)")],
        [(REFUSE, 'pop replace(reply, rcode="NXDOMAIN", aa=1)')],
        dropping('reply.rcode == "REFUSED"'),
    ],
    "opcodes.unknown_opcode": [NO_OPCODE_CHECK, sending("opcode=0")],
    "opcodes.unknown_opcode_with_question": [[('request.opcode != "QUERY"', "request.opcode & 7")]],
    "opcodes.unknown_opcode_with_other_layout": [[('"NOTIMP" if data[2] >> 3 else ', "")]],
    "opcodes.inverse_query": [dropping('request.opcode == "IQUERY"')],
    "opcodes.status_query": [sending("opcode=0")],
    "rrsets.well_formed_records": [answers("ttl=2**31"), answers("data=[]", 'r.type == "TXT"')],
    "rrsets.equal_ttls": [answers("ttl=r.data[0][0]", 'r.type == "TXT"')],
    "rrsets.no_duplicates": [
        extra('record(WWW, "A", "192.0.2.1")'),
        sending("authority=matching(APEX, 2)", "reply.answers"),
    ],
    "rrsets.relevant_answers": [sending("answers=reply.answers + node(under('ns'))")],
    "sizes.limit_without_edns": [[("limit = 512", "limit = 4096")]],
    "sizes.limit_with_edns": [[(LIMIT, "OWN_SIZE")]],
    "sizes.limit_to_the_byte": [[(FITS, "len(encode(replace(reply, additional=[]))) > limit")]],
    "sizes.small_size_means_512": [[(LIMIT, "offers[0].udp_size")]],
    "sizes.extras_left_out": [WITH_SERVERS],
    "sizes.huge_size": [[(LIMIT, f"512 if offers[0].udp_size > 32767 else {LIMIT}")]],
    "sizes.size_not_remembered": [
        remembering("None", ["kept = kept or reply", "send replace(kept, id=reply.id)"])
    ],
    "sizes.whole_or_truncated": [
        [(TRUNCATE, "replace(reply, answers=reply.answers[:2])")],
        [("aliases + answers", 'aliases + answers[:8 if question.type == "ANY" else 1]')],
        [(TRUNCATE, "replace(reply, answers=[])"), ("OWN_SIZE = 4096", "OWN_SIZE = 1232")],
        [
            (TRUNCATE, "replace(reply, answers=reply.answers[:limit // 240])"),
            ("OWN_SIZE = 4096", "OWN_SIZE = 1232"),
        ],
    ],
    "sizes.truncation_is_no_error": [sending('rcode="SERVFAIL"', "reply.tc")],
    "sizes.no_needless_truncation": [sending("tc=1", "reply.authority")],
    "sizes.larger_size_used": [[(LIMIT, "512")]],
    "sizes.large_query": [dropping("len(raw(request)) > 512")],
    "transport.one_reply": [[(SEND, SEND * 2)]],
    "transport.repeated_query": [
        remembering("None", ["if raw(request) != kept:", "    send reply", "kept = raw(request)"])
    ],
    "transport.id_used_again": [remembering("None", ["kept = kept or reply", "send kept"])],
    "transport.queries_at_once": [
        remembering("None", ["send replace(reply, id=kept or reply.id)", "kept = request.id"])
    ],
    "transport.no_transfer_over_udp": [
        sending("rcode=0, answers=RECORDS[:6] + [SOA]", f'{QUESTION}.type == "AXFR"')
    ],
}

# Choices that are unusual, but that the RFCs allow.
LEGAL = {
    "no EDNS": [
        (
            "    if offers:\n",
            '    if offers:\n        pop replace(reply, rcode="FORMERR")\n    if offers:\n',
        ),
        (COMPLAIN, "send complaint(raw(packet), False)"),
    ],
    "small buffer, partial answers, other options": [
        ("OWN_SIZE = 4096", "OWN_SIZE = 512"),
        (TRUNCATE, "replace(reply, tc=1, answers=reply.answers[:1])"),
        *opt_with('options=[Option(code="PADDING", data=bytes(5))]'),
    ],
    "recursion offered, names in capitals, records reordered, TTL 0": [
        ("ttl=3600", "ttl=0"),
        (
            "aliases + answers",
            "[replace(r, name=r.name.upper()) for r in aliases + reversed(answers)]",
        ),
        *sending("ra=1, cd=request.cd, ad=request.ad"),
    ],
    "slow, drops what it cannot read, bare refusals, no ANY": [
        (COMPLAIN, f'if "options" in packet.field or raw(packet)[2] >> 3:\n{" " * 16}{COMPLAIN}'),
        (REFUSE, 'pop replace(reply, rcode="REFUSED", questions=reply.additional and [question])'),
        ('("AXFR", "IXFR")', '("AXFR", "IXFR", "ANY", 200, 253, 254)'),
        (SEND, f"            wait 150ms\n{SEND}"),
    ],
    "cookies enforced": [
        (
            "        limit = min(",
            "        for o in [o for o in offers[0].options if o.code == 10 and not o.data[8:]]:\n"
            "            options = [Option(code=10, data=o.data + bytes(16))]\n"
            "            opt = replace(opt, extended_rcode=1, options=options)\n"
            "            pop replace(reply, rcode=7, additional=[opt])\n"
            "        limit = min(",
        )
    ],
    "a wildcard": [
        (
            "    if not node(name):\n",
            '    if not node(name) and ".*." not in name:\n'
            "        made = [replace(r, name=name) for r in matching(WWW, question.type)]\n"
            "        pop replace(reply, answers=made, authority=[] if made else [SOA])\n"
            "    if not node(name):\n",
        )
    ],
    "full replies, whose extras are the first to go": [
        ("authority=[] if answers else", "authority=extras(question) if answers else"),
        ("def node(", 'def extras(q) = [] if q.type in ("NS", "ANY") else [RECORDS[1]]\ndef node('),
        (
            f"    if {FITS}:",
            f"    if {FITS}:\n        reply = replace(reply, authority=[])\n    if {FITS}:",
        ),
    ],
    "no www, alias or big": [
        ("for r in RECORDS if r.name ==", "for r in RECORDS[:3] if r.name ==")
    ],
}
