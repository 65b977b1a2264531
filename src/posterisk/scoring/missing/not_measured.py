"""Decisions that hold only because blanks were read as "not measured".

A model learns what a blank meant in development, which can be as much as where the patient was
seen. Nothing shows that a new patient's blank means the same, so a decision stands only if it is
also the decision with those values unknown.
"""

from dataclasses import replace
from math import ceil, sqrt
from typing import NamedTuple, TypeGuard

import numpy as np

from posterisk.core.records import Bools, Floats
from posterisk.scoring.graph.posterior import FrozenPosterior, Posterior
from posterisk.scoring.graph.threads import slices
from posterisk.scoring.missing.unknown import Filled
from posterisk.scoring.referral import Referral, ReferralPlan
from posterisk.scoring.summary import Summary, summarise
from posterisk.stats.inputs import log_odds

# A thinner tail can still carry the mean across the threshold, so no rule gets a looser pilot.
_LARGEST_TAIL = 0.1
_FILLS_IN_THE_TAIL = 6
_ROWS_AT_ONCE = 10_000


class Pilot(NamedTuple):
    """A screen on the first few fills, which skips the patients who are far from the threshold."""

    fills: int
    distance: float  # in SDs of their log-odds


class IfUnknown(NamedTuple):
    """A patient's result with no blank read as not measured."""

    risk: float
    is_doubtful: bool  # if not, it is firmly on the other side of the threshold


def reads_not_measured(posterior: Posterior | None) -> TypeGuard[Filled]:
    """Whether it is a model that can be saved, and takes some blanks as not measured."""
    return (
        isinstance(posterior, Filled)
        and isinstance(posterior.source, FrozenPosterior)
        and not posterior.blank_is_unknown.all()
    )


def pilot_of(referral: Referral, posterior: Filled) -> Pilot | None:
    """None when no distance is safe, or when the pilot would save little.

    By Cantelli's inequality, at most 1 / (1 + k²) of any distribution lies k SDs or more to one
    side of its mean. The distance is the k at which that is the share which the rule tolerates.
    """
    tail = min(referral.tolerated_share, _LARGEST_TAIL)
    if tail * len(posterior.fills) < 2 * _FILLS_IN_THE_TAIL:
        return None
    return Pilot(ceil(round(_FILLS_IN_THE_TAIL / tail, 6)), sqrt(1 / tail - 1))


def differing_if_unknown(
    posterior: Posterior | None,
    values: Floats,
    summary: Summary,
    referral: Referral,
    referred: Bools,
) -> dict[int, IfUnknown]:
    """By row, for each patient not yet `referred` whose decision differs with blanks unknown."""
    if not reads_not_measured(posterior):
        return {}
    threshold, positive = summary.threshold, summary.risk >= summary.threshold
    rows = np.flatnonzero(posterior.not_measured(values).any(axis=1) & ~referred)
    if rows.size and (pilot := pilot_of(referral, posterior)):
        rows = rows[~_is_far(posterior.all_unknown, values[rows], positive[rows], threshold, pilot)]
    if not rows.size:
        return {}
    unknown = summarise(posterior.all_unknown, values[rows], threshold)
    doubtful = referral.doubts(unknown)
    differing = np.flatnonzero(doubtful | ((unknown.risk >= threshold) != positive[rows]))
    return {int(rows[at]): IfUnknown(unknown.risk[at], doubtful[at]) for at in differing}


def _is_far(
    posterior: Filled, values: Floats, positive: Bools, threshold: float, pilot: Pilot
) -> Bools:
    first, far = replace(posterior, share=slice(pilot.fills)), np.empty(len(values), bool)
    for rows in slices(len(values), _ROWS_AT_ONCE):
        above = log_odds(first.filled_draws(values[rows])) - log_odds(np.array([threshold]))
        margin = np.where(positive[rows], above, -above)
        is_distant = margin.mean(axis=0) > pilot.distance * margin.std(axis=0)
        far[rows] = is_distant & (margin.min(axis=0) > 0)
    return far


def fit_referral(
    plan: ReferralPlan,
    posterior: Posterior | None,
    values: Floats,
    summary: Summary,
    unfamiliar: Bools,
    weight: Floats | None,
) -> Referral:
    """From the training rows. Those whose decision rests on blanks count against a budget."""
    if_unknown = None
    if plan.rule == "budget" and reads_not_measured(posterior):
        if_unknown = summarise(posterior.all_unknown, values, summary.threshold)
    return plan.fit(summary, unfamiliar, weight, if_unknown)
