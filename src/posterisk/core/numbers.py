"""Number formatting. Rounding never shows a small share as 0%, or a large one as 100%."""

from collections.abc import Callable
from functools import partial
from math import floor, log10

from posterisk.core.estimates import Interval

Style = Callable[[float], str]

_MIN_SHOWN = 1e-6
_LARGE = 1e6


def _signed(text: str) -> str:
    return text.replace("-", "−")


def fixed(value: float, digits: int = 3) -> str:
    """Format with fixed decimals, adding more if the value would otherwise show as zero.
    >>> [fixed(value, 2) for value in (0.126, -0.0004, -1e-12, 1234.5, 3e12)]
    ['0.13', '−0.0004', '0.00', '1,234.50', '3.0e+12']
    """
    if abs(value) >= _LARGE:
        return _signed(f"{value:.1e}")
    while abs(value) >= _MIN_SHOWN and not round(value, digits):
        digits += 1
    return _signed(f"{value:z,.{digits}f}")


def significant(value: float, digits: int = 3) -> str:
    """Format to significant digits, for numbers of any size.

    >>> [significant(value) for value in (0.00123456, 54.0, 12345.6, -2.5e-9)]
    ['0.00123', '54', '12,346', '−2.5e−09']
    """
    if 10**digits - 0.5 <= abs(value) < 1e9:
        return _signed(f"{value:,.0f}")
    return _signed(f"{value:z.{digits}g}")


def quartiles(low: float, median: float, high: float) -> tuple[str, str, str]:
    """Format quartiles to three digits, or to more if that is needed to tell them apart.

    >>> quartiles(1.012, 1.015, 1.018), quartiles(54.0, 61.5, 70.0), quartiles(7.35, 7.4, 7.44)
    (('1.012', '1.015', '1.018'), ('54', '61.5', '70'), ('7.35', '7.4', '7.44'))
    >>> quartiles(1921.0, 1950.0, 1988.0)
    ('1921', '1950', '1988')
    """
    digits, size = 3, max(abs(low), abs(high))
    if high - low > size * _MIN_SHOWN:
        # The last digit shown is at most a fifth of the range.
        digits = max(digits, 1 + floor(log10(size)) - floor(log10((high - low) / 5)))
    # A number of four digits may be a year, so it takes no comma.
    comma = "," if size >= 10_000 else ""
    first, second, third = (significant(x, digits).replace(",", comma) for x in (low, median, high))
    return first, second, third


def ratio_style(ratio: Interval) -> Style:
    """Choose enough decimals to tell the limits apart, since a ratio can lie very near 1.

    >>> near = Interval(estimate=1.00412, low=1.00201, high=1.00633)
    >>> with_limits(near, ratio_style(near))
    '1.0041 (1.0020 to 1.0063)'
    """
    width = 1.0 if ratio.low is None or ratio.high is None else ratio.high - ratio.low
    return partial(fixed, digits=max(2, 1 - floor(log10(max(width, _MIN_SHOWN)))))


def percent(share: float) -> str:
    """Format a share as a percentage, to one decimal.
    >>> [percent(share) for share in (0, 0.0002, 0.1234, 0.9998, 1)]
    ['0.0%', '<0.1%', '12.3%', '>99.9%', '100.0%']
    """
    if 0 < share < 0.0005:
        return "<0.1%"
    if 0.9995 <= share < 1:
        return ">99.9%"
    return _signed(f"{share:z.1%}")


def level(share: float) -> str:
    """A chosen percentage, such as a threshold, without trailing zeros.

    >>> level(0.1), level(0.3726), level(0.0005), level(0.9995)
    ('10%', '37.3%', '0.05%', '99.95%')
    """
    return _signed(f"{100 * share:z.{5 if share > 0.99 else 3}g}%")


def points(share: float) -> str:
    """A difference between shares, in percentage points."""
    return fixed(100 * share, 1)


def whole(count: float) -> str:
    """Format a count. One that is averaged over repeats keeps a decimal."""
    return f"{count:,.0f}" if count == round(count) else f"{count:,.1f}"


def p_value(p: float) -> str:
    """
    >>> p_value(0.0004), p_value(0.0496), p_value(0.31)
    ('<0.001', '0.0496', '0.310')
    """
    if p > 0.99:
        return ">0.99"
    return "<0.001" if p < 0.001 else f"{p:.{4 if 0.0495 <= p < 0.05 else 3}f}"


def p_phrase(p: float) -> str:
    """Format a p value for a sentence, with spaces that do not break across lines."""
    text = p_value(p)
    said = f"p {text[0]} {text[1:]}" if text[0] in "<>" else f"p = {text}"
    return said.replace(" ", "\u00a0")


two: Style = partial(fixed, digits=2)
four: Style = partial(fixed, digits=4)


def short_of_one(value: float) -> str:
    """Format a value such as an AUC, which must not be rounded up to 1.
    >>> [short_of_one(value) for value in (0.8456, 0.9996, 1)]
    ['0.846', '>0.999', '1.000']
    """
    return ">0.999" if 0.9995 <= value < 1 else fixed(value)


def span(value: Interval, style: Style) -> str:
    if value.low is None or value.high is None:
        return ""
    return f"{style(value.low)} to {style(value.high)}"


def with_limits(value: Interval, style: Style) -> str:
    """An estimate and its interval, for a sentence."""
    if value.estimate is None:
        return "not estimable"
    limits = span(value, style)
    return style(value.estimate) + (f" ({limits})" if limits else "")
