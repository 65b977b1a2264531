"""Table 1: the distribution of each predictor, overall, by outcome and by a trial's arms."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, Self, final

import numpy as np

from posterisk.cohort.arms import Arms
from posterisk.cohort.cohort import Cohort
from posterisk.cohort.schema import UNSEEN, Predictor
from posterisk.cohort.target import Association, Ending
from posterisk.core.counts import PRIVACY_FLOOR, WHY_HIDDEN, Count, rows_to_suppress
from posterisk.core.records import Bools, Floats, Record
from posterisk.stats.observed import Observed

UNSEEN_LABEL = "(not seen in development)"
_MOST_CODES, _ROWS_PER_CODE, _MOST_NEW_CODES = 6, 10, 8
_MOST_ARMS = 4  # more would not fit across a page
Codes = Mapping[str, Sequence[float]]  # by numeric predictor, as `codes_of` gives them


@final
class Distribution(Record):
    mean: float
    sd: float
    q1: float
    median: float
    q3: float


@final
class Frequency(Record):
    rows: Count
    share: float | None


@final
class Breakdown(Record):
    """One predictor in one column of Table 1."""

    missing: Frequency
    spread: Distribution | None = None  # of a number with five values or more
    levels: dict[str, Frequency] = {}  # of a category; shares are of the rows that have a value

    @property
    def counts(self) -> tuple[Frequency, ...]:
        return self.missing, *self.levels.values()


@final
class Characteristic(Record):
    """One predictor of Table 1."""

    name: str
    label: str | None
    kind: Literal["number", "category"]
    overall: Breakdown
    events: Breakdown
    non_events: Breakdown  # with a time to event, all in whom none was seen by the first horizon
    endings: dict[Ending, Breakdown] = {}  # the non-events, by how their follow-up ended
    arms: dict[str, Breakdown] = {}  # in a randomised trial, the control first
    association: Association

    @property
    def hidden_levels(self) -> set[str]:
        return {name for name, n in self.suppressed().overall.levels.items() if n.rows is None}

    def suppressed(self) -> Self:
        """Hide small counts, treating the missing values as one more level.

        The columns by ending are dropped, since a small one would force every level to be hidden.
        """
        groups = self.events, self.non_events, *self.arms.values()
        by_group = [[count.rows or 0 for count in each.counts] for each in groups]
        hidden = rows_to_suppress(list(zip(*by_group, strict=True)))
        if not hidden:
            return self.model_copy(update={"endings": {}})

        def masked(column: Breakdown) -> Breakdown:
            # A share would give away its denominator, and with it the number missing.
            missing, *levels = (
                Frequency(
                    rows=None if index in hidden else count.rows,
                    share=None if hidden & {0, index} else count.share,
                )
                for index, count in enumerate(column.counts)
            )
            named = dict(zip(column.levels, levels, strict=True))
            return Breakdown(missing=missing, spread=column.spread, levels=named)

        update: dict[str, object] = {"endings": {}} | {
            name: masked(getattr(self, name)) for name in ("overall", "events", "non_events")
        }
        update["arms"] = {name: masked(each) for name, each in self.arms.items()}
        if self.kind == "category":
            update["association"] = Association(test=self.association.test, reason=WHY_HIDDEN)
        return self.model_copy(update=update)


def characteristics(
    cohort: Cohort, rng: np.random.Generator, development_codes: Codes | None = None
) -> tuple[Characteristic, ...]:
    """Build Table 1, with sampling weights but without censoring weights.

    With `development_codes`, each numeric predictor is shown as it was in development: as counts if
    it had few values there, and otherwise as quartiles.
    """
    target, table = cohort.target, []
    observed = Observed.of(target.event, cohort.patient).sampled_by(target.sampling)
    split = {ending: rows for ending, rows in target.endings.items() if rows.any()}
    in_arm = _rows_by_arm(cohort)
    for predictor, column in zip(cohort.schema.predictors, cohort.values.T, strict=True):
        x = np.ascontiguousarray(column)
        if predictor.kind == "category":
            levels = _levels(predictor, x)
        elif development_codes is None or predictor.name not in development_codes:
            levels = _code_labels(codes_of(x))
        else:
            x, levels = _development_levels(development_codes[predictor.name], x)
        # A grade or a count is tested for a trend.
        is_unordered = predictor.kind == "category" or len(levels) == 2
        test = target.association(x, cohort.patient, rng, categorical=is_unordered)
        arms = in_arm if predictor.control is None else {}
        table.append(
            Characteristic(
                name=predictor.name,
                label=predictor.label,
                kind="category" if levels else "number",
                overall=_column(x, observed, levels),
                events=_column(x[observed.event], observed.take(observed.event), levels),
                non_events=_column(x[~observed.event], observed.take(~observed.event), levels),
                endings={k: _column(x[r], observed.take(r), levels) for k, r in split.items()},
                arms={k: _column(x[r], observed.take(r), levels) for k, r in arms.items()},
                association=test,
            )
        )
    return tuple(table)


def _rows_by_arm(cohort: Cohort) -> dict[str, Bools]:
    """It is empty unless these patients were randomised, among a few arms of some size."""
    arms = Arms.of(cohort.schema.predictors)
    if arms is None or not cohort.options.randomised:
        return {}
    allocated = arms.allocated(cohort.values)
    present, sizes = np.unique(allocated, return_counts=True)
    if not 1 < len(present) <= _MOST_ARMS or sizes.min() < PRIVACY_FLOOR:
        return {}
    return {arms.names[arm]: allocated == arm for arm in present}


def _levels(predictor: Predictor, x: Floats) -> dict[float, str]:
    levels: dict[float, str] = dict(enumerate(predictor.levels))
    return levels | {UNSEEN: UNSEEN_LABEL} if np.any(x == UNSEEN) else levels


def codes_of(x: Floats) -> tuple[float, ...]:
    """Return a numeric predictor's distinct values, if it has few enough to be shown as counts."""
    known = x[~np.isnan(x)]
    values = np.unique(known)[: _MOST_CODES + 1].tolist()
    if set(values) <= {0, 1}:
        return 0, 1
    # In a tiny cohort every predictor has few values, and a list of them would show each patient's
    # own.
    fewest = PRIVACY_FLOOR if len(values) == 2 else _ROWS_PER_CODE * len(values)
    return tuple(values) if 2 <= len(values) <= _MOST_CODES and len(known) >= fewest else ()


def _code_labels(codes: Iterable[float]) -> dict[float, str]:
    return {code: f"{code:.15g}" for code in sorted(codes)}


def _development_levels(codes: Sequence[float], x: Floats) -> tuple[Floats, dict[float, str]]:
    """Tabulate by development's codes. New values are listed if few, and otherwise pooled."""
    if not codes:
        return x, {}
    is_new = ~np.isnan(x) & ~np.isin(x, codes)
    new = np.unique(x[is_new]).tolist()
    if len(new) <= _MOST_NEW_CODES:
        return x, _code_labels((*codes, *new))
    return np.where(is_new, new[0], x), _code_labels(codes) | {new[0]: UNSEEN_LABEL}


def _frequency(hit: Bools, among: Observed) -> Frequency:
    return Frequency(rows=int(hit.sum()), share=among.mean(hit) if among.weight.any() else None)


def _column(x: Floats, observed: Observed, levels: dict[float, str]) -> Breakdown:
    missing = _frequency(np.isnan(x), observed)
    x, observed = x[~np.isnan(x)], observed.take(~np.isnan(x))
    # The quartiles of fewer values are the patients' own values.
    if levels or np.count_nonzero(observed.weight) < PRIVACY_FLOOR:
        named = {name: _frequency(x == code, observed) for code, name in levels.items()}
        return Breakdown(missing=missing, levels=named)
    q1, median, q3 = observed.quantile(x, [0.25, 0.5, 0.75])
    sd = float(np.cov(x, aweights=observed.weight)) ** 0.5
    spread = Distribution(mean=observed.mean(x), sd=sd, q1=q1, median=median, q3=q3)
    return Breakdown(missing=missing, spread=spread)
