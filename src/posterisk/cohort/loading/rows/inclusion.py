"""Apply the inclusion criteria: `where`, a saved model's eligibility, and a temporal split."""

from dataclasses import dataclass, replace
from typing import Any, final

import numpy as np

from posterisk.cohort.cohort import Excluded
from posterisk.cohort.conditions import signed
from posterisk.cohort.loading.derivation import require_values
from posterisk.cohort.loading.findings import concern, note
from posterisk.cohort.loading.reader import Reader
from posterisk.cohort.loading.rows.blank_exclusions import BlankExclusion
from posterisk.cohort.loading.rows.groups import rank_patients, read_ids
from posterisk.cohort.loading.rows.where import conditions_of
from posterisk.cohort.schema import Criterion
from posterisk.core.errors import PosteriskError
from posterisk.core.findings import Finding
from posterisk.core.phrases import Counted, Option, phrase
from posterisk.core.records import Bools, Floats
from posterisk.core.wording import listed
from posterisk.tables.dates import iso, read_dates, typed_date

_REPORT_OTHER_POPULATION = (
    "Report these figures as being for other patients than the model was developed on."
)


@final
@dataclass(frozen=True)
class Rows:
    reader: Reader
    excluded: Excluded
    findings: tuple[Finding, ...] = ()
    # The criteria that a model developed on these rows will record.
    eligibility: tuple[Criterion, ...] = ()
    for_blanks: tuple[BlankExclusion, ...] = ()

    def keeping(self, keep: Bools, *findings: Finding, **excluded: Any) -> "Rows":
        counts = self.excluded.model_copy(update=excluded)
        findings = (*self.findings, *findings)
        return replace(self, reader=self.reader.where(keep), excluded=counts, findings=findings)

    def losing(self, column: str, blank: Bools, among: Bools | None = None) -> "Rows":
        """Record the rows that the next filter excludes for a blank in this column."""
        among = np.ones_like(blank) if among is None else among
        if not blank[among].any():
            return self
        lost = BlankExclusion(column, self.reader.where(among), blank[among])
        return replace(self, for_blanks=(*self.for_blanks, lost))

    def noting(self, finding: Finding) -> "Rows":
        return replace(self, findings=(*self.findings, finding))


def chosen_rows(reader: Reader) -> Rows:
    rows = _meeting_conditions(Rows(reader, Excluded()))
    dates = dates_of(rows.reader)
    if dates is not None and np.isnan(dates).all():
        raise reader.table.refusal(
            phrase("{!r} holds no date. Change {date}.", reader.options.date)
        )
    for criterion in reader.schema.eligibility if reader.schema else ():
        rows = _eligible(rows, criterion)
    if reader.options.split_at is not None:
        rows = _split_in_time(rows, reader.options.split_at)
    require_values(rows.reader)
    return rows


def dates_of(reader: Reader) -> Floats | None:
    name = reader.options.date
    return None if name is None else read_dates(reader.table, reader.table.find(name))


def _count(rows: Bools) -> Counted:
    return Counted(int(rows.sum()), "row")


def _meeting_conditions(rows: Rows) -> Rows:
    reader = rows.reader
    conditions = list(conditions_of(reader))
    if not conditions:
        return rows
    keep, words = np.all([each.met for each in conditions], axis=0), [c.words for c in conditions]
    if not keep.any():
        raise reader.table.refusal(phrase("no row has {}. Change {where}.", listed(words)))
    unknown = ~keep & np.all([each.met | each.blank for each in conditions], axis=0)
    message = phrase("Kept rows with {}; excluded {}", listed(words), _count(~keep))
    blanks = phrase(", {} only for a blank", _count(unknown)) if unknown.any() else ""
    criteria = tuple(each.criterion for each in conditions if each.criterion)
    for name, each in zip(reader.options.where, conditions, strict=True):
        among = np.ones_like(keep)
        for other in conditions:
            among &= other.met | other.blank | (other is each)
        rows = rows.losing(name, ~each.met if name == reader.options.time else each.blank, among)
    return replace(rows, eligibility=criteria).keeping(
        keep,
        note("stratum", phrase("{}{}.", message, blanks), reader.options.where),
        outside_stratum=int((~keep).sum()),
        where=str(listed(words, most=99)),
    )


def _eligible(rows: Rows, criterion: Criterion) -> Rows:
    """Apply a saved model's criterion, except where the user's own conditions replace it."""
    reader, name = rows.reader, criterion.column.name
    meant = f"The model is for patients with {criterion.words}"
    if found := reader.table.matches(name):
        name, values = found[0].name, reader.apply(criterion.column, found[0]).values
    else:
        message = f"{meant}, and this file has no column {name!r} to check that by."
        repair = "Make sure that it holds only such patients, or add the column."
        return rows.noting(concern("eligibility", message, repair, [name]))
    own = [signed(text)[0] for text in reader.options.where.get(name, ())]
    keep = criterion.rule.yielding_to(own).met_by(values)
    if not keep.any():
        message = f"{meant}, and no row here is one of them. All were kept."
        repair = f"Check how {name!r} is coded. If it is right: {_REPORT_OTHER_POPULATION.lower()}"
        return rows.noting(concern("eligibility", message, repair, [name]))
    beyond = keep & criterion.rule.broken_by(values)
    if beyond.any():
        message = phrase("{}, but {where} keeps {} outside that.", meant, _count(beyond))
        rows = rows.noting(concern("eligibility", message, _REPORT_OTHER_POPULATION, [name]))
    if keep.all():
        return rows
    message = phrase("{}; excluded {}.", meant, Counted(int((~keep).sum()), "other row"))
    return rows.losing(name, np.isnan(values)).keeping(
        keep,
        note("eligibility", message, [name]),
        ineligible=(rows.excluded.ineligible or 0) + int((~keep).sum()),
        eligibility=" and ".join(filter(None, (rows.excluded.eligibility, criterion.words))),
    )


def _split_in_time(rows: Rows, split_at: str) -> Rows:
    """Keep one side of a temporal split: the earlier for development, the later for validation.

    All of a patient's rows go by that patient's first date.
    """
    reader, options = rows.reader, rows.reader.options
    own = dates_of(reader)
    if own is None:
        raise PosteriskError(phrase("With {split_at}, name the column of dates with {date}."))
    split, first = typed_date(split_at, Option("split_at")).start, own
    if options.id:
        patient = rank_patients(read_ids(reader.tally(options.id)))
        earliest = np.full(patient.max() + 1, np.nan)
        np.fmin.at(earliest, patient, own)
        first = earliest[patient]
    earlier, later, undated = first < split, first >= split, np.isnan(first)
    if not (earlier.any() and later.any()):
        message = "the dates run from {} to {}, with a median of {}. Put {split_at} among them."
        days = (iso(pick(first[~undated])) for pick in (np.min, np.max, np.median))
        raise reader.table.refusal(phrase(message, *days))
    rows = rows.losing(str(options.date), undated)
    counts = {"no_date": int(undated.sum()), "split_at": iso(split)}
    if reader.schema:
        return rows.keeping(later, earlier=int(earlier.sum()), **counts)
    # Only months are quoted, since the first and the last day are single patients' dates.
    first_month, last_month = (iso(pick(own))[:7] for pick in (np.nanmin, np.nanmax))
    message = phrase(
        "By {!r}, {} from {} went to development, and {} from {} to {} to validation.",
        *(options.date, _count(earlier), first_month),
        *(_count(later), iso(split), last_month),
    )
    carried = earlier & (own >= split)
    if carried.any():
        message = phrase(
            "{} Development keeps {} of its patients after that.", message, _count(carried)
        )
    findings = [note("split-in-time", message, [str(options.date)])]
    if undated.any():
        message = phrase("Excluded {} with no date in {!r}.", _count(undated), options.date)
        repair = "Fill in the dates, or report how those patients differ from the rest."
        findings.append(concern("missing-date", message, repair, [str(options.date)]))
    return rows.keeping(earlier, *findings, later=int(later.sum()), **counts)
