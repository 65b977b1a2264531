"""Pool rare labels. One that few patients share may be free text, so it must not be shared."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import final

import numpy as np
import pandas as pd

from posterisk.cohort.columns.categories import THE_REST, yes_or_no
from posterisk.cohort.conditions import Rule, signed
from posterisk.cohort.expressions.evaluation import Bound
from posterisk.cohort.loading.findings import note
from posterisk.cohort.loading.reader import Reader
from posterisk.cohort.loading.rows.groups import NOT_RECORDED, level_names
from posterisk.cohort.schema import POOLED, Column, Criterion, Definition, Predictor, Schema
from posterisk.cohort.words import WordOptions
from posterisk.core.counts import PRIVACY_FLOOR
from posterisk.core.errors import PosteriskError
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
        positions = {predictor.name: i for i, predictor in enumerate(predictors)}
        for column in schema.columns:
            if column.kind != "category":
                continue
            i = positions.get(column.name)
            pooled, codes = self._column(column, self._codes(column) if i is None else values[:, i])
            columns[column.name] = pooled
            if i is not None:
                predictors[i], values[:, i] = pooled.as_predictor(), codes
        for name, expression in schema.derived.items():
            if not self._pooled_rows.keys().isdisjoint(expression.columns):
                i, bound = positions[name], Bound(expression, columns.values())
                predictors[i], values[:, i] = self._derived(predictors[i], bound, values[:, i])
        changes = {
            "predictors": tuple(predictors),
            "columns": tuple(columns.values()),
            "eligibility": tuple(map(self.criterion, schema.eligibility)),
            "definitions": {name: self._definition(x) for name, x in schema.definitions.items()},
        }
        return schema.model_copy(update=changes)

    def _codes(self, column: Column) -> Floats:
        return self.reader.apply(column, self.reader.table.find(column.name)).values

    def _column(self, column: Column, codes: Floats) -> tuple[Column, Floats]:
        column = self._without_rare_aliases(column)
        if rare := self._rare(column.name, column.levels, codes):
            column, codes = _pooled(column, rare, codes)
            self._pooled_rows[column.name] = int(np.sum(codes == column.levels.index(POOLED)))
        return column, codes

    def _derived(self, before: Predictor, bound: Bound, values: Floats) -> tuple[Predictor, Floats]:
        """Work a predictor out again from pooled columns, as scoring will."""
        codes = {name: self._codes(column) for name, column in bound.columns.items()}
        result = bound.evaluate(codes, len(values))
        predictor = bound.predictor(before.name, result)
        found = bound.coded(predictor, result).values
        # Text may become the pool. Any other change comes from comparing one pool with another.
        is_same = (found == values) | (np.isnan(found) & np.isnan(values))
        if predictor.levels:
            old, new = level_names(before.levels, values), level_names(predictor.levels, found)
            is_same = (old == new) | (new == POOLED)
        if not is_same.all():
            message = (
                "{!r} compares labels that fewer than five patients share, which no model file may "
                "hold. Join them with {merge}, or name those that identify nobody with "
                "{dictionary}."
            )
            raise PosteriskError(phrase(message, before.name))
        return predictor, found

    def _definition(self, definition: Definition) -> Definition:
        """Remove the rare labels of its columns. No value here changes, so none is reported."""
        unreported = replace(self, _pooled_rows={})
        columns = tuple(
            unreported._column(column, self._codes(column))[0] if column.levels else column
            for column in definition.columns
        )
        return definition.model_copy(update={"columns": columns})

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
        for derived, made in reader.derived.items():
            labels += made.bound.expression.texts if derived == name else ()
            labels += [x.level for x in made.bound.compared if x.column == name and x.level]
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

    def criterion(self, criterion: Criterion) -> Criterion:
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
