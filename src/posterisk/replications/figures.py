"""A published figure or claim, the rule for agreeing with it, and the judgement."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import final

from posterisk.core.estimates import NotEstimable
from posterisk.replications.records import SideBySide, Verdict
from posterisk.study.results import Results

Reading = Callable[[Results], float]
# Keeps a value that lies exactly on a limit inside it.
_SLACK = 1e-9


@final
@dataclass(frozen=True)
class Rule:
    text: str
    agrees: Callable[[float, float], bool]  # given the reproduced and the published value


def within(distance: float, text: str | None = None) -> Rule:
    return Rule(
        f"within {text or distance}", lambda ours, theirs: abs(ours - theirs) <= distance + _SLACK
    )


def within_points(points: float) -> Rule:
    return within(points / 100, f"{points:g} point{'s' * (points != 1)}")


def within_share(share: float) -> Rule:
    return Rule(f"within {share:.0%} of it", lambda ours, theirs: abs(ours / theirs - 1) <= share)


def within_patients(patients: int, of: int) -> Rule:
    """The published percentage is rounded, so it is first taken back to a count."""
    return Rule(
        f"within {patients} patients of {of}",
        lambda ours, theirs: abs(ours * of - round(theirs * of)) <= patients + _SLACK,
    )


def between(low: float, high: float) -> Rule:
    return Rule(f"{low:g} to {high:g}", lambda ours, _: low <= ours <= high)


def below(limit: float) -> Rule:
    return Rule(f"below {limit:g}", lambda ours, _: ours < limit)


@final
@dataclass(frozen=True)
class Figure:
    """`published` is as printed, such as "80.81%", and sets how ours is written."""

    subject: str
    measure: str
    published: str
    read: Reading
    rule: Rule
    note: str | None = None

    def observe(self, results: Results) -> tuple[str, float | None, bool]:
        value, digits = self.read(results), self.published.removesuffix("%")
        is_percent = digits != self.published
        written = f"{value:.{len(digits.partition('.')[2])}{'%' if is_percent else 'f'}}"
        return written, value, self.rule.agrees(value, float(digits) / (100 if is_percent else 1))


@final
@dataclass(frozen=True)
class Claim:
    """`check` says what was found, and whether that meets `condition`."""

    subject: str
    measure: str
    published: str
    check: Callable[[Results], tuple[str, bool]]
    condition: str
    note: str | None = None

    def observe(self, results: Results) -> tuple[str, float | None, bool]:
        found, holds = self.check(results)
        return found, None, holds


def judge(item: Figure | Claim, study: str, results: Results | None) -> SideBySide:
    verdict: Verdict = "not-assessed"
    value, reproduced = None, "This study was not run."
    if results is not None:
        try:
            reproduced, value, agrees = item.observe(results)
            verdict = "reproduced" if agrees else "not-reproduced"
        except NotEstimable as reason:
            reproduced = str(reason)
    return SideBySide(
        study=study,
        subject=item.subject,
        measure=item.measure,
        published=item.published,
        reproduced=reproduced,
        value=value,
        rule=item.rule.text if isinstance(item, Figure) else item.condition,
        verdict=verdict,
        note=item.note,
    )
