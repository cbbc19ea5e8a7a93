"""Encoding and decoding from Python."""

import os
from collections.abc import Callable
from typing import Any

from protest.codec import Format
from protest.library import Library, Settings
from protest.model.errors import UsageError, did_you_mean
from protest.model.messages import Message


class PacketFormat:
    def __init__(self, format: Format) -> None:
        self.name = format.name
        self.decode: Callable[[bytes], Any] = format.decode
        """The message in a packet, with its fields as attributes. It never raises."""
        self._messages = format.messages

    def encode(self, message: Any, /, **fields: Any) -> bytes:
        """The bytes of a message given by name, or of a decoded one with some fields changed."""
        if isinstance(message, Message):
            return (message._replace(**fields) if fields else message)._encode()
        if message not in self._messages:
            hint = did_you_mean(message, self._messages)
            raise UsageError(f"format {self.name} has no message '{message}'{hint}")
        built: Message = self._messages[message]._build(**fields)
        return built._encode()

    @staticmethod
    def type_of(message: Any) -> str:
        """The name of a decoded message's type, or "malformed"."""
        return str(message._name)


def load_format(name: str | os.PathLike[str], /, **params: Any) -> PacketFormat:
    """A format by its path, or by its name in the current folder or among the bundled ones."""
    library = Library(settings=Settings(params))
    format = library.format(os.fspath(name))
    library.settings.require_all_taken()
    return PacketFormat(format)
