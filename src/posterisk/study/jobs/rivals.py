"""What a planned question sets beside a model: itself without the added columns, or a score."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from posterisk.cohort.cohort import Score
from posterisk.cohort.schema import Predictor
from posterisk.evidence.contrasts import Question
from posterisk.models.keys import BASE, GIVEN, Key
from posterisk.models.training import Training
from posterisk.stats import auc
from posterisk.stats.inputs import log_odds
from posterisk.study.planning.plan import Plan

# Nearly no shrinkage: one coefficient needs none, and the score should not be held back.
_PENALTY = 0.01
# Grades and flags fit between 0 and 1 too, but are no probabilities.
_FEWEST_PROBABILITIES = 10


def questions_of(plan: Plan, focus: str) -> Iterator[Question]:
    for key in plan.keys if plan.added else ():
        yield Question("added", plan.added, str(key), str(key._replace(tag=BASE)))
    for name in plan.compare:
        yield Question("score", (name,), focus, str(Key(GIVEN, tag=name)))


def rival_keys(plan: Plan) -> list[Key]:
    return [Key.parse(each.rival) for each in questions_of(plan, "")]


def base_columns(predictors: Sequence[Predictor], plan: Plan) -> list[int]:
    return [at for at, each in enumerate(predictors) if each.name not in plan.added]


def without_added(everyone: Training, plan: Plan) -> Training:
    return everyone.keeping(base_columns(everyone.predictors, plan))


def as_predictor(
    everyone: Training, plan: Plan, scores: Mapping[str, Score], name: str
) -> tuple[Training, Key, Plan]:
    """The rows, model and plan that recalibrate a score: a line for a risk, else a spline."""
    values, model = scores[name].values, "spline"
    known = np.unique(values[~np.isnan(values)])
    if known[0] >= 0 and known[-1] <= 1 and len(known) >= _FEWEST_PROBABILITIES:
        # A risk that was rounded to 0 or 1 is put half way to its neighbour.
        inner = known[(known > 0) & (known < 1)]
        values = log_odds(values.clip(inner[0] / 2, (1 + inner[-1]) / 2))
        model = "cox" if plan.time else "logistic"
    rows = replace(
        everyone,
        predictors=(Predictor(name=name, kind="number"),),
        values=values[:, None],
        directions={},
        level_order={},
    )
    plain: dict[str, object] = {
        "screen": None,
        "grid": {},
        "short": None,
        "recalibrate_unweighted": False,
    }
    plain |= {
        "blanks": "unknown",
        "settings": {m: {"penalty": _PENALTY} for m in ("cox", "logistic")},
    }
    return rows, Key(model), plan.model_copy(update=plain)


def in_its_own_order(training: Training) -> Training:
    """A score must keep its ranking, in whichever direction the training rows show."""
    score, observed = training.values[:, 0], training.target.observed(training.unit)
    rises = auc(observed, np.nan_to_num(score, nan=np.nanmedian(score))) >= 0.5
    return replace(training, directions={training.predictors[0].name: 1 if rises else -1})
