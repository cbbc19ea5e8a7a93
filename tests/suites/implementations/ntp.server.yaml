chrony:
  serve: chrony
  package: chrony
  version: '4.3'
