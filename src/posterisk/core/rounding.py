"""Round numbers, for cut-offs and ranges that people will read."""

from math import ceil, floor, log10


def roundest(low: float, high: float) -> float:
    """The roundest number from `low` to `high`; among equals, the one nearest their middle.

    >>> [roundest(*ends) for ends in ((43, 58), (61, 68), (0.71, 0.74), (-3, 40), (7, 7))]
    [50.0, 65.0, 0.72, 0.0, 7.0]
    """
    if low <= 0 <= high:
        return 0.0
    top = ceil(log10(max(abs(low), abs(high))))
    for power in range(top, top - 12, -1):
        for step in (10.0**power, 5 * 10.0 ** (power - 1), 2 * 10.0 ** (power - 1)):
            first, last = ceil(low / step - 1e-9), floor(high / step + 1e-9)
            if first <= last and (first or last):
                return to_digits(step * min(max(round((low + high) / 2 / step), first), last), 13)
    return float(low)


def to_digits(value: float, digits: int) -> float:
    """Round to significant digits.
    >>> to_digits(0.0123456, 4), to_digits(-98765.0, 2)
    (0.01235, -99000.0)
    """
    return float(f"{value:z.{digits}g}")
