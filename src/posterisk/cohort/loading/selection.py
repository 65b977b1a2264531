"""The part of loading that every kind of cohort shares: its rows, outcomes and groups."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, final

import numpy as np

from posterisk.cohort.cohort import Cohort, Excluded
from posterisk.cohort.loading.groups import (
    in_stratum,
    level_names,
    rank_patients,
    read_ids,
    read_subgroup,
)
from posterisk.cohort.loading.notes import layout_findings, undeclared_patient_findings
from posterisk.cohort.loading.outcomes import read_outcome
from posterisk.cohort.loading.reader import Reader
from posterisk.cohort.loading.roles import resolve_names, with_missing_codes
from posterisk.cohort.options import CohortOptions
from posterisk.cohort.schema import Outcome, Schema
from posterisk.cohort.target import BinaryTarget
from posterisk.core.errors import PosteriskError
from posterisk.core.findings import Finding, Status
from posterisk.core.records import Floats, Ints, Texts
from posterisk.core.wording import counted, quoted
from posterisk.tables.cells import key
from posterisk.tables.numerals import Notation, shown_mark
from posterisk.tables.sources import Source, read_table
from posterisk.tables.table import Table


def open_reader(table: Table, options: CohortOptions, schema: Schema | None = None) -> Reader:
    """A reader of every row."""
    options = resolve_names(table, options, list(schema.sums) if schema else [])
    columns = (cells for cells in table.columns if cells.name != options.id)
    notation = Notation(options.decimal, shown_mark(columns), schema.decimal if schema else ".")
    return Reader(with_missing_codes(table, options), options, notation, schema)


def open_source(source: Source, options: CohortOptions, wanted: Sequence[str] = ()) -> Reader:
    named = [name for name in (options.outcome, options.id, options.site, *wanted) if name]
    return open_reader(read_table(source, options, named), options)


@final
@dataclass(frozen=True)
class Selection:
    """The rows of the stratum that have an outcome."""

    reader: Reader
    definition: Outcome
    outcome: Ints
    excluded: Excluded

    def cohort(
        self,
        schema: Schema,
        values: Floats,
        findings: Sequence[Finding],
        decisions: Mapping[str, Any],
        flags: Mapping[int, tuple[str, ...]],
    ) -> Cohort:
        reader, options = self.reader, self.reader.options
        ids = read_ids(reader.tally(options.id)) if options.id else None
        patient = np.arange(len(values)) if ids is None else rank_patients(ids)
        site = None
        if options.site:
            coded = reader.require(options.site, "the site", "category")
            site = level_names(coded.column.levels, coded.values)
        grouped = dict.fromkeys((*options.subgroup, *options.subgroup_cuts))
        made = {name: read_subgroup(reader, name) for name in grouped}
        subgroups = {name: groups for name, (groups, _) in made.items()}
        decided = {
            **reader.table.decided,
            **decisions,
            "decimal": reader.notation.stated or reader.notation.shown,
            "event": self.definition.event,
            "blank_is_no": self.definition.blank_is_no,
            "subgroup": tuple(grouped),
            "subgroup_cuts": {name: cuts for name, (_, cuts) in made.items() if cuts},
        }
        return Cohort(
            schema=schema,
            values=values,
            target=BinaryTarget(self.outcome),
            row=reader.table.rows + 1,
            patient=patient,
            digest=_digest(schema, [values, self.outcome, patient], [site, *subgroups.values()]),
            ids=ids,
            site=site,
            subgroups=subgroups,
            findings=(*self._findings(ids), *findings),
            options=options.model_copy(update=decided),
            excluded=self.excluded,
            flags=flags,
        )

    def _findings(self, ids: Texts | None) -> Iterator[Finding]:
        name, rows = self.definition.name, len(self.outcome)
        yield Finding(
            code="outcome",
            status=Status.PASS,
            message=f"The event is {name!r} = {self.definition.event!r}, in "
            f"{self.outcome.sum():,} of {counted(rows, 'row')} ({self.outcome.mean():.1%})."
            + (" A blank means no event." if self.definition.blank_is_no else ""),
            columns=(name,),
        )
        if outside := self.excluded.outside_stratum:
            yield Finding(
                code="stratum",
                status=Status.PASS,
                message=f"Excluded {counted(outside, 'row')} outside the stratum on "
                f"{quoted(self.reader.options.stratum)}.",
                columns=tuple(self.reader.options.stratum),
            )
        if absent := self.excluded.no_outcome:
            yield Finding(
                code="missing-outcome",
                status=Status.CONCERN,
                message=f"Excluded {counted(absent, 'row')} ({absent / (absent + rows):.1%}) "
                f"with no outcome in {name!r}.",
                repair="Report how those patients differ from the rest or, if a blank means no "
                "event, pass --blank-is-no.",
                columns=(name,),
            )
        yield from layout_findings(self.reader)
        if ids is None:
            yield from undeclared_patient_findings(self.reader)
        elif blank := int((ids == "").sum()):
            yield Finding(
                code="missing-id",
                status=Status.CONCERN,
                message=f"The id is missing in {counted(blank, 'row')}; each is taken to be a "
                "different patient.",
                repair="Fill in the ids, so that one patient's rows stay together.",
                columns=(str(self.reader.options.id),),
            )


def select(reader: Reader) -> Selection:
    if not reader.options.outcome:
        raise PosteriskError("No outcome was named. Give its column with --outcome.")
    inside = in_stratum(reader)
    definition, outcome = read_outcome(reader.where(inside), reader.options.outcome)
    known = ~np.isnan(outcome)
    excluded = Excluded(outside_stratum=int((~inside).sum()), no_outcome=int((~known).sum()))
    kept = reader.where(inside).where(known)
    return Selection(kept, definition, outcome[known].astype(np.int64), excluded)


def _digest(schema: Schema, arrays: Sequence[np.ndarray], groups: Sequence[Texts | None]) -> str:
    """Of the content alone: not of letter case, labels or the rules that read it."""
    names = [(key(p.name), p.kind, [key(level) for level in p.levels]) for p in schema.predictors]
    digest = hashlib.sha256(json.dumps(names).encode())
    for array in arrays:
        for start in range(0, len(array), 10_000):
            block = array[start : start + 10_000].astype("<f8")
            # NaN has many bit patterns.
            digest.update(np.where(np.isnan(block), np.inf, block + 0.0).tobytes())
    for labels in groups:
        keys = {} if labels is None else {label: key(label) for label in set(labels)}
        digest.update(
            "\n".join(keys[label] for label in (() if labels is None else labels)).encode()
        )
        digest.update(b"\0")
    return digest.hexdigest()
