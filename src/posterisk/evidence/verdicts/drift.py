"""Has a model's calibration held over calendar time?"""

from collections.abc import Iterator
from functools import partial

from posterisk.core.findings import Finding, Status
from posterisk.core.numbers import two, with_limits
from posterisk.core.phrases import Counted, phrase
from posterisk.core.wording import counted, listed
from posterisk.evidence.validation.monitoring import Monitoring, Period
from posterisk.evidence.verdicts.answer import Judgement

_QUESTION = "Has it held over time?"


def drift_verdict(key: str, series: Monitoring) -> Judgement:
    finding = partial(Finding, code="drift", subject=key)
    if series.reason:
        found = finding(status=Status.NOT_ASSESSED, message=series.reason)
        return Judgement(found, _QUESTION, "Not assessed", "none", series.reason)
    if (drift := series.drift) is None:
        said = (
            f"No change in the level or slope of its calibration over "
            f"{counted(series.looks, series.unit)}, allowing for the repeated looks."
        )
        found = finding(status=Status.PASS, message=said)
        return Judgement(found, _QUESTION, "No drift found", "good", said)
    figure = "O:E" if drift.measure == "level" else "the calibration slope"
    said = (
        f"Drift began about {drift.began}, and was clear by {drift.alarmed}: {figure} went from "
        f"{with_limits(drift.before, two)} to {with_limits(drift.after, two)}."
    )
    start = next(period.start for period in series.periods if period.name == drift.began)
    repair = phrase(
        "Find what changed then in the patients, their care or the data. The overall figures and "
        "the update mix both stretches: for today's, validate again with {where}.",
        where={series.column: [f">={start}"]},
    )
    found = finding(status=Status.CONCERN, message=said, repair=repair)
    return Judgement(found, _QUESTION, "No", "bad", said)


def period_findings(series: Monitoring) -> Iterator[Finding]:
    if series.undated:
        said = "{} with no date in {!r} count in the overall figures, but in no period."
        said = phrase(said, Counted(series.undated, "row"), series.column)
        yield Finding(code="missing-date", status=Status.NOT_ASSESSED, message=said)
    recent: list[Period] = []
    for period in reversed(series.periods):
        if period.outcomes:
            break
        recent.insert(0, period)
    partly = [period.name for period in recent if period.is_partly_known]
    if partly and len(recent) < len(series.periods):
        yield Finding(
            code="incomplete-outcomes",
            status=Status.CONCERN,
            message=f"Only some outcomes are known in {listed(partly, 4)}. The "
            "search for drift leaves them out, but the overall figures and the update do not.",
            repair=phrase(
                "If events are recorded sooner than their absence, or later, quote a run with "
                "{where}.",
                where={series.column: [f"<{recent[0].start}"]},
            ),
        )
