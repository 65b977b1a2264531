"""Predictors as the terms of a model of censoring, and the few that the data can support."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import final

import numpy as np

from posterisk.core.records import Floats
from posterisk.stats.survival.partial_likelihood import PartialLikelihood, RiskSets

MOST_TERMS = 20
PATIENTS_A_TERM = 10
_MOST_LEVELS = 20  # a category's rarer levels join its commonest
_FENCE = 3  # a number is winsorised this many interquartile ranges beyond its quartiles


@final
@dataclass(frozen=True)
class Term:
    """A winsorised number, or the indicator of a level or of a blank, standardised."""

    column: int
    level: float | None = None  # NaN stands for a blank
    limits: tuple[float, float] = (-np.inf, np.inf)
    mean: float = 0.0  # which a blank number is given
    sd: float = 1.0

    def raw(self, x: Floats) -> Floats:
        if self.level is None:
            return x.clip(*self.limits)
        return np.asarray(np.isnan(x) if np.isnan(self.level) else x == self.level, float)

    def of(self, x: Floats) -> Floats:
        return np.nan_to_num((self.raw(x) - self.mean) / self.sd, copy=False)


def terms_of(column: int, x: Floats, *, is_category: bool) -> Iterator[Term]:
    """The terms of one column that vary."""
    known = x[~np.isnan(x)]
    if not len(known):
        return
    terms = [Term(column, np.nan)] if len(known) < len(x) else []
    if is_category:
        levels, rows = np.unique(known, return_counts=True)
        terms += [Term(column, each) for each in levels[np.argsort(-rows)[1:_MOST_LEVELS]]]
    else:
        low, high = np.quantile(known, [0.25, 0.75])
        reach = _FENCE * (high - low) or np.inf
        terms.append(Term(column, limits=(low - reach, high + reach)))
    for term in terms:
        raw = term.raw(known if term.level is None else x)
        if np.ptp(raw) and (sd := float(raw.std())):
            yield replace(term, mean=float(raw.mean()), sd=sd)


def design_of(terms: Sequence[Term], columns: Sequence[Floats] | dict[int, Floats]) -> Floats:
    return np.column_stack([term.of(columns[term.column]) for term in terms])


def supported(sets: RiskSets, design: Floats, patients: int) -> list[int]:
    """Choose at most one term for every ten patients with the ending, and at least one.

    If there are more, they enter forwards, each by its score test given those before it.
    """
    most = int(np.clip(patients // PATIENTS_A_TERM, 1, MOST_TERMS))
    if design.shape[1] <= most:
        return list(range(design.shape[1]))
    null = PartialLikelihood(sets, design, np.zeros(design.shape[1]))
    # As with a ridge penalty, so that a term which hardly varies cannot win.
    score, information = null.score(), null.information() + np.eye(design.shape[1])
    chosen: list[int] = []
    for _ in range(most):
        gain = score**2 / np.diag(information).clip(1e-9)
        gain[chosen] = -1
        chosen.append(best := int(gain.argmax()))
        along = information[best] / information[best, best]
        score = score - along * score[best]
        information = information - np.outer(along, information[best])
    return sorted(chosen)
