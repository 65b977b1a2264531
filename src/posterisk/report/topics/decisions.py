"""Decision curves, net benefit and classification at the threshold."""

from collections.abc import Iterator
from functools import partial

from posterisk.core import numbers
from posterisk.report import cells
from posterisk.report.charts import curves
from posterisk.report.document import Chart, Listing, Part, ReportTable
from posterisk.report.lineup import Lineup
from posterisk.report.subject import event_rate, pooling_note, threshold_note, unit_of, weights_note
from posterisk.report.topics.performance import by_variant
from posterisk.study.results import Results

_MOST_IN_VIEW = 4


def parts(results: Results, lineup: Lineup) -> Iterator[Part]:
    (focus, model), rate = lineup.focus, event_rate(results)
    yield Chart(
        "decision-curves",
        "Decision curves",
        "A model is useful at the thresholds where its net benefit is above that of both treating "
        "all and treating none. "
        f"The band (95%) and the dotted threshold belong to the bold curve ({focus.label})."
        + pooling_note(results),
        partial(curves.decision_curves, by_variant(lineup.main), lineup.focus, rate),
    )
    if recalibrated := [each for each in lineup if not results.is_main(each[0].key)]:
        yield Chart(
            "recalibrated-decision-curves",
            "Decision curves after recalibration",
            "A threshold means what it says only for calibrated risks, so these are the fair "
            "curves of the rebalanced models." + pooling_note(results),
            partial(curves.decision_curves, by_variant(recalibrated), lineup.focus, rate),
            folded=True,
        )
    yield from _tables(results, lineup)
    yield Chart(
        "threshold-sweep",
        f"Other thresholds: {focus.label}",
        "Raising the threshold trades sensitivity for specificity. The dotted line is the "
        "study's. Choose a threshold by clinical costs: one picked from this figure will do "
        "worse on new patients." + pooling_note(results),
        partial(curves.sweep, focus, model),
        folded=True,
    )
    yield Listing(
        "thresholds",
        "Every model at every threshold",
        [{"key": e.key, **cells.flat(cut)} for e, model in lineup for cut in model.curves.sweep],
    )


def _tables(results: Results, lineup: Lineup) -> Iterator[ReportTable]:
    unit, notes = unit_of(results), threshold_note(results) + pooling_note(results)
    yield ReportTable(
        "at-threshold",
        "Decisions at the threshold",
        f"Every {unit} is decided here, and none left uncertain: positive at or above the "
        "threshold. "
        "PPV is the share of positives who had the event, and NPV the share of negatives who did "
        f"not.{notes}",
        [
            {
                "Model": entry.cell,
                "Threshold": cells.number(model.threshold, numbers.level),
                **cells.topic(model, "rates"),
            }
            for entry, model in lineup
        ],
        folded=len(results.models) > _MOST_IN_VIEW,
    )
    yield ReportTable(
        "net-benefit",
        "Net benefit at the threshold",
        f"Multiply by 100 to read it as true cases found per 100 {unit}s, net of false alarms. "
        "Treating none has a net benefit of 0. The gain is over the better of that and treating "
        "all, which varies between samples too, so the two intervals differ even where the "
        "estimates agree. Compare only models with the same threshold." + notes,
        [
            {
                "Model": entry.cell,
                "Threshold": cells.number(model.threshold, numbers.level),
                "Treating all": cells.number(model.treat_all, numbers.four),
                **cells.topic(model, "benefit"),
            }
            for entry, model in lineup
        ],
        folded=True,
    )
    yield ReportTable(
        "confusion",
        "Confusion matrices, accuracy, F1 and MCC",
        "These depend on the threshold and the event rate and ignore the costs of errors, so "
        "they are a poor guide to choosing a model."
        + weights_note(results)
        + pooling_note(results),
        [
            {
                "Model": entry.cell,
                **cells.confusion(model.confusion),
                **cells.topic(model, "counts"),
            }
            for entry, model in lineup
        ],
        folded=True,
    )
