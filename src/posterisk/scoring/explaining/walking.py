"""Permutation sampling in which each step changes one predictor's term of the model's sums."""

from itertools import product
from typing import cast, final

import numpy as np

from posterisk.core.records import Floats, Ints
from posterisk.scoring.graph.posterior import FrozenPosterior
from posterisk.scoring.graph.threads import each, slices
from posterisk.scoring.missing.unknown import GivenKnown
from posterisk.scoring.missing.walks import Walks

_CELLS_AT_ONCE = 6_000_000


@final
class Walker:
    """The draws are divided among the rounds. Unknown values are filled afresh at each step."""

    def __init__(
        self, posterior: FrozenPosterior | GivenKnown, background: Floats, orders: Ints
    ) -> None:
        self._orders, self._draws = orders, posterior.draws
        self._joint, known = None, np.ones(background.shape[1], bool)
        if isinstance(posterior, GivenKnown):
            self._joint, known = posterior.filled.joint, ~posterior.filled.blank_is_unknown
            posterior = cast(FrozenPosterior, posterior.filled.source)
        self._known, self._unknown = np.flatnonzero(known), np.flatnonzero(~known)
        # Shaped (round, draw). Any spare places repeat the first draws, and are dropped at the end.
        places = np.arange(-(-self._draws // len(orders)) * len(orders)).reshape(-1, len(orders))
        self._fills = places.T % self._draws
        self._paired = posterior.paired(self._fills.ravel() % posterior.draws)
        self._background = np.where(known, background, np.nan)
        self._starts = self._paired.known_sums(background, np.tile(known, (len(background), 1)))
        self._rows_at_once = _CELLS_AT_ONCE // (len(known) * self._starts[0].size)

    def values(self, patients: Floats) -> Floats:
        """Shapley values, shaped (draw, patient, predictor)."""
        total, count = np.zeros((*patients.shape, *self._fills.shape)), len(self._background)
        for some in slices(len(patients), self._rows_at_once):
            own = list(zip(patients[some], self._terms(patients[some]), strict=True))
            for rows in slices(count, self._rows_at_once):
                others = zip(range(count)[rows], self._terms(self._background[rows]), strict=True)
                gains = each(lambda pair: self._gains(*pair[0], *pair[1]), [*product(others, own)])
                total[some] += np.reshape(gains, (-1, *total[some].shape)).sum(axis=0)
        by_draw = total.transpose(3, 2, 0, 1).reshape(-1, *patients.shape)
        return by_draw[: self._draws] / (2 * count)

    def _by_round(self, sums: Floats) -> Floats:
        """A view of sums, shaped (row, round, unit, draw)."""
        return sums.reshape(*sums.shape[:2], *self._fills.shape).swapaxes(1, 2)

    def _terms(self, rows: Floats) -> Floats:
        """Shaped (row, predictor, round, unit, draw)."""
        terms = np.zeros((*rows.shape, *self._by_round(self._starts).shape[1:]))
        for predictor in self._known.tolist():
            term = np.zeros((len(rows), *self._starts.shape[1:]))
            self._paired.add_term(term, None, predictor, rows[:, predictor, None])
            terms[:, predictor] = self._by_round(term)
        return terms

    def _gains(self, row: int, row_terms: Floats, patient: Floats, terms: Floats) -> Floats:
        """Over a background row's orders and their reverses, shaped (predictor, round, draw)."""
        ends, orders = np.array([self._background[row], patient]), self._orders[:, row]
        differs = (ends[0] != ends[1]) & ~np.isnan(ends).all(axis=0)
        forwards, rounds = orders[differs[orders]].reshape(len(orders), -1), np.arange(len(orders))
        walks = self._joint and Walks(self._joint, ends, self._unknown)
        changes, gains = terms - row_terms, np.zeros((len(differs), *self._fills.shape))
        for order in (forwards, forwards[:, ::-1]):
            sums = np.empty((order.shape[1] + 1, *self._starts.shape[1:]))
            sums[0], self._by_round(sums)[1:] = self._starts[row], changes[order.T, rounds]
            for step in range(1, len(sums)):
                sums[step] += sums[step - 1]
            for predictor, values in walks.filled(order, self._fills) if walks else ():
                self._paired.add_term(sums, None, predictor, values.reshape(len(sums), -1))
            risks = self._paired.risks(sums).T.reshape(len(sums), *self._fills.shape)
            gains[order.T, rounds] += np.diff(risks, axis=0)
        return gains
