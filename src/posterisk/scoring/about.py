"""A saved model's description: its purpose, its validation and its study's conclusion."""

from typing import Literal, final

from posterisk.core.counts import Shown
from posterisk.core.estimates import Interval
from posterisk.core.finding_catalogue import DO_NOT_ACT
from posterisk.core.records import Record
from posterisk.core.wording import when

Design = Literal["cv", "holdout", "sites", "update", "external"]
Form = Literal["log_odds", "log_hazard_ratio", "points"]  # of an equation
Fitness = Literal["good", "doubt", "bad"]  # only "good" is fit to use
STANDS_IN = (
    "No threshold was given, so the study's event rate stands in for one. A risk above or below "
    "it is no reason to act or to hold back."
)


@final
class Validation(Record):
    """The model's figures on patients whom it had not learned from. A hidden count is None."""

    design: Design
    how: str  # to follow "Tested", such as "by holding out each of 4 sites in turn"
    patients: int | None
    events: int | None
    # With held-out sites, each is the mean across sites.
    auc: Interval
    calibration_slope: Interval
    oe_ratio: Interval
    horizon: float | None = None  # the time that they are by
    concerns: int = 0  # in the report


@final
class StudyConclusion(Record):
    """Whether the model is fit to use, in its report's words."""

    answer: str
    tone: Fitness
    detail: str
    do_not_act: bool = False  # it showed no clear benefit at its threshold

    @property
    def in_brief(self) -> str:
        return self.answer + when(self.do_not_act, f" {DO_NOT_ACT.words}.")

    @property
    def caution(self) -> str:
        return f"The study's conclusion: {self.in_brief}"


@final
class Published(Record):
    """The published equation that a model is, or was updated from."""

    source: str | None
    form: Form
    equation: str
    table: dict[float, float]  # the baseline survival by time, or the risk by total of points
    horizons: tuple[float, ...]  # the only times by which it gives a risk
    allows_for_competing_events: bool
    examples: Shown  # how many of its worked examples were checked


@final
class About(Record):
    title: str | None = None
    population: str | None = None  # for whom the model is meant
    action: str | None = None  # what is done at or above the threshold
    sampling: str | None = None  # a sentence, if the risks are corrected to a population
    published: Published | None = None
    validation: Validation | None = None
    external: tuple[Validation, ...] = ()  # in later patients and other cohorts
    # Files before version 3 record neither of these.
    conclusion: StudyConclusion | None = None
    threshold_stands_in: bool | None = None  # none was given, so it is the event rate
    may_be_sampled: bool | None = None  # its study left open whether cases were sampled

    @property
    def is_fit_to_use(self) -> bool:
        return self.conclusion is not None and self.conclusion.tone == "good"

    @property
    def is_updated_equation(self) -> bool:
        return bool(self.published and self.validation)

    @property
    def lacks_threshold(self) -> bool:
        """An equation may have none, and then not even an event rate to stand in."""
        return bool(self.threshold_stands_in and self.published and not self.validation)

    @property
    def caution(self) -> str:
        """What must be read beside any of the model's results. It holds no user's words."""
        if self.conclusion:
            return self.conclusion.caution
        if self.published:
            return (
                "This is a published equation, as it was typed. It has no interval, and it has "
                "not been tested here. Validate it in your own patients before you act on it."
            )
        return (
            "This model's file does not say whether its study found it fit to use, or whether "
            "anyone chose its threshold. Read the study's report before you act on it."
        )
