"""Set a file's columns beside a model's, for a screen on which the user matches them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, final

from posterisk.cohort.loading.other_cohorts import table_for
from posterisk.cohort.mapping.applying import checked_rows, labels_of
from posterisk.cohort.mapping.files import read_mapping
from posterisk.cohort.mapping.rows import MappingRow, row_of
from posterisk.cohort.mapping.sources import columns_named
from posterisk.cohort.mapping.units import Conversion
from posterisk.cohort.options import CohortOptions
from posterisk.cohort.schema import Column
from posterisk.core.options.validation import validated
from posterisk.scoring.checks.profile import Profile, profile_of
from posterisk.scoring.matching.columns import MOST_LEVELS, known_conversions
from posterisk.scoring.matching.doubt import Doubt
from posterisk.scoring.matching.proposal import Proposal, propose, rows_for_scoring
from posterisk.scoring.matching.reference import of_model
from posterisk.scoring.model import RiskModel


@final
@dataclass(frozen=True)
class ColumnMatch:
    """One of the model's columns, and where it is in the file."""

    column: Column  # the model's name, label, kind, levels and words
    role: Literal["predictor", "outcome", "time"]
    row: MappingRow  # the user's or the proposed one; empty if the column is taken as it is
    check: str | None  # what to check, if the row is only proposed
    doubts: tuple[Doubt, ...]  # why a run would stop; `confirm` takes f"{code}={column}"
    source: str | None  # the file's column, unless the row is an expression or unknown
    values: dict[str, str]  # that column's common values with their labels, if it has few
    conversions: tuple[Conversion, ...]  # the known pairs of units that could apply
    development: Profile | None  # None for the outcome, the time and an expression's source
    here: Profile | None  # as read through `row`; None for those two, or if it is unfinished


def match_columns(
    model: RiskModel, path: Path, options: Mapping[str, Any], *, with_outcome: bool
) -> tuple[ColumnMatch, ...]:
    """Propose a mapping, and give each column's distribution in development and in this file.

    `options` are those of `validate` or `score`. Their `mapping` may be a file, or rows such as
    `{"sex": {"from": "gender", "levels": {"M": "Male"}}}`, which both commands take too.
    Nothing is written. A mistake in the mapping raises `PosteriskError`.
    """
    given = validated(
        CohortOptions, {k: options[k] for k in CohortOptions.model_fields.keys() & options}
    )
    schema, reference = model.schema, of_model(model.with_blanks(options.get("blanks")))
    rows = checked_rows(read_mapping(given.mapping), schema)
    rows = rows if with_outcome else rows_for_scoring(rows, schema)
    table = table_for(path, schema, given, given.outcome, columns_named(rows))
    proposal = propose(table, reference, given, rows, with_outcome=with_outcome)
    profiles = {each.name: each for each in reference.profiles}
    found = [_match(proposal, c, "predictor", profiles.get(c.name)) for c in schema.columns]
    if with_outcome:
        found.append(_match(proposal, schema.outcome.rules, "outcome"))
        if frame := schema.outcome.follow_up:
            time = Column(name=frame.time, kind="number", unit=frame.unit)
            found.append(_match(proposal, time, "time"))
    return tuple(found)


def _match(
    proposal: Proposal,
    column: Column,
    role: Literal["predictor", "outcome", "time"],
    development: Profile | None = None,
) -> ColumnMatch:
    name, mapper = column.name, proposal.mapper
    row = proposal.rows.get(name) or mapper.rows.get(name, row_of())
    mapper = replace(mapper, rows=mapper.rows | {name: row})
    cells = mapper.plain_source(name)
    values = labels_of(mapper.file.table, cells, mapper.schema.id)[0] if cells else {}
    coded = None if name in proposal.unfinished else proposal.coded.get(name)
    is_number = column.kind == "number" and role == "predictor"
    return ColumnMatch(
        column=column,
        role=role,
        row=row,
        check=proposal.marks.get(name),
        doubts=tuple(each for each in proposal.doubts if name in each.repairs),
        source=cells.name if cells else None,
        values={k: v for k, v in values.items() if k} if len(values) <= MOST_LEVELS else {},
        conversions=tuple(known_conversions(mapper, column)) if is_number else (),
        development=development,
        here=profile_of(column.as_predictor(), coded.values) if coded else None,
    )
