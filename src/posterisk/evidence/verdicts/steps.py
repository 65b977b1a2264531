"""Concerns become things to do, in the catalogue's order."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any, final

from pydantic import model_validator

from posterisk.core.finding_catalogue import (
    CONCERNS,
    MINOR,
    OTHER_MODEL,
    Concern,
    Severity,
    rank_of,
    row_of,
)
from posterisk.core.findings import Finding, Status
from posterisk.core.migrations import migrated_step
from posterisk.core.records import Record


@final
class Step(Record):
    action: str  # in a few plain words
    severity: Severity
    findings: tuple[Finding, ...]  # the most severe first, and each with a repair

    @model_validator(mode="before")
    @classmethod
    def _migrated(cls, stored: Any) -> Any:
        return migrated_step(stored)


def catalogued(
    findings: Iterable[Finding], keys: Collection[str] | None = None, *, has_visits: bool = False
) -> list[tuple[Finding, Concern]]:
    """Each with its row of the catalogue, and in its order.

    `keys`, if given, are the main model's. With `has_visits`, an id keeps each patient's rows
    together.
    """

    def row(finding: Finding) -> str:
        is_own = keys is None or finding.subject in (None, *keys)
        return row_of(finding.code, has_visits=has_visits) if is_own else OTHER_MODEL

    def concern(finding: Finding) -> Concern:
        found = CONCERNS[row(finding)]
        return replace(found, severity=Severity.LIMITS) if finding.is_minor else found

    ordered = sorted(findings, key=lambda each: rank_of(MINOR if each.is_minor else row(each)))
    return [(each, concern(each)) for each in ordered]


def steps_for(
    concerns: Iterable[Finding], keys: Collection[str] = (), *, has_visits: bool = False
) -> tuple[Step, ...]:
    by_action: dict[str, tuple[Severity, list[Finding]]] = {}
    for finding, concern in catalogued(concerns, keys, has_visits=has_visits):
        repaired = finding.model_copy(update={"repair": finding.repair or concern.action.repair})
        by_action.setdefault(concern.action.words, (concern.severity, []))[1].append(repaired)
    return tuple(
        Step(action=action, severity=severity, findings=tuple(findings))
        for action, (severity, findings) in by_action.items()
    )


def voiding(findings: Iterable[Finding], *, has_visits: bool = False) -> list[Finding]:
    """The concerns that could make every figure misleading, the most severe first."""
    concerns = (each for each in findings if each.status is Status.CONCERN)
    rows = catalogued(concerns, has_visits=has_visits)
    return [finding for finding, concern in rows if concern.severity is Severity.VOIDS]
