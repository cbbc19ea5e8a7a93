"""What a name on the command line stands for: `my.atn`, `my.atn::name`, a folder, `tftp.server`."""

import os
import re
from pathlib import Path

from msgspec import Struct

from protest.library.finder import BUNDLED_SCRIPTS, Finder, dotted
from protest.model.errors import UsageError, did_you_mean
from protest.model.pasted import describe_pasted

_RUN_FOLDER_MARK = "trace.jsonl"


class Script(Struct):
    path: Path
    dotted_name: str = ""
    """Set if it was found by that name, not by its path."""


class Selection(Struct):
    scripts: list[Script]
    is_folder: bool
    name: str = ""
    label: str = ""
    """The `[value]` that picks one case of a test."""


def files_in(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """Leaves out hidden folders, and run folders with their copies of scripts."""
    found = []
    for parent, folders, files in os.walk(folder):
        is_run = _RUN_FOLDER_MARK in files and "sources" in folders
        folders[:] = [
            each for each in folders if each[0] != "." and not (is_run and each == "sources")
        ]
        found += [
            Path(parent, file) for file in files if file.endswith(suffixes) and file[0] != "."
        ]
    return sorted(found)


def locate(finder: Finder, text: str) -> Selection:
    place, _, member = text.partition("::")
    name, bracket, label = member.partition("[")
    path = Path(place)
    if os.path.isfile(place):  # noqa: PTH113 - it does not raise on a name that is too long
        if path.suffix in (".yaml", ".yml"):
            raise UsageError(f"{place} is a format; name a script (.atn) here")
        return Selection([Script(path)], False, name, bracket + label)
    if os.path.isdir(place) and (scripts := files_in(path, (".atn",))):  # noqa: PTH112
        return Selection([*map(Script, scripts)], True, name, bracket + label)
    match = re.fullmatch(r"([\w-]{1,99}(?:\.[\w-]{1,99}){0,9})(\[.*\])?", place)
    if match and path.suffix != ".atn" and (found := _by_dotted_name(finder, match[1].split("."))):
        found.name = name or found.name
        found.label = bracket + label or match[2] or ""
        return found
    if os.path.isdir(place):  # noqa: PTH112
        raise UsageError(f"there is no script (.atn) in {place}")
    if cause := describe_pasted(place[:1]):
        raise UsageError(f"{place}: {cause}")
    nearby = (str(each) for each in path.parent.glob("*.atn")) if len(place) < 200 else ()
    hint = did_you_mean(place, [*nearby, *finder.bundled_names()]) or "; see: protest list"
    raise UsageError(f"{place} is not a file, a folder or a bundled name{hint}")


def _by_dotted_name(finder: Finder, parts: list[str]) -> Selection | None:
    for root in (Path(), *finder.paths, BUNDLED_SCRIPTS):
        # The last part may name a network in a script, or in one of a folder's scripts.
        for stem, name in ((parts, ""), (parts[:-1], parts[-1])):
            if not stem:
                continue
            place = root.joinpath(*stem)
            if (file := place.with_suffix(".atn")).is_file():
                return Selection([Script(file, ".".join(stem))], False, name)
            if (not name or len(stem) > 1) and (files := files_in(place, (".atn",))):
                scripts = [Script(file, dotted(file.relative_to(root))) for file in files]
                return Selection(scripts, True, name)
    return None
