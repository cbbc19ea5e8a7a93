"""From a name on the command line to systems that are ready to search."""

from protest.language.systems import System
from protest.library import Library
from protest.library.selection import locate
from protest.model.errors import UsageError, did_you_mean
from protest.verify.wiring import Wiring


def load_systems(library: Library, name: str) -> list[Wiring]:
    """A file stands for the system named like it, or else for all of its own."""
    found = locate(library.finder, name)
    loaded = [library.module_at(script.path) for script in found.scripts]
    library.check()
    modules = [module for module in loaded if module]
    systems: list[System] = [each for module in modules for each in module.own_systems]
    known = {name: each for module in modules for name, each in module.systems.items()}
    known |= {each.name: each for each in systems}
    stem = found.scripts[0].path.stem.replace("-", "_")
    if found.name:
        if found.name not in known:
            choices = f"; there are {', '.join(known)}" if known else ""
            hint = did_you_mean(found.name, known) or choices
            raise UsageError(f"there is no system '{found.name}'{hint}")
        systems = [known[found.name]]
    elif not found.is_folder and stem in known:
        systems = [known[stem]]
    elif not systems:
        raise UsageError(f"{name} holds no system; for the bundled ones, see: protest list")
    wirings = [Wiring(system, library.settings.value) for system in systems]
    library.settings.require_all_taken()
    return wirings
