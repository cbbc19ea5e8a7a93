libcoap:
  serve: libcoap
  package: libcoap3-bin
  version: 4.3.1
  cases: 246
  verdicts:
    block1.missing_beginning: warn
    block1.missing_block: fail
    block1.reserved_upload_size: fail
    block2.reserved_block_size: fail
    conditions.condition_met[one tag of several]: skip
    conditions.condition_not_met[DELETE If-Match]: fail
    conditions.condition_not_met[PUT If-Match]: fail
    conditions.condition_not_met[PUT If-None-Match]: fail
    conditions.match_needs_resource: fail
    conditions.tag_follows_content: skip
    conditions.validation: skip
    methods.duplicate_post[con]: warn
    methods.duplicate_post[non]: warn
    options.accept_unavailable: fail
    options.bad_option_explained: warn
    options.critical_of_wrong_length[Accept of 3 bytes]: fail
    options.critical_of_wrong_length[Block2 of 4 bytes]: fail
    options.critical_of_wrong_length[If-Match of 9 bytes]: fail
    options.critical_of_wrong_length[empty Uri-Host]: fail
    options.critical_repeated[accept]: fail
    options.critical_repeated[uri_port]: fail
    options.elective_of_wrong_length[ETag of 9 bytes]: fail
    options.elective_of_wrong_length[Size1 of 5 bytes]: fail
    rejection.acknowledgement_or_reset_unanswered[ack,format error]: fail
    rejection.acknowledgement_or_reset_unanswered[ack,request]: fail
    rejection.acknowledgement_or_reset_unanswered[reset,format error]: fail
    rejection.reserved_class[con,6.01]: fail
    rejection.reserved_class[con,7.31]: fail
    rejection.unexpected_response[con]: fail
    rejection.unknown_version[0]: fail
    rejection.unknown_version[2]: fail
    rejection.unknown_version[3]: fail
aiocoap:
  serve: aiocoap
  version: 0.4.17
  cases: 246
  verdicts:
    block1.missing_block: fail
    block1.reserved_upload_size: fail
    block2.large_listed_resource: skip
    block2.reserved_block_size: fail
    block2.size_estimate: skip
    conditions.match_needs_resource: fail
    methods.delete_codes[gone]: warn
    methods.duplicate_post[con]: skip
    methods.duplicate_post[non]: skip
    methods.post_creates: skip
    methods.put_codes[creates]: warn
    observe.deletion_ends_observation: skip
    observe.deletion_is_told: skip
    observe.deregistration: skip
    observe.deregistration_by_token: skip
    observe.notification_in_blocks: skip
    observe.registration_renewed: skip
    observe.reset_ends_observation: skip
    observe_listed.listed_change_is_told: skip
    observe_listed.listed_deregistration: skip
    observe_listed.listed_in_order: skip
    observe_listed.listed_reset: skip
    options.accept_unavailable: fail
    options.bad_option_explained: warn
    options.critical_among_electives: fail
    options.critical_of_wrong_length[Accept of 3 bytes]: fail
    options.critical_of_wrong_length[Block2 of 4 bytes]: fail
    options.critical_of_wrong_length[If-Match of 9 bytes]: fail
    options.critical_of_wrong_length[empty Uri-Host]: fail
    options.critical_repeated[accept]: fail
    options.critical_repeated[uri_port]: fail
    options.proxy_refused[proxy_scheme]: fail
    options.proxy_refused[proxy_uri]: fail
    options.unknown_critical[2065]: fail
    options.unknown_critical[25]: fail
    options.unknown_critical[267]: fail
    options.unknown_critical[65001]: fail
    options.unknown_critical[65535]: fail
    rejection.confirmable_format_error[marker without payload]: fail
    rejection.confirmable_format_error[option delta 15]: fail
    rejection.confirmable_format_error[option delta cut short]: fail
    rejection.confirmable_format_error[option length 15]: fail
    rejection.confirmable_format_error[option length cut short]: fail
    rejection.confirmable_format_error[option value cut short]: fail
    rejection.confirmable_format_error[token cut short]: fail
    rejection.confirmable_format_error[token length 15]: fail
    rejection.confirmable_format_error[token length 9]: fail
    rejection.non_confirmable_critical_option: fail
    rejection.non_confirmable_format_error[marker without payload]: fail
    rejection.non_confirmable_format_error[token length 9]: fail
    rejection.reserved_class[con,1.01]: fail
    rejection.reserved_class[con,6.01]: fail
    rejection.reserved_class[con,7.31]: fail
    separate.acknowledgement_must_match: skip
    separate.duplicate_while_pending: skip
    separate.retransmission: skip
    separate.retransmission_ends[acknowledgement]: skip
    separate.retransmission_ends[reset]: skip
    separate.separate_response: skip
