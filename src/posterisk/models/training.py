"""The rows that a model may learn from, and their division by patient."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import final

import numpy as np

from posterisk.cohort.arms import Arms
from posterisk.cohort.schema import Predictor
from posterisk.cohort.target import Target, TimeToEvent, sampling_weight
from posterisk.core.records import Floats, Ints
from posterisk.models.fold_assignment import assign_folds, most_folds, survey_of
from posterisk.scoring.graph.encoding import Encoding
from posterisk.scoring.population import unequal, weighted_sample
from posterisk.stats.sampling import Sampling
from posterisk.stats.survival.follow_up import CENSORED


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
    row_weight: Floats | None = None  # relative, for censoring; the target holds sampling weights
    design_effect: float = 1.0  # the patients here who are as informative as one drawn at random
    directions: Mapping[str, int] = field(default_factory=dict)  # by name: 1 if risk may only rise
    level_order: Mapping[str, Sequence[int]] = field(default_factory=dict)  # codes, lowest first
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

    def for_cause(self, cause: int) -> "Training":
        return replace(self, target=self.target.for_cause(cause))

    def for_directions(self, rng: np.random.Generator) -> "Training":
        """Under known directions, a competing event calls for the subdistribution hazard.

        A predictor that raises both cause-specific hazards may raise the risk or lower it, so a
        constraint on them cannot fix its direction. The risk always rises with this hazard.
        """
        if not any(self.signs):
            return self
        return replace(self, target=self.target.as_subdistribution(self.patient, rng))

    @property
    def event_times(self) -> TimeToEvent:
        """The target, for the code that only fits event times."""
        assert isinstance(self.target, TimeToEvent)
        return self.target

    @property
    def first_imputation(self) -> "Training":
        """One imputation, for summaries that count rows in order to omit the most extreme."""
        return self if self.imputation is None else self.take(np.flatnonzero(self.imputation == 0))

    @property
    def signs(self) -> list[int]:
        """Each predictor's known direction, or 0."""
        return [self.directions.get(predictor.name, 0) for predictor in self.predictors]

    def arm_inputs(self, encoding: Encoding) -> Ints:
        """The positions of a randomised treatment's inputs. There are none outside a trial."""
        arms = Arms.of(self.predictors)
        return np.flatnonzero(np.isin(encoding.sources, [arms.position] if arms else []))

    @property
    def survey(self) -> Sampling | None:
        return survey_of(self.target.sampling)

    @property
    def with_positive_weight(self) -> "Training":
        """Without the rows of zero weight."""
        weight = sampling_weight(self.target)
        return self if weight.all() else self.take(np.flatnonzero(weight))

    def typical_rows(self, most: int, rng: np.random.Generator) -> Ints:
        """A random sample of rows, with probability proportional to their sampling weights."""
        rows, weight = len(self.target), unequal(sampling_weight(self.target))
        if weight is None:
            return rng.permutation(rows)[:most]
        return weighted_sample(weight, min(most, rows), rng)

    def copied(self, labels: Ints) -> Ints:
        """With a label of its own for each bootstrap copy."""
        return labels if self.copy is None else labels * (self.copy.max() + 1) + self.copy

    @property
    def unit(self) -> Ints:
        """Each row's independent unit: its patient, or one bootstrap copy of its patient."""
        return self.copied(self.patient)

    @property
    def weight(self) -> Floats:
        """Weights that sum to the effective number of patients, so repeats add no information.

        Weighting each row by one over its patient's rows would bias risks when an event ends the
        visits.
        """
        relative = np.ones(len(self.target)) if self.survey is None else self.survey.weight
        if self.row_weight is not None:
            relative = relative * self.row_weight
        repeats = self._repeats
        each = repeats.sum() / (repeats @ repeats) / self.design_effect
        return np.asarray(each * relative / relative.mean())

    @property
    def _repeats(self) -> Ints:
        """How many times each patient counts: by their rows, or with a time to event by events.

        Events carry a hazard's information, and one counts again only in a visit whose horizon
        reaches it. For k such counts, Σk² / Σk is the design effect of a Poisson rate.
        """
        unit = self.unit
        if isinstance(target := self.target, TimeToEvent):
            ended = (target.cause != CENSORED) & (target.time <= max(target.horizons))
            unit = unit[ended] if ended.any() else unit
        return np.unique(unit, return_counts=True)[1]

    @property
    def most_folds(self) -> int:
        return most_folds(self.target.strata, self.patient, self.survey)

    def splits(self, folds: int, rng: np.random.Generator) -> list[tuple[Ints, Ints]]:
        """(kept, held-out) rows of each inner fold; none when an outcome has under two patients."""
        folds = min(folds, self.most_folds)
        if folds < 2:
            return []
        fold = assign_folds(self.target.strata, self.patient, folds, rng, self.survey)
        return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(folds)]
