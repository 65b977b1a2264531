"""The network's sizes and its prior's constants. The manuscript prints them, so no JAX is here."""

from math import log
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

# The centres of overlapping tanh steps, which form a basis for smooth curves.
KNOTS = np.linspace(-2.4, 2.4, 9)
SHARPNESS = 2.0
CHAINS = 4
WARM_UP_SHARE, SHORTEST_WARM_UP = 0.4, 200
UNITS = 12
CUT_OFFS = 2  # for each curve


class LogNormalScale(NamedTuple):
    """A scale: the centre of its logarithm, and the SDs of the part's term and of its own."""

    centre: float
    part_sd: float
    own_sd: float
    bend: float  # exponential below this and linear above, which bounds the posterior's curvature

    def __call__(self, part: Any, own: Any, predictor: Any = 0.0) -> Any:
        log_scale = self.centre + self.part_sd * part + predictor + self.own_sd * own
        xp = log_scale.__array_namespace__()
        return self.bend * xp.logaddexp(log_scale - log(self.bend), 0)


LINEAR = LogNormalScale(centre=-1.4, part_sd=0.9, own_sd=0.9, bend=2.0)
# Every input has a weak effect besides, of one scale for all, since small cohorts have many such.
WEAK = LogNormalScale(centre=-1.8, part_sd=0.8, own_sd=0.0, bend=2.0)
# Correlated predictors share their weak effects in full, and this much of the others.
SHARED = LogNormalScale(centre=-0.65, part_sd=0.5, own_sd=0.0, bend=0.3)
MOST_SHARED, LEAST_SHARING_SD = 4.0, 0.5
# Past this total variance of the inputs, each input's scales fall as a power of it. The weak
# effects' power is a half, which holds their sum steady.
USUAL_WIDTH, SPARSITY = 8, 0.3
SMOOTH = LogNormalScale(centre=-3.3, part_sd=0.9, own_sd=0.8, bend=0.5)
CUT_HEIGHT = LogNormalScale(centre=-2.4, part_sd=0.8, own_sd=1.0, bend=0.5)
CUT_SHARPNESS = LogNormalScale(centre=2.5, part_sd=0.0, own_sd=0.8, bend=20.0)
# The part's scale varies little, so a small cohort cannot rule out interactions.
OUTPUT = LogNormalScale(centre=-1.25, part_sd=0.6, own_sd=0.6, bend=1.0)
# The units' own terms are fixed: the largest 12 of 16 normal quantiles. This stops label
# switching, so each unit keeps a steady curvature that the sampler's preconditioner can match.
UNIT_SIZES = -ndtri((np.arange(UNITS) + 0.5) / 16).astype(np.float32)
INTERCEPT_SD, CUT_PLACE_SD, HIDDEN_NORM = 2.0, 1.2, 1.5
# The SDs of further terms in the logarithms: of a curve's scale, a unit's attention and its gain.
CURVE_RELEVANCE_SD, ROUGHNESS_SD = 0.9, 0.8
SHARED_ATTENTION_SD, NETWORK_ATTENTION_SD, UNIT_ATTENTION_SD = 0.6, 0.5, 0.6
NETWORK_GAIN_SD, UNIT_GAIN_SD = 0.3, 0.3
Z_SCORE_FACTORS = 0.5, 0.8  # beside its normal score's 1, in the linear part and in the network
INDICATOR_FACTOR = 0.7  # in the linear part, for a missing value or one of several levels
# For a randomised treatment, as log ratios between two arms: overall, and for each SD of an input.
TREATMENT_SD = 2.5
MODIFIER = LogNormalScale(centre=-10.0, part_sd=0.8, own_sd=6.0, bend=0.25)
# Past so many candidates, scales fall as this power of their number, so as few are large in all.
USUAL_MODIFIERS, MODIFIER_SPARSITY = 8, 2.0
# For a time to event.
BASELINE_SD = 0.5  # of each interval's log hazard, about the crude rate
FADE_SD = 0.25
DRIFT = LogNormalScale(centre=-3.0, part_sd=0.0, own_sd=0.7, bend=0.5)
FRAILTY = LogNormalScale(centre=-0.5, part_sd=0.0, own_sd=1.0, bend=2.0)
MOST_CUMULATIVE = 3.0  # past this nearly nobody is left, and the saturation grows no further
