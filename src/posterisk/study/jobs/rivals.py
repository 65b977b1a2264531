"""The base models, which lack the added columns."""

from collections.abc import Sequence

from posterisk.cohort.schema import Predictor
from posterisk.evidence.contrasts import Question
from posterisk.models.keys import BASE, Key
from posterisk.models.training import Training
from posterisk.study.planning.plan import Plan


def base_keys(plan: Plan) -> list[Key]:
    return [key._replace(tag=BASE) for key in plan.keys if plan.added]


def added_questions(plan: Plan) -> list[Question]:
    return [Question("added", plan.added, str(key.untagged), str(key)) for key in base_keys(plan)]


def base_columns(predictors: Sequence[Predictor], plan: Plan) -> list[int]:
    return [at for at, each in enumerate(predictors) if each.name not in plan.added]


def without_added(everyone: Training, plan: Plan) -> Training:
    return everyone.keeping(base_columns(everyone.predictors, plan))
