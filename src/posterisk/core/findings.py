"""Findings: the result of each check, with its status and its repair."""

from collections.abc import Collection, Iterable
from enum import StrEnum
from typing import final

from posterisk.core.phrases import Idiom, Option, Phrase, phrase, pieces_of
from posterisk.core.records import Message, Record
from posterisk.core.wording import quoted

# A repair starts with this when dropping the finding's columns would only hide the problem.
KEEP = Idiom("keep")
_SETTLE_FIRST = Idiom("settle_first")
# A repair that names a column in one of these options assumes that the column is kept.
_KEEPING_OPTIONS = ("categorical", "numeric", "subgroup", "predictor", "added", "keep")

# The code of the finding that something the user asked for is missing from the results.
NOT_DONE = "not-done"


class Status(StrEnum):
    """A check's result. Findings are shown in this order."""

    CONCERN = "concern"
    NOT_ASSESSED = "not-assessed"
    PASS = "pass"


@final
class Finding(Record):
    """The result of one check. It quotes columns and counts, and never a patient's values.

    The message and the repair are built with `phrase`, which keeps their counts and options as
    data.

    """

    code: str
    status: Status
    message: Message
    repair: Message | None = None
    columns: tuple[str, ...] = ()
    subject: str | None = None  # the key of the model that it is about
    cohort: str | None = None  # the name of the other cohort that it is about, among a study's
    is_minor: bool = False  # a concern that is too slight to bear on the verdict
    confirmed: str | None = None  # what the user confirmed, if that made a concern a pass


def concerns_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda finding: list(Status).index(finding.status)))


def reconciled(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Put concerns first, and qualify any advice to keep a column that another says to drop."""
    findings = concerns_first(findings)
    concerns = (each for each in findings if each.status is Status.CONCERN)
    doubted = {name for each in concerns for name in _named_by(each, ["drop"])}
    return tuple(_qualified(each, doubted) for each in findings)


def _named_by(finding: Finding, keys: Collection[str]) -> set[str]:
    """The columns that a repair names in these options.

    An option without a value stands for the finding's own columns.
    """
    options = (each for each in pieces_of(finding.repair or "") if isinstance(each, Option))
    values = (each.value or finding.columns for each in options if each.key in keys)
    return {name for value in values for name in ([value] if isinstance(value, str) else value)}


def _qualified(finding: Finding, doubted: set[str]) -> Finding:
    """If this repair keeps a doubted column, tell the user to settle that doubt first."""
    pieces = pieces_of(finding.repair or "")
    kept = set(finding.columns) if KEEP in pieces else _named_by(finding, _KEEPING_OPTIONS)
    contested = sorted((kept & doubted) - _named_by(finding, ["drop"]))
    if not contested or _SETTLE_FIRST in pieces:
        return finding
    rest = Phrase(*(piece for piece in pieces if piece != KEEP))
    names = quoted(contested)
    message = phrase("{}{}. This is for a predictor that stays: {}", _SETTLE_FIRST, names, rest)
    return finding.model_copy(update={"repair": message})
