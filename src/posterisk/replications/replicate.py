"""A paper as plans for the study engine, and their results set beside the published figures."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import final

import pandas as pd

from posterisk.cohort.loading.typed_frame import read_cohort
from posterisk.core.errors import PosteriskError
from posterisk.core.estimates import NotEstimable
from posterisk.core.findings import Finding, Status, concerns_first
from posterisk.core.wording import suggest, when
from posterisk.replications.paper import Claim, Paper
from posterisk.replications.teddy import TEDDY
from posterisk.replications.wdbc import WDBC
from posterisk.study.engine import Study
from posterisk.study.parts import Agreement, Reproduction, SideBySide
from posterisk.study.planning.plan import Plan
from posterisk.study.results import Results

PAPERS: dict[str, Paper] = {"wdbc": WDBC, "teddy": TEDDY}
OWN_COHORT = "cohort.csv"
SIMULATED = (
    "The data are simulated, to the paper's own margins. Agreement tests the method and does not "
    "confirm the paper."
)


@final
@dataclass(frozen=True)
class Replication:
    paper: str
    table: pd.DataFrame | None  # to be read as `OWN_COHORT`; None when the user gave a cohort
    plans: dict[str, Plan]  # the main study first

    def compare(self, studies: Mapping[str, Study]) -> Results:
        """The main study's results, with every published figure judged."""
        paper, main = PAPERS[self.paper], studies[next(iter(self.plans))].results
        figures = tuple(
            judge(item, name, studies[name].results if name in studies else None)
            for name, items in paper.published.items()
            for item in items
        )
        verdicts = Counter(figure.verdict for figure in figures)
        built_in = verdicts.pop("by-construction", 0)
        summary = (
            f"Of {verdicts.total()} published figures and claims, {verdicts['reproduced']} were "
            f"reproduced, {verdicts['not-reproduced']} were not, and {verdicts['not-assessed']} "
            "could not be assessed."
        ) + when(built_in, f" That leaves out {built_in} whose agreement is by construction.")
        agreement = Agreement(
            paper=self.paper,
            source=paper.source,
            statement=SIMULATED if main.simulated else paper.statement,
            summary=summary,
            studies=tuple(studies),
            figures=figures,
        )
        finding = Finding(
            code="replication",
            status=Status.CONCERN if verdicts["reproduced"] < verdicts.total() else Status.PASS,
            message=f"{summary} {agreement.statement}",
        )
        findings = concerns_first((finding, *main.findings))
        changed = {"command": "replicate", "findings": findings, "replication": agreement}
        return main.model_copy(update=changed)


def replication(
    paper: str, cohort: Path | None = None, seed: int | None = None, plan: Plan | None = None
) -> Replication:
    """The paper's studies on `cohort`, or on an edited `plan`'s cohort, or on the paper's own."""
    if paper not in PAPERS:
        raise PosteriskError(f"There is no paper {paper!r}. {suggest(paper, PAPERS)}")
    chosen, table = PAPERS[paper], None
    if cohort is not None:
        plan = (plan or chosen.plan(read_cohort(cohort))).model_copy(update={"cohort": str(cohort)})
    elif plan is None:
        table = chosen.table(seed or 0)
        plan = chosen.plan(table).model_copy(update={"cohort": OWN_COHORT})
    if seed is not None:
        plan = plan.model_copy(update={"seed": seed})
    return Replication(paper, table, chosen.studies(plan))


def judge(claim: Claim, study: str, results: Results | None) -> SideBySide:
    """Agreement that was built in is no evidence, but a miss is a miss all the same."""
    verdict: Reproduction = "not-assessed"
    value, reproduced = None, "This study was not run."
    if results is not None:
        try:
            reproduced, agrees = claim.check(results)
            value = claim.read(results) if claim.read else None
            fixed = results.simulated if claim.fixed_by == "simulator" else bool(claim.fixed_by)
            verdict = "by-construction" if fixed else "reproduced"
            verdict = verdict if agrees else "not-reproduced"
        except NotEstimable as reason:
            reproduced = str(reason)
    return SideBySide(
        study=study,
        subject=claim.subject,
        measure=claim.measure,
        published=claim.published,
        reproduced=reproduced,
        value=value,
        rule=claim.condition,
        verdict=verdict,
        note=claim.note,
    )
