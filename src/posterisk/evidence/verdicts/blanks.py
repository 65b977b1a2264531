"""Does the model rest on which values were missing, a thing that differs from place to place?"""

from collections.abc import Iterator

from posterisk.core import numbers
from posterisk.core.findings import Finding, Status
from posterisk.core.phrases import phrase
from posterisk.evidence.missing_data import Reliance

_AUC_MATTERS = 0.02


def rests_on_blanks(key: str, reliance: Reliance | None) -> Iterator[Finding]:
    if reliance is None or (lost := reliance.auc_lost).estimate is None:
        return
    matters = lost.estimate >= _AUC_MATTERS and (lost.low is None or lost.low > 0)
    repair = phrase(
        "That will not carry over to a place where tests are ordered or recorded differently. "
        "For use in one, run the study with {blanks}.",
        blanks="unknown",
    )
    yield Finding(
        code="rests-on-blanks",
        subject=key,
        status=Status.CONCERN if matters else Status.PASS,
        message=f"When {key} cannot see which values were missing, its AUC is "
        f"{numbers.short_of_one(reliance.auc.value)}: a loss of "
        f"{numbers.with_limits(lost, numbers.fixed)}.",
        repair=repair if matters else None,
    )
