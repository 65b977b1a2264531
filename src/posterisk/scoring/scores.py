"""Patients' scores, as arrays and as the table that users get."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, final

import numpy as np
from numpy.typing import NDArray

from posterisk.cohort.arms import Arms, under_control
from posterisk.cohort.cohort import Patients, VisitsRead
from posterisk.cohort.eligibility import OUTSIDE, on_predictors, with_ineligible
from posterisk.cohort.schema import Schema
from posterisk.core.findings import Finding, Status
from posterisk.core.phrases import Counted, phrase
from posterisk.core.records import Bools, Floats
from posterisk.core.wording import listed, quoted
from posterisk.scoring.about import About
from posterisk.scoring.benefit import Benefits, benefits_of, by_arm
from posterisk.scoring.checks.familiarity import Familiarity, Flags, flagged
from posterisk.scoring.checks.signature import Signature
from posterisk.scoring.cohort_profile import CohortProfile, NoProfile
from posterisk.scoring.describing.notes import (
    conclusion_notes,
    eligibility_notes,
    horizon_notes,
    treatment_notes,
    visit_notes,
)
from posterisk.scoring.explaining.explanation import Explainer, Explanation
from posterisk.scoring.graph.posterior import FrozenPosterior
from posterisk.scoring.missing.joint import Joint
from posterisk.scoring.missing.measure_next import NextMeasurement, measure_next
from posterisk.scoring.missing.not_measured import IfUnknown, differing_if_unknown
from posterisk.scoring.missing.unknown import Blanks, Filled
from posterisk.scoring.referral import Referral
from posterisk.scoring.summary import Summary, summarise, why_no_limits
from posterisk.scoring.wording import percent_beside

if TYPE_CHECKING:
    import pandas as pd

# Ordinary batches have under 3% flagged.
_MOST_FLAGGED = 0.2
_FEWEST_FLAGGED = 5
_MOST_BLANKS_NAMED = 5


@final
@dataclass(frozen=True)
class Scores:
    summary: Summary
    referred: Bools
    unfamiliar: Bools
    rests_on_blanks: Bools  # referred only because the decision differs with blanks unknown
    flags: Flags
    zone: NDArray[np.str_] | None
    explanation: Explanation | None
    measure_next: Mapping[int, NextMeasurement]  # by row, for the undecided
    notes: Flags
    unscorable: Bools  # the rows whose figures rest on a guess, and are not given
    decides: bool  # whether the model has a threshold

    def columns(self, schema: Schema) -> dict[str, NDArray[Any] | None]:
        """The output's columns, in order. None is a column that this model cannot estimate."""
        summary = self.summary
        forced = np.where(summary.risk >= summary.threshold, "positive", "negative")
        columns: dict[str, NDArray[Any] | None] = {
            "risk": summary.risk,
            "low": summary.low,
            "high": summary.high,
            "epistemic": summary.epistemic if summary.draws > 1 else None,
            "aleatoric": summary.aleatoric,
            "p_above_threshold": summary.p_above_threshold if summary.draws > 1 else None,
            "decision": np.where(self.referred, "refer", forced),
            "decision_if_forced": forced,
            "flags": _joined(self.flags, len(forced)),
        }
        if not self.decides:
            columns["p_above_threshold"] = None
            columns |= dict.fromkeys(("decision", "decision_if_forced"), np.full(len(forced), ""))
        if self.unscorable.any():
            figures = {k: x for k, x in columns.items() if x is not None and k != "flags"}
            for name, x in figures.items():
                columns[name] = np.where(self.unscorable, np.nan if x.dtype == float else "", x)
        if self.zone is not None:
            columns["zone"] = self.zone
        if explained := self.explanation:
            columns["baseline"] = explained.baseline
            parts = {
                "shap": explained.values,
                "shap_low": explained.low,
                "shap_high": explained.high,
            }
            for index, predictor in enumerate(schema.predictors):
                if predictor.control is not None:
                    continue  # the risk is that under control, so the arm is never a reason
                for prefix, part in parts.items():
                    columns[f"{prefix}:{predictor.name}"] = None if part is None else part[:, index]
        names = np.full(len(forced), "", dtype=object)
        for row, best in self.measure_next.items():
            names[row] = schema.predictors[best.predictor].name
        return columns | {"measure_next": names, "notes": _joined(self.notes, len(forced))}


def _merged(first: Flags, second: Flags) -> Flags:
    return {**first, **{row: (*first.get(row, ()), *said) for row, said in second.items()}}


def _joined(remarks: Flags, rows: int) -> NDArray[Any]:
    texts = np.full(rows, "", dtype=object)
    for row, said in remarks.items():
        texts[row] = "; ".join(said)
    return texts


@dataclass(frozen=True, repr=False, eq=False)
class Scorer:
    """A predictor with its decision rule, and any profile of its cohort: all of a model file."""

    key: str
    schema: Schema
    posterior: FrozenPosterior
    threshold: float
    referral: Referral
    profile: CohortProfile | NoProfile
    simulated: bool = False  # whether it was developed on simulated data
    about: About = field(default_factory=About)
    blanks: Blanks = "learned"
    learned_from: tuple[Signature, ...] = ()  # its development cohort, and any that updated it
    unrecorded: tuple[int, ...] = ()  # predictors that a mapping declares unknown; never saved

    @property
    def familiarity(self) -> Familiarity:
        return self.profile.familiarity

    @property
    def explainer(self) -> Explainer:
        return self.profile.explainer

    @property
    def joint(self) -> Joint | None:
        return self.profile.joint

    @cached_property
    def filled(self) -> Filled | FrozenPosterior:
        """The posterior that patients are scored by."""
        joint = self.joint
        if joint is None:
            return self.posterior
        return Filled.of(self.posterior, joint, self.blanks, self.unrecorded)

    @property
    def arms(self) -> Arms | None:
        return Arms.of(self.schema.predictors)

    @property
    def unwatched(self) -> tuple[int, ...]:
        """The predictors in which a shift is no fault. Nobody need keep a trial's mix of arms."""
        return (*self.unrecorded, *([self.arms.position] if self.arms else []))

    @cached_property
    def _by_arm(self) -> list[Filled | FrozenPosterior]:
        assert self.arms is not None
        return by_arm(self.filled, self.arms)

    def benefits(self, values: Floats) -> Benefits:
        """Of a randomised treatment, whichever arm the coded patients are in."""
        return benefits_of(self._by_arm, under_control(self.schema.predictors, values))

    @cached_property
    def competing(self) -> Filled | FrozenPosterior | None:
        """The posterior of the competing event's risk, if the model has such an event."""
        filled, posterior = self.filled, self.posterior.competing()
        if posterior is None or not isinstance(filled, Filled):
            return posterior
        return replace(filled, source=posterior)

    @property
    def states(self) -> tuple[int, ...]:
        """The predictors whose blanks are read as "not measured, as in development"."""
        states = self.joint.states if self.joint and self.blanks == "learned" else ()
        return tuple(at for at in states if at not in self.unrecorded)

    @property
    def not_measured(self) -> list[str]:
        """Those predictors' names."""
        return [self.schema.predictors[at].name for at in self.states]

    def completed(self, values: Floats) -> Floats:
        """With one fill of each unknown value, for figures that average over the rows."""
        return self.filled.completed(values) if isinstance(self.filled, Filled) else values

    @property
    def horizon(self) -> float | None:
        """The time by which risks are given; None for an outcome that has no time."""
        return self.posterior.head.horizon

    @property
    def last_horizon(self) -> float | None:
        return self.posterior.head.last_horizon

    def assess(self, patients: Patients, explain: bool = False) -> Scores:
        """Risks, flags and referrals for coded patients."""
        values = patients.values
        summary = summarise(self.filled, values, self.threshold)
        checked = ((each, values[:, at]) for at, each in on_predictors(self.schema).items())
        from_reading = with_ineligible(patients.flags, checked)
        flags = self.profile.flags(values, from_reading, self.blanks, self.unrecorded)
        zones = self.referral.plan.zones if self.referral.plan.rule == "zones" else None
        unfamiliar = flagged(flags, len(values))
        referred = self.referral.refers(summary, unfamiliar)
        if_unknown = differing_if_unknown(self.filled, values, summary, self.referral, referred)
        rests_on_blanks = flagged(if_unknown, len(values))
        referred |= rests_on_blanks
        with_reasons = {
            row: (*flags.get(row, ()), self._blanks_flag(values[row], other))
            for row, other in if_unknown.items()
        }
        return Scores(
            summary=summary,
            referred=referred,
            unfamiliar=unfamiliar,
            rests_on_blanks=rests_on_blanks,
            flags={**flags, **with_reasons},
            zone=zones.of(summary.risk, summary.sd) if zones else None,
            explanation=self._explained(values) if explain else None,
            measure_next=self._next_measurements(values, summary, referred),
            notes=_merged(
                self.profile.notes(values), patients.visits.notes if patients.visits else {}
            ),
            unscorable=self.profile.unscorable(values),
            decides=not self.about.lacks_threshold,
        )

    def _blanks_flag(self, patient: Floats, other: IfUnknown) -> str:
        names = [self.schema.predictors[at].name for at in self.states if np.isnan(patient[at])]
        outcome = "in doubt" if other.is_doubtful else "across the threshold"
        return (
            f"blanks: the decision differs if {listed(names, most=_MOST_BLANKS_NAMED)} "
            f"{'are' if len(names) > 1 else 'is'} unknown "
            f"(risk {percent_beside(other.risk, self.threshold)}%, {outcome}) "
            "rather than not measured"
        )

    def _explained(self, values: Floats) -> Explanation:
        if isinstance(self.filled, Filled):
            return self.explainer.explain_known(self.filled, values)
        return self.explainer.explain(self.posterior, values)

    def _next_measurements(
        self, values: Floats, summary: Summary, referred: Bools
    ) -> dict[int, NextMeasurement]:
        if not isinstance(filled := self.filled, Filled):
            return {}
        low, high = doubtful = self.referral.plan.posterior
        undecided = (
            referred & (low < summary.p_above_threshold) & (summary.p_above_threshold < high)
        )
        rows = np.flatnonzero(undecided & filled.unknown(values).any(axis=1)).tolist()
        found = measure_next(filled, values[rows], self.threshold, doubtful) if rows else []
        return {row: best for row, best in zip(rows, found, strict=True) if best}


AnyScorer = TypeVar("AnyScorer", bound=Scorer)


@final
class ScoreStream:
    """Scores a batch in any number of parts, and then gives the findings about all of it."""

    def __init__(self, model: Scorer, explain: bool) -> None:
        self._model, self._explain = model, explain
        self._shift = model.profile.monitor(model.blanks, model.unwatched)
        self._rows = self._unscored = self._flagged = self._ineligible = self._on_blanks = 0
        self._largest_error = 0.0
        self._after_gap: str | None = None
        self._unchecked: tuple[str, ...] = ()
        self._visits: VisitsRead | None = None

    def columns(self, patients: Patients) -> dict[str, NDArray[Any] | None]:
        values = under_control(self._model.schema.predictors, patients.values)
        scores = self._model.assess(replace(patients, values=values), self._explain)
        self._shift.add(patients.values)
        self._rows += len(patients.values)
        self._unscored += int(scores.unscorable.sum())
        self._flagged += int(np.sum(scores.unfamiliar & ~scores.unscorable))
        self._on_blanks += int(scores.rests_on_blanks.sum())
        self._ineligible += sum(OUTSIDE in " ".join(said) for said in scores.flags.values())
        self._after_gap = self._after_gap or patients.after_gap
        self._unchecked = patients.unchecked
        if scores.explanation:
            self._largest_error = scores.explanation.error.max(initial=self._largest_error)
        columns = scores.columns(self._model.schema)
        if competing := self._model.competing:
            columns["competing_risk"] = summarise(competing, values, threshold=0.5).risk
        if arms := self._model.arms:
            columns |= self._model.benefits(values).columns(arms)
        if patients.ids is None:
            return columns
        self._visits = visits = patients.visits
        if visits:
            heading = f"visit:{visits.column}" if visits.column in columns else visits.column
            columns = {heading: visits.start, **columns}
        name = str(self._model.schema.id)
        return {f"id:{name}" if name in columns else name: patients.ids, **columns}

    def table(self, patients: Patients) -> "pd.DataFrame":
        import pandas as pd

        blank = np.full(len(patients.values), np.nan)
        columns = self.columns(patients)
        return pd.DataFrame({name: blank if x is None else x for name, x in columns.items()})

    def findings(self) -> tuple[Finding, ...]:
        """Concerns are warnings; the rest are notes."""
        return (*self._shift.findings(), *self._remarks())

    def _remarks(self) -> Iterator[Finding]:
        outside = Counted(self._ineligible, "row", self._rows)
        yield from eligibility_notes(self._model.schema.for_new_patients, outside, self._unchecked)
        yield from treatment_notes(self._model.schema)
        if self._flagged - self._ineligible >= max(_FEWEST_FLAGGED, _MOST_FLAGGED * self._rows):
            yield Finding(
                code="many-unfamiliar",
                status=Status.CONCERN,
                message=phrase(
                    "{} are flagged as unfamiliar.", Counted(self._flagged, "row", self._rows)
                ),
                repair="The 'flags' column names the columns to check.",
            )
        if self._unscored:
            yield Finding(
                code="no-risk",
                status=Status.CONCERN,
                message=phrase(
                    "There is no risk for {}.", Counted(self._unscored, "row", self._rows)
                ),
                repair="The 'flags' column names the values that the model needs.",
            )
        if self._on_blanks:
            yield Finding(
                code="decision-rests-on-blanks",
                status=Status.NOT_ASSESSED,
                message=phrase(
                    "The decision is uncertain for {} because it differs when blanks are read as "
                    "unknown rather than as not measured.",
                    Counted(self._on_blanks, "row", self._rows),
                ),
                repair=phrase(
                    "If the values were simply not collected, score with {blanks}.",
                    blanks="unknown",
                ),
            )
        if self._after_gap:
            yield Finding(
                code="skipped-rows",
                status=Status.CONCERN,
                message=f"Empty or skipped rows come before {self._after_gap} and have no score, "
                "so the scores do not line up with the file's rows from there.",
                repair="Remove those rows, or write NA in each cell of an unknown patient.",
            )
        if names := [self._model.schema.predictors[at].name for at in self._model.unrecorded]:
            message = f"Unknown for every patient, which widens the intervals: {quoted(names)}."
            yield Finding(code="unrecorded", status=Status.NOT_ASSESSED, message=message)
        if said := self._model.about.sampling:
            yield Finding(code="population", status=Status.PASS, message=said)
        yield from horizon_notes(self._model.schema, self._model.about, self._model.horizon)
        yield from visit_notes(self._model.schema, self._visits, self._rows)
        if reason := why_no_limits(self._model.posterior.draws):
            yield Finding(code="no-limits", status=Status.NOT_ASSESSED, message=reason)
        if self._largest_error:
            yield Finding(
                code="sampled-explanations",
                status=Status.PASS,
                message="Shapley values are sampled for this many predictors; their largest "
                f"standard error in these rows is {self._largest_error:.2g} on the risk scale.",
            )
        if self._model.simulated:
            yield Finding(
                code="simulated",
                status=Status.NOT_ASSESSED,
                message="This model was developed on simulated data, and is for no real patient.",
            )
        if self._model.about.conclusion or self._model.about.published:
            yield from conclusion_notes(self._model.about)
