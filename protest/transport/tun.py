"""Ports on a Linux TUN device, which carry whole IP packets.

A device can be opened only once, so all ports of a run share it, as hosts share a link. Each port
has an address of its own, and hears the packets to that address and to any other that it was the
last to send from. The rest, such as the kernel's router solicitations, are dropped.
"""

import asyncio
import errno
import os
import random
import socket
import struct
import sys
import time
from ipaddress import IPv4Interface, IPv4Network, ip_address

from protest.model.addresses import Address
from protest.model.medium import Binding, Deliver

_CLONE_DEVICE = "/dev/net/tun"
_TUNSETIFF, _SIOCGIFFLAGS, _SIOCGIFADDR, _SIOCGIFNETMASK = 0x400454CA, 0x8913, 0x8915, 0x891B
_IFF_TUN, _IFF_NO_PI, _IFF_UP, _IFF_RUNNING = 0x1, 0x1000, 0x1, 0x40
_LARGEST_PACKET = 65535
_LONGEST_DRAIN = 10_000
_CARRIER_PATIENCE = 1.5
_DYNAMIC_PORTS = range(49152, 65536)
_SOURCE_AND_DESTINATION = {4: (slice(12, 16), slice(16, 20)), 6: (slice(8, 24), slice(24, 40))}
_REFUSALS = {
    errno.ENOENT: f"it needs {_CLONE_DEVICE}: load the tun module, or give it to the container",
    errno.EACCES: f"it needs the right to read and write {_CLONE_DEVICE}",
    errno.EPERM: "it needs root, CAP_NET_ADMIN, or a device that was made for this user",
    errno.EBUSY: "another program has the device open",
    errno.EINVAL: "it is not a TUN device with a single queue",
}


def _ends(packet: bytes) -> tuple[bytes, bytes] | None:
    fields = _SOURCE_AND_DESTINATION.get(packet[0] >> 4) if packet else None
    if fields is None or len(packet) < fields[1].stop:
        return None
    return packet[fields[0]], packet[fields[1]]


def _control(descriptor: int, request: int, name: str, flags: int = 0) -> bytes:
    """An ioctl on a `struct ifreq`; returns what follows the name."""
    import fcntl

    return fcntl.ioctl(descriptor, request, struct.pack("16sH22x", name.encode(), flags))[16:]


def _ask(name: str, request: int) -> bytes:
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sock:
        return _control(sock.fileno(), request, name)


def _has_flag(name: str, flag: int) -> bool:
    return bool(int.from_bytes(_ask(name, _SIOCGIFFLAGS)[:2], sys.byteorder) & flag)


def _attach(name: str) -> int:
    if sys.platform != "linux":
        raise OSError(errno.ENOTSUP, "TUN ports need Linux")
    # For root, attaching would make the missing device, with no address and no route.
    if name not in (known for _, known in socket.if_nameindex()):
        advice = f"ip tuntap add {name} mode tun, then give it an address and bring it up"
        raise OSError(errno.ENODEV, f"there is no such device; as root: {advice}")
    if not _has_flag(name, _IFF_UP):
        raise OSError(errno.ENETDOWN, f"the device is down; as root: ip link set {name} up")
    descriptor = None
    try:
        descriptor = os.open(_CLONE_DEVICE, os.O_RDWR | os.O_NONBLOCK)
        _control(descriptor, _TUNSETIFF, name, _IFF_TUN | _IFF_NO_PI)
    except OSError as error:
        if descriptor is not None:
            os.close(descriptor)
        raise OSError(error.errno, _REFUSALS.get(error.errno or 0, error.strerror)) from None
    # Until the kernel has noticed the carrier, it drops its own replies.
    give_up = time.monotonic() + _CARRIER_PATIENCE
    while not _has_flag(name, _IFF_RUNNING) and time.monotonic() < give_up:
        time.sleep(0.001)
    return descriptor


class TunDevice:
    def __init__(self, name: str) -> None:
        """Raises OSError, which says what is needed."""
        self.hearers: dict[bytes, TunSocket] = {}
        self._name = name
        self._descriptor = _attach(name)
        self._addresses_given = 0
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(self._descriptor, self.drain)

    def open(self, binding: Binding, toward: Address | None, deliver: Deliver) -> "TunSocket":
        host = binding.host or self._free_host(toward)
        try:
            packed = ip_address(host).packed
        except ValueError:
            raise OSError(errno.EINVAL, f"bind needs an IP address here, not {host!r}") from None
        # Not from the seed: the stack may remember the ports of an earlier run.
        local = Address(host, binding.port or random.choice(_DYNAMIC_PORTS))
        self.hearers[packed] = opened = TunSocket(self, local, toward, deliver, packed)
        return opened

    def _free_host(self, toward: Address | None) -> str:
        """In turn from the top of the subnet, so that a late packet cannot reach the next case."""
        try:
            own, mask = (
                socket.inet_ntoa(_ask(self._name, request)[4:8])
                for request in (_SIOCGIFADDR, _SIOCGIFNETMASK)
            )
        except OSError:
            advice = f"as root: ip address add ADDRESS/24 dev {self._name}"
            raise OSError(
                errno.EADDRNOTAVAIL, f"the device has no IPv4 address; {advice}"
            ) from None
        subnet: IPv4Network = IPv4Interface(f"{own}/{mask}").network
        hosts = subnet.num_addresses - 2
        for _ in range(hosts):
            host = subnet[hosts - self._addresses_given % hosts]
            self._addresses_given += 1
            if host.packed not in self.hearers and str(host) not in (own, toward and toward.host):
                return str(host)
        advice = "each open port takes one, so give the device a wider subnet"
        raise OSError(errno.EADDRNOTAVAIL, f"no address of {subnet} is free; {advice}")

    def write(self, packet: bytes) -> None:
        try:
            os.write(self._descriptor, packet)
        except OSError as error:
            # This is how the kernel discards what is not IP, which a test may send on purpose.
            if error.errno != errno.EINVAL:
                raise

    def drain(self) -> None:
        for _ in range(_LONGEST_DRAIN):
            try:
                packet = os.read(self._descriptor, _LARGEST_PACKET)
            except BlockingIOError:
                return
            except OSError:  # the device was deleted, which the next write reports
                self._loop.remove_reader(self._descriptor)
                return
            if (ends := _ends(packet)) and (hearer := self.hearers.get(ends[1])):
                hearer.arrive(packet, str(ip_address(ends[0])))

    def dispose(self) -> None:
        self._loop.remove_reader(self._descriptor)
        os.close(self._descriptor)


class TunSocket:
    def __init__(
        self,
        device: TunDevice,
        local: Address,
        toward: Address | None,
        deliver: Deliver,
        own: bytes,
    ) -> None:
        self._device = device
        self._local = local
        self._toward = toward
        self._deliver = deliver
        self._addresses = {own}

    def local(self) -> Address:
        return self._local

    def send(self, data: bytes, to: Address) -> None:
        """The packet itself says where it goes."""
        if ends := _ends(data):
            self._addresses.add(ends[0])
            self._device.hearers[ends[0]] = self
        self._device.write(data)

    def arrive(self, packet: bytes, host: str) -> None:
        """IP has no ports: whatever the target's host sends comes from the target."""
        toward = self._toward
        self._deliver(packet, toward if toward and toward.host == host else Address(host, 0))

    def drain(self) -> None:
        self._device.drain()

    def release(self) -> None:
        hearers = self._device.hearers
        for address in self._addresses:
            if hearers.get(address) is self:
                del hearers[address]

    def close(self) -> None:
        self.release()
