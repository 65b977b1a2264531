"""Signs that a predictor was misread, as opposed to a real difference in case mix.

Case mix moves values about within the range that patients can have, and changes how common each
level is. Another unit moves nearly all values out of that range, by a constant factor. Another
coding brings values that the model lacks, in place of values that it has.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from posterisk.cohort.columns.coding import Coded
from posterisk.cohort.mapping.units import Conversion, quantity_of
from posterisk.cohort.schema import Predictor
from posterisk.core.counts import PRIVACY_FLOOR
from posterisk.core.records import Floats
from posterisk.scoring.checks.profile import Profile, Spread

FEWEST = PRIVACY_FLOOR  # fewer cells show nothing about a whole column
_NEARLY_ALL = 0.8
# Levels that held this share of the development cohort do not vanish by case mix while new ones
# appear.
_VANISHED = 1 / 3
# How far apart two medians must be when no known pair of units explains it. Where the usual units
# of a quantity are known and none fits, only a slipped decimal mark is left.
_ANY_UNIT, _DECIMAL_MARK = 3.0, 8.0
_FALSE_ALARM = 0.001


def is_mostly_unread(coded: Coded) -> bool:
    unread, read = coded.unread_and_read
    return unread >= FEWEST and unread > read


def is_recoded(coded: Coded, profile: Profile) -> bool:
    """Whether new values have taken the place of common ones, as 1 and 2 do of 0 and 1."""
    x, spread = coded.values[~np.isnan(coded.values)], profile.spread
    if spread and spread.codes:
        low, high = spread.codes
        shares, new = {low: high - spread.mean, high: spread.mean - low}, ~np.isin(x, spread.codes)
        new_cells = int(new.sum())
    else:
        shares, new_cells = dict(enumerate(profile.shares)), coded.unread_and_read[0]
    vanished = sum(share for value, share in shares.items() if value not in x)
    return new_cells >= FEWEST and vanished >= _VANISHED


def is_unrecorded(coded: Coded, profile: Profile) -> bool:
    """Whether every cell is missing, although most were not in development."""
    rows = len(coded.values)
    is_empty = rows >= FEWEST and coded.unread_and_read == (0, 0)
    return is_empty and profile.missing < 0.5 and profile.missing**rows < _FALSE_ALARM


class OtherScale(NamedTuple):
    here: float  # the medians
    development: float
    conversion: Conversion | None = None
    is_constant: bool = False


def other_scale(
    x: Floats, predictor: Predictor, spread: Spread, conversions: Sequence[Conversion]
) -> OtherScale | None:
    """Whether a number is plainly on another scale, and which of these conversions explains it."""
    x = x[~np.isnan(x)]
    if len(x) < FEWEST or spread.codes:
        return None
    if np.ptp(x) == 0 and _is_a_code(float(x[0]), spread):
        return OtherScale(float(x[0]), spread.quartiles[1], is_constant=True)
    # A zero is zero in every unit, and is often a code for missing.
    x = x[x != 0]
    if len(x) < FEWEST:
        return None
    low, lower, usual, upper, high = _quantiles(spread, [0.025, 0.25, 0.5, 0.75, 0.975])
    median = float(np.median(x))
    if low <= median <= high:
        return None
    is_far = np.mean((x < spread.floor) | (x > spread.ceiling)) >= _NEARLY_ALL
    # If the values could be real as they are, a unit is blamed only when it fits closely.
    start, end = (low, high) if is_far else (lower, upper)
    fitting = [each for each in conversions if start <= each.of(np.array(median)) <= end]
    if fitting:
        return OtherScale(median, usual, fitting[0] if len(fitting) == 1 else None)
    least = _DECIMAL_MARK if quantity_of(predictor.name, predictor.label) else _ANY_UNIT
    is_scaled = median * usual <= 0 or max(median / usual, usual / median) >= least
    return OtherScale(median, usual) if is_far and is_scaled else None


def _is_a_code(value: float, spread: Spread) -> bool:
    """Whether a value is 0 or less, and stands apart from the measurements of development.

    That cohort may have had the same code too. Among counts, a zero is followed closely by ones.
    """
    above = [knot for knot in spread.knots if knot > 0]
    is_apart = len(above) > FEWEST and above[0] > above[-1] / 4
    return value <= 0 and (value < spread.floor or (is_apart and min(spread.knots) >= value))


def _quantiles(spread: Spread, levels: Sequence[float]) -> list[float]:
    """Development's quantiles, among its values above zero if it had none below."""
    knots, ranks = np.array(spread.knots), np.array(spread.ranks)
    if knots[0] == 0 and len(knots) > 1:
        zeros = min(2 * ranks[0], ranks[1])
        knots, ranks = knots[1:], (ranks[1:] - zeros) / (1 - zeros)
    found: list[float] = np.interp(levels, ranks, knots).tolist()
    return found
