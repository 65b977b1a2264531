"""Read a dictionary file: a table with a row for each of the cohort's columns, or REDCap's own."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import final

from posterisk.cohort.dictionary import redcap
from posterisk.cohort.words import ColumnWords
from posterisk.core.errors import PosteriskError
from posterisk.core.phrases import Option, pieces_of
from posterisk.core.wording import quoted
from posterisk.tables.cells import MISSING_WORDS, NO_WORDS, YES_WORDS, name_key, tidy
from posterisk.tables.numerals import Marks, Notation, parse, shown_mark
from posterisk.tables.options import ReadOptions
from posterisk.tables.sources import read_chunks
from posterisk.tables.table import Cells, Table

HEADINGS = {
    "name": ("name", "variable", "column", "variable name", "field name", "variable / field name"),
    "label": ("label", "variable label", "field label"),
    "unit": ("unit", "units"),
    "levels": ("levels", "level names", "value labels"),
    "low": ("low", "min", "minimum", "text validation min"),
    "high": ("high", "max", "maximum", "text validation max"),
    "identifier": ("identifier", "identifier?"),
    "missing codes": ("missing codes",),
}
# The headings of a REDCap dictionary, as downloaded from its pages or from its API.
_REDCAP = {
    "type": ("field type",),
    "choices": ("choices, calculations, or slider labels", "select choices or calculations"),
    "note": ("field note",),
    "validation": ("text validation type or show slider number",),
    "annotation": ("field annotation",),
}
# In order of preference, since a code such as ">=65" may hold the mark itself.
PAIRS = (r"(.+?) =(?: (.*))?", r"(.+?)(?<![<>])=(.*)", r"(.+?)[,:](.*)")
BAR = r"(?<!\\)\|"  # unless it is escaped, as part of a name
# The apostrophe that stops text from running as a formula.
_GUARD = re.compile(r"(?:^|(?<=;)|(?<=; ))'(?=[-+=@])")


def unguarded(text: str) -> str:
    return _GUARD.sub("", tidy(text))


@final
@dataclass(frozen=True)
class Dictionary:
    source: str
    rows: Mapping[str, ColumnWords]  # by name
    identifiers: frozenset[str]
    missing: Mapping[str, tuple[str, ...]]  # the codes that a column may have, by name
    unread: tuple[str, ...]  # headings that were not recognised

    def rows_for(self, columns: Sequence[str]) -> dict[str, list[str]]:
        """Find the rows that could describe each column.

        Labels are matched too, since REDCap can use them as an export's headings.
        """
        by_key, by_label = defaultdict(list), defaultdict(list)
        for name, words in self.rows.items():
            by_key[name_key(name)].append(name)
            if words.label:
                by_label[name_key(words.label.rstrip(": "))].append(name)
        found, taken = {}, set(columns)
        for column in columns:
            rows = by_key[name_key(column)] or by_label[name_key(redcap.label_in(column))]
            found[column] = [column] if column in rows else [n for n in rows if n not in taken]
        return found


@final
@dataclass(frozen=True)
class _Row:
    table: Table
    position: int
    cells: Mapping[str, str]  # by what their headings mean
    marks: Mapping[str, Marks]

    def __getitem__(self, field: str) -> str:
        return unguarded(self.cells.get(field, ""))

    def word(self, field: str) -> str | None:
        """Read a cell, or None if it is blank. R writes NA for a blank."""
        return None if self[field].lower() in MISSING_WORDS else self[field]

    def refusal(self, message: str) -> PosteriskError:
        return self.table.refusal(message, self.position)

    def limit(self, field: str) -> float | None:
        text = self.word(field)
        if text is None:
            return None
        numeral = parse(text, self.marks[field])
        if numeral is None or numeral.value is None or numeral.bound or numeral.unit:
            raise self.refusal(
                f"the {field} of {self['name']!r} is {quoted([text])}. Write a plain number, such "
                "as 1500 or 1.5, or leave it blank."
            )
        return numeral.value

    @property
    def is_identifier(self) -> bool:
        mark = (self.word("identifier") or "no").lower()
        if mark not in (*YES_WORDS, "1", "x", *NO_WORDS, "0"):
            raise self.refusal(
                f"the identifier mark of {self['name']!r} is {quoted([mark])}. Write y for a "
                "column that identifies people, or leave it blank."
            )
        return mark not in (*NO_WORDS, "0")


def read_dictionary(path: Path) -> Dictionary:
    rows: dict[str, ColumnWords] = {}
    identifiers, missing = set(), {}
    for table in side_tables(path, "dictionary", ["name", "label"]):
        found = _columns(table)
        is_redcap = "type" in found and "choices" in found
        for row in _rows(table, found):
            for name, words in _redcap_entries(row) if is_redcap else _entries(row):
                if rows.setdefault(name, words) != words:
                    raise row.refusal(f"{name!r} has an earlier row too. Keep one of them.")
                if row.is_identifier:
                    identifiers.add(name)
                missing[name] = _redcap_missing(row, words) if is_redcap else _missing(row)
    read = {cells.name for field, cells in found.items() if field in HEADINGS}
    unread = (cells.name for cells in table.columns if not (cells.name in read or cells.unnamed))
    return Dictionary(
        table.source, rows, frozenset(identifiers), missing, () if is_redcap else tuple(unread)
    )


def side_tables(path: Path, what: str, headings: Sequence[str]) -> list[Table]:
    """Read a file that describes the cohort's, such as its dictionary."""
    try:
        return list(read_chunks(path, ReadOptions(pad_rows=True), headings, whole=True))
    except PosteriskError as error:
        if not any(isinstance(piece, Option) for piece in pieces_of(error.message)):
            raise
        # The original message offers options that apply only to the cohort, so it is reworded.
        raise PosteriskError(
            f"The {what} cannot be read. {error.message.split('. ')[0]}. Save it alone as an "
            "Excel workbook or as CSV in UTF-8, with its headings in the first row."
        ) from error


def _columns(table: Table) -> dict[str, Cells]:
    meanings = {name_key(h): field for field, each in (HEADINGS | _REDCAP).items() for h in each}
    found: dict[str, Cells] = {}
    for cells in table.columns:
        field = meanings.get(name_key(cells.name))
        if field and found.setdefault(field, cells) is not cells:
            both = quoted([found[field].name, cells.name])
            raise table.refusal(f"the columns {both} mean the same. Keep one of them.")
    if "name" not in found or len(found.keys() & HEADINGS) < 2:
        raise table.refusal(
            "a dictionary needs a column 'name', and any of 'label', 'unit', 'levels', 'low' and "
            "'high'. Fill in the dictionary.csv that a study writes, or give REDCap's own."
        )
    return found


def _rows(table: Table, found: Mapping[str, Cells]) -> Iterator[_Row]:
    texts = {}
    for field, cells in found.items():
        tally = table.tally(cells)
        texts[field] = tally.texts(tally.index)
    limits = {field: found[field] for field in ("low", "high") if field in found}
    notation = Notation(None, shown_mark(limits.values()), table.decided.get("decimal", "."))
    marks = {field: notation.marks(cells.native, None) for field, cells in limits.items()}
    for position, row in enumerate(zip(*texts.values(), strict=True)):
        yield _Row(table, position, dict(zip(texts, row, strict=True)), marks)


def _entries(row: _Row) -> Iterator[tuple[str, ColumnWords]]:
    if row["name"]:
        words = {field: row.word(field) for field in ("label", "unit")}
        limits = {field: row.limit(field) for field in ("low", "high")}
        yield row["name"], ColumnWords.model_validate(words | limits | {"levels": _levels(row)})


def _missing(row: _Row) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, row["missing codes"].split("|"))))


def _levels(row: _Row) -> dict[str, str]:
    """Parse "0 = No | 1 = Yes". Line breaks, semicolons or commas may replace the bars."""
    if not row.word("levels"):
        return {}
    text = unguarded(re.sub(r"[\r\n]+", "|", row.cells["levels"].strip()))
    between = BAR if "|" in text else ";" if ";" in text else r",(?=[^,=]+=)|,(?= ?-?\d+[:,])"
    names: dict[str, str] = {}
    for piece in filter(None, map(str.strip, re.split(between, text))):
        pair = next(filter(None, (re.fullmatch(form, piece) for form in PAIRS)), None)
        if pair is None or re.search(r"\s-?\d+ ?=", pair[2] or ""):
            raise row.refusal(
                f"the levels of {row['name']!r} have {quoted([piece])}. Write each as its code and "
                "its name, such as 0 = No | 1 = Yes."
            )
        code = pair[1].strip()
        if code in names:
            raise row.refusal(f"the level {code!r} of {row['name']!r} is named twice. Keep one.")
        names[code] = (pair[2] or "").strip().replace("\\|", "|")
    return {code: name for code, name in names.items() if name}


def _redcap_entries(row: _Row) -> Iterator[tuple[str, ColumnWords]]:
    name, kind, label = row["name"], row["type"].lower(), redcap.plain(row["label"]).rstrip(": ")
    choices = redcap.FIXED_CHOICES.get(kind) or redcap.choices_of(row["choices"])
    if not name or kind == "descriptive":
        return
    if kind == "checkbox":
        for code, text in choices.items():
            words = ColumnWords(label=f"{label}: {text}", levels=redcap.FIXED_CHOICES["yesno"])
            yield f"{name}___{re.sub(r'[-.]', '_', code.lower())}", words
    elif kind in ("radio", "dropdown", *redcap.FIXED_CHOICES):
        yield name, ColumnWords(label=label or None, levels=choices)
    elif _is_redcap_number(row):
        # REDCap only warns of a value beyond a limit, unless it is forced or a slider's end. A
        # limit in brackets refers to another field.
        is_hard = kind == "slider" or "@FORCE-MINMAX" in row["annotation"].upper()
        limits = {end: row.limit(end) for end in ("low", "high") if is_hard and "[" not in row[end]}
        words = ColumnWords(label=label or None, unit=redcap.unit_in(row["note"]))
        yield name, words.model_copy(update=limits)
    else:
        yield name, ColumnWords(label=label or None)


def _is_redcap_number(row: _Row) -> bool:
    is_validated = row["validation"].startswith(("number", "integer"))
    return is_validated or row["type"].lower() in ("calc", "slider")


def _redcap_missing(row: _Row, words: ColumnWords) -> tuple[str, ...]:
    """The REDCap missing codes that apply to a field.

    They do not apply to free text or to a field's own choices, where NP may be a nurse
    practitioner.
    """
    if not (words.levels or row["validation"] or _is_redcap_number(row)):
        return ()
    own = {text.upper() for pair in words.levels.items() for text in pair}
    return tuple(code for code in redcap.MISSING_CODES if code not in own)
