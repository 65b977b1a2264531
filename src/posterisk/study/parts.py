"""The parts of the results: what a development, a validation or an evaluation adds to the evidence.

A run has exactly one of those three, and a replication adds a fourth to a development.
"""

from typing import Annotated, ClassVar, Literal, Self, final

from posterisk.cohort.mapping.rows import MappingUsed
from posterisk.core.counts import Count, Disclosure, Shown, rounded_rate
from posterisk.core.records import Record
from posterisk.core.wording import spelt, when
from posterisk.evidence.explanations import Explanations
from posterisk.evidence.presentation.card import Card
from posterisk.evidence.presentation.equation import Equation
from posterisk.evidence.shortening import Shortening
from posterisk.evidence.stability import Instability, SeedStability
from posterisk.evidence.validation.case_mix import CaseMix
from posterisk.evidence.validation.monitoring import Monitoring
from posterisk.evidence.validation.update import Update
from posterisk.evidence.verdicts.stages import Origin
from posterisk.evidence.visit_gains import VisitGains
from posterisk.models.diagnostics import Diagnostics
from posterisk.scoring.about import Published
from posterisk.scoring.missing.unknown import Blanks
from posterisk.study.jobs.results import Choices, Timing
from posterisk.study.planning.plan import Plan

Reproduction = Literal["reproduced", "not-reproduced", "not-assessed", "by-construction"]


@final
class SplitSize(Record):
    """The size of one split. Repeats and folds count from 1."""

    repeat: Shown
    fold: Shown
    site: str | None
    training_rows: Count
    training_events: Count
    test_rows: Count
    test_events: Count

    def suppressed(self) -> Self:
        """Hide every size, since one fold's can be worked out from the others'."""
        sizes = ("training_rows", "training_events", "test_rows", "test_events")
        return self.model_copy(update=dict.fromkeys(sizes))


@final
class Fits(Record):
    """One model under one condition."""

    folds: tuple[Choices, ...]  # in the order of `Development.splits`
    final: Choices | None  # on all rows; only the saved model has one
    diagnostics: Diagnostics  # of the final fit if there is one, else of the first fold's
    same_as: str | None  # the key whose fit this one shares
    timing: Timing | None

    def suppressed(self) -> Self:
        if all(fold.thresholds == self.folds[0].thresholds for fold in self.folds):
            return self
        folds = tuple(
            f.model_copy(
                update={"thresholds": {k: rounded_rate(t) for k, t in f.thresholds.items()}}
            )
            for f in self.folds
        )
        return self.model_copy(update={"folds": folds})


@final
class Development(Record):
    """Models were fitted to the cohort, and judged on the rows that each fit had not seen."""

    origin: ClassVar[Origin] = "internal"

    plan: Annotated[Plan, Disclosure.SHOWN]  # without the cohort's folder or the test rows
    splits: tuple[SplitSize, ...]
    fits: dict[str, Fits]  # by raw key
    seeds: dict[str, SeedStability]
    instability: Instability | None
    shortening: Shortening | None
    visit_gains: VisitGains | None
    explanations: Explanations | None
    # The net benefit that the saved model loses to a finite cohort (EVPI).
    perfect_information: float | None
    equations: dict[str, Equation]  # by key, from fits on all rows
    cards: dict[str, Card]

    @property
    def how_tested(self) -> str:
        """The validation design, in words that can follow "tested"."""
        plan = self.plan
        repeats = when(plan.repeats > 1, f", repeated {plan.repeats} times")
        return {
            "cv": f"by {plan.folds}-fold cross-validation{repeats}",
            "holdout": "on held-out patients",
            "sites": f"by holding out each of {spelt(len(self.splits), 'site')} in turn",
        }[plan.design]

    @property
    def where_tested(self) -> str:
        """A phrase to open a sentence about performance, such as "in cross-validation"."""
        return {
            "cv": "in cross-validation",
            "holdout": "in the held-out patients",
            "sites": "across the held-out sites",
        }[self.plan.design]


@final
class Validation(Record):
    """A saved model was applied to the cohort as it was."""

    origin: ClassVar[Origin] = "external"
    how_tested: ClassVar[str] = "on this cohort, without refitting"
    where_tested: ClassVar[str] = "in this cohort"

    is_external: bool  # false if the model seems to have learned from these patients
    case_mix: CaseMix | None  # none for a model without a profile
    published: Published | None  # if the model is a published equation, or was updated from one
    was_updated: bool = False  # from that equation, before this run
    name: str | None  # of such a model
    mapping: MappingUsed
    blanks: Blanks | None  # how they were read; none for a model that cannot draw unknown values
    update: Update | None  # a finding says why, when there is none
    monitoring: Monitoring | None


@final
class Evaluation(Record):
    """The cohort's file held predictions that were made elsewhere."""

    origin: ClassVar[Origin] = "unknown"
    how_tested: ClassVar[str] = "as they were given"
    where_tested: ClassVar[str] = "in this cohort"

    columns: tuple[str, ...]  # of risks
    update: Update | None = None  # of the first, if one was asked for


@final
class SideBySide(Record):
    """One published figure or claim. Figures are written out, to the digits that were published."""

    study: str  # the name of the study that it comes from
    subject: str
    measure: str
    published: str
    reproduced: str  # or why it could not be had
    value: float | None = None  # the number behind `reproduced`
    rule: str  # what counts as agreement
    verdict: Reproduction
    note: str | None = None


@final
class Agreement(Record):
    paper: str
    source: str
    statement: str  # what agreement here does and does not show; it belongs on every output
    summary: str
    studies: tuple[str, ...]  # the first is this folder's; each other has a subfolder of its name
    figures: tuple[SideBySide, ...]
