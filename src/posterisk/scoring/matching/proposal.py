"""Compare a file with a model, column by column, and propose a mapping for what does not fit.

Each proposal is tried at once, so that a renamed column's unit and the outcome's codes are checked
too, and the user has one file to correct.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import final

from posterisk.cohort.checks.confirmations import is_confirmed
from posterisk.cohort.columns.coding import Coded, coded_matrix
from posterisk.cohort.eligibility import on_other_columns
from posterisk.cohort.loading.derivation import with_derived_names
from posterisk.cohort.loading.other_cohorts import validation_reader
from posterisk.cohort.loading.patients import locate
from posterisk.cohort.loading.reader import Reader
from posterisk.cohort.loading.rows.inclusion import chosen_rows
from posterisk.cohort.loading.scored_visits import as_visits, visit_columns
from posterisk.cohort.mapping.applying import Mapper, file_reader, rules_of
from posterisk.cohort.mapping.cohorts import MappedFile
from posterisk.cohort.mapping.rows import UNKNOWN, Rows, row_of
from posterisk.cohort.mapping.sources import columns_named
from posterisk.cohort.options import CohortOptions
from posterisk.cohort.schema import Schema
from posterisk.cohort.visits import ELAPSED
from posterisk.core.errors import PosteriskError
from posterisk.core.records import Floats
from posterisk.core.wording import quoted, when
from posterisk.scoring.equation.plausibility import stop_at_extreme_risks
from posterisk.scoring.matching.columns import column_doubts
from posterisk.scoring.matching.doubt import Doubt, Repair
from posterisk.scoring.matching.endings import outcome_doubts
from posterisk.scoring.matching.reference import Reference
from posterisk.scoring.matching.sources import guess_sources
from posterisk.tables.table import Table, matching


@final
@dataclass
class Proposal:
    """The user's rows with the proposed ones, and the file as it reads through them."""

    rows: Rows
    mapper: Mapper
    marks: dict[str, str] = field(default_factory=dict)  # what to check in each proposed row
    doubts: list[Doubt] = field(default_factory=list)
    confirmed: list[Doubt] = field(default_factory=list)
    unfinished: set[str] = field(default_factory=set)  # rows that the user must fill in
    mapped: MappedFile | None = None  # only with the outcome
    reader: Reader | None = None  # of the rows that take part
    coded: dict[str, Coded] = field(default_factory=dict)

    def add(self, doubts: Iterable[Doubt], confirm: Sequence[str]) -> bool:
        """Return whether any of these doubts is open."""
        before = len(self.doubts)
        for doubt in list(doubts):
            if doubt.code and is_confirmed(confirm, doubt.code, doubt.column):
                self.confirmed.append(doubt)
                continue
            self.doubts.append(doubt)
            for name, repair in doubt.repairs.items():
                self.rows[name] = repair.row
                self.marks[name] = f"{self.marks.get(name, '')} {repair.check}".strip()
                self.unfinished |= set() if repair.is_complete else {name}
        return len(self.doubts) > before


def rows_for_scoring(rows: Rows, schema: Schema) -> Rows:
    """Without the outcome's and the like, so that one mapping serves a file that lacks them."""
    columns = (*schema.columns, *(each.column for each in on_other_columns(schema)))
    columns += visit_columns(schema)
    names = {schema.id, *(column.name for column in columns)}
    return {name: row for name, row in rows.items() if name in names}


def absent_columns(table: Table, names: Sequence[str], rows: Rows) -> list[str]:
    """The time since the first visit is not among them, since it is worked out."""
    wanted = (name for name in names if name != ELAPSED)
    return [n for n in wanted if not (rows.get(n, row_of()).source or table.matches(n))]


def propose(
    table: Table, reference: Reference, options: CohortOptions, rows: Rows, *, with_outcome: bool
) -> Proposal:
    schema = reference.schema
    file, frame = file_reader(table, schema, options), schema.outcome.follow_up
    proposal = Proposal(dict(rows), Mapper(file, schema, rows, {}, options.missing))
    endings = [schema.outcome.name, *([frame.time] if frame else [])] if with_outcome else []

    def read() -> Floats:
        """Read the file through the rows so far. An unfinished one counts as unknown."""
        blank = dict.fromkeys(proposal.unfinished, row_of(UNKNOWN))
        mapper = Mapper.of(file, schema, proposal.rows | blank, options, with_outcome=with_outcome)
        if with_outcome:
            proposal.mapped = mapped = MappedFile.of(table, mapper, options)
            mapper = mapped.mapper
            reader = chosen_rows(validation_reader(mapped.table, schema, mapped.options)[0]).reader
        else:
            reader = replace(file, table=replace(mapper, is_batch=True).table(file.table))
            reader = replace(reader, table=as_visits(reader.table, schema, options)[0])
            locate(schema, [cells.name for cells in reader.table.columns], table.source)
        proposal.mapper, proposal.reader = mapper, reader
        proposal.coded = {
            c.name: reader.apply(c, reader.table.find(c.name)) for c in schema.columns
        }
        return coded_matrix(schema, {name: each.values for name, each in proposal.coded.items()})

    for name, row in rows.items():
        if row.is_unknown and (held := _ready_made(name, schema, file.table)):
            raise PosteriskError(f"The mapping says that {name!r} is unknown. {held}")
    proposal.add(_absent(file, reference, options, rows, endings), ())
    try:
        values = read()
        assert proposal.reader is not None
        found = column_doubts(
            reference, proposal.mapper, proposal.reader.table, proposal.coded, values
        )
        if proposal.add(found, options.confirm):
            values = read()
        if endings and proposal.unfinished.isdisjoint(endings):
            found = outcome_doubts(reference, proposal.mapper, proposal.reader, values, options)
            if reference.equation and not proposal.doubts:
                stop_at_extreme_risks(reference.equation, values, table.source, options.confirm)
                found = map(_or_mistyped, found)
            proposal.add(found, options.confirm)
    except PosteriskError:
        # The fault may come of a wrong guess, so the doubts that are known come first.
        if not proposal.doubts:
            raise
    return proposal


def _or_mistyped(doubt: Doubt) -> Doubt:
    """A wrong sign looks like exchanged codes, and a wrong constant like another unit of time."""
    also = " A mistyped equation would look the same, so compare it with the paper's first."
    return replace(doubt, message=doubt.message + when(doubt.code, also))


def _ready_made(source: str, schema: Schema, table: Table) -> str:
    """Why a column must not be unknown, if the file has a predictor that is derived from it."""
    for name, expression in schema.derived.items():
        if source in expression.columns and table.matches(name):
            return (
                f"The model works out {name!r} from it, and cannot read the file's own {name!r}, "
                f"so those values would be lost. To use them, fit the model again from a file "
                f"that has {name!r} as a column. To go without them, remove that column."
            )
    return ""


def _absent(
    file: Reader, reference: Reference, options: CohortOptions, rows: Rows, endings: Sequence[str]
) -> list[Doubt]:
    schema, known = reference.schema, file.table
    predictors = [column.name for column in schema.columns]
    # An outcome or a time that an option names is looked for when the cohort is read.
    stated = zip(endings, (options.outcome, options.time), strict=False)
    needed = [*predictors, *(name for name, given in stated if not given)]
    if endings:
        known = with_derived_names(known, options, schema)
    # A derived outcome or time is also there if the mapping gives the columns that it comes from.
    saved = {n: [each.name for each in x.columns] for n, x in schema.definitions.items()}
    derivable = {n for n in endings if n in saved and not absent_columns(known, saved[n], rows)}
    absent = absent_columns(known, [name for name in needed if name not in derivable], rows)
    if not absent:
        return []
    used = [*rules_of(schema), *options.roles, *options.compare, *columns_named(rows)]
    spare = [cells for cells in file.table.columns if not matching(cells.name, used)]
    repairs = {}
    for name, guess in guess_sources(file, reference, absent, spare).items():
        levels, check = rows.get(name, row_of()).levels, guess.check
        if guess.column is None:
            held = _ready_made(name, schema, file.table)
            otherwise = when(
                name in predictors and not held, f", or {UNKNOWN} if it was never recorded"
            )
            check += f"Write the file's column or an expression{otherwise}. {held}"
        source = guess.column or ""
        source = f"`{source}`" if source.lower() == UNKNOWN else source
        repairs[name] = Repair(row_of(source, levels), check.strip(), is_complete=bool(source))
    message = f"It lacks columns that the model needs: {quoted(absent, 12)}."
    return [Doubt(None, absent[0], message, repairs)]
