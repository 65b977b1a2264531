"""Paired comparisons of models, with corrections for multiple testing."""

from collections.abc import Callable, Mapping, Sequence
from enum import StrEnum
from functools import partial
from math import isclose
from operator import attrgetter
from typing import Literal, Self, final

import numpy as np

from posterisk.core.counts import Count, is_small
from posterisk.core.estimates import HIDDEN, Interval, NotEstimable, estimate_of
from posterisk.core.records import Bools, Record
from posterisk.evidence.performance import Assessment
from posterisk.evidence.predictions import AssessedRows
from posterisk.evidence.scores import NO_RISK, RANKING
from posterisk.evidence.sites import GAPS_OVER_SITES, SiteGap
from posterisk.stats.discrimination import delong_test
from posterisk.stats.intervals import Difference, two_sided_p
from posterisk.stats.metrics import METRICS, metrics_for
from posterisk.stats.paired import discordance, holm

ALPHA = 0.05


@final
class Significance(Record):
    """A two-sided test. `adjusted` allows for the study's other comparisons."""

    statistic: float | None = None
    p: float | None = None
    adjusted: float | None = None
    reason: str | None = None


@final
class Discordance(Record):
    """McNemar's test, on the rows that only one of the two models classified correctly.

    `adjusted` is `p` with Bonferroni's correction.
    """

    only_model_correct: Count = None
    only_reference_correct: Count = None
    statistic: float | None = None
    p: float | None = None
    p_exact: float | None = None
    adjusted: float | None = None


class Verdict(StrEnum):
    BETTER = "better"
    WORSE = "worse"
    INDISTINGUISHABLE = "indistinguishable"
    NOT_ASSESSED = "not-assessed"


@final
class Comparison(Record):
    """A model against a reference on the same rows. Differences are model minus reference.

    If sites were held out, each site is one observation, and McNemar's test is left blank.
    """

    model: str
    reference: str
    verdict: Verdict  # from `loss_test`
    loss: Literal["log_loss", "brier"]  # Brier if a risk of 0 or 1 was wrong
    loss_test: Significance  # adjusted by Holm's method
    delong: Significance  # adjusted by Bonferroni's
    mcnemar_cases: Discordance
    mcnemar_all: Discordance
    differences: dict[str, Interval]  # by metric, with paired limits

    def without_decisions(self) -> Self:
        hidden = {name: HIDDEN for name in self.differences if METRICS[name].at_threshold}
        blank = dict.fromkeys(("mcnemar_cases", "mcnemar_all"), Discordance())
        return self.model_copy(update={**blank, "differences": self.differences | hidden})

    def of_ranks(self) -> Self:
        """Keep only the comparison of discrimination, for a score that is not a probability."""
        update = {
            "verdict": _verdict(self.delong, lower_is_better=False),
            "loss_test": Significance(reason=NO_RISK),
            "differences": {name: x for name, x in self.differences.items() if name in RANKING},
        }
        return self.without_decisions().model_copy(update=update)

    def suppressed(self) -> Self:
        cases, everyone = (
            np.array([test.only_model_correct or 0, test.only_reference_correct or 0])
            for test in (self.mcnemar_cases, self.mcnemar_all)
        )
        return self.without_decisions() if is_small(*cases, *(everyone - cases)) else self


def pairs_of(keys: list[str], references: Sequence[str], focus: str) -> list[tuple[str, str]]:
    """List each pair once, as (model, reference). Of two references, the earlier is the model."""
    present = [reference for reference in references if reference in keys]
    pairs = [
        (key, reference)
        for rank, reference in enumerate(present)
        for key in keys
        if key not in present[rank:]
    ]
    if focus not in present:
        pairs += [(focus, key) for key in keys if key != focus and key not in present]
    return pairs


def compare(
    pairs: list[tuple[str, str]], models: Mapping[str, Assessment], tested: AssessedRows
) -> tuple[Comparison, ...]:
    """Test each pair's loss with Holm's correction, and AUC and errors with Bonferroni's.

    Models with identical predictions count once in the corrections.
    """
    hypotheses = {pair: frozenset(models[key] for key in pair) for pair in pairs}
    tests = {
        (a, b): _significance(partial(_loss_test, models[a], models[b], tested)) for a, b in pairs
    }
    family = {each: tests[pair].p for pair, each in hypotheses.items() if len(each) > 1}
    testable = {members: p for members, p in family.items() if p is not None}
    adjusted = dict(zip(testable, holm(list(testable.values())).tolist(), strict=True))
    size, observed = max(1, len(family)), tested.observed
    paired = [
        name
        for name, metric in metrics_for(observed).items()
        if metric.limits != "deviation" and (metric.replicates or metric.only)
    ]
    if tested.sites_held_out:
        paired = [name for name in paired if name in GAPS_OVER_SITES]

    comparisons = []
    for (model, reference), test in tests.items():
        first, second = models[model], models[reference]
        corrected = adjusted.get(hypotheses[model, reference], test.p)
        loss_test = test.model_copy(update={"adjusted": corrected})
        comparisons.append(
            Comparison(
                model=model,
                reference=reference,
                verdict=_verdict(loss_test),
                loss=_loss(first, second),
                loss_test=loss_test,
                delong=_significance(partial(_delong, first, second), size),
                mcnemar_cases=_mcnemar(first, second, observed.event, size),
                mcnemar_all=_mcnemar(first, second, observed.known, size),
                differences={name: difference(name, first, second) for name in paired},
            )
        )
    return tuple(
        each.of_ranks() if models[each.reference].performance.ranks_only else each
        for each in comparisons
    )


def difference(metric: str, first: Assessment, second: Assessment) -> Interval:
    """Return the first model's metric minus the second's, with a paired confidence interval."""
    one, other = first.performance, second.performance
    if METRICS[metric].topic == "benefit" and not isclose(one.threshold, other.threshold):
        return Interval(reason="The thresholds differ, and so do the prices of a false positive.")
    if metric == "log_loss" and _loss(first, second) != metric:
        return Interval(reason="A risk of 0 or 1 was wrong, so the gap would rest on clipping.")

    def paired() -> Interval:
        if over_sites := _site_gap(metric, first, second):
            return over_sites.interval
        gap = one[metric].value - other[metric].value
        if metric in first.linearised:
            return first.linearised[metric].minus(second.linearised[metric]).estimate
        gaps = first.replicates[metric] - second.replicates[metric]
        return first.resamples.interval(gap, gaps)

    return estimate_of(paired)


def _site_gap(metric: str, first: Assessment, second: Assessment) -> SiteGap | None:
    """The difference with each held-out site as one observation, or None if none is held out."""
    if first.over_sites and second.over_sites:
        return first.over_sites(metric).minus(second.over_sites(metric))
    return None


def _significance(test: Callable[[], Difference], family: int = 1) -> Significance:
    try:
        result = test()
    except NotEstimable as error:
        return Significance(reason=str(error))
    return Significance(statistic=result.statistic, p=result.p, adjusted=min(1, result.p * family))


def _verdict(test: Significance, *, lower_is_better: bool = True) -> Verdict:
    if test.adjusted is None or test.statistic is None:
        return Verdict.NOT_ASSESSED
    if test.adjusted >= ALPHA:
        return Verdict.INDISTINGUISHABLE
    return Verdict.BETTER if (test.statistic < 0) == lower_is_better else Verdict.WORSE


def _loss(first: Assessment, second: Assessment) -> Literal["log_loss", "brier"]:
    clipped = first.performance.rests_on_clipping or second.performance.rests_on_clipping
    return "brier" if clipped else "log_loss"


def _loss_test(first: Assessment, second: Assessment, tested: AssessedRows) -> Difference:
    if over_sites := _site_gap(_loss(first, second), first, second):
        return over_sites.test
    of_rows = attrgetter("log_losses" if _loss(first, second) == "log_loss" else "squared_errors")
    one, other = (np.mean([*map(of_rows, each.forecasts)], axis=0) for each in (first, second))
    return tested.observed.loss_test(one - other)


def _delong(first: Assessment, second: Assessment) -> Difference:
    """The paired test of two AUCs, which is DeLong's unless there is censoring or a held-out site.

    Repeats share their patients, so their standard errors are averaged and do not shrink.
    """
    if over_sites := _site_gap("auc", first, second):
        return over_sites.test
    if "auc" in first.linearised:
        return first.linearised["auc"].minus(second.linearised["auc"]).test
    repeats = [
        delong_test(one.observed, one.risk, other.risk)
        for one, other in zip(first.forecasts, second.forecasts, strict=True)
    ]
    estimate, se = np.mean([(each.estimate, each.se) for each in repeats], axis=0).tolist()
    z = estimate / se if se else 0.0
    return Difference(estimate, se, z, two_sided_p(z, first.forecasts[0].observed.df))


def _mcnemar(first: Assessment, second: Assessment, rows: Bools, family: int) -> Discordance:
    if first.over_sites:
        return Discordance()
    one, other = first.forecasts[0], second.forecasts[0]
    test = discordance(one.correct[rows], other.correct[rows], one.observed.take(rows))
    return Discordance(
        only_model_correct=test.only_first_correct,
        only_reference_correct=test.only_second_correct,
        statistic=test.statistic,
        p=test.p,
        p_exact=test.p_exact,
        adjusted=min(1, test.p * family),
    )
