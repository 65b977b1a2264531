"""Every question that the pages ask: its words, its place, and how its answer is typed."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import inf
from typing import Any, Literal, final

from posterisk.cohort.conditions import by_column
from posterisk.tables.cells import tidy
from posterisk.tables.numerals import Marks, parse

Page = Literal["data", "question", "predictors", "run", "size"]
Kind = Literal["text", "texts", "choice", "column", "several", "switch", "number", "numbers"]


@final
@dataclass(frozen=True)
class Typing:
    """Numbers as they are typed. Text that is none is kept as it is, to be put right."""

    wanted: str  # follows "Type"
    low: float = 0
    high: float = inf
    is_whole: bool = False  # and then the limits are allowed too
    is_percent: bool = False

    def read(self, text: str) -> float | None:
        numeral = parse(tidy(text), Marks())
        units = (None, "%") if self.is_percent else (None,)
        if not numeral or numeral.value is None or numeral.bound or numeral.unit not in units:
            return None
        value = numeral.value
        if self.is_whole:
            return int(value) if value % 1 == 0 and self.low <= value <= self.high else None
        if not self.low < value < self.high:
            return None
        return float(f"{value / 100:.12g}") if self.is_percent else value

    def shown(self, value: float) -> str:
        return f"{value * (100 if self.is_percent else 1):.12g}"


def _whole(low: int, high: int) -> Typing:
    return Typing(f"a whole number from {low:,} to {high:,}", low, high, is_whole=True)


_PERCENT = Typing("a percentage between 0 and 100, such as 12.5", high=100, is_percent=True)
_TIME = Typing("a time above 0, without a unit or a thousands separator, such as 1826")
_LINE = Typing("a row's number, as your spreadsheet shows it", 1, is_whole=True)


@final
@dataclass(frozen=True)
class Field:
    page: Page
    kind: Kind
    label: str
    hint: str = ""
    typing: Typing | None = None
    choices: Mapping[str, str] = field(default_factory=dict)

    def read(self, values: Sequence[str]) -> Any:
        """The answer in what its controls hold. None is no answer."""
        if self.kind == "several":
            return list(values)
        text = values[0] if values else ""
        if self.kind == "switch":
            return bool(text) or None
        if self.kind in ("choice", "column"):
            return text or None
        if not (text := text.strip()):
            return None
        if self.typing is None:
            return text if self.kind == "text" else split(text)
        read = [self.typing.read(part) for part in re.split(r";|,\s| and ", text) if part.strip()]
        if None in read or not read or (self.kind == "number" and len(read) > 1):
            return text
        return read if self.kind == "numbers" else read[0]

    def shown(self, answer: Any) -> str:
        if answer is None or isinstance(answer, str):
            return answer or ""
        each = answer if isinstance(answer, list) else [answer]
        return "; ".join(map(self.typing.shown if self.typing else str, each))

    def mistake(self, answer: Any) -> str | None:
        if self.typing and isinstance(answer, str):
            several = " Put a semicolon between several." * (self.kind == "numbers")
            return f"Type {self.typing.wanted}.{several}"
        if self is FIELDS["where"]:
            try:
                by_column(answer)
            except ValueError:
                return "Type a column, a sign and a value, such as age >= 40; sex = F."
        return None


def split(text: str) -> list[str]:
    return [part.strip() for part in text.split(";") if part.strip()]


_ENCODINGS = {
    "utf-8": "Unicode (UTF-8)", "utf-16": "Unicode (UTF-16)", "cp1252": "Western European",
    "cp1250": "Central European", "cp1257": "Baltic", "cp1254": "Turkish", "cp1251": "Cyrillic",
    "cp1253": "Greek", "cp1255": "Hebrew", "cp1256": "Arabic", "cp874": "Thai",
    "cp932": "Japanese", "cp949": "Korean", "gb18030": "Chinese, simplified",
    "cp950": "Chinese, traditional",
}  # fmt: skip
_SEPARATORS = {",": "Commas", ";": "Semicolons", "\t": "Tabs", "|": "Bars", " ": "Spaces"}
_DESIGNS = {
    "cv": "Cross-validation",
    "holdout": "Hold out 30% of the patients",
    "sites": "Hold out each centre in turn",
}
_BLANKS = {"learned": "Not measured, which may itself matter", "unknown": "Simply unknown"}
_UPDATES = {"intercept": "The level of its risks", "both": "Their level and their spread"}
_FOLLOWED = {
    "same": "Yes: the outcome is known for everyone, over the same period",
    "varies": "No: follow-up varies, and some left before having the event",
}
_SAMPLED = {
    "all": "All eligible patients, or a simple random sample",
    "case-control": "Cases and controls were chosen by their outcome",
    "weighted": "A survey or other sample, with a weight for each patient",
}
_PURPOSES = {"develop": "To develop a new model", "validate": "To validate an existing model"}

FIELDS: Mapping[str, Field] = {
    "sheet": Field("data", "choice", "Sheet"),
    "header_row": Field("data", "number", "Row with the column names", typing=_LINE),
    "skip_rows": Field("data", "numbers", "Rows to leave out", "Such as a total.", _LINE),
    "decimal": Field("data", "choice", "Decimal mark", choices={".": "1.5", ",": "1,5"}),
    "separator": Field("data", "choice", "Between cells", choices=_SEPARATORS),
    "encoding": Field("data", "choice", "Alphabet", choices=_ENCODINGS),
    "pad_rows": Field("data", "switch", "Read the end of a short row as blank"),
    "missing": Field("data", "several", "Codes for missing"),
    "categorical": Field("data", "several", "Read as: categories"),
    "numeric": Field("data", "several", "Read as: numbers"),
    "outcome": Field("question", "column", "Outcome", "The column that says what happened."),
    "event": Field("question", "choice", "The event"),
    "competing": Field("question", "several", "Competing event"),
    "censored": Field("question", "several", "Censored"),
    "blank_is_no": Field("question", "switch", "A blank outcome means no event"),
    "outcome_label": Field(
        "question", "text", "The event in words", "Such as “death in hospital”. Optional."
    ),
    "followed": Field("question", "choice", "Follow-up", choices=_FOLLOWED),
    "time": Field(
        "question", "column", "Follow-up time", "From the prediction to the event or last contact."
    ),
    "time_unit": Field(
        "question", "text", "Unit of time", "Such as days. The report and calculator say it."
    ),
    "horizon": Field("question", "numbers", "Horizon", "Predict the risk by this time.", _TIME),
    "sampled": Field("question", "choice", "Sampling", choices=_SAMPLED),
    "prevalence": Field(
        "question", "number", "Event rate in the population", "In percent.", _PERCENT
    ),
    "weight": Field("question", "column", "Sampling weight", "One over the chance of selection."),
    "survey_strata": Field("question", "column", "Survey strata", "If it has any."),
    "survey_clusters": Field("question", "column", "Survey clusters", "If it has any."),
    "trade_off": Field(
        "question",
        "number",
        "Patients for one event",
        typing=Typing("a number above 1", 1.001, 1e6),
    ),
    "threshold": Field("question", "number", "Threshold", typing=_PERCENT),
    "action": Field("question", "text", "What you would do", "Such as “refer for a biopsy”."),
    "id": Field("question", "column", "Patient id", "Needed if a patient can have several rows."),
    "site": Field("question", "column", "Centre", "Results are also given for each."),
    "where": Field("question", "texts", "Keep only rows with", "Such as age >= 40; sex = F."),
    "subgroup": Field("question", "several", "Subgroups", "Results are also given for each."),
    "date": Field("question", "column", "Date of the prediction", "For results over time."),
    "split_at": Field(
        "question", "text", "Validate from this date", "Such as 2020-01-01. Earlier rows develop."
    ),
    "predictor": Field("predictors", "several", "Predictors"),
    "added": Field("predictors", "several", "New markers", "Ask what these add to the rest."),
    "compare": Field("predictors", "several", "Scores in use", "Compare the model with these."),
    "increasing": Field("predictors", "several", "Risk only rises with"),
    "decreasing": Field("predictors", "several", "Risk only falls with"),
    "short": Field(
        "predictors",
        "number",
        "Short model",
        "Its number of predictors. It is made from the Bayesian network.",
        _whole(1, 50),
    ),
    "title": Field("run", "text", "Title", "For the report and the manuscript."),
    "population": Field("run", "text", "For whom", "Such as “adults admitted with chest pain”."),
    "explain": Field("run", "switch", "Add what each predictor contributes (slower)"),
    "blanks": Field("run", "choice", "A blank predictor means", choices=_BLANKS),
    "update": Field("run", "choice", "The updated model refits", choices=_UPDATES),
    "models": Field("run", "several", "Models"),
    "design": Field("run", "choice", "How it is tested", choices=_DESIGNS),
    "folds": Field("run", "number", "Folds", "5 if blank.", _whole(2, 100)),
    "refits": Field("run", "number", "Bootstrap refits", "For instability.", _whole(2, 2000)),
    "seed": Field("run", "number", "Random seed", "0 if blank.", _whole(0, 999_999_999)),
    "jobs": Field("run", "number", "Fits at a time", "Fewer need less memory.", _whole(1, 256)),
    "hide_small_counts": Field("run", "switch", "Hide counts of patients under five"),
}
SIZE_FIELDS: Mapping[str, Field] = {
    "purpose": Field("size", "choice", "Purpose", choices=_PURPOSES),
    "followed": Field("size", "choice", "Follow-up", choices=_FOLLOWED),
    "event_rate": Field("size", "number", "Event rate", "Of every 100 patients.", _PERCENT),
    "parameters": Field(
        "size",
        "number",
        "Candidate terms",
        "One for a number; a category's levels less one.",
        _whole(1, 100_000),
    ),
    "auc": Field(
        "size",
        "number",
        "Expected AUC",
        "From similar models. Optional.",
        Typing("an AUC between 0.51 and 0.99, such as 0.8", 0.501, 0.999),
    ),
    "r2": Field(
        "size",
        "number",
        "Cox-Snell R²",
        "In place of the AUC. Optional.",
        Typing("a number between 0 and 1", high=1),
    ),
    "horizon": Field("size", "number", "Horizon", typing=_TIME),
    "follow_up": Field("size", "number", "Mean follow-up", typing=_TIME),
    "time_unit": Field("size", "text", "Unit of time"),
}
