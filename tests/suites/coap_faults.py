"""Edits to coap/reference.atn: each plants one fault, or makes one unusual but legal choice."""

PIGGYBACKED = 'answer = replace(response, type="ack", id=request.id)'
NON = 'answer = replace(response, type="non", id=serial_number() % 0x10000)'
TOKEN = "response = replace(response, token=request.token)"
IDLE = "    state idle end:\n"
SEPARATE = "when path == SLOW and succeeded(response)"
DUPLICATE = "recv Request as request if request.id in answered"
STORE = "    resources[path] = (body, format)\n"
STORED_CODE = '"changed" if path in resources else "created"'
GAP = "block_start(part) != len(so_far) or format != begun_as"
RESERVED_SIZE = 'values(request, "block1") + values(request, "block2")'
ASKED = 'asked = value(request, "block2")'
MORE = "offset + size < len(body)"
SLICE = "payload=body[offset:offset + size]"
TAGGED = 'options = [option("etag", tag_of(resource))]'
CRITICAL = "if is_critical(each) and not is_understood(options, n)"
OBSERVE = 'if request.code == "get" and value(request, "observe") != None:'
FORGET = "observers = without(observers, request.token)"
REJECTED = 'gone = outbox[0].token if reply.type == "reset" else None'
NUMBERED = "numbered(news, sequence)"
NOTIFY = "outbox += [replace(news, token=token)]"
NOT_ALLOWED = "elif request.code > 4 or"
LINK = """;rt="{type}";ct=0{more}'"""
FILTER = 'if is_wanted(href, type, query.partition("="))'
BAD_OPTION = 'Response(code="bad_option", payload=why.encode())'
UNEXPECTED = "send rejection(unexpected)"
PROXY = 'plain("proxying_not_supported")'


def arc(test, *actions, then="stay"):
    """A new first arc of the state that waits."""
    lines = "".join(f"            {action}\n" for action in actions)
    return IDLE, f"{IDLE}        {test} -> {then}{':' * bool(actions)}\n{lines}"


def answers(condition, code):
    """Requests of some kind get this code."""
    instead = f'Response(code="{code}", token=request.token)'
    return also(TOKEN, f"response = {instead} if {condition} else response", 12)


def also(old, statement, indent):
    return old, f"{old}\n{' ' * indent}{statement}"


def goes_deaf(test):
    deaf = "    state deaf end:\n        recv any -> stay\n    state settling:"
    return arc(test, then="deaf"), ("    state settling:", deaf)


def has(number):
    return f"values(request, {number!r})"


def strict_about(condition):
    return CRITICAL, f"if ({condition} or is_critical(each)) and not is_understood(options, n)"


def lax_about(condition):
    return CRITICAL, f"{CRITICAL} and not ({condition})"


NO_DEDUPLICATION = (DUPLICATE, f"{DUPLICATE} and False")
NO_DEREGISTRATION = (FORGET, "pass")
DEAF_TO_RESET = (REJECTED, "gone = None")
FROZEN_SEQUENCE = (NUMBERED, "numbered(news, 1)")
NO_DISCOVERY = ("if path == DISCOVERY:", "if False:")
READ_ONLY = (NOT_ALLOWED, 'elif request.code != "get" or')
STALE_ON_A_STEP_BACK = """last = first(answered.values()[::-1], response)
            if (value(response, "block2") or 99) < (value(last, "block2") or 0):
                response = replace(response, payload=last.payload)"""
RESET = 'send Empty(type="reset", id=1)'
SERVED = 'send Response(type="non", id=1, token=b"\\x17\\x2a")'

FAILS = [
    ("messages.ping[0]", (UNEXPECTED, "send acknowledgement(unexpected)")),
    ("messages.ping[65535]", (UNEXPECTED, 'send Empty(type="reset", id=unexpected.id & 0x7FFF)')),
    ("messages.acknowledged[255]", (PIGGYBACKED, NON)),
    ("messages.acknowledged[32769]", (PIGGYBACKED, PIGGYBACKED[:-1] + " & 0xFF)")),
    ("messages.one_acknowledgement", also(PIGGYBACKED, "outbox += [response]", 12)),
    ("messages.non_confirmable_not_acknowledged", (NON, PIGGYBACKED)),
    ("messages.non_confirmable_not_acknowledged", also(NON, "send acknowledgement(request)", 12)),
    ("messages.token_echoed[eight bytes,con]", (TOKEN, TOKEN[:-1] + "[:4])")),
    ("messages.token_echoed[leading zeros,non]", (TOKEN, TOKEN[:-1] + '.lstrip(b"\\0"))')),
    ("messages.token_echoed[empty,con]", (TOKEN, TOKEN[:-1] + ' or b"x")')),
    ("messages.token_echoed_in_errors[con]", (TOKEN, TOKEN[:-1] + " * succeeded(response))")),
    ("messages.fresh_ids", (NON, 'answer = replace(response, type="non", id=7)')),
    ("messages.duplicate_acknowledged", ("send answered[request.id]", "pass")),
    ("messages.new_id_is_no_duplicate", arc(
        "recv Request as request if request.id % 256 in [id % 256 for id in answered]")),
    ("methods.unknown_method[17]", answers("request.code > 4", "not_implemented")),
    ("methods.unsupported_method", answers('request.code == "post"', "not_found")),
    ("methods.unusual_uri[trailing slash]", arc('recv Request as odd if "" in path_of(odd)')),
    ("methods.not_found[con]", ('pop plain("not_found")', 'pop plain("content")')),
    ("methods.not_found[non]", ('plain("not_found")', 'Response(code=132, payload=b"\\xe9")')),
    ("methods.payload_of_get_ignored", answers("request.payload", "bad_request")),
    ("methods.put_stores[binary]", (STORE, STORE.replace("body", 'body.split(b"\\0")[0]'))),
    ("methods.put_replaces", ('request.code == "post" and path', "path")),
    ("methods.delete_removes", ("without(resources, path)", "resources")),
    ("methods.post_creates", (f"{STORED_CODE}, receipt", '65, [option("location_path", "x")]')),
    ("conditions.unknown_tag", ('tag_of(resource) in values(request, "etag")', has("etag"))),
    ("conditions.validation", ('plain("valid", options)', 'plain("valid")')),
    ("conditions.validation",
        ('plain("valid", options)', 'Response(code="valid", options=options, payload=body)')),
    ("conditions.tag_follows_content", ("sha1(resource[0])[:4]", "len(resource[0]).to_bytes(2)")),
    ("conditions.condition_not_met[PUT If-None-Match]", ("resource == None)\n", "True)\n")),
    ("conditions.condition_not_met[DELETE If-Match]",
        ("not conditions_hold(", 'request.code == "put" and not conditions_hold(')),
    ("conditions.match_needs_resource", ("resource != None and any(", "resource == None or any(")),
    ("conditions.condition_met[present]", ('(b"", tag_of(resource))', "[tag_of(resource)]")),
    ("conditions.condition_met[one tag of several]", ('"if_match"))))', '"if_match")[:1])))')),
    ("options.unknown_elective[22]", strict_about("True")),
    ("options.option_length[269]", strict_about("each.length == 14")),
    ("options.unknown_critical[65001]", lax_about("each.number > 255")),
    ("options.unknown_critical[25]", (BAD_OPTION, 'plain("bad_request")')),
    ("options.critical_among_electives", lax_about("each.length == 0")),
    ("options.critical_of_wrong_length[Accept of 3 bytes]", (" and fits(options[n])", "")),
    ("options.elective_of_wrong_length[ETag of 9 bytes]", strict_about("is_known(each)")),
    ("options.critical_repeated[accept]", ("or n == 0 or", "or True or")),
    ("options.elective_repeated", strict_about("is_known(each)")),
    ("options.response_option_in_request", answers(has("max_age"), "bad_option")),
    ("options.explicit_host_and_port[uri_port]", answers(has("uri_port"), "not_found")),
    ("options.accept_available", ("not in (None, format)", "not in (None, TEXT)")),
    ("options.accept_unavailable", ('plain("not_acceptable")', "plain(143)")),
    ("options.accept_unavailable", ("not in (None, format)", "== -1")),
    ("options.leading_zeros", answers("any(o.length == 2 for o in request.options)", "bad_option")),
    ("options.proxy_refused[proxy_uri]", (PROXY, 'plain("not_found")')),
    ("rejection.unknown_version[2]", (" and raw(bad)[0] >> 4 == 0b0100", "")),
    ("rejection.confirmable_format_error[token length 9]", arc("recv malformed")),
    ("rejection.confirmable_format_error[marker without payload]", arc("recv malformed", SERVED)),
    ("rejection.non_confirmable_format_error[option delta 15]", arc("recv malformed", SERVED)),
    ("rejection.reserved_class[con,7.31]", arc("recv Response(code=0xFF)")),
    ("rejection.empty_non_confirmable", (UNEXPECTED, "send acknowledgement(unexpected)")),
    ("rejection.unexpected_response[con]", (UNEXPECTED, "send acknowledgement(unexpected)")),
    ("rejection.acknowledgement_or_reset_unanswered[ack,empty]", arc("recv Empty", RESET)),
    ("rejection.acknowledgement_or_reset_unanswered[reset,request]",
        ("recv any as reply", "recv Empty as reply")),
    ("rejection.no_header", arc("recv malformed", RESET)),
    ("rejection.non_confirmable_critical_option",
        arc('recv Request(type="non") as request', SERVED)),
    ("rejection.survives[cut inside token]", *goes_deaf("recv malformed")),
    ("rejection.survives_extremes[300 segments]",
        *goes_deaf("recv Request as request if len(request.options) > 255")),
    ("discovery.discovery_format", ('or ""), LINK_FORMAT)', 'or ""), TEXT)')),
    ("discovery.link_syntax", ('",".join', '", ".join')),
    ("discovery.link_syntax", ("<{href}>", "{href}")),
    ("discovery.link_syntax", (LINK, LINK.replace('}"', "}"))),
    ("discovery.link_syntax", ("]).encode()\n\ndef cond", ']).encode() + b","\n\ndef cond')),
    ("discovery.link_attributes", (LINK, ";rt=again" + LINK)),
    ("discovery.link_attributes", (LINK, LINK.replace("ct=0", "ct=text"))),
    ("discovery.filtering[rt]", ("text == wanted", "text.startswith(wanted)")),
    ("discovery.filtering[href]", answers(has("uri_query"), "bad_request")),
    ("discovery.listed_resources", (SLICE, SLICE.replace("size]", "size - 1]"))),
    ("block2.block_size_heeded[16]", (ASKED, "asked = None")),
    ("block2.block_size_heeded[64]", (MORE, "False")),
    ("block2.block_size_heeded[16]", (SLICE, "payload=body[:size]")),
    ("block2.large_listed_resource", (SLICE, "payload=body[:len(body[offset:offset + size])]")),
    ("block2.block_boundaries[64]", (MORE, MORE.replace("<", "<="))),
    ("block2.block_boundaries[290]",
        ("block_start(asked or 0)", "block_start((asked or 0) % 256)")),
    ("block2.more_bit_ignored", (MORE, f"{MORE} or has_more(asked)")),
    ("block2.block_option_padded",
        answers("any(o.length == 3 for o in request.options)", "bad_option")),
    ("block2.reserved_block_size", (RESERVED_SIZE, has("block1"))),
    ("block2.block_past_the_end[4096]", (ASKED, f"{ASKED} and {ASKED[8:]} % 0x10000")),
    ("block2.block_out_of_order", also(TOKEN, STALE_ON_A_STEP_BACK, 12)),
    ("block2.resilient_transfer", ("block(offset // size,", "block(0,")),
    ("block1.upload[64]", ("body = so_far + body", "body = body + so_far")),
    ("block1.upload[290]", ('[option("block1", part)]', '[option("block1", part % 256)]')),
    ("block1.upload[64]", ('plain("continue", receipt)', 'plain("changed", receipt)')),
    ("block1.upload_is_atomic", also("uploads[path] = (format, body)", STORE.strip(), 8)),
    ("block1.missing_block", (GAP, "False")),
    ("block1.missing_beginning", (GAP, "False")),
    ("block1.formats_not_mixed", (" or format != begun_as", "")),
    ("block1.upload_restarted", ("and block_number(part) > 0:", "and path in uploads:")),
    ("block1.duplicate_block", NO_DEDUPLICATION, (GAP, "False")),
    ("block1.reserved_upload_size", (RESERVED_SIZE, has("block2"))),
    ("separate.separate_response", ("slow[request.id] = response", "slow[request.id] = plain(69)")),
    ("separate.duplicate_while_pending",
        ("send answered[request.id]", 'send replace(response, type="ack", id=request.id)')),
    ("separate.retransmission", ("timeout_now *= 2", "pass")),
    ("separate.retransmission", ("timeout_now *= 2", "pass"), ("TIMEOUT = 2s", "TIMEOUT = 200ms")),
    ("separate.retransmission", ("MAX_RETRANSMIT = 4", "MAX_RETRANSMIT = 0")),
    ("separate.retransmission",
        also("copies += 1", "outbox[0] = replace(outbox[0], id=copies)", 12)),
    ("separate.retransmission_ends[reset]", arc('recv Empty(type="reset")')),
    ("separate.retransmission_ends[acknowledgement]", arc('recv Empty(type="ack")')),
    ("separate.acknowledgement_must_match", (" and reply.id == outbox[0].id", "")),
    ("observe.observe_is_elective", answers(has("observe"), "bad_option")),
    ("observe.notification", FROZEN_SEQUENCE),
    ("observe.notification", (NUMBERED, "news")),
    ("observe.notification", (NOTIFY, "pass")),
    ("observe.notification", (NOTIFY, "outbox += [replace(news, token=request.token)]")),
    ("observe.deregistration", NO_DEREGISTRATION),
    ("observe.deregistration_by_token", (FORGET, "observers = {}")),
    ("observe.registration_renewed",
        ("observers[request.token] = request",
         'observers[request.token + b"+" * sequence] = request'),
        (NOTIFY, "outbox += [replace(news, token=asked.token)]")),
    ("observe.reset_ends_observation", DEAF_TO_RESET),
    ("observe.deletion_ends_observation", ("del observers[token]", "pass")),
    ("observe.deletion_ends_observation", ("if succeeded(news):", "if True:")),
    ("observe_listed.listed_in_order", FROZEN_SEQUENCE),
    ("observe_listed.listed_deregistration", NO_DEREGISTRATION),
    ("observe_listed.listed_reset", DEAF_TO_RESET),
]  # fmt: skip

WARNS = [
    ("observe_listed.listed_change_is_told", (NOTIFY, "pass"),
     ("            path = path_of(request)\n", "            path = path_of(request)\n"
      "            resources[CLOCK] = (str(now()).encode(), TEXT)\n")),
    ("messages.non_confirmable_in_kind", (NON, NON.replace('"non"', '"con"'))),
    ("methods.path_is_exact[slash]",
        ('tuple(values(request, "uri_path"))', 'tuple("/".join(values(request, 11)).split("/"))')),
    ("methods.put_codes[creates]", (STORED_CODE, '"changed"')),
    ("methods.put_codes[changes]", (STORED_CODE, '"created"')),
    ("methods.delete_codes[gone]", ('plain("deleted")', "plain(66 if resource else 132)")),
    ("methods.duplicate_post[con]", NO_DEDUPLICATION),
    ("methods.duplicate_post[non]", NO_DEDUPLICATION, (STORED_CODE, '"changed"')),
    ("options.bad_option_explained", (BAD_OPTION, 'plain("bad_option")')),
    ("options.shortest_numbers",
        ('"content_format", format)', '"content_format", format.to_bytes(2))')),
    ("discovery.discovery_offered", NO_DISCOVERY),
    ("block2.size_estimate", ('option("size2", len(body))', 'option("size2", size)')),
    ("observe.deletion_is_told", (NOTIFY, f"{NOTIFY} * succeeded(news)")),
    ("observe.notification_in_blocks",
        ("push read(asked, ", "push read(replace(asked, options=[]), ")),
]  # fmt: skip

UNUSUAL = {
    "every response is separate": [(SEPARATE, "when True"), ("after 300ms", "after 1ms")],
    "responses take 3 s": [(SEPARATE, f"when not {has('observe')}"), ("after 300ms", "after 3s")],
    "separate responses are non-confirmable, and sent twice": [
        (PIGGYBACKED, "answer = acknowledgement(request)\n            send answer\n            "
         f"news = {NON[9:]}\n            send news\n            send news")],
    "the response overtakes the acknowledgement": [
        (PIGGYBACKED, f"answer = acknowledgement(request)\n            send {NON[9:]}")],
    "confirmable responses to non-confirmable requests": [(NON, NON.replace('"non"', '"con"'))],
    "blocks of 16 bytes": [("LARGEST_BLOCK = 1024", "LARGEST_BLOCK = 16")],
    "a preference for small Block1": [
        ('[option("block1", part)]', '[option("block1", part & ~7)]')],
    "Block1 acted on block by block": [
        ('pop plain("continue", receipt), resources, uploads', STORE.strip() + "\n        "
         'pop plain("changed", [option("block1", part & ~8)]), resources, uploads')],
    "only the options of a URI": [
        ("= is_known(options[n]) and", "= options[n].number in (3, 7, 11, 12, 15) and"),
        ("LARGEST_BLOCK = 1024", "LARGEST_BLOCK = 2048")],
    "read-only, with no filter and no Observe": [READ_ONLY, (FILTER, ""), (OBSERVE, "if False:")],
    "no Uri-Query": [
        ("= is_known(options[n]) and", "= options[n].number != 15 and is_known(options[n]) and")],
    "a last block that states a smaller size than it has": [
        (f"block(offset // size, size, {MORE})",
         f"block(offset // size, size if offset or {MORE} else 16, {MORE})")],
    "room for 64 bytes": [("LARGEST_BODY = 65536", "LARGEST_BODY = 64")],
    "no memory of duplicates": [NO_DEDUPLICATION],
    "a first retransmission after 0.2 s": [("TIMEOUT = 2s", "TIMEOUT = 200ms")],
    "a first retransmission after 6 s": [("TIMEOUT = 2s", "TIMEOUT = 6s")],
    "extra options, odd links and a wrapping sequence": [
        (TAGGED, f'{TAGGED} + [option("max_age", 0), option(65000, b"x")]'),
        (LINK, ''';title="a, b; <c> \\\\"d\\\\"";flag;x=<y''' + LINK),
        ("sequence = 0", "sequence = 0xFFFFFD")],
    "non-confirmable notifications": [
        (NOTIFY, 'send replace(news, token=token, type="non", id=serial_number() % 0x10000)')],
    "no discovery and no writes": [NO_DISCOVERY, READ_ONLY],
}  # fmt: skip
