"""Capture files: `containers` gives their frames, `layers` and `fragments` the UDP datagrams in
those, and `conversations` says which belong together. Addresses are only ever data here."""

from protest.capture.datagrams import Capture, Datagram

__all__ = ["Capture", "Datagram"]
