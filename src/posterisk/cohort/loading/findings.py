"""Findings about how the file was read. They are the same when the written plan is run again."""

import codecs
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, final

import numpy as np

from posterisk.cohort.columns.bookkeeping import is_checkbox
from posterisk.cohort.columns.coding import CellKind, Coded
from posterisk.cohort.columns.inference import LeftOut
from posterisk.cohort.columns.names import names_a_patient
from posterisk.cohort.columns.suspect_numbers import (
    holds_lists_of_codes,
    holds_serial_dates,
    labelled_non_answers,
)
from posterisk.cohort.loading.reader import Reader
from posterisk.cohort.loading.rows.groups import distinct_ids
from posterisk.core.counts import PRIVACY_FLOOR
from posterisk.core.findings import Finding, Status
from posterisk.core.phrases import Counted, Piece, phrase, pieces_of
from posterisk.core.wording import detailed, listed, quoted, when
from posterisk.tables.cells import key
from posterisk.tables.numerals import Marks, other_mark, parse
from posterisk.tables.table import Cells, Table

CALCULATE = "Open the workbook in a spreadsheet program and save it, which works out its formulas."
_FEW_CELLS = 0.01  # as a share of the rows; so few cannot change a verdict
# By code: the message around the list of columns, and the repair if it is a concern.
_COLUMN_NOTES: Mapping[str, tuple[str, str | None]] = {
    "stray-text": (
        "Cells that are not numbers were read as missing in {}.",
        "Correct them, list them with {missing}, or {categorical:use} if they are categories.",
    ),
    "stray-dates": (
        "Cells that are not dates were read as missing in {}.",
        "Correct them, or list them with {missing}.",
    ),
    "unseen-levels": (
        "Categories that the model has not seen were scored with its rare ones, or else as an "
        "average patient, in {}.",
        "Recode them as in the development cohort, if they mean the same.",
    ),
    "outside-range": (
        "Values outside the model's allowed range were read as missing in {}.",
        "Check their units. If they are codes, list them with {missing}.",
    ),
    "mixed-decimals": (
        "Numbers with the other decimal mark were read as decimals too in {}.",
        "Check them; if they are lists of codes, such as 1,3, {categorical:use}.",
    ),
    "code-lists": (
        "Cells such as 1,3 were read as decimals in {}, but they may be lists of ticked codes.",
        "Give each code a column of its own, or {categorical:use}. If they are decimals, confirm "
        "that with {numeric}.",
    ),
    "serial-dates": (
        "Numbers near 45,000 were read as measurements in {}, but they may be a spreadsheet's "
        "dates.",
        "If they are dates, {drop:use}. If not, confirm that with {numeric}.",
    ),
    "labelled-codes": (
        "Codes with a label, which may mark non-answers, were read as measurements in {}.",
        "If they are not measurements, {missing:use}. If they are, confirm that with {numeric}.",
    ),
    "numeric-labels": (
        "Value labels are numbers that differ from their codes in {}. The model goes by the "
        "labels, so it would misread a file of bare codes.",
        "Score files that hold the labels, or make each code equal its label.",
    ),
    "unused-missing": (
        "A code that was declared missing matches no cell in {}.",
        "Check its spelling, and give {missing} each code {@separately}.",
    ),
    "redcap-checkbox": (
        "In REDCap checkboxes, 0 or Unchecked also stands for a question never asked: {}.",
        "Blank the cells of forms that were not filled in and of fields hidden by branching.",
    ),
    "detection-limits": (
        "Results beyond a limit, such as <0.1 or >90, were read as {} in {}.",
        None,
    ),
    "missing-values": ("Words and codes were read as missing in {}.", None),
    "merged-spellings": ("Spellings of one category were joined in {}.", None),
    "units": ("A unit after the numbers was removed in {}.", None),
}

# A saved model has fixed each column's type, so no option can change or confirm one.
_REPAIRS_FOR_A_SAVED_MODEL = {
    "stray-text": "Correct them, or list them with {missing}.",
    "mixed-decimals": "Correct any that are not decimals.",
    "code-lists": "Correct any that are not decimals.",
    "labelled-codes": "If they are not measurements, {missing:use}.",
}


def note(code: str, message: str, columns: Iterable[str] = ()) -> Finding:
    """A finding that records a decision, and needs no action."""
    return Finding(code=code, status=Status.PASS, message=message, columns=tuple(columns))


def concern(
    code: str, message: str, repair: str, columns: Iterable[str] = (), *, is_minor: bool = False
) -> Finding:
    """A finding that the user should act on."""
    made = note(code, message, columns)
    return made.model_copy(
        update={"status": Status.CONCERN, "repair": repair, "is_minor": is_minor}
    )


@final
class ColumnFindings:
    """Collects each column's findings as it is read, so that its cells need not be kept."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._details: dict[str, dict[str, Piece]] = defaultdict(dict)
        self._labelled: dict[str, list[str]] = {}

    def add(self, coded: Coded) -> None:
        column = coded.column
        # A written plan also lists a column under `numeric` for having stray text.
        confirmed = column.name in self._reader.options.numeric and not coded.count(
            CellKind.UNREADABLE
        )
        in_doubt = column.kind == "number" and not (confirmed or column.dates)
        labels = labelled_non_answers(coded) if in_doubt else {}
        if labels:
            self._labelled[column.name] = list(labels)
        commas = in_doubt and self._reader.notation.decimal == ","
        details: dict[str, Piece | Literal[False] | None] = {
            "stray-text": self._located(coded, CellKind.UNREADABLE),
            "stray-dates": self._located(coded, CellKind.NO_DATE),
            "unseen-levels": not _only_rare_labels(coded) and self._located(coded, CellKind.UNSEEN),
            "outside-range": self._located(coded, CellKind.OUTSIDE),
            "mixed-decimals": self._other_decimals(coded),
            "code-lists": commas and holds_lists_of_codes(coded) and "lists",
            "serial-dates": in_doubt
            and not self._reader.schema
            and holds_serial_dates(coded)
            and "dates",
            "labelled-codes": listed(
                (f"{code} = {quoted([text])}" for code, text in labels.items()), 40
            ),
            "numeric-labels": column.kind == "category"
            and quoted(sorted(coded.tally.cells.clashing_codes()), 4),
            "unused-missing": quoted(self._unused_codes(coded)),
            "redcap-checkbox": is_checkbox(column.name) and "checkbox",
            "detection-limits": _cells(coded, CellKind.LIMIT),
            "missing-values": _missing_spellings(coded),
            "merged-spellings": _joined_spellings(coded),
            "units": column.unit,
        }
        for code, detail in details.items():
            if detail:
                self._details[code][column.name] = detail

    def findings(self) -> Iterator[Finding]:
        half = self._reader.options.below_limit == "half"
        rule = "the limit" + when(half, " (half of it, when below)")
        for code, (message, repair) in _COLUMN_NOTES.items():
            if details := self._details[code]:
                bare = code in ("redcap-checkbox", "code-lists", "serial-dates")
                columns = quoted(details) if bare else detailed(details)
                text = phrase(message, *[rule] * (code == "detection-limits"), columns)
                names, codes = list(details), self._labelled if code == "labelled-codes" else None
                if repair:
                    if self._reader.schema:
                        repair = _REPAIRS_FOR_A_SAVED_MODEL.get(code, repair)
                    advice = phrase(
                        repair, categorical=names, numeric=names, drop=names, missing=codes
                    )
                    is_minor = all(map(self._is_a_few_cells, details.values()))
                    yield concern(code, text, advice, details, is_minor=is_minor)
                else:
                    yield note(code, text, details)

    def _is_a_few_cells(self, detail: Piece) -> bool:
        count = next(filter(None, pieces_of(detail)))
        most = max(1, _FEW_CELLS * len(self._reader.table.rows))
        return isinstance(count, Counted) and count.number <= most

    def _located(self, coded: Coded, kind: CellKind) -> str | None:
        count = _cells(coded, kind)
        return count and phrase("{}, from {}", count, self._reader.table.place(coded.first(kind)))

    def _unused_codes(self, coded: Coded) -> list[str]:
        """The missing codes that were given for this column and match none of its cells.

        Codes for every column are not reported, nor are those that the file itself declares.
        """
        cells, found = coded.tally.cells, set(map(key, coded.spellings(CellKind.MISSING)))
        found |= {key(label) for code, label in cells.labels_by_key().items() if code in found}
        parsed = (parse(text, Marks()) for text in found)
        values = {numeral.value for numeral in parsed if numeral} - {None}
        declared = Counter(map(key, cells.missing_codes(coded.column.kind)))
        given, starts = self._reader.options.missing.get(cells.name, ()), self._reader.starts
        if starts and cells.name in starts.carried:
            return []  # an earlier value has taken each code's place
        unused = (code for code in given if key(code) not in found and declared[key(code)] == 1)
        numerals = {code: parse(code, Marks()) for code in unused}
        return [code for code, n in numerals.items() if not (n and n.value in values)]

    def _other_decimals(self, coded: Coded) -> Counted | None:
        if coded.column.kind == "category" or coded.tally.distinct.type != "string":
            return None
        mark = other_mark(self._reader.notation.decimal)
        if coded.tally.cells.native and mark == ".":
            return None
        # Digits that were grouped by this mark have a value other than their decimal reading.
        as_decimal = coded.tally.plain_numbers(mark)
        odd = (as_decimal == coded.distinct) & (as_decimal % 1 != 0)
        odd[odd] = [mark in text for text in coded.tally.texts(np.flatnonzero(odd))]
        return Counted(int(coded.tally.counts[odd].sum()), "cell") if odd.any() else None


def _cells(coded: Coded, kind: CellKind) -> Counted | None:
    count = coded.count(kind)
    return Counted(count, "cell") if count else None


def _missing_spellings(coded: Coded) -> str | None:
    count = _cells(coded, CellKind.MISSING)
    spellings = sorted(set(coded.spellings(CellKind.MISSING)))
    return count and phrase("{}: {}", count, quoted(spellings, 4))


def _only_rare_labels(coded: Coded) -> bool:
    """Whether every unseen label is rare, as a model that pooled its rare labels expects."""
    counts = coded.tally.counts[coded.kinds == CellKind.UNSEEN]
    return coded.column.other is not None and counts.max(initial=0) < PRIVACY_FLOOR


def _joined_spellings(coded: Coded) -> str | None:
    if coded.column.kind == "number":
        return None
    spellings = set(coded.spellings(CellKind.VALUE))
    levels = len(np.unique(coded.distinct[coded.kinds == CellKind.VALUE]))
    return f"{len(spellings)} into {levels}" if len(spellings) > levels else None


def left_out_findings(left_out: Mapping[str, str]) -> Iterator[Finding]:
    """One finding for each reason why columns are not predictors."""
    for reason in dict.fromkeys(left_out.values()):
        names = [name for name, why in left_out.items() if why == reason]
        # These may be predictors that the user expects to be used.
        doubtful = reason in (LeftOut.LEVELS, LeftOut.NUMBERS, LeftOut.UNNAMED)
        repair = _LEFT_OUT_REPAIRS.get(reason, "To use one, {categorical:use} or {numeric}.")
        yield Finding(
            code="left-out",
            status=Status.CONCERN if doubtful else Status.PASS,
            message=f"Left out of the predictors ({reason}): {quoted(names)}.",
            repair=repair and phrase(repair, drop=names),
            columns=tuple(names),
        )


_LEFT_OUT_REPAIRS: Mapping[str, str | None] = {
    LeftOut.DATES: "To use a date, add a column with an age or a duration.",
    LeftOut.LEVELS: "Join its categories into a few, with {merge}.",
    LeftOut.UNNAMED: "Give it a name in the header, or {drop:use}.",
    LeftOut.NUMBERS: "Write one plain number in each cell, in one unit, or {drop:use}.",
    LeftOut.EMPTY: None,
    LeftOut.STSET: None,
    LeftOut.IDENTIFIER: None,
    LeftOut.ROW_NAMES: None,
}


def file_findings(table: Table) -> Iterator[Finding]:
    """Report how the file was read, where the user could not otherwise tell."""
    encoding = table.decided.get("encoding")
    if encoding and not codecs.lookup(encoding).name.startswith(("utf", "ascii")):
        message = "The text was read as {}. If its words look wrong, name another with {encoding}."
        yield note("encoding", phrase(message, encoding))
    if skipped := sorted(table.skipped):
        lines = f"{table.unit} {listed(map(str, skipped), 10)}"
        yield note("skipped-rows", f"Titles, notes or repeated headers were skipped: {lines}.")
    if table.has_row_names:
        message = "The header is one cell short, so each row's first cell was read as a row name."
        yield note("row-names", message)
    rows = table.among(table.hidden)
    if len(rows):
        message = "The sheet hides {}, as a filter does, from {}. They were read like the rest."
        text = phrase(message, Counted(len(rows), "row"), table.place(rows[0]))
        repair = "If they do not belong in the cohort, delete them. If they do, show them."
        yield concern("hidden-rows", text, repair)


def formula_findings(table: Table, columns: Iterable[Cells]) -> Iterator[Finding]:
    """Report formulas that have no saved result, as when a program wrote the workbook."""
    counts = {cells.name: len(table.among(cells.uncalculated)) for cells in columns}
    if details := {name: Counted(count, "cell") for name, count in counts.items() if count}:
        message = "Formulas with no saved result were read as missing in {}."
        yield concern("uncalculated", phrase(message, detailed(details)), CALCULATE, details)


def undeclared_patient_findings(reader: Reader) -> Iterator[Finding]:
    """If no id was named, look for repeats in any column that is named like one."""
    repeats = {}
    for cells in reader.table.columns:
        if names_a_patient(cells.name, cells.label) and cells.name != reader.options.site:
            tally = reader.table.tally(cells)
            rows = tally.counts[[bool(text) for text in distinct_ids(tally)]]
            if max(3, rows.sum() / 100) <= len(rows) < rows.sum():
                counts = Counted(len(rows), "value"), Counted(int(rows.sum()), "row")
                repeats[cells.name] = phrase("{} in {}", *counts)
    if repeats:
        message = (
            "Patients seem to have several rows, which would fall on both sides of a split and "
            "flatter every result: {}."
        )
        only = next(iter(repeats)) if len(repeats) == 1 else None
        repair = phrase("Name the column that identifies a patient with {id}.", id=only)
        yield concern("repeated-patients", phrase(message, detailed(repeats)), repair, repeats)
