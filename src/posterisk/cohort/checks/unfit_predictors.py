"""Predictors that are identifiers, hold codes, are constant or blank, or have too many levels."""

from collections import defaultdict

import numpy as np

from posterisk.cohort.checks.impossible_values import (
    MIN_CODE_ROWS,
    check_values,
    classify_values,
    codes_among_levels,
    could_be_codes,
)
from posterisk.cohort.checks.per_column import MAX_INTEGER_CODES, ColumnCheck, ValueCounts
from posterisk.cohort.checks.survey_design import survey_design, survey_finding
from posterisk.cohort.cohort import Cohort
from posterisk.cohort.columns.inference import MANY_LEVELS
from posterisk.cohort.columns.names import names_a_code, names_a_patient, names_a_quantity
from posterisk.cohort.schema import Predictor
from posterisk.core.findings import Finding
from posterisk.core.records import Bools, Floats
from posterisk.core.wording import counted
from posterisk.tables.cells import key, spell

_CHECKS = (
    ColumnCheck(
        "id-as-predictor",
        "A predictor looks like an identifier, which can only memorise patients or their order",
        "Name it with {id}, or {drop:use}.",
        "No predictor looks like an identifier.",
    ),
    ColumnCheck(
        "integer-codes",
        "Whole numbers that may be categories are being used as quantities",
        "{categorical:Use} if their order or spacing means nothing, or {numeric} to confirm.",
        "No number column looks like coded categories.",
    ),
    ColumnCheck(
        "constant",
        "A predictor is constant, the same for every patient",
        "{drop:Use}, or check the export.",
        "Every predictor varies.",
    ),
    ColumnCheck(
        "mostly-missing",
        "A predictor is missing for most patients",
        "{drop:Use}, unless it will be missing for the same reasons when the model is used.",
        "Every predictor is recorded for at least half of the rows.",
    ),
    ColumnCheck(
        "many-levels",
        f"A category has more than {MANY_LEVELS} levels, and the model file names them all",
        "Join them with {merge}, or {drop:use}.",
        f"No category has more than {MANY_LEVELS} levels.",
    ),
)


def check_predictors(cohort: Cohort) -> list[Finding]:
    """Check each predictor. One that should not be a predictor gets no advice on its values."""
    found: dict[str, dict[str, str]] = defaultdict(dict)
    design, codes, classified = survey_design(cohort), {}, {}
    for position, predictor in enumerate(cohort.schema.predictors):
        name, x = predictor.name, cohort.values[:, position]
        column = ValueCounts.of(x)
        distinct = len(column.values)
        if name in design:
            continue
        if 2 * column.rows < len(x):
            found["mostly-missing"][name] = f"{1 - column.rows / len(x):.0%}"
        if distinct <= 1:
            # With some cells blank it is a flag, such as Y or nothing.
            if column.rows in (0, len(x)) and name not in cohort.options.where:
                found["constant"][name] = "one value" if distinct else "no value"
        elif evidence := identifier_evidence(predictor, column, x[~np.isnan(x)]):
            found["id-as-predictor"][name] = evidence
        elif predictor.kind == "category":
            unusual = codes_among_levels(predictor.levels, column)
            codes[name] = unusual.only(~_are_named(cohort, name, unusual.values))
        else:
            parts = classify_values(column)
            confirmed = name in (*cohort.options.numeric, *cohort.schema.derived)
            marks = parts.codes.only(could_be_codes(parts.codes))
            labels = column.only(~np.isin(column.values, marks.values))
            if not confirmed and _is_classification(predictor, labels):
                codes[name] = marks
                found["integer-codes"][name] = f"{len(labels.values)} codes, far apart"
                continue
            codes[name], classified[position], rest = parts.codes, parts, parts.measured
            if not confirmed and _looks_coded(predictor, rest):
                low, high = rest.values[[0, -1]]
                found["integer-codes"][name] = f"{len(rest.values)} codes, {low:g} to {high:g}"
        if predictor.kind == "category" and distinct > MANY_LEVELS:
            found["many-levels"][name] = counted(distinct, "level")
    checked = (each.finding(found[each.code]) for each in _CHECKS)
    return [*check_values(cohort, codes, classified), survey_finding(design, cohort), *checked]


def _are_named(cohort: Cohort, name: str, codes: Floats) -> Bools:
    """Which codes the dictionary names as levels, so that they are not missing codes."""
    dictionary, named = cohort.dictionary, set[str]()
    if dictionary and len(codes):
        rows = (dictionary.rows[row] for row in dictionary.rows_for([name])[name])
        named = {key(level) for words in rows for level in words.levels}
    return np.array([spell(code) in named for code in codes.tolist()], dtype=bool)


def identifier_evidence(predictor: Predictor, column: ValueCounts, observed: Floats) -> str | None:
    distinct = len(column.values)
    if not column.is_whole:
        return None
    many = distinct > min(MANY_LEVELS, column.rows / 2) and distinct >= column.rows / 100
    if many and names_a_patient(predictor.name, predictor.label):
        return f"its name, and {distinct:,} values"
    # Nothing is measured to eight significant digits.
    long = (column.values >= 1e7) & (column.values % 100 != 0)
    if distinct > MANY_LEVELS and column.counts[long].sum() > 0.8 * column.rows:
        return "numbers of eight digits or more"
    if predictor.kind == "category" or distinct < max(MANY_LEVELS, column.rows):
        return None
    # This many pairs of rows would tie if these were measurements over the same range.
    ties = distinct**2 / (2 * np.ptp(column.values))
    in_order = abs(np.sign(np.diff(observed)).mean()) > 0.9
    return "a different whole number in every row" if ties > 8 or in_order else None


def _is_classification(predictor: Predictor, column: ValueCounts) -> bool:
    """Whether numbers look like a classification such as ICD-O.

    Its codes are long whole numbers, and a few unevenly spaced ones hold most of the rows.
    """
    common = column.only(column.counts >= MIN_CODE_ROWS)
    if not column.is_whole or len(common.values) < 3 or common.rows < 0.8 * column.rows:
        return False
    low, high = common.values[[0, -1]]
    if not 1_000 <= low < high < 1e9 or names_a_quantity(predictor.name):
        return False
    # Doses and titres are small multiples of one step, and converted units are evenly spaced.
    step, gaps = np.gcd.reduce(common.values.astype(np.int64)), np.diff(common.values)
    is_sparse = min(high - low, high / step / 2) >= 10 * len(common.values)
    is_uneven = gaps.max() >= 5 * gaps.min()
    return bool(is_sparse and is_uneven and len(str(int(low))) == len(str(int(high))))


def _looks_coded(predictor: Predictor, column: ValueCounts) -> bool:
    names, levels = (predictor.name, predictor.label), len(column.values)
    if not column.is_whole or levels < 3 or column.rows < 3 * levels or column.values[0] < 0:
        return False
    if names_a_code(*names) and not names_a_quantity(predictor.name):
        return levels <= 5 * MAX_INTEGER_CODES
    if names_a_quantity(*names) or levels > MAX_INTEGER_CODES or column.values[-1] > 2 * levels:
        return False
    # A count thins out towards its largest value, and mostly starts at 0.
    thins_out = column.counts[-1] < column.counts.max() / 5
    return column.values[0] <= 1 and not (thins_out and (column.values[0] == 0 or levels > 6))
