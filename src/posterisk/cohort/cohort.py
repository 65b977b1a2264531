"""Typed tables: a cohort with outcomes, and patients to score."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import final

from posterisk.cohort.options import CohortOptions
from posterisk.cohort.schema import Schema
from posterisk.cohort.target import Target
from posterisk.cohort.words import ColumnWords
from posterisk.core.counts import Count
from posterisk.core.findings import Finding
from posterisk.core.records import Floats, Ints, Record, Texts


@final
class Excluded(Record):
    """Data rows that are not in the cohort, in the order in which they were set aside.

    None stands for a count under five that the plan hides.
    """

    outside_stratum: Count = 0
    no_outcome: Count = 0
    no_risk: Count = 0  # when risks that were made elsewhere are compared


@final
@dataclass(frozen=True)
class Cohort:
    """The rows that have an outcome, in file order."""

    schema: Schema
    values: Floats  # the coded matrix
    target: Target
    row: Ints  # position among the file's data rows, from 1
    patient: Ints  # 0..patients-1: the rank of the id, or of the row when there are no ids
    digest: str  # of the typed content, so the same however the file was saved
    ids: Texts | None = None
    site: Texts | None = None
    subgroups: Mapping[str, Texts] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()  # what reading noticed and decided
    options: CohortOptions = field(default_factory=CohortOptions)  # every decision written out
    excluded: Excluded = field(default_factory=Excluded)
    words: Mapping[str, ColumnWords] = field(default_factory=dict)  # by column, once it is worded
    # When read by a saved schema: as in `Patients`.
    flags: Mapping[int, tuple[str, ...]] = field(default_factory=dict)


@final
@dataclass(frozen=True)
class Patients:
    """Rows to score, coded by a saved schema."""

    values: Floats
    ids: Texts | None = None
    # By row position: "column: reason" for each unreadable cell or unseen level.
    flags: Mapping[int, tuple[str, ...]] = field(default_factory=dict)
    after_gap: str | None = None  # without ids: the first place that follows skipped lines
