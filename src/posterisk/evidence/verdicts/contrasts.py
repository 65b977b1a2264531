"""Does the marker add anything, and does the model beat the score in use?"""

from collections.abc import Iterator, Sequence
from functools import partial

from posterisk.cohort.cohort import Cohort
from posterisk.cohort.schema import Schema
from posterisk.core import numbers
from posterisk.core.counts import is_small
from posterisk.core.estimates import Interval
from posterisk.core.findings import Finding, Status
from posterisk.core.phrases import phrase
from posterisk.core.wording import listed, when
from posterisk.evidence.assess import Evidence
from posterisk.evidence.comparisons import Comparison, Verdict
from posterisk.evidence.contrasts import MEASURES, Contrast
from posterisk.evidence.marker_association import MarkerAssociation
from posterisk.evidence.scores import FORMS
from posterisk.evidence.verdicts.answer import Judgement, Tone

# A gain is ruled out if its most favourable confidence limit is below this share of the rival's
# loss.
_NEGLIGIBLE = 0.005


def planned_answers(evidence: Evidence, cohort: Cohort | None) -> Iterator[Judgement]:
    for each in evidence.contrasts:
        if each.model == evidence.focus:
            answer = _answer(each, evidence.comparison(each), evidence, cohort)
            yield answer._replace(rival=each.rival)


def _answer(
    contrast: Contrast, paired: Comparison, evidence: Evidence, cohort: Cohort | None
) -> Judgement:
    names = _named(contrast.columns, cohort)
    if contrast.topic == "added":
        question = f"{'Do' if contrast.columns[1:] else 'Does'} {names} add anything?"
        lead = f"With {names}"
        if cohort and (parts := _sources_not_in_base(contrast.columns, cohort.schema)):
            lead += f", against a model that has none of {_named(parts, cohort)}"
        repair = phrase("Report it. For a simpler model, {drop:use}.", drop=contrast.columns)
    else:
        question, form = f"Does it beat {names}?", FORMS[contrast.best_form or "ranks"]
        lead = f"Against {names}{when(form, f', {form}')}"
        lead += when(len(contrast.forms) > 1, ", the better of its two forms")
        repair = phrase("Report it, and consider keeping to the score.")
    finding = partial(Finding, code=contrast.code, subject=contrast.model, columns=contrast.columns)
    if contrast.p is None:
        doubt = (paired.delong if contrast.measure == "auc" else paired.loss_test).reason or ""
        found = finding(status=Status.NOT_ASSESSED, message=f"{question} {doubt}")
        return Judgement(found, question, "Not assessed", "none", doubt)
    status, answer, tone = _outcome(contrast, paired, evidence)
    figures = f"{lead}: {_figures(contrast, paired, evidence)}"
    associated = when(contrast.topic == "added", _association_sentence(evidence.association))
    message = f"{question} {answer}. {figures}{associated}"
    found = finding(status=status, message=message, repair=repair if tone == "bad" else None)
    if contrast.crossings is None:
        return Judgement(found, question, answer, tone, figures)
    moved = contrast.crossings
    up, down = (
        numbers.whole(sum(each.count or 0 for each in way))
        for way in ((moved.cases_up, moved.controls_up), (moved.cases_down, moved.controls_down))
    )
    decisions = f"{up} cross the threshold up and {down} down."
    benefit = paired.differences.get("net_benefit", Interval())
    if benefit.estimate is not None:
        decisions = f"Net benefit {signed(benefit, numbers.points)} per 100, as {decisions}"
    reveals = (
        *moved.sides,
        *(n for key in (contrast.model, contrast.rival) for n in evidence.models[key].cells),
    )
    detail, safe = f"{figures} {decisions}{associated}", figures + associated
    return Judgement(found, question, answer, tone, detail, reveals, safe_detail=safe)


def _association_sentence(found: MarkerAssociation | None) -> str:
    """State the marker's adjusted association.

    Nothing is said if that would reveal a small count, because text cannot be hidden later.
    """
    if found is None or found.p is None or is_small(*found.reveals):
        return ""
    (term, *others), ratio = found.terms, ""
    if not others and term.level is None and term.ratio.estimate is not None:
        limits = numbers.with_limits(term.ratio, numbers.ratio_style(term.ratio))
        ratio = f"adjusted {found.ratio_name} {limits} {term.per}, "
    return (
        f" Association given the other predictors is another question: {ratio}{found.test} "
        f"{numbers.p_phrase(found.p)}{when(found.few_events, ', from few events for its terms')}."
    )


def _named(columns: Sequence[str], cohort: Cohort | None) -> str:
    labels = {name: words.label for name, words in cohort.words.items()} if cohort else {}
    return listed((labels.get(name) or name for name in columns), most=3)


def _sources_not_in_base(added: Sequence[str], schema: Schema) -> list[str]:
    """The columns behind a derived marker that the base model lacks. It gets their credit."""
    in_base = {n for p in schema.predictors if p.name not in added for n in schema.sources(p)}
    parts = (n for p in schema.predictors if p.name in added for n in schema.sources(p))
    lacked = [name for name in dict.fromkeys(parts) if name not in in_base]
    return lacked if len(lacked) > len(added) else []


def _outcome(
    contrast: Contrast, paired: Comparison, evidence: Evidence
) -> tuple[Status, str, Tone]:
    if contrast.verdict is Verdict.BETTER:
        return Status.PASS, "Yes", "good"
    best = paired.differences.get(paired.loss, Interval()).low
    ruled_out = (
        best is not None
        and contrast.measure == paired.loss
        and -best < _NEGLIGIBLE * evidence.models[paired.reference].headline(paired.loss).value
    )
    if contrast.verdict is Verdict.WORSE or ruled_out or paired.loss_test.p == 1:
        return Status.CONCERN, "No", "bad"
    return Status.NOT_ASSESSED, "Not clearly", "doubt"


def _figures(contrast: Contrast, paired: Comparison, evidence: Evidence) -> str:
    """Word the differences, starting with the measure that was tested and its p-value."""
    measures = dict.fromkeys([contrast.measure, *[paired.loss] * bool(contrast.crossings), "auc"])
    tested, *others = (
        f"{MEASURES[name]} {signed(paired.differences[name], numbers.fixed)}" for name in measures
    )
    figures = "; ".join([f"{tested}, {numbers.p_phrase(contrast.p or 0)}", *others]) + "."
    return f"{figures} {dispute(contrast, evidence)}".strip()


def dispute(contrast: Contrast, evidence: Evidence) -> str:
    """Explain why a significant test was not counted as a win, or return an empty string."""
    if contrast.rests_on_blanks:
        what = (
            "the score needed no filling in"
            if contrast.topic == "score"
            else "the marker was recorded"
        )
        return (
            f"The model was not clearly ahead in the rows where {what}, so its lead may come from "
            "the blanks, and no gain is claimed."
        )
    if contrast.disputed_by is None:
        return ""
    own, other = (
        evidence.models[key].headline(contrast.disputed_by)
        for key in (contrast.model, contrast.rival)
    )
    other = contrast.rival_auc if contrast.disputed_by == "auc" else other
    style = numbers.four if abs(own.value - other.value) < 0.001 else numbers.fixed
    rival = "the score" if contrast.topic == "score" else "the base model"
    return (
        f"The {MEASURES[contrast.measure]} favours the model, but the "
        f"{MEASURES[contrast.disputed_by]} favours {rival} "
        f"({style(other.value)} against {style(own.value)}), so no gain is claimed."
    )


def signed(gap: Interval, style: numbers.Style) -> str:
    return numbers.with_limits(gap, lambda value: when(value > 0, "+") + style(value))
