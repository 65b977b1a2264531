"""What a time to event adds: incidence by risk group, and performance by other horizons."""

from collections.abc import Iterator, Sequence
from functools import partial

from posterisk.core import numbers
from posterisk.core.wording import duration, when
from posterisk.evidence.horizons import BY_HORIZON
from posterisk.evidence.risk_groups import RiskGroup
from posterisk.report import cells
from posterisk.report.charts.incidence import incidence
from posterisk.report.document import Chart, Listing, Part, ReportTable, Row
from posterisk.report.lineup import Lineup
from posterisk.report.subject import by_horizon, outcome_words, pooling_note
from posterisk.stats.metrics import METRICS
from posterisk.study.results import Results

_FEW_TIMES = (
    " To hide small counts, straight lines join a few times. One that stops short of the horizon "
    "cannot be compared with its diamond."
)


def incidence_chart(
    name: str, title: str, groups: Sequence[RiskGroup], results: Results, note: str = ""
) -> Chart:
    words = outcome_words(results)
    return Chart(
        name,
        title,
        f"{words.estimator} curves for quarters of the patients, by their predicted risk"
        f"{by_horizon(results)}. Curves that lie far apart show good ranking, and one that ends at "
        "its diamond shows right risks." + when(results.small_counts_hidden, _FEW_TIMES) + note,
        partial(
            incidence,
            groups,
            results.outcome.horizons[0],
            "Time" + when(words.time_unit, f" ({words.time_unit})"),
            steps=not results.small_counts_hidden,
        ),
    )


def parts(results: Results, lineup: Lineup) -> Iterator[Part]:
    (entry, model), words = lineup.focus, outcome_words(results)
    if not model.curves.incidence:
        return
    title = f"Risk over time, by predicted risk: {entry.label}"
    yield incidence_chart(
        "incidence", title, model.curves.incidence, results, pooling_note(results)
    )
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
        heading, risk = f"By {duration(each.horizon, unit)}", each.observed_risk
        if not each.models:
            yield {"Horizon": heading, "Model": "All", "AUC": cells.absent(risk.reason)}
            continue
        heading += f": observed risk {numbers.with_limits(risk, numbers.percent)}"
        for key, found in each.models.items():
            figures = {METRICS[name].label: cells.metric(name, found[name]) for name in BY_HORIZON}
            yield {"Horizon": heading, "Model": lineup[key].cell, **figures}
