"""The answers of the step that matches a file to a model, and the mapping that they make."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any, final

from posterisk.api.matching import Role
from posterisk.cohort.expressions import parse
from posterisk.cohort.expressions.tree import quoted_name
from posterisk.cohort.mapping.rows import UNDECIDED, UNKNOWN, MappingRow, Rows, row_of
from posterisk.core.errors import PosteriskError
from posterisk.core.records import Record
from posterisk.tables import numerals
from posterisk.tables.table import matching

MATCHED = "matched"  # the key of these answers in a draft
# The choices of a source, other than `UNKNOWN`. A column's name follows its prefix.
COLUMN, FORMULA = "column:", "formula"
MISSING = "(missing)"  # the choice that makes a value missing

_NUMBER = r"[\d.,]+(?:e[-+]?\d+)?"
_FACTOR = re.compile(rf"(?:[*×x]|1?\s*([/÷]))?\s*({_NUMBER})(?:\s*([-+])\s*({_NUMBER}))?")


@final
class MatchAnswer(Record):
    """The controls of one of the model's columns. A mistake is kept as typed, to be corrected."""

    role: Role = "predictor"
    source: str = ""
    factor: str = ""
    formula: str = ""
    levels: dict[str, str] = {}

    @classmethod
    def showing(
        cls, row: MappingRow, role: Role, name: str, columns: Collection[str]
    ) -> "MatchAnswer":
        """The controls that stand for a mapping's row, given the file's columns.

        >>> MatchAnswer.showing(row_of("crea / 88.4"), "predictor", "creatinine", ["crea"])
        MatchAnswer(role='predictor', source='column:crea', factor='1/88.4', formula='', levels={})
        """
        names, text = list(columns), row.source or name
        if row.is_unknown:
            return cls(role=role, source=UNKNOWN)
        if found := matching(text, names):
            return cls(role=role, source=COLUMN + names[found[0]], levels=row.levels)
        if text == name:
            return cls(role=role, levels=row.levels)
        with suppress(PosteriskError):
            for column in parse(text).columns[:1]:
                rest = text.removeprefix(quoted_name(column)).strip()
                if column in names and rest != text and (not rest or _arithmetic(rest)):
                    factor = as_factor(rest)
                    return cls(role=role, source=COLUMN + column, factor=factor, levels=row.levels)
        return cls(role=role, source=FORMULA, formula=text, levels=row.levels)

    @property
    def column(self) -> str:
        """The file's column, if the source is one."""
        return self.source.removeprefix(COLUMN) if self.source.startswith(COLUMN) else ""

    @property
    def unfinished(self) -> str | None:
        """What the user must still do before it makes a row."""
        if self.source == FORMULA and not self.formula:
            return "Type the formula."
        if self.factor and not _arithmetic(self.factor):
            return "Type the factor as a number, such as 38.67, or as 1/88.4."
        if UNDECIDED in self.levels.values():
            return "Say what each of its values means."
        return None

    @property
    def row(self) -> MappingRow:
        """Without whatever is unfinished."""
        levels = {theirs: ours for theirs, ours in self.levels.items() if ours != UNDECIDED}
        if self.source == UNKNOWN:
            return row_of(UNKNOWN)
        if self.source == FORMULA:
            return row_of(self.formula, levels)
        column = self.column
        if arithmetic := _arithmetic(self.factor):
            return row_of(f"{quoted_name(column)} {arithmetic}", levels)
        return row_of(f"`{column}`" if column.lower() == UNKNOWN else column, levels)


def as_factor(arithmetic: str) -> str:
    """The end of an expression, such as "/ 88.4", as the factor's field shows it."""
    return arithmetic.strip().removeprefix("* ").replace("/ ", "1/")


def _arithmetic(factor: str) -> str | None:
    """A typed factor as the end of an expression, or None if it is not one.

    >>> [_arithmetic(text) for text in ("38,67", "1/88.4", "x 1.8 + 32", "1,000", "0")]
    ['* 38.67', '/ 88.4', '* 1.8 + 32', None, None]
    """
    found = _FACTOR.fullmatch(factor)
    if found is None:
        return None
    divides, size, sign, offset = found.groups()
    read = (numerals.parse(text or "0", numerals.Marks()) for text in (size, offset))
    scale, shift = (numeral.value if numeral else None for numeral in read)
    if not scale or shift is None:
        return None
    return f"{'/' if divides else '*'} {scale:.12g}" + (f" {sign} {shift:.12g}" if sign else "")


def answered(values: Sequence[str], before: MatchAnswer | None) -> MatchAnswer | None:
    """Read a row's controls, of which the second is the source that the page was made with."""
    role, shown, source, factor, formula, *pairs = values
    if not source:
        return None
    given: dict[str, Any] = {"role": role, "source": source}
    # The factor and the values of one source say nothing of another.
    if source in (shown, before and before.source):
        chosen = zip(pairs[::2], map(str.strip, pairs[1::2]), strict=True)
        given["levels"] = {theirs: ours.replace(MISSING, "") for theirs, ours in chosen if ours}
        given |= {"factor": factor.strip(), "formula": formula.strip()}
    return MatchAnswer.model_validate(given)


def matched(answers: Mapping[str, Any]) -> dict[str, MatchAnswer]:
    """A draft's answers, by the model's name for each column."""
    return {name: MatchAnswer(**each) for name, each in answers.get(MATCHED, {}).items()}


def mapping_of(answers: Mapping[str, Any]) -> Rows:
    """The rows that the user has written or accepted. A proposal is never among them."""
    return {name: each.row for name, each in matched(answers).items() if each.row.source}
