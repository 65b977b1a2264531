"""What another file is compared with: a saved model, or a study's cohort before any is fitted."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import final

import numpy as np

from posterisk.cohort.cohort import Cohort
from posterisk.cohort.schema import Schema
from posterisk.cohort.target import TimeToEvent, sampling_weight
from posterisk.core.records import Floats, Ints
from posterisk.scoring.checks.profile import Profile, profile_of
from posterisk.scoring.missing.unknown import Blanks
from posterisk.scoring.scores import Scorer
from posterisk.stats.survival.follow_up import CENSORED, COMPETING, EVENT

# Rough risks are enough to tell a wrong unit or code, and these keep them quick.
_DRAWS, _ROWS_TO_FIT = 20, 5_000


@final
@dataclass(frozen=True)
class Reference:
    schema: Schema
    profiles: tuple[Profile, ...]  # by predictor
    blanks: Blanks
    # From a coded matrix and a time, to the risks of the event and of any competing one, shaped
    # (cause, row). The time is None for a yes-or-no outcome.
    risks: Callable[[Floats, float | None], Floats]
    equation: Scorer | None = None  # the model, if it was typed and so may be mistyped


def of_model(model: Scorer) -> Reference:
    profiles = tuple(map(model.profile.of_predictor, range(len(model.schema.predictors))))

    def risks(values: Floats, time: float | None) -> Floats:
        posterior = model.posterior.take(slice(_DRAWS))
        posterior = posterior if time is None else posterior.at(time)
        causes = filter(None, (posterior, posterior.competing()))
        filled = _with_typical_values(values, profiles)
        return np.array([each.risk_draws(filled).mean(axis=0) for each in causes])

    return Reference(
        model.schema, profiles, model.blanks, risks, None if model.profile.rows else model
    )


def of_cohort(cohort: Cohort, blanks: Blanks) -> Reference:
    """Its risks are those of a ridge regression for each cause, scaled to the observed ones."""
    pairs = zip(cohort.schema.predictors, cohort.values.T, strict=True)
    profiles, target = tuple(profile_of(*pair) for pair in pairs), cohort.target
    weight, cause = sampling_weight(target), np.asarray(target.columns["outcome"])
    is_known = np.ones(len(target), bool)
    if isinstance(target, TimeToEvent):
        is_early = target.time <= max(target.horizons)
        is_known, cause = ~is_early | (cause != CENSORED), np.where(is_early, cause, CENSORED)

    @cache
    def regression(of: int) -> Callable[[Floats], Floats]:
        from sklearn.linear_model import LogisticRegression

        groups = (is_known & (cause == of), is_known & (cause != of))
        parts = [spaced(np.flatnonzero(rows), _ROWS_TO_FIT) for rows in groups]
        rows = np.concatenate(parts)
        if not all(map(len, parts)):
            return lambda values: np.ones(len(values))
        scale = [weight[g].sum() / weight[p].sum() for g, p in zip(groups, parts, strict=True)]
        share = weight[rows] * np.repeat(scale, list(map(len, parts)))
        share /= share.mean()
        design = _design(cohort.values[rows], profiles)
        fit = LogisticRegression(max_iter=1000).fit(design, cause[rows] == of, share)
        mean = np.average(fit.predict_proba(design)[:, 1], weights=share)
        return lambda values: fit.predict_proba(_design(values, profiles))[:, 1] / mean

    def observed(of: int, time: float | None) -> float:
        if not isinstance(target, TimeToEvent):
            return float(np.average(cause, weights=weight))
        first = np.select(
            [target.cause == of, target.cause == CENSORED], [EVENT, CENSORED], COMPETING
        )
        return replace(target, cause=first).observed(cohort.patient, time).rate

    def risks(values: Floats, time: float | None) -> Floats:
        causes = (EVENT, COMPETING) if target.competes else (EVENT,)
        return np.array([regression(of)(values) * observed(of, time) for of in causes])

    return Reference(cohort.schema, profiles, blanks, risks)


def spaced(rows: Ints, most: int) -> Ints:
    """Evenly spaced rows, so that a check takes no longer in a large file."""
    return rows[:: max(-(-len(rows) // most), 1)]


def _with_typical_values(values: Floats, profiles: tuple[Profile, ...]) -> Floats:
    """With development's median or commonest level in each blank."""
    typical = [
        p.spread.quartiles[1] if p.spread else np.argmax(p.shares) if p.shares else np.nan
        for p in profiles
    ]
    return np.where(np.isnan(values), np.array(typical), values)


def _design(values: Floats, profiles: tuple[Profile, ...]) -> Floats:
    columns = [np.zeros(len(values))]
    for x, profile in zip(_with_typical_values(values, profiles).T, profiles, strict=True):
        if (spread := profile.spread) and spread.sd:
            columns.append((x.clip(spread.floor, spread.ceiling) - spread.mean) / spread.sd)
        columns += [1.0 * (x == level) for level in range(len(profile.shares))]
    return np.column_stack(columns)
