"""Whether the gaps between models are more than chance."""

from collections.abc import Iterator
from functools import partial

from posterisk.core import numbers
from posterisk.core.counts import WHY_HIDDEN
from posterisk.core.wording import when
from posterisk.evidence.comparisons import Comparison, Discordance, Significance, Verdict
from posterisk.report import cells
from posterisk.report.charts.forest import Line, Scale, forest
from posterisk.report.document import Cell, Chart, Listing, Part, ReportTable, Row
from posterisk.report.lineup import Lineup
from posterisk.report.settings import study_settings
from posterisk.report.subject import outcome_words
from posterisk.stats.metrics import METRICS
from posterisk.study.results import Results

VERDICTS = {
    Verdict.BETTER: Cell("Better", tone="good"),
    Verdict.WORSE: Cell("Worse", tone="bad"),
    Verdict.INDISTINGUISHABLE: Cell("No clear gap", tone="none"),
    Verdict.NOT_ASSESSED: Cell("Not assessed", tone="none"),
}


def _against_focus(results: Results, lineup: Lineup) -> Iterator[Line]:
    """Each other model minus the focus, whichever way the pair was recorded."""
    by_pair = {(each.model, each.reference): each.differences for each in results.comparisons}
    for entry, _ in lineup.main:
        if gaps := by_pair.get((entry.key, results.focus)):
            yield Line(entry.label, [gaps["log_loss"], gaps["auc"]], entry.colour)
        elif gaps := by_pair.get((results.focus, entry.key)):
            yield Line(
                entry.label, [gaps["log_loss"].negated(), gaps["auc"].negated()], entry.colour
            )


def _p(test: Significance) -> Cell:
    return cells.number(test.adjusted, numbers.p_value, test.reason)


def _gaps(comparison: Comparison, *names: str) -> dict[str, Cell]:
    return {
        METRICS[name].label: cells.metric(name, comparison.differences[name])
        for name in names
        if name in comparison.differences
    }


def _mcnemar(test: Discordance) -> Cell:
    if test.adjusted is None:
        return cells.absent(WHY_HIDDEN)
    counts = f"{test.only_model_correct:,} against {test.only_reference_correct:,}"
    return Cell(numbers.p_value(test.adjusted), {"": test.adjusted}, aside=counts, numeric=True)


def _mcnemars(comparison: Comparison) -> dict[str, Cell]:
    return {
        "McNemar, cases": _mcnemar(comparison.mcnemar_cases),
        "McNemar, all": _mcnemar(comparison.mcnemar_all),
    }


def parts(results: Results, lineup: Lineup) -> Iterator[Part]:
    origin = outcome_words(results).paired_intervals.format(resamples=results.assessed.resamples)
    if results.assessed.sites_held_out:
        origin = " over the held-out sites"
    if lines := list(_against_focus(results, lineup)):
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
    yield from _tables(results, lineup)
    yield Listing(
        "comparisons-in-full",
        "Every comparison, recalibrated outputs included, with each test's statistic",
        [cells.flat(each) for each in results.comparisons],
    )


def _tables(results: Results, lineup: Lineup) -> Iterator[ReportTable]:
    shown = [
        c for c in results.comparisons if results.is_main(c.model) and results.is_main(c.reference)
    ]
    by_site = results.assessed.sites_held_out
    auc_test = "p, AUC" if by_site else outcome_words(results).auc_test

    def pair(each: Comparison) -> dict[str, Cell | str]:
        return {"Model": lineup[each.model].cell, "Against": lineup[each.reference].cell}

    verdicts: list[Row] = [
        ({"Cohort": setting.title} if results.external else {})
        | pair(each)
        | {"Verdict": VERDICTS[each.verdict]}
        | _gaps(each, "log_loss")
        | {"p, loss": _p(each.loss_test)}
        | _gaps(each, "auc")
        | {auc_test: _p(each.delong)}
        for setting in study_settings(results)
        for each in setting.evidence.comparisons
        if results.is_main(each.model) and results.is_main(each.reference)
    ]
    yield ReportTable(
        "verdicts",
        "Differences between the models, and their paired tests",
        "Values are the model's figure less the other's. The verdict is "
        "from paired log loss (or the Brier score, where a risk of 0 or 1 was wrong) with Holm's "
        "correction for all of a cohort's comparisons; the p for the AUC has Bonferroni's. "
        "The intervals are not corrected, so one may exclude 0 beside “No clear gap”. "
        "That verdict does not show that two models are equal."
        + when(by_site, " Each test takes a held-out site as one observation."),
        verdicts,
        grouped=bool(results.external),
        folded=True,
    )
    rows: list[Row] = [
        pair(each)
        | _gaps(each, "c_index", "brier", "f1", "mcc")
        | ({} if by_site else _mcnemars(each))
        for each in shown
    ]
    mcnemar = (
        " McNemar's p, with Bonferroni's correction, is followed by the rows that only the model "
        "decided rightly, against those that only the other did. On cases it compares "
        "sensitivity, and on all rows accuracy."
    )
    yield ReportTable(
        "other-differences",
        "Differences in Brier score" + when(not by_site, " and at the threshold"),
        "The model's figure less the other's." + when(not by_site, mcnemar),
        rows,
        folded=True,
    )
