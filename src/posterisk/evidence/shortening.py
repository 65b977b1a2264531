"""What a model loses by keeping few predictors, and by rounding them to points."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import final

import numpy as np

from posterisk.core.counts import Shown
from posterisk.core.estimates import Interval, averaged, estimate_of
from posterisk.core.records import Record
from posterisk.evidence.predictions import AssessedRows
from posterisk.evidence.sites import site_mean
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
    """One model's metrics minus another's, with paired confidence intervals."""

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
    size: Shown  # the number of predictors in the model `short`
    sizes: tuple[Size, ...]
    smallest: Shown | None  # the smallest size that is as good as the full model
    full_log_loss: Interval
    full_auc: Interval
    folds: Shown
    chosen: dict[str, Shown]  # in how many folds, for each predictor that any chose
    rounding: Loss | None  # `points` less `short`

    @property
    def is_as_good(self) -> bool:
        """Whether the short model, at its own size, is as good as the full one."""
        return self.sizes[self.size - 1].as_good


def shortening(
    tested: AssessedRows,
    full: Repeats,
    by_size: Sequence[Repeats],
    size: int,
    chosen: Sequence[Sequence[str]],
    points: Repeats | None,
) -> Shortening:
    """Compare the short model of each size with the full model.

    `by_size` starts at one predictor. `chosen` lists the predictors that each fold chose at `size`.
    """
    size, full_loss = min(size, len(by_size)), _figure("log_loss", full, tested)
    sizes = []
    for predictors, own in enumerate(by_size, start=1):
        lost = _loss(own, full, tested)
        figures = {metric: _figure(metric, own, tested) for metric in ("log_loss", "auc")}
        as_good = _is_as_good(lost, full_loss)
        sizes.append(Size(predictors=predictors, less_full=lost, as_good=as_good, **figures))
    counts = dict(Counter(n for names in chosen for n in names).most_common())
    return Shortening(
        size=size,
        sizes=tuple(sizes),
        smallest=next((each.predictors for each in sizes if each.as_good), None),
        full_log_loss=full_loss,
        full_auc=_figure("auc", full, tested),
        folds=len(chosen),
        chosen=counts,
        rounding=_loss(points, by_size[size - 1], tested) if points else None,
    )


def _is_as_good(lost: Loss, full_loss: Interval) -> bool:
    gap, se, auc = lost.log_loss.estimate, lost.log_loss.se, lost.auc.estimate
    if gap is None or se is None or auc is None:
        return False
    allowed = np.clip(se / full_loss.value, *ALLOWANCE) * full_loss.value
    return bool(gap <= allowed and auc >= -SAME_AUC)


def _figure(metric: str, repeats: Repeats, tested: AssessedRows) -> Interval:
    if tested.sites_held_out:
        return estimate_of(lambda: site_mean(metric, repeats, tested).value)
    return estimate_of(lambda: averaged([METRICS[metric].of(each) for each in repeats]).value)


def _loss(first: Repeats, second: Repeats, tested: AssessedRows) -> Loss:
    pairs = list(zip(first, second, strict=True))

    def gap(metric: str) -> Interval:
        if all(np.abs(one.risk - other.risk).max() < 1e-12 for one, other in pairs):
            return Interval(0.0, 0.0, 0.0, 0.0)
        if tested.sites_held_out:
            one, other = (site_mean(metric, each, tested) for each in (first, second))
            return one.minus(other).interval
        return averaged([_gap(metric, *pair) for pair in pairs])

    return Loss(**{name: estimate_of(partial(gap, name)) for name in ("log_loss", "auc")})


def _gap(metric: str, first: Forecast, second: Forecast) -> Interval:
    observed, losses = first.observed, first.log_losses - second.log_losses
    if metric == "log_loss":
        test = observed.loss_test(losses)
    else:
        test = observed.auc_test(first.risk, second.risk)
    return wald(test.estimate, test.se, df=observed.df)
