"""The equation file: its opening comment, its keys, and made-up patients as worked examples."""

from math import exp, nextafter
from typing import Any

import numpy as np
import tomli_w

from posterisk.cohort.loading.patients import code_records
from posterisk.core.errors import PosteriskError
from posterisk.core.findings import Finding, Status
from posterisk.core.phrases import phrase
from posterisk.core.wording import quoted, when
from posterisk.exporting import preface
from posterisk.exporting.additive import AdditiveForm, additive_form
from posterisk.exporting.additive_notes import arm_notes, gap_finding, require_additive
from posterisk.exporting.equation.columns import words_of
from posterisk.exporting.equation.terms import expression_of
from posterisk.exporting.inputs import Inputs, inputs_of
from posterisk.exporting.made_up import check_patients
from posterisk.scoring.describing import statements
from posterisk.scoring.describing.notes import treatment_notes
from posterisk.scoring.describing.timeline import timeline_of
from posterisk.scoring.model import RiskModel, from_equation
from posterisk.tables.cells import key, spell

_AGREEMENT = 1e-7  # between the file's risks and the form's
_INSTEAD = "Export it to a file ending in .sql or .R instead."


def equation_file(model: RiskModel, name: str) -> tuple[str, tuple[Finding, ...]]:
    require_additive(model, "An equation file")
    inputs = inputs_of(model)
    form = additive_form(model, inputs)
    _require_one_equation(model, inputs, form)
    times = _times(model, form)
    others = (additive_form(model.at(time), inputs) for time in times if time != model.horizon)
    gaps = [each.gap for each in (form, *others) if each.gap]
    gap = gap_finding(max(gaps, key=lambda each: each.largest, default=None), "equation")
    notes = (*preface.visit_notes(model), *arm_notes(model), *_reading_notes(inputs), gap)
    keys = _words(model, notes) | _equation(model, inputs, form, times)
    columns = {column.name: words_of(column, inputs) for column in inputs.columns}
    keys["columns"] = {name: words for name, words in columns.items() if words}
    keys["examples"] = _examples(model, inputs, form)
    said = [
        *preface.purpose(model),
        "posterisk reads this file wherever it takes a model. It gives no interval, and cannot "
        "tell whether a patient is eligible or a value is in the wrong unit. Its examples are "
        "made-up patients, whose risks are checked whenever it is read.",
        "",
        *(each.message for each in notes if each.code != "visits"),
        "",
        "It needs these columns:",
        *preface.listed_columns(model, inputs),
    ]
    given = {name: value for name, value in keys.items() if value}
    text = preface.comment("#", said) + "\n" + tomli_w.dumps(given, multiline_strings=True)
    _require_the_same_risks(text, model, keys["examples"])
    return text, notes


def _require_one_equation(model: RiskModel, inputs: Inputs, form: AdditiveForm) -> None:
    if len(form.constants) > 1:
        message = (
            "An equation file has one hazard, but the risk from {!r} also depends on the competing "
            "event's. {}"
        )
        if not (model.arms or model.about.published):
            message += (
                " Or save a points score, whose table of risks allows for that event: run the "
                "study again with {short} and {save}."
            )
        raise PosteriskError(phrase(message, model.key, _INSTEAD, save="points"))
    for column in inputs.columns:
        if len(set(map(key, column.levels))) < len(column.levels):
            raise PosteriskError(
                f"An equation file ignores letter case and leading zeros, so it would confuse the "
                f"levels of {column.name!r}. {_INSTEAD}"
            )


def _times(model: RiskModel, form: AdditiveForm) -> list[float]:
    """A table of points is for one time."""
    if model.horizon is None:
        return []
    return sorted({model.horizon, *(() if form.risks else model.schema.outcome.horizons)})


def _reading_notes(inputs: Inputs) -> tuple[Finding, ...]:
    """What the model reads from a cell, and an equation file cannot be told to."""
    losses = {
        "A label of {} that is not listed gets no risk.": lambda c: c.other,
        'A result such as "<5" in {} is read as 5, and not as half of it.': (
            lambda c: c.below_limit < 1
        ),
        "Write the numbers of {} without a mark between thousands.": lambda c: c.thousands,
    }
    said = [
        text.format(quoted(names))
        for text, applies in losses.items()
        if (names := [column.name for column in filter(applies, inputs.columns)])
    ]
    return tuple(Finding(code="reading", status=Status.NOT_ASSESSED, message=x) for x in said)


def _words(model: RiskModel, notes: tuple[Finding, ...]) -> dict[str, Any]:
    """No page shows a comment, so whatever a reader must know goes into the source."""
    about, outcome, timeline = model.about, model.schema.outcome, timeline_of(model)
    source = [
        statements.origin(model),
        f"Exported by posterisk from the model {model.key!r}, fingerprint "
        f"{statements.fingerprint(model)}.",
        when(about.conclusion, about.caution),
        when(model.simulated, statements.SIMULATED),
        about.sampling,
        *(each.message for each in notes if each.code == "visits"),
        *(each.message.partition(" A benefit")[0] for each in treatment_notes(model.schema)),
    ]
    eligible = model.schema.for_new_patients.meant_for
    population = [(about.population or "").rstrip("."), when(eligible, f"patients with {eligible}")]
    # A threshold travels only if it was chosen, for this time, and the study found no fault in it.
    keeps_threshold = (
        about.threshold_stands_in is False
        and model.horizon in (None, *outcome.horizons[:1])
        and not statements.is_not_for_acting(about)
    )
    return {
        "title": about.title,
        "source": preface.one_line(" ".join(filter(None, source))),
        "outcome_label": timeline.event if timeline else outcome.in_words,
        "population": "; only ".join(filter(None, population)),
        "threshold": keeps_threshold and model.threshold,
        "action": keeps_threshold and about.action,
        "horizon": model.horizon,
        "time_unit": outcome.time_unit,
    }


def _equation(
    model: RiskModel, inputs: Inputs, form: AdditiveForm, times: list[float]
) -> dict[str, Any]:
    published = model.about.published
    competes = model.posterior.head.causes > 1
    competes |= bool(published and published.allows_for_competing_events)
    keys: dict[str, Any] = {"allows_for_competing_events": competes}
    if form.risks:
        risks = {str(total): _short_of_certain(x) for total, x in enumerate(form.risks)}
        return keys | {"points": expression_of(form, inputs, 0), "risks": risks}
    if form.baseline is None:
        return keys | {"log_odds": expression_of(form, inputs, form.constants[0])}
    # The constant goes into the baseline, which is then the survival of a typical patient.
    hazards = np.interp(times, (0, *form.baseline.times), (0, *form.baseline.hazards[0]))
    survival = (_short_of_certain(exp(-x)) for x in hazards * exp(form.constants[0]))
    return keys | {
        "log_hazard_ratio": expression_of(form, inputs, 0),
        "baseline_survival": dict(zip(map(spell, times), survival, strict=True)),
    }


def _short_of_certain(chance: float) -> float:
    return min(max(chance, nextafter(0, 1)), nextafter(1, 0))


def _examples(model: RiskModel, inputs: Inputs, form: AdditiveForm) -> list[dict[str, Any]]:
    checks = check_patients(model, inputs)
    rows = zip(*checks.cells.values(), strict=True)
    return [
        {"risk": risk, "patient": dict(zip(checks.cells, row, strict=True))}
        for row, risk in zip(rows, checks.expected(form.risk(checks.scored)), strict=True)
        if risk is not None and None not in row
    ]


def _require_the_same_risks(text: str, model: RiskModel, examples: list[dict[str, Any]]) -> None:
    """Read the file back, and hold its examples to a closer standard than a paper's."""
    subject = f"The model {model.key!r} cannot be written as an equation file"
    try:
        read = from_equation(text.encode(), model.key, subject)
    except PosteriskError as error:
        raise PosteriskError(phrase("{} {}", error.message, _INSTEAD)) from error
    patients = code_records([each["patient"] for each in examples], read.schema)
    found = read.posterior.risk_draws(patients.values)[0]
    if not np.allclose(found, [each["risk"] for each in examples], rtol=0, atol=_AGREEMENT):
        raise PosteriskError(f"{subject} with the same risks. {_INSTEAD}")
