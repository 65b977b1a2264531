"""What is assessed: held-out rows, and each model's predictions for them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self, final

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from posterisk.cohort.cohort import Cohort
from posterisk.core.records import Bools, Floats, Ints
from posterisk.scoring.referral import Referral
from posterisk.scoring.summary import Summary
from posterisk.stats.across_sites import BySite
from posterisk.stats.forecast import Forecast
from posterisk.stats.observed import Observed
from posterisk.tables.cells import natural_order

PERCENTILES = (75.0, 80.0, 85.0, 90.0, 95.0)

Partition = Mapping[str, Ints]  # the rows of each level


def partition(labels: NDArray[Any]) -> Partition:
    """The rows of each level, with numbers and bands in their order and before text."""
    codes, levels = pd.factorize(labels.astype(str))
    members = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
    by_level = dict(zip(map(str, levels), members, strict=True))
    return {level: by_level[level] for level in sorted(by_level, key=natural_order)}


@final
@dataclass(frozen=True)
class AssessedRows:
    """The rows that every model is judged on, in file order."""

    observed: Observed
    sites: Partition = field(default_factory=dict)
    subgroups: Mapping[str, Partition] = field(default_factory=dict)  # by column
    site_column: str = "site"
    sites_held_out: bool = False
    other_horizons: tuple[float, ...] = ()
    # By equation, if some rows lacked one of its predictors: the rows that had them all.
    complete: Mapping[str, Bools] = field(default_factory=dict)
    # Gives the rows in which the named predictors or scores are all recorded, or None for all.
    recorded: Callable[[Sequence[str]], Bools | None] = lambda _: None

    @classmethod
    def of(
        cls,
        cohort: Cohort,
        rows: Ints | None = None,
        *,
        sites_held_out: bool = False,
        hide_small_counts: bool = False,
    ) -> Self:
        rows = np.arange(len(cohort.target)) if rows is None else rows
        target = cohort.target
        if len(rows) < len(target):  # so that these rows' weights are of the cohort's kind
            target = target.for_groups(cohort.patient)
        observed = target.take(rows).observed(cohort.patient[rows])
        if hide_small_counts:
            observed = observed.hiding_small_counts()
        return cls(
            observed,
            {} if cohort.site is None else partition(cohort.site[rows]),
            {column: partition(labels[rows]) for column, labels in cohort.subgroups.items()},
            cohort.schema.site or "site",
            sites_held_out,
            cohort.target.horizons[1:],
            {
                name: score.complete[rows]
                for name, score in cohort.scores.items()
                if score.complete is not None and not score.complete[rows].all()
            },
            partial(_recorded, cohort, rows),
        )

    def at(self, horizon: float) -> Self:
        """The same rows at another horizon. Raises `NotEstimable` if follow-up is too short."""
        return replace(self, observed=self.observed.at(horizon))

    @cached_property
    def by_site(self) -> BySite:
        return BySite.of(self.observed, self.sites.values())

    @cached_property
    def rarer_outcome_by_site(self) -> float:
        """The mean number of a site's patients who have its rarer outcome."""
        sites = (self.observed.take(rows) for rows in self.sites.values())
        return float(np.mean([each.minority_class_size for each in sites]))


def _recorded(cohort: Cohort, rows: Ints, names: Sequence[str]) -> Bools | None:
    predictors = [each.name for each in cohort.schema.predictors]
    known = np.ones(len(cohort.target), bool)
    for name in names:
        score = cohort.scores.get(name)
        known &= ~np.isnan(score.values if score else cohort.values[:, predictors.index(name)])
        if score and score.complete is not None:
            known &= score.complete
    return None if known[rows].all() else known[rows]


@final
@dataclass(frozen=True)
class HeldOut:
    """One fit's predictions for rows that it was not trained on."""

    summary: Summary
    unfamiliar: Bools
    referred: Bools
    referral: Referral
    variance_cuts: Floats | None = None  # its training rows' total variance, at `PERCENTILES`
    other_risks: tuple[Floats, ...] = ()  # by each horizon after the first
    blind_risk: Floats | None = None  # with blanks imputed, if the fit learned from any
    reads_not_measured: bool = False  # whether the fit gives "not measured" a meaning


@final
@dataclass(frozen=True)
class Repeat:
    """One model's prediction for each tested row, from one pass over the folds."""

    forecast: Forecast
    fold: Ints | None = None  # each row's, from 0; None without cross-validation
    fits: Sequence[HeldOut] = ()  # by fold; none for risks that were predicted elsewhere
    other_risks: Sequence[Floats] = ()

    @classmethod
    def joined(
        cls, fits: Sequence[HeldOut], fold: Ints | None, observed: Observed, threshold: float
    ) -> Self:
        """Pool the folds. Each row is classified at its own fit's threshold.

        `threshold` only sets the weight of a false positive in net benefit.
        """
        risk = in_file_order([fit.summary.risk for fit in fits], fold)
        row_thresholds = (
            None if fold is None else np.array([f.summary.threshold for f in fits])[fold]
        )
        by_horizon = zip(*(fit.other_risks for fit in fits), strict=True)
        others = [in_file_order(each, fold) for each in by_horizon]
        return cls(Forecast(observed, risk, threshold, row_thresholds), fold, fits, others)

    def by_row(self, part: Callable[[HeldOut], NDArray[Any]]) -> NDArray[Any]:
        return in_file_order([part(fit) for fit in self.fits], self.fold)


def in_file_order(by_fold: Sequence[NDArray[Any]], fold: Ints | None) -> NDArray[Any]:
    joined = np.concatenate(by_fold)
    return joined if fold is None else joined[np.argsort(np.argsort(fold, kind="stable"))]


def predictions_table(
    cohort: Cohort, models: Mapping[str, Sequence[Repeat]], rows: Ints | None = None
) -> pd.DataFrame:
    """Build predictions.csv. A user's column gets a prefix if its name is taken."""
    repeats = next(iter(models.values()), ())
    tested = np.arange(len(cohort.target)) if rows is None else rows
    rows = np.tile(tested, len(repeats) or 1)
    table = pd.DataFrame({"row": cohort.row[rows]})
    if folds := [repeat.fold + 1 for repeat in repeats if repeat.fold is not None]:
        table["repeat"] = np.repeat(np.arange(len(repeats)) + 1, len(tested))
        table["fold"] = np.concatenate(folds)
    target = cohort.target
    for heading, recorded in target.columns.items():
        table[heading] = recorded[rows]
    if target.sampling:
        table["weight"] = target.sampling.weight[rows]
    for key, each in models.items():
        risk = np.concatenate([repeat.forecast.risk for repeat in each])
        table[f"risk:{key}" if key in table else key] = risk
        for place, horizon in enumerate(target.horizons[1:] if each[0].other_risks else ()):
            risks = [repeat.other_risks[place] for repeat in each]
            table[f"{key}_by_{horizon:.10g}"] = np.concatenate(risks)
    if cohort.ids is not None:
        name = cohort.schema.id
        table.insert(1, f"id:{name}" if name in table else name, cohort.ids[rows])
    return table
