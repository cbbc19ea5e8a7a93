chrony:
  serve: chrony
  package: chrony
  version: '4.3'
  cases: 83
  verdicts:
    header.reference_id: skip
