"""Each model with and without the added columns, and the main one against existing scores."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from posterisk.core import numbers
from posterisk.core.counts import WHY_HIDDEN
from posterisk.core.wording import listed, when
from posterisk.evidence.assess import Evidence
from posterisk.evidence.contrasts import MEASURES, Contrast, Topic
from posterisk.evidence.marker_association import MarkerAssociation, MarkerRatio
from posterisk.evidence.scores import RANKING
from posterisk.evidence.verdicts.contrasts import dispute
from posterisk.report import cells
from posterisk.report.charts import curves
from posterisk.report.document import Chart, Part, ReportTable, Row
from posterisk.report.lineup import Lineup
from posterisk.report.settings import study_settings
from posterisk.report.subject import (
    event_rate,
    label_of,
    level_of,
    pooling_note,
    weights_note,
)
from posterisk.report.topics.comparisons import VERDICTS
from posterisk.stats.metrics import METRICS
from posterisk.study.results import Results

_BY_LOSS = (
    "The main model less the better form of each score. Verdicts are from paired log loss (or the "
    "Brier score, where a risk of 0 or 1 was wrong), with Holm's correction for the number of "
    "scores. Superiority also requires an AUC that is no lower."
)
_BY_AUC = (
    "The main model less each score. Nothing was fitted to a score, so a win takes the paired test "
    "of the AUC, with Bonferroni's correction, and against a risk a loss that is no higher."
)
_FEW_EVENTS = "With under five events a term, the ratio may be exaggerated and its p too small."
_OF_EACH_FORM = ("auc", "log_loss", "oe_ratio", "calibration_slope", "net_benefit")


def added(results: Results, lineup: Lineup) -> Iterator[Part]:
    asked = _asked(results, "added")
    if not asked:
        return
    names = listed(label_of(results, column) for column in asked[0].columns)
    caption = (
        f"Each model with {names}, less the same model without, in the same patients. The main "
        "model's test was planned, and is not corrected; the others have Holm's correction. The "
        "test is cautious, so “No clear gap” does not show that nothing is added."
    )
    yield _differences("added-value", f"The value of {names}", caption, "added", results, lineup)
    if results.association:
        yield association_table(results.association, names, results)
    yield from _decisions("added", asked, results, lineup)


def scores(results: Results, lineup: Lineup) -> Iterator[Part]:
    if ranking := [key for key, model in results.models.items() if model.ranks_only]:
        yield from _ranking(ranking, results, lineup)
    asked = _asked(results, "score")
    if not asked:
        return
    if any(each.crossings for each in asked):
        yield _forms(results, lineup)
    caption, title = _BY_LOSS if results.development else _BY_AUC, "Against the scores in use"
    yield _differences("against-scores", title, caption, "score", results, lineup)
    yield from _decisions("score", asked, results, lineup)


def _asked(evidence: Evidence, topic: Topic) -> list[Contrast]:
    return [each for each in evidence.contrasts if each.topic == topic]


def _by_cohort(results: Results) -> list[tuple[Row, Evidence]]:
    """Each cohort's evidence, with the cell that names it if there are several."""
    cohorts = study_settings(results)
    return [({"Cohort": each.title} if results.external else {}, each.evidence) for each in cohorts]


def association_table(own: MarkerAssociation, names: str, results: Results) -> ReportTable:
    def labels(columns: tuple[str, ...]) -> str:
        return listed((label_of(results, column) for column in columns), most=8)

    def rows_of(found: MarkerAssociation) -> Iterator[Row]:
        df = when(found.test, f"{found.test}, {found.df} df")
        tested: Row = {
            "Rows": cells.number(found.rows, numbers.whole, found.reason or WHY_HIDDEN),
            "Events": cells.number(found.events, numbers.whole, found.reason or WHY_HIDDEN),
            "p": replace(cells.number(found.p, numbers.p_value, found.reason), aside=df),
        }
        heading = f"Adjusted {own.ratio_name}"
        notes = [
            when(found.few_events, _FEW_EVENTS),
            when(found.left_out, f"It is not adjusted for {labels(found.left_out)}, for blanks."),
        ]
        note = " ".join(filter(None, notes)) or None
        for term in found.terms:
            ratio = cells.estimate(term.ratio, numbers.ratio_style(term.ratio))
            row: Row = {
                "Term": _term(term, results),
                heading: replace(ratio, note=ratio.note or note),
            }
            yield {**row, **tested} if len(found.terms) == 1 else row
        if len(found.terms) != 1:
            yield {"Term": "All together" if found.terms else names, **tested}

    rows = [
        {**cohort, **row}
        for cohort, evidence in _by_cohort(results)
        if evidence.association
        for row in rows_of(evidence.association)
    ]
    caption = (
        "This answers another question: whether there is an association given the other "
        "predictors, and not whether predictions improve out of sample. It is from one unpenalised "
        "regression in each cohort, in which each number has a straight effect"
        + when(own.logged, f", or its logarithm does ({labels(own.logged)})")
        + "."
        + when(
            own.imputations, f" Blanks in other predictors were imputed {own.imputations} times."
        )
    )
    title = f"The association of {names} with the outcome"
    return ReportTable("added-association", title, caption, rows, grouped=bool(results.external))


def _term(term: MarkerRatio, results: Results) -> str:
    if term.level is None:
        return f"{label_of(results, term.predictor, unit=True)}, {term.per}"
    levels = (level_of(results, term.predictor, str(each)) for each in (term.level, term.reference))
    return f"{label_of(results, term.predictor)}: {' vs '.join(levels)}"


def _forms(results: Results, lineup: Lineup) -> ReportTable:
    rows: list[Row] = [
        {
            **cohort,
            "Model": lineup[key].cell,
            **{
                METRICS[name].label: cells.metric(name, evidence.models[key].headline(name))
                for name in _OF_EACH_FORM
            },
        }
        for cohort, evidence in _by_cohort(results)
        for key in dict.fromkeys(
            key for each in _asked(evidence, "score") for key in (each.model, *each.forms)
        )
        if not evidence.models[key].ranks_only
    ]
    caption = "A risk is shown as it was given."
    if results.development:
        caption += (
            " Each score was also recalibrated in the rows that the model learned from, by a curve "
            "that keeps its order of patients, so that it loses nothing for having been calibrated "
            "elsewhere."
        )
    caption += when(
        results.assessed.sites_held_out, " Held-out sites are summarised by their mean."
    )
    title = "The model beside each score"
    return ReportTable("score-forms", title, caption, rows, grouped=bool(results.external))


def _ranking(keys: list[str], results: Results, lineup: Lineup) -> Iterator[Part]:
    scored = [*lineup, *((lineup[k], results.models[k]) for k in keys if k != results.focus)]
    names = [name for name in RANKING if name in lineup.focus[1].metrics]
    yield ReportTable(
        "rankings",
        "Discrimination",
        "A score is no risk, so its calibration and net benefit cannot be judged here. A study "
        "recalibrates it, and judges those too.",
        [{"Model": entry.cell, **cells.metrics(model, names)} for entry, model in scored],
    )
    if any(model.curves.roc for _, model in scored):
        caption = "Nearer the top left corner is better; the diagonal is chance."
        draw = partial(curves.roc, {"": scored}, results.focus)
        yield Chart("roc-of-scores", "ROC curves", caption, draw)
    rows: list[Row] = [
        {
            "Model": entry.cell,
            "Group": f"{label_of(results, column)}: {level_of(results, column, group.level)}",
        }
        | cells.metrics(group, ["auc"])
        for entry, model in scored
        for column, groups in [(results.site or "", model.sites), *model.subgroups.items()]
        for group in groups
    ]
    yield ReportTable(
        "rankings-by-group", "Discrimination by group", "As above.", rows, folded=True
    )


def _differences(
    name: str, title: str, caption: str, topic: Topic, results: Results, lineup: Lineup
) -> ReportTable:
    rows = [
        {**cohort, **_difference(each, evidence, lineup)}
        for cohort, evidence in _by_cohort(results)
        for each in _asked(evidence, topic)
    ]
    return ReportTable(name, title, caption, rows, grouped=bool(results.external))


def _difference(asked: Contrast, evidence: Evidence, lineup: Lineup) -> Row:
    paired = evidence.comparison(asked)
    gaps = (name for name in (paired.loss, "auc", "net_benefit") if name in paired.differences)
    return {
        "Against": lineup[asked.rival].cell,
        "Its AUC": cells.metric("auc", evidence.models[asked.rival].headline("auc")),
        **{METRICS[name].label: cells.metric(name, paired.differences[name]) for name in gaps},
        "Tested on": MEASURES[asked.measure],
        "p": cells.number(asked.p, numbers.p_value, paired.loss_test.reason),
        "Verdict": replace(VERDICTS[asked.verdict], note=dispute(asked, evidence) or None),
    }


def _decisions(
    topic: str, asked: list[Contrast], results: Results, lineup: Lineup
) -> Iterator[Part]:
    main = [each for each in asked if each.model == results.focus]
    rows: list[Row] = [
        {
            "Against": lineup[each.rival].cell,
            "Cases up": cells.tally(moved.cases_up),
            "Cases down": cells.tally(moved.cases_down),
            "Controls up": cells.tally(moved.controls_up),
            "Controls down": cells.tally(moved.controls_down),
        }
        for each in main
        if (moved := each.crossings)
    ]
    if not rows:
        return
    yield ReportTable(
        f"{topic}-crossings",
        f"Who crosses the {numbers.level(lineup.focus[1].threshold)} threshold",
        "Up means positive by the main model alone, and down by its rival alone. Cases moving up "
        "and controls moving down are gains; net benefit weighs the four." + weights_note(results),
        rows,
    )
    shown = [lineup.focus, *((lineup[each.rival], results.models[each.rival]) for each in main)]
    yield Chart(
        f"{topic}-decision-curves",
        "Net benefit, side by side",
        "The higher curve gives the better decisions at that threshold." + pooling_note(results),
        partial(curves.decision_curves, {"": shown}, lineup.focus, event_rate(results)),
    )
