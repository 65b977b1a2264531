"""Log odds ratios from an unpenalised model, or the reason why a term has none."""

import numpy as np

from posterisk.core.estimates import Estimate, NotEstimable
from posterisk.core.records import Bools, Floats, Ints
from posterisk.stats.discrimination import require_both_classes
from posterisk.stats.inputs import patient_codes
from posterisk.stats.intervals import wald
from posterisk.stats.logistic import fit_logistic

SEPARATED = "Separation: some of its values occur with one outcome only, so the ratio is unbounded."
REDUNDANT = "In these rows it is constant, or follows from earlier predictors."
ALL_SEPARATED = "Separation: the predictors together tell the outcomes apart without error."


def log_odds_ratios(y: Bools, columns: list[Floats], patient: Ints) -> list[Estimate | str]:
    """One coefficient a column, with Wald's interval, as R's `glm` with an intercept.

    When only some terms separate, the others converge, and their values are given.
    """
    require_both_classes(y)
    design = np.ones((len(y), len(columns) + 1))
    for position, column in enumerate(columns, start=1):
        design[:, position] = column - column.mean() if np.ptp(column) else 0
    kept = _independent(design.T @ design)
    if len(kept) < design.shape[1]:
        design = design[:, kept]
    fit = fit_logistic(design, y, patient_codes(patient, len(y)))
    if fit.log_likelihood > -1e-6:
        raise NotEstimable(ALL_SEPARATED)
    terms = {
        position: SEPARATED if unbounded else wald(float(value), float(se))
        for position, value, se, unbounded in zip(
            kept, fit.coefficients, fit.se, fit.unbounded, strict=True
        )
    }
    return [terms.get(position, REDUNDANT) for position in range(1, len(columns) + 1)]


def _independent(gram: Floats) -> list[int]:
    """The columns that earlier ones do not determine, found by elimination in order."""
    left, kept = gram.copy(), []
    for position in range(len(gram)):
        if left[position, position] > 1e-9 * gram[position, position]:
            left -= np.outer(left[position], left[position]) / left[position, position]
            kept.append(position)
    return kept
