libcoap:
  serve: libcoap
  package: libcoap3-bin
  version: '4.3.1'
aiocoap:
  serve: aiocoap
  version: '0.4.17'
