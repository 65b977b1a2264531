"""A patient's result in one sentence. The calculator's JavaScript says the same."""

import math
from collections.abc import Sequence

import numpy as np

from posterisk.core.records import Floats
from posterisk.scoring.summary import Summary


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


def _reasons(shapley: Floats, names: Sequence[str]) -> str:
    """The predictors that push the risk the way it went from the baseline."""
    push = (shapley * np.sign(shapley.sum())).clip(0).round(9)
    if not push.any():
        return ""
    leading = np.argsort(-push, kind="stable")[:3]
    enough = push[leading].cumsum() > push.sum() / 2
    named = [names[index] for index in leading[: enough.argmax() + 1 if enough.any() else 3]]
    listed = " and ".join(filter(None, [", ".join(named[:-1]), named[-1]]))
    return f"; {'mostly from' if enough.any() else 'led by'} {listed}"


def sentence(summary: Summary, row: int, shapley: Floats, names: Sequence[str]) -> str:
    """Such as "Risk 31% (19-45%), above the 10% threshold in 99% of draws; mostly from age." """
    risk = summary.risk[row]
    text = f"Risk {percent_beside(risk, summary.threshold)}%"
    if summary.low is not None and summary.high is not None:
        low, high = percent_of_risk(summary.low[row]), percent_of_risk(summary.high[row])
        plain = low[0].isdigit() and high[0].isdigit()
        text += f" ({low}-{high}%)" if plain else f" ({low}% to {high}%)"
    above = summary.p_above_threshold[row]
    side, share = ("above", above) if risk >= summary.threshold else ("below", 1 - above)
    text += f", {side} the {threshold_percent(summary.threshold)}% threshold"
    if summary.draws > 1:
        text += f" in {percent(round(share, 9))}% of draws"
    return f"{text}{_reasons(shapley, names)}."
