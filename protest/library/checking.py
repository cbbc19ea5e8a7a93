"""Every check that needs no packet, over any mix of scripts, formats and folders."""

import re
from collections.abc import Sequence
from pathlib import Path

from protest.library.cases import collect_cases
from protest.library.finder import BUNDLED_FORMATS, BUNDLED_SCRIPTS, FORMAT_SUFFIXES
from protest.library.loader import Library
from protest.library.selection import files_in, locate
from protest.model.errors import SourceError


def check_all(library: Library, names: Sequence[str]) -> int:
    """Raise all the mistakes at once, or return the number of files read."""
    scripts, formats = [], []
    for name in names or (str(BUNDLED_SCRIPTS), str(BUNDLED_FORMATS)):
        if name.endswith(FORMAT_SUFFIXES):
            formats.append(Path(name))
            continue
        # A folder may hold other YAML, such as parameter files.
        found = [path for path in files_in(Path(name), FORMAT_SUFFIXES) if _is_format(path)]
        formats += found
        if not found or files_in(Path(name), (".atn",)):
            scripts.append(name)
    for name in scripts:
        for script in locate(library.finder, name).scripts:
            library.module_at(script.path)
    for path in formats:
        try:
            library.check_format(library.finder.read(path))
        except SourceError as error:
            library.problems += error.problems
    library.check()
    collect_cases(library, scripts, to_run=False)
    return len(library.finder.sources)


def _is_format(path: Path) -> bool:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return re.search(r"^(format|messages):", file.read(1 << 16), re.MULTILINE) is not None
