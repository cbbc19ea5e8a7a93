"""The order in which verdicts deserve a reader's attention."""

from protest.model.verdicts import Result, Verdict

NOTABLE = (Verdict.ERROR, Verdict.FAIL, Verdict.WARN, Verdict.INCONCLUSIVE)
_RANKS = {verdict: rank for rank, verdict in enumerate((*NOTABLE, Verdict.PASS, Verdict.SKIP))}


def severity(result: Result) -> int:
    """Lower is worse."""
    return _RANKS[result.verdict]
