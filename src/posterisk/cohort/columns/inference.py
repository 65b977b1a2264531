"""Type each column once: a number, a category, or something that is left out."""

import re
from enum import StrEnum

import numpy as np

from posterisk.cohort.columns.categories import infer_levels, merged, with_missing, yes_or_no
from posterisk.cohort.columns.coding import CellKind, read_cell
from posterisk.cohort.columns.contents import Contents, count_contents
from posterisk.cohort.columns.names import names_a_date, names_a_patient
from posterisk.cohort.options import CohortOptions
from posterisk.cohort.schema import Column
from posterisk.tables.cells import NO_WORDS, YES_WORDS, key, tidy
from posterisk.tables.numerals import Marks, Notation, parse
from posterisk.tables.table import Kind, Tally

MANY_LEVELS = 20
MAX_LEVELS = 1_000


class LeftOut(StrEnum):
    DATES = "dates or times"
    TEXT = "free text or identifiers"
    LEVELS = f"more than {MAX_LEVELS:,} categories"
    NUMBERS = "numbers in a form that cannot be read"
    EMPTY = "empty"
    ROW_NAMES = "row names"
    UNNAMED = "no name in the header"
    REDCAP = "REDCap bookkeeping"
    STSET = "added by Stata's stset, which restates the follow-up"
    IDENTIFIER = "marked as an identifier in the dictionary"


def infer_column(
    tally: Tally, options: CohortOptions, notation: Notation, kind: Kind | None = None
) -> Column | LeftOut:
    """Infer the rules for reading a column, or say why it is left out.

    If `kind` or an option states the column's type, that type is used.
    """
    cells = tally.cells
    if cells.name in (*options.categorical, *options.exact, *options.merge):
        kind = kind or "category"
    elif cells.name in options.numeric or (cells.derived and cells.data.type == "double"):
        kind = kind or "number"
    elif kind is None and cells.unnamed:
        return LeftOut.ROW_NAMES if cells.name == "column 1" else LeftOut.UNNAMED
    elif kind is None and cells.shown_as == "date":
        return LeftOut.DATES
    if kind == "category":
        return _category(tally, options)
    rules = _declared(tally, "number", options)
    contents = count_contents(tally, rules, notation)
    if kind == "number":
        return _number(tally, rules, contents, options)
    if contents.is_dates(names_a_date(cells.name)):
        return LeftOut.DATES
    if _is_number(tally, contents):
        padded = _is_padded_identifier(tally)
        return LeftOut.TEXT if padded else _number(tally, rules, contents, options)
    column = _category(tally, options)
    if _is_free_text(tally, column):
        written = contents.is_written_numbers() and not names_a_patient(cells.name, cells.label)
        return LeftOut.NUMBERS if written else LeftOut.TEXT
    return column


def _category(tally: Tally, options: CohortOptions) -> Column | LeftOut:
    # A level may have several spellings, but not as many as ten.
    if len(tally.counts) > 10 * MAX_LEVELS:
        return LeftOut.LEVELS
    column = infer_levels(tally, _declared(tally, "category", options))
    if not column.levels:
        return LeftOut.EMPTY
    if column.name in options.merge:
        column = merged(column, options.merge[column.name])
    return column if len(column.levels) <= MAX_LEVELS else LeftOut.LEVELS


def _declared(tally: Tally, kind: Kind, options: CohortOptions) -> Column:
    cells = tally.cells
    return Column(
        name=cells.name,
        kind=kind,
        label=cells.label,
        missing=tuple(code for code in map(tidy, cells.missing_codes(kind)) if code),
        missing_ranges=cells.missing_ranges,
        exact=kind == "category" and cells.name in options.exact,
    )


def _is_number(tally: Tally, contents: Contents) -> bool:
    labels = tally.cells.labels_by_key()
    if tally.cells.categorical or contents.is_empty:
        return False
    if labels and len(contents.numbers) <= MAX_LEVELS:
        # A scale with only its ends labelled is still a number.
        labelled = sum(key(str(number)) in labels for number in contents.numbers.tolist())
        return 2 * labelled <= len(contents.numbers) and contents.is_numbers()
    return contents.is_numbers() or _is_zero_one(contents)


def _is_zero_one(contents: Contents) -> bool:
    """Whether the cells are ones and zeros, some of which may be written as yes and no."""
    if not 0 < len(contents.numbers) <= 2 or contents.limit_rows or contents.unit:
        return False
    return bool(yes_or_no([*map(str, contents.numbers.tolist()), *contents.words]))


def _number(tally: Tally, rules: Column, contents: Contents, options: CohortOptions) -> Column:
    aliases = {
        key(label): code
        for code, label in tally.cells.labels_by_key().items()
        if not _is_exact_number(label) and read_cell(rules, code, Marks())[1] == CellKind.VALUE
    }
    if np.isin(contents.numbers, (0, 1)).all() and not aliases:
        aliases = dict.fromkeys(YES_WORDS, "1") | dict.fromkeys(NO_WORDS, "0")
    return rules.changed(
        aliases=aliases,
        missing=with_missing(rules, contents.missing_words),
        unit=contents.unit,
        thousands=contents.thousands,
        below_limit=0.5 if options.below_limit == "half" else 1.0,
    )


def _is_exact_number(label: str) -> bool:
    numeral = parse(label, Marks())
    return numeral is not None and not numeral.bound


def _is_padded_identifier(tally: Tally) -> bool:
    """Whether the cells are ids with leading zeros, which reading them as numbers would lose."""
    texts = [tidy(text) for text in tally.texts(np.arange(min(len(tally.counts), 1_000)))]
    unique = len(tally.counts) == len(tally.index) and min(map(len, texts)) >= 4
    named = names_a_patient(tally.cells.name, tally.cells.label)
    return (named or unique) and any(re.fullmatch(r"0\d+", text) for text in texts)


def _is_free_text(tally: Tally, column: Column | LeftOut) -> bool:
    if isinstance(column, LeftOut):
        return column == LeftOut.LEVELS and 2 * (tally.counts == 1).sum() > len(tally.counts)
    cells, levels = tally.cells, len(column.levels)
    unique = 2 * levels > tally.counts[[bool(text.strip()) for text in tally.texts()]].sum()
    # Levels are named in the report and the model file, where no id may stand.
    if levels > MANY_LEVELS and (unique or names_a_patient(cells.name, cells.label)):
        return True
    wordy = sum(len(level.split()) for level in column.levels) >= 4 * levels
    typed = cells.categorical or column.labelled
    return wordy and not typed and levels > (3 if unique else 3 * MANY_LEVELS)
