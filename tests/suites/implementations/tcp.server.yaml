Linux, with an echo:
  command: scripts/tcp-in-namespace --seed 1 --out {out}
  version: 7.3.0
  cases: 178
  verdicts: {}
Linux, never accepting:
  command: scripts/tcp-in-namespace --silent --seed 1 --out {out}
  version: 7.3.0
  cases: 178
  verdicts:
    acknowledgments.dropped_ack_has_no_effect[no_ack_bit]: skip
    acknowledgments.dropped_ack_has_no_effect[outside_window]: skip
    acknowledgments.dropped_ack_has_no_effect[too_much]: skip
    acknowledgments.duplicate_ack_is_harmless: skip
    acknowledgments.own_ack_is_at_snd_nxt: skip
    closing.data_precedes_fin: skip
    closing.fin_is_retransmitted[last_ack]: skip
    closing.passive_close: skip
    closing.reset_while_closing[last_ack]: skip
    receiving.data_beside_control[ack_of_syn]: skip
    receiving.data_beside_control[fin]: skip
    receiving.data_beside_control[syn]: skip
    receiving.stream_is_intact[across_zero]: skip
    receiving.stream_is_intact[anywhere]: skip
    receiving.window_reopens: skip
    resets.crash_while_it_sends: skip
    sending.acknowledged_data_is_done: skip
    sending.data_backs_off: skip
    sending.data_is_retransmitted[all_lost]: skip
    sending.data_is_retransmitted[partly_acknowledged]: skip
    sending.last_segment_is_pushed: skip
    sending.mss_is_obeyed[after_unknown]: skip
    sending.mss_is_obeyed[default]: skip
    sending.mss_is_obeyed[small]: skip
    sending.mss_is_obeyed[unaligned]: skip
    sending.retransmission_obeys_mss: skip
    sending.window_follows_our_acks[16384]: skip
    sending.window_follows_our_acks[None]: skip
    sending.window_is_obeyed[0]: skip
    sending.window_is_obeyed[40]: skip
    sending.window_is_unsigned: skip
    sending.zero_window_is_probed: skip
