"""A study's models in later patients and external cohorts, beside their internal validation."""

from collections.abc import Iterator
from functools import partial

from posterisk.core import numbers
from posterisk.core.wording import when
from posterisk.evidence.assess import Evidence
from posterisk.evidence.validation.external import External
from posterisk.report import cells
from posterisk.report.charts import calibration
from posterisk.report.charts.forest import Line, Scale, forest
from posterisk.report.charts.scales import is_rare
from posterisk.report.document import Chart, Listing, Part, ReportTable, Row, paged
from posterisk.report.lineup import Lineup
from posterisk.report.subject import event_rate
from posterisk.report.topics.validation import case_mix_table
from posterisk.stats.metrics import METRICS
from posterisk.study.results import Results

HEADLINE = {
    "auc": Scale("AUC"),
    "oe_ratio": Scale("O:E", 1, log=True),
    "calibration_slope": Scale("Calibration slope", 1),
}
_AT_THE_THRESHOLD = ("sensitivity", "specificity", "ppv", "npv", "net_benefit")


def title_of(name: str, there: External) -> str:
    return f"From {there.excluded.split_at} on" if there.is_later else f"External: {name}"


def parts(results: Results, lineup: Lineup) -> Iterator[Part]:
    key = results.saved_model
    if not results.external or key is None:
        return
    others = {title_of(name, there): there for name, there in results.external.items()}
    cohorts: dict[str, Evidence] = {"Development, held out": results, **others}
    entry, models = lineup[key], {title: each.models[key] for title, each in cohorts.items()}
    yield (
        f"The saved model ({entry.label}) was applied unchanged to each other cohort. So was every "
        "other model that could be saved, as fitted on all the development rows. The table of "
        "models has them all. Otherwise the rest of this report describes the development cohort."
    )
    yield ReportTable(
        "external-performance",
        "Development and validation side by side",
        "An AUC depends on the case mix too: a narrower one lowers it, though the risks be right."
        + when(results.assessed.sites_held_out, " Development's are means over held-out sites."),
        [
            {
                "Cohort": title,
                "Patients": cells.count(each.assessed.patients),
                "Events": cells.count(each.assessed.events),
                "Observed risk": cells.number(each.assessed.event_rate, numbers.percent),
                **{
                    METRICS[name].label: cells.metric(name, models[title].headline(name))
                    for name in (*HEADLINE, "brier")
                },
            }
            for title, each in cohorts.items()
        ],
    )
    lines = [
        Line(title, [model.headline(name) for name in HEADLINE], entry.colour)
        for title, model in models.items()
    ]
    yield Chart(
        "external-plot",
        "Discrimination and calibration in each cohort",
        "With 95% intervals. An O:E above 1 means risks that are too low, and a slope under 1 "
        "risks that are too extreme.",
        partial(forest, lines, list(HEADLINE.values())),
        folded=True,
    )
    yield from paged(
        "external-calibration",
        "Calibration in each cohort",
        "Where a curve is below the diagonal the risks are too high, and above it too low.",
        partial(calibration.smooth, root=is_rare(event_rate(results))),
        [(title, [(entry, model)]) for title, model in models.items()],
        columns=3,
    )
    yield ReportTable(
        "external-decisions",
        "Decisions in each cohort",
        f"At the saved model's threshold, {numbers.level([*models.values()][-1].threshold)}.",
        [
            {
                "Cohort": title,
                **cells.metrics(model, _AT_THE_THRESHOLD),
                "Treating all": cells.number(model.treat_all, numbers.four),
            }
            for title, model in models.items()
        ],
        folded=True,
    )
    yield from _cohort_tables(others, results)
    yield Listing(
        "external-measures",
        "Every measure in each other cohort, and in its sites and subgroups",
        [
            {"cohort": name, "key": key, "column": column, **cells.flat(group)}
            for name, there in results.external.items()
            for key, model in there.models.items()
            for column, groups in {"": [model], "site": model.sites, **model.subgroups}.items()
            for group in groups
        ],
    )


def _cohort_tables(others: dict[str, External], results: Results) -> Iterator[ReportTable]:
    rows: list[Row] = [
        {"Cohort": title, "Excluded": why, "Rows": cells.count(count)}
        for title, there in others.items()
        for why, count in there.excluded.by_reason.items()
    ]
    caption = "Each other cohort was read by the model's own rules."
    yield ReportTable("external-flow", "Rows that were left out", caption, rows, folded=True)
    for number, (title, there) in enumerate(others.items(), start=1):
        name = "case-mix" + when(number > 1, f"-{number}")
        yield case_mix_table(there.case_mix, results, name, f"The predictors. {title}")
