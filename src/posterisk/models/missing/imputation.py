"""Impute training rows by chained equations, with predictive mean matching.

A random imputation must use the outcome, or it would weaken every effect (Sisk et al., Statistical
Methods in Medical Research, 2023). New patients' values are drawn without it, when they are scored.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import scipy

from posterisk.core.counts import PRIVACY_FLOOR
from posterisk.core.records import Bools, Floats, Ints
from posterisk.models.missing.copula import margins_of
from posterisk.models.training import Training
from posterisk.scoring.missing.unknown import FEWEST_BLANKS, Blanks

IMPUTATIONS = 5
_SWEEPS = 5
_DONORS = 4
_EXTREMES = 2  # at each end
_MOST_DONOR_ROWS = 5000
_MOST_STACKED_ROWS = 20_000  # past this, another imputation costs much and changes little


def learned_states(values: Floats, blanks: Blanks) -> tuple[int, ...]:
    """The predictors with enough blanks to learn what one means."""
    enough = np.isnan(values).sum(axis=0) >= FEWEST_BLANKS
    return tuple(np.flatnonzero(enough).tolist()) if blanks == "learned" else ()


def imputations(rows: int, blanks: Blanks) -> int:
    return int(np.clip(_MOST_STACKED_ROWS // rows, 1, IMPUTATIONS)) if blanks == "unknown" else 1


def imputed(
    training: Training, blanks: Blanks, rng: np.random.Generator, states: Sequence[int] = ()
) -> Training:
    """Multiple imputation, with the copies stacked. Blanks that mean "not measured" are kept.

    `states` lists predictors whose blanks mean that, whatever `blanks` says.
    A patient's copies stay one patient, so they share one patient's weight and one inner fold.
    """
    rows, missing = len(training.values), np.isnan(training.values)
    missing[:, [*states, *learned_states(training.values, blanks)]] = False
    if not missing.any():
        return training
    copies = 1 if training.smote else imputations(training.capacity or rows, blanks)
    sweeps = _SWEEPS if blanks == "unknown" else 1
    values = np.vstack([_chained(training, missing, sweeps, rng) for _ in range(copies)])
    stacked = training.take(np.tile(np.arange(rows), copies))
    which = np.arange(copies).repeat(rows)
    return replace(stacked, values=values, imputation=which, capacity=training.capacity * copies)


def _chained(training: Training, missing: Bools, sweeps: int, rng: np.random.Generator) -> Floats:
    values = training.values.copy()
    scores = [m.score(x) for m, x in zip(margins_of(training), values.T, strict=True)]
    not_measured = (np.isnan(values) & ~missing).T
    outcome = [x for x in (*training.target.imputation_terms, _design(training)) if np.ptp(x)]
    others = [*not_measured[not_measured.any(axis=1)], np.ones(len(values)), *outcome]
    design = np.nan_to_num(np.column_stack([*scores, *others]))
    for column in np.tile(np.flatnonzero(missing.any(axis=0)), sweeps):
        recipients, donors = (
            np.flatnonzero(rows) for rows in (missing[:, column], ~missing[:, column])
        )
        if len(donors) < PRIVACY_FLOOR:
            values[:, column] = 0
            continue
        some = rng.permutation(donors)[:_MOST_DONOR_ROWS]
        matched = _matched(design, len(outcome), column, recipients, some, rng)
        given = values[matched, column]
        if training.predictors[column].kind == "number":
            # A copied extreme would pass for a common value, and escape winsorising or be saved.
            given = given.clip(*np.sort(values[donors, column])[[_EXTREMES, -1 - _EXTREMES]])
        values[recipients, column], design[recipients, column] = given, design[matched, column]
    return values


def _design(training: Training) -> Floats:
    """The log sampling weight, on which donors are also matched, since it may predict a value."""
    if training.survey is None:
        return np.zeros(len(training.values))
    return np.asarray(np.log(training.survey.weight / training.survey.weight.mean()))


def _precision(x: Floats, y: Floats, outcomes: int) -> Floats:
    """A ridge regression's precision, with James-Stein shrinkage of the last, outcome columns.

    The model takes imputed rows as data, so a chance association among a few donors would look
    certain.
    """
    precision, last = x.T @ x + np.eye(x.shape[1]), slice(x.shape[1] - outcomes, None)
    inverse = np.linalg.inv(precision)
    fitted, own = inverse @ x.T @ y, np.linalg.inv(inverse[last, last])
    noise = outcomes * np.sum((y - x @ fitted) ** 2) / max(len(y) - x.shape[1], 3)
    if signal := fitted[last] @ own @ fitted[last]:
        precision[last, last] += own * noise / max(signal - noise, 1e-6 * signal)
    return precision


def _matched(
    design: Floats,
    outcomes: int,
    column: int,
    recipients: Ints,
    donors: Ints,
    rng: np.random.Generator,
) -> Ints:
    """For each recipient, one of the donors nearest in predicted value, by drawn coefficients."""
    x, y = np.delete(design[donors], column, axis=1), design[donors, column]
    factor = np.linalg.cholesky(_precision(x, y, outcomes))
    fitted = scipy.linalg.cho_solve((factor, True), x.T @ y)
    spread = np.sqrt(np.sum((y - x @ fitted) ** 2) / rng.chisquare(max(len(y) - x.shape[1], 3)))
    drawn = fitted + spread * scipy.linalg.solve_triangular(factor.T, rng.normal(size=len(fitted)))
    order = np.argsort(x @ fitted, kind="stable")
    wanted = np.delete(design[recipients], column, axis=1) @ drawn
    predicted = (x @ fitted)[order]
    near = np.searchsorted(predicted, wanted).clip(_DONORS // 2, len(donors) - _DONORS // 2)
    near += rng.integers(_DONORS, size=len(recipients)) - _DONORS // 2
    # Donors with equal predictions are equally near.
    ties = (np.searchsorted(predicted, predicted[near], side) for side in ("left", "right"))
    return np.asarray(donors[order[rng.integers(next(ties), next(ties))]])
