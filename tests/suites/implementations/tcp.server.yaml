Linux, with an echo:
  command: scripts/tcp-in-namespace --seed 1 --out {out}
  version: 7.3.0
  cases: 140
  verdicts: {}
Linux, never accepting:
  command: scripts/tcp-in-namespace --silent --seed 1 --out {out}
  version: 7.3.0
  cases: 140
  verdicts:
    acknowledgments.duplicate_ack_is_harmless: skip
    closing.data_precedes_fin: skip
    closing.fin_is_retransmitted: skip
    closing.passive_close: skip
    receiving.stream_is_intact[across_zero]: skip
    receiving.stream_is_intact[anywhere]: skip
    resets.crash_while_it_sends: skip
    sending.acknowledged_data_is_done: skip
    sending.data_is_retransmitted[all_lost]: skip
    sending.data_is_retransmitted[partly_acknowledged]: skip
    sending.mss_is_obeyed[after_unknown]: skip
    sending.mss_is_obeyed[default]: skip
    sending.mss_is_obeyed[small]: skip
    sending.mss_is_obeyed[unaligned]: skip
    sending.window_is_obeyed[0]: skip
    sending.window_is_obeyed[40]: skip
    sending.window_is_unsigned: skip
    sending.zero_window_is_probed: skip
