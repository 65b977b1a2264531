"""The table of models, and how well each ranks patients."""

from collections.abc import Iterator
from functools import partial

from posterisk.core import numbers
from posterisk.report import cells
from posterisk.report.charts import calibration, curves
from posterisk.report.document import Chart, Listing, Part, ReportTable, paged
from posterisk.report.lineup import Lineup, Scored, grouped
from posterisk.report.subject import censored_note, outcome_words, pooling_note
from posterisk.report.topics.model_table import model_table, ranked_rows
from posterisk.study.results import Results


def by_variant(models: list[Scored]) -> dict[str, list[Scored]]:
    """A panel for each way of rebalancing and recalibrating; a lone one needs no title."""
    groups = grouped(models, lambda entry: _capitalised(entry.variant) or "As fitted")
    return {"": models} if list(groups) == ["As fitted"] else groups


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def parts(results: Results, lineup: Lineup) -> Iterator[Part]:
    if (repeats := results.assessed.repeats) > 1:
        yield (
            f"Throughout, measures are means over {repeats} repeats of the cross-validation, "
            "while curves and confusion counts are of the first."
        )
    if results.small_counts_hidden:
        yield "To hide counts under five, bins are merged and curves have fewer points."
    yield model_table(results, lineup)
    yield ReportTable(
        "recalibrated-models",
        "The recalibrated outputs",
        "As in the table of models. Each recalibration was fitted inside the training rows.",
        ranked_rows([each for each in lineup if not results.is_main(each[0].key)]),
        folded=True,
    )
    if any(model.curves.roc for _, model in lineup):
        yield Chart(
            "roc",
            "ROC curves",
            "A curve nearer the top left corner separates cases from non-cases better, and the "
            "diagonal is chance." + pooling_note(results),
            partial(curves.roc, by_variant(lineup.main), results.focus),
        )
    yield from paged(
        "risk-distributions",
        "Risks by outcome",
        "Patients with the event are above the middle and the rest below, each as a share of "
        "their own group. The less they overlap, the better. The dotted line is the threshold; "
        "the scale is log-odds, and the end bars hold everything beyond them."
        + censored_note(results)
        + pooling_note(results),
        calibration.distributions,
        lineup.main,
        columns=lineup.columns,
        folded=True,
    )
    yield from _in_detail(results, lineup)
    yield from _listings(lineup)


def _in_detail(results: Results, lineup: Lineup) -> Iterator[Part]:
    yield ReportTable(
        "scores",
        "Discrimination and overall scores",
        "Average precision is the area under the precision-recall curve, and is the event rate "
        "by chance. The scaled Brier score is 0 for giving everyone the event rate, and 1 for "
        "perfect foresight." + outcome_words(results).concordance_note + pooling_note(results),
        [{"Model": entry.cell, **cells.topic(model, "scores")} for entry, model in lineup],
        folded=True,
    )
    yield ReportTable(
        "fold-means",
        "Means over the folds",
        "Each fold is judged apart, so rows scored by different fits are never ranked together.",
        [
            {
                "Model": entry.cell,
                "AUC": cells.estimate(model.fold_auc),
                "Accuracy": cells.estimate(model.fold_accuracy, numbers.percent),
            }
            for entry, model in lineup
            if model.fold_auc and model.fold_accuracy and len(model.folds) > 1
        ],
        folded=True,
    )


def _listings(lineup: Lineup) -> Iterator[Listing]:
    yield Listing(
        "folds",
        "Each model in each fold",
        [{"key": e.key, **cells.flat(fold)} for e, model in lineup for fold in model.folds],
    )
    yield Listing(
        "roc-points",
        "The points of the ROC curves",
        [
            {"key": entry.key, "false_positive_rate": x, "sensitivity": y}
            for entry, model in lineup
            if (roc := model.curves.roc)
            for x, y in zip(roc.false_positive_rate, roc.sensitivity, strict=True)
        ],
    )
    yield Listing(
        "risk-histograms",
        "Rows by risk and outcome",
        [
            {
                "key": entry.key,
                "bins": name,
                **dict(zip(("start", "stop", "events", "non_events"), row, strict=True)),
            }
            for entry, model in lineup
            for name, each in (
                ("even", model.curves.distribution),
                ("log-odds", model.curves.log_odds_distribution),
            )
            for row in zip(each.edges, each.edges[1:], each.events, each.non_events, strict=False)
        ],
    )
