"""Does the model beat the simple baselines, and does another model beat it?"""

from collections.abc import Callable
from functools import partial

from posterisk.core import numbers
from posterisk.core.findings import Finding, Status
from posterisk.core.wording import listed, when
from posterisk.evidence.assess import Evidence
from posterisk.evidence.comparisons import Comparison, Verdict
from posterisk.evidence.verdicts.answer import Judgement

BASELINES = {"logistic": "logistic regression", "single": "the best single predictor"}
# A test that finds no gap can also lack power. Only losses this close are called as good,
# and not even those when the paired interval puts the model ahead.
_SAME_LOSS = 0.05
_OPPOSITE = {Verdict.BETTER: Verdict.WORSE, Verdict.WORSE: Verdict.BETTER}


def beats(evidence: Evidence, key: str, baseline: str) -> Judgement:
    name = BASELINES[baseline]
    question, rival = f"Does it beat {name}?", name.capitalize()
    finding = partial(Finding, code=f"gain-over-{baseline}", subject=key)
    verdict, comparison = _against(evidence, key).get(baseline, (Verdict.NOT_ASSESSED, None))
    if comparison is None or verdict is Verdict.NOT_ASSESSED:
        why = "It failed." if baseline in evidence.failed else "The study did not include it."
        why = comparison.log_loss_test.reason or "" if comparison else why
        message = f"{key} was not compared with {name}. {why}"
        found = finding(status=Status.NOT_ASSESSED, message=message)
        return Judgement(found, question, "Not assessed", "none", why)
    figures, p = _figures(evidence, key, baseline), _p(comparison)
    if verdict is Verdict.BETTER:
        found = finding(status=Status.PASS, message=f"On log loss, {key} beats {name} ({p}).")
        return Judgement(found, question, "Yes", "good", f"{rival} predicts worse ({figures}).")
    relation = "does worse than" if verdict is Verdict.WORSE else "cannot be told apart from"
    found = finding(
        status=Status.CONCERN,
        message=f"On log loss, {key} {relation} {name} ({p}).",
        repair="Consider reporting and using the simpler model.",
    )
    if verdict is Verdict.WORSE:
        detail = f"{rival} predicts better ({figures})."
        return Judgement(found, question, "No, it is worse", "bad", detail)
    own, other = _loss(evidence, key), _loss(evidence, baseline)
    ahead = comparison.differences["log_loss"].side_of(0) == (-1 if comparison.model == key else 1)
    if own is not None and other is not None and other <= own * (1 + _SAME_LOSS) and not ahead:
        return Judgement(found, question, "No", "doubt", f"{rival} does as well ({figures}).")
    detail = f"{rival} may do as well: the gap could be chance ({figures})."
    return Judgement(found, question, "Not clearly", "doubt", detail)


def bettered(
    evidence: Evidence, key: str, answered: list[str], label: Callable[[str], str]
) -> Judgement | None:
    """By any model but the baselines that are answered for already."""
    fared = _against(evidence, key).items()
    better = [k for k, (verdict, _) in fared if verdict is Verdict.WORSE and k not in answered]
    if not better:
        return None
    best = min(better, key=lambda other: _loss(evidence, other) or 0)
    others = f", as do {len(better) - 1} more" if better[2:] else ", as does one more"
    figures = _figures(evidence, key, best)
    detail = f"{label(best)} predicts better ({figures}){when(better[1:], others)}."
    message = f"On log loss, {key} does worse than {listed(better, most=4)}."
    found = Finding(code="better-model", subject=key, status=Status.CONCERN, message=message)
    return Judgement(found, "Does another model do better?", "Yes", "doubt", detail)


def _against(evidence: Evidence, key: str) -> dict[str, tuple[Verdict, Comparison]]:
    """How this key fared against each other, whichever of the two was the reference."""
    fared = {}
    for each in evidence.comparisons:
        if each.model == key:
            fared[each.reference] = each.verdict, each
        elif each.reference == key:
            fared[each.model] = _OPPOSITE.get(each.verdict, each.verdict), each
    return fared


def _loss(evidence: Evidence, key: str) -> float | None:
    return evidence.models[key].headline("log_loss").estimate


def _p(comparison: Comparison) -> str:
    p = comparison.log_loss_test.adjusted or 0
    return ("p < 0.001" if p < 0.001 else f"p = {numbers.p_value(p)}").replace(" ", "\u00a0")


def _figures(evidence: Evidence, key: str, rival: str) -> str:
    """The rival's log loss beside the model's, and the test of their gap."""
    test = _p(_against(evidence, key)[rival][1])
    own, other = _loss(evidence, key), _loss(evidence, rival)
    if own is None or other is None:
        return test
    style = numbers.four if numbers.fixed(own) == numbers.fixed(other) else numbers.fixed
    return f"log loss {style(other)} to this model's {style(own)}, {test}"
