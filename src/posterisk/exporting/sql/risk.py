"""The terms of an additive form, their totals and its link, in SQL."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from posterisk.core.wording import when
from posterisk.evidence.presentation.additive import Baseline
from posterisk.exporting.additive import AdditiveForm, Line, Term
from posterisk.exporting.sql.text import (
    LARGEST,
    case,
    double,
    exact,
    indented,
    remark,
    rounded,
    stage,
    values,
)
from posterisk.scoring.graph.heads import LARGEST_LOG_RATIO

_CAUSES = ("event", "competing")
# Past this cumulative hazard nobody is left, and below that one nobody leaves. Between the two,
# no product underflows, which PostgreSQL makes an error.
_MOST_HAZARD, _LEAST_HAZARD = 100, 1e-30


def risk_stages(form: AdditiveForm, names: Sequence[str], source: str) -> tuple[list[str], str]:
    """The stages after `source`, and the SELECT that gives the risk."""
    causes = _CAUSES[: len(form.constants)]
    totals = []
    for cause, name in enumerate(causes):
        terms = (_term(term, cause, names[term.input.slot.at]) for term in form.terms)
        total = "\n".join([rounded(form.constants[cause]), *terms])
        totals.append(f"CAST(\n{indented(total)}\nAS DOUBLE PRECISION) AS {name}")
    scale = "points" if form.risks else "log hazard ratio" if form.baseline else "log-odds"
    note = f"The {scale}: a sum with a term for each predictor. A term without a value is NULL."
    stages = [stage("totals", note, totals, source)]
    if form.risks:
        arms = [(f"event = {total}", rounded(risk)) for total, risk in enumerate(form.risks)]
        note = remark("The risk for each total.")
        return stages, f"{note}\nSELECT {double(case(arms))}\nFROM totals"
    limit = exact(LARGEST_LOG_RATIO)
    ratios = (
        f"exp({case([(f'{x} > {limit}', limit), (f'{x} < -{limit}', f'-{limit}')], x)}) AS {x}"
        for x in causes
    )
    what = "hazard ratio" if form.baseline else "odds"
    stages.append(stage("ratios", f"The {what}.", ratios, "totals"))
    if form.baseline is None or form.horizon is None:
        return stages, "SELECT event / (1 + event) FROM ratios"
    intervals, select = _incidence(form.baseline, form.horizon)
    return [*stages, *intervals], select


def _term(term: Term, cause: int, x: str) -> str:
    levels = term.input.levels
    named = [(f"= {exact(code)}", adds, levels[code]) for code, adds in term.levels.items()]
    named += [] if term.blank is None else [("IS NULL", term.blank, "not measured")]
    arms = [(f"{x} {test}", f"{rounded(adds[cause])} {remark(name)}") for test, adds, name in named]
    if term.lines:
        arms.append((f"abs({x}) > {LARGEST}", "NULL"))
        for line, following in pairwise(term.lines):
            arms.append((f"{x} < {exact(following.start)}", _line(line, cause, x)))
        arms.append((f"{x} IS NOT NULL", _line(term.lines[-1], cause, x)))
    return f"{remark(term.input.predictor.name)}\n+ {case(arms)}"


def _line(line: Line, cause: int, x: str) -> str:
    slope = line.slopes[cause]
    run = f"({x} {_signed(-line.origin, exact(abs(line.origin)))})" if line.origin else x
    return rounded(line.heights[cause]) + when(
        slope, f" {_signed(slope, rounded(abs(slope)))} * {run}"
    )


def _signed(value: float, size: str) -> str:
    return f"{'-' if value < 0 else '+'} {size}"


def _survival(hazard: str) -> str:
    return f"exp(-{case([(f'{hazard} > {_MOST_HAZARD}', str(_MOST_HAZARD))], hazard)})"


def _incidence(baseline: Baseline, horizon: float) -> tuple[list[str], str]:
    times = [0, *(time for time in baseline.times if time < horizon), horizon]
    reached = np.array([np.interp(times, (0, *baseline.times), (0, *x)) for x in baseline.hazards])
    reached[reached < _LEAST_HAZARD] = 0
    if len(reached) == 1:
        note = "One minus the survival, from the baseline cumulative hazard by the horizon."
        hazard = f"{rounded(reached[0, -1])} * event"
        return [], f"{remark(note)}\nSELECT 1 - {_survival(hazard)}\nFROM ratios"
    table = np.vstack([reached[:, :-1], np.diff(reached)]).T
    intervals = values(
        "baseline (event_before, competing_before, event_within, competing_within)",
        "The baseline cumulative hazards before and within each interval of time.",
        (map(rounded, row) for row in table),
    )
    fields = [
        "event * event_before + competing * competing_before AS earlier",
        "event * event_within + competing * competing_within AS either",
        "event * event_within AS own",
    ]
    note = "The cumulative incidence: the chance of reaching an interval, and of the event in it."
    select = (
        f"{remark(note)}\nSELECT sum(\n  {_survival('earlier')}\n  * (1 - {_survival('either')})\n"
        "  * CASE WHEN either = 0 THEN 0 ELSE own / either END\n)\nFROM hazards"
    )
    hazards = stage("hazards", "This patient's hazards.", fields, "ratios CROSS JOIN baseline")
    return [intervals, hazards], select
