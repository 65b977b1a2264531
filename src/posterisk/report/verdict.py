"""The first screen's questions, answered in plain words from the study's own findings."""

import re
from dataclasses import dataclass
from typing import Literal, final

from posterisk.core import numbers
from posterisk.core.estimates import Estimate
from posterisk.core.findings import Finding, Status
from posterisk.core.wording import when
from posterisk.evidence.records import Comparison, Verdict
from posterisk.report.lineup import Lineup
from posterisk.report.subject import unit_of
from posterisk.study.results import Results

_BASELINES = {"logistic": "logistic regression", "single": "the best single predictor"}
# A test that finds no gap can also lack power. Only losses this close are called as good,
# and not even those when the paired interval puts the model ahead.
_SAME_LOSS = 0.05
# An O:E ratio or a slope that could be out by this factor is no evidence of calibration.
_GROSS = 2
_REFERRAL = {
    "better": "That beats referring borderline risks.",
    "no-better": "Referring borderline risks does as well.",
    "worse": "Referring borderline risks does better.",
    "not-assessed": "",
}
_OPPOSITE = {Verdict.BETTER: Verdict.WORSE, Verdict.WORSE: Verdict.BETTER}


@final
@dataclass(frozen=True)
class Answer:
    question: str
    answer: str
    tone: Literal["good", "doubt", "bad", "none"]
    detail: str
    link: str  # the section with the evidence
    covers: tuple[Finding, ...] = ()  # which the first screen then need not repeat


def answers(results: Results, lineup: Lineup) -> list[Answer]:
    found = [_calibrated(results), _useful(results)]
    if results.plan is not None:
        found += [_beats(results, baseline) for baseline in _BASELINES]
    found += _bettered(results, lineup)
    if results.focus in results.patients:
        found.append(_referred(results))
    return found


def _about_focus(results: Results, code: str) -> tuple[Finding, ...]:
    """A study's findings are of its focus, but `evaluate` has one for each column, by name."""
    found = [finding for finding in results.findings if finding.code == code]
    if len(found) > 1:
        found = [each for each in found if _subject(each, results) == results.focus]
    return tuple(found[:1])


def _subject(finding: Finding, results: Results) -> str:
    named = [key for key in results.models if _mention(key).search(finding.message)]
    return max(named, key=len, default="")


def _mention(key: str) -> re.Pattern[str]:
    return re.compile(rf"(?<=of |in |\d, ){re.escape(key)}(?=[ :])")


def _calibrated(results: Results) -> Answer:
    question, link = "Are its risks calibrated?", "calibration"
    covers = _about_focus(results, "calibration")
    if not covers:
        return Answer(question, "Not assessed", "none", "", link)
    detail = _mention(results.focus).sub("this model", covers[0].message, count=1)
    if covers[0].status is Status.CONCERN:
        return Answer(question, "No", "bad", f"{detail} {covers[0].repair or ''}", link, covers)
    if covers[0].status is Status.NOT_ASSESSED:
        return Answer(question, "Not assessed", "none", detail, link, covers)
    model = results.models[results.focus]
    ratio, slope = model.headline("oe_ratio"), model.headline("calibration_slope")
    if ratio.estimate is not None:
        occurred = numbers.with_limits(ratio, lambda value: numbers.fixed(100 * value, 0))
        detail = f"For every 100 events that it predicted, {occurred} occurred."
    if any(_is_vague(each) for each in (ratio, slope)):
        detail += " No fault was found, but the intervals are wide enough to hide a large one."
        return Answer(question, "Unclear", "doubt", detail, link, covers)
    return Answer(question, "No clear fault", "good", detail, link, covers)


def _is_vague(ratio: Estimate) -> bool:
    return ratio.low is None or ratio.high is None or ratio.low < 1 / _GROSS or ratio.high > _GROSS


def _per_hundred(value: float) -> str:
    return numbers.fixed(100 * value, 1)


def _useful(results: Results) -> Answer:
    model = results.models[results.focus]
    question = f"Is it useful at the {numbers.level(model.threshold)} threshold?"
    gain, covers = model.net_benefit_gain, _about_focus(results, "net-benefit")
    if model.sites_held_out and covers:
        detail = "It " + _mention(results.focus).split(covers[0].message)[-1].lstrip()
        if covers[0].status is Status.CONCERN:
            return Answer(question, "Not everywhere", "bad", detail, "sites", covers)
        if covers[0].status is Status.PASS:
            return Answer(question, "At most sites", "good", detail, "sites", covers)
        return Answer(question, "Not clearly", "doubt", detail, "sites", covers)
    if gain.estimate is None or gain.low is None or gain.high is None:
        return Answer(question, "Not shown", "none", gain.reason or "", "decisions")
    detail = (
        f"It gains {numbers.with_limits(gain, _per_hundred)} true cases per 100 "
        f"{unit_of(results)}s, net of false alarms, over the better of treating everyone "
        "and no one."
    )
    if gain.low > 0:
        return Answer(question, "Yes", "good", detail, "decisions", covers)
    if gain.high < 0:
        return Answer(question, "No", "bad", detail, "decisions", covers)
    return Answer(question, "Not clearly", "doubt", detail, "decisions", covers)


def _against(results: Results) -> dict[str, tuple[Verdict, Comparison]]:
    """How the focus fared against each other key, whichever of the two was the reference."""
    fared = {}
    for each in results.comparisons:
        if each.model == results.focus:
            fared[each.reference] = each.verdict, each
        elif each.reference == results.focus:
            fared[each.model] = _OPPOSITE.get(each.verdict, each.verdict), each
    return fared


def _loss(results: Results, key: str) -> float | None:
    return results.models[key].headline("log_loss").estimate


def _evidence(results: Results, key: str) -> str:
    """Another model's log loss beside the focus's, and the test of their gap."""
    p = numbers.p_value(_against(results)[key][1].log_loss_test.adjusted or 0)
    test = ("p " + p.replace("<", "< ") if "<" in p else f"p = {p}").replace(" ", "\u00a0")
    own, other = _loss(results, results.focus), _loss(results, key)
    if own is None or other is None:
        return test
    digits = 4 if numbers.fixed(own) == numbers.fixed(other) else 3
    own_text, other_text = numbers.fixed(own, digits), numbers.fixed(other, digits)
    return f"log loss {other_text} to this model's {own_text}, {test}"


def _beats(results: Results, baseline: str) -> Answer:
    name, link = _BASELINES[baseline], "comparisons"
    question = f"Does it beat {name}?"
    if results.focus == baseline:
        return Answer(question, "Same model", "none", f"This model is {name}.", link)
    verdict, comparison = _against(results).get(baseline, (Verdict.NOT_ASSESSED, None))
    if comparison is None or comparison.log_loss_test.adjusted is None:
        why = "It failed." if baseline in results.failed else "The study did not include it."
        why = comparison.log_loss_test.reason or "" if comparison else why
        return Answer(question, "Not assessed", "none", why, link)
    own, other = _loss(results, results.focus), _loss(results, baseline)
    evidence = _evidence(results, baseline)
    covers = _about_focus(results, f"gain-over-{baseline}")
    if verdict is Verdict.BETTER:
        return Answer(
            question,
            "Yes",
            "good",
            f"{name.capitalize()} predicts worse ({evidence}).",
            link,
            covers,
        )
    if verdict is Verdict.WORSE:
        detail = f"{name.capitalize()} predicts better ({evidence})."
        return Answer(question, "No, it is worse", "bad", detail, link, covers)
    gap = comparison.differences["log_loss"]
    ahead = (gap.high or 0) < 0 if comparison.model == results.focus else (gap.low or 0) > 0
    if own is not None and other is not None and other <= own * (1 + _SAME_LOSS) and not ahead:
        detail = f"{name.capitalize()} does as well ({evidence})."
        return Answer(question, "No", "doubt", detail, link, covers)
    detail = f"{name.capitalize()} may do as well: the gap could be chance ({evidence})."
    return Answer(question, "Not clearly", "doubt", detail, link, covers)


def _bettered(results: Results, lineup: Lineup) -> list[Answer]:
    better = [
        key
        for key, (verdict, _) in _against(results).items()
        if verdict is Verdict.WORSE and (key not in _BASELINES or results.plan is None)
    ]
    if not better:
        return []
    best = min(better, key=lambda key: _loss(results, key) or 0)
    detail = f"{lineup[best].label} predicts better ({_evidence(results, best)})"
    others = when(
        better[1:], f", as do {len(better) - 1} more" if better[2:] else ", as does one more"
    )
    return [
        Answer("Does another model do better?", "Yes", "doubt", f"{detail}{others}.", "comparisons")
    ]


def _referred(results: Results) -> Answer:
    question, link = "How many does it refer to a clinician?", "referral"
    evidence = results.patients[results.focus].referral
    share = evidence.rule.referred.share
    if share.estimate is None:
        return Answer(question, "Not shown", "none", share.reason or "", link)
    if share.estimate == 0:
        return Answer(question, "None", "none", "It refers no one.", link)
    rule, nobody = evidence.rule, evidence.nobody
    # With a rare outcome a model can err seldom and yet miss every case, so both are given.
    wrong, missed, before = (
        t.share.estimate for t in (rule.errors, rule.missed_cases, nobody.errors)
    )
    sentences = [_REFERRAL[evidence.verdict]]
    if wrong is not None and before is not None:
        misses = "" if missed is None else f", and misses {numbers.percent(missed)} of their cases"
        errors = f"{numbers.percent(wrong)} wrong ({numbers.percent(before)} with no referral)"
        sentences.insert(0, f"Of the other {unit_of(results)}s, it gets {errors}{misses}.")
    judged = (*_about_focus(results, "referral-value"), *_about_focus(results, "referral-rate"))
    doubtful = any(finding.status is Status.CONCERN for finding in judged)
    answer, detail = numbers.percent(share.estimate), " ".join(sentences)
    return Answer(question, answer, "doubt" if doubtful else "none", detail, link, judged[:1])
