"""Pool rare labels. One that few patients share may be free text, so it must not be shared."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import final

import numpy as np
import pandas as pd

from posterisk.cohort.columns.categories import THE_REST, yes_or_no
from posterisk.cohort.conditions import Rule, signed
from posterisk.cohort.loading.findings import note
from posterisk.cohort.loading.reader import Reader
from posterisk.cohort.loading.rows.groups import NOT_RECORDED
from posterisk.cohort.schema import POOLED, Column, Criterion, Schema
from posterisk.cohort.words import WordOptions
from posterisk.core.counts import PRIVACY_FLOOR
from posterisk.core.findings import Finding
from posterisk.core.phrases import Counted, phrase
from posterisk.core.records import Floats, Ints, Texts
from posterisk.core.wording import detailed
from posterisk.tables.cells import key, tidy
from posterisk.tables.numerals import Marks, parse
from posterisk.tables.table import matching

RARE_LABELS = "rare-labels"
_MAX_DIGITS = 4


@final
@dataclass(frozen=True)
class LabelPooler:
    """Pools the rare labels of one cohort's columns, and remembers which columns had any."""

    reader: Reader
    patient: Ints  # of each of the reader's rows
    _pooled_rows: dict[str, int] = field(default_factory=dict)

    def development(self, schema: Schema, values: Floats) -> Schema:
        """Pool the predictors' rare labels, and return the new schema.

        `values` is recoded in place.
        """
        columns, predictors = {c.name: c for c in schema.columns}, list(schema.predictors)
        for i, predictor in enumerate(schema.predictors):
            if predictor.kind != "category":
                continue
            column = self._without_rare_aliases(columns[predictor.name])
            if rare := self._rare(column.name, column.levels, values[:, i]):
                column, values[:, i] = _pooled(column, rare, values[:, i])
                pool = column.levels.index(POOLED)
                self._pooled_rows[column.name] = int(np.sum(values[:, i] == pool))
            columns[column.name], predictors[i] = column, column.as_predictor()
        changes = {
            "predictors": tuple(predictors),
            "columns": tuple(columns.values()),
            "eligibility": tuple(map(self._criterion, schema.eligibility)),
        }
        return schema.model_copy(update=changes)

    def outcome(self, schema: Schema) -> Schema:
        """Remove the outcome's rare aliases. Its levels are kept, since the plan must name them."""
        column = schema.outcome.column
        if column is None:
            return schema
        outcome = schema.outcome.model_copy(update={"column": self._without_rare_aliases(column)})
        return schema.model_copy(update={"outcome": outcome})

    def groups(self, name: str, labels: Texts) -> Texts:
        """Pool the rare labels of a site or subgroup column."""
        codes, levels = pd.factorize(labels)
        rare = self._rare(name, levels.tolist(), codes.astype(np.float64))
        if not rare:
            return labels
        is_rare = np.array([level in rare for level in levels])[codes]
        self._pooled_rows[name] = int(is_rare.sum())
        return np.where(is_rare, POOLED, labels)

    def findings(self) -> Iterator[Finding]:
        if not self._pooled_rows:
            return
        rows = detailed({name: Counted(n, "row") for name, n in self._pooled_rows.items()})
        message = phrase(
            "Labels that fewer than five patients share were pooled as {!r} in {}, so that no "
            "shareable file holds them.",
            POOLED,
            rows,
        )
        repair = phrase(
            "Correct any that is a misspelling. To keep one that identifies nobody, name it with "
            "{dictionary}."
        )
        yield note(RARE_LABELS, message, self._pooled_rows).model_copy(update={"repair": repair})

    def _rare(self, name: str, labels: Sequence[str], codes: Floats) -> set[str]:
        """Find the labels that too few patients share. `codes` indexes them for each row."""
        known = codes >= 0
        pairs = np.unique(self.patient[known] * len(labels) + codes[known].astype(np.int64))
        patients = np.bincount(pairs % len(labels), minlength=len(labels))
        few = [label for label, n in zip(labels, patients, strict=True) if n < PRIVACY_FLOOR]
        if not few or yes_or_no(set(labels) - {NOT_RECORDED}):
            return set()
        words = {label for label in few if label != NOT_RECORDED and not _is_code(label)}
        named = self._named(name) if words else set()
        return {label for label in words if key(label) not in named}

    def _named(self, name: str) -> set[str]:
        """The labels that can be kept, since the file, the user or a saved model names them."""
        reader, options = self.reader, self.reader.options
        words = [reader.words[name]] if name in reader.words else []
        if isinstance(options, WordOptions):
            words += [own for other, own in options.columns.items() if matching(other, [name])]
        labels = [POOLED, *reader.table.find(name).labels_by_key().values()]
        labels += [x for own in words for pair in own.levels.items() if pair[1] for x in pair]
        for group, codes in options.merge.get(name, {}).items():
            labels += [group, *codes]
        for condition in options.where.get(name, ()):
            labels += [condition, signed(condition)[1]]
        for column in reader.schema.columns if reader.schema else ():
            labels += column.levels if matching(column.name, [name]) else ()
        return set(map(key, labels))

    def _without_rare_aliases(self, column: Column) -> Column:
        """Remove rare labels from the aliases of a category that was merged from "*"."""
        groups = self.reader.options.merge.get(column.name, {})
        rest = next((tidy(name) for name, codes in groups.items() if THE_REST in codes), None)
        if rest not in column.levels:
            return column
        taken_in = [alias for alias, level in column.aliases.items() if level == rest]
        rare = self._rare(column.name, taken_in, self._places(column, taken_in))
        aliases = {alias: level for alias, level in column.aliases.items() if alias not in rare}
        return column.changed(aliases=aliases, other=rest) if rare else column

    def _places(self, column: Column, spellings: Sequence[str]) -> Floats:
        """Return each row's index among these spellings, or -1."""
        tally = self.reader.tally(column.name)
        places = {column.key(spelling): i for i, spelling in enumerate(spellings)}
        distinct = [places.get(column.key(text), -1) for text in tally.texts()]
        return np.array(distinct, np.float64)[tally.index]

    def _criterion(self, criterion: Criterion) -> Criterion:
        """Remove rare levels from an eligibility criterion.

        A level that the rule does not name is treated like an unseen one, so the rule's meaning is
        kept.
        """
        column, rule = criterion.column, criterion.rule
        if column.kind != "category":
            return criterion
        named = {column.levels[int(code)] for code in (*rule.among, *rule.without)}
        rare = self._rare(column.name, column.levels, self._places(column, column.levels)) - named
        kept = _without(self._without_rare_aliases(column), rare)
        among, without = (
            tuple(kept.levels.index(column.levels[int(code)]) for code in codes)
            for codes in (rule.among, rule.without)
        )
        changes = {"column": kept, "rule": Rule(among=among, without=without)}
        return criterion.model_copy(update=changes)


def _is_code(label: str) -> bool:
    """Whether a label is a short number. A long one may be a telephone or record number."""
    numeral = parse(label, Marks())
    return bool(numeral and not numeral.unit and sum(map(str.isdigit, label)) <= _MAX_DIGITS)


def _without(column: Column, rare: set[str]) -> Column:
    return column.changed(
        levels=[level for level in column.levels if level not in rare],
        aliases={alias: level for alias, level in column.aliases.items() if level not in rare},
    )


def _pooled(column: Column, rare: set[str], codes: Floats) -> tuple[Column, Floats]:
    kept = _without(column, {*rare, POOLED})
    kept = kept.changed(levels=[*kept.levels, POOLED], other=POOLED)
    places = [kept.levels.index(POOLED if level in rare else level) for level in column.levels]
    return kept, np.array([*places, np.nan])[np.nan_to_num(codes, nan=-1).astype(np.int64)]
