dnsmasq:
  command: scripts/dhcp-lab dnsmasq protest run dhcp.server --target 10.67.0.1 --seed 1 --out {out}
  options: -p interface=client -p owns_pool=True --disruptive
  needs:
  - dnsmasq
  by_chance:
  - two clients are offered one address
  package: dnsmasq-base
  version: '2.90'
  cases: 126
  verdicts:
    addressing.broadcast_nak_despite_ciaddr: skip
    allocation.declined_address: fail
    allocation.expiry: skip
    fields.hops_and_secs[hops]: warn
    fields.hops_and_secs[secs]: warn
Kea:
  command: scripts/dhcp-lab kea protest run dhcp.server --target 10.67.0.1 --seed 1 --out {out}
  options: -p interface=client -p owns_pool=True --disruptive
  needs:
  - kea-dhcp4
  package: kea-dhcp4-server
  version: 2.2.0
  cases: 126
  verdicts:
    addressing.broadcast_nak_despite_ciaddr: fail
    addressing.relayed_nak: fail
    allocation.expiry: skip
    allocation.previous_address_offered: warn
    fields.hops_and_secs[hops]: warn
    options.nak_message: warn
    robustness.bootreply: warn
    robustness.overloaded_request[both]: warn
    robustness.overloaded_request[file]: warn
    robustness.overloaded_request[sname]: warn
ISC dhcpd:
  command: scripts/dhcp-lab isc protest run dhcp.server --target 10.67.0.1 --seed 1 --out {out}
  options: -p interface=client -p owns_pool=True --disruptive
  needs:
  - dhcpd
  package: isc-dhcp-server
  version: 4.4.3-P1
  cases: 126
  verdicts:
    allocation.current_address_offered[another]: warn
    allocation.expiry: skip
    allocation.other_server_selected: fail
    configured.reboot_of_unknown_client: fail
    fields.hops_and_secs[hops]: warn
    fields.hops_and_secs[secs]: warn
    robustness.bootreply: warn
