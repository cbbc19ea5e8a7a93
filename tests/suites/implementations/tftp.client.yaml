tftp-hpa:
  spawn: sh -c 'if [ $0 = get ]; then exec tftp -m octet $1 $2 -c get "$3" "$4"; else exec tftp -m octet $1 $2 -c put "$4" "$3"; fi' {action} {host} {port} {remote} {local}
  needs:
  - tftp
  package: tftp-hpa
  version: 5.2+20150808
  cases: 83
  verdicts:
    getting.dallies: warn
    getting.error_ends_get: fail
    getting.second_server_port[Data]: fail
    getting.second_server_port[Error]: fail
    getting.second_server_port_is_told: warn
    options.bad_oack[larger blksize]: skip
    options.bad_oack[unrequested]: skip
    options.blksize_lowered[get,100]: skip
    options.blksize_lowered[get,two thirds]: skip
    options.blksize_lowered[put,100]: skip
    options.blksize_lowered[put,two thirds]: skip
    options.duplicate_oack[get]: skip
    options.duplicate_oack[put]: skip
    options.gap_in_window: skip
    options.option_left_out[get,blksize]: skip
    options.option_left_out[get,windowsize]: skip
    options.option_left_out[put,blksize]: skip
    options.option_left_out[put,windowsize]: skip
    options.options_accepted[get,as asked]: skip
    options.options_accepted[get,reversed capitals]: skip
    options.options_accepted[put,as asked]: skip
    options.options_accepted[put,reversed capitals]: skip
    options.window_after_gap: skip
    options.window_lowered[get]: skip
    options.window_lowered[put]: skip
    putting.backs_off: fail
    putting.foreign_ack: fail
    requests.refused[get]: fail
    requests.requested_options[get]: skip
    requests.requested_options[put]: skip
atftp:
  spawn: atftp --{action} -r {remote} -l {local} {host} {port}
  needs:
  - atftp
  package: atftp
  version: 0.8.0
  cases: 83
  verdicts:
    getting.dallies: warn
    getting.duplicate_block_at_once: warn
    getting.second_server_port_is_told: warn
    options.bad_oack[larger blksize]: skip
    options.bad_oack[unrequested]: skip
    options.blksize_lowered[get,100]: skip
    options.blksize_lowered[get,two thirds]: skip
    options.blksize_lowered[put,100]: skip
    options.blksize_lowered[put,two thirds]: skip
    options.duplicate_oack[get]: skip
    options.duplicate_oack[put]: skip
    options.gap_in_window: skip
    options.option_left_out[get,blksize]: skip
    options.option_left_out[get,windowsize]: skip
    options.option_left_out[put,blksize]: skip
    options.option_left_out[put,windowsize]: skip
    options.options_accepted[get,as asked]: skip
    options.options_accepted[get,reversed capitals]: skip
    options.options_accepted[put,as asked]: skip
    options.options_accepted[put,reversed capitals]: skip
    options.window_after_gap: skip
    options.window_lowered[get]: skip
    options.window_lowered[put]: skip
    putting.ack_of_unsent_block[258]: fail
    putting.ack_of_unsent_block[3]: fail
    putting.backs_off: fail
    putting.foreign_ack: fail
    putting.late_ack[1]: fail
    putting.retransmits[first]: fail
    putting.sorcerers_apprentice: fail
    requests.requested_options[get]: skip
    requests.requested_options[put]: skip
    survival.junk_in_put[Data]: fail
    survival.junk_in_put[opcode 9]: fail
    survival.wrong_first_answer[put]: fail
curl:
  spawn: sh -c 'if [ $0 = get ]; then exec curl -sS -o "$1" "$2"; else exec curl -sS -T "$1" "$2"; fi' {action} {local} tftp://{host}:{port}/{remote}
  needs:
  - curl
  package: curl
  version: 7.88.1
  cases: 83
  verdicts:
    getting.dallies: warn
    getting.error_ends_get: fail
    getting.second_server_port[Data]: fail
    getting.second_server_port[Error]: fail
    getting.second_server_port_is_told: warn
    options.bad_oack[larger blksize]: warn
    options.bad_oack[unrequested]: warn
    options.duplicate_oack[put]: fail
    options.gap_in_window: skip
    options.option_left_out[get,windowsize]: skip
    options.option_left_out[put,windowsize]: skip
    options.window_after_gap: skip
    options.window_lowered[get]: skip
    options.window_lowered[put]: skip
    putting.backs_off: skip
    putting.error_ends_put: fail
    putting.foreign_ack: fail
    putting.retransmits[empty]: warn
    putting.retransmits[first]: warn
    putting.retransmits[last]: warn
    putting.sorcerers_apprentice: fail
BusyBox:
  spawn: sh -c 'if [ $0 = get ]; then exec busybox tftp -g "$@"; else exec busybox tftp -p "$@"; fi' {action} -r {remote} -l {local} {host} {port}
  needs:
  - busybox
  package: busybox
  version: 1.35.0
  cases: 83
  verdicts:
    getting.dallies: warn
    getting.duplicate_block_at_once: warn
    getting.second_server_port_is_told: warn
    options.bad_oack[larger blksize]: skip
    options.bad_oack[unrequested]: warn
    options.blksize_lowered[get,100]: skip
    options.blksize_lowered[get,two thirds]: skip
    options.blksize_lowered[put,100]: skip
    options.blksize_lowered[put,two thirds]: skip
    options.gap_in_window: skip
    options.option_left_out[get,blksize]: skip
    options.option_left_out[get,windowsize]: skip
    options.option_left_out[put,blksize]: skip
    options.option_left_out[put,windowsize]: skip
    options.window_after_gap: skip
    options.window_lowered[get]: skip
    options.window_lowered[put]: skip
