"""A paper: its studies, its published claims, and the rules for agreeing with them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, final

import pandas as pd

from posterisk.core.options.validation import validated
from posterisk.study.planning.plan import Plan
from posterisk.study.results import Results

Reading = Callable[[Results], float]
# This tolerance counts a value that lies exactly on a limit as inside it.
_SLACK = 1e-9


class Rule(NamedTuple):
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
    """Compare as counts of patients, since the published percentage is rounded."""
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
class Claim:
    """A published claim. `check` returns what was found, and whether that meets `condition`."""

    subject: str
    measure: str
    published: str
    check: Callable[[Results], tuple[str, bool]]
    condition: str
    note: str | None = None
    read: Reading | None = None  # the number behind a figure
    fixed_by: Literal["method", "simulator"] | None = None  # what makes it agree by construction


def figure(
    subject: str, measure: str, published: str, read: Reading, rule: Rule, note: str | None = None
) -> Claim:
    """Make a claim about a number. `published` is as printed, and sets the format of ours."""
    digits = published.removesuffix("%")
    style, scale = ("f", 1) if digits == published else ("%", 100)

    def check(results: Results) -> tuple[str, bool]:
        value, decimals = read(results), len(digits.partition(".")[2])
        return f"{value:.{decimals}{style}}", rule.agrees(value, float(digits) / scale)

    return Claim(subject, measure, published, check, rule.text, note, read)


@final
@dataclass(frozen=True)
class Paper:
    source: str
    statement: str  # what agreement shows, when the data are real
    table: Callable[[int], pd.DataFrame]  # from a seed; used when no cohort is given
    plan: Callable[[pd.DataFrame], Plan]  # the main study, for a table with the paper's columns
    studies: Callable[[Plan], dict[str, Plan]]  # the main plan, then those that follow from it
    published: Mapping[str, Sequence[Claim]]  # by study


def varied(plan: Plan, subtitle: str, **changes: Any) -> Plan:
    """Derive another study of the same cohort, and validate it like a user's plan."""
    title = f"{plan.title}; {subtitle}" if plan.title else subtitle
    return validated(Plan, vars(plan) | {"title": title} | changes)
