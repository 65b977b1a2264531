"""The rows that a model may learn from, and their division by patient."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import final

import numpy as np

from posterisk.cohort.schema import Predictor
from posterisk.cohort.target import Target
from posterisk.core.records import Floats, Ints


@final
@dataclass(frozen=True)
class Training:
    """Real rows only: a model rebalances after any inner split, through `design_of`."""

    predictors: tuple[Predictor, ...]
    values: Floats  # the coded matrix
    target: Target
    patient: Ints
    copy: Ints | None = None  # in a bootstrap sample, which copy of its patient a row is from
    imputation: Ints | None = None  # among stacked imputations, which one a row is from
    row_weight: Floats | None = None  # relative, such as for censoring
    class_weights: bool = False
    smote: bool = False
    interpolate_indicators: bool = False
    # The rows of the whole cohort. Compiled programs are sized by it so that all folds share one;
    # it never changes a result.
    capacity: int = 0

    def take(self, rows: Ints) -> "Training":
        return replace(
            self,
            values=self.values[rows],
            target=self.target.take(rows),
            patient=self.patient[rows],
            copy=None if self.copy is None else self.copy[rows],
            imputation=None if self.imputation is None else self.imputation[rows],
            row_weight=None if self.row_weight is None else self.row_weight[rows],
        )

    def keeping(self, columns: Sequence[int]) -> "Training":
        if len(columns) == len(self.predictors):
            return self
        predictors = tuple(self.predictors[column] for column in columns)
        return replace(self, predictors=predictors, values=self.values[:, list(columns)])

    @property
    def once(self) -> "Training":
        """One imputation, for summaries that leave out the most extreme rows by counting them."""
        return self if self.imputation is None else self.take(np.flatnonzero(self.imputation == 0))

    @property
    def unit(self) -> Ints:
        """Each row's independent unit: its patient, or one bootstrap copy of its patient."""
        if self.copy is None:
            return self.patient
        units: Ints = self.patient * (self.copy.max() + 1) + self.copy
        return units

    @property
    def weight(self) -> Floats:
        """Weights that sum to Kish's effective number of patients: repeats add no evidence.

        Weighting a row by its own patient's rows would bias risks when an event ends the visits.
        """
        _, rows_each = np.unique(self.unit, return_counts=True)
        equal = np.full(len(self.target), rows_each.sum() / (rows_each @ rows_each))
        return (
            equal if self.row_weight is None else equal * self.row_weight / self.row_weight.mean()
        )

    def splits(self, folds: int, rng: np.random.Generator) -> list[tuple[Ints, Ints]]:
        """(kept, held-out) rows of each inner fold; none when an outcome has under two patients."""
        folds = min(folds, most_folds(self.target.strata, self.patient))
        if folds < 2:
            return []
        fold = assign_folds(self.target.strata, self.patient, folds, rng)
        return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(folds)]


def most_folds(outcome: Ints, patient: Ints) -> int:
    """How many folds could each hold a patient with the event and one without."""
    return min(len(np.unique(patient[rows])) for rows in (outcome == 1, outcome != 1))


def assign_folds(outcome: Ints, patient: Ints, folds: int, rng: np.random.Generator) -> Ints:
    """Each row's fold: patients are shuffled, sorted by their share of events, then dealt."""
    _, patient = np.unique(patient, return_inverse=True)
    event_share = np.bincount(patient, outcome) / np.bincount(patient)
    shuffled = rng.permutation(len(event_share))
    dealt = shuffled[np.argsort(-event_share[shuffled], kind="stable")]
    fold = np.empty(len(dealt), dtype=np.int64)
    fold[dealt] = np.arange(len(dealt)) % folds
    return fold[patient]
