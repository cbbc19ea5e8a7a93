# The bounded retransmission protocol: a list is sent one element at a time.
format: bounded_retransmission

messages:
  Frame:
    kind: {type: u8, const: 0}
    last: u8                      # 1 on the last element of the list
    seq: u32                      # the place of the element in the list, from 0
    value: u32
  Ack:
    kind: {type: u8, const: 1}
    seq: u32                      # that of the frame which it answers
