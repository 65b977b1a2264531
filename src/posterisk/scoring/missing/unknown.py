"""Multiple imputation at prediction time: each posterior draw imputes unknown values afresh.

One imputation is called a fill. The spread of the draws then includes the uncertainty about those
values.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, cast, final

import numpy as np

from posterisk.core.records import Bools, Floats, Ints
from posterisk.scoring.graph.paired import Paired
from posterisk.scoring.graph.posterior import FrozenPosterior, HorizonPosterior, Posterior
from posterisk.scoring.graph.threads import each, slices
from posterisk.scoring.missing.conditioning import FILLS
from posterisk.scoring.missing.joint import Imputed, Joint

# What a blank means: "not measured, as in development" where that was learned, or always unknown.
Blanks = Literal["learned", "unknown"]
# With fewer blanks, their effect on the log-odds has a standard error above a half.
FEWEST_BLANKS = 20
_FILLS_FOR_COMPARATORS = 50  # a model that is not saved needs only its mean risk
_FEWEST_ROWS_AT_ONCE, _MOST_ROWS_AT_ONCE = 16, 1000
_CELLS_AT_ONCE = 4_000_000


@final
@dataclass(frozen=True, eq=False)
class Filled:
    """A posterior that imputes unknown values. Complete rows get the source's own draws."""

    source: Posterior
    joint: Joint
    blank_is_unknown: Bools  # by predictor
    share: slice | None = None  # of the fills

    @classmethod
    def of(
        cls, source: Posterior, joint: Joint, blanks: Blanks, unrecorded: Sequence[int] = ()
    ) -> "Filled":
        """`unrecorded` lists predictors whose blanks are unknown, whatever `blanks` says."""
        is_unrecorded = np.isin(np.arange(joint.predictors), unrecorded)
        return cls(source, joint, ~joint.has_state | (blanks == "unknown") | is_unrecorded)

    def at(self, horizon: float) -> "Filled":
        return replace(self, source=cast(HorizonPosterior, self.source).at(horizon))

    def unknown(self, values: Floats) -> Bools:
        unknown: Bools = np.isnan(values) & self.blank_is_unknown
        return unknown

    def not_measured(self, values: Floats) -> Bools:
        not_measured: Bools = np.isnan(values) & ~self.blank_is_unknown
        return not_measured

    @cached_property
    def all_unknown(self) -> "Filled":
        """The same model, with no blank read as not measured."""
        return replace(self, blank_is_unknown=np.ones_like(self.blank_is_unknown))

    @cached_property
    def source_draws(self) -> int:
        anyone = np.zeros((1, self.joint.predictors))
        source = self.source
        return (
            source.draws if isinstance(source, FrozenPosterior) else len(source.risk_draws(anyone))
        )

    @cached_property
    def fills(self) -> Ints:
        """Fill i goes with draw i, and a model with too few draws uses each several times."""
        least = FILLS if isinstance(self.source, FrozenPosterior) else _FILLS_FOR_COMPARATORS
        return np.arange(self.source_draws * -(-least // self.source_draws))[
            self.share or slice(None)
        ]

    @cached_property
    def _paired(self) -> Paired | None:
        if not isinstance(self.source, FrozenPosterior):
            return None
        return self.source.paired(self.fills % self.source_draws)

    def tiles(self, values: Floats) -> list[slice]:
        """Runs of rows whose fills fit in bounded memory."""
        if self._paired:
            blanks = np.isnan(values).sum(axis=1).max(initial=0)
            width = 2 * int(blanks) + self._paired.evaluator.units
        else:
            width = self.joint.predictors + self.source_draws
        rows = _CELLS_AT_ONCE // (len(self.fills) * width)
        return slices(len(values), min(max(rows, _FEWEST_ROWS_AT_ONCE), _MOST_ROWS_AT_ONCE))

    def imputed(self, values: Floats) -> Iterator[Imputed]:
        return self.joint.imputed(values, self.unknown(values), self.fills[None])

    def risks_of(self, values: Floats, imputed: Iterable[Imputed]) -> Floats:
        """A saved model's risks for rows and their fills, shaped (fill, row)."""
        assert self._paired is not None
        sums = self._paired.known_sums(values, ~self.unknown(values))
        for own in imputed:
            self._paired.add_term(sums, own.rows, own.predictor, own.values)
        return self._paired.risks(sums)

    def _tile_draws(self, values: Floats) -> Floats:
        if self._paired:
            return self.risks_of(values, self.imputed(values))
        filled = self.joint.fills(values, self.unknown(values), self.fills)
        draws = self.source.risk_draws(filled.reshape(-1, filled.shape[2]))
        by_fill = draws.reshape(len(draws), len(filled), -1)
        return by_fill[self.fills % len(draws), np.arange(len(filled))]

    def filled_draws(self, values: Floats) -> Floats:
        """A risk for each fill, shaped (fill, row)."""
        risks = np.empty((len(self.fills), len(values)))

        def fill(rows: slice) -> None:
            risks[:, rows] = self._tile_draws(values[rows])

        each(fill, self.tiles(values))
        return risks

    def parts(self, values: Floats) -> Iterator[tuple[Ints, Floats]]:
        """The rows without unknown values and those with some, each with its own draws."""
        incomplete = self.unknown(values).any(axis=1)
        for rows, draws in ((~incomplete, self.source.risk_draws), (incomplete, self.filled_draws)):
            if rows.any():
                yield np.flatnonzero(rows), draws(values[rows])

    def risk_draws(self, values: Floats) -> Floats:
        """As many draws as the source has, each averaged over its fills."""
        risks = np.empty((self.source_draws, len(values)))
        for rows, draws in self.parts(values):
            risks[:, rows] = draws.reshape(-1, self.source_draws, len(rows)).mean(axis=0)
        return risks

    def completed(self, values: Floats) -> Floats:
        return self.joint.one_fill_each(values, self.unknown(values))


@final
@dataclass(frozen=True)
class GivenKnown:
    """The risk as a function of some predictors alone, in the form that is explained.

    The others are always filled afresh, so they are never a reason, and a known value is
    credited with what it implies about them.
    """

    filled: Filled  # whose `blank_is_unknown` marks the others

    @property
    def draws(self) -> int:
        return len(self.filled.fills)

    def risk_draws(self, values: Floats) -> Floats:
        # NaN is unequal to itself, so a blank is compared as infinity.
        blank = np.isnan(values) | self.filled.blank_is_unknown
        distinct, place = np.unique(np.where(blank, np.inf, values), axis=0, return_inverse=True)
        distinct[np.isinf(distinct)] = np.nan
        return self.filled.filled_draws(distinct)[:, place.ravel()]
