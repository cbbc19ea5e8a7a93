"""Script text to syntax, a file per construct. A line that does not parse is skipped."""

from protest.language.parser.scripts import parse_script

__all__ = ["parse_script"]
