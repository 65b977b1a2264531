"""Everything in results.json, and so every number in the report. Aggregates only."""

import platform
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from typing import Literal, TypeVar, final

from posterisk import __version__
from posterisk.cohort.cohort import Cohort, Excluded
from posterisk.cohort.schema import Outcome
from posterisk.core.findings import Finding, Status
from posterisk.core.records import Record
from posterisk.evidence.cohort_records import CohortSummary
from posterisk.evidence.disclosure import hide_small_counts
from posterisk.evidence.patients_disclosure import hide_small_patient_counts
from posterisk.evidence.patients_records import Explanations, PatientEvidence
from posterisk.evidence.records import Assessed, Comparison, Performance, Rebalancing
from posterisk.evidence.seeds import SeedStability
from posterisk.models.diagnostics import Diagnostics, Mixing
from posterisk.models.keys import Key
from posterisk.study.instability import Instability
from posterisk.study.plan import Plan, Setting

_LIBRARIES = (
    "blackjax",
    "imbalanced-learn",
    "jax",
    "numpy",
    "optax",
    "pandas",
    "scikit-learn",
    "scipy",
    "xgboost",
    "xgboost-cpu",
)


@final
class Provenance(Record):
    source: str | None  # the file's name, without its folder
    data_hash: str
    seed: int
    versions: dict[str, str]


@final
class SplitSize(Record):
    """Repeats and folds count from 1."""

    repeat: int
    fold: int
    site: str | None
    training_rows: int | None
    training_events: int | None
    test_rows: int | None
    test_events: int | None


@final
class Choices(Record):
    """What one fit decided from its training rows."""

    settings: dict[str, Setting]
    predictors: tuple[str, ...] | None  # those that passed screening, if there was any
    thresholds: dict[str, float]  # by key
    recalibration: dict[str, tuple[float, float]]  # intercept and slope, by key
    mixing: Mixing | None


@final
class Timing(Record):
    """CPU seconds in the first fold, without compilation."""

    training: float
    scoring_one_patient: float
    scoring_per_thousand: float


@final
class Fits(Record):
    """One model under one condition."""

    folds: tuple[Choices, ...]  # in the order of `Results.splits`
    final: Choices | None  # on all rows; only the saved model has one
    diagnostics: Diagnostics  # of the final fit if there is one, else of the first fold's
    same_as: str | None  # the key whose fit this one shares
    timing: Timing | None


class Results(Record):
    """Commands with more to say extend this."""

    command: Literal["study", "validate", "evaluate", "replicate"]
    title: str | None = None
    simulated: bool = False
    saved_model: str | None = None
    focus: str  # the key that summaries lead with
    outcome: Outcome
    cohort: CohortSummary
    excluded: Excluded
    assessed: Assessed
    findings: tuple[Finding, ...]  # concerns first
    models: dict[str, Performance]
    failed: dict[str, str] = {}  # why, by key
    comparisons: tuple[Comparison, ...] = ()
    rebalancing: tuple[Rebalancing, ...] = ()
    patients: dict[str, PatientEvidence] = {}
    explanations: Explanations | None = None
    splits: tuple[SplitSize, ...] = ()
    fits: dict[str, Fits] = {}  # by raw key
    seeds: dict[str, SeedStability] = {}
    instability: Instability | None = None
    plan: Plan | None = None  # without the cohort's folder or the test rows
    provenance: Provenance

    def is_main(self, key: str) -> bool:
        """The raw outputs and the focus: what is shown where there is no room for all."""
        return key == self.focus or self.plan is None or not Key.parse(key).recalibration


AnyResults = TypeVar("AnyResults", bound=Results)


def finished(results: AnyResults, *, hide_counts: bool) -> AnyResults:
    """With concerns first, and with counts under five hidden if asked."""
    order = (Status.CONCERN, Status.NOT_ASSESSED, Status.PASS)
    findings = sorted(results.findings, key=lambda finding: order.index(finding.status))
    results = results.model_copy(update={"findings": tuple(findings)})
    return hide_small_patient_counts(hide_small_counts(results)) if hide_counts else results


def provenance_of(cohort: Cohort, source: str | None, seed: int) -> Provenance:
    return Provenance(
        source=source, data_hash=cohort.digest, seed=seed, versions=library_versions()
    )


def library_versions() -> dict[str, str]:
    versions = {"posterisk": __version__, "python": platform.python_version()}
    for name in _LIBRARIES:
        # XGBoost goes by one of two names.
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions
