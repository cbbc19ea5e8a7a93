dnsmasq:
  command: scripts/dhcp-lab dnsmasq protest run dhcp.server --target 10.67.0.1 --seed 1 --out {out}
  options: -p interface=client -p owns_pool=True --disruptive
  needs:
  - dnsmasq
  package: dnsmasq-base
  version: '2.90'
  cases: 95
  verdicts:
    allocation.declined_address: fail
    fields.hops_and_secs: warn
Kea:
  command: scripts/dhcp-lab kea protest run dhcp.server --target 10.67.0.1 --seed 1 --out {out}
  options: -p interface=client -p owns_pool=True --disruptive
  needs:
  - kea-dhcp4
  package: kea-dhcp4-server
  version: 2.2.0
  cases: 95
  verdicts:
    addressing.relayed_nak: fail
    allocation.previous_address_offered: warn
    options.nak_message: warn
    robustness.bootreply: warn
    robustness.overloaded_request: warn
ISC dhcpd:
  command: scripts/dhcp-lab isc protest run dhcp.server --target 10.67.0.1 --seed 1 --out {out}
  options: -p interface=client -p owns_pool=True --disruptive
  needs:
  - dhcpd
  package: isc-dhcp-server
  version: 4.4.3-P1
  cases: 95
  verdicts:
    allocation.other_server_selected: fail
    configured.reboot_of_unknown_client: fail
    fields.hops_and_secs: warn
    robustness.bootreply: warn
