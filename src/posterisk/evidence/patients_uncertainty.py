"""How large the two variances are, and whether uncertain patients are the ones in error."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from posterisk.core.estimates import Estimate
from posterisk.core.records import Bools, Floats
from posterisk.evidence.patients_counts import edges_to, grid, tally
from posterisk.evidence.patients_folds import PERCENTILES, Repeat
from posterisk.evidence.patients_records import (
    Certainty,
    FoldCertainty,
    Percentile,
    Uncertainty,
    Variance,
    Zone,
)
from posterisk.scoring.referral import TIE, ZONES
from posterisk.scoring.summary import why_no_limits

_BINS = 30


def _variance(repeats: Sequence[Floats]) -> Variance:
    return Variance(
        mean=fmean(x.mean() for x in repeats),
        maximum=fmean(x.max() for x in repeats),
        histogram=grid(_axis(repeats[0])),
    )


def _axis(x: Floats) -> tuple[Floats, Floats]:
    return x, edges_to(x.max(), _BINS)


def map_axes(risk: Floats, sd: Floats) -> tuple[tuple[Floats, Floats], tuple[Floats, Floats]]:
    top = min(edges_to(risk.max(), 1)[-1], 1.0)
    return (risk, np.linspace(0, top, 41)), (sd, edges_to(sd.max(), 25))


def _total(repeat: Repeat) -> Floats:
    return repeat.risk * (1 - repeat.risk)


def _certainty(parts: Sequence[tuple[Repeat, Floats, Bools]]) -> Certainty:
    """From each repeat's (rows, their cuts, which of them to count)."""
    split = [(r, _total(r) > cut * (1 + TIE), among) for r, cut, among in parts]
    return Certainty(
        cut=fmean(cut[among].mean() for _, cut, among in parts),
        certain=tally((r.correct, among & ~unsure, r.patient) for r, unsure, among in split),
        uncertain=tally((r.correct, among & unsure, r.patient) for r, unsure, among in split),
    )


def _percentile(repeats: Sequence[Repeat], place: int) -> Percentile:
    level = PERCENTILES[place]
    tested = [(r, np.full(len(r.rows), np.percentile(_total(r), level))) for r in repeats]
    cuts = [
        [f.variance_cuts[place] for f in r.folds if f.variance_cuts is not None] for r in repeats
    ]
    trained = [(r, np.array(cut)[r.fold]) for r, cut in zip(repeats, cuts, strict=True) if cut]
    return Percentile(
        percentile=level,
        cut_from_test_rows=_certainty([(r, cut, r.everyone) for r, cut in tested]),
        cut_from_training=_certainty([(r, cut, r.everyone) for r, cut in trained])
        if trained
        else None,
        folds=tuple(
            FoldCertainty(repeat=number, fold=k + 1, accuracy=_certainty([(r, cut, r.fold == k)]))
            for number, (r, cut) in enumerate(trained, start=1)
            for k in range(len(r.folds))
        ),
    )


def _zones(repeats: Sequence[Repeat]) -> tuple[Zone, ...]:
    zones = repeats[0].folds[0].referral.plan.zones
    placed = [(r, zones.of(r.risk, r.pooled(lambda fold: fold.summary.sd))) for r in repeats]
    return tuple(
        Zone(
            name=name,
            rows=tally((zone == name, r.everyone, r.patient) for r, zone in placed),
            events=tally((r.case, zone == name, r.patient) for r, zone in placed),
            correct=tally((r.correct, zone == name, r.patient) for r, zone in placed),
        )
        for name in ZONES
    )


def _width(repeats: Sequence[Repeat], draws: int) -> Estimate:
    if reason := why_no_limits(draws):
        return Estimate(reason=reason)
    summaries = [fold.summary for repeat in repeats for fold in repeat.folds]
    widths = [s.high - s.low for s in summaries if s.low is not None and s.high is not None]
    return Estimate(estimate=np.concatenate(widths).mean())


def uncertainty_evidence(repeats: Sequence[Repeat], draws: int) -> Uncertainty:
    epistemic = [r.pooled(lambda fold: fold.summary.epistemic) for r in repeats]
    aleatoric = [r.pooled(lambda fold: fold.summary.aleatoric) for r in repeats]
    first = repeats[0]
    return Uncertainty(
        draws=draws,
        mean_sd=fmean(np.sqrt(x).mean() for x in epistemic),
        mean_interval_width=_width(repeats, draws),
        epistemic=_variance(epistemic),
        aleatoric=_variance(aleatoric),
        variances=grid(_axis(epistemic[0]), _axis(aleatoric[0]), outcome=first.case),
        map=grid(*map_axes(first.risk, np.sqrt(epistemic[0])), outcome=first.case),
        zones=_zones(repeats),
        percentiles=tuple(_percentile(repeats, place) for place in range(len(PERCENTILES))),
    )
