"""The short model at each size, which shows what more or fewer predictors would give."""

from dataclasses import dataclass
from typing import final

import numpy as np

from posterisk.models.keys import Key
from posterisk.models.updating.recalibration import RiskMap, to_population
from posterisk.study.jobs.base import Dependency, Job, StudyData
from posterisk.study.jobs.development import projected
from posterisk.study.jobs.folds import FoldJob
from posterisk.study.jobs.kept_fits import KeptModel
from posterisk.study.jobs.results import SizePath
from posterisk.study.planning.plan import Plan
from posterisk.study.planning.splits import Folds, Split

SHORT = Key("short")
# The search goes on past the size asked for, to show what more predictors would gain.
_FEWEST_SIZES, _FURTHER_SIZES = 12, 4


@final
@dataclass(frozen=True)
class Submodels:
    order: tuple[str, ...]  # in which the search took the predictors
    models: tuple[tuple[KeptModel, tuple[RiskMap, ...]], ...]  # from one predictor up


@final
@dataclass(frozen=True)
class SizePathJob(Job[Submodels, SizePath]):
    """Projects one fold's fit to each size, as a study that asked for that size would."""

    split: Split
    kept_as = Submodels

    @property
    def needs(self) -> FoldJob:
        return FoldJob(self.key.reference, self.split)

    def fit(self, data: StudyData, needed: Dependency | None) -> Submodels:
        assert needed is not None
        assert data.plan.short is not None
        full, values = needed.source.fitted, data.everyone.values[data.folds.held_out(self.split)]
        terms = full.search.of_size(max(_FEWEST_SIZES, data.plan.short + _FURTHER_SIZES)).terms
        models = []
        for size in range(1, len(terms) + 1):
            own = projected(full, self.key.model, size)
            model = KeptModel.of(own, with_joint=own.has_blanks(own.inputs(values)))
            correction = to_population(own.imputed, own.fit.posterior)
            models.append((model, (correction,) if correction else ()))
        order = tuple(full.training.predictors[term.predictor].name for term in terms)
        return Submodels(order, tuple(models))

    def evaluate(self, fit: Submodels, data: StudyData) -> SizePath:
        values = data.everyone.values[data.folds.held_out(self.split)]
        risks = [model.risk(values, maps, data.plan.how_blanks) for model, maps in fit.models]
        return SizePath(fit.order, np.array(risks))


def size_path_jobs(plan: Plan, folds: Folds) -> list[SizePathJob]:
    return [SizePathJob(SHORT, split) for split in folds.splits] if plan.short else []
