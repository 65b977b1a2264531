"""Tables given to an estimator: one predictor per column, by position, typed by dtype."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api import types
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from posterisk.cohort.schema import UNSEEN, Predictor
from posterisk.cohort.target import Target
from posterisk.core.errors import PosteriskError
from posterisk.core.records import Floats
from posterisk.models.training import Training
from posterisk.stats.inputs import vector
from posterisk.stats.sampling import Sampling
from posterisk.tables.cells import spell

Tabular = pd.DataFrame | ArrayLike
NUMBERS = (Real, Decimal, np.bool_)
# An object column with more distinct numbers than this is a measurement, whatever else it holds.
MOST_CODES = 10


def infer_predictors(frame: pd.DataFrame) -> tuple[Predictor, ...]:
    """Numbers and booleans are numbers; text and categoricals are categories."""
    return tuple(_infer(str(name), column) for name, column in frame.items())


def code_frame(frame: pd.DataFrame, predictors: Sequence[Predictor]) -> Floats:
    """The coded matrix of a frame whose columns are in the predictors' order."""
    if frame.shape[1] != len(predictors):
        raise PosteriskError(
            f"The table has {frame.shape[1]} columns, but the model was fitted on "
            f"{len(predictors)}. Pass the same columns in the same order."
        )
    values = np.empty(frame.shape)
    for index, (predictor, (_, column)) in enumerate(zip(predictors, frame.items(), strict=True)):
        code = _numbers if predictor.kind == "number" else _levels
        values[:, index] = code(predictor, column)
    return values


def _level(value: object) -> str:
    """A category's text, in which 1, 1.0 and True agree: pandas turns each into the others."""
    if isinstance(value, Integral | np.bool_):
        return str(int(value))
    return spell(value)


def _infer(name: str, column: pd.Series) -> Predictor:
    if column.dtype.kind in "mM":
        raise PosteriskError(
            f"Column {name!r} holds dates or durations. Turn it into a number, such as days."
        )
    if types.is_numeric_dtype(column):
        return Predictor(name=name, kind="number")
    if isinstance(column.dtype, pd.CategoricalDtype):
        used = column.cat.remove_unused_categories().cat.categories
        return Predictor(name=name, kind="category", levels=tuple(dict.fromkeys(map(_level, used))))
    present = column.dropna().tolist()
    numbers = [value for value in present if isinstance(value, NUMBERS)]
    if len(numbers) == len(present) or len(set(numbers)) > MOST_CODES:
        return Predictor(name=name, kind="number")
    levels = sorted(set(map(_level, present)))
    numerals = pd.to_numeric(pd.Series(levels), errors="coerce").count()
    if numerals > max(MOST_CODES, len(levels) / 2):
        raise PosteriskError(
            f"Column {name!r} holds numbers as text. Convert it, as `read_cohort` does, or give "
            "it the dtype 'category'."
        )
    return Predictor(name=name, kind="category", levels=tuple(levels))


def _numbers(predictor: Predictor, column: pd.Series) -> Floats:
    refusal = PosteriskError(
        f"Column {predictor.name!r} must hold real numbers, but holds something else. "
        "Set those cells to missing, or give the column the dtype 'category'."
    )
    if column.dtype.kind in "cmM":
        raise refusal
    try:
        numbers: Floats = column.to_numpy(dtype=np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise refusal from error
    if np.isinf(numbers).any():
        raise PosteriskError(
            f"Column {predictor.name!r} contains infinity. Set those cells to missing."
        )
    return numbers


def _levels(predictor: Predictor, column: pd.Series) -> Floats:
    known = {level: code for code, level in enumerate(predictor.levels)}
    if column.dtype == object:  # its cells need not be hashable
        column = column.map(_level, na_action="ignore")
    positions, distinct = column.factorize()
    # A missing cell has position -1, and so takes the NaN at the end.
    codes: Floats = np.array([known.get(_level(value), UNSEEN) for value in distinct] + [np.nan])
    return codes.take(positions)


def _weights(given: ArrayLike, target: Target) -> Floats:
    weight = vector(given, "sample_weight", len(target))
    if not (np.isfinite(weight).all() and weight.min() >= 0):
        raise ValueError("sample_weight must be finite and not negative.")
    if len(np.unique(target.event[weight > 0])) < len(np.unique(target.event)):
        raise ValueError("sample_weight is zero for a whole class; a risk model needs both.")
    return np.asarray(weight / weight.max())


@dataclass(eq=False, repr=False, kw_only=True)
class TableEstimator(BaseEstimator):  # type: ignore[misc]
    """Takes arrays, or data frames with text and missing values."""

    random_state: int | np.random.RandomState | None = None

    def _code_training(self, X: Tabular, y: Any = "no_validation") -> tuple[Floats, Any]:
        """The coded matrix, and `y` as scikit-learn has checked it."""
        if isinstance(X, pd.DataFrame):
            validate_data(self, X, y, skip_check_array=True)
            self._predictors = infer_predictors(X)
            return code_frame(X, self._predictors), y
        valid = validate_data(self, X, y, dtype=np.float64, ensure_all_finite="allow-nan")
        values, y = valid if isinstance(valid, tuple) else (valid, y)
        names = (f"x{index}" for index in range(values.shape[1]))
        self._predictors = tuple(Predictor(name=name, kind="number") for name in names)
        return values, y

    def _training(
        self, values: Floats, target: Target, groups: ArrayLike | None, weight: ArrayLike | None
    ) -> tuple[Training, np.random.Generator]:
        patient = np.arange(len(target))
        if groups is not None:
            if pd.isna(np.asarray(groups)).any():
                raise ValueError("`groups` has missing values; give each such row its own.")
            patient = np.unique(np.asarray(groups), return_inverse=True)[1]
        if weight is not None:
            target = replace(target, sampling=Sampling.of(_weights(weight, target), patient))
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        return Training(self._predictors, values, target, patient), rng

    def _code(self, X: Tabular) -> Floats:
        check_is_fitted(self)
        if isinstance(X, pd.DataFrame) or any(p.kind == "category" for p in self._predictors):
            validate_data(self, X, reset=False, skip_check_array=True)
            return code_frame(pd.DataFrame(X), self._predictors)  # type: ignore[arg-type]
        valid = validate_data(self, X, reset=False, dtype=np.float64, ensure_all_finite="allow-nan")
        return np.asarray(valid)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
