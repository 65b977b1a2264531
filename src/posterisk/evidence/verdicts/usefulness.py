"""Is the model useful at the threshold, and does referring the doubtful patients help?"""

from functools import partial

from posterisk.core import numbers
from posterisk.core.estimates import Interval
from posterisk.core.findings import Finding, Status
from posterisk.core.phrases import Counted, phrase
from posterisk.core.wording import listed, when
from posterisk.evidence.performance import Performance
from posterisk.evidence.referral import ReferralEvidence
from posterisk.evidence.verdicts.answer import Judgement, Tone

MOST_REFERRED = 0.3
# Of what a perfect model would gain. A few patients who are rightly spared, with no event among
# them, give an interval that lies above zero and a benefit that nobody would notice.
_LEAST_GAIN = 0.01
_RIVAL = "the better of treating everyone and no one"
_NEAREST = "setting aside as many rows nearest the threshold"
_BY_SIDE: dict[int, tuple[str, Status, str, Tone]] = {
    1: ("more", Status.PASS, "Yes", "good"),
    0: ("no clearly greater", Status.CONCERN, "Not clearly", "doubt"),
    -1: ("less", Status.CONCERN, "No", "bad"),
}
# By the referral's verdict: the finding's status and message, and the first screen's sentence.
_REFERRAL = {
    "better": (
        Status.PASS,
        "Setting aside the rows that {key} is uncertain of leaves less harm from errors than "
        "{nearest}.",
        " That beats setting aside borderline risks.",
    ),
    "no-better": (
        Status.PASS,
        "{rule} adds nothing measurable to which rows {key} leaves uncertain: the harm from the "
        "errors that remain cannot be told apart from that of {nearest}.",
        " Setting aside borderline risks does as well.",
    ),
    "worse": (
        Status.PASS,
        "{rule} adds nothing to which rows {key} leaves uncertain: more harm from errors remains "
        "than by {nearest}.",
        " Setting aside borderline risks does better.",
    ),
    "not-assessed": (Status.NOT_ASSESSED, "{key} left no one uncertain.", ""),
}


def useful(key: str, model: Performance, unit: str) -> Judgement:
    """`unit` is what net benefit counts: a patient, or a row."""
    threshold, gain = numbers.level(model.threshold), model["net_benefit_gain"]
    question = f"Is it useful at the {threshold} threshold?"
    finding = partial(Finding, code="net-benefit", subject=key)
    if model.sites_held_out:
        losing = tuple(s.level for s in model.sites if s["net_benefit_gain"].side_of(0) < 0)
        status, answer, tone, how = _by_site(model, losing)
        found = finding(status=status, message=f"At a threshold of {threshold}, {key} {how}")
        return Judgement(found, question, answer, tone, f"It {how}", sites=losing)
    relation, status, answer, tone = _BY_SIDE[gain.side_of(0)]
    if tone == "good" and gain.value < _LEAST_GAIN * _most_to_gain(model):
        relation, status, answer, tone = "hardly more", Status.CONCERN, "Hardly", "doubt"
    message = f"At a threshold of {threshold}, {key} has {relation} net benefit than {_RIVAL}."
    detail = f"Per 100 {unit}s, net of false alarms, it finds {_cases(gain)} than {_RIVAL}."
    found = finding(status=status, message=message)
    return Judgement(found, question, answer, tone, detail, model.cells)


def _most_to_gain(model: Performance) -> float:
    """A perfect model's net benefit is the event rate, which follows from that of treating all."""
    rate = model.treat_all * (1 - model.threshold) + model.threshold
    return rate - max(model.treat_all, 0)


def _cases(gain: Interval) -> str:
    """
    >>> _cases(Interval(-0.051, -0.08, -0.02))
    '5.1 (2.0 to 8.0) fewer true cases'
    >>> _cases(Interval(0.005, -0.01, 0.02))
    '0.5 more true cases (from 1.0 fewer to 2.0 more)'
    """

    def size(value: float) -> str:
        return numbers.points(abs(value))

    def way(value: float) -> str:
        return "fewer" if value < 0 else "more"

    if gain.estimate is None or gain.low is None or gain.high is None:
        return "no measurably more true cases"
    middle, low, high = gain.estimate, gain.low, gain.high
    if side := gain.side_of(0):
        return (
            f"{size(middle)} ({' to '.join(map(size, (low, high)[::side]))}) {way(side)} true cases"
        )
    span = f"from {size(low)} {way(low)} to {size(high)} {way(high)}"
    return f"{size(middle)} {way(middle)} true cases ({span})"


def _by_site(model: Performance, losing: tuple[str, ...]) -> tuple[Status, str, Tone, str]:
    """Pooled, a model would gain merely by telling high-risk sites from low-risk ones."""
    sides = [site["net_benefit_gain"].side_of(0) for site in model.sites]
    gains = sides.count(1)
    how = (
        f"has clearly more net benefit than {_RIVAL} at {gains or 'none'} of {len(sides)} "
        f"held-out sites, and clearly less at {listed(losing) or 'none'}."
    )
    if losing:
        return Status.CONCERN, "Not everywhere", "bad", how
    if gains > len(sides) / 2:
        return Status.PASS, "At most sites", "good", how
    return Status.NOT_ASSESSED, "Not clearly", "doubt", how


def value_of_information(key: str, lost: float, threshold: float) -> Finding:
    """`lost` is the expected value of perfect information, in net benefit."""
    return Finding(
        code="value-of-information",
        subject=key,
        status=Status.PASS,
        message=f"At the {numbers.level(threshold)} threshold, learning {key} from a finite cohort "
        f"costs an expected {numbers.significant(1000 * lost, 2)} true cases per 1,000 patients, "
        "net of false alarms: the most that further patients could add.",
    )


def referral_rate(key: str, evidence: ReferralEvidence) -> Finding:
    referred = evidence.rule.referred
    rows = Counted(round(referred.count or 0), "held-out row", share=referred.share.value)
    many = referred.share.value > MOST_REFERRED
    repair = "Gather more patients, reconsider the threshold, or set a budget with {referral}."
    return Finding(
        code="referral-rate",
        subject=key,
        status=Status.CONCERN if many else Status.PASS,
        message=phrase(
            "{} leaves {} uncertain{}.", key, rows, when(many, ", which limits its use")
        ),
        repair=phrase(repair) if many else None,
    )


def referral_value(key: str, evidence: ReferralEvidence, unit: str) -> Judgement:
    status, message, rival = _REFERRAL[evidence.verdict]
    rule = "The percentile rule" if evidence.plan.rule == "percentile" else "The posterior"
    if evidence.verdict == "no-better":
        message += " That is expected of calibrated risks."
    found = Finding(
        code="referral-value",
        subject=key,
        status=status,
        message=message.format(key=key, rule=rule, nearest=_NEAREST),
    )
    question, outcome = "How many does it leave uncertain?", evidence.rule
    if (share := outcome.referred.share.value) == 0:
        return Judgement(found, question, "None", "none", "It decides for everyone.")
    # With a rare outcome a model can err seldom and yet miss every case, so both are given.
    wrong, missed, before = (
        t.share.estimate for t in (outcome.errors, outcome.missed_cases, evidence.nobody.errors)
    )
    detail = ""
    if wrong is not None and before is not None:
        misses = "" if missed is None else f", and misses {numbers.percent(missed)} of their cases"
        errors = f"{numbers.percent(wrong)} wrong ({numbers.percent(before)} if it decided all)"
        detail = f"Of the other {unit}s, it gets {errors}{misses}."
    tone: Tone = "doubt" if share > MOST_REFERRED else "none"
    reveals = (*outcome.sides, *evidence.nobody.sides)
    return Judgement(
        found, question, numbers.percent(share), tone, (detail + rival).strip(), reveals
    )
