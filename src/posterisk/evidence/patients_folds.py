"""Each held-out patient's summary and referral, by rules fitted on that fold's training rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from posterisk.cohort.cohort import Patients
from posterisk.cohort.schema import Predictor
from posterisk.core.records import Bools, Floats, Ints
from posterisk.scoring.familiarity import Flags, fit_familiarity, flagged
from posterisk.scoring.model import RiskModel
from posterisk.scoring.posterior import Posterior
from posterisk.scoring.referral import Referral, ReferralPlan
from posterisk.scoring.summary import Summary, summarise

PERCENTILES = (75.0, 80.0, 85.0, 90.0, 95.0)
# Enough to place a percentile within half a point.
_MOST_ROWS_FOR_CUTS = 10_000


@final
@dataclass(frozen=True)
class HeldOut:
    """One fold's held-out rows."""

    summary: Summary
    unfamiliar: Bools
    referred: Bools
    referral: Referral
    variance_cuts: Floats | None  # the training rows' total variance at each of `PERCENTILES`


def judge_fold(
    posterior: Posterior,
    predictors: Sequence[Predictor],
    training: Floats,
    held_out: Floats,
    *,
    threshold: float,
    plan: ReferralPlan,
) -> HeldOut:
    """`training` and `held_out` are coded matrices. No outcome is needed."""
    familiarity = fit_familiarity(predictors, training)
    if plan.learns:
        seen = summarise(posterior, training, threshold)
        referral = plan.fit(seen, familiarity.unfamiliar(training))
    else:
        seen = summarise(
            posterior, training[:: -(-len(training) // _MOST_ROWS_FOR_CUTS)], threshold
        )
        referral = Referral(plan=plan)
    summary = summarise(posterior, held_out, threshold)
    unfamiliar = familiarity.unfamiliar(held_out)
    cuts = np.percentile(seen.total, PERCENTILES)
    return HeldOut(summary, unfamiliar, referral.refers(summary, unfamiliar), referral, cuts)


def judge_new(model: RiskModel, values: Floats, flags: Flags | None = None) -> HeldOut:
    """A new cohort under a saved model's own rule. Its training rows are no longer at hand."""
    scores = model.assess(Patients(values, flags=flags or {}))
    unfamiliar = flagged(scores.flags, len(values))
    return HeldOut(scores.summary, unfamiliar, scores.referred, model.referral, None)


@final
class Repeat:
    """One repeat's folds, end to end. Each row keeps its own fold's threshold."""

    def __init__(self, folds: Sequence[tuple[Ints, HeldOut]], outcome: Ints, patient: Ints) -> None:
        self.folds = [fold for _, fold in folds]
        self.rows = np.concatenate([rows for rows, _ in folds])
        self.fold = np.repeat(np.arange(len(folds)), [len(rows) for rows, _ in folds])
        self.everyone = np.ones(len(self.rows), dtype=np.bool_)
        self.case: Bools = outcome[self.rows] == 1
        self.patient: Ints = np.unique(patient[self.rows], return_inverse=True)[1]
        self.risk: Floats = self.pooled(lambda fold: fold.summary.risk)
        self.threshold: Floats = np.array([f.summary.threshold for f in self.folds])[self.fold]
        self.positive: Bools = self.risk >= self.threshold
        self.correct: Bools = self.positive == self.case

    def pooled(self, part: Callable[[HeldOut], NDArray[Any]]) -> NDArray[Any]:
        return np.concatenate([part(fold) for fold in self.folds])
