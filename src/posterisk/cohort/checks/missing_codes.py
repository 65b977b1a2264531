"""Values that are probably codes for missing. 99 is also a real age, so each must stand apart."""

import numpy as np

from posterisk.cohort.checks.per_column import MOST_INTEGER_CODES, ValueCounts
from posterisk.core.records import Bools

_REPEATED = [digit * int("1" * length) for digit in (7, 8, 9) for length in range(2, 8)]
_HIGH = (9, 97, 98, 99.9, 99.99, 997, 998, 999.9, 999.99, 9997, 9998, 9999.9, *_REPEATED)
CUSTOMARY_CODES = (*_HIGH, -1, -7, -8, *(-code for code in _HIGH))


def likely_missing_codes(column: ValueCounts) -> Bools:
    """Which of the distinct values look like codes."""
    customary = np.isin(column.values, CUSTOMARY_CODES)
    suspect = np.zeros(len(column.values), dtype=bool)
    for at in np.flatnonzero(customary):
        code = float(column.values[at])
        # 97 is judged without 98, 99 and 999, which would hide it.
        kin = customary & (column.values * np.sign(code) >= abs(code) - max(2, abs(code) / 4))
        kin &= column.values * code > 0
        suspect[at] = _stands_apart(code, int(column.counts[at]), column.only(~kin), column)
    if _has_impossible_zeros(column.only(~suspect)):
        suspect |= column.values == 0
    return suspect


def _stands_apart(code: float, count: int, rest: ValueCounts, whole: ValueCounts) -> bool:
    """Beyond every other value, and either far off, piled up or the only negative."""
    if not len(rest.values):
        return False
    low, high = rest.values[[0, -1]]
    if (code <= high) if code > 0 else (code >= low):
        return False
    # Up to the nearest code: saturations of 96, 97, 98 and 99 leave no gap.
    beyond = whole.values - high if code > 0 else low - whole.values
    gap = beyond[beyond > 0].min()
    if code == -1:  # not the -1 of -1, 0 and 1
        return bool(low >= 0 and len(rest.values) > 2)
    if code == 9:
        return bool(rest.is_whole and len(rest.values) > 1 and gap > max(high - low, 2))
    nearest = rest.counts[-5:] if code > 0 else rest.counts[:5]
    piled = count >= 5 * np.median(nearest) and count >= 2 * nearest.max()
    far = gap > max(1, (high - low) * (0.25 if count > 1 or abs(code) > 100 else 1))
    return bool(far or (piled and len(rest.values) > MOST_INTEGER_CODES) or code < 0 <= low)


def _has_impossible_zeros(column: ValueCounts) -> bool:
    """A true zero has small values beside it. A zero for "not measured" stands alone."""
    if len(column.values) <= MOST_INTEGER_CODES or column.values[0] != 0:
        return False
    rest = column.only(column.values > 0)
    typical, step = rest.quantile(0.5), float(np.median(np.diff(rest.values)))
    apart = rest.quantile(0.01) >= max(0.1 * typical, 5 * step)
    return bool(apart and column.counts[0] > 3 * rest.counts[rest.values < typical / 2].sum())
