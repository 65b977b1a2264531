"""Published figures beside reproduced ones, as they stand in results.json."""

from typing import Literal, final

from posterisk.core.estimates import NotEstimable
from posterisk.core.records import Record
from posterisk.replications.paper import Claim
from posterisk.study.results import Results

Reproduction = Literal["reproduced", "not-reproduced", "not-assessed", "by-construction"]


@final
class SideBySide(Record):
    """One published figure or claim. Figures are written out, to the digits that were published."""

    study: str  # the name of the study that it comes from
    subject: str
    measure: str
    published: str
    reproduced: str  # or why it could not be had
    value: float | None = None  # the number behind `reproduced`
    rule: str  # what counts as agreement
    verdict: Reproduction
    note: str | None = None


@final
class Agreement(Record):
    paper: str
    source: str
    statement: str  # what agreement here does and does not show; it belongs on every output
    summary: str
    studies: tuple[str, ...]  # the first is this folder's; each other has a subfolder of its name
    figures: tuple[SideBySide, ...]


@final
class ReplicationResults(Results):
    """The main study's results, and how all the studies compare with the paper."""

    replication: Agreement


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
