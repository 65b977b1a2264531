"""Typed tables: a cohort with outcomes, and patients to score."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import final

import numpy as np

from posterisk.cohort.dictionary.reading import Dictionary
from posterisk.cohort.mapping.rows import MappingUsed
from posterisk.cohort.options import CohortOptions
from posterisk.cohort.schema import Schema
from posterisk.cohort.target import Target
from posterisk.cohort.visits import Visits
from posterisk.cohort.words import ColumnWords
from posterisk.core.counts import Count
from posterisk.core.findings import Finding
from posterisk.core.records import Bools, Floats, Ints, Record, Texts
from posterisk.tables.table import Table


@final
class Excluded(Record):
    """Counts of the data rows that were excluded, in the order in which that happened.

    None stands for a count under five that has been hidden.

    """

    after_end: Count = 0  # visits at or after the end of their patient's follow-up
    in_development: Count = 0  # external rows that are also in the development file
    # Rows that do not meet `where`.
    outside_stratum: Count = 0
    ineligible: Count = 0  # rows that do not meet a saved model's criteria
    no_date: Count = 0  # this and the next two, when the cohort is split in time
    earlier: Count = 0
    later: Count = 0
    no_outcome: Count = 0
    no_risk: Count = 0  # when risks that were made elsewhere are compared
    # The criteria and the date of the split, as text.
    where: str | None = None
    eligibility: str | None = None
    split_at: str | None = None

    @property
    def by_reason(self) -> dict[str, int | None]:
        """Each reason that applies, worded to follow "rows"."""
        reasons = {
            "also in the development cohort": self.in_development,
            "at or after the end of follow-up": self.after_end,
            f"not meeting the inclusion criteria ({self.where})": self.outside_stratum,
            f"not meeting the model's criteria ({self.eligibility})": self.ineligible,
            "without a date": self.no_date,
            f"of patients from before {self.split_at}": self.earlier,
            f"from {self.split_at} on, kept for validation": self.later,
            "without an outcome": self.no_outcome,
            "without a risk": self.no_risk,
        }
        return {why: rows for why, rows in reasons.items() if rows != 0}


@final
@dataclass(frozen=True)
class Pending:
    """Dated rows whose outcome is not known yet."""

    values: Floats
    date: Floats
    weight: Floats


@final
@dataclass(frozen=True)
class Score:
    """An existing score to compare with. An ordered category is coded by the rank of its level."""

    values: Floats
    label: str | None = None
    levels: tuple[str, ...] = ()  # of a category, from lowest up
    complete: Bools | None = None  # of an equation's risks: the rows in which nothing was imputed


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
    date: Floats | None = None  # in days since 1970
    visits: Visits | None = None  # if patients have several, and each is timed from its own start
    pending: Pending | None = None  # when a model is validated by date
    described: "Cohort | None" = None  # beside risks made elsewhere: the file's other columns
    subgroups: Mapping[str, Texts] = field(default_factory=dict)
    scores: Mapping[str, Score] = field(default_factory=dict)  # to compare with, by column
    derived: Mapping[str, str] = field(default_factory=dict)  # each one's expression
    # The file's other columns, when the predictors were named. Those named like weights are read.
    unchosen: Mapping[str, Floats | None] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()  # what reading noticed and decided
    options: CohortOptions = field(default_factory=CohortOptions)  # every decision written out
    excluded: Excluded = field(default_factory=Excluded)
    # Labels and units, which are added after fitting.
    words: Mapping[str, ColumnWords] = field(default_factory=dict)
    dictionary: Dictionary | None = None
    identifiers: tuple[str, ...] = ()  # the file's columns that the dictionary marks as such
    dictionary_codes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # for missing
    # Flags on unusual cells, as in `Patients`. Only a cohort read by a saved schema has them.
    flags: Mapping[int, tuple[str, ...]] = field(default_factory=dict)
    mapping: MappingUsed = field(default_factory=MappingUsed)

    def at_first_visits(self) -> "Cohort":
        """A row for each patient, to describe them by. Without visits it is the cohort itself."""
        if self.visits is None:
            return self
        rows = np.flatnonzero(self.visits.is_first)
        varying = [
            at
            for at in range(len(self.schema.predictors))
            if at not in self.schema.times or np.ptp(self.values[rows, at])
        ]
        schema, values = self.schema.keeping(varying), self.values[rows][:, varying]
        parts = values, self.target.take(rows), self.row[rows], self.patient[rows]
        return Cohort(schema, *parts, self.digest, options=self.options)


@final
@dataclass(frozen=True)
class VisitsRead:
    """What became of a batch of visits."""

    column: str  # that put them in order
    start: Texts  # as each row has it
    patients: int
    made_elapsed: bool  # the time since the first visit was worked out from the batch's dates
    notes: Mapping[int, tuple[str, ...]]  # by row position


@final
@dataclass(frozen=True)
class Patients:
    """Rows to score, coded by a saved schema."""

    values: Floats
    ids: Texts | None = None
    # By row position: "column: reason" for each unreadable cell or unseen level.
    flags: Mapping[int, tuple[str, ...]] = field(default_factory=dict)
    after_gap: str | None = None  # in a file without ids, the first row that follows skipped lines
    # By column: how many cells hold something that the model cannot read, and how many it can.
    unread: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    visits: VisitsRead | None = None
    cells: Table | None = None  # the rows as the file has them, before any mapping
    unchecked: tuple[str, ...] = ()  # the columns of eligibility criteria that the file lacks
