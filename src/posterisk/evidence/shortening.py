"""What a model loses by keeping few predictors, and by rounding them to points."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import final

import numpy as np

from posterisk.core.counts import Shown
from posterisk.core.estimates import Interval, averaged, estimate_of
from posterisk.core.records import Record
from posterisk.stats.forecast import Forecast
from posterisk.stats.intervals import wald
from posterisk.stats.metrics import METRICS

# A model is as good as the full one when its log loss is within one standard error of that one's
# (Piironen, Paasiniemi and Vehtari, 2020). A vast cohort would fail any model by that alone, and a
# small one would pass any, so the allowance stays between these shares of the full model's loss.
ALLOWANCE = (0.01, 0.05)
SAME_AUC = 0.02

Repeats = Sequence[Forecast]


@final
class Loss(Record):
    """One model's figures less another's, with paired limits."""

    log_loss: Interval
    auc: Interval


@final
class Size(Record):
    predictors: Shown
    log_loss: Interval
    auc: Interval
    less_full: Loss
    as_good: bool


@final
class Shortening(Record):
    size: Shown  # that of `short`
    sizes: tuple[Size, ...]
    smallest: Shown | None  # that is as good as the full model
    full_log_loss: Interval
    full_auc: Interval
    folds: Shown
    chosen: dict[str, Shown]  # in how many folds, for each predictor that any chose
    rounding: Loss | None  # `points` less `short`


def shortening(
    full: Repeats,
    by_size: Sequence[Repeats],
    size: int,
    chosen: Sequence[Sequence[str]],
    points: Repeats | None,
) -> Shortening:
    """`by_size` starts at one predictor, and `chosen` has each fold's choice at `size`."""
    size, full_loss = min(size, len(by_size)), _figure("log_loss", full)
    sizes = [_size(n, own, full, full_loss) for n, own in enumerate(by_size, start=1)]
    counts = dict(Counter(n for names in chosen for n in names).most_common())
    return Shortening(
        size=size,
        sizes=tuple(sizes),
        smallest=next((each.predictors for each in sizes if each.as_good), None),
        full_log_loss=full_loss,
        full_auc=_figure("auc", full),
        folds=len(chosen),
        chosen=counts,
        rounding=_loss(points, by_size[size - 1]) if points else None,
    )


def _size(predictors: int, own: Repeats, full: Repeats, full_loss: Interval) -> Size:
    lost, as_good = _loss(own, full), False
    gap, se, auc = lost.log_loss.estimate, lost.log_loss.se, lost.auc.estimate
    if gap is not None and se is not None and auc is not None:
        allowed = np.clip(se / full_loss.value, *ALLOWANCE) * full_loss.value
        as_good = bool(gap <= allowed and auc >= -SAME_AUC)
    return Size(
        predictors=predictors,
        log_loss=_figure("log_loss", own),
        auc=_figure("auc", own),
        less_full=lost,
        as_good=as_good,
    )


def _figure(metric: str, repeats: Repeats) -> Interval:
    found = averaged([METRICS[metric].of(each) for each in repeats])
    return found if found.estimate is None else Interval(found.estimate)


def _loss(first: Repeats, second: Repeats) -> Loss:
    def gap(metric: str) -> Interval:
        pairs = zip(first, second, strict=True)
        return averaged([estimate_of(partial(_gap, metric, *pair)) for pair in pairs])

    return Loss(log_loss=gap("log_loss"), auc=gap("auc"))


def _gap(metric: str, first: Forecast, second: Forecast) -> Interval:
    observed, losses = first.observed, first.log_losses - second.log_losses
    if np.abs(first.risk - second.risk).max() < 1e-12:
        return Interval(0.0, 0.0, 0.0, 0.0)
    if metric == "log_loss":
        test = observed.loss_test(losses)
    else:
        test = observed.auc_test(first.risk, second.risk)
    return wald(test.estimate, test.se, df=observed.df)
