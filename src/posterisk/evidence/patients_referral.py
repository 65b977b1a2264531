"""Whether a referral rule works out of sample, and better than referring the borderline risks."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Literal

import numpy as np

from posterisk.core.estimates import Estimate
from posterisk.core.findings import Finding, Status
from posterisk.core.records import Bools, Floats, Ints, Texts
from posterisk.evidence.estimate import mean_estimate
from posterisk.evidence.patients_counts import tally
from posterisk.evidence.patients_folds import Repeat
from posterisk.evidence.patients_records import (
    CoveragePoint,
    ReferralEvidence,
    ReferralOutcome,
    SubgroupReferral,
)
from posterisk.stats.decisions import row_benefit
from posterisk.stats.inputs import log_odds
from posterisk.stats.intervals import mean_interval

MOST_REFERRED = 0.3
_COVERAGES = np.arange(40, 3, -1) / 40
_FEWEST_DISAGREEMENTS = 10

Chosen = Sequence[tuple[Repeat, Bools]]  # each repeat, with the rows referred in it


def _order(repeat: Repeat, *keys: Floats | Bools) -> Ints:
    """Ascending by the last key. Files are often sorted by outcome, so ties ignore row order."""
    return np.lexsort((np.random.default_rng(0).permutation(len(repeat.rows)), *keys))


def _by_distance(repeat: Repeat) -> Ints:
    """In log-odds. By risk, a low threshold is near every safe patient, which is no fair rival."""
    return _order(repeat, np.abs(log_odds(repeat.risk) - log_odds(repeat.threshold)))


def _by_doubt(repeat: Repeat) -> Ints:
    """The referred first, so that the curve passes through the rule's own point."""
    doubt = repeat.pooled(lambda fold: fold.referral.plan.doubt(fold.summary))
    return _order(repeat, -doubt, ~repeat.pooled(lambda fold: fold.referred))


def _mean(values: Sequence[tuple[Repeat, Floats]]) -> Estimate:
    return mean_estimate([mean_interval(x, repeat.patient) for repeat, x in values])


def _outcome(chosen: Chosen, threshold: float) -> ReferralOutcome:
    def benefit(treated: Callable[[Bools, Bools], Bools]) -> Estimate:
        return _mean(
            [(r, row_benefit(r.case, treated(r.positive, x), threshold)) for r, x in chosen]
        )

    return ReferralOutcome(
        referred=tally((x, r.everyone, r.patient) for r, x in chosen),
        cases_referred=tally((x, r.case, r.patient) for r, x in chosen),
        errors=tally((~r.correct, ~x, r.patient) for r, x in chosen),
        missed_cases=tally((~r.positive, r.case & ~x, r.patient) for r, x in chosen),
        net_benefit_treated=benefit(lambda positive, referred: positive | referred),
        net_benefit_untreated=benefit(lambda positive, referred: positive & ~referred),
    )


def _coverage(repeats: Sequence[Repeat]) -> tuple[CoveragePoint, ...]:
    def curve(repeat: Repeat, order: Ints) -> Floats:
        kept = np.maximum((_COVERAGES * len(order)).round().astype(int), 1)
        return np.asarray((~repeat.correct[order[::-1]]).cumsum()[kept - 1] / kept)

    rule, nearest = (
        np.mean([curve(repeat, by(repeat)) for repeat in repeats], axis=0)
        for by in (_by_doubt, _by_distance)
    )
    points = zip(_COVERAGES, rule, nearest, strict=True)
    return tuple(CoveragePoint(coverage=c, rule=a, nearest=b) for c, a, b in points)


def _subgroups(
    rule: Chosen, nearest: Chosen, subgroups: Mapping[str, Texts]
) -> Iterator[SubgroupReferral]:
    for column, levels in subgroups.items():
        for level in sorted(set(levels[rule[0][0].rows])):
            rates = [
                tally((x, levels[r.rows] == level, r.patient) for r, x in chosen)
                for chosen in (rule, nearest)
            ]
            yield SubgroupReferral(column=column, level=level, rule=rates[0], nearest=rates[1])


def _verdict(
    harm: Estimate, referred: float, disagreements: float
) -> Literal["better", "no-better", "worse", "not-assessed"]:
    if not referred:
        return "not-assessed"
    # The normal interval is too narrow when the two rules differ on only a few errors.
    if harm.low is None or harm.high is None or disagreements < _FEWEST_DISAGREEMENTS:
        return "no-better"
    return "better" if harm.high < 0 else "worse" if harm.low > 0 else "no-better"


def referral_evidence(
    repeats: Sequence[Repeat], subgroups: Mapping[str, Texts], threshold: float
) -> ReferralEvidence:
    rule = [(r, r.pooled(lambda fold: fold.referred)) for r in repeats]
    nearest = [(r, _by_distance(r).argsort() < x.sum()) for r, x in rule]
    # +1 for an error that only the rule leaves in, and -1 for one that only the other leaves in.
    extra = [(r, ~r.correct * (1.0 * b - a)) for (r, a), (_, b) in zip(rule, nearest, strict=True)]
    odds = threshold / (1 - threshold)
    harm = _mean([(r, x * np.where(r.case, 1, odds)) for r, x in extra])
    first = repeats[0].folds[0]
    referral = first.referral
    return ReferralEvidence(
        plan=referral.plan,
        description=referral.description(first.summary.draws),
        threshold=threshold,
        unfamiliar=tally(
            (r.pooled(lambda f: f.unfamiliar), r.everyone, r.patient) for r in repeats
        ),
        nobody=_outcome([(r, ~r.everyone) for r in repeats], threshold),
        rule=_outcome(rule, threshold),
        nearest=_outcome(nearest, threshold),
        errors_difference=_mean(extra),
        missed_difference=_mean([(r, x * r.case) for r, x in extra]),
        harm_difference=harm,
        verdict=_verdict(
            harm,
            referred=sum(x.sum() for _, x in rule),
            disagreements=float(np.mean([np.abs(x).sum() for _, x in extra])),
        ),
        coverage=_coverage(repeats),
        subgroups=tuple(_subgroups(rule, nearest, subgroups)),
    )


def referral_findings(key: str, evidence: ReferralEvidence) -> tuple[Finding, ...]:
    """They quote shares, not counts, so that they may stand when small counts are hidden."""
    share = evidence.rule.referred.share.estimate or 0.0
    many = share > MOST_REFERRED
    rate = Finding(
        code="referral-rate",
        status=Status.CONCERN if many else Status.PASS,
        message=f"{key} refers {'under 1%' if 0 < share < 0.01 else format(share, '.0%')} of "
        "held-out rows" + (": more than 30%, which leaves much undecided." if many else "."),
        repair="Gather more patients, reconsider the threshold, or give referral a budget."
        if many
        else None,
    )
    other = "referring as many rows nearest the threshold"
    subject = "The posterior" if evidence.plan.rule != "percentile" else "The percentile rule"
    status, message = {
        "better": (Status.PASS, f"Referral by {key} leaves less harm from errors than {other}."),
        "no-better": (
            Status.CONCERN,
            f"{subject} adds nothing measurable to referral by {key}: the harm from the errors "
            f"that remain cannot be told apart from that of {other}.",
        ),
        "worse": (
            Status.CONCERN,
            f"{subject} adds nothing to referral by {key}: it leaves more harm from errors than "
            f"{other}.",
        ),
        "not-assessed": (Status.NOT_ASSESSED, f"{key} referred no one, so nothing was compared."),
    }[evidence.verdict]
    repair = "Read a referral as doubt about which side of the threshold the risk lies, and do not "
    repair += "claim that it picks out errors better than the risk alone."
    concern = status is Status.CONCERN
    value = Finding(
        code="referral-value", status=status, message=message, repair=repair if concern else None
    )
    return rate, value
