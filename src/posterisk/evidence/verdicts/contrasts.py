"""Does the marker add anything, and does the model beat the score in use?"""

from collections.abc import Iterator, Sequence
from functools import partial

from posterisk.cohort.cohort import Cohort
from posterisk.cohort.schema import Schema
from posterisk.core import numbers
from posterisk.core.estimates import Interval
from posterisk.core.findings import Finding, Status
from posterisk.core.phrases import phrase
from posterisk.core.wording import listed, when
from posterisk.evidence.assess import Evidence
from posterisk.evidence.comparisons import Comparison, Verdict
from posterisk.evidence.contrasts import Contrast
from posterisk.evidence.verdicts.answer import Judgement, Tone
from posterisk.stats.metrics import METRICS

# A gain is ruled out when even its far limit is under this share of the rival's loss.
_NEGLIGIBLE = 0.005


def planned_answers(evidence: Evidence, cohort: Cohort | None) -> Iterator[Judgement]:
    by_pair = {(each.model, each.reference): each for each in evidence.comparisons}
    for each in evidence.contrasts:
        if each.model == evidence.focus:
            yield _answer(each, by_pair[each.model, each.rival], evidence, cohort)


def _answer(
    asked: Contrast, paired: Comparison, evidence: Evidence, cohort: Cohort | None
) -> Judgement:
    names = _named(asked.columns, cohort)
    if asked.topic == "added":
        question = f"{'Do' if asked.columns[1:] else 'Does'} {names} add anything?"
        code, lead = "added-value", f"With {names}"
        if cohort and (parts := _lacked_by_the_base(asked.columns, cohort.schema)):
            lead += f", against a model that has none of {_named(parts, cohort)}"
        repair = phrase("Report it. For a simpler model, {drop:use}.", drop=asked.columns)
    else:
        question, code = f"Does it beat {names}?", f"gain-over-{asked.rival}"
        lead = f"Against {names}{when(asked.crossings, ', recalibrated')}"
        repair = phrase("Report it, and consider keeping to the score.")
    finding = partial(Finding, code=code, subject=asked.model, columns=asked.columns)
    test = paired.loss_test if asked.crossings else paired.delong
    if paired.verdict is Verdict.NOT_ASSESSED:
        doubt = test.reason or ""
        found = finding(status=Status.NOT_ASSESSED, message=f"{question} {doubt}")
        return Judgement(found, question, "Not assessed", "none", doubt)
    status, answer, tone = _outcome(paired, evidence)
    gaps = [_gap(name, paired) for name in [paired.loss] * bool(asked.crossings) + ["auc"]]
    figures = f"{lead}: {', '.join(gaps)}; {numbers.p_phrase(test.adjusted or 0)}."
    message = f"{question} {answer}. {figures}"
    found = finding(status=status, message=message, repair=repair if tone == "bad" else None)
    if asked.crossings is None:
        return Judgement(found, question, answer, tone, figures)
    moved = asked.crossings
    up, down = (
        numbers.whole(sum(each.count or 0 for each in way))
        for way in ((moved.cases_up, moved.controls_up), (moved.cases_down, moved.controls_down))
    )
    decisions = f"{up} cross the threshold up and {down} down."
    if (benefit := paired.differences["net_benefit"]).estimate is not None:
        decisions = f"Net benefit {_signed(benefit, numbers.points)} per 100, as {decisions}"
    reveals = (
        *moved.sides,
        *(n for key in (asked.model, asked.rival) for n in evidence.models[key].cells),
    )
    return Judgement(found, question, answer, tone, f"{figures} {decisions}", reveals)


def _named(columns: Sequence[str], cohort: Cohort | None) -> str:
    labels = {name: words.label for name, words in cohort.words.items()} if cohort else {}
    return listed((labels.get(name) or name for name in columns), most=3)


def _lacked_by_the_base(added: Sequence[str], schema: Schema) -> list[str]:
    """An added ratio gets the credit for each of its columns that is no predictor by itself."""
    in_base = {n for p in schema.predictors if p.name not in added for n in schema.sources(p)}
    parts = (n for p in schema.predictors if p.name in added for n in schema.sources(p))
    lacked = [name for name in dict.fromkeys(parts) if name not in in_base]
    return lacked if len(lacked) > len(added) else []


def _outcome(paired: Comparison, evidence: Evidence) -> tuple[Status, str, Tone]:
    if paired.verdict is Verdict.BETTER:
        return Status.PASS, "Yes", "good"
    best = paired.differences.get(paired.loss, Interval()).low
    ruled_out = (
        best is not None
        and -best < _NEGLIGIBLE * evidence.models[paired.reference].headline(paired.loss).value
    )
    if paired.verdict is Verdict.WORSE or ruled_out or paired.loss_test.p == 1:
        return Status.CONCERN, "No", "bad"
    return Status.NOT_ASSESSED, "Not clearly", "doubt"


def _gap(metric: str, paired: Comparison) -> str:
    name = "log loss" if metric == "log_loss" else METRICS[metric].label
    return f"{name} {_signed(paired.differences[metric], numbers.fixed)}"


def _signed(gap: Interval, style: numbers.Style) -> str:
    return numbers.with_limits(gap, lambda value: when(value > 0, "+") + style(value))
