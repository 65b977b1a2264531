"""Proper scoring rules, which reward discrimination and calibration together."""

import numpy as np
from numpy.typing import ArrayLike

from posterisk.core.records import Bools, Floats
from posterisk.stats.discrimination import require_both_classes
from posterisk.stats.inputs import CLIP, risks


def row_log_loss(y: Bools, p: Floats) -> Floats:
    return -np.log(np.maximum(np.where(y, p, 1 - p), CLIP))


def log_loss(outcome: ArrayLike, risk: ArrayLike) -> float:
    """The mean of -ln(the probability given to what happened), which is taken as 1e-15 or more.

    >>> round(log_loss([1, 0], [0.5, 0.5]), 4)
    0.6931
    """
    return float(row_log_loss(*risks(outcome, risk)).mean())


def brier(outcome: ArrayLike, risk: ArrayLike) -> float:
    """The mean of (outcome - risk)².

    >>> brier([1, 0], [0.75, 0.25])
    0.0625
    """
    y, p = risks(outcome, risk)
    return float(np.mean((y - p) ** 2))


def scaled_brier(outcome: ArrayLike, risk: ArrayLike) -> float:
    """1 - Brier / (m (1 - m)), where m is the event rate: 0 is no skill and 1 is perfect.

    >>> scaled_brier([1, 0], [0.75, 0.25])
    0.75
    """
    y, p = risks(outcome, risk)
    require_both_classes(y)
    return 1 - brier(y, p) / float(y.var())
