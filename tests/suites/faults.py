"""What the tests of the bundled suites share."""

import re
import socket

from tests.support import ROOT, run


def written_tests(protocol):
    """The tests of a server suite, as `file.test`."""
    return {
        f"{path.stem}.{name}"
        for path in (ROOT / "tests_atn" / protocol / "server").glob("*.atn")
        for name in re.findall(r"(?m)^test (\w+)", path.read_text(encoding="utf-8"))
    }


def covered_tests(faults):
    return {case.partition("[")[0] for case, *_ in faults}


def verdict_of(suite, case, **options):
    (result,) = run(f"{suite}.{case}", **options).results
    return result.verdict.value


def not_passed(finished):
    return {
        result.name.split(".", 2)[2]: result.verdict.value
        for result in finished.results
        if result.verdict != "pass"
    }


def from_another_port(answer):
    def elsewhere(data, source, sock):
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as other:
            other.bind(("127.0.0.1", 0))
            for reply in answer(data, source, sock):
                other.sendto(reply, source)

    return elsewhere


def twice(answer):
    return lambda *arrived: answer(*arrived) * 2


def dropping_repeats(answer):
    seen = set()

    def once(data, source, sock):
        is_new = data not in seen
        seen.add(data)
        return answer(data, source, sock) if is_new else []

    return once


def caching(answer, key):
    cache = {}
    return lambda data, *rest: cache.setdefault(key(data), answer(data, *rest))


def dying_of(answer, is_fatal):
    causes = []

    def mortal(data, *rest):
        causes.extend([data] * is_fatal(data))
        return [] if causes else answer(data, *rest)

    return mortal
