"""Apply a dictionary's level names. A name never reorders levels or changes a cell's meaning."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import final

from posterisk.cohort.columns.categories import yes_or_no
from posterisk.cohort.columns.coding import CellKind, read_cell
from posterisk.cohort.loading.findings import concern, note
from posterisk.cohort.schema import Column
from posterisk.cohort.words import ColumnWords
from posterisk.core.findings import Finding
from posterisk.core.phrases import phrase
from posterisk.core.wording import detailed, quoted
from posterisk.tables.cells import key, spell
from posterisk.tables.numerals import Marks


@final
@dataclass
class Doubts:
    """The problems that were found in the level names, by column."""

    absent: dict[str, str] = field(default_factory=dict)
    unmatched: dict[str, str] = field(default_factory=dict)
    clashing: dict[str, str] = field(default_factory=dict)
    numbers: list[str] = field(default_factory=list)
    # If a file holds the names and not the codes, this maps each code to its level.
    codes: dict[str, dict[str, str]] = field(default_factory=dict)

    def findings(self) -> Iterator[Finding]:
        if self.unmatched:
            message = f"Named levels do not occur in {detailed(self.unmatched)}, while levels that "
            message += "do occur have no name."
            repair = "Write each code as the cohort has it, and check that the codings agree."
            yield concern("unmatched-levels", message, repair, self.unmatched)
        if self.clashing:
            message = f"Level names were not used in {detailed(self.clashing)}, since each could "
            message += "mean two levels."
            repair = "Give each level a name of its own that is no other's code, such as 'Grade 2'."
            yield concern("clashing-levels", message, repair, self.clashing)
        if self.absent:
            message = f"Named levels do not occur in {detailed(self.absent)}."
            yield note("absent-levels", message, self.absent)
        if self.numbers:
            message = (
                "Every value has a name in {}, but the models take them as numbers on a scale."
            )
            repair = "If they are codes without an order, {categorical:use}."
            found = note("named-numbers", phrase(message, quoted(self.numbers)), self.numbers)
            yield found.model_copy(update={"repair": phrase(repair, categorical=self.numbers)})


def _level(column: Column, text: str) -> str | None:
    """The level, or the number as it is spelt, that a cell with this text would be."""
    value, kind = read_cell(column.changed(words=ColumnWords()), text, Marks())
    if kind != CellKind.VALUE:
        return None
    return column.levels[int(value)] if column.kind == "category" else spell(value)


def named_levels(
    column: Column, given: Sequence[ColumnWords], values: Sequence[str] | None, doubts: Doubts
) -> dict[str, str]:
    """Match the given names to the column's levels, and record any problem in `doubts`.

    `values` lists the values that occur. It is None for a number that has many.
    """
    names: dict[str, str] = {}
    absent, in_words = [], set()
    for words in given:
        for code, name in words.levels.items():
            level, meant = _level(column, code), _level(column, name)
            if not name or read_cell(column, code, Marks())[1] == CellKind.MISSING:
                continue
            if level is None and meant in column.levels:
                in_words.add(meant)
                doubts.codes.setdefault(column.name, {})[code] = str(meant)
            elif level is None or (values is not None and level not in values):
                absent.append(code)
            elif _stands_for_the_level(column, code, level):
                names[level] = name
    names = column.words.levels | names
    uses = Counter(key(names.get(level, level)) for level in {*names, *column.levels})
    clashing = [
        name
        for level, name in names.items()
        if uses[key(name)] > 1 or _level(column, name) not in (None, level)
    ]
    if clashing:
        doubts.clashing[column.name] = quoted(dict.fromkeys(clashing), 4)
        return dict(column.words.levels)
    unnamed = set(values or ()) - set(names) - in_words
    if absent:
        (doubts.unmatched if unnamed else doubts.absent)[column.name] = quoted(absent, 4)
    if column.kind == "number" and values and len(values) > 2 and not unnamed:
        doubts.numbers.append(column.name)
    return names


def _stands_for_the_level(column: Column, code: str, level: str) -> bool:
    """Whether a code's name can name its level. It cannot if several codes were merged into it."""
    if column.kind == "number" or column.key(code) == column.key(level):
        return True
    others = [alias for alias, target in column.aliases.items() if target == level]
    return bool(yes_or_no([level, *others])) or (column.labelled and len(others) == 1)


def with_words(column: Column, words: ColumnWords) -> Column:
    """Attach the words to a column, and make each level's name an alias for that level."""
    spellings = {
        name: level
        for level, name in words.levels.items()
        if (column.kind == "number" or level in column.levels) and _can_be_alias(column, name)
    }
    aliases = spellings | column.aliases
    return column.changed(label=words.label or column.label, words=words, aliases=aliases)


def _can_be_alias(column: Column, name: str) -> bool:
    """Whether a name can become an alias.

    A word for missing cannot, except "None", which may name a count of zero.
    """
    kind = read_cell(column, name, Marks())[1]
    is_none = key(name) == "none" and column.key(name) not in column.known
    return kind in (CellKind.UNSEEN, CellKind.UNREADABLE, CellKind.LIMIT) or is_none
