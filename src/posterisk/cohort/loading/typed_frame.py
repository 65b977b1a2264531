"""A cohort file as a typed data frame, which remembers how it was read."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from posterisk.cohort.columns.inference import LeftOut
from posterisk.cohort.loading.derivation import derived_findings
from posterisk.cohort.loading.findings import file_findings
from posterisk.cohort.loading.predictors import candidates, type_columns
from posterisk.cohort.loading.reader import Reader, open_source
from posterisk.cohort.loading.roles import ROLES
from posterisk.cohort.loading.rows.groups import read_ids
from posterisk.cohort.loading.rows.inclusion import chosen_rows
from posterisk.cohort.loading.selection import select
from posterisk.cohort.options import FOLLOW_UP_KEYS, SAMPLING_KEYS, CohortOptions
from posterisk.cohort.schema import Column
from posterisk.core.options.validation import validated
from posterisk.core.records import Floats
from posterisk.tables.cells import spell
from posterisk.tables.sources import Source

_RULES = "reading rules"


def read_cohort(path: Source, **options: Any) -> pd.DataFrame:
    """Read a cohort file as a study would, into a typed data frame.

    Parameters
    ----------
    path : path
        Delimited text, a workbook, or a file of a statistical package.
    **options
        A plan's keys about the file and its columns, such as `sheet`, `missing` or `id`. With
        `outcome`, rows that have none are excluded, except that with `start` every visit is kept.

    Returns
    -------
    DataFrame
        Numbers are floats, categories are categoricals, and ids, dates and free text are text.
        `attrs["notes"]` says what was decided.

    Raises
    ------
    PosteriskError
        If the file cannot be read as a table, or an option does not fit it.
    """
    given_options = validated(CohortOptions, options)
    if given_options.start:
        # The frame keeps the file's own times and blanks, so that a study can be given it.
        unset = {key: CohortOptions.model_fields[key].default for key in FOLLOW_UP_KEYS}
        given_options = given_options.model_copy(update=unset | {"outcome": None})
    reader = open_source(path, given_options)
    outcome, time = reader.options.outcome, reader.options.time
    found: dict[str, Any] = {}
    # The site, date and weights are typed like any other column, and so are a status and its time.
    ordinary: dict[str, Any] = {"site": None, "date": None, "time": None}
    ordinary |= dict.fromkeys(SAMPLING_KEYS) | {"predictor": (), "added": (), "compare": ()}
    ordinary["treatment"] = None
    if outcome and time:
        reader = select(reader, candidates(reader)).reader
        drop = tuple(name for name in reader.options.drop if name not in (outcome, time))
        ordinary |= {"outcome": None, "drop": drop}
        ordinary["numeric"] = (*reader.options.numeric, time)
    elif outcome:
        selection = select(reader, candidates(reader))
        reader, definition = selection.reader, selection.definition
        levels = (definition.non_event, definition.event)
        if set(levels) == {"0", "1"}:
            found[outcome] = np.array([int(level) for level in levels])[selection.target.event]
        else:
            found[outcome] = pd.Categorical.from_codes(selection.target.event, pd.Index(levels))
    else:
        reader = chosen_rows(reader).reader
    # A derived column keeps its role, which decides whether its sources are in the frame.
    given, derived = vars(reader.options), reader.options.derive
    ordinary |= {key: given[key] for key in ROLES if given[key] in derived}
    ordinary["compare"] = tuple(name for name in given["compare"] if name in derived)
    typed = type_columns(replace(reader, options=reader.options.model_copy(update=ordinary)))
    kept = {*reader.options.chosen, *(each.name for each in typed.predictors)}
    for column in typed.columns:
        if column.name in kept:
            found[column.name] = _series(column, typed.values[column.name])
    for name in (*derived, *sorted(kept & reader.options.parts)):
        is_step = name in reader.options.parts - kept - reader.options.roles
        if not (name in found or name in given["drop"] or is_step):
            found[name] = _typed(reader, name)
    for name in (*typed.left_out, *filter(None, [reader.options.id])):
        texts = pd.Series(read_ids(reader.table.tally(reader.table.matches(name)[0])))
        found[name] = (
            np.nan if typed.left_out.get(name) == LeftOut.EMPTY else texts.mask(texts == "")
        )
    names = [cells.name for cells in reader.table.columns if cells.name in found]
    frame = pd.DataFrame(
        {name: found[name] for name in names}, pd.RangeIndex(len(reader.table.rows))
    )
    frame.attrs[_RULES] = {
        "missing": {column.name: column.missing for column in typed.columns if column.missing},
        "below_limit": reader.options.below_limit,
        "left_out": typed.left_out,
    }
    frame.attrs["notes"] = [
        str(each.message)
        for each in (*file_findings(reader.table), *typed.findings, *derived_findings(reader))
    ]
    frame.attrs["labels"] = {c.name: c.label for c in reader.table.columns if c.label}
    return frame


def with_reading_rules(frame: pd.DataFrame, options: CohortOptions) -> CohortOptions:
    """Carry the rules that `read_cohort` chose into a study, so its model can score the raw file.

    A rule is dropped for a column that the user has since converted, or filled with its missing
    code.

    """
    rules = frame.attrs.get(_RULES)
    if not rules:
        return options
    texts = frame.select_dtypes(exclude=["number", "bool", "category"]).columns
    left_out = {name: why for name, why in rules["left_out"].items() if name in texts}
    missing = {
        name: tuple(codes)
        for name, codes in rules["missing"].items()
        if name in frame and set(codes).isdisjoint(map(spell, pd.unique(np.ravel(frame[name]))))
    }
    carried: dict[str, Any] = {
        "left_out": left_out | options.left_out,
        "missing": missing | {n: (*missing.get(n, ()), *c) for n, c in options.missing.items()},
    }
    if "below_limit" not in options.model_fields_set:
        carried["below_limit"] = rules["below_limit"]
    return options.model_copy(update=carried)


def _typed(reader: Reader, name: str) -> Any:
    coded = reader.infer(reader.table.find(name))
    if isinstance(coded, LeftOut):
        return pd.Series(read_ids(reader.tally(name))).replace("", np.nan)
    return _series(coded.column, coded.values)


def _series(column: Column, values: Floats) -> Any:
    if column.kind == "number":
        return values
    codes = np.nan_to_num(values, nan=-1).astype(int)
    return pd.Categorical.from_codes(codes, pd.Index(column.levels))
