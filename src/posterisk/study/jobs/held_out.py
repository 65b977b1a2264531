"""Scores the rows that a fit has not seen."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from posterisk.cohort.schema import Predictor
from posterisk.core.records import Floats
from posterisk.evidence.predictions import PERCENTILES, HeldOut
from posterisk.scoring.checks.familiarity import fit_familiarity, flagged
from posterisk.scoring.graph.posterior import HorizonPosterior, Posterior
from posterisk.scoring.missing.joint import Joint
from posterisk.scoring.missing.not_measured import (
    differing_if_unknown,
    fit_referral,
    reads_not_measured,
)
from posterisk.scoring.missing.unknown import Blanks, Filled
from posterisk.scoring.population import percentiles
from posterisk.scoring.referral import Referral, ReferralPlan
from posterisk.scoring.summary import summarise

# Enough to place a percentile within half a point.
MOST_ROWS_TO_SUMMARISE = 10_000
_MOST_ROWS_FOR_ALL_FILLS, _FILLS_IN_A_LARGE_COHORT = 2000, 50


def score_held_out(
    posterior: Posterior,
    predictors: Sequence[Predictor],
    training: Floats,
    held_out: Floats,
    *,
    threshold: float,
    plan: ReferralPlan,
    blanks: Blanks = "learned",
    other_horizons: Sequence[float] = (),
    weight: Floats | None = None,
) -> HeldOut:
    """Summaries and referrals for coded rows, by rules fitted on the training rows alone.

    `weight` holds the training rows' sampling weights.
    """
    familiarity = fit_familiarity(predictors, training, weight)
    if plan.learns:
        seen = summarise(posterior, training, threshold)
        odd = familiarity.unfamiliar(training, blanks)
        referral = fit_referral(plan, posterior, training, seen, odd, weight)
    else:
        referral = Referral(plan=plan)
    summary = summarise(posterior, held_out, threshold)
    unfamiliar = familiarity.unfamiliar(held_out, blanks)
    # Those whom the model would refer if it were saved.
    referred = referral.refers(summary, unfamiliar)
    if_unknown = differing_if_unknown(posterior, held_out, summary, referral, referred)
    return HeldOut(
        summary,
        unfamiliar,
        referred | flagged(if_unknown, len(held_out)),
        referral,
        other_risks=risks_by(other_horizons, posterior, held_out),
        reads_not_measured=reads_not_measured(posterior),
    )


def variance_cuts(
    posterior: Posterior, training: Floats, plan: ReferralPlan, weight: Floats | None = None
) -> Floats:
    """The training rows' total variance at `PERCENTILES`.

    A large cohort is subsampled, unless the referral rule is fitted on all its rows.
    """
    some = slice(None, None, 1 if plan.learns else -(-len(training) // MOST_ROWS_TO_SUMMARISE))
    total = summarise(posterior, training[some], threshold=0.5).total
    return percentiles(total, PERCENTILES, None if weight is None else weight[some])


def risks_by(horizons: Sequence[float], posterior: Posterior, values: Floats) -> tuple[Floats, ...]:
    """The mean risks at each of these horizons."""
    timed = cast(HorizonPosterior, posterior)
    return tuple(summarise(timed.at(each), values, threshold=0.5).risk.copy() for each in horizons)


def mean_risks(horizons: Sequence[float], posterior: Posterior, values: Floats) -> Floats:
    """Shaped (horizon, row). An outcome without a time has one risk a row."""
    by_horizon = risks_by(horizons, posterior, values)
    return np.array(by_horizon or [summarise(posterior, values, threshold=0.5).risk])


def blind_risk(posterior: Posterior, joint: Joint, values: Floats, cohort_rows: int) -> Floats:
    """The risks with every blank imputed, so that the model cannot use "not measured"."""
    blind = Filled.of(posterior, joint.without_states(), "unknown")
    fills = slice(_FILLS_IN_A_LARGE_COHORT if cohort_rows > _MOST_ROWS_FOR_ALL_FILLS else None)
    return summarise(replace(blind, share=fills), values, threshold=0.5).risk.copy()
