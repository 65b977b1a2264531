"""Two rivals of a model of visits: one that is never updated, and one that also has the history."""

from dataclasses import replace

import numpy as np
import pandas as pd

from posterisk.cohort.cohort import Cohort
from posterisk.cohort.schema import Predictor, Schema
from posterisk.cohort.visits import Visits
from posterisk.core.records import Floats
from posterisk.models.keys import FIRST, HISTORY, Key
from posterisk.models.training import Training
from posterisk.study.planning.plan import Plan


def visit_keys(cohort: Cohort, plan: Plan) -> list[Key]:
    """Of the main model, or of the model that it is a projection of."""
    if cohort.visits is None:
        return []
    changing = _changing(cohort.values, cohort.visits, cohort.schema)
    markers = [at for at in changing if cohort.schema.predictors[at].kind == "number"]
    main, tags = plan.focus_candidates[0].reference.raw, {FIRST: changing, HISTORY: markers}
    return [main._replace(tag=tag) for tag, used in tags.items() if used]


def never_updated(everyone: Training, schema: Schema) -> Training:
    """Each visit has its patient's first values, and knows how old they are."""
    visits = _visits(everyone)
    values = everyone.values[visits.first]
    values[:, schema.times] = everyone.values[:, schema.times]
    stale = replace(everyone, values=values)
    if any(np.allclose(values[:, at], visits.elapsed) for at in schema.times):
        return stale
    return _with_columns(stale, {"(time since entry)": visits.elapsed})


def with_history(everyone: Training, schema: Schema) -> Training:
    """Each changing measurement also gives its distance from its mean so far."""
    visits, added = _visits(everyone), {}
    for at in _changing(everyone.values, visits, schema):
        x, predictor = everyone.values[:, at], everyone.predictors[at]
        if predictor.kind == "number":
            in_order = pd.Series(x).iloc[np.argsort(visits.start, kind="stable")]
            so_far = in_order.groupby(everyone.patient[in_order.index]).expanding().mean()
            change = x - so_far.droplevel(0).sort_index().to_numpy()
            added[f"({predictor.name}, change)"] = np.nan_to_num(change)
    return _with_columns(everyone, added)


def _visits(everyone: Training) -> Visits:
    """A patient's visits share one end, so the time that is left puts them in order."""
    return Visits(everyone.patient, -everyone.event_times.time)


def _changing(values: Floats, visits: Visits, schema: Schema) -> list[int]:
    return [
        at
        for at, x in enumerate(values.T)
        if at not in schema.times and not np.array_equal(x, x[visits.first], equal_nan=True)
    ]


def _with_columns(everyone: Training, columns: dict[str, Floats]) -> Training:
    added = (Predictor(name=name, kind="number") for name in columns)
    values = np.column_stack([everyone.values, *columns.values()])
    return replace(everyone, predictors=(*everyone.predictors, *added), values=values)
