"""The choice of a ridge penalty by marginal likelihood, which is empirical Bayes.

Cross-validation chooses too strong a penalty when a predictor is skewed. A few held-out patients
in its tail then carry the loss, which under proportional hazards grows exponentially with their
error, and every slope is shrunk to suit them. Its choice also varies much more between samples.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from posterisk.core.records import Bools, Floats
from posterisk.models.design import Design, scaled
from posterisk.models.families import family_of

_PENALTIES = np.logspace(4, -2, 241)
_CURVE_SCALES = (0.125, 0.25, 0.5, 1.0, 2.0)
_MOST_ROUNDS = 20
_SETTLED = 0.1  # a change in the penalty's logarithm


class RidgePrior(NamedTuple):
    penalty: float  # the precision of a standardised slope
    curve_scale: float = 1.0  # the SD of a spline's curves, as a multiple of a slope's

    def scales(self, is_curve: Bools) -> Floats:
        """Inputs that are multiplied by these all take the same penalty."""
        return np.where(is_curve, self.curve_scale, 1.0)


def marginal_prior(design: Design, is_curve: Bools) -> RidgePrior:
    """Each round takes the likelihood as normal about the last mode, and chooses again.

    Known directions are left out, since they bound a slope and say nothing of its size.
    """
    design = replace(design, constraints=None)
    regression = family_of(design).regression
    prior, mode = RidgePrior(10.0), np.zeros(len(is_curve))
    for _ in range(_MOST_ROUNDS):
        scales = prior.scales(is_curve)
        mode = scales * regression.mode(scaled(design, scales), prior.penalty, mode / scales)
        information = regression.slope_information(design, mode)
        score_at_zero = information @ mode[1:] + prior.penalty * (mode / scales**2)[1:]
        last, prior = prior, _most_probable(score_at_zero, information, is_curve[1:])
        change = abs(np.log(prior.penalty / last.penalty))
        if change < _SETTLED and prior.curve_scale == last.curve_scale:
            break
    return prior


def _most_probable(score: Floats, information: Floats, is_curve: Bools) -> RidgePrior:
    """For the log-likelihood score · β − β' information β / 2, whose integral is known."""
    found = []
    for curve_scale in _CURVE_SCALES if is_curve.any() else (1.0,):
        scales = np.where(is_curve, curve_scale, 1.0)
        eigenvalues, axes = np.linalg.eigh(information * np.outer(scales, scales))
        precision = eigenvalues.clip(0) + _PENALTIES[:, None]
        terms = ((scales * score) @ axes) ** 2 / precision + np.log(_PENALTIES[:, None] / precision)
        density = terms.sum(axis=1) / 2 + _hyperprior(_PENALTIES**-0.5) + _hyperprior(curve_scale)
        found.append((density.max(), RidgePrior(float(_PENALTIES[density.argmax()]), curve_scale)))
    return max(found)[1]


def _hyperprior(sd: Floats | float) -> Floats:
    """The log density of a half-normal SD's logarithm.

    The likelihood alone often peaks at an SD of zero in a small cohort, which would give every
    patient the same risk, with no doubt about it. Under separation it has no peak.
    """
    return np.asarray(np.log(sd) - np.square(sd) / 2)
