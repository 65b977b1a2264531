"""A cohort described before any model: Table 1, odds ratios and the sample size it needs."""

import numpy as np

from posterisk import stats
from posterisk.cohort.cohort import Cohort
from posterisk.cohort.schema import UNSEEN, Predictor
from posterisk.core.records import Bools, Floats, Ints
from posterisk.evidence.cohort_records import (
    Association,
    Characteristic,
    CohortSummary,
    Column,
    Count,
    SampleSize,
    Spread,
)
from posterisk.evidence.odds_ratios import odds_ratios

# The quartiles of fewer values are the patients' own values.
_FEWEST_TO_SUMMARISE = 5
UNSEEN_LABEL = "(not seen in development)"


def describe_cohort(cohort: Cohort, *, seed: int = 0) -> CohortSummary:
    y, predictors = cohort.target.event == 1, cohort.schema.predictors
    rng = np.random.default_rng(seed)
    estimable = bool(predictors) and 0 < y.sum() < len(y)
    return CohortSummary(
        rows=len(y),
        events=int(y.sum()),
        predictors=len(predictors),
        patients=len(np.unique(cohort.patient)),
        table=tuple(
            _characteristic(predictor, np.ascontiguousarray(x), y, cohort.patient, rng)
            for predictor, x in zip(predictors, cohort.values.T, strict=True)
        ),
        odds_ratios=odds_ratios(cohort) if estimable else None,
        sample_size=_sample_size(cohort.schema.parameters, float(y.mean())) if estimable else None,
    )


def _characteristic(
    predictor: Predictor, x: Floats, y: Bools, patient: Ints, rng: np.random.Generator
) -> Characteristic:
    levels: dict[float, str] = dict(enumerate(predictor.levels))
    if predictor.kind == "category" and np.any(x == UNSEEN):
        levels[UNSEEN] = UNSEEN_LABEL
    if predictor.kind == "number":
        # Counts say more about two values than quartiles do, and a mean would give them away.
        known = x[~np.isnan(x)]
        values = set(np.unique(known)[:3].tolist())
        if values <= {0, 1}:
            levels = {0: "0", 1: "1"}
        elif len(values) == 2 and len(known) >= _FEWEST_TO_SUMMARISE:
            levels = {code: f"{code:.15g}" for code in sorted(values)}
    return Characteristic(
        name=predictor.name,
        label=predictor.label,
        kind="category" if levels else "number",
        overall=_column(x, levels),
        events=_column(x[y], levels),
        non_events=_column(x[~y], levels),
        association=_association(x, y, patient, rng if levels else None),
    )


def _count(rows: int, among: int) -> Count:
    return Count(rows=rows, share=rows / among if among else None)


def _column(x: Floats, levels: dict[float, str]) -> Column:
    known = x[~np.isnan(x)]
    missing = _count(len(x) - len(known), len(x))
    if levels or len(known) < _FEWEST_TO_SUMMARISE:
        counts = {name: int(np.sum(known == code)) for code, name in levels.items()}
        return Column(
            missing=missing, levels={name: _count(n, len(known)) for name, n in counts.items()}
        )
    q1, median, q3 = np.quantile(known, [0.25, 0.5, 0.75])
    spread = Spread(mean=known.mean(), sd=known.std(ddof=1), q1=q1, median=median, q3=q3)
    return Column(missing=missing, spread=spread)


def _association(
    x: Floats, y: Bools, patient: Ints, rng: np.random.Generator | None
) -> Association:
    """The chi-square test when there is a generator for its simulation, else the rank-sum test."""
    try:
        if rng is None:
            ranks = stats.wilcoxon(y, x, patient=patient)
            return Association(test="wilcoxon", statistic=ranks.statistic, p=ranks.p)
        table = stats.chi_square(y, x, patient=patient, rng=rng)
    except stats.NotEstimable as error:
        return Association(test="wilcoxon" if rng is None else "chi-square", reason=str(error))
    return Association(
        test="chi-square",
        statistic=table.statistic,
        p=table.p,
        p_monte_carlo=table.p_monte_carlo,
        cramers_v=table.cramers_v,
    )


def _sample_size(parameters: int, event_rate: float) -> SampleSize:
    size = stats.development_size(parameters, event_rate)
    return SampleSize(
        parameters=parameters,
        event_rate=event_rate,
        cox_snell_r2=size.cox_snell_r2,
        for_shrinkage=size.for_shrinkage,
        for_optimism=size.for_optimism,
        for_overall_risk=size.for_overall_risk,
        development=size.patients,
        validation=stats.validation_size(event_rate),
    )
