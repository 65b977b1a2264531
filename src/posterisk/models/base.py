"""The base classes, which implement scikit-learn's estimator interface for every model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self, cast, final

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from posterisk.cohort.target import BinaryTarget, TimeToEvent
from posterisk.core.findings import Finding
from posterisk.core.records import Floats
from posterisk.models.diagnostics import Diagnostics, Mixing
from posterisk.models.effective_sample import with_design_effect
from posterisk.models.frames import TableEstimator, Tabular
from posterisk.models.probes import with_draw_diagnostics
from posterisk.models.settings import checked
from posterisk.models.survival.event_times import (
    on_cumulative_hazard_scale,
    proportional_hazards,
    winsorise_predictors,
)
from posterisk.models.survival.intervals import Spells
from posterisk.models.training import Training
from posterisk.scoring.graph.posterior import FrozenPosterior, Posterior
from posterisk.stats.survival.follow_up import EVENT


@final
@dataclass(frozen=True)
class Fit:
    posterior: Posterior
    chosen: Mapping[str, float | int | str] = field(default_factory=dict)  # tuned settings
    findings: tuple[Finding, ...] = ()
    mixing: Mixing | None = None
    diagnostics: Diagnostics = field(default_factory=Diagnostics)


class RiskClassifier(ClassifierMixin, TableEstimator, ABC):  # type: ignore[misc]
    """A subclass declares its settings as typed fields, and implements `_learn`."""

    _diagnosed_from_draws = False  # for importance and Monte Carlo error

    @abstractmethod
    def _learn(self, training: Training, rng: np.random.Generator) -> Fit: ...

    def learn(self, training: Training, rng: np.random.Generator) -> Fit:
        """Fit on coded rows, leaving the estimator unchanged. Studies call this directly."""
        training = training.with_positive_weight
        if not isinstance(training.target, TimeToEvent):
            return checked(self)._learn(with_design_effect(training, rng), rng)
        if training.class_weights or training.smote:
            raise ValueError("Event times cannot be rebalanced.")
        return checked(self)._learn_event_times(
            with_design_effect(winsorise_predictors(training), rng), rng
        )

    @abstractmethod
    def _learn_event_times(self, training: Training, rng: np.random.Generator) -> Fit:
        """Fit censored follow-up."""

    def diagnose(self, fit: Fit, training: Training, rng: np.random.Generator) -> Diagnostics:
        """Diagnostics that cost too much to make with every fit."""
        known = fit.diagnostics
        return (
            with_draw_diagnostics(known, fit.posterior, training, rng)
            if self._diagnosed_from_draws
            else known
        )

    def fit(
        self,
        X: Tabular,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : data frame or array of shape (patients, predictors)
            Numbers and categories, with missing values allowed.
        y : array of shape (patients,)
            Two labels. The one that sorts last is the event.
        groups : array of shape (patients,), optional
            Rows that share a value are one patient's.
        sample_weight : array of shape (patients,), optional
            Sampling weights. They are not counts, so their scale changes nothing.

        Returns
        -------
        self
        """
        values, labels = self._code_training(X, y)
        labels = column_or_1d(labels, warn=True)
        check_consistent_length(values, labels, groups)
        check_classification_targets(labels)
        self.classes_, outcome = np.unique(labels, return_inverse=True)
        if len(self.classes_) > 2:
            raise ValueError("Only binary classification is supported.")
        if len(self.classes_) < 2:
            raise ValueError("The outcome has one class only; a risk model needs both.")
        target = BinaryTarget(outcome)
        self._fit = self.learn(*self._training(values, target, groups, sample_weight))
        return self

    def _risk_draws(self, X: Tabular) -> Floats:
        values = self._code(X)
        return self._fit.posterior.risk_draws(values)

    def predict_proba(self, X: Tabular) -> Floats:
        """Each patient's risk, as the mean over draws.

        Parameters
        ----------
        X : data frame or array of shape (patients, predictors)
            Numbers and categories, with missing values allowed.

        Returns
        -------
        ndarray of shape (patients, 2)
            The second column is the risk of `classes_[1]`.
        """
        risk = self._risk_draws(X).mean(axis=0)
        return np.column_stack([1 - risk, risk])

    def predict(self, X: Tabular) -> NDArray[Any]:
        """The likelier class. For a clinical threshold, compare `predict_proba` with it.

        Parameters
        ----------
        X : data frame or array of shape (patients, predictors)
            Numbers and categories, with missing values allowed.

        Returns
        -------
        ndarray of shape (patients,)
        """
        likelier = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likelier])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


class PosteriorClassifier(RiskClassifier):
    """A model with posterior draws, which can be saved."""

    def _learn_event_times(self, training: Training, rng: np.random.Generator) -> Fit:
        """Proportional hazards. Given one cause's times, `_learn` fits its log hazard ratio."""
        return learn_hazards(lambda cause: self._learn(cause, rng), training, rng)

    def predict_draws(self, X: Tabular) -> Floats:
        """Each posterior draw's risk of `classes_[1]`. Their mean is the predicted risk.

        Parameters
        ----------
        X : data frame or array of shape (patients, predictors)
            Numbers and categories, with missing values allowed.

        Returns
        -------
        ndarray of shape (draws, patients)
        """
        return self._risk_draws(X)


class NetworkClassifier(PosteriorClassifier):
    """A neural network that is trained on mini-batches of rows."""

    _diagnosed_from_draws = True

    def _learn_event_times(self, training: Training, rng: np.random.Generator) -> Fit:
        return learn_hazards(
            lambda cause: self._learn(on_cumulative_hazard_scale(cause, rng), rng), training, rng
        )


def learn_hazards(
    learn: Callable[[Training], Fit],
    training: Training,
    rng: np.random.Generator,
) -> Fit:
    """Cause-specific hazards, with one fit a cause. The findings are those of the event's fit."""
    training = training.for_directions(rng)
    spells = Spells.of(training.event_times, training.weight)
    fits = [learn(training.for_cause(EVENT + each)) for each in range(spells.causes)]
    by_cause = [cast(FrozenPosterior, fit.posterior) for fit in fits]
    posterior = proportional_hazards(by_cause, training, spells, training.target.horizons[0], rng)
    competing = {f"competing {name}": x for fit in fits[1:] for name, x in fit.chosen.items()}
    return replace(fits[0], posterior=posterior, chosen={**fits[0].chosen, **competing})
