"""Merge bins and drop points, so that subtraction cannot reveal a count of one to four."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from statistics import fmean

from posterisk.core.counts import is_small
from posterisk.core.estimates import Interval, estimate_of
from posterisk.evidence.curves import Curves, Histogram, RiskBin, Roc
from posterisk.stats.decisions import Confusion


class _Cuts:
    """The cut points published so far, each as the (events, non-events) below it.

    All of a model's curves cut the same ranking of patients, so the counts between any two cuts can
    be worked out. A new cut is refused if such a count would be small.
    """

    def __init__(self, events: int, non_events: int) -> None:
        self._taken = {(0, 0), (events, non_events)}

    def take(self, events: int, non_events: int) -> bool:
        """Accept this cut if it is safe, and say whether it may be published."""
        cut = events, non_events
        if all(not is_small(events - a, non_events - b) for a, b in self._taken):
            self._taken.add(cut)
        return cut in self._taken

    def spans(self, events: Sequence[int], non_events: Sequence[int]) -> list[slice]:
        """Return the runs of neighbouring bins that must be merged."""
        below = zip(accumulate(events[:-1]), accumulate(non_events[:-1]), strict=True)
        inner = [index for index, cut in enumerate(below, start=1) if self.take(*cut)]
        return [slice(start, stop) for start, stop in pairwise([0, *inner, len(events)])]


def coarsened(curves: Curves, shown: Confusion | None) -> Curves:
    """Merge bins and drop points. The curves that are handled first keep the most detail."""
    if not curves.bins:
        return curves.model_copy(update={"roc": None})  # a score has no counts to thin it by
    events, non_events = sum(curves.distribution.events), sum(curves.distribution.non_events)
    cuts = _Cuts(events, non_events)
    if shown:
        cuts.take(shown.fn, shown.tn)
    bins = _merged_bins(curves.bins, cuts)
    distribution = _merged_histogram(curves.distribution, cuts)
    tenths = _merged_bins(curves.tenths, cuts)
    sweep = tuple(at for at in curves.sweep if cuts.take(events - at.tp, non_events - at.fp))
    log_odds_distribution = _merged_histogram(curves.log_odds_distribution, cuts)
    roc = curves.roc
    if roc and curves.is_weighted:
        # A weighted curve's points cannot be traced to counts, as the sweep's can.
        inner = sorted({(1 - (at.specificity or 0), at.sensitivity or 0) for at in sweep})
        fprs, tprs = zip((0, 0), *inner, (1, 1), strict=True)
        roc = Roc(false_positive_rate=fprs, sensitivity=tprs)
    elif roc:
        points = [
            (fpr, tpr)
            for fpr, tpr in zip(roc.false_positive_rate, roc.sensitivity, strict=True)
            if cuts.take(round(events * (1 - tpr)), round(non_events * (1 - fpr)))
        ]
        # The sweep's cuts are published already, so adding them reveals nothing more.
        points += [(at.fp / non_events, at.tp / events) for at in sweep]
        fprs, tprs = zip(*sorted(set(points)), strict=True)
        roc = Roc(false_positive_rate=fprs, sensitivity=tprs)
    return Curves(
        roc=roc,
        calibration=curves.calibration,
        bins=bins,
        tenths=tenths,
        distribution=distribution,
        log_odds_distribution=log_odds_distribution,
        sweep=sweep,
        incidence=curves.incidence,
    )


def _merged_histogram(histogram: Histogram, cuts: _Cuts) -> Histogram:
    spans = cuts.spans(histogram.events, histogram.non_events)
    return Histogram(
        edges=(*(histogram.edges[span.start] for span in spans), histogram.edges[-1]),
        events=tuple(sum(histogram.events[span]) for span in spans),
        non_events=tuple(sum(histogram.non_events[span]) for span in spans),
    )


def _merged_bins(bins: tuple[RiskBin, ...], cuts: _Cuts) -> tuple[RiskBin, ...]:
    spans = cuts.spans([each.events for each in bins], [each.rows - each.events for each in bins])
    return tuple(_merged(bins[span]) for span in spans)


def _merged(bins: tuple[RiskBin, ...]) -> RiskBin:
    if len(bins) == 1:
        return bins[0]
    weights = [each.weight for each in bins]
    merged = "No interval: bins were merged to hide small counts."
    return RiskBin(
        start=bins[0].start,
        stop=bins[-1].stop,
        rows=sum(each.rows for each in bins),
        events=sum(each.events for each in bins),
        mean_risk=fmean([each.mean_risk for each in bins], weights),
        observed=estimate_of(
            lambda: Interval(fmean([each.observed.value for each in bins], weights), reason=merged)
        ),
        weight=sum(weights),
    )
