"""Each model with and without the added columns, and the main one against existing scores."""

from collections.abc import Iterator
from functools import partial

from posterisk.core import numbers
from posterisk.core.wording import listed
from posterisk.evidence.contrasts import Contrast
from posterisk.evidence.scores import RANKING
from posterisk.report import cells
from posterisk.report.charts import curves
from posterisk.report.document import Chart, Part, ReportTable, Row
from posterisk.report.lineup import Lineup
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


def added(results: Results, lineup: Lineup) -> Iterator[Part]:
    if not (asked := [each for each in results.contrasts if each.topic == "added"]):
        return
    names = listed(label_of(results, column) for column in asked[0].columns)
    caption = (
        f"Each model with {names}, less the same model without, on the same folds. The main "
        "model's test was planned, and is not corrected; the others have Holm's correction. The "
        "test is cautious, so “No clear gap” does not show that nothing is added."
    )
    yield _differences("added-value", f"The value of {names}", caption, asked, results, lineup)
    yield from _decisions("added", asked, results, lineup)


def scores(results: Results, lineup: Lineup) -> Iterator[Part]:
    asked = [each for each in results.contrasts if each.topic == "score"]
    if ranking := [key for key, model in results.models.items() if model.ranks_only]:
        yield from _ranking(ranking, results, lineup)
    if not asked:
        return
    caption = (
        "The main model less each score. Verdicts are from the paired test of the AUC, with "
        "Bonferroni's correction."
        if ranking
        else "The main model less each score, which was turned into a risk within the same "
        "training rows, so that it loses nothing for being calibrated elsewhere. Verdicts are from "
        "paired log loss, with Holm's correction for the number of scores."
    )
    yield _differences(
        "against-scores", "Against the scores in use", caption, asked, results, lineup
    )
    yield from _decisions("score", asked, results, lineup)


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
    name: str, title: str, caption: str, asked: list[Contrast], results: Results, lineup: Lineup
) -> ReportTable:
    by_pair, rows = {(each.model, each.reference): each for each in results.comparisons}, []
    for each in asked:
        paired = by_pair[each.model, each.rival]
        test = paired.loss_test if each.crossings else paired.delong
        gaps = (n for n in ("log_loss", "auc", "net_benefit") if n in paired.differences)
        rows.append(
            {
                "Against": lineup[each.rival].cell,
                "Its AUC": cells.metric("auc", results.models[each.rival].headline("auc")),
                **{METRICS[n].label: cells.metric(n, paired.differences[n]) for n in gaps},
                "p": cells.number(test.adjusted, numbers.p_value, test.reason),
                "Verdict": VERDICTS[paired.verdict],
            }
        )
    return ReportTable(name, title, caption, rows)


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
