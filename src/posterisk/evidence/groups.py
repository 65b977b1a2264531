"""Performance within subgroups, sites and folds."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Self, final

import numpy as np
from pydantic import ConfigDict

from posterisk.core.counts import Count, Disclosure, Shown, is_small, rows_to_suppress
from posterisk.core.estimates import HIDDEN, Interval, NotEstimable, averaged
from posterisk.core.records import Ints, Record
from posterisk.evidence.predictions import Partition, Repeat, partition
from posterisk.stats.decisions import Confusion
from posterisk.stats.forecast import Forecast
from posterisk.stats.metrics import METRICS, metrics_for
from posterisk.stats.observed import Observed

ConfusionCounts = Annotated[Confusion | None, Disclosure.MERGED]


class Measured(Record):
    """Metrics by name, which are written to JSON beside the record's own fields."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Interval]

    threshold: float
    confusion: ConfusionCounts  # in the first repeat

    @classmethod
    def of(cls, forecasts: Sequence[Forecast], names: Sequence[str], **fields: Any) -> Self:
        """Average the named metrics over the repeats, with any closed-form intervals."""
        metrics = {name: averaged([METRICS[name].of(each) for each in forecasts]) for name in names}
        decided = {"threshold": forecasts[0].threshold, "confusion": forecasts[0].confusion}
        return cls.model_validate(metrics | decided | fields)

    def __getitem__(self, metric: str) -> Interval:
        return self.metrics[metric]

    @property
    def metrics(self) -> dict[str, Interval]:
        return self.__pydantic_extra__

    @property
    def cells(self) -> tuple[int, ...]:
        return self.confusion.cells if self.confusion else (0, 0, 0, 0)

    def without_decisions(self) -> Self:
        hidden = {name: HIDDEN for name in self.metrics if METRICS[name].at_threshold}
        return self.model_copy(update={**hidden, "confusion": None})

    def suppressed(self) -> Self:
        return self.without_decisions() if is_small(*self.cells) else self


@final
class Group(Measured):
    """One level of a subgroup column, or one site. Its threshold is the mean of its rows'."""

    level: str
    rows: Count
    events: Count
    censored: Count = 0  # before the horizon
    observed_risk: Interval | None = None  # by the horizon, if there is one


@final
class Fold(Record):
    repeat: Shown  # from 1
    fold: Shown
    rows: Count
    events: Count
    censored: Count = 0
    errors: Count
    accuracy: Interval
    auc: Interval


def assess_groups(forecasts: Sequence[Forecast], levels: Partition) -> tuple[Group, ...]:
    return tuple(_group(forecasts, level, rows) for level, rows in levels.items())


def _group(forecasts: Sequence[Forecast], level: str, rows: Ints) -> Group:
    observed = forecasts[0].observed
    names = [name for name, metric in metrics_for(observed).items() if metric.by_group]
    threshold = np.mean([each.thresholds[rows] for each in forecasts]).round(12)
    fields: dict[str, Any] = {"level": level, "threshold": threshold, **_counts(observed, rows)}
    fields["observed_risk"] = observed.incidence_among(rows)
    try:
        parts = [each.take(rows) for each in forecasts]
    except NotEstimable as error:
        absent = dict.fromkeys(names, Interval(reason=str(error)))
        return Group.model_validate(fields | absent | {"confusion": None})
    return Group.of(parts, names, **fields)


def _counts(observed: Observed, rows: Ints) -> dict[str, int | None]:
    censored = None if observed.counts_censored else int(np.sum(~observed.known[rows]))
    return {"rows": len(rows), "events": int(observed.event[rows].sum()), "censored": censored}


def assess_folds(repeats: Sequence[Repeat]) -> Iterator[Fold]:
    for number, repeat in enumerate(repeats, start=1):
        forecast, observed = repeat.forecast, repeat.forecast.observed
        for fold, rows in ({} if repeat.fold is None else partition(repeat.fold + 1)).items():
            try:
                part = forecast.take(rows)
                accuracy, auc = METRICS["accuracy"].of(part), METRICS["auc"].of(part)
            except NotEstimable as error:
                accuracy = auc = Interval(reason=str(error))
            yield Fold(
                repeat=number,
                fold=int(fold),
                errors=int(np.sum(~forecast.correct[rows] & observed.counted[rows])),
                accuracy=accuracy,
                auc=auc,
                **_counts(observed, rows),
            )


def fold_mean(estimates: list[Interval]) -> Interval:
    """Average over folds. They share training rows, so their spread gives no valid interval."""
    values = [each.estimate for each in estimates if each.estimate is not None]
    if not values:
        return Interval(reason="It cannot be estimated in any fold.")
    reason = f"The mean of {len(values)} of {len(estimates)} folds, which are not independent."
    return Interval(float(np.mean(values)), reason=reason)


def classes_of(part: Group | Fold) -> tuple[int, int, int]:
    """Count the rows with the event, without it, and censored."""
    rows, events, censored = (count or 0 for count in (part.rows, part.events, part.censored))
    return events, rows - events - censored, censored


def _hidden_counts(whole: Sequence[Group | Fold]) -> dict[str, None]:
    counts = (
        ("rows", "events", "censored")
        if any(each.censored for each in whole)
        else ("rows", "events")
    )
    return dict.fromkeys(counts)


def suppressed_groups(groups: Sequence[Group]) -> Iterator[Group]:
    """Hide small groups, and enough others that subtraction from the total cannot reveal them."""
    hide_counts = rows_to_suppress([classes_of(group) for group in groups])
    hide_decisions = rows_to_suppress([group.cells for group in groups], hide_counts)
    for index, group in enumerate(groups):
        update: dict[str, Interval | None] = {}
        if index in hide_counts:
            update |= _hidden_counts(groups) | {"observed_risk": group.observed_risk and HIDDEN}
            # An AUC is a fraction whose denominator gives the counts away.
            update |= dict.fromkeys(group.metrics, HIDDEN)
        changed = group.model_copy(update=update)
        yield changed.without_decisions() if index in hide_decisions else changed


def suppressed_folds(folds: list[Fold], total_is_hidden: bool) -> Iterator[Fold]:
    """Hide small counts in one repeat's folds, as `suppressed_groups` does for groups."""
    hide_counts = rows_to_suppress([classes_of(fold) for fold in folds])
    errors = [(fold.errors or 0, sum(classes_of(fold)[:2]) - (fold.errors or 0)) for fold in folds]
    hide_errors = rows_to_suppress(errors, hide_counts)
    for index, fold in enumerate(folds):
        update: dict[str, Interval | None] = {}
        if index in hide_counts:
            update |= _hidden_counts(folds) | {"auc": HIDDEN}
        if index in hide_errors or total_is_hidden:
            update |= {"errors": None, "accuracy": HIDDEN}
        yield fold.model_copy(update=update)
