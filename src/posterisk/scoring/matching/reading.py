"""Read a file for a model, through any mapping, and stop if it seems to have been misread."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from posterisk.cohort.checks.confirmations import is_confirmed
from posterisk.cohort.cohort import Patients
from posterisk.cohort.loading.other_cohorts import table_for
from posterisk.cohort.loading.patients import read_patients
from posterisk.cohort.mapping.applying import Mapper, checked_rows, file_reader, unrecorded_in
from posterisk.cohort.mapping.cohorts import MappedFile
from posterisk.cohort.mapping.files import read_mapping
from posterisk.cohort.mapping.rows import Rows
from posterisk.cohort.mapping.sources import columns_named
from posterisk.cohort.options import CohortOptions
from posterisk.core.errors import PosteriskError
from posterisk.core.options.validation import validated
from posterisk.core.phrases import phrase
from posterisk.scoring.equation.plausibility import stop_at_extreme_risks
from posterisk.scoring.matching.columns import unread_code, unread_doubt
from posterisk.scoring.matching.misfit import Misfit, proposing
from posterisk.scoring.matching.predictors import FEWEST
from posterisk.scoring.matching.proposal import absent_columns, propose, rows_for_scoring
from posterisk.scoring.matching.reference import Reference, of_model
from posterisk.scoring.scores import Scorer
from posterisk.tables.sources import Source
from posterisk.tables.table import Table

# A batch of fewer rows may lack a category by chance.
_WHOLE_FILE = 100


def file_for(model: Scorer, source: Source, options: CohortOptions) -> MappedFile:
    """Open a cohort to validate a saved model on."""
    rows = checked_rows(read_mapping(options.mapping), model.schema)
    outcome = model.schema.outcome
    if model.about.published and not (outcome.column or options.outcome or outcome.name in rows):
        message = "An equation does not name the outcome's column. Give it with {outcome}."
        raise PosteriskError(phrase(message))
    table = table_for(source, model.schema, options, options.outcome, columns_named(rows))
    return matched_file(table, of_model(model), options, rows)


def matched_file(
    table: Table, reference: Reference, options: CohortOptions, rows: Rows
) -> MappedFile:
    """Raise `Misfit` unless each doubt about the file has been confirmed."""
    proposal = propose(table, reference, options, rows, with_outcome=True)
    if proposal.doubts:
        raise Misfit.of(table.source, proposal.doubts, proposal)
    assert proposal.mapped is not None
    return replace(proposal.mapped, confirmed=tuple(each.finding for each in proposal.confirmed))


class Batch(NamedTuple):
    parts: Iterator[Patients]
    unrecorded: tuple[str, ...]  # the predictors that the mapping declares unknown


def batch_for(
    model: Scorer,
    source: Source,
    given: Mapping[str, Any],
    out: Path | None = None,
    *,
    proposes: bool = True,
) -> Batch:
    """Patients to score. Odd cells are flagged. An absent or wholly unread column stops it."""
    options, schema = validated(CohortOptions, given), model.schema
    model = replace(model, schema=schema.for_new_patients)
    rows = rows_for_scoring(checked_rows(read_mapping(options.mapping), schema), model.schema)

    def parts() -> Iterator[Patients]:
        with proposing(source, out) if proposes else nullcontext():
            yield from _checked_parts(model, source, options, rows)

    return Batch(parts(), unrecorded_in(schema, rows))


def _checked_parts(
    model: Scorer, source: Source, options: CohortOptions, rows: Rows
) -> Iterator[Patients]:
    schema, first = model.schema, list[Table]()

    def mapped(table: Table) -> Table:
        is_batch = bool(first) or len(table.rows) < _WHOLE_FILE
        if not first:
            first.append(table)
            if absent_columns(table, [column.name for column in schema.columns], rows):
                proposal = propose(table, of_model(model), options, rows, with_outcome=False)
                raise Misfit.of(table.source, [d for d in proposal.doubts if not d.code], proposal)
        if not (rows or options.dictionary):
            return table
        file = file_reader(table, schema, options)
        # Every chunk is read with the first one's decimal mark.
        file = replace(file, notation=file_reader(first[0], schema, options).notation)
        mapper = Mapper.of(file, schema, rows, options, with_outcome=False)
        return replace(mapper, is_batch=is_batch).table(table)

    unread, read = Counter[str](), Counter[str]()
    chunks = read_patients(source, schema, options, mapped, columns_named(rows))
    # The last part is held back, so that a file of one part is refused before it is scored.
    for part, following in pairwise(chain(chunks, [None])):
        assert part is not None
        for name, counts in part.unread.items():
            unread[name], read[name] = unread[name] + counts[0], read[name] + counts[1]
        lost = [
            column
            for column in schema.columns
            if unread[column.name] >= FEWEST
            and not read[column.name]
            and not is_confirmed(options.confirm, unread_code(column), column.name)
        ]
        if lost and following is None:
            proposal = propose(first[0], of_model(model), options, rows, with_outcome=False)
            doubts = [unread_doubt(column, unread[column.name], 0) for column in lost]
            raise Misfit.of(first[0].source, doubts, proposal)
        stop_at_extreme_risks(model, part.values, first[0].source, options.confirm)
        yield part
