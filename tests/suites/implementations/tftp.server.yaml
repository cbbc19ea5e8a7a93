tftpd-hpa:
  serve: tftpd-hpa
  package: tftpd-hpa
  version: 5.2+20150808
  cases: 208
  verdicts:
    duplicates.foreign_port_is_told: warn
    options.netascii_tsize: skip
    windows.gap_in_written_window: skip
    windows.read_largest_window: skip
    windows.read_windows[1]: skip
    windows.read_windows[3]: skip
    windows.read_windows[5]: skip
    windows.read_windows[8]: skip
    windows.window_after_gap: skip
    windows.window_after_timeout: skip
    windows.window_is_kept: skip
    windows.write_windows[16]: skip
    windows.write_windows[2]: skip
    windows.write_windows[4]: skip
atftpd:
  serve: atftpd
  options: -p moment=200ms
  version: 0.8.0
  cases: 208
  verdicts:
    duplicates.ack_of_unsent_block[256]: fail
    duplicates.ack_of_unsent_block[257]: fail
    duplicates.ack_of_unsent_block[2]: fail
    duplicates.ack_of_unsent_block[5]: fail
    duplicates.foreign_port_is_told: warn
    duplicates.sorcerers_apprentice[ACK 0]: fail
    duplicates.sorcerers_apprentice[once]: fail
    duplicates.sorcerers_apprentice[three times]: fail
    errors.mail_mode: warn
    errors.unknown_mode[]: warn
    errors.unknown_mode[octets]: warn
    errors.unknown_mode[protest]: warn
    loss.backs_off: fail
    loss.retransmits[1]: fail
    loss.retransmits_again: fail
    negotiation.invalid_value[blksize,-1]: fail
    negotiation.only_ack_0_confirms: fail
    options.netascii_tsize: fail
    survival.broken_request[cut before filename]: fail
    survival.broken_request[cut inside filename]: fail
    survival.broken_request[cut inside mode]: fail
    survival.broken_request[cut inside options[0].name]: fail
    survival.broken_request[cut inside options[0].value]: fail
    survival.broken_request[one byte too many]: fail
    survival.incomplete_request[mode]: warn
    survival.incomplete_request[name]: warn
    survival.incomplete_request[zero]: warn
    survival.junk_in_read[Ack cut before block]: fail
    survival.junk_in_read[Ack cut inside block]: fail
    survival.odd_name[too long]: fail
    survival.stray_error: warn
    writing.dallies: warn
    writing.duplicate_data_at_once: warn
dnsmasq:
  serve: dnsmasq-tftp
  package: dnsmasq-base
  version: '2.90'
  port: 69
  cases: 208
  verdicts:
    negotiation.invalid_value[blksize,0]: fail
    negotiation.invalid_value[blksize,4294967296]: fail
    negotiation.invalid_value[blksize,7]: fail
    negotiation.invalid_value[blksize,big]: fail
    netascii.lone_cr: fail
    netascii.netascii_edges[CR at the end]: skip
    netascii.netascii_edges[grows to a whole block]: skip
    netascii.netascii_edges[line end across blocks]: skip
    netascii.netascii_edges[lone CR across blocks]: skip
    netascii.netascii_edges[only line ends]: skip
    netascii.write_netascii[CR at the end]: skip
    netascii.write_netascii[grows to a whole block]: skip
    netascii.write_netascii[line end across blocks]: skip
    netascii.write_netascii[lone CR across blocks]: skip
    netascii.write_netascii[only line ends]: skip
    options.many_blocks: skip
    options.netascii_tsize: skip
    options.timeout_is_echoed[17]: skip
    options.timeout_is_echoed[1]: skip
    options.timeout_is_echoed[255]: skip
    options.timeout_is_used[1]: skip
    options.timeout_is_used[4]: skip
    options.write_blksize[1428]: skip
    options.write_blksize[511]: skip
    options.write_blksize[8]: skip
    options.write_large_blksize: skip
    options.write_tsize[0]: skip
    options.write_tsize[70001]: skip
    resilience.resilient_write: skip
    survival.junk_in_write[Ack]: skip
    survival.junk_in_write[Data cut short]: skip
    survival.junk_in_write[empty]: skip
    survival.junk_in_write[opcode 9]: skip
    survival.oversized_block: skip
    survival.stray_error: warn
    windows.gap_in_written_window: skip
    windows.read_largest_window: skip
    windows.read_windows[1]: skip
    windows.read_windows[3]: skip
    windows.read_windows[5]: skip
    windows.read_windows[8]: skip
    windows.window_after_gap: skip
    windows.window_after_timeout: skip
    windows.window_is_kept: skip
    windows.write_windows[16]: skip
    windows.write_windows[2]: skip
    windows.write_windows[4]: skip
    writing.dallies: skip
    writing.data_past_a_gap[258]: skip
    writing.data_past_a_gap[3]: skip
    writing.duplicate_data[1]: skip
    writing.duplicate_data[2]: skip
    writing.duplicate_data_at_once: skip
    writing.duplicate_last_block: skip
    writing.error_ends_write: skip
    writing.foreign_data[Data]: skip
    writing.foreign_data[Error]: skip
    writing.late_data: skip
    writing.overwrite: skip
    writing.stalled_write[0]: skip
    writing.stalled_write[1]: skip
    writing.two_writes: skip
    writing.write[0]: skip
    writing.write[1024]: skip
    writing.write[140000]: skip
    writing.write[1]: skip
    writing.write[511]: skip
    writing.write[512]: skip
    writing.write[513]: skip
    writing.write_mode_case: skip
tftpy:
  serve: tftpy
  options: -p slowest=20s --exclude backs_off
  version: 0.8.7
  cases: 207
  verdicts:
    duplicates.foreign_port[Ack]: fail
    duplicates.foreign_port[Error]: fail
    duplicates.foreign_port_is_told: warn
    errors.mail_mode: warn
    errors.unknown_mode[]: warn
    errors.unknown_mode[octets]: warn
    errors.unknown_mode[protest]: warn
    negotiation.invalid_value[blksize,0]: fail
    negotiation.invalid_value[blksize,4294967296]: fail
    negotiation.invalid_value[blksize,65465]: fail
    negotiation.invalid_value[blksize,7]: fail
    negotiation.invalid_value[blksize,]: inconclusive
    negotiation.invalid_value[blksize,big]: fail
    negotiation.invalid_value[timeout,0]: inconclusive
    negotiation.invalid_value[timeout,256]: inconclusive
    negotiation.invalid_value[timeout,soon]: inconclusive
    negotiation.invalid_value[tsize,much]: inconclusive
    negotiation.invalid_value[windowsize,0]: inconclusive
    negotiation.invalid_value[windowsize,65536]: inconclusive
    negotiation.invalid_value[windowsize,wide]: inconclusive
    negotiation.no_empty_oack: warn
    negotiation.only_what_is_requested: fail
    negotiation.option_case: fail
    negotiation.option_order: fail
    negotiation.unknown_option_is_no_error: warn
    negotiation.unknown_option_is_omitted[alone]: fail
    negotiation.unknown_option_is_omitted[among others]: fail
    negotiation.unknown_option_is_omitted[like blksize]: fail
    netascii.lone_cr: fail
    netascii.netascii_edges[CR at the end]: fail
    netascii.netascii_edges[grows to a whole block]: fail
    netascii.netascii_edges[line end across blocks]: fail
    netascii.netascii_edges[lone CR across blocks]: fail
    netascii.netascii_edges[only line ends]: fail
    netascii.netascii_in_small_blocks: fail
    netascii.read_netascii[NetASCII]: fail
    netascii.read_netascii[netascii]: fail
    options.netascii_tsize: fail
    options.read_large_blksize[5000]: inconclusive
    options.read_large_blksize[65464]: inconclusive
    options.read_tsize[empty]: fail
    options.read_tsize[exact]: fail
    options.read_tsize[ordinary]: fail
    options.timeout_is_echoed[17]: fail
    options.timeout_is_echoed[1]: fail
    options.timeout_is_echoed[255]: fail
    options.timeout_is_used[1]: fail
    options.timeout_is_used[4]: fail
    options.write_large_blksize: inconclusive
    options.write_tsize[0]: fail
    options.write_tsize[70001]: fail
    survival.broken_request[cut before filename]: inconclusive
    survival.broken_request[cut before mode]: inconclusive
    survival.broken_request[cut before options[0].value]: inconclusive
    survival.broken_request[cut inside filename]: inconclusive
    survival.broken_request[cut inside mode]: inconclusive
    survival.broken_request[cut inside opcode]: inconclusive
    survival.broken_request[cut inside options[0].name]: inconclusive
    survival.broken_request[cut inside options[0].value]: inconclusive
    survival.broken_request[empty]: inconclusive
    survival.broken_request[one byte too many]: inconclusive
    survival.broken_request[opcode at its maximum]: inconclusive
    survival.broken_request[opcode wrong]: inconclusive
    survival.incomplete_request[mode]: inconclusive
    survival.incomplete_request[name]: inconclusive
    survival.incomplete_request[zero]: inconclusive
    survival.junk_in_read[Ack cut before block]: inconclusive
    survival.junk_in_read[Ack cut inside block]: inconclusive
    survival.junk_in_read[Data cut before block]: inconclusive
    survival.junk_in_read[Data cut inside block]: inconclusive
    survival.junk_in_read[Data]: inconclusive
    survival.junk_in_read[Error cut before code]: inconclusive
    survival.junk_in_read[Error cut before message]: inconclusive
    survival.junk_in_read[Error cut inside code]: inconclusive
    survival.junk_in_read[Error cut inside message]: inconclusive
    survival.junk_in_read[empty]: inconclusive
    survival.junk_in_read[opcode 9]: inconclusive
    survival.junk_in_write[Ack]: inconclusive
    survival.junk_in_write[Data cut short]: inconclusive
    survival.junk_in_write[empty]: inconclusive
    survival.junk_in_write[opcode 9]: inconclusive
    survival.no_request[Ack]: inconclusive
    survival.no_request[Data]: inconclusive
    survival.no_request[Oack]: inconclusive
    survival.no_request[opcode 257]: inconclusive
    survival.no_request[opcode 9]: inconclusive
    survival.odd_error[code 65535]: inconclusive
    survival.odd_error[code 9]: inconclusive
    survival.odd_error[long text]: inconclusive
    survival.odd_error[not ASCII]: inconclusive
    survival.odd_name[long]: inconclusive
    survival.odd_name[not ASCII]: inconclusive
    survival.odd_name[too long]: inconclusive
    survival.odd_name[with percent signs]: inconclusive
    survival.odd_request[file as a folder]: inconclusive
    survival.odd_request[folder]: inconclusive
    survival.odd_request[long mode]: inconclusive
    survival.odd_request[long value]: inconclusive
    survival.odd_request[many options]: inconclusive
    survival.odd_request[mode not ASCII]: inconclusive
    survival.odd_request[option not ASCII]: inconclusive
    survival.odd_request[option twice]: inconclusive
    survival.odd_request[option without a name]: inconclusive
    survival.odd_write[long name]: inconclusive
    survival.odd_write[missing folder]: inconclusive
    survival.odd_write[negative tsize]: inconclusive
    survival.odd_write[tsize no number]: inconclusive
    survival.oversized_block: inconclusive
    survival.stray_error: inconclusive
    windows.gap_in_written_window: fail
    windows.read_largest_window: inconclusive
    windows.read_windows[1]: fail
    windows.read_windows[3]: fail
    windows.read_windows[5]: fail
    windows.read_windows[8]: skip
    windows.window_after_gap: fail
    windows.window_after_timeout: fail
    windows.window_is_kept: fail
    windows.write_windows[16]: fail
    windows.write_windows[2]: fail
    windows.write_windows[4]: fail
    writing.dallies: warn
    writing.data_past_a_gap[258]: inconclusive
    writing.data_past_a_gap[3]: inconclusive
    writing.error_ends_write: fail
    writing.foreign_data[Data]: inconclusive
    writing.foreign_data[Error]: inconclusive
