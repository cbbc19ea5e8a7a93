# Stenning's data transfer protocol (1976): numbered messages and cumulative acknowledgements.
format: stenning

messages:
  Msg:
    kind: {type: u8, const: 0}
    seq: u32
    data: bytes
  Ack:
    kind: {type: u8, const: 1}
    seq: u32                      # the highest sequence number received in order
