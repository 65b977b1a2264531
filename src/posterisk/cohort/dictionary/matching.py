"""Give a cohort's columns their labels, units, level names and allowed ranges.

The plan takes precedence, then the dictionary, and then the labels in the cohort's own file.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from difflib import get_close_matches

import numpy as np

from posterisk.cohort.cohort import Cohort
from posterisk.cohort.dictionary.levels import Doubts, named_levels, with_words
from posterisk.cohort.dictionary.reading import HEADINGS
from posterisk.cohort.loading.findings import concern, note
from posterisk.cohort.loading.rows.groups import MAX_OWN_GROUPS
from posterisk.cohort.schema import Column, Outcome, Schema
from posterisk.cohort.words import ColumnWords, WordOptions
from posterisk.core.errors import PosteriskError
from posterisk.core.findings import Finding
from posterisk.core.phrases import Counted, Piece, phrase
from posterisk.core.wording import detailed, listed, quoted, suggest
from posterisk.tables.cells import key, spell
from posterisk.tables.table import matching

_NEAR = 0.8


def attach_words(cohort: Cohort, options: WordOptions) -> tuple[Cohort, tuple[Finding, ...]]:
    """Return the cohort with its words attached, and any findings about them."""
    columns = described_columns(cohort)
    from_file, findings = _from_dictionary(cohort, columns)
    from_plan = _from_plan(cohort, options.columns)
    doubts, words = Doubts(), {}
    for name, column in columns.items():
        own = column.words.model_copy(update={"label": column.label})
        given = [each[name] for each in (from_file, from_plan) if name in each]
        levels = own.levels
        if any(each.levels for each in given):
            levels = named_levels(column, given, _values(cohort, column), doubts)
        words[name] = _joined(name, own, *given).model_copy(update={"levels": levels})
    labelled = {name for each in (from_file, from_plan) for name in each if each[name].label}
    words = _with_unique_labels(words, labelled)
    ranged = {c.name for c in cohort.schema.columns if c.kind == "number" and not c.dates}
    if unused := [name for name, each in words.items() if each.allowed and name not in ranged]:
        message = (
            f"A range is for a column of measurements, so that of {quoted(unused)} is not used."
        )
        findings.append(note("unused-range", message, unused))
        words |= {
            name: words[name].model_copy(update={"low": None, "high": None}) for name in unused
        }
    for name in columns.keys() & doubts.codes.keys():
        columns[name] = columns[name].changed(aliases=doubts.codes[name] | columns[name].aliases)
    done = {name: with_words(column, words[name]) for name, column in columns.items()}
    schema = _schema(cohort.schema, done, options.outcome_label)
    shown = {
        name: each.words.model_copy(update={"unit": each.words.unit or each.unit})
        for name, each in done.items()
    }
    cohort = replace(
        cohort, schema=schema, words={k: v for k, v in shown.items() if v != ColumnWords()}
    )
    return cohort, (*findings, *doubts.findings(), *_outside_ranges(cohort))


def described_columns(cohort: Cohort) -> dict[str, Column]:
    """Every column that outputs mention: the outcome, predictors, their sources, and groups."""
    schema, outcome = cohort.schema, cohort.schema.outcome
    columns = {outcome.name: outcome.column or Column(name=outcome.name, kind="category")}
    columns |= {column.name: column for column in schema.columns}
    columns |= {p.name: Column(**dict(p)) for p in schema.predictors if p.name in schema.derived}
    for name, score in cohort.scores.items():
        columns.setdefault(name, Column(name=name, kind="number", label=score.label))
    groups = {
        **cohort.subgroups,
        **({} if cohort.site is None else {str(schema.site): cohort.site}),
    }
    for name, rows in groups.items():
        if name not in columns:
            columns[name] = Column(name=name, kind="category", levels=tuple(sorted(set(rows))))
    return columns


def few_values(cohort: Cohort, name: str) -> list[str] | None:
    """A number's values, if they are few enough to be codes."""
    names = [predictor.name for predictor in cohort.schema.predictors]
    if name not in names:
        return None
    x = cohort.values[:, names.index(name)]
    distinct = np.unique(x[~np.isnan(x)])
    return list(map(spell, distinct.tolist())) if len(distinct) <= MAX_OWN_GROUPS else None


def _values(cohort: Cohort, column: Column) -> list[str] | None:
    return list(column.levels) if column.kind == "category" else few_values(cohort, column.name)


def _known_names(cohort: Cohort) -> list[str]:
    """The names that a dictionary may use, including columns that no output mentions."""
    options = cohort.options
    roles = (options.id, options.time, options.date, *options.design_columns)
    others = (*roles, *options.drop, *options.left_out, *options.where, *cohort.unchosen)
    others += (*options.derive, *options.parts, *cohort.identifiers)
    return list(dict.fromkeys((*described_columns(cohort), *filter(None, others))))


def _from_plan(cohort: Cohort, given: Mapping[str, ColumnWords]) -> dict[str, ColumnWords]:
    names, found = _known_names(cohort), {}
    for name, words in given.items():
        positions = matching(name, names)
        if not positions:
            raise PosteriskError(
                f"`columns` has words for {name!r}, which is not a column that is used here. "
                + suggest(name, names)
            )
        found[names[positions[0]]] = words
    return found


def _from_dictionary(
    cohort: Cohort, columns: Mapping[str, Column]
) -> tuple[dict[str, ColumnWords], list[Finding]]:
    dictionary, names = cohort.dictionary, _known_names(cohort)
    if dictionary is None:
        return {}, []
    source, rows = dictionary.source, dictionary.rows
    matched = {name: each[0] for name, each in dictionary.rows_for(names).items() if len(each) == 1}
    found, used = {name: rows[row] for name, row in matched.items()}, set(matched.values())
    if not found:
        raise PosteriskError(
            f"No row of the dictionary {source} names a column of the cohort, such as "
            f"{quoted(names[:3])}. Give each column's name as the cohort's header has it."
        )
    unmatched, findings = [name for name in rows if name not in used], []
    undescribed = [name for name in columns if name not in found]
    matches = {name: get_close_matches(name, unmatched, 1, _NEAR) for name in undescribed}
    near = {name: rows[0] for name, rows in matches.items() if rows}
    if near:
        pairs = listed(f"{row!r} (for {name!r}?)" for name, row in near.items())
        message = f"The dictionary {source} has rows that nearly name a column: {pairs}."
        findings.append(
            concern("dictionary-names", message, "Spell them as the cohort does.", near)
        )
    unmatched = [name for name in unmatched if name not in near.values()]
    if unmatched:
        message = (
            f"These rows of {source} name no column that is used here: {quoted(unmatched, 8)}."
        )
        findings.append(note("dictionary-rows", message))
    if dictionary.unread:
        message = f"The columns {quoted(dictionary.unread, 8)} of {source} were not read; "
        findings.append(note("dictionary-columns", f"{message}only {quoted(HEADINGS)} are."))
    return found, findings


def _joined(name: str, *sources: ColumnWords) -> ColumnWords:
    """Merge words from several sources, taking each field from the last source that has it."""
    fields = {k: v for each in sources for k, v in each if v not in (None, "")}
    words = ColumnWords.model_validate(fields)
    if words.low is not None and words.high is not None and words.low > words.high:
        raise PosteriskError(
            f"The allowed range of {name!r} has its low ({words.low:.10g}) above its high "
            f"({words.high:.10g}). Correct the dictionary or the plan."
        )
    return words


def _with_unique_labels(
    words: dict[str, ColumnWords], labelled: set[str]
) -> dict[str, ColumnWords]:
    """If a user gave two columns the same label, add each column's name to it."""
    uses = Counter(key(each.label or name) for name, each in words.items())
    return words | {
        name: each.model_copy(update={"label": f"{each.label} ({name})"})
        for name, each in words.items()
        if name in labelled and uses[key(str(each.label))] > 1
    }


def _schema(schema: Schema, done: Mapping[str, Column], event_label: str | None) -> Schema:
    return schema.model_copy(
        update={
            "predictors": tuple(done[each.name].as_predictor() for each in schema.predictors),
            "columns": tuple(done[column.name] for column in schema.columns),
            "outcome": with_outcome_words(schema.outcome, done[schema.outcome.name], event_label),
        }
    )


def with_outcome_words(outcome: Outcome, column: Column, event_label: str | None) -> Outcome:
    return outcome.model_copy(
        update={
            "label": column.label or outcome.label,
            "column": outcome.column and with_words(outcome.column, column.words),
            "event_label": event_label or outcome.event_label,
        }
    )


def _outside_ranges(cohort: Cohort) -> Iterator[Finding]:
    found: dict[str, Piece] = {}
    for predictor, x in zip(cohort.schema.predictors, cohort.values.T, strict=True):
        rows = int(predictor.words.excludes(x).sum())
        if rows:
            found[predictor.name] = phrase(
                "{}; allowed: {}", Counted(rows, "row"), predictor.words.allowed
            )
    if found:
        message = (
            "Values outside the allowed range were used as they are in {}. Scoring will treat "
        )
        message += "such values as missing."
        repair = "Correct them, or list codes with {missing}. If they are real, widen the range."
        yield concern("outside-range", phrase(message, detailed(found)), phrase(repair), found)
