"""The comment that opens an export: what it predicts, for whom, and from which columns."""

import re
from collections.abc import Iterable
from textwrap import TextWrapper

from posterisk.cohort.schema import Column
from posterisk.cohort.visits import ELAPSED
from posterisk.core.findings import Finding, Status
from posterisk.core.version import __version__
from posterisk.core.wording import listed, quoted, when
from posterisk.exporting.inputs import Input, Inputs
from posterisk.scoring.describing import statements
from posterisk.scoring.describing.notes import treatment_notes
from posterisk.scoring.model import RiskModel
from posterisk.tables.cells import NO_WORDS, YES_WORDS

_WIDTH = 96
_MOST_LEVELS = 30


def one_line(text: str) -> str:
    """Users' text for a comment, which a line break would end and turn into code."""
    return re.sub(r"\s+", " ", "".join(c if c.isprintable() else " " for c in text)).strip()


def comment(mark: str, paragraphs: Iterable[str]) -> str:
    """An empty paragraph is an empty line, and one that starts with two spaces is an item."""
    lines = []
    for text in paragraphs:
        first, later = ("  ", "      ") if text.startswith("  ") else ("", "")
        wrapper = TextWrapper(_WIDTH, first, later, break_long_words=False, break_on_hyphens=False)
        lines += wrapper.wrap(one_line(text)) or [""]
    return "".join(f"{mark} {line}".rstrip() + "\n" for line in lines)


def purpose(model: RiskModel) -> list[str]:
    about = model.about
    said = [
        about.title,
        statements.what_it_predicts(model),
        statements.for_whom(model),
        *(each.message for each in visit_notes(model)),
        *(each.message for each in treatment_notes(model.schema)),
        about.sampling,
        when(model.simulated, statements.SIMULATED),
        statements.NO_DEVICE,
        about.caution,
        when(about.published, f"Source: {statements.origin(model)}"),
        f"Validation: {statements.how_validated(model)}",
        f"Written by posterisk {__version__} from the model {model.key!r}, whose fingerprint is "
        f"{statements.fingerprint(model)}.",
    ]
    return [line for each in said if each for line in (each, "")]


def visit_notes(model: RiskModel) -> tuple[Finding, ...]:
    """An export scores each row alone, so its user must do what `score` does with a long file."""
    if not model.schema.has_visits:
        return ()
    said = (
        "A row is one visit, and the exported code never looks at a patient's other rows. Before "
        "scoring, fill each blank with the last value measured at that patient's earlier visits. "
        "Leave it blank only if it has never been measured, or the risk may be wrong."
    )
    return (Finding(code="visits", status=Status.CONCERN, message=said),)


def listed_columns(model: RiskModel, inputs: Inputs) -> list[str]:
    return [f"  {_described(model, each, inputs.of_column(each))}" for each in inputs.columns]


def columns(model: RiskModel, inputs: Inputs) -> list[str]:
    """An item for each column, the derived predictors, and what gives no risk."""
    said = listed_columns(model, inputs)
    if inputs.schema.derived:
        said += ["", "From those it works out:"]
        said += [
            f"  {each.predictor.name} = {'; '.join([text.text, *_seen(model, each)])}"
            for each in inputs.predictors
            if (text := inputs.schema.derived.get(each.predictor.name))
        ]
    for column in (each for each in inputs.columns if each.other):
        said += ["", f"Any other label of {column.name!r} is scored as {column.other!r}."]
    takes_blank = [each.predictor.name for each in inputs.predictors if each.takes_blank]
    if takes_blank:
        said += [
            "",
            f'A blank in {quoted(takes_blank, len(takes_blank))} means "not measured, as in the '
            'study", which can itself move the risk. Do not use the risk of a patient for whom '
            "such a value is merely unavailable.",
        ]
    if len(takes_blank) < len(inputs.predictors):
        said += [
            "",
            f"A patient with {'any other' if takes_blank else 'a'} blank predictor gets no risk."
            + when(model.joint, " posterisk itself can allow for unknown values."),
        ]
    return [
        *said,
        "",
        "There is also no risk from a category that the model does not know, text in place of a "
        "number, a value outside its allowed range, or an impossible result such as log(0).",
        "",
    ]


def _seen(model: RiskModel, each: Input) -> list[str]:
    spread = model.profile.of_predictor(each.position).spread
    return [f"seen from {spread.low:.10g} to {spread.high:.10g}"] if spread else []


def _described(model: RiskModel, column: Column, own: Input | None) -> str:
    words, unit = column.words, column.words.unit or column.unit

    def named(level: str) -> str:
        return repr(level) + when(words.name_of(level) != level, f" ({words.name_of(level)})")

    if column.levels:
        levels = own.levels.values() if own else column.levels
        parts = [f"one of {listed(map(named, levels), _MOST_LEVELS)}"]
        aliases = [
            f"{alias!r} for {level!r}"
            for alias, level in column.aliases.items()
            if alias not in (*YES_WORDS, *NO_WORDS, column.words.name_of(level))
        ]
        parts += [f"it also takes {listed(aliases, _MOST_LEVELS)}"] * bool(aliases)
    elif column.dates:
        parts = ["a date, or text as YYYY-MM-DD"]
    elif own and own.levels:
        parts = [" or ".join(own.levels.values())]
    else:
        parts = ["a number" + when(unit, f", in {unit}")]
        parts += _seen(model, own) if own else []
        parts += [] if own or column.typical is None else [f"typically {column.typical:.10g}"]
    if column.name == ELAPSED:
        parts += ["the days from the patient's first visit to this one"]
    elif model.schema.start and column.name == model.schema.start.name:
        parts += ["when this row's follow-up starts, on the study's clock"]
    if not column.levels:
        parts += [f"{value} means {name}" for value, name in words.levels.items()]
        parts += [f"allowed: {words.allowed}"] * bool(words.allowed)
    codes = [*map(repr, column.missing), *(f"{a:g} to {b:g}" for a, b in column.missing_ranges)]
    parts += [f"read as blank: {listed(codes, _MOST_LEVELS)}"] * bool(codes)
    return f"{column.name}{when(column.label, f' ({column.label})')}: {'; '.join(parts)}."
