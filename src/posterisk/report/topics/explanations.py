"""Why the saved model gives the risks that it does."""

from collections.abc import Iterator
from functools import partial

from posterisk.core import numbers
from posterisk.core.wording import when
from posterisk.evidence.explanations import Explanations
from posterisk.report import cells
from posterisk.report.charts import shapley
from posterisk.report.charts.forest import Line, Scale, forest
from posterisk.report.document import Chart, Listing, Part, ReportTable
from posterisk.report.lineup import Lineup
from posterisk.report.subject import binned_note
from posterisk.study.parts import Development
from posterisk.study.results import Results

_MOST_PREDICTORS = 12


def parts(development: Development, results: Results, lineup: Lineup) -> Iterator[Part]:
    found = development.explanations
    if found is None:
        return
    entry, leading = lineup[found.key], found.importance[:_MOST_PREDICTORS]
    error = numbers.points(found.sampling_error)
    error = f"sampled, with a standard error of about {error} percentage points"
    yield (
        "A Shapley value is a predictor's share of the gap between a patient's risk and the "
        f"baseline of {numbers.percent(found.baseline)}. These are of the saved model "
        f"({entry.label}) for {found.patients:,} of its own patients, and are "
        f"{'exact' if found.exact else error}. They describe the model, not causes, and "
        "correlated predictors share their credit."
        + when(results.treatment, " The risk that they explain is that under control.")
    )
    every = len(found.importance)
    some = when(
        len(leading) < every, f" These are the leading {len(leading)} of {every} predictors."
    )
    lines = [Line(each.label, [each.mean_absolute], entry.colour) for each in leading]
    yield Chart(
        "importance-plot",
        "Which predictors matter most",
        "How far each moves a patient's risk on average, up or down, with 95% credible limits."
        + some,
        partial(forest, lines, [Scale("Mean absolute change in risk", 0, percent=True)]),
    )
    lanes = sum(len(shapley.swarm_rows(each)) for each in leading)
    hidden = any(each.beeswarm.hidden_cells for each in leading)
    yield Chart(
        "beeswarm",
        "Shapley values of the leading predictors",
        "Each dot is a patient, scattered within a bin. Right of the line, the predictor raised "
        "their risk."
        + when(some or lanes > shapley.MOST_SWARM_ROWS, " Only the leading rows are drawn.")
        + when(hidden, " Bins of under five patients are hidden."),
        partial(shapley.beeswarm, leading),
    )
    if found.map is not None:
        yield Chart(
            "leading-reasons",
            "The uncertainty map, by leading reason",
            "Each patient is marked by the predictor that moves their risk most, which shows "
            "what drives high risks and what lies behind doubtful ones." + binned_note(found.map),
            partial(shapley.leading_reasons, found.map, found.example.threshold),
            folded=True,
        )
    yield Chart(
        "waterfall",
        "One made-up patient",
        f"“{found.example.sentence}” From the top, each bar adds one predictor's share, in "
        "percentage points; thin lines are its 95% interval, and the dotted line is the "
        "threshold. Scoring can explain real patients in the same way.",
        partial(shapley.waterfall, found, entry.colour),
        folded=True,
    )
    yield from _numbers(found)


def _numbers(found: Explanations) -> Iterator[Part]:
    yield ReportTable(
        "importance",
        "Every predictor's importance",
        "The mean absolute Shapley value, on the scale of risk, with its 95% posterior interval.",
        [
            {
                "Predictor": cells.predictor(each.predictor, each.label),
                "Importance": cells.estimate(each.mean_absolute, numbers.percent),
            }
            for each in found.importance
        ],
        folded=True,
    )
    steps = [{"step": "contribution", **cells.flat(each)} for each in found.example.contributions]
    yield Listing(
        "waterfall-steps", "The made-up patient", [{"step": "total", **cells.flat(found)}, *steps]
    )
    grids = [(each.predictor, each.beeswarm) for each in found.importance]
    yield Listing(
        "beeswarm-bins",
        "The bins of the beeswarm",
        [{"predictor": name, **row} for name, grid in grids for row in cells.bins(grid)],
    )
    if found.map is not None:
        yield Listing("leading-reason-bins", "The bins of the map", list(cells.bins(found.map)))
