"""Everything in results.json, and so every number in the report. Aggregates only."""

import platform
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from typing import Annotated, Any, Literal, Self, final

from pydantic import computed_field

from posterisk.cohort.cohort import Cohort, Excluded
from posterisk.cohort.schema import Outcome
from posterisk.cohort.words import ColumnWords
from posterisk.core.counts import Count, Disclosure, Shown, blurred
from posterisk.core.findings import NOT_DONE, Finding, reconciled
from posterisk.core.records import Record
from posterisk.core.version import __version__
from posterisk.evidence.assess import Evidence
from posterisk.evidence.cohort.description import CohortSummary
from posterisk.evidence.disclosure import hide_small_counts
from posterisk.evidence.explanations import Explanations
from posterisk.evidence.missing_data import MissingData
from posterisk.evidence.shortening import Shortening
from posterisk.evidence.stability import Instability, SeedStability
from posterisk.evidence.validation.external import External
from posterisk.evidence.verdicts.conclusion import Conclusion, Origin, concluded
from posterisk.evidence.written.card import Card
from posterisk.evidence.written.equation import Equation
from posterisk.models.diagnostics import Diagnostics
from posterisk.models.keys import Key
from posterisk.study.jobs.results import Choices, Timing
from posterisk.study.planning.plan import Plan

_ORIGINS: dict[str, Origin] = {"validate": "external", "evaluate": "unknown"}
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
class SplitSize(Record):
    """Repeats and folds count from 1."""

    repeat: Shown
    fold: Shown
    site: str | None
    training_rows: Count
    training_events: Count
    test_rows: Count
    test_events: Count

    def suppressed(self) -> Self:
        """One fold's size can be worked out from the others', so all go."""
        sizes = ("training_rows", "training_events", "test_rows", "test_events")
        return self.model_copy(update=dict.fromkeys(sizes))


@final
class Fits(Record):
    """One model under one condition."""

    folds: tuple[Choices, ...]  # in the order of `Results.splits`
    final: Choices | None  # on all rows; only the saved model has one
    diagnostics: Diagnostics  # of the final fit if there is one, else of the first fold's
    same_as: str | None  # the key whose fit this one shares
    timing: Timing | None

    def suppressed(self) -> Self:
        if all(fold.thresholds == self.folds[0].thresholds for fold in self.folds):
            return self
        folds = tuple(
            f.model_copy(update={"thresholds": {k: blurred(t) for k, t in f.thresholds.items()}})
            for f in self.folds
        )
        return self.model_copy(update={"folds": folds})


class Results(Evidence):
    """Commands with more to say extend this."""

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
    # The net benefit that the saved model loses to a finite cohort (EVPI).
    perfect_information: float | None = None
    explanations: Explanations | None = None
    external: dict[str, External] = {}  # by a file's stem, or "later"
    splits: tuple[SplitSize, ...] = ()
    fits: dict[str, Fits] = {}  # by raw key
    seeds: dict[str, SeedStability] = {}
    instability: Instability | None = None
    shortening: Shortening | None = None
    equations: dict[str, Equation] = {}  # by key, from fits on all rows
    cards: dict[str, Card] = {}
    # Without the cohort's folder or the test rows.
    plan: Annotated[Plan | None, Disclosure.SHOWN] = None
    provenance: Provenance

    @classmethod
    def of(
        cls, evidence: Evidence, cohort: Cohort, options: Plan, source: str | None, /, **fields: Any
    ) -> Self:
        """With `findings` beside the evidence's, and with small counts hidden if asked."""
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
        fields["findings"] = reconciled((*fields["findings"], *evidence.findings))
        results = cls.model_validate(dict(evidence) | common | fields)
        return hide_small_counts(results) if options.hide_small_counts else results

    @computed_field  # type: ignore[prop-decorator]
    @property
    def conclusion(self) -> Conclusion:
        """Worked out when read, so that it follows whatever is added or hidden afterwards."""
        return concluded(
            self,
            _ORIGINS.get(self.command, "internal"),
            self.external,
            simulated=self.simulated,
            has_visits=self.cohort.rows > self.cohort.patients,
        )

    @property
    def not_done(self) -> list[Finding]:
        """Of what was asked for by name. Every face says these first."""
        return [each for each in self.findings if each.code == NOT_DONE]

    def is_main(self, key: str) -> bool:
        """The raw outputs and the focus: what is shown where there is no room for all."""
        if key == self.focus or key in self.rivals:
            return key == self.focus
        return self.plan is None or not Key.parse(key).recalibration


def library_versions() -> dict[str, str]:
    versions = {"posterisk": __version__, "python": platform.python_version()}
    for name in _LIBRARIES:
        # XGBoost goes by one of two names.
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions
