"""Training rows as the matrix that a likelihood sees, with any rebalancing applied."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import final

import numpy as np

from posterisk.core.records import Bools, Floats, Ints
from posterisk.models.directions import MonotonicConstraints
from posterisk.models.smote import interpolated_rows, shortfall, whole_rows
from posterisk.models.training import Training
from posterisk.scoring.graph.encoding import Encoding
from posterisk.stats.matrix import Matrix, column_scale, matrix_of


@final
@dataclass(frozen=True)
class Design:
    inputs: Floats  # (row, input); real rows first, then any synthetic ones
    outcome: Ints
    weight: Floats  # of each row's log-likelihood
    time: Floats | None = None  # at risk, for a time to event; it ends in the outcome or censoring
    constraints: Floats | None = None  # (constraint, input); see `MonotonicConstraints.matrix`

    @cached_property
    def matrix(self) -> Matrix:
        return matrix_of(self.inputs)

    @cached_property
    def scale(self) -> Floats:
        return column_scale(self.inputs)


def with_intercept(design: Design) -> Design:
    inputs = np.column_stack([np.ones(len(design.inputs)), design.inputs])
    constraints = design.constraints
    if constraints is not None:
        constraints = np.pad(constraints, ((0, 0), (1, 0)))
    return replace(design, inputs=inputs, constraints=constraints)


def with_inputs(design: Design, kept: Bools) -> Design:
    """Of these inputs alone, which must be all of their predictors'."""
    if kept.all():
        return design
    constraints = design.constraints
    if constraints is not None:
        applies = constraints[:, kept].any(axis=1)
        constraints = constraints[applies][:, kept] if applies.any() else None
    return replace(design, inputs=design.inputs[:, kept], constraints=constraints)


def scaled(design: Design, scales: Floats) -> Design:
    """With each input multiplied by its scale, and so each coefficient divided by it."""
    if (scales == 1).all():
        return design
    constraints = None if design.constraints is None else design.constraints * scales
    return replace(design, inputs=design.inputs * scales, constraints=constraints)


def plain_design(training: Training, encoding: Encoding) -> Design:
    """The real rows, without rebalancing."""
    target = training.target
    monotonic = MonotonicConstraints.of(training, encoding)
    inputs = encoding.apply(training.values)
    constraints = monotonic and monotonic.matrix
    return Design(inputs, target.event, training.weight, target.time_at_risk, constraints)


def design_of(training: Training, encoding: Encoding, rng: np.random.Generator) -> Design:
    """Class weights are N / (2 x the class's size). After SMOTE they are both 1."""
    design = plain_design(training, encoding)
    inputs, outcome, weight = design.inputs, design.outcome, design.weight
    rarer, count = shortfall(training)
    if training.class_weights and not training.smote:
        weight = weight * (weight.sum() / (2 * np.bincount(outcome, weight)))[outcome]
    if not (training.smote and count):
        return replace(design, weight=weight)
    if training.interpolate_indicators:
        synthetic = interpolated_rows(inputs[outcome == rarer], count, rng)
    else:
        synthetic = encoding.apply(whole_rows(training, rarer, count, rng))
    return Design(
        np.vstack([inputs, synthetic]),
        np.append(outcome, np.full(count, rarer)),
        np.append(weight, np.ones(count)),
        constraints=design.constraints,
    )
