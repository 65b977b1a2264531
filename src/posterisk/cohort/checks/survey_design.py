"""Predictors that are a survey's weights, strata or sampling units."""

import numpy as np

from posterisk.cohort.cohort import Cohort
from posterisk.cohort.columns.names import (
    names_a_sampling_unit,
    names_a_stratum,
    names_a_survey_weight,
    names_a_weight,
)
from posterisk.core.records import Floats


def survey_design(cohort: Cohort) -> dict[str, str]:
    """Each such predictor, with what it seems to be."""
    found = {}
    for predictor, x in zip(cohort.schema.predictors, cohort.values.T, strict=True):
        names = (predictor.name, predictor.label)
        if names_a_sampling_unit(*names):
            found[predictor.name] = "a sampling unit"
        elif predictor.kind == "number" and (
            names_a_survey_weight(*names) or (names_a_weight(*names) and _weighs_people(x))
        ):
            found[predictor.name] = "a weight"
    # Trials and risk scores have strata too, so these count only beside the rest of a design.
    dropped = (names_a_sampling_unit(n) or names_a_survey_weight(n) for n in cohort.options.drop)
    if found or any(dropped) or cohort.options.design_columns:
        strata = (p.name for p in cohort.schema.predictors if names_a_stratum(p.name, p.label))
        found = found | {name: "a stratum or cluster" for name in strata if name not in found}
    return found


def _weighs_people(x: Floats) -> bool:
    """Scaled to a mean of 1, or larger and more varied than the weights of bodies are."""
    x = x[~np.isnan(x)]
    if not len(x) or x.min() < 0:
        return False
    low, typical, high = np.quantile(x, [0.1, 0.5, 0.9])
    large = typical > (1_000 if (x == x.round()).all() else 100)
    return bool((large and high > 3 * low) or (abs(x.mean() - 1) < 0.01 and 0 < low < high))
