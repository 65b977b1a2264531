"""Risks and decisions beside what happened: what every metric is computed from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import final

import numpy as np

from posterisk.core.estimates import Estimate
from posterisk.core.records import Bools, Floats, Ints
from posterisk.stats.calibration import cox_calibration
from posterisk.stats.decisions import Confusion, benefits, cell_of, rate_of, row_benefit
from posterisk.stats.inputs import is_clipped, totals
from posterisk.stats.intervals import mean_interval, weighted_proportion
from posterisk.stats.observed import Observed
from posterisk.stats.scores import row_log_loss
from posterisk.stats.smoothing import Lowess, lowess


@final
@dataclass(frozen=True)
class Forecast:
    """One model's risks for some rows. What several metrics need is worked out once."""

    observed: Observed
    risk: Floats
    threshold: float  # which prices net benefit
    row_threshold: Floats | None = None  # which decided each row, when each fit chose its own

    def take(self, rows: Ints) -> "Forecast":
        applied = None if self.row_threshold is None else self.row_threshold[rows]
        return replace(
            self, observed=self.observed.take(rows), risk=self.risk[rows], row_threshold=applied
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
        return totals(cell_of(self.observed.event, self.positive), self.observed.weight, 4)

    @property
    def confusion(self) -> Confusion:
        """The confusion table in rows, whatever their weights."""
        return Confusion.of(self.observed.event, self.positive)

    @property
    def log_losses(self) -> Floats:
        return row_log_loss(self.observed.event, self.risk)

    @property
    def is_contradicted(self) -> bool:
        """Whether a risk of 0 or 1 was wrong."""
        wrong = is_clipped(self.risk) & ((self.risk > 0.5) != self.observed.event)
        return bool(self.observed.weight @ wrong)

    @property
    def squared_errors(self) -> Floats:
        return (self.observed.event - self.risk) ** 2

    @cached_property
    def line(self) -> tuple[Estimate, Estimate]:
        """Cox's calibration intercept and slope."""
        return cox_calibration(self.observed, self.risk)

    @cached_property
    def curve(self) -> Lowess:
        return lowess(self.observed.event, self.risk, self.observed.weight)

    @property
    def curve_errors(self) -> Floats:
        return self.curve.errors(self.risk)

    def share_correct(self, name: str, among: Bools) -> Estimate:
        """The named rate, which is the share decided rightly among these rows."""
        rate_of(self.cells, name)  # says why, when there are none
        return weighted_proportion(self.correct[among], self.observed.take(among))

    def benefit(self, over_treating_all: bool = False) -> Estimate:
        """Net benefit with Student's interval; if asked, less that of treating all, if above 0."""
        y, table = self.observed.event, benefits(self.cells, self.threshold)
        by_row = row_benefit(y, self.positive, self.threshold)
        if over_treating_all and table["treat_all"] > 0:
            by_row = -row_benefit(y, ~self.positive, self.threshold)
        return mean_interval(by_row, self.observed, (-np.inf, np.inf if over_treating_all else 1))
