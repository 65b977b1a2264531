"""A patient's result in words. The calculator's JavaScript says the same."""

import math
from collections.abc import Sequence

import numpy as np

from posterisk.core.records import Floats
from posterisk.scoring.summary import Summary

_MOST_REASONS = 3  # on each side
_LEAST_PART = 0.2  # of the largest effect
_LEAST_EFFECT = 0.0005  # a smaller one is shown as 0.0 points


def percent(share: float) -> str:
    """A percentage without its sign, which never rounds to impossibility or certainty.

    >>> [percent(share) for share in (0, 0.0004, 0.05, 0.0523, 0.125, 0.998, 1)]
    ['0', '<0.1', '5', '5.2', '13', '>99', '100']
    """
    if 0 < share < 0.001:
        return "<0.1"
    if 0.99 < share < 1:
        return ">99"
    parts = 10 if share < 0.1 else 1
    return f"{math.floor(100 * parts * share + 0.5) / parts:g}"


def percent_of_risk(risk: float) -> str:
    """No risk is 0 or 1, whatever floating point makes of it."""
    return percent(min(max(risk, 1e-6), 1 - 1e-6))


def threshold_percent(threshold: float) -> str:
    return f"{100 * threshold:.3g}" if threshold < 0.999 else f"{100 * threshold:g}"


def percent_beside(risk: float, threshold: float) -> str:
    """With more digits when rounding would carry the risk across the threshold.

    >>> percent_beside(0.0996, 0.1), percent_beside(0.348, 0.349), percent_beside(0.348, 0.5)
    ('9.96', '34.8', '35')
    """
    text, line = percent_of_risk(risk), float(threshold_percent(threshold))
    for parts in (10, 100, 1000):
        if not text[0].isdigit() or (float(text) >= line) == (risk >= threshold):
            break
        text = f"{math.floor(100 * parts * risk + 0.5) / parts:g}"
    return text


def interval(low: float, high: float) -> str:
    """Limits that would read alike get another digit, or words.

    >>> interval(0.12, 0.995), interval(0.116, 0.124), interval(0.992, 0.999), interval(0, 0.0002)
    ('12% to >99%', '11.6% to 12.4%', 'wholly above 99%', 'wholly below 0.1%')
    """
    ends = [percent_of_risk(end) for end in (low, high)]
    if ends[0] == ends[1]:
        if not ends[0][0].isdigit():
            return f"wholly {'above' if ends[0][0] == '>' else 'below'} {ends[0][1:]}%"
        parts = 100 if high < 0.1 else 10
        ends = [f"{math.floor(100 * parts * end + 0.5) / parts:g}" for end in (low, high)]
    return f"{ends[0]}% to {ends[1]}%"


def reasons(shapley: Floats, names: Sequence[str]) -> str:
    """What moves the risk up from the baseline, and what moves it down."""
    effects = shapley.round(9)
    least = max(_LEAST_PART * np.abs(effects).max(), _LEAST_EFFECT)
    sides = []
    for verb, push in (("Raised", effects), ("Lowered", -effects)):
        leading = np.argsort(-push, kind="stable")[:_MOST_REASONS]
        if named := [names[index] for index in leading if push[index] >= least]:
            listed = " and ".join(filter(None, [", ".join(named[:-1]), named[-1]]))
            sides.append(f"{verb} most by {listed}.")
    return " ".join(sides)


def sentence(summary: Summary, row: int, shapley: Floats, names: Sequence[str]) -> str:
    """Such as "Risk 31% (19% to 45%), above the 10% threshold. Raised most by age." """
    risk = summary.risk[row]
    text = f"Risk {percent_beside(risk, summary.threshold)}%"
    if summary.low is not None and summary.high is not None:
        text += f" ({interval(summary.low[row], summary.high[row])})"
    above = summary.p_above_threshold[row]
    side, share = ("above", above) if risk >= summary.threshold else ("below", 1 - above)
    text += f", {side} the {threshold_percent(summary.threshold)}% threshold"
    if summary.draws > 1:
        text += f", as are {percent(round(share, 9))}% of plausible risks"
    return f"{text}. {reasons(shapley, names)}".strip()
