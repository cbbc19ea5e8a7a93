# Stop-and-wait: one numbered packet at a time, each acknowledged before the next is sent.
format: stop_and_wait

messages:
  Packet:
    kind: {type: u8, const: 0}
    seq: u32                      # the place of the value in the data, from 0
    value: u32
  Ack:
    kind: {type: u8, const: 1}
    seq: u32                      # the sequence number that is expected next
