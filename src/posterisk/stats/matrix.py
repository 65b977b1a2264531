"""Linear algebra for regressions, at a cost that hardly grows with a category's levels."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, final

import numpy as np
import scipy

from posterisk.core.records import Floats, Ints

_FEWEST_RARE_COLUMNS = 120  # with fewer, plain products are as quick
_MOST_DENSITY = 0.05  # of the rows, in a rare column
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
class Sparse:
    """The same products, for inputs of which most are the indicators of rare levels.

    Such a column is centred, so it is stored as its commonest value plus sparse departures from it.
    """

    dense: Dense
    dense_columns: Ints
    commonest: Floats  # (input,), and zero in the dense columns
    departures: Any  # a sparse array, shaped (input, row)

    @cached_property
    def _by_row(self) -> Any:
        return self.departures.T

    def times(self, coefficients: Floats) -> Floats:
        product: Floats = self._by_row @ coefficients
        product += self.commonest @ coefficients
        product += self.dense.times(coefficients[self.dense_columns])
        return product

    def sums(self, weight: Floats) -> Floats:
        sums: Floats = self.departures @ weight + self.commonest * weight.sum()
        sums[self.dense_columns] = self.dense.sums(weight)
        return sums

    def gram(self, weight: Floats) -> Floats:
        weighted, commonest, columns = self.departures.copy(), self.commonest, self.dense_columns
        weighted.data *= weight[weighted.indices]
        half = self.departures @ weight + commonest * weight.sum() / 2
        gram: Floats = np.outer(commonest, half) + np.outer(half, commonest)
        together = (weighted @ self._by_row).tocoo()
        gram[together.coords] += together.data
        across = weighted @ self.dense.inputs + np.outer(commonest, self.dense.sums(weight))
        across[columns] = self.dense.gram(weight)
        gram[:, columns], gram[columns] = across, across.T
        return gram

    def newton_step(
        self,
        gradient: Floats,
        precision: Floats,
        variance: Floats,
        product: Callable[[Floats], Floats] | None = None,
    ) -> Floats:
        """Solve (X'VX + diag(precision)) step = gradient, by conjugate gradients.

        V is diagonal, with `variance`; or it is nearly so, and `product` multiplies by it.
        """
        columns = self.dense_columns
        among_dense = np.linalg.inv(self.dense.gram(variance) + np.diag(precision[columns]))
        diagonal = self.departures.power(2) @ variance + precision

        def times_curvature(step: Floats) -> Floats:
            change = self.times(step)
            by_row = product(change) if product else variance * change
            return self.sums(by_row) + precision * step

        def precondition(x: Floats) -> Floats:
            solved: Floats = x / diagonal
            solved[columns] = among_dense @ x[columns]
            return solved

        curvature, preconditioner = (
            scipy.sparse.linalg.LinearOperator((len(gradient),) * 2, function, dtype=float)
            for function in (times_curvature, precondition)
        )
        step, _ = scipy.sparse.linalg.cg(curvature, gradient, rtol=1e-9, M=preconditioner)
        return np.asarray(step)


Matrix = Dense | Sparse


def matrix_of(inputs: Floats) -> Matrix:
    """Whichever form is quicker."""
    rows, width = inputs.shape
    fewest = max(_FEWEST_RARE_COLUMNS, width / 2)
    if width < fewest or not rows:
        return Dense(inputs)
    sample = inputs[np.linspace(0, rows - 1, _SAMPLE_ROWS, dtype=int)]
    commonest = np.median(sample, axis=0)
    is_rare = (sample != commonest).mean(axis=0) <= _MOST_DENSITY
    if is_rare.sum() < fewest:
        return Dense(inputs)
    departs = inputs != commonest
    departs &= is_rare
    row, column = np.divmod(np.flatnonzero(departs), width)
    by = inputs[row, column] - commonest[column]
    departures = scipy.sparse.csr_array((by, (column, row)), (width, rows))
    others = np.flatnonzero(~is_rare)
    return Sparse(Dense(inputs[:, others]), others, commonest * is_rare, departures)


def column_scale(inputs: Floats) -> Floats:
    """Each column's largest absolute value."""
    return np.asarray(np.maximum(inputs.max(axis=0), -inputs.min(axis=0)))


def _cholesky(gram: Floats) -> Floats | None:
    """The lower factor, or None if earlier columns nearly determine a later one."""
    # SciPy's own wrappers take longer than the arithmetic of a small fit.
    factor, failed = scipy.linalg.lapack.dpotrf(gram, lower=True)
    is_sound = not failed and (factor.diagonal() ** 2 > 1e-8 * gram.diagonal()).all()
    return np.asarray(factor) if is_sound else None


def solve(information: Floats, gradient: Floats) -> Floats:
    """`invert(information) @ gradient`, which is quicker when the matrix is far from singular."""
    factor = _cholesky(information)
    if factor is None:
        return invert(information) @ gradient
    return np.asarray(scipy.linalg.lapack.dpotrs(factor, gradient, lower=True)[0])


def invert(information: Floats) -> Floats:
    """The inverse, with a floor on the eigenvalues that keeps it finite and positive definite."""
    scale = np.sqrt(np.diag(information).clip(1e-30))
    values, vectors = np.linalg.eigh(information / np.outer(scale, scale))
    vectors = vectors / scale[:, None]
    inverse: Floats = (vectors / values.clip(1e-15)) @ vectors.T
    return inverse


def independent_columns(gram: Floats) -> list[int]:
    """The columns that earlier ones do not determine, found by elimination in order."""
    varying = np.flatnonzero(np.diag(gram) > 0)
    if _cholesky(gram[np.ix_(varying, varying)]) is not None:
        return list(varying.tolist())
    left, kept = gram.copy(), []
    for position in range(len(gram)):
        if left[position, position] > 1e-9 * gram[position, position]:
            row = left[position, position:]
            left[position:, position:] -= np.outer(row, row) / row[0]
            kept.append(position)
    return kept
