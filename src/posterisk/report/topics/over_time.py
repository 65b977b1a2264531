"""What a time to event adds: incidence by risk group, and performance by other horizons."""

from collections.abc import Iterator, Sequence
from functools import partial

from matplotlib.figure import Figure

from posterisk.core import numbers
from posterisk.core.wording import listed, period, when
from posterisk.evidence.horizons import BY_HORIZON
from posterisk.evidence.risk_groups import RiskGroup
from posterisk.report import cells
from posterisk.report.charts.incidence import incidence
from posterisk.report.document import Chart, Listing, Part, ReportTable, Row
from posterisk.report.lineup import Lineup
from posterisk.report.settings import study_settings
from posterisk.report.subject import outcome_words, pooling_note, unit_of
from posterisk.stats.metrics import METRICS
from posterisk.study.results import Results

_FEW_TIMES = (
    " To hide small counts, straight lines join a few times. One that stops short of the horizon "
    "cannot be compared with its diamond."
)


def parts(results: Results, lineup: Lineup) -> Iterator[Part]:
    words = outcome_words(results)
    if not lineup.focus[1].curves.incidence:
        return
    yield from incidence_charts(results, lineup)
    yield ReportTable(
        "horizons",
        "By the other horizons",
        "Each model's risk by a horizon is judged against what happened by then."
        + when(results.assessed.sites_held_out, " Each figure is a mean over the held-out sites."),
        list(_by_horizon(results, lineup, words.time_unit)),
        grouped=True,
    )
    yield Listing(
        "horizons-in-full",
        "Every figure by the other horizons",
        [cells.flat(each) for each in results.horizons],
    )
    yield Listing(
        "incidence-points",
        "The points of every model's incidence curves",
        [
            {
                "key": entry.key,
                **cells.flat(group),
                "time": time,
                "incidence": risk,
            }
            for entry, model in lineup
            for group in model.curves.incidence
            for time, risk in zip(group.times, group.incidence, strict=True)
        ],
    )
    yield Listing(
        "numbers-at-risk",
        "Their numbers at risk",
        [
            {"key": entry.key, **cells.flat(group), "time": each.time, "at_risk": each.rows}
            for entry, model in lineup
            for group in model.curves.incidence
            for each in group.at_risk
        ],
    )


def _by_horizon(results: Results, lineup: Lineup, unit: str | None) -> Iterator[Row]:
    for each in results.horizons:
        heading, risk = f"By {period(each.horizon, unit)}", each.observed_risk
        if not each.models:
            yield {"Horizon": heading, "Model": "All", "AUC": cells.absent(risk.reason)}
            continue
        heading += f": observed risk {numbers.with_limits(risk, numbers.percent)}"
        for key, found in each.models.items():
            figures = {METRICS[name].label: cells.metric(name, found[name]) for name in BY_HORIZON}
            yield {"Horizon": heading, "Model": lineup[key].cell, **figures}


def incidence_charts(results: Results, lineup: Lineup) -> Iterator[Chart]:
    """Of each cohort's main model, with up to two cohorts in a figure."""
    words, settings = outcome_words(results), study_settings(results)
    cohorts = [(each.title, each.model.curves.incidence) for each in settings]
    cohorts = [(title, groups) for title, groups in cohorts if groups]
    names = listed(dict.fromkeys(lineup[each.evidence.focus].label for each in settings))
    caption = (
        f"{words.estimator} curves for about a quarter of the {unit_of(results)}s each, by their "
        "predicted "
        f"risk{words.by_horizon}. A curve that ends at its diamond shows calibrated risks."
        + words.incidence_note
        + when(results.small_counts_hidden, _FEW_TIMES)
        + pooling_note(results)
    )

    def draw(page: Sequence[tuple[str, Sequence[RiskGroup]]]) -> Figure:
        horizon, steps = results.outcome.horizons[0], not results.small_counts_hidden
        return incidence(dict(page), horizon, words.time_unit, steps=steps)

    for number, start in enumerate(range(0, len(cohorts), 2), start=1):
        name = "incidence" + when(number > 1, f"-{number}")
        title = f"Risk over time, by predicted risk: {names}"
        yield Chart(name, title, caption, partial(draw, cohorts[start : start + 2]))
