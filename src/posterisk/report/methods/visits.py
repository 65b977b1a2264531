"""The sentences of the methods on a start of follow-up, and on repeated visits."""

from posterisk.core.wording import when
from posterisk.report.subject import label_of
from posterisk.study.results import Results


def follow_up_from(results: Results) -> str:
    frame = results.outcome.follow_up
    if frame is None or frame.start is None:
        return ""
    start, end = (label_of(results, name) for name in (frame.start.name, frame.time))
    if not results.cohort.visits:
        return f"Follow-up ran from {start} to {end}, and the horizon was counted from its start."
    return (
        f"Each visit (timed by {start}) was a landmark, at which a prediction was made for the "
        "period that followed it. A patient's follow-up ended at their first event"
        + when(frame.competing, " of either kind")
        + f" or else at their last contact (by {end}), and visits from then on were not used."
    )


def visit_values(results: Results) -> str:
    if (visits := results.cohort.visits) is None:
        return ""
    carried = (
        "A value that was not measured at a visit was carried forward from the latest earlier "
        "one, and counted as missing only if there was none. "
    )
    return when(visits.carried_forward, carried) + "Nothing from a later visit was used."


def visit_analysis(results: Results) -> str:
    if not results.cohort.visits:
        return ""
    said = (
        "Performance was measured over all visits, so patients with more visits count for more, "
        "and again by time since entry. Intervals and tests treated the patient as the unit."
    )
    if (development := results.development) is None:
        return said
    said += (
        " A patient's visits stayed together in every split. The models were fitted to the "
        "visits stacked, with the likelihood divided by the design effect of counting one event "
        "at several visits."
    )
    gains = development.visit_gains
    rivals = [
        when(gains and gains.first, "the first visit's values and the time since then"),
        when(
            gains and gains.history,
            "each changing measurement's distance from its mean so far as a further predictor",
        ),
    ]
    refitted = ", and with ".join(filter(None, rivals))
    return said + when(
        refitted,
        f" To measure what the visits add, the main model was fitted again with {refitted}.",
    )
