"""`forest`: a random forest whose trees are grown on bootstrap samples of patients."""

from dataclasses import dataclass
from typing import final

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from posterisk.core.records import Floats, Ints
from posterisk.models.base import Fit
from posterisk.models.comparators.by_horizon import ByHorizonClassifier
from posterisk.models.design import Design, design_of
from posterisk.models.diagnostics import Diagnostics, Importance
from posterisk.models.directions import MonotonicConstraints, oriented
from posterisk.models.encoders import encode
from posterisk.models.settings import AtLeastOne
from posterisk.models.training import Training
from posterisk.scoring.graph.encoding import Encoding

# Bounds each tree's time and memory on a very large cohort.
_MOST_DRAWN = 50_000
_BAGGED = 1 - np.exp(-1)  # the share of patients in a bootstrap sample


@final
@dataclass(frozen=True)
class Forest:
    encoding: Encoding
    trees: tuple[DecisionTreeClassifier, ...]
    monotonic: MonotonicConstraints | None = None

    def risk_of(self, inputs: Floats) -> Floats:
        compact = oriented(inputs, self.monotonic).astype(np.float32)
        total = np.zeros(len(inputs))
        for tree in self.trees:
            total += tree.predict_proba(compact, check_input=False)[:, 1]
        return total / len(self.trees)

    def risk_draws(self, values: Floats) -> Floats:
        return self.risk_of(self.encoding.apply(values))[None]


def _copies(patient: Ints, weight: Floats | None, rng: np.random.Generator) -> Floats:
    """Each row's bootstrap weight in one tree, with a mean of one.

    A pure leaf ignores weights, so sampling and censoring weights instead set each patient's
    probability of inclusion.
    """
    patients = patient.max() + 1
    if weight is None or not np.ptp(weight):
        drawn = rng.integers(patients, size=min(patients, _MOST_DRAWN))
        return np.bincount(drawn, minlength=patients)[patient].astype(np.float64)
    own = np.bincount(patient, weight) / np.bincount(patient)
    chance = (own * min(_BAGGED * own.sum() / (own @ own), _MOST_DRAWN / own.sum())).clip(max=1)
    entered = rng.random(patients) < chance
    entered[own.argmax()] |= not entered.any()
    return np.asarray((entered / chance)[patient])


@dataclass(eq=False, repr=False, kw_only=True)
class GrowsForest:
    """Each split tries the square root of the number of inputs."""

    trees: AtLeastOne = 100
    depth: AtLeastOne | None = None
    smallest_leaf: AtLeastOne = 1

    def _grow(
        self, training: Training, encoding: Encoding, design: Design, rng: np.random.Generator
    ) -> tuple[Forest, Floats]:
        """The forest, and each row's risk from the trees that never saw its patient.

        scikit-learn's forest draws rows, so a patient's other visits would leak into that risk.
        """
        patient = np.unique(training.patient, return_inverse=True)[1]
        synthetic = len(design.outcome) - len(patient)
        patient = np.append(patient, patient.max() + 1 + np.arange(synthetic))
        monotonic = MonotonicConstraints.of(training, encoding)
        inputs = oriented(design.inputs, monotonic).astype(np.float32)
        trees, total, votes = [], np.zeros(len(patient)), np.zeros(len(patient))
        is_weighted = training.survey or training.row_weight is not None
        for _ in range(self.trees):
            copies = _copies(patient, design.weight if is_weighted else None, rng)
            tree = DecisionTreeClassifier(
                max_features="sqrt",
                max_depth=self.depth,
                min_samples_leaf=self.smallest_leaf,
                monotonic_cst=monotonic and monotonic.constrained.astype(int),
                random_state=int(rng.integers(2**31)),
            )
            trees.append(tree.fit(inputs, design.outcome, copies * design.weight))
            unseen = copies == 0
            total[unseen] += tree.predict_proba(inputs[unseen], check_input=False)[:, 1]
            votes += unseen
        # With few trees some rows are in every sample; the event rate tells nothing about them.
        rate = np.full(len(patient), np.average(design.outcome, weights=design.weight))
        forest = Forest(encoding, tuple(trees), monotonic)
        return forest, np.divide(total, votes, out=rate, where=votes > 0)


@final
@dataclass(eq=False, repr=False, kw_only=True)
class ForestClassifier(GrowsForest, ByHorizonClassifier):
    """Risk is the mean over trees of the share of events in the patient's leaf."""

    def _learn(self, training: Training, rng: np.random.Generator) -> Fit:
        encoding = encode(training)
        design = design_of(training, encoding, rng)
        forest, _ = self._grow(training, encoding, design, rng)
        by_input = np.mean([tree.feature_importances_ for tree in forest.trees], axis=0)
        shares = np.bincount(encoding.sources, by_input, minlength=len(training.predictors))
        importance = Importance(
            method="share of the fall in Gini impurity",
            by_predictor={p.name: s for p, s in zip(training.predictors, shares, strict=True)},
        )
        return Fit(forest, diagnostics=Diagnostics(importance=importance))
