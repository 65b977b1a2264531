"""Does the model beat regression and the best single predictor, and does another beat it?"""

from collections.abc import Callable
from enum import IntEnum
from functools import partial
from math import inf, isnan, nan

from posterisk.core import numbers
from posterisk.core.findings import Finding, Status
from posterisk.core.wording import capitalised, listed, when
from posterisk.evidence.assess import Evidence
from posterisk.evidence.comparisons import Comparison, Verdict
from posterisk.evidence.shortening import SAME_AUC
from posterisk.evidence.verdicts.answer import Judgement
from posterisk.models.keys import Key
from posterisk.models.registry import MODELS
from posterisk.stats.observed import Observed

BASELINES = {
    "logistic": "logistic regression",
    "cox": "Cox regression",
    "single": "the best single predictor",
}
SPLINE = "spline"
# A test that finds no gap can also lack power. Only losses this close are called as good,
# and not even those when the paired interval puts the model ahead.
_SAME_LOSS = 0.05
_OPPOSITE = {Verdict.BETTER: Verdict.WORSE, Verdict.WORSE: Verdict.BETTER}


class _Result(IntEnum):
    """How a model did against one rival, from worst to best. The worst result is reported."""

    WORSE = 0
    NO_BETTER = 1
    AHEAD = 2
    UNTESTED = 3
    BETTER = 4


def baselines_for(observed: Observed) -> list[str]:
    return [name for name in BASELINES if MODELS[name].takes(observed.kind)]


def forms_of(baseline: str, key: str) -> tuple[str, ...]:
    """The keys that this model must beat. Straight lines are not regression's best case.

    A model that is itself a regression is only asked whether it improves on the plain one.

    >>> [forms_of("cox", key) for key in ("bayes", "short", "spline")]
    [('cox', 'spline'), ('cox', 'spline'), ('cox',)]
    """
    if baseline == "single" or key.partition("/")[0] in (baseline, SPLINE):
        return (baseline,)
    return baseline, SPLINE


def is_simpler(baseline: str, key: str) -> bool:
    """A regression on every predictor is no simpler than a short model.

    >>> [is_simpler("logistic", key) for key in ("bayes", "points", "short/weights/platt")]
    [True, False, False]
    """
    own = Key.parse(key)
    return baseline == "single" or own.reference == own


def beats(evidence: Evidence, key: str, baseline: str) -> Judgement:
    """Judge a model against a baseline. A win needs a significant test against every form."""
    results = {form: _result(evidence, key, form) for form in forms_of(baseline, key)}
    rival = min(results, key=lambda form: (results[form], _loss(evidence, form)))
    name, result = _name(rival, baseline), results[rival]
    subject = capitalised(name)
    asked = f"{BASELINES[baseline]}, with and without splines" if SPLINE in results else name
    finding = partial(Finding, code=f"gain-over-{baseline}", subject=key)
    judgement = partial(Judgement, question=f"Does it beat {asked}?", rival=rival)

    if result is _Result.UNTESTED:
        detail = why = _why_untested(evidence, key, rival)
        if won := [form for form in results if results[form] is _Result.BETTER]:
            detail = (
                f"It beats {_name(won[0], baseline)} ({_figures(evidence, key, won[0])}), but a "
                f"win over regression must hold against {name} too. {why}"
            )
        message = f"{key} was not compared with {name}. {why}"
        message += when(SPLINE in results, " So no win over regression is claimed.")
        found = finding(status=Status.NOT_ASSESSED, message=message)
        return judgement(found, answer="Not assessed", tone="none", detail=detail, rival=None)

    figures = _figures(evidence, key, rival)
    if result is _Result.BETTER:
        message, detail = f"{key} beats {name} ({figures}).", f"{subject} predicts worse"
        if SPLINE in results:
            message = f"{key} beats both regressions. The nearer is {name} ({figures})."
            detail = f"Both predict worse. The nearer is {name}"
        found = finding(status=Status.PASS, message=message)
        return judgement(found, answer="Yes", tone="good", detail=f"{detail} ({figures}).")
    if result is _Result.AHEAD:
        few = "sites" if evidence.assessed.sites_held_out else "patients"
        ahead = f"ahead of {name}, but there are too few {few} to rule out chance ({figures})."
        message = f"{key} is {ahead} That is no reason to prefer the simpler model."
        found = finding(status=Status.NOT_ASSESSED, message=message)
        return judgement(found, answer="Not clearly", tone="doubt", detail=f"It is {ahead}")

    repair = "Consider reporting and using the simpler model."
    if result is _Result.NO_BETTER:
        message = f"{key} does no better than {name} ({figures})."
        found = finding(status=Status.PASS, message=message)
        if is_simpler(baseline, key):
            found = finding(status=Status.CONCERN, message=message, repair=repair)
        at_least = when(_loss(evidence, rival) < _loss(evidence, key), "at least ")
        detail = f"{subject} does {at_least}as well ({figures})."
        return judgement(found, answer="No", tone="doubt", detail=detail)
    if not _ranks_as_well(evidence, key, rival):
        repair = "It still ranks patients better, so correct its calibration before choosing."
    elif not is_simpler(baseline, key):
        repair = "Report what the short model gives up for needing fewer predictors."
    message = f"{key} does worse than {name} ({figures})."
    found = finding(status=Status.CONCERN, message=message, repair=repair)
    detail = f"{subject} predicts better ({figures})."
    return judgement(found, answer="No, it is worse", tone="bad", detail=detail)


def _name(form: str, baseline: str) -> str:
    if baseline == "single":
        return BASELINES[baseline]
    return f"{BASELINES[baseline]} {'with' if form == SPLINE else 'without'} splines"


def _result(evidence: Evidence, key: str, rival: str) -> _Result:
    verdict, comparison = _against(evidence, key).get(rival, (Verdict.NOT_ASSESSED, None))
    if comparison is None or verdict is Verdict.NOT_ASSESSED:
        return _Result.UNTESTED
    if verdict is not Verdict.INDISTINGUISHABLE:
        return _Result.BETTER if verdict is Verdict.BETTER else _Result.WORSE
    own, other = (_headline(evidence, each, comparison.loss) for each in (key, rival))
    favoured = comparison.differences[comparison.loss].side_of(0)
    leads = favoured == (-1 if comparison.model == key else 1)
    if other <= own * (1 + _SAME_LOSS) and not leads and _ranks_as_well(evidence, key, rival):
        return _Result.NO_BETTER
    return _Result.AHEAD


def _ranks_as_well(evidence: Evidence, key: str, rival: str) -> bool:
    return not _headline(evidence, rival, "auc") < _headline(evidence, key, "auc") - SAME_AUC


def _why_untested(evidence: Evidence, key: str, rival: str) -> str:
    if found := _against(evidence, key).get(rival):
        return found[1].loss_test.reason or ""
    if rival in evidence.failed:
        return f"The model {rival!r} failed."
    return f"The models here do not include {rival!r}."


def _loss(evidence: Evidence, key: str) -> float:
    """The log loss, or infinity if the model is absent or has none."""
    loss = _headline(evidence, key, "log_loss") if key in evidence.models else nan
    return inf if isnan(loss) else loss


def beaten_by_another(
    evidence: Evidence, key: str, answered: list[str], label: Callable[[str], str]
) -> Judgement | None:
    """Report any model that does better, apart from the baselines in `answered`."""
    verdicts = _against(evidence, key).items()
    better = [k for k, (verdict, _) in verdicts if verdict is Verdict.WORSE and k not in answered]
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
    """This model's verdict against each other model, whichever of the two was the reference."""
    verdicts = {}
    for each in evidence.comparisons:
        if each.model == key:
            verdicts[each.reference] = each.verdict, each
        elif each.reference == key:
            verdicts[each.model] = _OPPOSITE.get(each.verdict, each.verdict), each
    return verdicts


def _headline(evidence: Evidence, key: str, metric: str) -> float:
    """The headline estimate, or NaN if there is none, so that any comparison with it is false."""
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
