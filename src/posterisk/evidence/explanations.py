"""The saved model's Shapley values over a sample of its cohort, as aggregates."""

from collections.abc import Mapping
from typing import final

import numpy as np

from posterisk.cohort.arms import under_control
from posterisk.cohort.schema import Predictor
from posterisk.core.counts import Shown
from posterisk.core.estimates import Interval
from posterisk.core.records import Floats, Ints, Record
from posterisk.evidence.tallies import Binned, binned, edges_to
from posterisk.evidence.uncertainty import map_axes
from posterisk.scoring.explaining.explanation import Explanation
from posterisk.scoring.graph.layers import Elementwise
from posterisk.scoring.model import RiskModel
from posterisk.scoring.summary import limits, summarise, why_no_limits
from posterisk.scoring.wording import sentence

MOST_PATIENTS = 500
_FEWEST_PATIENTS = 50
# In multiplications; about ten seconds of one core. A clock would make results unrepeatable.
_WORK_ALLOWED = 1.5e11
_WORK_PER_UNIT = 40
_WORK_PER_HAZARD = 200
_FIFTHS = ("lowest", "low", "middle", "high", "highest")


@final
class ShapleyImportance(Record):
    """One predictor's mean absolute Shapley value, and the distribution behind it."""

    predictor: str
    label: str
    mean_absolute: Interval  # over patients, in each draw; then the draws' mean and limits
    groups: tuple[str, ...]  # of the predictor's values: fifths from low to high, or levels
    ordered: bool  # whether the groups, but for a last "missing", run from low to high
    beeswarm: Binned  # x is the Shapley value, on edges that all predictors share


@final
class Contribution(Record):
    label: str
    value: str
    shapley: Interval


@final
class Example(Record):
    """A made-up patient's waterfall, from the baseline to the risk; the largest step first."""

    risk: Interval
    threshold: float
    contributions: tuple[Contribution, ...]
    sentence: str


@final
class Explanations(Record):
    """Shapley values of the saved model, on the risk scale, for a sample of its own cohort."""

    key: str
    patients: Shown
    baseline: float
    exact: bool
    sampling_error: float  # the root mean square standard error of one value; zero when exact
    importance: tuple[ShapleyImportance, ...]  # the most important first
    map: Binned | None  # risk against SD; a cell's group is its patients' leading predictor's label
    example: Example


def _patients_to_explain(model: RiskModel) -> int:
    """How many patients can be explained within `_WORK_ALLOWED`."""
    per_row = _WORK_PER_HAZARD * model.posterior.head.hazards + sum(
        layer.weight.size + _WORK_PER_UNIT * layer.bias.size
        for block in model.posterior.blocks
        for layer in block.layers
        if not isinstance(layer, Elementwise)
    )
    patients = _WORK_ALLOWED / (per_row * model.explainer.evaluations)
    return int(np.clip(patients // 10 * 10, _FEWEST_PATIENTS, MOST_PATIENTS))


def _shown(predictor: Predictor, value: float) -> str:
    if np.isnan(value):
        return "missing"
    return predictor.levels[int(value)] if predictor.kind == "category" else f"{value:g}"


def _in_full(predictor: Predictor, value: float) -> str:
    """Format a value as its level's name, or as a number with its unit."""
    shown, words = _shown(predictor, value), predictor.words
    if shown in words.levels or np.isnan(value) or predictor.kind == "category":
        return words.name_of(shown)
    return f"{shown} {words.unit or ''}".strip()


def _groups(predictor: Predictor, x: Floats) -> tuple[tuple[str, ...], list[str]]:
    """The names of the groups in order, and each patient's group."""
    missing = ("missing",) if np.isnan(x).any() else ()
    if predictor.kind == "category":
        names = tuple(dict.fromkeys((*predictor.levels, *missing)))
        return names, [_shown(predictor, value) for value in x]
    observed = np.sort(x[~np.isnan(x)])
    # From the lowest value's mid-rank to the highest's, so that 0/1 is "lowest" and "highest".
    ranks = np.searchsorted(observed, x, "left") + np.searchsorted(observed, x, "right")
    known = ranks[~np.isnan(x)]
    fifth = np.interp(ranks, (known.min(), known.max() + 1e-9), (0, 4.999)) if known.size else ranks
    named = ["missing" if np.isnan(v) else _FIFTHS[int(f)] for v, f in zip(x, fifth, strict=True)]
    return (*_FIFTHS, *missing), named


def _credible_interval(draws: Floats) -> Interval:
    if reason := why_no_limits(len(draws)):
        return Interval(estimate=draws.mean(), reason=reason)
    low, high = limits(draws)
    return Interval(estimate=draws.mean(), low=low, high=high)


def _largest_first(model: RiskModel, sizes: Floats) -> list[int]:
    """Without a randomised treatment, which is no reason for the risk under control."""
    order = np.argsort(-sizes, kind="stable").tolist()
    return [index for index in order if model.schema.predictors[index].control is None]


def _importance(
    model: RiskModel, values: Floats, explained: Explanation
) -> list[ShapleyImportance]:
    reach = edges_to(np.abs(explained.values).max(), 1)[-1]
    # Finer near zero, where nearly every value lies when the outcome is rare.
    even = np.linspace(-1, 1, 62)
    edges = reach * even * np.abs(even)
    ranked = []
    for index in _largest_first(model, explained.mean_absolute.mean(axis=0)):
        predictor = model.schema.predictors[index]
        names, groups = _groups(predictor, values[:, index])
        ranked.append(
            ShapleyImportance(
                predictor=predictor.name,
                label=predictor.label or predictor.name,
                mean_absolute=_credible_interval(explained.mean_absolute[:, index]),
                groups=names,
                ordered=predictor.kind == "number",
                beeswarm=binned((explained.values[:, index], edges), groups=groups),
            )
        )
    return ranked


def _example(model: RiskModel) -> Example:
    """Explain the background patient whose risk is well above the baseline, but not near 1."""
    labels = [predictor.label or predictor.name for predictor in model.schema.predictors]
    background = model.explainer.background
    risk = model.posterior.risk_draws(background).mean(axis=0)
    values = background[[((risk - risk.mean()) * (1 - risk)).argmax()]]
    explained = model.explainer.explain(model.posterior, values)
    shapley, low, high = explained.values[0], explained.low, explained.high
    pairs = zip(labels, model.schema.predictors, values[0], strict=True)
    named = [f"{label} = {_in_full(predictor, x)}" for label, predictor, x in pairs]
    return Example(
        risk=_credible_interval(model.posterior.risk_draws(values)[:, 0]),
        threshold=model.threshold,
        contributions=tuple(
            Contribution(
                label=labels[index],
                value=_in_full(model.schema.predictors[index], values[0, index]),
                shapley=Interval(
                    estimate=shapley[index],
                    low=None if low is None else low[0, index],
                    high=None if high is None else high[0, index],
                    reason=why_no_limits(model.posterior.draws),
                ),
            )
            for index in _largest_first(model, np.abs(shapley))
        ),
        sentence=sentence(summarise(model.posterior, values, model.threshold), 0, shapley, named),
    )


def _weight_cap(weight: Floats) -> float:
    """The cap on sampling weights. Without it, one outlier would leave too few rows to explain."""
    return float(np.quantile(weight[weight > 0], 0.98))


def explain_cohort(
    model: RiskModel,
    values: Floats,
    patient: Ints,
    rng: np.random.Generator,
    weight: Floats | None = None,
) -> Explanations:
    """Explain one row each of a random sample of patients, fewer for a costly model."""
    shuffled = rng.permutation(len(values))
    one_each = shuffled[np.unique(patient[shuffled], return_index=True)[1]]
    chosen = rng.permutation(one_each)[: _patients_to_explain(model)]
    if weight is not None and np.ptp(weight):
        # Sample in proportion to weight, without replacement: a repeated patient would be counted
        # twice.
        kept = one_each[rng.random(len(one_each)) * _weight_cap(weight) < weight[one_each]]
        chosen = rng.permutation(kept)[: len(chosen)]
    values = under_control(model.schema.predictors, values[chosen])
    # Single precision errs by under a millionth, far less than the sampling of patients does.
    explained = model.explainer.explain(model.posterior, values, np.float32)
    summary = summarise(model.posterior, values, model.threshold)
    names = [predictor.name for predictor in model.schema.predictors]
    leading = [names[index] for index in np.abs(explained.values).argmax(axis=1)]
    spread = summary.draws > 1
    return Explanations(
        key=model.key,
        patients=len(values),
        baseline=explained.baseline[0],
        exact=model.explainer.orders is None,
        sampling_error=np.sqrt(np.mean(explained.error**2)),
        importance=tuple(_importance(model, values, explained)),
        map=binned(*map_axes(summary.risk, summary.sd), groups=leading) if spread else None,
        example=_example(model),
    )


def relabelled(found: Explanations, model: RiskModel) -> Explanations:
    """Apply the labels and level names that the model was given after it was explained."""
    predictors = {predictor.name: predictor for predictor in model.schema.predictors}

    def renamed(grid: Binned, names: Mapping[str, str]) -> Binned:
        cells = (
            c.model_copy(update={"group": names.get(c.group or "", c.group)}) for c in grid.cells
        )
        return grid.model_copy(update={"cells": tuple(cells)})

    def importance(each: ShapleyImportance) -> ShapleyImportance:
        names = {} if each.ordered else predictors[each.predictor].words.levels
        groups = tuple(names.get(group, group) for group in each.groups)
        words = {"label": labels[each.predictor], "groups": groups}
        return each.model_copy(update=words | {"beeswarm": renamed(each.beeswarm, names)})

    labels = {name: predictor.label or name for name, predictor in predictors.items()}
    return found.model_copy(
        update={
            "importance": tuple(map(importance, found.importance)),
            "map": found.map and renamed(found.map, labels),
            "example": _example(model),
        }
    )
