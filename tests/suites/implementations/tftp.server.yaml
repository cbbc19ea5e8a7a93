tftpd-hpa:
  serve: tftpd-hpa
  package: tftpd-hpa
  version: '5.2'
atftpd:
  serve: atftpd
  version: '0.8.0'
dnsmasq:
  serve: dnsmasq-tftp
  package: dnsmasq-base
  version: '2.90'
  port: 69
tftpy:
  serve: tftpy
  version: '0.8.7'
