"""What a saved model says of itself to whoever uses it."""

from typing import Literal, final

from posterisk.core.estimates import Estimate
from posterisk.core.records import Record

Design = Literal["cv", "holdout", "sites", "update", "external"]


@final
class Validation(Record):
    """The model's figures on patients whom it had not learned from. A hidden count is None."""

    design: Design
    how: str  # to follow "Tested", such as "by holding out each of 4 sites in turn"
    patients: int | None
    events: int | None
    # With held-out sites, each is the mean across sites.
    auc: Estimate
    calibration_slope: Estimate
    oe_ratio: Estimate
    horizon: float | None = None  # the time that they are by
    concerns: int = 0  # in the report


@final
class About(Record):
    title: str | None = None
    population: str | None = None  # for whom the model is meant
    action: str | None = None  # what is done at or above the threshold
    sampling: str | None = None  # a sentence, if the risks are corrected to a population
    validation: Validation | None = None
    external: tuple[Validation, ...] = ()  # in later patients and other cohorts
