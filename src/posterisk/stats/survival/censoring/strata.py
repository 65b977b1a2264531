"""Censoring weights from a reverse Kaplan-Meier curve within each stratum of a score."""

from dataclasses import dataclass
from functools import cached_property
from typing import final

import numpy as np

from posterisk.core.records import Bools, Floats, Ints
from posterisk.stats.inputs import totals
from posterisk.stats.survival.follow_up import CensoringCurve, FollowUp, LifeTable

_FEWEST_BANDS, _MOST_BANDS, _ROWS_A_BAND = 15, 50, 400  # of the score, before any are merged
_TAIL = 0.005  # of the rows at each end, which may lie beyond the outer bands
FEWEST_REACHING = 5  # patients in a stratum
CAP = 20  # no weight is more than this many times the marginal one at the horizon


def largest_weight(follow_up: FollowUp) -> float:
    return CAP / max(float(follow_up.table.censoring_survival[-1]), 1 / len(follow_up))


@final
@dataclass(frozen=True)
class StratifiedKaplanMeier:
    """G(t | score), by 15 to 50 bands of the score, merged where too few reach the horizon.

    A censored row's weight passes only to rows of its own stratum, so none is lost, and hazards
    need not be proportional. It assumes that censoring is independent of the outcome given the
    score. That holds if the score carries all that the predictors say of either one.
    """

    score: Floats

    def take(self, rows: Ints | Bools) -> "StratifiedKaplanMeier":
        return StratifiedKaplanMeier(self.score[rows])

    def for_groups(self, follow_up: FollowUp) -> "StratifiedKaplanMeier":
        return self

    def fit(self, follow_up: FollowUp) -> "StratifiedCurves":
        stratum, curves = strata_of(follow_up, self.score), []
        members = np.split(np.argsort(stratum, kind="stable"), np.bincount(stratum).cumsum()[:-1])
        for rows in members:
            steps, step = np.unique(follow_up.step[rows], return_inverse=True)
            weight = follow_up.weight[rows]
            table = LifeTable.of(step, follow_up.status[rows], weight, len(steps))
            times = follow_up.step_times[steps]
            curves.append(CensoringCurve(table, times, step, follow_up.lost[rows], weight))
        return StratifiedCurves(self.score, members, curves)


def strata_of(follow_up: FollowUp, score: Floats) -> Ints:
    """Number the strata from the lowest score up.

    Bands are of equal width, not size, since a few rows at high risk may have most of the events.
    """
    bands = min(max(len(score) // _ROWS_A_BAND, _FEWEST_BANDS), _MOST_BANDS)
    low, high = np.quantile(score, [_TAIL, 1 - _TAIL]).tolist()
    edges = np.linspace(low, high, bands + 1)[1:-1]
    band, weight = np.searchsorted(edges, score), follow_up.weight
    reached = follow_up.past_horizon & (weight > 0)
    patients = np.unique(follow_up.unit[reached] * bands + band[reached]) % bands
    counts = np.column_stack(
        [
            np.bincount(patients, minlength=bands),
            totals(band, weight * reached, bands),
            totals(band, weight * follow_up.lost, bands),
        ]
    )
    cap, stratum, closed, held = largest_weight(follow_up), np.zeros(bands, int), 0, np.zeros(3)
    for each in range(bands):
        stratum[each], held = closed, held + counts[each]
        reaching, stayed, lost = held
        # At most, all the weight of the lost passes to those who reach the horizon.
        if reaching >= FEWEST_REACHING and stayed + lost <= cap * stayed:
            closed, held = closed + 1, np.zeros(3)
    return np.take(stratum.clip(max=max(closed - 1, 0)), band)


@final
@dataclass(frozen=True)
class StratifiedCurves:
    score: Floats
    members: list[Ints]  # the rows of each stratum
    curves: list[CensoringCurve]

    @property
    def strata(self) -> int:
        return len(self.curves)

    @cached_property
    def weight(self) -> Floats:
        return self._joined([curve.weight for curve in self.curves])

    def influence(self, direct: Floats) -> Floats:
        """The strata are taken as fixed."""
        pairs = zip(self.members, self.curves, strict=True)
        return self._joined([curve.influence(direct[rows]) for rows, curve in pairs])

    def later_times(self, chance: Floats) -> Floats:
        pairs = zip(self.members, self.curves, strict=True)
        return self._joined([curve.later_times(chance[rows]) for rows, curve in pairs])

    def _joined(self, by_stratum: list[Floats]) -> Floats:
        joined = np.empty(len(self.score))
        joined[np.concatenate(self.members)] = np.concatenate(by_stratum)
        return joined
