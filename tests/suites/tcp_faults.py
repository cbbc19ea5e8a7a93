"""Edits of tcp.reference: faults, each with a case that must find it, and legal oddities."""

_TAKE_RESET = "        if offset == 0:\n            pop None\n"
_CHALLENGE_RESET = "        if 0 < offset < WINDOW:\n            send bare_ack(tcb)\n"
_ANSWER_SYN = '        send bare_ack(tcb) if tcb["synchronized"] else syn_ack(tcb)\n'
_UNACCEPTABLE = "seg_len(segment)):\n        send bare_ack(tcb)\n"
_ACK_RANGE = 'if acked > tcb["flight"] or acked < -0xFFFF:\n'
_ACK_TEXT = "take_text(tcb, segment)\n        send bare_ack(tcb)\n"
_LISTEN = "    if segment.RST:\n        pop None\n"
_ISS = "random_int(0, SPACE - 1)"
_RCV = '"rcv": plus(segment.seq, 1)'
_MSS = '"mss": max(1, min(mss_of(segment), MSS))'
_HOLD = 'if 0 <= past(plus(segment.seq, at), tcb["rcv"]) < WINDOW:'
_SERVE = "recv Segment(destination=stack) as segment -> Serving:"
_OTHERS = "        recv any -> Serving\n"
_RESEND = 'tcb | {"flight": 0}, max(tcb["window"], 1)'
_RESEND_SYN = "    else:\n        send syn_ack(tcb)\n"
_ECHO = '    if not tcb["closing"]:\n'
_CLOSE = '{"fin_received": True, "closing": True}'
_ACCEPT = "    send syn_ack(tcb)\n    pop tcb\n"
_ACK_ANY = "    if not segment.ACK:\n        pop tcb\n"


def _dropping(condition):
    return _SERVE, _SERVE.replace(" ->", f" if not ({condition}) ->")


def _on_malformed(condition, *actions):
    lines = "".join(f"            {action}\n" for action in actions)
    return _OTHERS, f"        recv malformed as bad if {condition} -> Serving:\n{lines}{_OTHERS}"


_CARELESS_ANSWER = (
    "send Segment(source=stack, destination=ip(raw(bad)[12:16]), source_port=listener,"
    " destination_port=to_int(raw(bad)[20:22]), SYN={syn}, ACK=1,"
    " ack=plus(to_int(raw(bad)[24:28]), {length}))"
)
_ACCEPT_SYN = _CARELESS_ANSWER.format(syn=1, length=1)
_ACCEPT_DATA = _CARELESS_ANSWER.format(syn=0, length=21)
_CARRY_ONCE = """\
        total = 26 + sum(unpack("14H", encode(replace(refusal(segment), checksum=0))[12:]))
        send replace(refusal(segment), checksum=0xFFFF - (total + (total >> 16)) % 2**16)
        pop None
"""
_NO_RFC_5961 = [
    (_TAKE_RESET, "        if 0 <= offset < WINDOW:\n            pop None\n"),
    (
        _ANSWER_SYN,
        "        if 0 <= offset < WINDOW:\n"
        "            send replace(bare_ack(tcb), RST=1)\n"
        "            pop None\n"
        "        send bare_ack(tcb)\n",
    ),
    (_ACK_RANGE, 'if acked > tcb["flight"]:\n'),
]
_NO_REASSEMBLY = (_HOLD, f'{_HOLD[:-1]} and past(segment.seq, tcb["rcv"]) <= 0:')

FAULTS = [
    ("handshake.three_way[random]", "fail", (_RCV, '"rcv": segment.seq')),
    ("handshake.three_way[last]", "fail", (_RCV, '"rcv": min(segment.seq + 1, SPACE - 1)')),
    ("handshake.three_way[zero]", "fail", ("window=WINDOW,", "window=WINDOW, checksum=1,")),
    ("handshake.final_ack_lost", "fail", ("        acked = 0\n", "        pop tcb\n")),
    ("handshake.data_on_syn", "fail", _dropping("segment.SYN and segment.data")),
    ("handshake.duplicate_syn", "fail", ("if before:", "if before and not segment.SYN:")),
    ("handshake.syn_ack_retransmitted", "fail", (_RESEND_SYN, "")),
    (
        "handshake.syn_ack_retransmitted",
        "fail",
        (_RESEND_SYN, "    else:\n        send replace(syn_ack(tcb), seq=plus(tcb['una'], 1))\n"),
    ),
    ("handshake.syn_ack_backs_off", "fail", ('2 * tcb["rto"]', 'tcb["rto"]')),
    ("handshake.syn_ack_backs_off", "fail", ("LAST_RTO = 64s", "LAST_RTO = 1s")),
    (
        "handshake.syn_ack_retransmitted",
        "warn",
        (_RESEND_SYN, "    else:\n        send replace(syn_ack(tcb), options=[])\n"),
    ),
    (
        "handshake.ack_outside_window",
        "fail",
        ("if not is_acceptable(", 'if tcb["synchronized"] and not is_acceptable('),
    ),
    (
        "handshake.reset_for_another_connection[address]",
        "fail",
        ("(segment.source, segment.", "(segment."),
    ),
    ("handshake.reset_for_another_connection[port]", "fail", (", segment.destination_port)", ")")),
    ("handshake.initial_number_is_hidden", "warn", (_ISS, "segment.seq")),
    ("handshake.unacceptable_ack[one_short]", "fail", ("acked != 1", "acked not in [0, 1]")),
    ("handshake.unacceptable_ack[one_over]", "fail", ("acked != 1", "acked < 1")),
    (
        "handshake.unacceptable_ack[far]",
        "fail",
        (
            "send refusal(segment)\n            pop tcb",
            "send refusal(segment)\n            pop None",
        ),
    ),
    (
        "handshake.reset_returns_to_listen",
        "fail",
        ("if offset == 0:", 'if offset == 0 and tcb["synchronized"]:'),
    ),
    (
        "handshake.stray_reset",
        "fail",
        ("if offset == 0:", 'if offset == 0 or not tcb["synchronized"]:'),
    ),
    ("handshake.two_connections", "fail", ("(segment.source, segment.source_port, ", "(")),
    ("handshake.initial_number_moves", "fail", (_ISS, "1000")),
    ("handshake.initial_number_is_hidden", "warn", (_ISS, "int(now() * 250000)")),
    (
        "no_connection.closed_without_ack[syn]",
        "fail",
        ("plus(segment.seq, seg_len(segment))", "plus(segment.seq, len(segment.data))"),
    ),
    (
        "no_connection.closed_without_ack[syn_with_data]",
        "fail",
        ("plus(segment.seq, seg_len(segment))", "plus(segment.seq, 1)"),
    ),
    ("no_connection.closed_without_ack[fin]", "fail", ("RST=1, ACK=1,", "RST=1, ACK=1, seq=7,")),
    (
        "no_connection.closed_without_ack[data]",
        "fail",
        _dropping("segment.destination_port != listener"),
    ),
    ("no_connection.closed_with_ack[bare]", "fail", ("RST=1, seq=segment.ack", "RST=1")),
    (
        "no_connection.closed_ignores_reset[bare]",
        "fail",
        (_LISTEN, _LISTEN.replace("RST", "RST and segment.destination_port == listener")),
    ),
    (
        "no_connection.listener_refuses_ack[syn_ack]",
        "fail",
        ("if segment.ACK or", "if segment.ACK and not segment.SYN or"),
    ),
    ("no_connection.listener_ignores_reset[with_ack]", "fail", (_LISTEN, "")),
    ("no_connection.listener_ignores_reset[with_syn]", "fail", (_LISTEN, "")),
    ("no_connection.listener_needs_syn[fin]", "fail", ("if not segment.SYN or", "if")),
    ("no_connection.group_address[multicast]", "fail", ("(destination=stack)", "")),
    ("no_connection.invalid_source[multicast]", "warn", ("[0] < 224", "[0] < 255")),
    ("no_connection.not_a_segment[version]", "warn", _on_malformed("True", _ACCEPT_SYN)),
    (
        "no_connection.not_a_segment[first_fragment]",
        "warn",
        (_OTHERS, f"        recv Packet as bad -> Serving:\n            {_ACCEPT_SYN}\n{_OTHERS}"),
    ),
    ("resets.exact_reset[bare]", "fail", ("if offset == 0:", "if offset == 0 and segment.ACK:")),
    (
        "resets.exact_reset[with_ack]",
        "fail",
        (_TAKE_RESET, _TAKE_RESET.replace("pop", "send refusal(segment)\n            pop")),
    ),
    ("resets.reset_with_data", "warn", _dropping("segment.RST and segment.data")),
    ("resets.reset_outside_window[beyond]", "fail", ("if offset == 0:", "if offset >= 0:")),
    ("resets.reset_outside_window[just_before]", "fail", ("if 0 < offset < WINDOW:", "if True:")),
    ("resets.reset_inside_window[next]", "warn", *_NO_RFC_5961),
    ("resets.reset_inside_window[later]", "fail", (_CHALLENGE_RESET, "")),
    (
        "resets.reset_inside_window[next]",
        "fail",
        (_CHALLENGE_RESET, f"{_CHALLENGE_RESET}            pop None\n"),
    ),
    ("resets.syn_inside_window", "fail", (_ANSWER_SYN, f"{_ANSWER_SYN}        pop None\n")),
    (
        "resets.syn_outside_window[late_copy]",
        "fail",
        (_ANSWER_SYN, "        send refusal(segment)\n"),
    ),
    ("resets.syn_inside_window", "fail", ("if before:", "if before and not segment.SYN:")),
    ("resets.syn_is_challenged[0]", "warn", *_NO_RFC_5961),
    ("resets.crash_and_reconnect", "fail", (_ANSWER_SYN, "")),
    (
        "resets.crash_while_it_sends",
        "fail",
        ("if offset == 0:", 'if offset == 0 and not tcb["queue"]:'),
    ),
    ("acknowledgments.ack_bit_is_needed[data]", "fail", (_ACK_ANY, "")),
    (
        "acknowledgments.ack_bit_is_needed[fin]",
        "fail",
        (_ACK_ANY, _ACK_ANY.replace("segment.ACK", "(segment.ACK or segment.FIN)")),
    ),
    (
        "acknowledgments.unsent_ack_is_dropped[next]",
        "fail",
        (_ACK_RANGE, f'acked -= acked == tcb["flight"] + 1\n    {_ACK_RANGE}'),
    ),
    (
        "acknowledgments.dropped_ack_has_no_effect[outside_window]",
        "fail",
        (_UNACCEPTABLE, "seg_len(segment)) and segment.data:\n        send bare_ack(tcb)\n"),
    ),
    ("acknowledgments.dropped_ack_has_no_effect[no_ack_bit]", "fail", (_ACK_ANY, "")),
    (
        "acknowledgments.own_ack_is_at_snd_nxt",
        "fail",
        (_UNACCEPTABLE, _UNACCEPTABLE.replace("(tcb)", '(tcb | {"flight": 0})')),
    ),
    (
        "acknowledgments.unsent_ack_is_dropped[near]",
        "fail",
        (_ACK_RANGE, 'if acked > tcb["flight"]:\n        acked = 0\n    if acked < -0xFFFF:\n'),
    ),
    (
        "acknowledgments.unsent_ack_is_answered",
        "fail",
        (f"{_ACK_RANGE}        send bare_ack(tcb)\n", _ACK_RANGE),
    ),
    ("acknowledgments.duplicate_ack_is_harmless", "fail", ("acked < -0xFFFF", "acked < 0")),
    ("acknowledgments.ancient_ack_is_dropped", "skip", *_NO_RFC_5961),
    ("acknowledgments.bare_ack_is_not_answered", "fail", ("if seg_len(segment) > 0:", "if True:")),
    (
        "receiving.in_order[across_zero]",
        "fail",
        (
            "rcv = plus(rcv, 1)",
            "rcv = min(rcv + 1, SPACE - 1)\n        held = held if rcv < SPACE - 1 else {}",
        ),
    ),
    ("receiving.in_order[anywhere]", "fail", _dropping("segment.data and not segment.PSH")),
    ("receiving.full_segment", "fail", _dropping("len(segment.data) >= MSS")),
    (
        "receiving.ack_is_prompt",
        "fail",
        (_ACK_TEXT, _ACK_TEXT.replace("send", "wait 700ms\n        send")),
    ),
    ("receiving.duplicate[anywhere]", "fail", (_UNACCEPTABLE, "seg_len(segment)):\n")),
    (
        "receiving.duplicate[across_zero]",
        "fail",
        ('offset = past(segment.seq, tcb["rcv"])', 'offset = segment.seq - tcb["rcv"]'),
        (
            _UNACCEPTABLE,
            "seg_len(segment)):\n        if offset < 0:\n            send bare_ack(tcb)\n",
        ),
    ),
    ("receiving.overlap[anywhere]", "fail", (" or (length > 0 and", " or (False and")),
    (
        "receiving.gap[anywhere]",
        "fail",
        ("held[plus(segment.seq, at)]", 'held[plus(tcb["rcv"], at)]'),
    ),
    ("receiving.held_for_later[anywhere]", "warn", _NO_REASSEMBLY),
    (
        "receiving.outside_window[empty_beyond]",
        "fail",
        ("= 0 <= offset < WINDOW or", "= 0 <= offset or"),
    ),
    (
        "receiving.outside_window[data_beyond]",
        "fail",
        (_UNACCEPTABLE, "seg_len(segment)):\n        send replace(bare_ack(tcb), seq=0)\n"),
    ),
    (
        "receiving.window_does_not_shrink",
        "warn",
        (_ACK_TEXT, _ACK_TEXT.replace("bare_ack(tcb)", "replace(bare_ack(tcb), window=100)")),
    ),
    (
        "receiving.overlap[across_zero]",
        "fail",
        ('offset = past(segment.seq, tcb["rcv"])', 'offset = segment.seq - tcb["rcv"]'),
    ),
    (
        "receiving.ack_is_prompt",
        "fail",
        (
            _ACK_TEXT,
            _ACK_TEXT.replace(
                "send", 'if not tcb["window"]:\n            wait 700ms\n        send'
            ),
        ),
    ),
    (
        "receiving.data_beside_control[syn]",
        "fail",
        (_RCV, '"rcv": plus(segment.seq, seg_len(segment))'),
    ),
    (
        "receiving.data_beside_control[fin]",
        "fail",
        (_ECHO, '    if not (tcb["closing"] or segment.FIN):\n'),
    ),
    (
        "receiving.window_reopens",
        "fail",
        (
            _ECHO,
            '    left = max(0, tcb["header"].window - len(read))\n'
            f'    tcb["header"] = replace(tcb["header"], window=left)\n{_ECHO}',
        ),
    ),
    ("receiving.urgent_data", "fail", _dropping("segment.URG")),
    (
        "receiving.stream_is_intact[anywhere]",
        "fail",
        ("for item in read if", "for item in (sorted(read) if len(read) > 10 else read) if"),
    ),
    (
        "sending.mss_is_obeyed[default]",
        "fail",
        (_MSS, '"mss": mss_of(segment) if segment.options else MSS'),
    ),
    ("sending.mss_is_obeyed[small]", "fail", (_MSS, '"mss": 536')),
    ("sending.window_is_obeyed[0]", "fail", ('tcb["queue"][:window]', 'tcb["queue"]')),
    (
        "sending.window_is_obeyed[40]",
        "fail",
        ('tcb["queue"][:window]', 'tcb["queue"][:2 * window]'),
    ),
    (
        "sending.window_is_unsigned",
        "fail",
        (
            'tcb["window"] = segment.window',
            'tcb["window"] = segment.window * (segment.window < 0x8000)',
        ),
    ),
    (
        "sending.window_is_obeyed[40]",
        "fail",
        ('tcb["queue"][:window]', 'tcb["queue"][:window + 1]'),
    ),
    (
        "sending.window_follows_our_acks[None]",
        "fail",
        ('tcb["window"] = segment.window', 'tcb["window"] = max(tcb["window"], segment.window)'),
    ),
    ("sending.window_follows_our_acks[16384]", "fail", ("if acked >= 0:", "if True:")),
    (
        "sending.retransmission_obeys_mss",
        "fail",
        (_RESEND, _RESEND.replace("0}", '0, "mss": MSS}')),
    ),
    (
        "sending.data_backs_off",
        "fail",
        ('2 * tcb["rto"]', '(2 - tcb["synchronized"]) * tcb["rto"]'),
    ),
    ("sending.last_segment_is_pushed", "warn", ("PSH=1, ", "")),
    (
        "sending.acknowledged_data_is_done",
        "fail",
        (
            "    if acked > 0:\n",
            "    if acked < 0:\n"
            '        tcb = tcb | {"una": segment.ack, "flight": -acked, "queue": bytes(-acked)}\n'
            "    if acked > 0:\n",
        ),
    ),
    ("sending.zero_window_is_probed", "fail", (_RESEND, 'tcb | {"flight": 0}, tcb["window"]')),
    ("sending.data_is_retransmitted[all_lost]", "fail", (_RESEND, 'tcb, tcb["window"]')),
    (
        "sending.data_is_retransmitted[partly_acknowledged]",
        "fail",
        ('tcb["queue"][acked:]', 'tcb["queue"][:-acked]'),
    ),
    ("sending.acknowledged_data_is_done", "fail", ("if acked > 0:", "if False:")),
    (
        "header.bad_checksum_on_syn[zero]",
        "fail",
        _on_malformed('raw(bad)[36:38] == b"\\0\\0"', _ACCEPT_SYN),
    ),
    (
        "header.bad_checksum_on_syn[ip_header]",
        "fail",
        _on_malformed('bad.field == "header_checksum"', _ACCEPT_SYN),
    ),
    (
        "header.bad_checksum_in_connection[data]",
        "fail",
        _on_malformed('bad.field == "checksum"', _ACCEPT_DATA),
    ),
    ("header.bad_checksum_in_connection[reset]", "fail", _on_malformed("True", "connections = {}")),
    (
        "header.options_on_syn[unknown]",
        "fail",
        _dropping("any(option.kind > 8 for option in segment.options)"),
    ),
    ("header.options_on_data[padding]", "fail", ("list(segment.data)", "list(raw(segment)[40:])")),
    ("header.own_options", "fail", ("window=WINDOW,", "window=WINDOW, options=[mss_option(MSS)],")),
    (
        "header.reserved_bits",
        "fail",
        ("window=WINDOW,", "window=WINDOW, reserved=segment.reserved,"),
    ),
    ("header.checksum_of_zero", "fail", _dropping("segment.checksum == 0")),
    (
        "header.checksum_carries_twice",
        "fail",
        ("        send refusal(segment)\n        pop None\n", _CARRY_ONCE),
    ),
    ("header.time_to_live", "fail", ("window=WINDOW,", "window=WINDOW, ttl=0,")),
    ("header.ecn_offer", "fail", _dropping("segment.ECE")),
    (
        "closing.fin_is_acknowledged[bare]",
        "fail",
        ("rcv = plus(rcv, 1)", 'rcv = plus(rcv, int(read[-1] != "FIN"))'),
    ),
    (
        "closing.fin_is_acknowledged[with_data]",
        "fail",
        ('["FIN"] * segment.FIN', '["FIN"] * (segment.FIN and not segment.data)'),
    ),
    ("closing.fin_on_old_data", "fail", ("offset + length - 1 <", "offset + length - 2 <")),
    ("closing.fin_repeated", "fail", (_UNACCEPTABLE, "seg_len(segment)):\n")),
    (
        "closing.fin_out_of_order[after_gap]",
        "fail",
        (
            "held[plus(segment.seq, at)]",
            'held[tcb["rcv"] if item == "FIN" else plus(segment.seq, at)]',
        ),
    ),
    ("closing.data_after_fin", "fail", ('if not tcb["fin_received"]:', "if True:")),
    (
        "closing.passive_close",
        "fail",
        ("== listener:\n            pop None", "== 0:\n            pop None"),
    ),
    (
        "closing.passive_close",
        "fail",
        ("replace(bare_ack(tcb), FIN=1)", 'replace(bare_ack(tcb), FIN=1, seq=plus(tcb["una"], 1))'),
    ),
    ("closing.fin_is_retransmitted[last_ack]", "fail", (_RESEND, 'tcb, tcb["window"]')),
    ("closing.fin_is_retransmitted[fin_wait_1]", "fail", (_RESEND, 'tcb, tcb["window"]')),
    (
        "closing.fin_ends_handshake",
        "fail",
        ("        acked = 0\n", "        acked = 0\n        segment = replace(segment, FIN=0)\n"),
    ),
    ("closing.acknowledged_fin_is_done", "fail", ('tcb["fin_acked"] = True', "acked = 0")),
    (
        "closing.reset_while_closing[close_wait]",
        "fail",
        ("if offset == 0:", 'if offset == 0 and not tcb["fin_received"]:'),
    ),
    (
        "closing.reset_while_closing[fin_wait_2]",
        "fail",
        ("if offset == 0:", 'if offset == 0 or tcb["closing"]:'),
    ),
    (
        "closing.active_close[fin_then_ack]",
        "fail",
        ('tcb["fin_received"] and segment.destination_port == listener', 'tcb["fin_received"]'),
    ),
    ("closing.data_precedes_fin", "fail", (_CLOSE, f'{_CLOSE} | {{"queue": b""}}')),
    ("closing.active_close[ack_then_fin]", "fail", ("TIME_WAIT = 4min", "TIME_WAIT = 0s")),
    ("closing.simultaneous_close", "fail", (_CLOSE, f'{_CLOSE} | {{"fin_acked": True}}')),
    ("robustness.impossible_data_offset[4]", "fail", _on_malformed("True", _ACCEPT_SYN)),
]

DEADLY = [
    ("robustness.illegal_option_length[zero]", lambda packet: packet[40:42] == b"\xc8\0"),
    ("robustness.mss_of_zero", lambda packet: packet[40:44] == b"\2\4\0\0"),
    ("robustness.broken_packets", lambda packet: len(packet) < 40),
]

UNUSUAL = {
    "without RFC 5961": _NO_RFC_5961,
    "no reassembly": [_NO_REASSEMBLY],
    "quick timers": [("FIRST_RTO = 1s", "FIRST_RTO = 200ms")],
    "slow timers": [("FIRST_RTO = 1s", "FIRST_RTO = 6s")],
    "small window and MSS": [("WINDOW = 4096", "WINDOW = 100"), ("MSS = 1460", "MSS = 64")],
    "tiny window": [("WINDOW = 4096", "WINDOW = 16")],
    "whole segments as probes": [(_RESEND, 'tcb | {"flight": 0}, tcb["window"] or tcb["mss"]')],
    "no MSS option": [(", options=[mss_option(MSS)]", "")],
    "resets with the ACK bit": [
        ("RST=1, seq=segment.ack", "RST=1, ACK=1, ack=segment.seq, seq=segment.ack")
    ],
    "initial numbers about to wrap": [(_ISS, "SPACE - 1 - int(now() * 4) % 8")],
    "a repeated SYN is dropped": [
        (_ANSWER_SYN, '        if tcb["synchronized"]:\n            send bare_ack(tcb)\n')
    ],
    "ACKs ride on the echo": [
        (
            _ACK_TEXT,
            _ACK_TEXT.replace(
                "send", 'if len(tcb["queue"][:tcb["window"]]) <= tcb["flight"]:\n            send'
            ),
        ),
    ],
    "a window update after the handshake": [
        ("        acked = 0\n", "        acked = 0\n        send bare_ack(tcb)\n")
    ],
    "an application that is silent and never closes": [
        (_ECHO, "    if False:\n"),
        (_CLOSE, '{"fin_received": True}'),
    ],
    "an application that greets": [('"queue": b""', '"queue": b"220 ready\\r\\n"')],
    "an application that shouts": [('if item != "FIN"])', 'if item != "FIN"]).upper()')],
    "an application that closes at once": [
        ('"closing": segment.destination_port == closing_port', '"closing": True')
    ],
    "an application that aborts on data": [
        (
            _ACK_ANY,
            f"{_ACK_ANY}    if segment.data and segment.destination_port == listener:\n"
            "        send refusal(segment)\n        pop None\n",
        ),
    ],
}
