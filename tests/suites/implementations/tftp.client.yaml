tftp-hpa:
  spawn: sh -c 'if [ $0 = get ]; then exec tftp -m octet $1 $2 -c get "$3" "$4"; else exec tftp -m octet $1 $2 -c put "$4" "$3"; fi' {action} {host} {port} {remote} {local}
  needs: [tftp]
  package: tftp-hpa
  version: '5.2'
atftp:
  spawn: atftp --{action} -r {remote} -l {local} {host} {port}
  needs: [atftp]
  package: atftp
  version: 0.8.0
curl:
  spawn: sh -c 'if [ $0 = get ]; then exec curl -sS -o "$1" "$2"; else exec curl -sS -T "$1" "$2"; fi' {action} {local} tftp://{host}:{port}/{remote}
  needs: [curl]
  package: curl
  version: 7.88.1
BusyBox:
  spawn: sh -c 'if [ $0 = get ]; then exec busybox tftp -g "$@"; else exec busybox tftp -p "$@"; fi' {action} -r {remote} -l {local} {host} {port}
  needs: [busybox]
  package: busybox
  version: 1.35.0
