"""Everything in results.json, and so every number in the report. Aggregates only."""

import platform
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from typing import Annotated, Any, Literal, Self, final

from pydantic import SerializerFunctionWrapHandler, computed_field, model_serializer

from posterisk.cohort.checks.confirmations import settled
from posterisk.cohort.cohort import Cohort, Excluded
from posterisk.cohort.schema import Outcome
from posterisk.cohort.words import ColumnWords
from posterisk.core.counts import Disclosure, Shown
from posterisk.core.finding_catalogue import DO_NOT_ACT
from posterisk.core.findings import NOT_DONE, Finding, Status
from posterisk.core.records import Record
from posterisk.core.version import __version__
from posterisk.evidence.assess import Evidence
from posterisk.evidence.cohort.description import CohortSummary
from posterisk.evidence.disclosure import hide_small_counts
from posterisk.evidence.missing_data import MissingData
from posterisk.evidence.treatment.effects import ArmEffect
from posterisk.evidence.validation.external import External
from posterisk.evidence.validation.update import Update
from posterisk.evidence.verdicts.conclusion import Conclusion, concluded
from posterisk.evidence.verdicts.usefulness import useful
from posterisk.models.keys import Key
from posterisk.scoring.about import StudyConclusion
from posterisk.study.parts import Agreement, Development, Evaluation, Validation
from posterisk.study.planning.plan import Plan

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
    seed: Shown
    versions: dict[str, str]


@final
class Results(Evidence):
    """The evidence that every run has, and the part that this kind of run adds."""

    command: Literal["study", "validate", "evaluate", "replicate"]
    title: str | None = None
    population: str | None = None
    action: str | None = None
    words: Annotated[dict[str, ColumnWords], Disclosure.SHOWN] = {}  # by column
    simulated: bool = False
    small_counts_hidden: bool = False
    saved_model: str | None = None
    outcome: Annotated[Outcome, Disclosure.SHOWN]
    site: str | None = None  # the column
    cohort: CohortSummary
    excluded: Excluded
    missing_data: MissingData | None = None  # none when no predictor has a blank
    treatment: dict[str, ArmEffect] = {}  # in a randomised trial, by each arm but the control
    external: dict[str, External] = {}  # by a file's stem, or "later"
    development: Development | None = None
    validation: Validation | None = None
    evaluation: Evaluation | None = None
    replication: Agreement | None = None
    provenance: Provenance

    @property
    def part(self) -> Development | Validation | Evaluation:
        """The development, validation or evaluation, whichever this run has."""
        part = self.development or self.validation or self.evaluation
        assert part is not None
        return part

    @property
    def update(self) -> Update | None:
        part = self.validation or self.evaluation
        return part.update if part else None

    @model_serializer(mode="wrap")
    def _flattened(self, write: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """In results.json, the fields of the run's part stand at the top level."""
        fields: dict[str, Any] = write(self)
        for name in ("development", "validation", "evaluation"):
            fields |= fields.pop(name, None) or {}
        return fields

    @classmethod
    def of(
        cls, evidence: Evidence, cohort: Cohort, options: Plan, source: str | None, /, **fields: Any
    ) -> Self:
        """Build the results with these `findings` added, and hide small counts if asked."""
        origin = Provenance(
            source=source, data_hash=cohort.digest, seed=options.seed, versions=library_versions()
        )
        common = {
            "title": options.title,
            "population": options.population,
            "action": options.action,
            "words": cohort.words,
            "simulated": options.simulated,
            "small_counts_hidden": options.hide_small_counts,
            "outcome": cohort.schema.outcome,
            "site": cohort.schema.site,
            "excluded": cohort.excluded,
            "provenance": origin,
        }
        fields["findings"] = settled((*fields["findings"], *evidence.findings), cohort)
        results = cls.model_validate(dict(evidence) | common | fields)
        return hide_small_counts(results) if options.hide_small_counts else results

    @computed_field  # type: ignore[prop-decorator]
    @property
    def conclusion(self) -> Conclusion:
        """Computed on access, so that it reflects anything added or hidden later."""
        return concluded(
            self,
            self.part.origin,
            self.external,
            simulated=self.simulated,
            has_visits=self.cohort.rows > self.cohort.patients,
        )

    def conclusion_for(self, key: str) -> StudyConclusion:
        """The report judges its main model, so any other cannot be called fit to use."""
        found = self.conclusion
        if key == self.focus:
            do_not_act = any(step.action == DO_NOT_ACT.words for step in found.steps)
            return StudyConclusion(
                answer=found.answer, tone=found.tone, detail=found.detail, do_not_act=do_not_act
            )
        if self.development:
            answer = "Not shown to be fit to use: the report judged another model."
            judged = f"Of {self.focus}, the report said:"
        else:
            answer = "Not yet fit to use: it has not been tested elsewhere since it was updated."
            judged = "Of the model before its update, the report said:"
        # Whatever makes one model's figures misleading does the same to the others'.
        is_suspect = found.grade == "suspect"
        return StudyConclusion(
            answer=found.answer if is_suspect else answer,
            tone="bad" if is_suspect else "doubt",
            detail=f"{judged} “{found.answer} {found.detail}”",
            do_not_act=useful(key, self.models[key], "patient").finding.status is Status.CONCERN,
        )

    @property
    def not_done(self) -> list[Finding]:
        """The findings on what was asked for by name and not done. They are shown first."""
        return [each for each in self.findings if each.code == NOT_DONE]

    def is_main(self, key: str) -> bool:
        """Whether a model is shown where space is short: the focus and those not recalibrated."""
        if key == self.focus or key in self.rivals:
            return key == self.focus
        return not (self.development and Key.parse(key).recalibration)


def library_versions() -> dict[str, str]:
    versions = {"posterisk": __version__, "python": platform.python_version()}
    for name in _LIBRARIES:
        # XGBoost goes by one of two names.
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions
