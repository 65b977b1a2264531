"""Selective prediction: does the referral rule do better than referring borderline risks?"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import Literal, Self, final

import numpy as np

from posterisk.core.counts import is_small
from posterisk.core.estimates import HIDDEN, Interval, averaged, estimate_of
from posterisk.core.records import Bools, Floats, Ints, Record
from posterisk.evidence.predictions import AssessedRows, Repeat, in_file_order
from posterisk.evidence.tallies import Proportion, Proportions, suppressed_parts, tally
from posterisk.scoring.referral import ReferralPlan
from posterisk.stats.decisions import row_benefit
from posterisk.stats.forecast import Forecast
from posterisk.stats.inputs import log_odds
from posterisk.stats.intervals import mean_interval
from posterisk.stats.observed import Observed

_COVERAGES = np.arange(40, 3, -1) / 40
_FEWEST_DISAGREEMENTS = 10

ReferralVerdict = Literal["better", "no-better", "worse", "not-assessed"]
_Referrals = Sequence[tuple[Forecast, Bools]]  # each repeat, with the rows referred in it


@final
class ReferralOutcome(Proportions):
    """The result of referring some rows and classifying the rest at the threshold."""

    referred: Proportion
    cases_referred: Proportion  # of all cases
    errors: Proportion  # of the rows not referred
    missed_cases: Proportion  # of the cases not referred
    net_benefit_treated: Interval  # on the whole cohort, with the referred treated
    net_benefit_untreated: Interval

    @property
    def sides(self) -> list[int]:
        """With the false positives and true negatives, which follow by subtraction."""
        errors, missed = self.errors, self.missed_cases
        false_positives = Proportion(
            count=(errors.count or 0) - (missed.count or 0), of=(errors.of or 0) - (missed.of or 0)
        )
        return [*super().sides, *false_positives.sides]

    def blanked(self) -> Self:
        benefits = dict.fromkeys(("net_benefit_treated", "net_benefit_untreated"), HIDDEN)
        return super().blanked().model_copy(update=benefits)


@final
class CoveragePoint(Record):
    """A point of the risk-coverage curve: the error rate among the rows not referred."""

    coverage: float
    rule: float
    nearest: float


@final
class SubgroupReferral(Proportions):
    column: str
    level: str
    rule: Proportion
    nearest: Proportion


@final
class ReferralEvidence(Record):
    plan: ReferralPlan
    description: str  # follows "Referred when"
    threshold: float  # at which net benefit is priced
    unfamiliar: Proportion
    nobody: ReferralOutcome  # every decision forced
    rule: ReferralOutcome
    nearest: ReferralOutcome  # as many rows, those nearest the threshold in log-odds
    # Rule minus nearest, for each row of the cohort, so below zero favours the rule. Harm is missed
    # cases plus false positives at the threshold's odds: the net benefit that errors lose.
    errors_difference: Interval
    missed_difference: Interval
    harm_difference: Interval
    verdict: ReferralVerdict
    coverage: tuple[CoveragePoint, ...]
    subgroups: tuple[SubgroupReferral, ...]

    def suppressed(self) -> Self:
        by_column = (list(groups) for _, groups in groupby(self.subgroups, lambda g: g.column))
        update: dict[str, object] = {
            "subgroups": tuple(group for groups in by_column for group in suppressed_parts(groups)),
            "coverage": _thinned(self.coverage, self.nobody.errors.of or 0),
        }
        if is_small(*self.rule.sides, *self.nearest.sides):
            update |= {f"{name}_difference": HIDDEN for name in ("errors", "missed", "harm")}
        return self.model_copy(update=update)


def _thinned(points: Sequence[CoveragePoint], rows: float) -> tuple[CoveragePoint, ...]:
    """Drop the points whose error counts are small, or differ little from the last point's."""
    kept, last = [], (0, 0)
    for point in points:
        errors = [round(rate * point.coverage * rows) for rate in (point.rule, point.nearest)]
        if not is_small(*errors, errors[0] - last[0], errors[1] - last[1]):
            kept.append(point)
            last = errors[0], errors[1]
    return tuple(kept)


def referral_evidence(repeats: Sequence[Repeat], tested: AssessedRows) -> ReferralEvidence:
    observed, threshold = tested.observed, repeats[0].forecast.threshold
    everyone, first = np.ones_like(observed.event), repeats[0].fits[0]
    rule = [(r.forecast, r.by_row(lambda fit: fit.referred)) for r in repeats]
    nearest = [
        (
            forecast,
            _first_of_equal_weight(
                _order_by_distance(repeat), referred, observed.without_ipcw.weight
            ),
        )
        for repeat, (forecast, referred) in zip(repeats, rule, strict=True)
    ]
    # +1 for an error that only the rule leaves in, and -1 for one that only the other leaves in.
    extra = [
        (~f.correct & observed.known) * (1.0 * b - a)
        for (f, a), (_, b) in zip(rule, nearest, strict=True)
    ]

    def difference(cost: Floats | Bools) -> Interval:
        return averaged([mean_interval(errors * cost, observed) for errors in extra])

    harm = difference(np.abs(row_benefit(observed.event, everyone, threshold)))
    return ReferralEvidence(
        plan=first.referral.plan,
        description=first.referral.description(
            first.summary.draws,
            reads_not_measured=any(fit.reads_not_measured for r in repeats for fit in r.fits),
        ),
        threshold=threshold,
        unfamiliar=tally(
            observed.without_ipcw, ((r.by_row(lambda f: f.unfamiliar), everyone) for r in repeats)
        ),
        nobody=_outcome([(forecast, ~everyone) for forecast, _ in rule], observed),
        rule=_outcome(rule, observed),
        nearest=_outcome(nearest, observed),
        errors_difference=difference(everyone),
        missed_difference=difference(observed.event),
        harm_difference=harm,
        verdict=_verdict(harm, extra) if any(x.any() for _, x in rule) else "not-assessed",
        coverage=_coverage(repeats),
        subgroups=tuple(_subgroups(rule, nearest, tested)),
    )


def _order(repeat: Repeat, *keys: Floats | Bools) -> Ints:
    """Sort rows, with the last key as the primary one.

    Ties are broken at random, because files are often sorted by outcome.
    """
    shuffled = np.random.default_rng(0).permutation(len(repeat.forecast.risk))
    return np.lexsort((in_file_order([shuffled], repeat.fold), *keys))


def _order_by_distance(repeat: Repeat) -> Ints:
    """Order rows by their distance from the threshold in log-odds.

    On the risk scale every low-risk patient is near a low threshold, which would make this an
    unfairly weak comparator.
    """
    forecast = repeat.forecast
    return _order(repeat, np.abs(log_odds(forecast.risk) - log_odds(forecast.thresholds)))


def _first_of_equal_weight(order: Ints, referred: Bools, weight: Floats) -> Bools:
    """Select rows in this order until their total weight equals that of the referred rows."""
    first: Bools = (weight[order].cumsum() - weight[order] / 2 < weight @ referred)[order.argsort()]
    return first


def _order_by_doubt(repeat: Repeat) -> Ints:
    """Order rows by doubt, referred rows first, so that the curve passes through the rule."""
    doubt = repeat.by_row(lambda fit: fit.referral.plan.doubt(fit.summary))
    return _order(repeat, -doubt, ~repeat.by_row(lambda fit: fit.referred))


def _outcome(referrals: _Referrals, observed: Observed) -> ReferralOutcome:
    y = observed.event

    def benefit(treated: Callable[[Bools, Bools], Bools]) -> Interval:
        return averaged(
            [estimate_of(partial(f.benefit_of, treated(f.positive, x))) for f, x in referrals]
        )

    return ReferralOutcome(
        referred=tally(observed.without_ipcw, ((x, np.ones_like(y)) for _, x in referrals)),
        cases_referred=tally(observed, ((x, y) for _, x in referrals)),
        errors=tally(observed, ((~f.correct, ~x) for f, x in referrals)),
        missed_cases=tally(observed, ((~f.positive, y & ~x) for f, x in referrals)),
        net_benefit_treated=benefit(lambda positive, referred: positive | referred),
        net_benefit_untreated=benefit(lambda positive, referred: positive & ~referred),
    )


def _coverage(repeats: Sequence[Repeat]) -> tuple[CoveragePoint, ...]:
    def curve(forecast: Forecast, order: Ints) -> Floats:
        reached = forecast.observed.without_ipcw.copies[order[::-1]].cumsum()
        wanted = np.maximum((_COVERAGES * reached[-1]).round(), 1)
        last = np.searchsorted(reached, wanted).clip(max=len(order) - 1)
        weight, wrong = forecast.observed.weight[order[::-1]], ~forecast.correct[order[::-1]]
        return np.asarray((weight * wrong).cumsum()[last] / weight.cumsum()[last].clip(1e-300))

    rule, nearest = (
        np.mean([curve(repeat.forecast, by(repeat)) for repeat in repeats], axis=0)
        for by in (_order_by_doubt, _order_by_distance)
    )
    points = zip(_COVERAGES, rule, nearest, strict=True)
    return tuple(CoveragePoint(coverage=c, rule=a, nearest=b) for c, a, b in points)


def _subgroups(
    rule: _Referrals, nearest: _Referrals, tested: AssessedRows
) -> Iterator[SubgroupReferral]:
    sites = {tested.site_column: tested.sites} if tested.sites else {}
    for column, levels in {**tested.subgroups, **sites}.items():
        for level, rows in levels.items():
            a, b = (
                tally(tested.observed.without_ipcw, ((x, rows) for _, x in by))
                for by in (rule, nearest)
            )
            yield SubgroupReferral(column=column, level=level, rule=a, nearest=b)


def _verdict(harm: Interval, extra_errors: list[Floats]) -> ReferralVerdict:
    # The normal interval is too narrow when the two rules differ on only a few errors.
    if np.abs(extra_errors).sum(axis=1).mean() < _FEWEST_DISAGREEMENTS or not harm.side_of(0):
        return "no-better"
    return "better" if harm.side_of(0) < 0 else "worse"
