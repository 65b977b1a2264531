"""A job is a fit, which is kept between runs, and then its evaluation."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar, final

import numpy as np

from posterisk.cohort.schema import Schema
from posterisk.core.findings import Finding, Status
from posterisk.core.records import Floats
from posterisk.models.diagnostics import Diagnostics
from posterisk.models.keys import Key
from posterisk.models.training import Training
from posterisk.study.jobs.development import Developed, ScreenedFit, Source, develop, restore
from posterisk.study.jobs.kept_fits import KeptFit
from posterisk.study.planning.plan import Plan
from posterisk.study.planning.splits import Folds, stream
from posterisk.study.running.memory import stop_if_exhausted

Kept = TypeVar("Kept")
Result = TypeVar("Result")


@final
@dataclass(frozen=True)
class StudyData:
    """All that a worker is sent. It holds the patients' values, but not their ids."""

    everyone: Training
    schema: Schema
    plan: Plan
    folds: Folds


@dataclass(frozen=True)
class Job(ABC, Generic[Kept, Result]):
    """One unit of work. Both `fit` and `evaluate` are pure functions of the study's data."""

    key: Key
    kept_as: ClassVar[type]  # the type of its fit

    @property
    @abstractmethod
    def needs(self) -> "ModelJob[Any] | None":
        """The job whose fit this one starts from."""

    @abstractmethod
    def fit(self, data: StudyData, needed: "Dependency | None") -> Kept:
        """The slow step. It may depend only on what `fit_names` puts in its name."""

    @abstractmethod
    def evaluate(self, fit: Kept, data: StudyData) -> Result:
        """The quick step, which every run repeats."""


AnyJob = Job[Any, Any]


@final
class Setup(NamedTuple):
    """The arguments of `develop`, and the rows to predict."""

    training: Training
    key: Key
    plan: Plan
    rng: np.random.Generator
    values: Floats


@dataclass(frozen=True)
class ModelJob(Job[KeptFit, Result]):
    """Runs the modelling procedure on some rows.

    A projection, such as the short model, needs its reference model fitted on the same rows.
    """

    kept_as = KeptFit

    @abstractmethod
    def setup(self, data: StudyData) -> Setup: ...

    @property
    def needs(self) -> "ModelJob[Result] | None":
        reference = self.key.reference
        return None if reference == self.key else replace(self, key=reference.raw)

    def fit(self, data: StudyData, needed: "Dependency | None") -> KeptFit:
        setup, source = self.setup(data), needed.source if needed else None
        training, key, plan, rng, _ = setup
        return self.keep(develop(training, key, plan, rng, source), setup)

    def keep(self, developed: Developed, setup: Setup) -> KeptFit:
        has_blanks = developed.fitted.has_blanks(developed.fitted.inputs(setup.values))
        return KeptFit.of(developed, setup.key, setup.plan, with_joint=has_blanks)


@final
@dataclass(frozen=True)
class Dependency:
    """A finished fit, as the jobs that need it are given it."""

    job: ModelJob[Any]
    fit: KeptFit
    data: StudyData

    @cached_property
    def source(self) -> Source:
        """The fit with its training rows. It is cached, so that projections share one search."""
        training, key, plan, rng, _ = self.job.setup(self.data)
        models = [(each.columns, each.posterior) for each in (self.fit.model, *self.fit.inner)]
        return restore(training, key, plan, rng, self.fit.tuned, models)


def diagnose(fitted: ScreenedFit, plan: Plan) -> tuple[Diagnostics, tuple[Finding, ...]]:
    rng = stream(plan.seed, "diagnostics")
    try:
        return fitted.estimator.diagnose(fitted.fit, fitted.imputed, rng), ()
    except (ArithmeticError, ValueError) as error:
        return Diagnostics(), (failure_finding("diagnostics", error),)


def failure_finding(what: str, error: Exception) -> Finding:
    """Report that diagnostics or explanations failed. The fitted model is still usable."""
    stop_if_exhausted(error)
    message = f"The {what} could not be made: {error}"
    return Finding(code=f"no-{what}", status=Status.NOT_ASSESSED, message=message)
