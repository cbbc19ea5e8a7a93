"""What the machine asks its driver to do, in order."""

from msgspec import Struct

from protest.language.program import Site
from protest.machine.frames import Port
from protest.model.addresses import Address


class Send(Struct, gc=False):
    port: Port
    site: Site
    data: bytes
    to: Address


class Open(Struct):
    """The port has a fixed address, so it must listen before it sends."""

    port: Port
    site: Site


class Close(Struct):
    """Crash on cue: the address is given up at once."""

    port: Port


class Release(Struct):
    """The network that declared the port has ended."""

    port: Port


Effect = Send | Open | Close | Release
