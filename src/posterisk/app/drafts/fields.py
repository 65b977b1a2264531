"""Every question that the pages ask, and how its answer is read and shown."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, final

from posterisk.app.drafts.times import Time, has_unit, in_words
from posterisk.cohort.columns.names import unit_of_time
from posterisk.cohort.conditions import by_column
from posterisk.core.options.rows import PERCENT, TIME, Numbers, Question, whole_numbers
from posterisk.core.options.table import OPTIONS
from posterisk.tables.cells import tidy
from posterisk.tables.numerals import Marks, parse

_SPELT = {
    word: number
    for number, word in enumerate(
        ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"), start=1
    )
}


@final
class Field(Question):
    """A question on a page. An invalid answer is kept as text, so that the user can correct it."""

    def read(self, values: Sequence[str]) -> Any:
        """Parse the values of the field's controls. Return None if there is no answer."""
        if self.kind == "several":
            return list(values)
        text = values[0] if values else ""
        if self.kind == "switch":
            return bool(text) or None
        if self.kind in ("choice", "column"):
            return text or None
        text = text.strip()
        if not text:
            return None
        if self.numbers is None:
            return text if self.kind == "text" else split(text)
        parts = re.split(r";|,\s| and ", text)
        read = [_number(part, self.numbers) for part in parts if part.strip()]
        if None in read or not read or (self.kind == "number" and len(read) > 1):
            return text
        return read if self.kind == "numbers" else read[0]

    def shown(self, answer: Any) -> str:
        if answer is None or isinstance(answer, str):
            return answer or ""
        each = answer if isinstance(answer, list) else [answer]
        if self.numbers is None:
            return "; ".join(map(str, each))
        scale = 100 if self.numbers.is_percent else 1
        return "; ".join(in_words(x) if has_unit(x) else f"{x * scale:.12g}" for x in each)

    def mistake(self, answer: Any) -> str | None:
        if self.numbers and isinstance(answer, str):
            several = " Put a semicolon between several." * (self.kind == "numbers")
            return f"Type {self.numbers.wanted}.{several}"
        if self is FIELDS["where"]:
            try:
                by_column(answer)
            except ValueError:
                return "Type a column, a sign and a value, such as age >= 40; sex = F."
        return None


def _number(text: str, wanted: Numbers) -> Time | None:
    """A comma before three digits groups them, as it does wherever the pages write a number."""
    first, *rest = tidy(text).split(" ")
    text = " ".join([str(_SPELT.get(first.lower(), first)), *rest])
    numeral = parse(text, Marks(thousands=","))
    if not numeral or numeral.value is None or numeral.bound:
        return None
    value = numeral.value
    if wanted.is_time and value > 0 and (unit := unit_of_time(numeral.unit)):
        return {unit: value}
    if numeral.unit not in (None, "%" if wanted.is_percent else None):
        return None
    if wanted.is_whole:
        return int(value) if value % 1 == 0 and wanted.low <= value <= wanted.high else None
    if not wanted.low < value < wanted.high:
        return None
    return float(f"{value / 100:.12g}") if wanted.is_percent else value


def split(text: str) -> list[str]:
    return [part.strip() for part in text.split(";") if part.strip()]


_FOLLOWED = {
    "same": "Yes: the outcome is known for everyone, over the same period",
    "varies": "No: follow-up varies, and some left before having the event",
}
_REPEATED = {
    "no": "No: each patient has one row",
    "visits": "Yes, a row for each visit: predict at every visit, from what is known by then",
    "separate": "Yes, for separate admissions, episodes or eyes, each with its own outcome",
}
_SAMPLED = {
    "all": "All eligible patients, or a simple random sample",
    "case-control": "Cases and controls were chosen by their outcome",
    "weighted": "A survey or other sample, with a weight for each patient",
}
_CENTRES = {"one": "No: one hospital or centre", "several": "Yes, and a column says which"}
_PURPOSES = {"develop": "To develop a new model", "validate": "To validate an existing model"}
_RATE = Numbers("a number above 0, such as 4.5", is_percent=True)

FIELDS: Mapping[str, Field] = {
    **{key: Field(**vars(row.question)) for key, row in OPTIONS.items() if row.question},
    # These have controls of their own, for each column.
    "derive": Field("data", "text", "Derived columns"),
    "merge": Field("data", "text", "Name or join"),
    "mapping": Field("match", "text", "Match"),
    # The pages' own questions, which are no keys of a plan.
    "followed": Field("question", "choice", "Follow-up", choices=_FOLLOWED),
    "repeated": Field("question", "choice", "Several rows", choices=_REPEATED),
    "sampled": Field("question", "choice", "Sampling", choices=_SAMPLED),
    "centres": Field("question", "choice", "Several hospitals", choices=_CENTRES),
    "trade_off": Field(
        "question", "number", "Patients for one event", "", Numbers("a number above 1", 1.001, 1e6)
    ),
    "carry": Field(
        "run", "several", "Columns to copy into the scores", "Such as a name or a hospital number."
    ),
    "explain": Field("run", "switch", "Add what each predictor contributes (slower)"),
}
SIZE_FIELDS: Mapping[str, Field] = {
    "purpose": Field("size", "choice", "Purpose", choices=_PURPOSES),
    "followed": Field("size", "choice", "Follow-up", choices=_FOLLOWED),
    "event_rate": Field("size", "number", "Event rate", "Of every 100 patients.", PERCENT),
    "risk": Field(
        "size", "number", "Expected risk", "In percent, such as 20% by 5 years.", PERCENT
    ),
    "incidence": Field("size", "number", "Or the rate of events", numbers=_RATE),
    "parameters": Field(
        "size",
        "number",
        "Number of predictor parameters",
        "Count 1 for each measurement, and 3 for a category with 4 levels.",
        whole_numbers(1, 100_000),
    ),
    "auc": Field(
        "size",
        "number",
        "Expected AUC",
        "From similar models. Optional.",
        Numbers("an AUC between 0.51 and 0.99, such as 0.8", 0.501, 0.999),
    ),
    "r2": Field(
        "size",
        "number",
        "Cox-Snell R²",
        "In place of the AUC. Optional.",
        Numbers("a number between 0 and 1", high=1),
    ),
    "horizon": Field(
        "size", "number", "Horizon", "The risk is by this time, such as 5 years.", TIME
    ),
    "follow_up": Field("size", "number", "Mean follow-up", numbers=TIME),
}

_FORMS = {
    "log_odds": "The log-odds of a logistic regression",
    "log_hazard_ratio": "The linear predictor of a Cox model, with its baseline survival",
    "points": "A total of points, with a table of risks",
}
_UNITS = {unit: unit.capitalize() for unit in ("days", "weeks", "months", "years")}
_equation = partial(Field, "equation")
EQUATION_FIELDS: Mapping[str, Field] = {
    "form": _equation("choice", "Kind of equation", choices=_FORMS),
    "formula": _equation("text", "Equation", "Copy it with all its digits, and use * to multiply."),
    "baseline_survival": _equation(
        "text",
        "Baseline survival",
        "The chance of no event by each time when the equation gives 0, as in 365 = 0.97; "
        "1826 = 0.77. If the paper subtracts a mean, subtract it in the equation.",
    ),
    "risks": _equation(
        "text", "Table of risks", "The least total for each risk, as in 0 = 2%; 3 = 10%; 6 = 35%."
    ),
    "horizon": _equation("text", "The risk is by this time"),
    "unit": _equation("choice", "Unit of the paper's times", choices=_UNITS),
    "competing": _equation("switch", "It allows for competing events, as a Fine-Gray model does"),
    "example": _equation(
        "text",
        "The paper's risk for this patient",
        "In percent. If the paper has a worked example, type it here to catch a mistyped number.",
    ),
    "event": _equation("text", "The event in words", "Such as “death in hospital”."),
    "title": _equation("text", "Name of the model"),
    "source": _equation("text", "Its paper", "Such as the first author, journal and year."),
}
