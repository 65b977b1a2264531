"""False alarms and delays of the search for drift.

python -m benchmarks.monitoring [SERIES]

Every series is simulated, and has 24 periods. A shift begins in the thirteenth.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from posterisk.core.records import Floats
from posterisk.stats.drift import Change, first_change
from posterisk.stats.observed import Censored, Observed
from posterisk.stats.survival.follow_up import FollowUp

PERIODS, SHIFT_AT = 24, 12
MOST_FALSE_ALARMS = 0.05


@dataclass(frozen=True)
class Setting:
    rows: int = 300
    centre: float = -2.2  # of the model's log-odds, which gives about 13% of events
    wrong: bool = False  # all along, while the patients get sicker
    weighted: bool = False
    clustered: bool = False
    censored: bool = False
    odds_ratio: float = 1.0
    slope: float = 1.0

    def periods(self, rng: np.random.Generator) -> Iterator[tuple[Observed, Floats]]:
        for period in range(PERIODS):
            x = rng.normal(self.centre + self.wrong * period / PERIODS, 1, self.rows)
            truth = -0.3 + 0.7 * x if self.wrong else x
            if period >= SHIFT_AT:
                truth = np.log(self.odds_ratio) + self.centre + self.slope * (truth - self.centre)
            unit = np.arange(self.rows) // (10 if self.clustered else 1)
            truth = truth + self.clustered * rng.normal(0, 0.8, self.rows)[unit]
            yield self._seen(expit(truth), expit(x), unit, rng)

    def _seen(
        self, truth: Floats, risk: Floats, unit: np.ndarray, rng: np.random.Generator
    ) -> tuple[Observed, Floats]:
        if self.censored:
            times = rng.exponential(size=(3, self.rows)) / [[1], [0.1], [0.5]]
            times[0] /= -np.log1p(-truth)
            cause = np.array([1, 2, 0])[times.argmin(axis=0)]
            return Censored.from_follow_up(FollowUp.of(times.min(axis=0), cause, horizon=1)), risk
        event = rng.random(self.rows) < truth
        chance = np.where(event | (not self.weighted), 1, np.where(risk > 0.2, 0.5, 0.15))
        kept = rng.random(self.rows) < chance
        return Observed.of(event[kept], unit[kept], 1 / chance[kept]), risk[kept]


STABLE = {
    "300 patients a period": Setting(),
    "50 patients a period": Setting(rows=50),
    "1,000 patients a period": Setting(rows=1000),
    "2% events": Setting(centre=-4.4),
    "always miscalibrated, with a moving case mix": Setting(wrong=True),
    "all cases, and weighted controls": Setting(weighted=True),
    "clusters of ten": Setting(clustered=True),
    "censoring and a competing event": Setting(censored=True),
}
SHIFTED = {
    "odds × 2": Setting(odds_ratio=2),
    "odds × 1.5": Setting(odds_ratio=1.5),
    "odds × 0.5": Setting(odds_ratio=0.5),
    "odds × 1.5, 1,000 patients a period": Setting(rows=1000, odds_ratio=1.5),
    "odds × 2, with censoring": Setting(odds_ratio=2, censored=True),
    "slope × 0.5": Setting(slope=0.5),
}


def changes(setting: Setting, series: int) -> list[Change | None]:
    rng = np.random.default_rng(0)
    return [first_change(list(setting.periods(rng))) for _ in range(series)]


def main(series: int) -> int:
    rates = []
    for name, setting in STABLE.items():
        rates.append(np.mean([change is not None for change in changes(setting, series)]))
        print(f"Stable, {name}: {rates[-1]:.1%} of {series} series alarm", flush=True)
    for name, setting in SHIFTED.items():
        found = changes(setting, series // 5)
        timely = [each for each in found if each and each.alarmed >= SHIFT_AT]
        delays = [each.alarmed - SHIFT_AT + 1 for each in timely]
        median, late = np.quantile(
            delays + [np.inf] * found.count(None), [0.5, 0.9], method="higher"
        )
        dated = np.mean([abs(each.began - SHIFT_AT) <= 1 for each in timely])
        print(
            f"{name}: found in {len(timely) / len(found):.0%} of {len(found)}; after {median:g} "
            f"shifted periods (90% by {late:g}); start within one period in {dated:.0%}",
            flush=True,
        )
    return int(max(rates) > MOST_FALSE_ALARMS)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 500))
