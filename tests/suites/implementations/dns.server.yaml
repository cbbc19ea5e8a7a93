NSD:
  serve: nsd
  package: nsd
  version: '4.6.1'
Knot:
  serve: knot
  package: knot
  version: '3.2.6'
dnsmasq:
  serve: dnsmasq-dns
  package: dnsmasq-base
  version: '2.90'
