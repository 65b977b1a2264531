"""Paired comparisons of models, corrected for their number."""

from collections.abc import Callable, Mapping
from functools import partial
from math import isclose

import numpy as np

from posterisk import stats
from posterisk.core.estimates import Estimate
from posterisk.core.records import Bools
from posterisk.evidence.estimate import recorded
from posterisk.evidence.performance import Judged, Setting
from posterisk.evidence.records import Comparison, McNemar, Significance, Verdict
from posterisk.evidence.sample import Sample
from posterisk.evidence.sites import site_of_rows, weighted_by_size
from posterisk.stats.intervals import Difference, normal_p
from posterisk.stats.paired import discordance, holm, paired_test, student_test
from posterisk.stats.resampling import percentile_interval

_ALPHA = 0.05
_DIFFERENCES = (
    *("auc", "average_precision", "log_loss", "brier"),
    *("sensitivity", "specificity", "accuracy", "f1", "mcc", "net_benefit"),
)


def compare(
    pairs: list[tuple[str, str]], judged: Mapping[str, Judged], setting: Setting
) -> tuple[Comparison, ...]:
    """Keys with identical predictions share one `Judged`, and count once in the corrections."""

    def hypothesis(pair: tuple[str, str]) -> frozenset[int]:
        return frozenset(id(judged[key]) for key in pair)

    tests = {
        (model, reference): _significance(
            partial(_log_loss_test, judged[model].sample, judged[reference].sample, setting)
        )
        for model, reference in pairs
    }
    family = {hypothesis(pair): test.p for pair, test in tests.items() if len(hypothesis(pair)) > 1}
    tested = {members: p for members, p in family.items() if p is not None}
    adjusted = dict(zip(tested, holm(list(tested.values())).tolist(), strict=True))
    size = max(1, len(family))

    comparisons = []
    for (model, reference), test in tests.items():
        first, second = judged[model], judged[reference]
        y = first.sample.y
        corrected = adjusted.get(hypothesis((model, reference)), test.p)
        loss_test = test.model_copy(update={"adjusted": corrected})
        comparisons.append(
            Comparison(
                model=model,
                reference=reference,
                verdict=_verdict(loss_test),
                log_loss_test=loss_test,
                delong=_significance(partial(_delong, first.sample, second.sample), size),
                mcnemar_cases=_mcnemar(first.sample, second.sample, y, size),
                mcnemar_all=_mcnemar(first.sample, second.sample, np.ones_like(y), size),
                differences={name: difference(name, first, second) for name in _DIFFERENCES},
            )
        )
    return tuple(comparisons)


def difference(metric: str, first: Judged, second: Judged) -> Estimate:
    if metric == "net_benefit" and not isclose(first.sample.threshold, second.sample.threshold):
        return Estimate(reason="The thresholds differ, and so do the prices of a false positive.")
    one, other = (getattr(each.performance, metric) for each in (first, second))
    if one.estimate is None or other.estimate is None:
        return Estimate(reason=one.reason if one.estimate is None else other.reason)
    gaps = first.replicates[metric] - second.replicates[metric]
    return recorded(percentile_interval(one.estimate - other.estimate, gaps))


def _significance(test: Callable[[], Difference], family: int = 1) -> Significance:
    try:
        result = test()
    except stats.NotEstimable as error:
        return Significance(reason=str(error))
    return Significance(statistic=result.statistic, p=result.p, adjusted=min(1, result.p * family))


def _verdict(test: Significance) -> Verdict:
    if test.adjusted is None or test.statistic is None:
        return Verdict.NOT_ASSESSED
    if test.adjusted >= _ALPHA:
        return Verdict.INDISTINGUISHABLE
    return Verdict.BETTER if test.statistic < 0 else Verdict.WORSE


def _log_loss_test(first: Sample, second: Sample, setting: Setting) -> Difference:
    """A claim about new sites rests on the number of sites, so theirs is the test that counts."""
    gap = first.row_loss - second.row_loss
    if not setting.sites_held_out or np.abs(gap).max() < 1e-12:
        return paired_test(gap, first.patient)
    fit = weighted_by_size((gap, np.ones(len(gap))), site_of_rows(setting.sites), first.patient)
    return student_test(fit.mean, fit.se, fit.sites - 1)


def _delong(first: Sample, second: Sample) -> Difference:
    """The mean difference over the mean standard error, since repeats share their patients."""
    repeats = [
        stats.delong_test(first.y, one, other, patient=first.patient)
        for one, other in zip(first.risk, second.risk, strict=True)
    ]
    estimate, se = np.mean([(each.estimate, each.se) for each in repeats], axis=0).tolist()
    z = estimate / se if se else 0.0
    return Difference(estimate, se, z, normal_p(z))


def _mcnemar(first: Sample, second: Sample, rows: Bools, family: int) -> McNemar:
    one, other = ((each.positive[0] == each.y)[rows] for each in (first, second))
    test = discordance(one, other, first.patient[rows])
    return McNemar(
        only_model_correct=test.only_first_correct,
        only_reference_correct=test.only_second_correct,
        statistic=test.statistic,
        p=test.p,
        p_exact=test.p_exact,
        adjusted=min(1, test.p * family),
    )
