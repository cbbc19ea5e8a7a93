coturn:
  serve: coturn
  package: coturn
  version: 4.6.1
  cases: 76
  verdicts:
    attributes.after_integrity: warn
    attributes.unexpected_ignored[error_code]: warn
    attributes.unexpected_ignored[xor_mapped_address]: warn
    responses.error_response: warn
    robustness.attribute_length[attributes[0].length at its maximum]: warn
    robustness.attribute_length[attributes[0].length one too large]: warn
    robustness.attribute_length[attributes[0].length zero]: warn
