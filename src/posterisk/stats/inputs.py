"""Checks on the arrays that statistics take, and the one rule for risks of 0 and 1."""

import numpy as np
import scipy
from numpy.typing import ArrayLike

from posterisk.core.records import Bools, Floats, Ints

# Risks are held this far from 0 and 1 before a logarithm is taken. No row is dropped.
CLIP = 1e-15
_MAX_LOG_ODDS = float(np.log1p(-CLIP) - np.log(CLIP))


def vector(values: ArrayLike, name: str, rows: int | None = None) -> Floats:
    """A vector of floats, which may hold NaN."""
    try:
        column = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers.") from error
    if column.ndim != 1 or len(column) == 0:
        raise ValueError(f"{name} must have one value a row, but its shape is {column.shape}.")
    if rows is not None and len(column) != rows:
        raise ValueError(f"{name} has {len(column)} rows, but the outcome has {rows}.")
    return column


def binary(values: ArrayLike, name: str = "outcome", rows: int | None = None) -> Bools:
    column = vector(values, name, rows)
    event: Bools = column == 1
    if others := np.count_nonzero(~event & (column != 0)):
        raise ValueError(f"{name} must be 0 or 1, with 1 for the event; {others} rows are neither.")
    return event


def fraction(value: float, name: str) -> float:
    if not 0 < value < 1:
        raise ValueError(f"{name} must lie strictly between 0 and 1, not {value}.")
    return value


def patient_codes(patient: ArrayLike | None, rows: int) -> Ints:
    """Labels as 0..patients-1. Without labels, each row is a patient."""
    if patient is None:
        return np.arange(rows)
    labels = np.asarray(patient)
    if labels.shape != (rows,):
        raise ValueError(f"patient has shape {labels.shape}, but there are {rows} rows.")
    if labels.dtype.kind == "i" and labels.min() >= 0 and labels.max() < 4 * rows:
        return np.take(np.cumsum(np.bincount(labels) > 0) - 1, labels)  # avoids a sort
    if np.any(labels != labels):
        raise ValueError("patient is missing in some rows.")
    return np.unique(labels, return_inverse=True)[1]


def log_odds(risk: Floats) -> Floats:
    """The logit of risks held within `CLIP` of 0 and 1."""
    with np.errstate(divide="ignore"):
        logit: Floats = np.log(risk) - np.log1p(-risk)
    return logit.clip(-_MAX_LOG_ODDS, _MAX_LOG_ODDS)


def is_clipped(risk: Floats) -> Bools:
    return np.minimum(risk, 1 - risk) < CLIP


def totals(cell: Ints, values: Floats, cells: int = 0) -> Floats:
    """The sum of the values in each cell."""
    return np.asarray(np.bincount(cell, values, cells), np.float64)


def sums_by(group: Ints, values: Floats, groups: int) -> Floats:
    """The total of the rows of `values` in each group."""
    if values.shape[1:] == (1,):  # many times quicker than building the sparse matrix
        return np.bincount(group, values[:, 0], groups).astype(float)[:, None]
    rows = np.arange(len(group))
    members = scipy.sparse.csc_array((np.ones(len(group)), (group, rows)), (groups, len(group)))
    return np.asarray(members @ values)
