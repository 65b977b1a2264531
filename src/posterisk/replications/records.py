"""Published figures beside reproduced ones, as they stand in results.json."""

from typing import Literal, final

from posterisk.core.records import Record
from posterisk.study.results import Results

Verdict = Literal["reproduced", "not-reproduced", "not-assessed"]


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
    verdict: Verdict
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
