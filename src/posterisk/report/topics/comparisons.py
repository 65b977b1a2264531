"""Whether the gaps between models are more than chance."""

from collections.abc import Iterator
from functools import partial

from posterisk.core import numbers
from posterisk.core.counts import WHY_HIDDEN
from posterisk.core.estimates import Interval
from posterisk.evidence.comparisons import Comparison, Discordance, Significance, Verdict
from posterisk.report import cells
from posterisk.report.charts.forest import Line, Scale, forest
from posterisk.report.document import Cell, Chart, Listing, Part, ReportTable, Row
from posterisk.report.lineup import Lineup
from posterisk.report.subject import gaps_note, outcome_words
from posterisk.stats.metrics import METRICS
from posterisk.study.results import Results

VERDICTS = {
    Verdict.BETTER: Cell("Better", tone="good"),
    Verdict.WORSE: Cell("Worse", tone="bad"),
    Verdict.INDISTINGUISHABLE: Cell("No clear gap", tone="none"),
    Verdict.NOT_ASSESSED: Cell("Not assessed", tone="none"),
}


def _negated(value: Interval) -> Interval:
    estimate, high, low = (
        None if x is None else -x for x in (value.estimate, value.low, value.high)
    )
    return Interval(estimate=estimate, low=low, high=high)


def _against_focus(results: Results, lineup: Lineup) -> Iterator[Line]:
    """Each other model minus the focus, whichever way the pair was recorded."""
    by_pair = {(each.model, each.reference): each.differences for each in results.comparisons}
    for entry, _ in lineup.main:
        if gaps := by_pair.get((entry.key, results.focus)):
            yield Line(entry.label, [gaps["log_loss"], gaps["auc"]], entry.colour)
        elif gaps := by_pair.get((results.focus, entry.key)):
            yield Line(
                entry.label, [_negated(gaps["log_loss"]), _negated(gaps["auc"])], entry.colour
            )


def _p(test: Significance) -> Cell:
    return cells.number(test.adjusted, numbers.p_value, test.reason)


def _gaps(results: Results, comparison: Comparison, *names: str) -> dict[str, Cell]:
    return {
        METRICS[name].label: cells.metric(name, results.gap(comparison, name))
        for name in names
        if name in comparison.differences
    }


def _mcnemar(test: Discordance) -> Cell:
    if test.adjusted is None:
        return cells.absent(WHY_HIDDEN)
    counts = f"{test.only_model_correct:,} against {test.only_reference_correct:,}"
    return Cell(numbers.p_value(test.adjusted), {"": test.adjusted}, aside=counts, numeric=True)


def parts(results: Results, lineup: Lineup) -> Iterator[Part]:
    sites = gaps_note(results)
    origin = outcome_words(results).paired_intervals.format(resamples=results.assessed.resamples)
    if not sites and (lines := list(_against_focus(results, lineup))):
        yield Chart(
            "differences",
            f"Each model against {lineup.focus[0].label}",
            f"Differences on the same patients, with 95% intervals{origin}. An interval that "
            "crosses the line "
            "leaves the order in doubt. These intervals are not corrected for their number, and "
            "leave out the variance of refitting.",
            partial(
                forest,
                lines,
                [Scale("Log loss (right is worse)", 0), Scale("AUC (right is better)", 0)],
            ),
        )
    yield from _tables(results, lineup, sites)
    yield Listing(
        "comparisons-in-full",
        "Every comparison, recalibrated outputs included, with each test's statistic",
        [cells.flat(each) for each in results.comparisons],
    )


def _tables(results: Results, lineup: Lineup, sites: str) -> Iterator[ReportTable]:
    shown = [
        c for c in results.comparisons if results.is_main(c.model) and results.is_main(c.reference)
    ]

    def pair(each: Comparison) -> dict[str, Cell | str]:
        return {"Model": lineup[each.model].cell, "Against": lineup[each.reference].cell}

    verdicts: list[Row] = [
        pair(each)
        | {"Verdict": VERDICTS[each.verdict]}
        | _gaps(results, each, "log_loss")
        | {"p, loss": _p(each.loss_test)}
        | _gaps(results, each, "auc")
        | {outcome_words(results).auc_test: _p(each.delong)}
        for each in shown
    ]
    yield ReportTable(
        "verdicts",
        "Paired tests",
        "Differences are the model's figure less the other's. The verdict is "
        "from paired log loss (or the Brier score, where a risk of 0 or 1 was wrong) with Holm's "
        "correction; the p for the AUC has Bonferroni's. The intervals "
        "are not corrected, so one may exclude 0 beside “No clear gap”. That verdict does not "
        "show that two models are equal." + sites,
        verdicts,
        folded=True,
    )
    yield ReportTable(
        "other-differences",
        "Differences in Brier score and at the threshold",
        "The model's figure less the other's. McNemar's p, with Bonferroni's correction, is "
        "followed by the rows that only the model decided rightly, against those that only the "
        "other did. On cases it compares sensitivity, and on all rows accuracy." + sites,
        [
            pair(each)
            | _gaps(results, each, "c_index", "brier", "f1", "mcc")
            | {"McNemar, cases": _mcnemar(each.mcnemar_cases)}
            | {"McNemar, all": _mcnemar(each.mcnemar_all)}
            for each in shown
        ],
        folded=True,
    )
