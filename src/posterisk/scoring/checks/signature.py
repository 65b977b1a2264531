"""A SimHash of a cohort's rows, by which a large overlap with another cohort is detected.

Each distinct row is hashed to pseudo-random bits, and only the majority of each bit, its vote, is
kept. A cohort that shares many rows agrees with the votes more often than chance. With ten or more
rows to a bit, a single member agrees hardly more often than a non-member.
"""

from math import ceil, pi, sqrt
from typing import Annotated, NamedTuple, final

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveInt

from posterisk.core.records import Floats, Record

Hashes = NDArray[np.uint64]

_ROWS_A_VOTE, _FEWEST_VOTES, _MOST_VOTES = 10, 16, 512
_MOST_ALIKE = 0.5
_STEPS = 2**12  # of a number's mantissa, so that saving it with fewer digits changes nothing
_GOLDEN = 0x9E3779B97F4A7C15
# Normal quantiles for a one-sided level of 0.001, and a power of 90%.
_CLEAR, _LIKELY = 3.09, 1.28


def _splitmix(x: Hashes) -> Hashes:
    """SplitMix64's finaliser, which is the same on every platform."""
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


def row_hashes(values: Floats) -> Hashes:
    """Equal for rows that are equal to about four digits."""
    hashes = np.zeros(len(values), np.uint64)
    for column in values.T:
        mantissa, exponent = np.frexp(column)
        rounded = np.ldexp(np.round(mantissa * _STEPS), exponent) + 0.0
        bits = np.where(np.isnan(column), np.inf, rounded).view(np.uint64)
        hashes = _splitmix((hashes + np.uint64(_GOLDEN)) ^ bits)
    return hashes


def share_alike(hashes: Hashes) -> float:
    """The share of duplicated rows: the Good-Turing estimate that a new row matches one here."""
    counts = np.unique(hashes, return_counts=True)[1]
    return float(counts[counts > 1].sum() / len(hashes))


def _margins(distinct: Hashes, votes: int) -> Floats:
    """For each bit, the rows with a 1 less the rows with a 0."""
    ones = []
    for word in range(1, ceil(votes / 64) + 1):
        answers = _splitmix(distinct + np.uint64(word * _GOLDEN % 2**64)).astype("<u8")
        ones.append(np.unpackbits(answers.view(np.uint8)).reshape(-1, 64).sum(axis=0))
    return np.asarray(2.0 * np.concatenate(ones)[:votes] - len(distinct))


class Overlap(NamedTuple):
    """As shares of the new cohort's distinct rows."""

    share: float  # a rough estimate
    is_clear: bool
    detectable: float | None  # the least that is likely to be found; none if even all might not be


@final
class Signature(Record):
    rows: PositiveInt  # distinct
    alike: Annotated[float, Field(ge=0, le=1)]
    votes: Annotated[str, Field(pattern="^[01]+$", max_length=_MOST_VOTES)]

    def agreement(self, distinct: Hashes) -> float:
        """A z statistic, which is standard normal if none of these rows is in the signature."""
        majority = np.array([1.0 if vote == "1" else -1.0 for vote in self.votes])
        margins = _margins(distinct, len(majority))
        return float(majority @ margins) / sqrt(len(majority) * len(distinct))

    def overlap(self, values: Floats) -> Overlap:
        rows = len(distinct := np.unique(row_hashes(values)))
        error = sqrt(pi * self.rows * rows / (2 * len(self.votes)))
        shared, most = self.agreement(distinct) * error, min(rows, self.rows)
        critical = min(self.alike * len(values), most) + _CLEAR * error
        detectable = critical + _LIKELY * error
        return Overlap(
            min(max(shared, 0), most) / rows,
            shared > critical,
            detectable / rows if detectable <= most else None,
        )


def signatures_of(values: Floats) -> tuple[Signature, ...]:
    """One, or none if the rows are too few, or so often duplicated that matches mean nothing."""
    distinct = np.unique(hashes := row_hashes(values))
    votes, alike = min(len(distinct) // _ROWS_A_VOTE, _MOST_VOTES), share_alike(hashes)
    if votes < _FEWEST_VOTES or alike > _MOST_ALIKE:
        return ()
    majorities = "".join("01"[int(margin > 0)] for margin in _margins(distinct, votes))
    return (Signature(rows=len(distinct), alike=ceil(100 * alike) / 100, votes=majorities),)
