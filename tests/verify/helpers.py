import textwrap

from protest.library import Finder, Library, Settings
from protest.verify import load_systems, verify
from tests.support import write


def verified(name, most_states=1_000_000, **params):
    (wiring,) = load_systems(Library(Finder(), Settings(params)), name)
    return verify(wiring, most_states)


def script(*parts):
    return write("model.atn", "\n".join(map(textwrap.dedent, parts)))


def check(*parts, **options):
    return verified(script(*parts), **options)


def holds(found):
    return [each.holds for each in found.properties]


def all_hold(found):
    assert found.counterexample is None, found.counterexample.reason
    return found.exit_status == 0 and all(each.holds for each in found.properties + found.checks)


def reason(found):
    assert found.exit_status == 1
    return found.counterexample.reason
