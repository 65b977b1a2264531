"""Epistemic and aleatoric variance, and whether errors fall where the variance is largest."""

from collections.abc import Sequence
from math import ceil
from statistics import fmean
from typing import Self, cast, final

import numpy as np

from posterisk.core.counts import Shown
from posterisk.core.estimates import Interval
from posterisk.core.records import Bools, Floats, Record
from posterisk.evidence.predictions import PERCENTILES, HeldOut, Repeat
from posterisk.evidence.tallies import (
    Binned,
    Proportion,
    Proportions,
    binned,
    edges_to,
    suppressed_parts,
    tally,
)
from posterisk.scoring.referral import TIE, ZONES
from posterisk.scoring.summary import why_no_limits
from posterisk.stats.forecast import Forecast
from posterisk.stats.observed import Observed

_BINS = 30
# "Uncertain" is kept for the patients whom the referral rule leaves undecided.
ZONE_NAMES = dict(zip(ZONES, ("low risk", "high risk", "high SD", "intermediate"), strict=True))


@final
class Variance(Record):
    mean: float
    maximum: float
    histogram: Binned


@final
class Zone(Proportions):
    name: str
    rows: Proportion
    events: Proportion  # of the zone's rows whose outcome is known
    correct: Proportion

    @property
    def sides(self) -> list[int]:
        censored = (self.rows.count or 0) - (self.events.of or 0)
        return [*super().sides, ceil(censored)]


@final
class Certainty(Proportions):
    """Accuracy at the threshold, either side of a cut in total variance."""

    cut: float  # the mean, where folds or repeats each have their own
    low_variance: Proportion
    high_variance: Proportion


@final
class FoldCertainty(Record):
    repeat: Shown  # from 1
    fold: Shown
    accuracy: Certainty


@final
class Percentile(Record):
    percentile: float
    cut_from_test_rows: Certainty  # as published, and optimistic: the cut has seen these rows
    cut_from_training: Certainty | None  # None for a saved model on a new cohort
    folds: tuple[FoldCertainty, ...]  # with the cut from each one's training rows


@final
class Uncertainty(Record):
    draws: Shown
    mean_sd: float
    mean_interval_width: Interval
    epistemic: Variance
    aleatoric: Variance
    variances: Binned  # x is epistemic, y aleatoric
    map: Binned  # x is risk, y posterior SD
    zones: tuple[Zone, ...]  # their bounds are the referral plan's
    percentiles: tuple[Percentile, ...]

    def suppressed(self) -> Self:
        return self.model_copy(update={"zones": suppressed_parts(self.zones)})


def uncertainty_evidence(repeats: Sequence[Repeat], draws: int) -> Uncertainty:
    epistemic = [r.by_row(lambda fit: fit.summary.epistemic) for r in repeats]
    aleatoric = [r.by_row(lambda fit: fit.summary.aleatoric) for r in repeats]
    observed, risk = repeats[0].forecast.observed, repeats[0].forecast.risk
    return Uncertainty(
        draws=draws,
        mean_sd=fmean(observed.without_ipcw.mean(np.sqrt(x)) for x in epistemic),
        mean_interval_width=_width(repeats, draws),
        epistemic=_variance(epistemic, observed),
        aleatoric=_variance(aleatoric, observed),
        variances=binned(_axis(epistemic[0]), _axis(aleatoric[0]), outcome=observed.event),
        map=binned(*map_axes(risk, np.sqrt(epistemic[0])), outcome=observed.event),
        zones=_zones(repeats, observed),
        percentiles=tuple(_percentile(repeats, place) for place in range(len(PERCENTILES))),
    )


def _width(repeats: Sequence[Repeat], draws: int) -> Interval:
    if reason := why_no_limits(draws):
        return Interval(reason=reason)

    def width(fit: HeldOut) -> Floats:
        return cast(Floats, fit.summary.high) - cast(Floats, fit.summary.low)

    return Interval(fmean(r.forecast.observed.without_ipcw.mean(r.by_row(width)) for r in repeats))


def _variance(repeats: Sequence[Floats], observed: Observed) -> Variance:
    return Variance(
        mean=fmean(map(observed.without_ipcw.mean, repeats)),
        maximum=fmean(x.max() for x in repeats),
        histogram=binned(_axis(repeats[0])),
    )


def _axis(x: Floats) -> tuple[Floats, Floats]:
    return x, edges_to(x.max(), _BINS)


def map_axes(risk: Floats, sd: Floats) -> tuple[tuple[Floats, Floats], tuple[Floats, Floats]]:
    top = min(edges_to(risk.max(), 1)[-1], 1.0)
    return (risk, np.linspace(0, top, 41)), (sd, edges_to(sd.max(), 25))


def _total_variance(forecast: Forecast) -> Floats:
    return forecast.risk * (1 - forecast.risk)


def _certainty(parts: Sequence[tuple[Forecast, Floats, Bools]]) -> Certainty:
    """Split accuracy at a cut in variance. Each part is (forecast, cuts, rows to count)."""
    observed = parts[0][0].observed
    split = [(f.correct, _total_variance(f) > cut * (1 + TIE), among) for f, cut, among in parts]
    return Certainty(
        cut=fmean(cut[among].mean() for _, cut, among in parts),
        low_variance=tally(observed, ((right, among & ~high) for right, high, among in split)),
        high_variance=tally(observed, ((right, among & high) for right, high, among in split)),
    )


def _percentile(repeats: Sequence[Repeat], place: int) -> Percentile:
    level, everyone = PERCENTILES[place], np.ones_like(repeats[0].forecast.positive)
    forecasts = [repeat.forecast for repeat in repeats]
    quantile = forecasts[0].observed.without_ipcw.quantile
    tested = [
        (f, everyone * quantile(_total_variance(f), level / 100), everyone) for f in forecasts
    ]
    trained, folds = [], []
    for number, repeat in enumerate(repeats, start=1):
        cuts = [fit.variance_cuts[place] for fit in repeat.fits if fit.variance_cuts is not None]
        if cuts and repeat.fold is not None:
            cut = np.array(cuts)[repeat.fold]
            trained.append((repeat.forecast, cut, everyone))
            for fold in range(len(cuts)):
                accuracy = _certainty([(repeat.forecast, cut, repeat.fold == fold)])
                folds.append(FoldCertainty(repeat=number, fold=fold + 1, accuracy=accuracy))
    return Percentile(
        percentile=level,
        cut_from_test_rows=_certainty(tested),
        cut_from_training=_certainty(trained) if trained else None,
        folds=tuple(folds),
    )


def _zones(repeats: Sequence[Repeat], observed: Observed) -> tuple[Zone, ...]:
    zones, y = repeats[0].fits[0].referral.plan.zones, observed.event
    placed = [
        (r.forecast, zones.of(r.forecast.risk, r.by_row(lambda f: f.summary.sd))) for r in repeats
    ]
    return tuple(
        Zone(
            name=ZONE_NAMES[name],
            rows=tally(
                observed.without_ipcw, ((zone == name, np.ones_like(y)) for _, zone in placed)
            ),
            events=tally(observed, ((y, zone == name) for _, zone in placed)),
            correct=tally(observed, ((f.correct, zone == name) for f, zone in placed)),
        )
        for name in ZONES
    )
