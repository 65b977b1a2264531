"""Does the model beat the simple baselines, and does another model beat it?"""

from collections.abc import Callable
from functools import partial
from math import isnan, nan

from posterisk.core import numbers
from posterisk.core.findings import Finding, Status
from posterisk.core.wording import listed, when
from posterisk.evidence.assess import Evidence
from posterisk.evidence.comparisons import Comparison, Verdict
from posterisk.evidence.verdicts.answer import Judgement
from posterisk.models.keys import Key
from posterisk.models.registry import MODELS
from posterisk.stats.observed import Observed

BASELINES = {
    "logistic": "logistic regression",
    "cox": "Cox regression",
    "single": "the best single predictor",
}
# A test that finds no gap can also lack power. Only losses this close are called as good,
# and not even those when the paired interval puts the model ahead.
_SAME_LOSS = 0.05
# Nor is a model as good if it ranks patients this much worse, whatever its loss.
_SAME_AUC = 0.02
_OPPOSITE = {Verdict.BETTER: Verdict.WORSE, Verdict.WORSE: Verdict.BETTER}


def baselines_for(observed: Observed) -> list[str]:
    return [name for name in BASELINES if MODELS[name].takes(observed.kind)]


def is_simpler(baseline: str, key: str) -> bool:
    """A regression on every predictor is no simpler than a short model.

    >>> [is_simpler("logistic", key) for key in ("bayes", "points", "short/weights/platt")]
    [True, False, False]
    """
    own = Key.parse(key)
    return baseline == "single" or own.reference == own


def beats(evidence: Evidence, key: str, baseline: str) -> Judgement:
    """The simpler model is advised only where it is seen to do as well."""
    name = BASELINES[baseline]
    question, rival = f"Does it beat {name}?", name[0].upper() + name[1:]
    finding = partial(Finding, code=f"gain-over-{baseline}", subject=key)
    verdict, comparison = _against(evidence, key).get(baseline, (Verdict.NOT_ASSESSED, None))
    if comparison is None or verdict is Verdict.NOT_ASSESSED:
        why = "It failed." if baseline in evidence.failed else "The study did not include it."
        why = comparison.loss_test.reason or "" if comparison else why
        message = f"{key} was not compared with {name}. {why}"
        found = finding(status=Status.NOT_ASSESSED, message=message)
        return Judgement(found, question, "Not assessed", "none", why)
    figures = _figures(evidence, key, baseline)
    if verdict is Verdict.BETTER:
        found = finding(status=Status.PASS, message=f"{key} beats {name} ({figures}).")
        return Judgement(found, question, "Yes", "good", f"{rival} predicts worse ({figures}).")
    own_auc, other_auc = (_headline(evidence, each, "auc") for each in (key, baseline))
    ranks_as_well = not other_auc < own_auc - _SAME_AUC
    simpler = "Consider reporting and using the simpler model."
    if not is_simpler(baseline, key):
        simpler = "Report what the short model gives up for needing fewer predictors."
    if verdict is Verdict.WORSE:
        first = "It still ranks patients better, so correct its calibration before choosing."
        message = f"{key} does worse than {name} ({figures})."
        found = finding(
            status=Status.CONCERN, message=message, repair=simpler if ranks_as_well else first
        )
        detail = f"{rival} predicts better ({figures})."
        return Judgement(found, question, "No, it is worse", "bad", detail)
    own, other = (_headline(evidence, each, comparison.loss) for each in (key, baseline))
    lead = comparison.differences[comparison.loss].side_of(0) * (
        -1 if comparison.model == key else 1
    )
    if evidence.assessed.sites_held_out:
        lead = 0  # that interval pools the sites, and can point against their means
    if other <= own * (1 + _SAME_LOSS) and lead <= 0 and ranks_as_well:
        message = f"{key} does no better than {name} ({figures})."
        found = finding(status=Status.CONCERN, message=message, repair=simpler)
        if not is_simpler(baseline, key):
            found = finding(status=Status.PASS, message=message)
        return Judgement(found, question, "No", "doubt", f"{rival} does as well ({figures}).")
    few = "sites" if evidence.assessed.sites_held_out else "patients"
    doubt = f"but there are too few {few} to rule out chance ({figures})."
    message = f"{key} is ahead of {name}, {doubt} That is no reason to prefer the simpler model."
    found = finding(status=Status.NOT_ASSESSED, message=message)
    return Judgement(found, question, "Not clearly", "doubt", f"It is ahead, {doubt}")


def bettered(
    evidence: Evidence, key: str, answered: list[str], label: Callable[[str], str]
) -> Judgement | None:
    """By any model but the baselines that are answered for already."""
    fared = _against(evidence, key).items()
    better = [k for k, (verdict, _) in fared if verdict is Verdict.WORSE and k not in answered]
    if not better:
        return None
    loss = "brier" if any(evidence.models[k].rests_on_clipping for k in better) else "log_loss"
    best = min(better, key=lambda k: _headline(evidence, k, loss))
    others = f", as do {len(better) - 1} more" if better[2:] else ", as does one more"
    figures = _figures(evidence, key, best)
    detail = f"{label(best)} predicts better ({figures}){when(better[1:], others)}."
    message = f"{key} predicts worse than {listed(better, most=4)}."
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


def _headline(evidence: Evidence, key: str, metric: str) -> float:
    """NaN, which compares false, when there is none."""
    value = evidence.models[key].headline(metric).estimate
    return nan if value is None else value


def _figures(evidence: Evidence, key: str, rival: str) -> str:
    """The rival's loss beside the model's, and the test of their gap."""
    comparison = _against(evidence, key)[rival][1]
    p = numbers.p_phrase(comparison.loss_test.adjusted or 0)
    own, other = (_headline(evidence, each, comparison.loss) for each in (key, rival))
    if isnan(own + other):
        return p
    style = numbers.four if numbers.fixed(own) == numbers.fixed(other) else numbers.fixed
    loss = "log loss" if comparison.loss == "log_loss" else "Brier score"
    return f"{loss} {style(other)} to this model's {style(own)}, {p}"
