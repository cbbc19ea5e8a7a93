coturn:
  serve: coturn
  package: coturn
  version: '4.6.1'
