"""A model that can be saved and shared, with everything that scoring a patient needs."""

import warnings
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, final

import numpy as np

from posterisk.cohort.cohort import Patients
from posterisk.cohort.schema import Schema
from posterisk.core.findings import Status
from posterisk.core.records import Floats
from posterisk.scoring.explanation import Explainer, fit_explainer
from posterisk.scoring.familiarity import Familiarity, fit_familiarity, flagged
from posterisk.scoring.posterior import FrozenPosterior
from posterisk.scoring.referral import Referral, ReferralPlan
from posterisk.scoring.scores import Scores, ScoreStream
from posterisk.scoring.summary import summarise

if TYPE_CHECKING:
    import pandas as pd


@final
@dataclass(frozen=True, repr=False, eq=False)
class RiskModel:
    """A fitted risk model. `score` and `save` are public; the fields are not."""

    key: str
    schema: Schema
    posterior: FrozenPosterior
    threshold: float
    referral: Referral
    familiarity: Familiarity
    explainer: Explainer
    simulated: bool = False  # whether it was developed on simulated data

    def __repr__(self) -> str:
        return (
            f"<RiskModel {self.key} for {self.schema.outcome.name!r}: "
            f"{len(self.schema.predictors)} predictors, {self.posterior.draws} draws, "
            f"threshold {self.threshold:.3g}>"
        )

    def score(
        self, table: "pd.DataFrame | str | PathLike[str]", explain: bool = False
    ) -> "pd.DataFrame":
        """One row a patient, in order, with the columns of `posterisk score`.

        A batch that has shifted as a whole gives a `UserWarning`. Every finding about the batch
        is also in the result's `attrs["findings"]`.
        """
        import pandas as pd

        from posterisk.cohort.loading.patients import read_patients

        stream = self.stream(explain)
        scored = pd.concat(map(stream.table, read_patients(table, self.schema)), ignore_index=True)
        if isinstance(table, pd.DataFrame):
            scored.index = table.index
        findings = stream.findings()
        scored.attrs["findings"] = [finding.model_dump(mode="json") for finding in findings]
        for finding in findings:
            if finding.status is Status.CONCERN:
                warnings.warn(f"{finding.message} {finding.repair}", stacklevel=2)
        return scored

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model file, whole or not at all, having checked that it loads."""
        from posterisk.scoring.model_file import save

        save(self, Path(path).expanduser())

    def stream(self, explain: bool = False) -> ScoreStream:
        return ScoreStream(self, explain)

    def assess(self, patients: Patients, explain: bool = False) -> Scores:
        values = patients.values
        summary = summarise(self.posterior, values, self.threshold)
        flags = self.familiarity.flags(values, patients.flags)
        zones = self.referral.plan.zones if self.referral.plan.rule == "zones" else None
        return Scores(
            summary=summary,
            referred=self.referral.refers(summary, flagged(flags, len(values))),
            flags=flags,
            zone=zones.of(summary.risk, summary.sd) if zones else None,
            explanation=self.explainer.explain(self.posterior, values) if explain else None,
        )

    def recalibrated(
        self, intercept: float, slope: float, values: Floats, *, key: str | None = None
    ) -> "RiskModel":
        """A copy with each draw's log-odds mapped by a line.

        A referral cut-off is on the scale of the old risks, so it is taken anew from `values`,
        the rows that the line was fitted on.
        """
        posterior = self.posterior.recalibrated(intercept, slope)
        referral = _referral(
            self.referral.plan, posterior, self.familiarity, values, self.threshold
        )
        return replace(self, key=key or self.key, posterior=posterior, referral=referral)


def _referral(
    plan: ReferralPlan,
    posterior: FrozenPosterior,
    familiarity: Familiarity,
    values: Floats,
    threshold: float,
) -> Referral:
    if not plan.learns:
        return Referral(plan=plan)
    return plan.fit(summarise(posterior, values, threshold), familiarity.unfamiliar(values))


def build_model(
    key: str,
    schema: Schema,
    posterior: FrozenPosterior,
    values: Floats,
    *,
    threshold: float,
    referral: ReferralPlan,
    rng: np.random.Generator,
    simulated: bool = False,
) -> RiskModel:
    """Complete a fitted posterior from `values`, the coded rows that it was trained on."""
    familiarity = fit_familiarity(schema.predictors, values)
    return RiskModel(
        key=key,
        schema=schema,
        posterior=posterior,
        threshold=threshold,
        referral=_referral(referral, posterior, familiarity, values, threshold),
        familiarity=familiarity,
        explainer=fit_explainer(posterior, schema.predictors, values, rng),
        simulated=simulated,
    )
