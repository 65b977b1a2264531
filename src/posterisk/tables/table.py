"""A table of untyped cells, which is what every file format is read into."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import Any, Literal, final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from posterisk.core.errors import PosteriskError
from posterisk.core.phrases import phrase
from posterisk.core.records import Bools, Floats, Ints
from posterisk.core.wording import quoted, suggest
from posterisk.tables.cells import MISSING_WORDS, NO_NUMBER_WORDS, key, name_key, spell, tidy

Kind = Literal["number", "category"]
# Rows are read this many at a time, which bounds memory when scoring.
CHUNK_ROWS = 10_000
# The largest inputs that are read. Each is well above real use.
MAX_ROWS = 5_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 500_000_000
MAX_CELL_LENGTH = 32_767


@final
@dataclass(frozen=True)
class Cells:
    """One column, with what its file declares about it."""

    name: str
    data: pa.ChunkedArray  # text, or numbers where the format has them
    label: str | None = None
    value_labels: Mapping[str, str] = field(default_factory=dict)
    missing: tuple[str, ...] = ()
    missing_ranges: tuple[tuple[float, float], ...] = ()
    native: bool = False  # the format stores real numbers, so a point is a decimal point
    categorical: bool = False
    unnamed: bool = False
    name_in_group: str | None = None  # its name in the lower row of a two-level header
    # If a format displays numbers as dates or percentages, `data` holds the displayed text.
    shown_as: Literal["date", "percent"] | None = None
    stored: pa.ChunkedArray | None = None
    uncalculated: frozenset[int] = frozenset()  # lines whose formula has no saved result
    derived: bool = False  # it was worked out from other columns, and is not in the file

    def as_stored(self) -> "Cells":
        """The column with the numbers behind its dates or percentages."""
        if self.stored is None:
            return self
        return replace(self, data=self.stored, shown_as=None, stored=None, native=True)

    def labels_by_key(self) -> dict[str, str]:
        """Map each code to its value label.

        Codes that share a label stay distinct, since the label may have been truncated.
        """
        uses = Counter(map(key, self.value_labels.values()))
        return {
            key(code): label if uses[key(label)] == 1 else f"{label} ({key(code)})"
            for code, label in self.value_labels.items()
        }

    def clashing_codes(self) -> set[str]:
        """The codes that are also another code's label, as when 1 to 4 are labelled 0 to 3."""
        labels = self.labels_by_key()
        return {key(label) for code, label in labels.items() if key(label) != code} & set(labels)

    def missing_codes(self, kind: Kind) -> tuple[str, ...]:
        """The declared missing codes, and the codes whose label means missing."""
        # "None" labels a count of zero.
        words = MISSING_WORDS | NO_NUMBER_WORDS - {"none"} if kind == "number" else {"missing"}
        labelled = (code for code, label in self.value_labels.items() if label.lower() in words)
        return (*self.missing, *labelled)


@final
@dataclass(frozen=True)
class Tally:
    """A dictionary-encoded column: its distinct cells, and their counts.

    Rules are applied to each distinct cell once, and `index` maps the results back to the rows.
    """

    cells: Cells
    distinct: pa.Array
    index: Ints
    counts: Ints

    def texts(self, positions: Ints | None = None) -> list[str]:
        if positions is not None and not len(positions):
            return []
        chosen = self.distinct if positions is None else self.distinct.take(positions)
        texts = [text or "" for text in chosen.cast(pa.string()).to_pylist()]
        if pa.types.is_floating(chosen.type):  # Arrow gives a long code an exponent
            return [spell(float(text)) if "e+" in text else text for text in texts]
        return texts

    def plain_numbers(self, marks: str) -> Floats:
        """The value of each cell that is only digits and one of these decimal marks, else NaN."""
        cells = self.distinct
        if pa.types.is_string(cells.type):
            pattern = rf"^-?\d+([{marks}]\d+)?([eE][-+]?\d+)?$" if marks else r"^-?\d+$"
            cells = pc.if_else(pc.match_substring_regex(cells, pattern), cells, None)
            cells = pc.replace_substring(cells, ",", ".") if "," in marks else cells
        values = cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        return np.where(np.isfinite(values), values + 0.0, np.nan)


@final
@dataclass(frozen=True)
class Table:
    source: str  # the file's name, for messages
    columns: tuple[Cells, ...]
    lines: Ints  # where each row stands in the file, from 1
    unit: str = "row"  # what `lines` counts
    decided: Mapping[str, Any] = field(default_factory=dict)  # read options that were detected
    skipped: Sequence[int] = ()  # lines that held titles, notes or the header again
    hidden: Collection[int] = ()  # lines that a spreadsheet does not show
    has_row_names: bool = False  # the first column holds row names, and has no header cell
    keep: Bools | None = None

    @property
    def rows(self) -> Ints:
        """The positions of the rows that are kept."""
        return np.arange(len(self.lines)) if self.keep is None else np.flatnonzero(self.keep)

    def where(self, keep: Bools) -> "Table":
        """Keep only these of the current rows. No cell is copied."""
        return self if keep.all() else replace(self, keep=self.spread(keep, False))

    def spread(self, values: NDArray[Any], fill: object) -> NDArray[Any]:
        """From a value for each kept row to one for every row."""
        whole = np.full(len(self.lines), fill, values.dtype)
        whole[self.rows] = values
        return whole

    def line(self, row: int) -> int:
        return int(self.lines[self.rows[row]])

    def place(self, row: int) -> str:
        return f"{self.unit} {self.line(row)}"

    def among(self, lines: Collection[int]) -> Ints:
        """The kept rows that stand on these lines."""
        return np.flatnonzero(np.isin(self.lines[self.rows], list(lines)) if lines else ())

    def refusal(self, message: str, row: int | None = None) -> PosteriskError:
        """An error that names the file and, if given, the place of a row."""
        place = "" if row is None else f", {self.place(row)}"
        return PosteriskError(phrase("{}{}: {}", self.source, place, message))

    def tally(self, cells: Cells) -> Tally:
        data = cells.data if self.keep is None else cells.data.filter(self.keep)
        encoded = data.combine_chunks().dictionary_encode(null_encoding="encode")
        index = encoded.indices.to_numpy().astype(np.int64)
        return Tally(cells, encoded.dictionary, index, np.bincount(index))

    def matches(self, name: str) -> list[Cells]:
        return [self.columns[i] for i in matching(name, [cells.name for cells in self.columns])]

    def find(self, name: str, named_by: object = "an option") -> Cells:
        """The one column of this name."""
        found = self.matches(name)
        if len(found) > 1:
            raise repeated_names(self.source, [name])
        if found:
            return found[0]
        names = [cells.name for cells in self.columns]
        message = "{} has no column {!r}, which {} names. {}"
        near = get_close_matches(name.casefold(), map(str.casefold, names))
        if "header_row" in self.decided and not near:
            message += " These names are from {} {}; {header_row} chooses another."
        header = (self.unit, self.decided.get("header_row"))
        hint = suggest(name, names)
        raise PosteriskError(phrase(message, self.source, name, named_by, hint, *header))


def matching(name: str, names: Sequence[str]) -> list[int]:
    """Find the positions of `name`, by an exact match or else by `name_key`."""
    tidied = tidy(name)
    exact = [position for position, other in enumerate(names) if other == tidied]
    folded = name_key(name)
    return exact or [position for position, other in enumerate(names) if name_key(other) == folded]


def repeated_names(source: str, names: Iterable[str]) -> PosteriskError:
    return PosteriskError(
        f"{source} has duplicate columns: more than one is named {quoted(names)}. "
        "Rename or remove one."
    )


def check_size(source: str, rows: int, columns: int) -> None:
    """Refuse a table that is beyond a limit, before it is read."""
    limits = {"columns": MAX_COLUMNS, "rows": MAX_ROWS, "cells": MAX_CELLS}
    for (what, most), count in zip(limits.items(), (columns, rows, rows * columns), strict=True):
        if count > most:
            raise PosteriskError(
                f"{source} has more than the limit of {most:,} {what}. "
                "Save a copy with only the rows and columns that you need."
            )
