# Two-phase commit: a coordinator asks for votes, then announces what all must do.
format: two_phase_commit

messages:
  Prepare:
    kind: {type: u8, const: 0}
  Vote:
    kind: {type: u8, const: 1}
    "yes": u8
  Decision:
    kind: {type: u8, const: 2}
    commit: u8
  Done:
    kind: {type: u8, const: 3}
