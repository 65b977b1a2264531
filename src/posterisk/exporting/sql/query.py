"""The SQL file: its opening comment, made-up patients to check it on, and the query."""

import re
from collections import Counter

from posterisk.core.errors import PosteriskError
from posterisk.core.findings import Finding
from posterisk.core.wording import quoted
from posterisk.exporting import preface
from posterisk.exporting.additive import AdditiveForm, additive_form
from posterisk.exporting.additive_notes import arm_notes, gap_finding, require_additive
from posterisk.exporting.inputs import Inputs, inputs_of
from posterisk.exporting.made_up import Cell, check_patients
from posterisk.exporting.sql.expressions import derived_stages
from posterisk.exporting.sql.reading import reading_stages
from posterisk.exporting.sql.risk import risk_stages
from posterisk.exporting.sql.text import alias, exact, finished, identifier, indented, string
from posterisk.scoring.model import RiskModel

_LONGEST_NAME = 63  # bytes, to which PostgreSQL cuts a name


def sql_query(model: RiskModel, name: str) -> tuple[str, tuple[Finding, ...]]:
    require_additive(model, "SQL")
    inputs = inputs_of(model)
    form, result = additive_form(model, inputs), _result_name(inputs)
    gap = gap_finding(form.gap, "query")
    said = [
        *preface.purpose(model),
        f"This query gives every row of the table or view patients, and its {result} from 0 to 1. "
        "It changes nothing. It runs on PostgreSQL 12 or later, and on SQLite 3.35 or later with "
        "its mathematical functions.",
        "",
        gap.message,
        *(each.message for each in arm_notes(model)),
        "",
        "The table needs these columns, of any type. In PostgreSQL their case matters:",
        *preface.columns(model, inputs),
        "No risk is NULL. The query gives no interval, and does not check that a patient is "
        "eligible or that a value is in the right unit, so compare your columns with those above.",
        "",
        f"To check it, remove the comment marks from the lines below, up to the SELECT. These "
        f"made-up patients then stand in for the table, and each {result} should equal its "
        "expected_risk to seven decimals.",
        "",
    ]
    text = preface.comment("--", said) + _check(model, inputs, form) + _select(inputs, form, result)
    return text, (*preface.visit_notes(model), *arm_notes(model), gap)


def _result_name(inputs: Inputs) -> str:
    """Refuse columns that a database would confuse, and keep the result apart from them."""
    names = [column.name for column in inputs.columns]
    keys = [name.encode().lower()[:_LONGEST_NAME] for name in names]
    counts = Counter(keys)
    if alike := [name for name, key in zip(names, keys, strict=True) if counts[key] > 1]:
        raise PosteriskError(
            f"A database may take the columns {quoted(alike)} for one, since SQLite ignores case "
            f"and PostgreSQL reads only {_LONGEST_NAME} bytes of a name. Export the model to a "
            "file ending in .R, or rename the columns and run the study again."
        )
    result = "risk"
    while result.encode() in counts:
        result = f"predicted_{result}"
    return result


def _literal(cell: Cell) -> str:
    return "NULL" if cell is None else string(cell) if isinstance(cell, str) else exact(cell)


def _check(model: RiskModel, inputs: Inputs, form: AdditiveForm) -> str:
    checks = check_patients(model, inputs)
    columns = [*checks.cells.values(), checks.expected(form.risk(checks.scored))]
    names = ", ".join([*map(identifier, checks.cells), "expected_risk"])
    rows = ",\n".join(f"  ({', '.join(map(_literal, row))})" for row in zip(*columns, strict=True))
    table = finished(f"WITH patients ({names}) AS (VALUES\n{rows}\n)")
    # Either kind of line break would end a comment.
    return "-- {}\n".format(re.sub(r"\r\n?|\n", r"\g<0>-- ", table))


def _select(inputs: Inputs, form: AdditiveForm, result: str) -> str:
    words = [column.name for column in inputs.columns] + ["part"] * len(inputs.steps)
    for each in inputs.predictors:
        if words[each.slot.at] == "part":
            words[each.slot.at] = each.predictor.name
    names = [alias(word, number) for number, word in enumerate(words, start=1)]
    cells = [f"patients.{identifier(column.name)}" for column in inputs.columns]
    reading = reading_stages(inputs.columns, cells, names[: len(cells)])
    derived, source = derived_stages(inputs.steps, names)
    summing, select = risk_stages(form, names, source)
    body = "WITH\n{}\n{}".format(",\n".join([*reading, *derived, *summing]), select)
    return finished(f"SELECT patients.*, (\n{indented(body)}\n) AS {result}\nFROM patients;\n")
