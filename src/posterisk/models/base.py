"""The scikit-learn contract, met once for every model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self, final

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from posterisk.cohort.schema import Predictor
from posterisk.cohort.target import BinaryTarget
from posterisk.core.findings import Finding
from posterisk.core.records import Floats
from posterisk.models.diagnostics import Diagnostics, Mixing
from posterisk.models.frames import code_frame, infer_predictors
from posterisk.models.probes import probed
from posterisk.models.settings import checked
from posterisk.models.training import Training
from posterisk.scoring.posterior import Posterior

Tabular = pd.DataFrame | ArrayLike


@final
@dataclass(frozen=True)
class Fit:
    posterior: Posterior
    chosen: Mapping[str, float | int | str] = field(default_factory=dict)  # tuned settings
    findings: tuple[Finding, ...] = ()
    mixing: Mixing | None = None
    diagnostics: Diagnostics = field(default_factory=Diagnostics)


@dataclass(eq=False, repr=False, kw_only=True)
class RiskClassifier(ClassifierMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """A subclass declares its settings as typed fields, and implements `_learn`."""

    random_state: int | np.random.RandomState | None = None
    _is_probed = False  # whether its importance and convergence are found from its draws

    @abstractmethod
    def _learn(self, training: Training, rng: np.random.Generator) -> Fit: ...

    def learn(self, training: Training, rng: np.random.Generator) -> Fit:
        """Fit on coded rows, leaving the estimator unchanged. Studies call this directly."""
        return checked(self)._learn(training, rng)

    def diagnose(self, fit: Fit, training: Training, rng: np.random.Generator) -> Diagnostics:
        """Diagnostics that cost too much to make with every fit."""
        known = fit.diagnostics
        return probed(known, fit.posterior, training, rng) if self._is_probed else known

    def fit(self, X: Tabular, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit on an array or data frame. Rows that share a `groups` value are one patient's."""
        if isinstance(X, pd.DataFrame):
            validate_data(self, X, y, skip_check_array=True)
            self._predictors = infer_predictors(X)
            values = code_frame(X, self._predictors)
            labels = column_or_1d(y, warn=True)
        else:
            values, labels = validate_data(
                self, X, y, dtype=np.float64, ensure_all_finite="allow-nan"
            )
            self._predictors = tuple(
                Predictor(name=f"x{index}", kind="number") for index in range(values.shape[1])
            )
        check_consistent_length(values, labels, groups)
        check_classification_targets(labels)
        self.classes_, outcome = np.unique(labels, return_inverse=True)
        if len(self.classes_) > 2:
            raise ValueError("Only binary classification is supported.")
        if len(self.classes_) < 2:
            raise ValueError("The outcome has one class only; a risk model needs both.")
        patient = np.arange(len(outcome))
        if groups is not None:
            if pd.isna(np.asarray(groups)).any():
                raise ValueError("`groups` has missing values; give each such row its own.")
            patient = np.unique(np.asarray(groups), return_inverse=True)[1]
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        self._fit = self.learn(
            Training(self._predictors, values, BinaryTarget(outcome), patient), rng
        )
        return self

    def _risk_draws(self, X: Tabular) -> Floats:
        check_is_fitted(self)
        if isinstance(X, pd.DataFrame) or any(p.kind == "category" for p in self._predictors):
            validate_data(self, X, reset=False, skip_check_array=True)
            values = code_frame(pd.DataFrame(X), self._predictors)  # type: ignore[arg-type]
        else:
            values = validate_data(
                self, X, reset=False, dtype=np.float64, ensure_all_finite="allow-nan"
            )
        return self._fit.posterior.risk_draws(values)

    def predict_proba(self, X: Tabular) -> Floats:
        """Shaped (patient, 2); the second column is the risk of `classes_[1]`."""
        risk = self._risk_draws(X).mean(axis=0)
        return np.column_stack([1 - risk, risk])

    def predict(self, X: Tabular) -> NDArray[Any]:
        """The likelier class. For a clinical threshold, compare `predict_proba` with it."""
        likelier = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likelier])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = True
        return tags


class PosteriorClassifier(RiskClassifier):
    """A model whose draws are worth reading one by one."""

    def predict_draws(self, X: Tabular) -> Floats:
        """Risks of `classes_[1]`, shaped (draw, patient). Their mean is the predicted risk."""
        return self._risk_draws(X)
