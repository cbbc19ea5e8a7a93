"""Data formats: YAML declarations compiled to encoders and decoders."""

from protest.codec.format import Format, load_format
from protest.codec.keys import json_schema
from protest.codec.loader import declared_params

__all__ = ["Format", "declared_params", "json_schema", "load_format"]
