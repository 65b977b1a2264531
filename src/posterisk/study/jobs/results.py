"""What a job sends back."""

from dataclasses import dataclass
from typing import Annotated, Self, final

from posterisk.core.counts import Disclosure
from posterisk.core.findings import Finding
from posterisk.core.records import Floats, Record
from posterisk.evidence.explanations import Explanations
from posterisk.evidence.predictions import HeldOut
from posterisk.evidence.presentation.card import Card
from posterisk.evidence.presentation.equation import Equation
from posterisk.models.diagnostics import Diagnostics, Mixing
from posterisk.scoring.summary import Summary
from posterisk.study.planning.plan import Setting


@final
class Choices(Record):
    """What one fit decided from its training rows."""

    settings: Annotated[dict[str, Setting], Disclosure.SHOWN]
    predictors: tuple[str, ...] | None  # those that passed screening, if there was any
    thresholds: dict[str, float]  # by key
    recalibration: dict[str, tuple[float, float]]  # intercept and slope, by key
    mixing: Mixing | None

    def at_threshold(self, threshold: float | None) -> Self:
        """A threshold that the plan gives takes the place of the fit's own."""
        thresholds = {key: threshold or own for key, own in self.thresholds.items()}
        return self.model_copy(update={"thresholds": thresholds})


@final
class Timing(Record):
    """CPU seconds in the first fold, without compilation."""

    training: float
    scoring_one_patient: float
    scoring_per_thousand: float


@final
@dataclass(frozen=True)
class Failure:
    reason: str


@final
@dataclass(frozen=True)
class SizePath:
    order: tuple[str, ...]  # in which the search took the predictors
    risks: Floats  # (size, held-out row), from one predictor up


@final
@dataclass(frozen=True)
class FoldResult:
    choices: Choices
    findings: tuple[Finding, ...]
    diagnostics: Diagnostics
    timing: Timing | None
    held_out: dict[str, HeldOut]  # by key
    arm_risks: dict[str, Floats]  # by key, in a trial: the held-out risks, shaped (arm, row)


@final
@dataclass(frozen=True)
class Presentations:
    """The equations and points cards of the fits on all rows, and why any is absent, by key."""

    equations: dict[str, Equation]
    cards: dict[str, Card]
    findings: dict[str, Finding]


@final
@dataclass(frozen=True)
class FinalFit:
    choices: Choices
    findings: tuple[Finding, ...]
    diagnostics: Diagnostics
    model_file: bytes
    explanations: Explanations | None
    apparent: Summary | None  # of its own rows, for the optimism of bootstrap refits
    perfect_information: float | None  # its expected value, for a model with draws


@final
@dataclass(frozen=True)
class RefitRisks:
    risk: Floats
    threshold: float
