"""Risks and decisions beside what happened: what every metric is computed from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import final

import numpy as np

from posterisk.core.estimates import Interval
from posterisk.core.records import Bools, Floats, Ints
from posterisk.stats.decisions import (
    Confusion,
    rate_of,
    weighted_cells,
)
from posterisk.stats.inputs import is_clipped
from posterisk.stats.intervals import weighted_proportion
from posterisk.stats.observed import Observed, interval_of
from posterisk.stats.scores import row_log_loss, row_squared_error
from posterisk.stats.smoothing import Lowess, lowess


@final
@dataclass(frozen=True)
class Forecast:
    """One model's risks for some rows. What several metrics need is cached."""

    observed: Observed
    risk: Floats
    threshold: float  # sets the cost of a false positive in the net benefit
    row_threshold: Floats | None = None  # decides each row, if each fit chose its own

    def take(self, rows: Ints) -> "Forecast":
        """Raises `NotEstimable` if these rows do not reach the horizon."""
        applied = None if self.row_threshold is None else self.row_threshold[rows]
        return replace(
            self, observed=self.observed.within(rows), risk=self.risk[rows], row_threshold=applied
        )

    @property
    def thresholds(self) -> Floats:
        applied = self.threshold if self.row_threshold is None else self.row_threshold
        return np.broadcast_to(applied, self.risk.shape)

    @cached_property
    def positive(self) -> Bools:
        return self.risk >= self.thresholds

    @cached_property
    def correct(self) -> Bools:
        correct: Bools = self.positive == self.observed.event
        return correct

    @cached_property
    def cells(self) -> Floats:
        """The weighted confusion table."""
        return weighted_cells(self.observed, self.positive)

    @property
    def confusion(self) -> Confusion:
        """The confusion table in rows, whatever their weights."""
        counted = self.observed.counted
        return Confusion.of(self.observed.event[counted], self.positive[counted])

    @property
    def log_losses(self) -> Floats:
        outcome, every = self.observed.scored_outcome, np.ones(len(self.risk), bool)
        if_case, if_control = (row_log_loss(each, self.risk) for each in (every, ~every))
        return np.asarray(outcome * if_case + (1 - outcome) * if_control)

    @property
    def is_contradicted(self) -> bool:
        """Whether a risk of 0 or 1 was wrong."""
        wrong = is_clipped(self.risk) & ((self.risk > 0.5) != self.observed.event)
        return bool(self.observed.weight @ wrong)

    @property
    def squared_errors(self) -> Floats:
        return row_squared_error(self.observed.scored_outcome, self.risk)

    @cached_property
    def line(self) -> tuple[Interval, Interval]:
        """The calibration intercept and slope."""
        return self.observed.calibration_line(self.risk)

    @cached_property
    def response(self) -> Floats:
        return self.observed.response()

    @cached_property
    def curve(self) -> Lowess:
        return lowess(self.response, self.risk, self.observed.without_ipcw.weight)

    @property
    def curve_errors(self) -> Floats:
        return self.curve.errors(self.risk)

    def share_correct(self, name: str, among: Bools) -> Interval:
        """The named rate, which is the share decided rightly among these rows."""
        rate_of(self.cells, name)  # says why, when there are none
        return weighted_proportion(self.correct[among], self.observed.take(among))

    def benefit_of(self, treated: Bools) -> Interval:
        """The net benefit of treating these rows."""
        return interval_of(self.observed.net_benefit(treated, self.threshold))

    def decision_curve(self, thresholds: Floats) -> Floats:
        return self.observed.decision_curve(self.risk, thresholds)
