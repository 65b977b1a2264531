"""The scores' columns as a person reads them: each one's heading, meaning and words."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from math import ceil
from typing import Any, Literal, final

import pandas as pd

from posterisk.core.wording import when
from posterisk.scoring.describing import statements
from posterisk.scoring.describing.timeline import timeline_of
from posterisk.scoring.output.naming import ROW
from posterisk.scoring.scores import Scorer
from posterisk.scoring.wording import percent_beside, percent_of_risk, threshold_percent

DECISION = "decision"
GUIDE = "About these scores"  # the name of a sheet
CellKind = Literal["text", "remark", "count", "risk", "share", "points"]
_ZONES = {
    "confident-low": "Low risk",
    "confident-high": "High risk",
    "uncertain": "High SD",
    "intermediate": "Intermediate",
}


@final
@dataclass(frozen=True)
class ReadableColumn:
    name: str  # in the CSV
    heading: str
    meaning: str  # empty if an earlier column's covers it
    kind: CellKind = "text"
    words: Mapping[str, str] = field(default_factory=dict)  # in place of the CSV's
    is_main: bool = False
    as_percent: Callable[[float], str] = percent_of_risk
    worked_out: Callable[[pd.DataFrame], list[Any]] | None = None  # if the CSV lacks it

    def cells(self, scores: pd.DataFrame) -> list[Any]:
        """A change in risk is in percentage points."""
        if self.worked_out:
            return self.worked_out(scores)
        cells = (scores[self.name] * 100 if self.kind == "points" else scores[self.name]).tolist()
        return [self.words.get(cell, cell) for cell in cells] if self.words else cells

    def text(self, cell: Any) -> str:
        if cell != cell:
            return ""
        if self.kind == "points":
            return f"{cell:+.1f}"
        return f"{self.as_percent(cell)}%" if self.kind in ("risk", "share") else str(cell)


def readable_columns(model: Scorer, scores: pd.DataFrame) -> list[ReadableColumn]:
    """Those that the model can fill, in the order of reading. The variances are left out."""
    names = [str(name) for name in scores]
    own = names[: names.index("risk")]
    topics = (_risks, _decisions, _arms, _remarks, _explanations)
    described = (each for topic in topics for each in topic(model))
    kept = [each for each in described if each.name in names[len(own) :]]
    if names[-1] != ROW:
        return [*map(_own, own), *kept]
    meaning = "The patient's place in the file that was scored, where 1 is the first patient."
    return [ReadableColumn(ROW, "Position in the file", meaning, "count", is_main=True), *kept]


def _own(name: str) -> ReadableColumn:
    return ReadableColumn(name, name, "From the file that was scored.", is_main=True)


def _risks(model: Scorer) -> Iterator[ReadableColumn]:
    timeline = timeline_of(model)
    by = f" by {timeline.at(model.horizon).label}{timeline.origin}" if timeline else ""
    event = timeline.event if timeline else model.schema.outcome.in_words
    if arms := list(statements.arm_names(model).values()):
        by += f" with {arms[0]} (control)"
    meaning = f"The chance of {event}{by}, among patients with these values."
    meaning += when(model.profile.limits, " It is empty if a value that it needs is missing.")
    yield ReadableColumn(
        "risk",
        f"Risk{by}",
        f"{meaning} {statements.why_no_interval(model) or ''}".strip(),
        "risk",
        is_main=True,
        as_percent=lambda risk: percent_beside(risk, model.threshold),
    )
    if not statements.why_no_interval(model):
        meaning = (
            "With the upper limit, the risk's 95% interval. It leaves out the choice of model, and "
            "any difference between your patients and those that it learned from."
        )
        yield ReadableColumn("low", "Lower 95% limit", meaning, "risk", is_main=True)
        yield ReadableColumn("high", "Upper 95% limit", "", "risk", is_main=True)
    if timeline and timeline.competing:
        meaning = f"The chance that {timeline.competing} comes first{by}."
        yield ReadableColumn("competing_risk", f"Competing risk{by}", meaning, "risk")


def _decisions(model: Scorer) -> Iterator[ReadableColumn]:
    about = model.about
    if about.lacks_threshold:
        return
    line = f"{threshold_percent(model.threshold)}% "
    line += "event rate" if about.threshold_stands_in else "threshold"
    sides = {"positive": "At or above", "negative": "Below"}
    words = {"positive": "Positive", "negative": "Negative"}
    if about.threshold_stands_in:
        words = {code: f"{side} the event rate" for code, side in sides.items()}
    meaning = (
        f"“{words['positive']}” is a risk at or above the {line}, and “{words['negative']}” is one "
        "below it. “Uncertain” is no order to refer or to treat. The model leaves the decision to "
        f"a clinician when {statements.when_uncertain(model)}."
    )
    # The scores' sheet may be read or printed alone, so it carries the warning.
    is_safe = about.is_fit_to_use and not (about.threshold_stands_in or model.simulated)
    is_safe &= model.horizon in (None, *model.schema.outcome.horizons[:1])
    heading = "Decision" + when(not is_safe, f" (first read “{GUIDE}”)")
    yield ReadableColumn(
        DECISION, heading, meaning, words=words | {"refer": "Uncertain"}, is_main=True
    )
    meaning = "Where the risk lies, even if the decision is uncertain."
    yield ReadableColumn("decision_if_forced", f"Side of the {line}", meaning, words=sides)
    if model.posterior.draws > 1:
        meaning = "The share of the patient's plausible risks that are at or above it."
        yield ReadableColumn(
            "p_above_threshold", f"Chance of reaching the {line}", meaning, "share"
        )
    meaning = "The patient's zone, from the risk and its standard deviation (SD)."
    yield ReadableColumn("zone", "Zone", meaning, words=_ZONES)


def _arms(model: Scorer) -> Iterator[ReadableColumn]:
    for level, name in list(statements.arm_names(model).items())[1:]:
        yield ReadableColumn(
            f"risk:{level}", f"Risk with {name}", "The same risk, in this arm.", "risk"
        )
        benefit = f"benefit:{level}"
        meaning = (
            "By how many percentage points this arm lowers the control's risk. Below zero, it "
            f"raises it. {statements.benefit_limits(model)}"
        )
        yield ReadableColumn(
            benefit, f"Benefit of {name}, in points", meaning, "points", is_main=True
        )
        if statements.why_no_interval(model):
            continue
        low, high = f"benefit_low:{level}", f"benefit_high:{level}"
        meaning = "With the upper limit, the benefit's 95% interval."
        yield ReadableColumn(
            low, f"Benefit of {name}: lower limit", meaning, "points", is_main=True
        )
        yield ReadableColumn(high, f"Benefit of {name}: upper limit", "", "points", is_main=True)
        meaning = (
            "How many such patients must be treated to spare one the outcome. It is given only if "
            "the whole interval shows a benefit. Otherwise harm is plausible, or is likely if the "
            "whole interval shows it."
        )
        needed = partial(_numbers_needed, [benefit, low, high])
        heading = f"Number needed to treat with {name}"
        yield ReadableColumn(benefit, heading, meaning, "count", is_main=True, worked_out=needed)


def _numbers_needed(names: list[str], scores: pd.DataFrame) -> list[int | str]:
    return [
        ceil(1 / benefit)
        if min(low, benefit) > 0
        else f"Harm is {'likely' if high < 0 else 'plausible'}"
        for benefit, low, high in scores[names].itertuples(index=False)
    ]


def _remarks(model: Scorer) -> Iterator[ReadableColumn]:
    meaning = "Values that are missing or could not be read"
    meaning += when(not model.profile.limits, ", or are unlike those that the model learned from")
    meaning += ". Check them before you use this row."
    yield ReadableColumn("flags", "Values to check", meaning, "remark", is_main=True)
    if model.joint:
        meaning = "For an uncertain patient, the unknown value most likely to settle the decision."
        labels = {each.name: each.label or each.name for each in model.schema.predictors}
        yield ReadableColumn("measure_next", "Measure next", meaning, words=labels)
    if not model.profile.limits or model.schema.has_visits:
        meaning = "Values a little outside the range that was seen"
        meaning += when(model.schema.has_visits, ", or taken from an earlier visit")
        yield ReadableColumn("notes", "Notes", f"{meaning}. They change no decision.", "remark")


def _explanations(model: Scorer) -> Iterator[ReadableColumn]:
    meaning = (
        "The risk of a typical mix of patients. Each later column says by how many percentage "
        "points a predictor moves this patient's risk from it (its Shapley value)"
        + when(not statements.why_no_interval(model), ", with 95% limits")
        + ". They describe the model, not what changing a value would do to the patient."
    )
    yield ReadableColumn("baseline", "Baseline risk", meaning, "risk")
    parts = {"shap": "points"}
    if not statements.why_no_interval(model):
        parts |= {"shap_low": "lower limit", "shap_high": "upper limit"}
    for each in model.schema.predictors:
        name = (each.label or each.name) + when(each.is_treatment, " (not its effect)")
        for prefix, part in parts.items():
            yield ReadableColumn(f"{prefix}:{each.name}", f"{name}: {part}", "", "points")
