"""Products of a regression's inputs, at a cost that hardly grows with a category's levels.

The indicator of a rare level has one usual value, so only the rows that depart from it are kept.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, final

import numpy as np
import scipy

from posterisk.core.records import Floats, Ints

_FEWEST_RARE_COLUMNS = 120  # with fewer, plain products are as quick
_MOST_DEPARTING = 0.05  # of the rows, in a rare column
_SAMPLE_ROWS = 101
_ROWS_AT_ONCE = 16_384


@final
@dataclass(frozen=True)
class Dense:
    inputs: Floats  # (row, input)

    def times(self, coefficients: Floats) -> Floats:
        return self.inputs @ coefficients

    def sums(self, weight: Floats) -> Floats:
        """Each input's weighted sum over the rows."""
        return weight @ self.inputs

    def gram(self, weight: Floats) -> Floats:
        """Each pair of inputs' weighted sum of products."""
        gram = np.zeros((self.inputs.shape[1],) * 2)
        for start in range(0, len(weight), _ROWS_AT_ONCE):
            x, w = self.inputs[start:][:_ROWS_AT_ONCE], weight[start:][:_ROWS_AT_ONCE, None]
            if w.min() >= 0:  # a matrix times itself takes half as long
                rooted = x * np.sqrt(w)
                gram += rooted.T @ rooted
            else:
                gram += x.T @ (x * w)
        return gram


@final
@dataclass(frozen=True)
class MostlyUsual:
    """The same products, where the inputs are `usual` plus `departures`, or else `dense`."""

    dense: Dense
    dense_columns: Ints
    usual: Floats  # (input,), and zero in the dense columns
    departures: Any  # a sparse array, shaped (input, row)

    @cached_property
    def _by_row(self) -> Any:
        return self.departures.T

    def times(self, coefficients: Floats) -> Floats:
        product: Floats = self._by_row @ coefficients
        product += self.usual @ coefficients
        product += self.dense.times(coefficients[self.dense_columns])
        return product

    def sums(self, weight: Floats) -> Floats:
        sums: Floats = self.departures @ weight + self.usual * weight.sum()
        sums[self.dense_columns] = self.dense.sums(weight)
        return sums

    def gram(self, weight: Floats) -> Floats:
        weighted, usual, columns = self.departures.copy(), self.usual, self.dense_columns
        weighted.data *= weight[weighted.indices]
        half = self.departures @ weight + usual * weight.sum() / 2
        gram: Floats = np.outer(usual, half) + np.outer(half, usual)
        together = (weighted @ self._by_row).tocoo()
        gram[together.coords] += together.data
        across = weighted @ self.dense.inputs + np.outer(usual, self.dense.sums(weight))
        across[columns] = self.dense.gram(weight)
        gram[:, columns], gram[columns] = across, across.T
        return gram

    def newton_step(
        self,
        gradient: Floats,
        precision: Floats,
        variance: Floats,
        information: Callable[[Floats], Floats] | None = None,
    ) -> Floats:
        """Solve (X'VX + diag(precision)) step = gradient, by conjugate gradients.

        V is diagonal, with `variance`; or it is nearly so, and `information` multiplies by it.
        """
        columns = self.dense_columns
        among_dense = np.linalg.inv(self.dense.gram(variance) + np.diag(precision[columns]))
        diagonal = self.departures.power(2) @ variance + precision

        def curved(step: Floats) -> Floats:
            change = self.times(step)
            by_row = information(change) if information else variance * change
            return self.sums(by_row) + precision * step

        def roughly_solved(x: Floats) -> Floats:
            solved: Floats = x / diagonal
            solved[columns] = among_dense @ x[columns]
            return solved

        exact, rough = (
            scipy.sparse.linalg.LinearOperator((len(gradient),) * 2, product, dtype=float)
            for product in (curved, roughly_solved)
        )
        return np.asarray(scipy.sparse.linalg.cg(exact, gradient, rtol=1e-9, M=rough)[0])


Matrix = Dense | MostlyUsual


def matrix_of(inputs: Floats) -> Matrix:
    """Whichever form is quicker."""
    rows, width = inputs.shape
    fewest = max(_FEWEST_RARE_COLUMNS, width / 2)
    if width < fewest or not rows:
        return Dense(inputs)
    sample = inputs[np.linspace(0, rows - 1, _SAMPLE_ROWS, dtype=int)]
    usual = np.median(sample, axis=0)
    is_rare = (sample != usual).mean(axis=0) <= _MOST_DEPARTING
    if is_rare.sum() < fewest:
        return Dense(inputs)
    departs = inputs != usual
    departs &= is_rare
    row, column = np.divmod(np.flatnonzero(departs), width)
    by = inputs[row, column] - usual[column]
    departures = scipy.sparse.csr_array((by, (column, row)), (width, rows))
    others = np.flatnonzero(~is_rare)
    return MostlyUsual(Dense(inputs[:, others]), others, usual * is_rare, departures)
