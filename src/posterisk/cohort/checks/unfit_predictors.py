"""Predictors that are identifiers, hold codes, are constant or blank, or have too many levels."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from posterisk.cohort.checks.missing_codes import likely_missing_codes
from posterisk.cohort.checks.per_column import MOST_INTEGER_CODES, ColumnCheck, ValueCounts
from posterisk.cohort.cohort import Cohort
from posterisk.cohort.columns.inference import MANY_LEVELS
from posterisk.cohort.columns.names import names_a_code, names_a_patient, names_a_quantity
from posterisk.cohort.schema import Predictor
from posterisk.core.findings import Finding
from posterisk.core.phrases import Counted, Piece, phrase
from posterisk.core.records import Floats
from posterisk.core.wording import counted, listed
from posterisk.tables.cells import spell

_Doubt = tuple[str, str | ValueCounts]  # a check's code, and the evidence
_CHECKS = (
    ColumnCheck(
        "id-as-predictor",
        "A predictor looks like an identifier, which can only memorise patients or their order",
        "Name it with {id}, or use {drop}.",
        "No predictor looks like an identifier.",
    ),
    ColumnCheck(
        "missing-codes",
        "Some values stand apart from the rest, like undeclared codes for missing",
        "If they mean not measured, use {missing}.",
        "No value looks like an undeclared code for missing.",
    ),
    ColumnCheck(
        "integer-codes",
        "Whole numbers that may be categories are being used as quantities",
        "Use {categorical} if their order or spacing means nothing, or {numeric} to confirm.",
        "No number column looks like coded categories.",
    ),
    ColumnCheck(
        "constant",
        "A predictor is constant, the same for every patient",
        "Use {drop}, or check the export.",
        "Every predictor varies.",
    ),
    ColumnCheck(
        "mostly-missing",
        "A predictor is missing for most patients",
        "Use {drop}, unless it will be missing for the same reasons when the model is used.",
        "Every predictor is recorded for at least half of the rows.",
    ),
    ColumnCheck(
        "many-levels",
        f"A category has more than {MANY_LEVELS} levels, and the model file names them all",
        "Join them with {merge}, or use {drop}.",
        f"No category has more than {MANY_LEVELS} levels.",
    ),
)


def check_predictors(cohort: Cohort) -> list[Finding]:
    found: dict[str, dict[str, Piece]] = defaultdict(dict)
    missing: dict[str, list[str]] = {}
    for predictor, x in zip(cohort.schema.predictors, cohort.values.T, strict=True):
        for code, evidence in _doubts(cohort, predictor, x):
            if isinstance(evidence, ValueCounts):
                missing[predictor.name] = list(map(spell, evidence.values.tolist()))
                pairs = zip(missing[predictor.name], evidence.counts.tolist(), strict=True)
                evidence = listed(phrase("{} in {}", v, Counted(n, "row")) for v, n in pairs)
            found[code][predictor.name] = evidence
    return [check.finding(found[check.code], missing=missing) for check in _CHECKS]


def _doubts(cohort: Cohort, predictor: Predictor, x: Floats) -> Iterator[_Doubt]:
    observed = x[~np.isnan(x)]
    column = ValueCounts(*np.unique(observed, return_counts=True))
    distinct = len(column.values)
    if 2 * len(observed) < len(x):
        yield "mostly-missing", f"{1 - len(observed) / len(x):.0%}"
    if distinct <= 1:
        # With some cells blank it is a flag, such as Y or nothing.
        if len(observed) in (0, len(x)) and predictor.name not in cohort.options.stratum:
            yield "constant", "one value" if distinct else "no value"
    elif evidence := _identifier(predictor, column, observed):
        yield "id-as-predictor", evidence
    elif predictor.kind == "number":
        suspect = likely_missing_codes(column)
        if suspect.any():
            yield "missing-codes", column.only(suspect)
        rest = column.only(~suspect)
        confirmed = predictor.name in (*cohort.options.numeric, *cohort.schema.sums)
        if not confirmed and _looks_coded(predictor, rest):
            low, high = rest.values[[0, -1]]
            yield "integer-codes", f"{len(rest.values)} codes, {low:g} to {high:g}"
    if predictor.kind == "category" and distinct > MANY_LEVELS:
        yield "many-levels", counted(distinct, "level")


def _identifier(predictor: Predictor, column: ValueCounts, observed: Floats) -> str | None:
    distinct = len(column.values)
    if not column.is_whole:
        return None
    many = distinct > min(MANY_LEVELS, column.rows / 2) and distinct >= column.rows / 100
    if many and names_a_patient(predictor.name, predictor.label):
        return f"its name, and {distinct:,} values"
    if predictor.kind == "category" or distinct < max(MANY_LEVELS, column.rows):
        return None
    # Were they measurements over this range, about this many pairs of rows would tie.
    ties = distinct**2 / (2 * np.ptp(column.values))
    in_order = abs(np.sign(np.diff(observed)).mean()) > 0.9
    return "a different whole number in every row" if ties > 8 or in_order else None


def _looks_coded(predictor: Predictor, column: ValueCounts) -> bool:
    names, levels = (predictor.name, predictor.label), len(column.values)
    if not column.is_whole or levels < 3 or column.rows < 3 * levels or column.values[0] < 0:
        return False
    if names_a_code(*names) and not names_a_quantity(predictor.name):
        return levels <= 5 * MOST_INTEGER_CODES
    if names_a_quantity(*names) or levels > MOST_INTEGER_CODES or column.values[-1] > 2 * levels:
        return False
    # A count thins out towards its largest value, and mostly starts at 0.
    thins_out = column.counts[-1] < column.counts.max() / 5
    return column.values[0] <= 1 and not (thins_out and (column.values[0] == 0 or levels > 6))
