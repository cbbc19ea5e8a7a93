"""The files that `protest new` writes."""

import re
from pathlib import Path
from string import Template

from protest.model.errors import UsageError

_TEMPLATES = Path(__file__).with_name("starter")


def write_starter(place: Path) -> list[Path]:
    """Write a format, a test and a mock, and return their paths. Nothing is overwritten."""
    name = place.name.removesuffix(".atn")
    if not re.fullmatch(r"[A-Za-z][\w-]*", name, re.ASCII):
        raise UsageError(f"{name!r} is not a name: use letters, digits, '_' and '-'")
    files = {
        place.with_name(f"{name}.yaml"): "format.txt",
        place.with_name(f"{name}.atn"): "test.txt",
        place.with_name(f"{name}_mock.atn"): "mock.txt",
    }
    for path in files:
        if path.exists():
            raise UsageError(f"{path} exists already; choose another name")
    place.parent.mkdir(parents=True, exist_ok=True)
    for path, template in files.items():
        text = Template((_TEMPLATES / template).read_text(encoding="utf-8"))
        filled = text.substitute(name=name, identifier=name.replace("-", "_"))
        path.write_text(filled, encoding="utf-8")
    return list(files)
