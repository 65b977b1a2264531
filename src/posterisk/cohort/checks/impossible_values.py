"""Detect undeclared codes for missing, such as 999, and extreme outliers."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import final

import numpy as np

from posterisk.cohort.checks.per_column import MAX_INTEGER_CODES, ColumnCheck, ValueCounts
from posterisk.cohort.cohort import Cohort
from posterisk.cohort.columns.contents import CUSTOMARY_CODES
from posterisk.core.counts import PRIVACY_FLOOR
from posterisk.core.findings import Finding
from posterisk.core.phrases import Counted, Phrase, phrase
from posterisk.core.records import Bools, Floats, Ints
from posterisk.core.wording import listed
from posterisk.tables.cells import spell

_FIELD_ENDS = [10**digits - back for digits in range(2, 7) for back in range(1, 11)]

# A value in fewer rows could identify a patient, so it is never quoted or offered as a code.
MIN_CODE_ROWS = PRIVACY_FLOOR
MAX_CODES = 6
TAIL_ROWS = 20
# Gaps are measured in units of the mean excess of the tail beside them. An exponential tail leaves
# a gap of c with probability (1 + c/20)^-20, which is 1 in 12,000 for 12 and 1 in 800 for 8.
FAR_GAP, SIGN_GAP = 12, 8
# A floor for the mean excess on the log scale, since that of rounded values can be zero.
MIN_EXCESS = 0.125

MISSING_CODES = ColumnCheck(
    "missing-codes",
    "Some values stand apart from the rest, like undeclared codes for missing",
    "If they mean not measured, {missing:use}.",
    "No value looks like an undeclared code for missing.",
)
WILD_VALUES = ColumnCheck(
    "wild-values",
    "Some cells lie too far from the rest of their column to be the same measurement",
    "Look them up. Correct a slip or another unit in the file, or blank the cell; keep the row.",
    "No cell lies wildly far from the rest of its column.",
)


@final
@dataclass(frozen=True)
class ClassifiedValues:
    """A numeric column's values, divided into measurements, missing codes and outliers."""

    measured: ValueCounts
    codes: ValueCounts
    wild: ValueCounts


def classify_values(column: ValueCounts) -> ClassifiedValues:
    """Classify a column's values.

    Each rule sees only what the earlier ones left, so that one extreme value cannot mask another.
    """
    known = _cluster_of_codes(column)
    known[~known] = _off_the_scale(column.only(~known))
    apart = known.copy()
    for rule in (_stray_negatives, _far_above, _far_below):
        apart[~apart] = rule(column.only(~apart))
    # If many values stand apart, as in a second unit, some will repeat through rounding alone.
    usual = np.median(column.counts[apart]) if apart.sum() > MAX_CODES else 1
    codes = apart & (
        (column.counts >= MIN_CODE_ROWS * usual) | np.isin(column.values, CUSTOMARY_CODES)
    )
    codes[~apart] = _customary_codes(column.only(~apart))
    codes |= known
    return ClassifiedValues(
        column.only(~apart & ~codes), column.only(codes), column.only(apart & ~codes)
    )


def codes_among_levels(levels: Sequence[str], column: ValueCounts) -> ValueCounts:
    """The levels of a category that look like codes for missing, as numbers."""
    numbers = np.array([_as_number(levels[int(i)]) for i in column.values])
    order = np.argsort(numbers)[: np.count_nonzero(~np.isnan(numbers))]
    coded = ValueCounts(numbers[order], column.counts[order])
    if len(order) < len(numbers) and could_be_codes(coded).all():  # the only numbers among words
        return coded
    codes = classify_values(coded).codes if coded.rows else coded
    return codes.only(could_be_codes(codes))


def could_be_codes(column: ValueCounts) -> Bools:
    """Which values have the form of a missing code. Among labels, distance is no evidence."""
    return (column.values < 0) | np.isin(column.values, (7, 8, *CUSTOMARY_CODES, *_FIELD_ENDS))


def _as_number(level: str) -> float:
    return float(level) if re.fullmatch(r"-?\d{1,9}(\.\d+)?", level) else np.nan


def check_values(
    cohort: Cohort, codes: Mapping[str, ValueCounts], classified: Mapping[int, ClassifiedValues]
) -> list[Finding]:
    """Report the missing codes, by column name, and the outliers, by predictor position."""
    evidence, missing, wild = {}, {}, {}
    for name, found in codes.items():
        if found.rows:
            missing[name] = list(map(spell, found.values.tolist()))
            pairs = zip(missing[name], found.counts.tolist(), strict=True)
            evidence[name] = listed(phrase("{} in {}", c, Counted(n, "row")) for c, n in pairs)
    for position, column in classified.items():
        if column.wild.rows:
            name = cohort.schema.predictors[position].name
            wild[name] = _located(column, cohort.values[:, position], cohort.row)
    return [MISSING_CODES.finding(evidence, missing=missing), WILD_VALUES.finding(wild)]


def _located(column: ClassifiedValues, x: Floats, row: Ints) -> Phrase:
    above = column.wild.values > column.measured.values[-1]
    side = "high" if above.all() else "high or low" if above.any() else "low"
    first = row[np.isin(x, column.wild.values).argmax()]
    return phrase("too {} in {}, from data row {}", side, Counted(column.wild.rows, "cell"), first)


def _cluster_of_codes(column: ValueCounts) -> Bools:
    """Find a cluster such as 95 to 99, which registries use for kinds of unknown.

    Such values may fill most rows. They are codes if the measurements end well short of them.

    """
    values = column.values
    customary = np.isin(values, CUSTOMARY_CODES) & (values > 9)
    possible = customary | np.isin(values, _FIELD_ENDS)
    rest = column.only(~possible)
    if rest.rows < TAIL_ROWS or len(rest.values) < 2:
        return np.zeros_like(possible)
    beyond: Bools = values > rest.values[-1]
    # If the measurements thin out before they end, a narrower gap is enough evidence.
    is_thin = _top_rows(rest, column.counts[beyond].sum() or 1)[0] < 0.75 * rest.values[-1]
    reach = 1.25 if is_thin and len(rest.values) > TAIL_ROWS else 2
    is_far = beyond.any() and values[beyond][0] > reach * rest.values[-1]
    return beyond & bool(
        is_far and customary[beyond].any() and column.counts[beyond].sum() >= MIN_CODE_ROWS
    )


def _off_the_scale(column: ValueCounts) -> Bools:
    """Find codes beside a short scale, such as 1 to 5, where a gap can never be wide."""
    values, counts = column.values, column.counts
    negative = values < 0
    high = np.isin(values, (7, 8, 9)) & (9 in values) & (6 not in values)
    scale = column.only(~negative & ~high)
    is_short = column.is_whole and 2 <= len(scale.values) <= MAX_INTEGER_CODES
    if not (is_short and scale.values[0] <= 1 and (np.diff(scale.values) == 1).all()):
        return np.zeros_like(negative)
    # A count thins out and may skip a value by chance, whereas a scale's top value is common.
    high &= scale.counts[-1] >= max(2 * MIN_CODE_ROWS, scale.rows / 20)
    below = column.only(negative)
    if not 0 < len(below.values) <= MAX_CODES or scale.counts[0] < 2 * MIN_CODE_ROWS:
        return high
    if scale.values[0] == 1:  # a signed quantity would pass through 0, unless its codes are ±
        is_signed = np.array_equal(below.mirrored().values, scale.values)
        return high | (negative & (not is_signed or 4 * below.rows < column.rows))
    # A signed quantity thins out smoothly below 0. Codes are abruptly rarer, and stay level.
    drops = 3 * counts[negative].max() < scale.counts[:2].min()
    stays_level = below.counts[0] >= max(MIN_CODE_ROWS, below.counts[-1] / 2)
    skips = -below.values[0] > 2 * len(below.values) and below.values[0] in CUSTOMARY_CODES
    return high | (negative & bool((drops and stays_level) or skips))


def _stray_negatives(column: ValueCounts) -> Bools:
    """Find negative codes and sign errors, which leave a gap that a signed quantity would not."""
    negative = column.values < 0
    below, rest = column.only(negative), column.only(~negative)
    if not below.rows or len(rest.values) < 2:
        return np.zeros_like(negative)
    step = np.median(np.diff(rest.values[:TAIL_ROWS]))
    # A spike at zero says nothing about the tail, so zeros are left out.
    lowest = -_top_rows(rest.only(rest.values > 0).mirrored(), TAIL_ROWS)
    excess = max(lowest.max() - lowest.mean(), step)
    cut_off = rest.values[0] - below.values[-1] > SIGN_GAP * excess
    after_gap = np.diff(below.values, append=0) >= 2 * step
    few_spikes = (
        below.is_whole
        and len(below.values) <= min(MAX_CODES, len(rest.values))
        and (after_gap & (below.counts >= max(MIN_CODE_ROWS, below.rows / 10))).any()
    )
    minority = below.rows < rest.rows or len(below.values) <= MAX_CODES
    return negative & bool(minority and (cut_off or few_spikes))


def _far_above(column: ValueCounts) -> Bools:
    """Mark the values above the first gap that is too wide for the tail below it.

    Distances are measured from the 5th percentile on a log scale, where even a skewed tail is
    short.

    """
    values, counts = column.values, column.counts
    distance = values / 2 - column.quantile(0.05) / 2  # halved, so that it cannot overflow
    rows_beyond, values_beyond = counts[::-1].cumsum()[::-1], np.arange(len(values), 0, -1)
    # Codes can fill many rows, but a column of a few doses or titres must not be taken for codes.
    most_coded = column.rows / (1 if len(values) > MAX_INTEGER_CODES else 5)
    few = rows_beyond <= np.where(values_beyond <= MAX_CODES, most_coded, column.rows / 10)
    wide = (distance[:-1] > 0) & (distance[1:] / 1.5 > distance[:-1])
    for i in 1 + np.flatnonzero(wide & few[1:]):
        rest = ValueCounts(distance[:i], counts[:i])
        if rest.rows < TAIL_ROWS or values[i] == 0:  # zeros have a rule of their own
            continue
        rest = rest.only(rest.values > 0)
        step = np.diff(rest.values, prepend=0).min()
        tail = np.log(step + _top_rows(rest, max(TAIL_ROWS, 2 * rows_beyond[i])))
        gap = np.log(step + distance[i]) - tail.max()
        # In a column whose values seldom repeat, a spike at one value is stronger evidence.
        is_spike = i > MAX_INTEGER_CODES and counts[i] >= MIN_CODE_ROWS * np.median(
            rest.counts[-5:]
        )
        if gap * (3 if is_spike else 1) > FAR_GAP * max(tail.mean() - tail.min(), MIN_EXCESS):
            return np.arange(len(values)) >= i
    return np.zeros(len(values), dtype=bool)


def _far_below(column: ValueCounts) -> Bools:
    return _far_above(column.mirrored())[::-1]


def _top_rows(column: ValueCounts, rows: int) -> Floats:
    """Return the largest values, one for each of the top `rows` rows."""
    return np.repeat(column.values[-rows:], np.minimum(column.counts[-rows:], rows))[-rows:]


def _customary_codes(column: ValueCounts) -> Bools:
    """Find customary codes and impossible zeros. Each must stand apart, as 99 is also an age."""
    customary = np.isin(column.values, CUSTOMARY_CODES)
    suspect = np.zeros(len(column.values), dtype=bool)
    for i in np.flatnonzero(customary):
        code = float(column.values[i])
        # 97 is judged without 98, 99 and 999, which would hide it.
        related = customary & (column.values * np.sign(code) >= abs(code) - max(2, abs(code) / 4))
        related &= column.values * code > 0
        suspect[i] = _stands_apart(code, int(column.counts[i]), column.only(~related), column)
    if _has_impossible_zeros(column.only(~suspect)):
        suspect |= column.values == 0
    return suspect


def _stands_apart(code: float, count: int, rest: ValueCounts, whole: ValueCounts) -> bool:
    """Whether a code is beyond all other values, and is distant, frequent or the only negative."""
    if not len(rest.values):
        return False
    low, high = rest.values[[0, -1]]
    if (code <= high) if code > 0 else (code >= low):
        return False
    # The gap is measured to the nearest code, so oxygen saturations of 96 to 99 leave none.
    beyond = whole.values - high if code > 0 else low - whole.values
    gap = beyond[beyond > 0].min()
    if code == -1:  # not the -1 of -1, 0 and 1, nor the thin tail of a signed whole number
        tail = (
            rest.is_whole
            and low <= 1
            and count < MIN_CODE_ROWS
            and rest.counts[0] < 2 * MIN_CODE_ROWS
        )
        return bool(low >= 0 and len(rest.values) > 2 and not tail)
    if code == 9:
        return bool(rest.is_whole and len(rest.values) > 1 and gap > max(high - low, 2))
    nearest = rest.counts[-5:] if code > 0 else rest.counts[:5]
    is_spike = count >= 5 * np.median(nearest) and count >= 2 * nearest.max()
    far = gap > max(1, (high - low) * (0.25 if count > 1 or abs(code) > 100 else 1))
    return bool(far or (is_spike and len(rest.values) > MAX_INTEGER_CODES) or code < 0 <= low)


def _has_impossible_zeros(column: ValueCounts) -> bool:
    """Whether zeros mean "not measured". Real zeros would have small values beside them."""
    if len(column.values) <= MAX_INTEGER_CODES or column.values[0] != 0:
        return False
    rest = column.only(column.values > 0)
    typical, step = rest.quantile(0.5), float(np.median(np.diff(rest.values)))
    apart = rest.quantile(0.01) >= max(0.1 * typical, 5 * step)
    return bool(apart and column.counts[0] > 3 * rest.counts[rest.values < typical / 2].sum())
