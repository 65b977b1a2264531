"""How a report and a paper describe the censoring weights, and why they were chosen."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import final

from posterisk.core import numbers
from posterisk.core.wording import listed, when
from posterisk.evidence.cohort.outcomes import Censoring
from posterisk.evidence.validation.external import External, in_words
from posterisk.stats.survival.censoring.choice import LEVEL
from posterisk.stats.survival.censoring.strata import CAP
from posterisk.study.results import Results

_MARGINAL = "Kaplan-Meier chance of remaining uncensored"


@final
@dataclass(frozen=True)
class CensoringWords:
    is_conditional: bool  # in the run's own cohort
    is_conditional_anywhere: bool
    weights: str  # to follow "weighted each patient by the inverse", to the end of its sentences
    within_groups: str


def censoring_words(results: Results, label: Callable[[str], str]) -> CensoringWords:
    """`label` gives a column's name in words."""
    own = _of(results)
    given = "the predicted risks" if results.evaluation else "the predictors"
    said = [f"{_chance(own, given)}, which assumes that {_assumption(own, given)}."]
    is_conditional = own.method != "marginal"
    if is_conditional:
        said.append(
            "Observed risks, pseudo-values and net benefit had the same weights, and none was more "
            f"than {CAP} times the unconditional weight at the horizon."
        )
    if own.method == "stratified":
        said.append(
            "The AUC, Brier score, log loss and net benefit applied them through pseudo-values."
        )
    said.append(_reason(own, given, label))
    others = {name: _of(each) for name, each in results.external.items()}
    for name, other in others.items():
        if other.method != own.method:
            where = in_words(name, results.external[name].excluded)
            said.append(f"In {where}, the same rule gave the {_chance(other, given)}.")
    within = "Censoring was estimated anew within each subgroup or site"
    score = "that model's linear predictor" if own.method == "cox" else "the same score"
    strata = f"by Kaplan-Meier curves in strata of {score}"
    if is_conditional and results.assessed.rows < results.cohort.rows:
        said.append(f"In the held-out patients, censoring was estimated anew, {strata}.")
    return CensoringWords(
        is_conditional,
        any(each.method != "marginal" for each in (own, *others.values())),
        " ".join(filter(None, said)),
        f"{within}{when(is_conditional, f', {strata}')}.",
    )


def _of(results: Results | External) -> Censoring:
    followed = results.cohort.follow_up
    return followed.censoring if followed else Censoring()


def _chance(censoring: Censoring, given: str) -> str:
    if censoring.method == "cox":
        return f"chance of remaining uncensored by a Cox model of censoring on {given}"
    strata = f" within strata of risk (from a Cox regression of the outcome on {given})"
    return _MARGINAL + when(censoring.method == "stratified", strata)


def _assumption(censoring: Censoring, given: str) -> str:
    rest = {
        "marginal": " and the predictors",
        "cox": " given them",
        "stratified": " given that risk",
    }
    return "censoring is independent of the outcome" + rest[censoring.method]


def _reason(censoring: Censoring, given: str, label: Callable[[str], str]) -> str:
    if censoring.p is None:
        return when(
            censoring.setting == "conditional" and censoring.method != "marginal",
            "These weights were specified in advance.",
        )
    is_dependent = censoring.p < LEVEL
    on = listed(map(label, censoring.depends_on), 4) or ("risk" if is_dependent else given)
    found = (
        f"censoring {'depended' if is_dependent else 'did not clearly depend'} on {on} "
        f"({numbers.p_phrase(censoring.p)})"
    )
    tests = "score tests with Bonferroni's correction"
    if censoring.setting == "auto":
        said = f"Weights were to be conditional if {tests} gave p\xa0<\xa0{LEVEL}; {found}."
    else:
        said = f"The weights were {censoring.setting} by choice; by {tests}, {found}."
    if censoring.method == "stratified":
        said += " A Cox model of censoring was not used, as its weights did not represent everyone."
    return said
