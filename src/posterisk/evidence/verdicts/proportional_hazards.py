"""Whether each hazard ratio holds for the whole of follow-up."""

from functools import partial

from posterisk.core.findings import KEEP, Finding, Status
from posterisk.core.phrases import Phrase
from posterisk.core.wording import quoted
from posterisk.evidence.cohort.hazard_ratios import HazardRatios

LEVEL = 0.05  # divided by the number of predictors (Bonferroni)
# A large cohort detects any drift. This much chi-square an event is about a doubling, from the
# first event to the last, of the ratio between two groups of equal size.
MATERIAL = 0.01


def proportional_hazards(ratios: HazardRatios | None) -> list[Finding]:
    """Judge Grambsch and Therneau's tests. There is no finding without hazard ratios."""
    if ratios is None:
        return []
    finding, tests = partial(Finding, code="proportional-hazards"), ratios.drift
    if not tests:
        message = "There are no adjusted hazard ratios to test for a change over time."
        return [finding(status=Status.NOT_ASSESSED, message=message)]
    by_p = sorted(tests, key=lambda name: tests[name].p)
    changing = tuple(name for name in by_p if tests[name].p < LEVEL / len(tests))
    if not changing:
        message = "No hazard ratio clearly changes over time, allowing for the number of tests."
        return [finding(status=Status.PASS, message=message)]
    message = f"Hazards are not proportional for {quoted(changing, 6)}"
    if max(tests[name].statistic for name in changing) < MATERIAL * (ratios.events or 0):
        message += ", but the change over time is slight for the cohort as a whole."
        return [finding(status=Status.PASS, message=message, columns=changing)]
    repair = Phrase(
        KEEP,
        "Report such a hazard ratio as an average up to the horizon. Judge each model's risks by "
        "their calibration.",
    )
    message += ", so one ratio does not describe all of follow-up."
    return [finding(status=Status.CONCERN, message=message, repair=repair, columns=changing)]
