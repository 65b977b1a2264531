"""A fit in the form that is kept between runs: its model, without its training rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Annotated, Any, Self, final

from pydantic import Field

from posterisk.core.findings import Finding
from posterisk.core.records import Floats
from posterisk.models.diagnostics import Diagnostics
from posterisk.models.keys import Key
from posterisk.models.updating.recalibration import Isotonic, LogOddsLine, RiskMap, mapped
from posterisk.scoring.graph.posterior import ByHorizon, FrozenPosterior, Posterior
from posterisk.scoring.missing.joint import Joint
from posterisk.scoring.missing.unknown import Blanks, Filled
from posterisk.scoring.summary import summarise
from posterisk.study.jobs.development import Developed, ScreenedFit
from posterisk.study.jobs.results import Choices, Timing
from posterisk.study.planning.plan import Plan, Setting
from posterisk.study.running.digests import digest


class RiskNotRecorded(LookupError):
    """Raised when cached risks are asked for rows that were never scored."""


@final
@dataclass(frozen=True)
class RecordedRisks:
    """Cached in place of a model whose support vectors or splits would hold patients' values.

    Risks are recorded while the model is in memory, and looked up afterwards.
    """

    risks: dict[str, Floats]  # by the digest of the coded matrix that was scored
    model: Annotated[Any, Field(exclude=True)] = None

    def risk_draws(self, values: Floats) -> Floats:
        name = digest(values)
        if name not in self.risks:
            if self.model is None:
                raise RiskNotRecorded
            self.risks[name] = self.model.risk_draws(values)
        return self.risks[name]


KeptPosterior = FrozenPosterior | RecordedRisks | ByHorizon[RecordedRisks]


def _kept_posterior(posterior: Posterior) -> KeptPosterior:
    """Keep a frozen posterior, which holds no patient. For any other, keep only its risks."""
    if isinstance(posterior, ByHorizon):
        by_horizon = {at: RecordedRisks({}, each) for at, each in posterior.posteriors.items()}
        return ByHorizon(by_horizon, posterior.horizon)
    return posterior if isinstance(posterior, FrozenPosterior) else RecordedRisks({}, posterior)


@final
@dataclass(frozen=True)
class KeptModel:
    columns: tuple[int, ...]  # of the cohort's coded matrix
    posterior: KeptPosterior
    joint: Joint | None = None  # if there are blanks to fill

    @classmethod
    def of(cls, fitted: ScreenedFit, *, with_joint: bool = False) -> Self:
        joint = fitted.joint if with_joint else None
        return cls(fitted.columns, _kept_posterior(fitted.fit.posterior), joint)

    def inputs(self, values: Floats) -> Floats:
        return values if values.shape[1] == len(self.columns) else values[:, list(self.columns)]

    def mapped(self, maps: tuple[RiskMap, ...]) -> Posterior:
        """The posterior, with its risks put through each map in turn."""
        posterior: Posterior = self.posterior
        return reduce(mapped, maps, posterior)

    def filled(
        self, maps: tuple[RiskMap, ...], blanks: Blanks, unrecorded: Sequence[int] = ()
    ) -> Posterior:
        """As `mapped`, and able to fill unknown values. `unrecorded` are the cohort's columns."""
        posterior = self.mapped(maps)
        own = [at for at, column in enumerate(self.columns) if column in unrecorded]
        return Filled.of(posterior, self.joint, blanks, own) if self.joint else posterior

    def risk(self, values: Floats, maps: tuple[RiskMap, ...], blanks: Blanks) -> Floats:
        """The mean risk for rows that have all the cohort's columns."""
        return summarise(self.filled(maps, blanks), self.inputs(values), threshold=0.5).risk.copy()


@final
@dataclass(frozen=True)
class KeptFit:
    """One model and condition. Nothing here depends on the plan's threshold, focus or words."""

    model: KeptModel
    maps: dict[str, tuple[RiskMap, ...]]  # by key
    choices: Choices  # with the thresholds that the training rows gave
    findings: tuple[Finding, ...]
    tuned: Mapping[str, Setting]
    inner: tuple[KeptModel, ...]  # the inner folds' fits, if its projections need them
    diagnostics: Diagnostics = field(default_factory=Diagnostics)
    timing: Timing | None = None
    variance_cuts: dict[str, Floats] = field(default_factory=dict)  # by key

    @classmethod
    def of(cls, developed: Developed, key: Key, plan: Plan, *, with_joint: bool) -> Self:
        source, fitted, outputs = developed.source, developed.fitted, developed.outputs
        screened = tuple(predictor.name for predictor in source.fitted.training.predictors)
        choices = Choices(
            settings={**source.tuned, **fitted.fit.chosen},
            predictors=None if plan.screen is None else screened,
            thresholds={str(name): output.threshold for name, output in outputs.items()},
            recalibration={
                str(name): (output.maps[0].intercept, output.maps[0].slope)
                for name, output in outputs.items()
                if name.recalibration and isinstance(output.maps[0], LogOddsLine)
            },
            mixing=fitted.fit.mixing,
        )
        inner = source.inner if plan.projections_of(key) else ()
        return cls(
            KeptModel.of(fitted, with_joint=with_joint),
            {str(name): output.maps for name, output in outputs.items()},
            choices,
            fitted.fit.findings,
            source.tuned,
            tuple(KeptModel.of(each) for each, _ in inner),
        )

    @property
    def holds_risks(self) -> bool:
        """Whether the fit holds patients' risks, either recorded or as isotonic knots."""
        has_knots = any(isinstance(each, Isotonic) for maps in self.maps.values() for each in maps)
        return has_knots or not isinstance(self.model.posterior, FrozenPosterior)

    def with_diagnostics(self, diagnostics: Diagnostics, findings: tuple[Finding, ...]) -> Self:
        return replace(self, diagnostics=diagnostics, findings=(*self.findings, *findings))
