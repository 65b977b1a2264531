"""The main figures of a run, read from its results.json as any release wrote it."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, final

from posterisk.cohort.schema import Outcome
from posterisk.core import numbers
from posterisk.core.estimates import Interval
from posterisk.core.findings import Status
from posterisk.core.records import Record
from posterisk.core.wording import counted, duration, when
from posterisk.models.keys import UPDATED, label_of
from posterisk.stats.metrics import METRICS

_OF_RISKS = {
    "auc": "How often a patient with the event gets the higher risk of a pair. 0.5 is chance.",
    "calibration_slope": "1 is ideal. Under 1, the risks are too extreme.",
    "oe_ratio": "Observed over expected events. Under 1, the risks are too high.",
}
_OF_DECISIONS = {
    "sensitivity": "The share of those with the event who reach the threshold.",
    "specificity": "The share of the others who stay under it.",
}


class Figure(NamedTuple):
    label: str
    value: str
    limits: str  # or why there is no value
    meaning: str


@final
class MainFigures(Record):
    model: str
    outcome: str
    cohort: str
    predictors: tuple[str, ...]
    sites_held_out: bool
    rows: dict[str, Figure]  # by metric


def main_figures(results: Mapping[str, Any]) -> MainFigures:
    model, cohort = results["models"][results["focus"]], results["cohort"]
    outcome = Outcome.model_validate(results["outcome"])
    by = "".join(f" by {duration(time, outcome.time_unit)}" for time in outcome.horizons[:1])
    patients, events = cohort.get("patients") or cohort["rows"], cohort["events"]
    size = counted(patients, "patient")
    size += when(cohort["rows"] > patients, f" in {cohort['rows']:,} rows")
    # The cohort's table also has an equation's own total, and what an update added to the model.
    own = results["focus"].removesuffix(UPDATED)
    others = (f"{own} score", f"{own} points", *(results.get("update") or {}).get("added", ()))
    predictors = (each for each in cohort["table"] if each["name"] not in others)
    concerns = {each["code"] for each in results["findings"] if each["status"] == Status.CONCERN}
    return MainFigures(
        model=results.get("name") or label_of(results["focus"]),
        outcome=outcome.in_words + by,
        cohort=size if events is None else f"{size}, with {counted(events, 'event')}",
        predictors=tuple(each["label"] or each["name"] for each in predictors),
        sites_held_out=model.get("sites_held_out", False),
        rows=dict(_figures(model, is_chosen="threshold" not in concerns)),
    )


def _figures(model: Mapping[str, Any], *, is_chosen: bool) -> Iterator[tuple[str, Figure]]:
    """With held-out sites the report leads with means across them, so nothing is pooled here."""
    if model.get("sites_held_out"):
        for metric, meaning in _OF_RISKS.items():
            if across := model["across_sites"].get(metric):
                yield metric, _figure(metric, across["mean"], meaning)
        return
    for metric, meaning in _OF_RISKS.items():
        yield metric, _figure(metric, model[metric], meaning)
    threshold = numbers.level(model["threshold"])
    meaning = "The risk from which one would act."
    meaning = meaning if is_chosen else "It was not chosen for this purpose, so do not act on it."
    yield "threshold", Figure("Threshold", threshold, "", meaning)
    for metric, meaning in _OF_DECISIONS.items():
        yield metric, _figure(metric, model[metric], meaning)


def _figure(metric: str, stored: Mapping[str, Any], meaning: str) -> Figure:
    row = METRICS[metric]
    value = Interval(stored["estimate"], stored["low"], stored["high"])
    if value.estimate is None:
        return Figure(row.label, "–", stored.get("reason") or "Not estimable", meaning)
    return Figure(row.label, row.style(value.estimate), numbers.span(value, row.style), meaning)
