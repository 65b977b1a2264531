"""A randomised treatment: its average effect, and how the benefit varies, by the PATH statement."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from posterisk.core import numbers
from posterisk.core.estimates import Interval
from posterisk.core.wording import when
from posterisk.evidence.treatment.effects import ArmEffect, Comparison
from posterisk.evidence.treatment.modifiers import CLAIM_LEVEL
from posterisk.evidence.verdicts.treatment import CALIBRATED, VARIES, TrialVerdicts
from posterisk.report import cells
from posterisk.report.charts.benefit import benefit_by_quarter
from posterisk.report.document import Cell, Chart, Part, ReportTable, Row
from posterisk.report.lineup import Lineup
from posterisk.report.subject import by_horizon, event_of, level_of, outcome_words
from posterisk.study.results import Results

_RATIOS = {"binary": "odds ratio", "timed": "hazard ratio"}


def names_of(results: Results) -> TrialVerdicts:
    return TrialVerdicts(results.treatment, results.words, results.focus)


def first_effect(results: Results) -> ArmEffect:
    """For the column, the control and the model, which all arms share."""
    return next(iter(results.treatment.values()))


def ratio_name(results: Results) -> str:
    words = outcome_words(results)
    return when(words.competing, "cause-specific ") + _RATIOS[words.kind]


def parts(results: Results, lineup: Lineup) -> Iterator[Part]:
    if not results.treatment:
        return
    names, first = names_of(results), first_effect(results)
    control = names.arm(first.control)
    yield (
        f"A benefit is the risk of {event_of(results)}{by_horizon(results)} under {control} less "
        "that under another arm, in percentage points. It counts no side effect. Elsewhere in this "
        "report each patient's risk is that under their own arm, so the subgroups show how the "
        f"model does under {control}, which is the risk that scoring gives."
    )
    yield _averages(results, lineup)
    yield (
        "Benefit differs with baseline risk even if the relative effect is the same for everyone. "
        f"{results.verdict[VARIES].detail} The p value is corrected for the number of tests, and "
        f"variation is claimed only below {CLAIM_LEVEL:g}."
    )
    unseen = when(results.development, " Each patient's prediction is from a fit without them.")
    by_risk = {names.arm(arm): each.by_risk for arm, each in results.treatment.items()}
    yield _groups(
        "benefit-by-risk",
        "Benefit by baseline risk",
        f"Quarters of the predicted risk under {control}.{unseen}",
        by_risk,
        results,
    )
    yield from _modifiers(results)
    yield results.verdict[CALIBRATED].detail
    by_benefit = {names.arm(arm): each.by_benefit for arm, each in results.treatment.items()}
    yield Chart(
        "benefit-plot",
        "Predicted and observed benefit",
        f"Each dot is the difference between {control} and the arm in a quarter of their patients, "
        f"with its 95% confidence interval. The line is the model's prediction.{unseen}",
        partial(benefit_by_quarter, by_risk, by_benefit, lineup[first.model].colour),
    )
    yield _groups(
        "benefit-calibration",
        "Predicted and observed benefit, in figures",
        f"Quarters of the predicted benefit.{unseen}",
        by_benefit,
        results,
    )


def _observed(group: Comparison, results: Results) -> dict[str, Cell]:
    ratio = ratio_name(results).capitalize()
    return {
        "Observed benefit": cells.estimate(group.benefit, numbers.points),
        ratio: cells.estimate(group.ratio, numbers.two),
    }


def _averages(results: Results, lineup: Lineup) -> ReportTable:
    names, first = names_of(results), first_effect(results)
    rows: list[Row] = [
        {
            "Arm": f"{names.arm(first.control)} (control)",
            "Patients": cells.count(first.crude.control_patients),
            "Observed risk": cells.estimate(first.crude.control_risk, numbers.percent),
        }
    ]
    rows += [
        {
            "Arm": names.arm(arm),
            "Patients": cells.count(each.crude.patients),
            "Observed risk": cells.estimate(each.crude.risk, numbers.percent),
            **_observed(each.crude, results),
            "The model's average benefit": cells.estimate(each.average_benefit, numbers.points),
        }
        for arm, each in results.treatment.items()
    ]
    caption = (
        "Benefits are in percentage points. The observed figures are unadjusted, with 95% "
        f"confidence intervals. The model's ({lineup[first.model].label}) is its mean over all the "
        "patients, with a 95% credible interval."
    )
    return ReportTable("average-benefit", "The average effect of treatment", caption, rows)


def _groups(
    name: str,
    title: str,
    caption: str,
    by_arm: Mapping[str, Sequence[Comparison]],
    results: Results,
    column: str | None = None,
) -> ReportTable:
    rows: list[Row] = [
        {
            "Arm": arm,
            "Group": level_of(results, column, group.level),
            "Control's risk": _risk(group.control_risk, group.control_patients),
            "Arm's risk": _risk(group.risk, group.patients),
            "Predicted benefit": cells.number(group.predicted, numbers.points),
            **_observed(group, results),
        }
        for arm, groups in by_arm.items()
        for group in groups
    ]
    caption += " Risks are those observed, and benefits are in percentage points."
    return ReportTable(name, title, caption, rows, grouped=True)


def _risk(risk: Interval, patients: int | None) -> Cell:
    cell = cells.number(risk.estimate, numbers.percent, risk.reason)
    aside = when(patients, f"of {patients or 0:,}")
    return replace(cell, values={**cell.values, "patients": patients}, aside=aside)


def _modifiers(results: Results) -> Iterator[ReportTable]:
    names = names_of(results)
    by_column: dict[str | None, dict[str, ArmEffect]] = {}
    for arm, each in results.treatment.items():
        if each.by_modifier:
            by_column.setdefault(each.variation.modifier, {})[arm] = each
    for number, (column, own) in enumerate(by_column.items(), start=1):
        yield _groups(
            "benefit-by-modifier" + when(number > 1, f"-{number}"),
            f"Benefit by {names.modifier(next(iter(own.values())))}",
            "It was the strongest of many candidates, so its differences are probably overstated. "
            "A number is cut into quarters.",
            {names.arm(arm): each.by_modifier for arm, each in own.items()},
            results,
            column,
        )


def benefit_sentence(results: Results) -> str:
    """The trial's result and the model's estimate of it, for an abstract."""
    names = names_of(results)
    if not (observed := names.benefits(lambda each: each.crude.benefit)):
        return average_sentence(results)
    return (
        f"Against {names.arm(first_effect(results).control)}, the observed benefit in percentage "
        f"points was {observed}, and the model's average was "
        f"{names.benefits(lambda each: each.average_benefit)}."
    )


def average_sentence(results: Results) -> str:
    """The model's estimate of the trial's result, for a paper."""
    if not results.treatment:
        return ""
    names = names_of(results)
    benefits = names.benefits(lambda each: each.average_benefit)
    return (
        f"Against {names.arm(first_effect(results).control)}, the model's average benefit, in "
        f"percentage points with 95% credible intervals, was {benefits}."
    )
