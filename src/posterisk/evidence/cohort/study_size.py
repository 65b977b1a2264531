"""Riley's minimum sample size for a planned study, with a sentence for its protocol."""

from math import ceil, expm1
from typing import Annotated, Literal, Self, final

from pydantic import Field, model_validator

from posterisk.cohort.columns.names import unit_of_time
from posterisk.core import numbers
from posterisk.core.counts import Disclosure, Shown
from posterisk.core.errors import PosteriskError
from posterisk.core.phrases import phrase
from posterisk.core.records import Message, Probability, Record
from posterisk.core.wording import counted, duration, listed, when
from posterisk.stats.sample_size import DevelopmentSize, development_size, validation_criteria
from posterisk.stats.survival.sample_size import (
    FollowUpSize,
    censoring_inflation,
    follow_up_size,
    r2_of_concordance,
)

Positive = Annotated[float, Field(ge=1e-9, le=1e9)]


@final
class Expectations(Record):
    """The assumptions. With a horizon, `event_rate` is the events per unit of follow-up time."""

    event_rate: Positive
    parameters: Annotated[Shown, Field(ge=1, le=100_000)] | None = None  # none to validate
    auc: Annotated[float, Field(ge=0.501, le=0.999)] | None = None
    r2: Probability | None = None
    horizon: Positive | None = None
    follow_up: Positive | None = None
    time_unit: str | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        followed = self.event_rate * (self.follow_up or 0)
        for wrong, message in (
            (self.auc and self.r2, "Give {auc} or {r2}, not both."),
            (self.r2 and not self.parameters, "{r2} is for development. Give {parameters} too."),
            (
                (self.horizon is None) != (self.follow_up is None),
                "A time to event needs both {horizon} and the mean {follow_up}.",
            ),
            (
                not self.horizon and self.event_rate >= 1,
                "{event_rate} is a share of the patients, so 15% is 0.15.",
            ),
            (
                followed > 1 or self.event_rate * (self.horizon or 0) > 10,
                "With {horizon}, {event_rate} is the events in one unit of follow-up time, and "
                "this rate leaves nobody event-free. Give it in the unit of {follow_up}.",
            ),
            (
                (self.horizon or 0) > 5 * (self.follow_up or 0),
                "Hardly anyone would be followed as far as {horizon}. Choose an earlier one.",
            ),
        ):
            if wrong:
                raise ValueError(phrase(message))
        return self

    @property
    def risk(self) -> float:
        return -expm1(-self.event_rate * self.horizon) if self.horizon else self.event_rate


@final
class StudySize(Record):
    purpose: Literal["development", "validation"]
    patients: Shown  # the largest of the criteria
    events: Shown
    criteria: Annotated[dict[str, int], Disclosure.SHOWN]  # the patients that each aim needs
    cox_snell_r2: float | None = None
    protocol: str
    note: Message
    # The note without its pointers to another purpose or kind of outcome, which the app asks for.
    caveat: Annotated[Message, Field(exclude=True)]


def study_size(expected: Expectations) -> StudySize:
    return (
        _to_develop(expected, expected.parameters)
        if expected.parameters
        else _to_validate(expected)
    )


def _to_develop(expected: Expectations, parameters: int) -> StudySize:
    size = _riley(expected, parameters)
    criteria = {
        "shrinkage of at most 10%": size.for_shrinkage,
        "optimism of at most 0.05 in Nagelkerke's R²": size.for_optimism,
    }
    note = "The criteria were made for regression, so for a network they are a floor."
    if isinstance(size, DevelopmentSize):
        criteria["the overall risk within 5 percentage points"] = size.for_overall_risk
    else:
        limits = numbers.span(size.overall_risk, numbers.percent)
        note += f" The overall risk would have a 95% interval of {limits}."
    source = f" (from an AUC of {expected.auc:g})" if expected.auc else " (15% of its maximum)"
    strength = (
        f"a Cox-Snell R² of {numbers.fixed(size.cox_snell_r2)}{when(not expected.r2, source)}"
    )
    assumed = [counted(parameters, "candidate parameter"), strength]
    found = _with_protocol("development", expected, criteria, assumed, note, note)
    return found.model_copy(update={"cox_snell_r2": size.cox_snell_r2})


def _riley(expected: Expectations, parameters: int) -> DevelopmentSize | FollowUpSize:
    rate, r2, auc = expected.event_rate, expected.r2, expected.auc

    def size(r2: float | None) -> DevelopmentSize | FollowUpSize:
        if expected.horizon and expected.follow_up:
            return follow_up_size(parameters, rate, expected.follow_up, expected.horizon, r2)
        return development_size(parameters, rate, r2, auc=auc)

    if auc and expected.follow_up:
        r2 = r2_of_concordance(auc, rate * expected.follow_up)
    # Beyond 0.9 the formula for shrinkage has no solution.
    if r2 and r2 >= (most := min(0.9, size(None).max_cox_snell_r2)):
        said = (
            "At this event rate Cox-Snell's R² is below {:.3f}. Give a smaller {r2} or {auc}; "
            "Nagelkerke's R² is a different and larger number."
        )
        raise PosteriskError(phrase(said, most))
    return size(r2)


def _to_validate(expected: Expectations) -> StudySize:
    size, factor = validation_criteria(expected.risk, auc=expected.auc), 1.0
    assumed = ["a calibrated model" + when(expected.auc, f" with an AUC of {expected.auc}")]
    about_auc = "Give {auc} too: the slope usually needs the most patients. "
    caveat = phrase(when(not expected.auc, about_auc))
    note = phrase("{}To develop a model, give {parameters}.", caveat)
    if expected.horizon and expected.follow_up:
        factor = censoring_inflation(expected.event_rate, expected.follow_up, expected.horizon)
        assumed.append(f"steady censoring, which multiplies the size by {numbers.two(factor)}")
        if expected.auc:
            approximate = "Under heavy censoring, the slope and the AUC can need more than this. "
            caveat, note = phrase(approximate), phrase("{}{}", approximate, note)
        said = "If all reach the horizon, leave it out, and give their risk as {event_rate}. {}"
        note = phrase(said, note)
    aims = {
        "a 95% interval 0.2 wide for the O:E ratio": size.for_oe_ratio,
        "one 0.2 wide for the calibration slope": size.for_slope,
        "one 0.1 wide for the AUC": size.for_auc,
    }
    criteria = {aim: ceil(patients * factor) for aim, patients in aims.items() if patients}
    return _with_protocol("validation", expected, criteria, assumed, note, caveat)


def _with_protocol(
    purpose: Literal["development", "validation"],
    expected: Expectations,
    criteria: dict[str, int],
    assumed: list[str],
    note: str,
    caveat: str,
) -> StudySize:
    patients, unit = max(criteria.values()), unit_of_time(expected.time_unit) or expected.time_unit
    events = ceil(round(patients * expected.event_rate * (expected.follow_up or 1), 6))
    rates = [f"an event rate of {numbers.level(expected.risk)}"]
    if expected.horizon and expected.follow_up:
        exposure = f"patient-{unit.removesuffix('s')}" if unit else "unit of follow-up time"
        rates = [
            f"{expected.event_rate:g} events per {exposure} (a risk of "
            f"{numbers.level(expected.risk)} by {duration(expected.horizon, unit)})",
            f"a mean follow-up of {duration(expected.follow_up, unit)}",
        ]
    protocol = (
        f"By the criteria of Riley and colleagues, {purpose} needs at least {patients:,} patients "
        f"({events:,} events), for {listed(criteria)}. This assumes {listed([*rates, *assumed])}."
    )
    return StudySize(
        purpose=purpose,
        patients=patients,
        events=events,
        criteria=criteria,
        protocol=protocol,
        note=note,
        caveat=caveat,
    )
