"""The Linux kernel as a client of tcp.reference. As a server, it is in the matrix."""

import subprocess
import sys

from tests.suites.real import need_namespaces
from tests.support import PROTEST, write

SETUP = """
ip link set lo up
ip tuntap add tun0 mode tun
ip address add 192.0.2.2/24 dev tun0
ip link set tun0 up
exec "$@"
"""
CLIENT = """
    import fcntl, os, select, socket, struct, subprocess, sys, threading

    def bridge():
        while True:
            for ready in select.select([tun, udp], [], [])[0]:
                if ready is udp:
                    os.write(tun, udp.recv(65535))
                else:
                    udp.send(os.read(tun, 65535))

    with subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE) as mock:
        try:
            mock.stdout.readline()
            tun = os.open("/dev/net/tun", os.O_RDWR)
            fcntl.ioctl(tun, 0x400454CA, struct.pack("16sH22x", b"tun0", 0x1001))
            udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
            udp.connect(("127.0.0.1", 9000))
            threading.Thread(target=bridge, daemon=True).start()
            with socket.create_connection(("192.0.2.1", 22080), timeout=30) as connection:
                connection.sendall(sys.stdin.buffer.read())
                connection.shutdown(socket.SHUT_WR)
                sys.stdout.buffer.write(connection.makefile("rb").read())
        finally:
            mock.terminate()
"""


def test_the_kernel_gets_its_data_back_from_the_reference_and_both_close():
    need_namespaces()
    data = bytes(each % 251 for each in range(20_000))
    mock = [*PROTEST, "mock", "tcp.reference", "--listen", "9000"]
    client = [sys.executable, write("client.py", CLIENT), *mock]
    done = subprocess.run(
        ["unshare", "--net", "sh", "-ec", SETUP, "-", *client],
        input=data,
        capture_output=True,
        timeout=120,
    )
    assert done.stdout == data, done.stderr
