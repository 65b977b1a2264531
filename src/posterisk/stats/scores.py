"""Proper scoring rules, which reward discrimination and calibration together."""

import numpy as np
from numpy.typing import ArrayLike

from posterisk.core.records import Bools, Floats
from posterisk.stats.inputs import CLIP
from posterisk.stats.outcomes import Outcomes, risks


def row_squared_error(outcome: Floats, risk: Floats) -> Floats:
    """(outcome - risk)² for 0 or 1, and linear in the outcome, so that it suits a pseudo-value."""
    return np.asarray((outcome - risk) ** 2 + outcome * (1 - outcome))


def row_log_loss(y: Bools, p: Floats) -> Floats:
    return -np.log(np.maximum(np.where(y, p, 1 - p), CLIP))


def log_loss(outcome: Outcomes, risk: ArrayLike) -> float:
    """The mean negative log-likelihood of the outcomes, in nats.

    Parameters
    ----------
    outcome : array-like, shaped (row,)
        1 for the event, and otherwise 0.
    risk : array-like, shaped (row,)
        Predicted probabilities.

    Returns
    -------
    float

    Notes
    -----
    The mean of -y ln p - (1 - y) ln(1 - p), for outcome y and risk p. It is a proper scoring rule,
    and lower is better. The probability given to what happened is taken as at least 1e-15, so a
    risk of 0 or 1 that was wrong costs 34.5.

    Examples
    --------
    >>> round(log_loss([1, 0], [0.5, 0.5]), 4)
    0.6931
    """
    observed, p = risks(outcome, risk)
    return observed.mean(row_log_loss(observed.event, p))


def brier(outcome: Outcomes, risk: ArrayLike) -> float:
    """The Brier score, as in R's `rms::val.prob`.

    Parameters
    ----------
    outcome : array-like, shaped (row,)
        1 for the event, and otherwise 0.
    risk : array-like, shaped (row,)
        Predicted probabilities.

    Returns
    -------
    float

    Notes
    -----
    The mean of (outcome - risk)². It is a proper scoring rule, and lower is better. It depends on
    the event rate, which `scaled_brier` allows for.

    Examples
    --------
    >>> brier([1, 0], [0.75, 0.25])
    0.0625
    """
    observed, p = risks(outcome, risk)
    return observed.mean((observed.event - p) ** 2)


def scaled_brier(outcome: Outcomes, risk: ArrayLike) -> float:
    """The Brier score's gain over giving everyone the event rate.

    Parameters
    ----------
    outcome : array-like, shaped (row,)
        1 for the event, and otherwise 0.
    risk : array-like, shaped (row,)
        Predicted probabilities.

    Returns
    -------
    float
        0 is no skill and 1 is perfect. A model that does worse is negative.

    Raises
    ------
    NotEstimable
        If every row has the same outcome.

    Notes
    -----
    1 - Brier / (m (1 - m)), where m is the event rate in these rows. It is also called the Brier
    skill score, or the index of prediction accuracy.

    Examples
    --------
    >>> scaled_brier([1, 0], [0.75, 0.25])
    0.75
    """
    observed, p = risks(outcome, risk)
    observed.require_both_outcomes()
    return 1 - brier(observed, p) / (observed.rate * (1 - observed.rate))
