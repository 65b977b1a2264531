"""What it takes to replicate a paper."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, final

import pandas as pd

from posterisk.core.options import validated
from posterisk.replications.figures import Claim, Figure
from posterisk.study.plan import Plan


@final
@dataclass(frozen=True)
class Paper:
    source: str
    statement: str  # what agreement shows, when the data are real
    table: Callable[[int], pd.DataFrame]  # from a seed; used when no cohort is given
    plan: Callable[[pd.DataFrame], Plan]  # the main study, for a table with the paper's columns
    studies: Callable[[Plan], dict[str, Plan]]  # the main plan, then those that follow from it
    published: Mapping[str, Sequence[Figure | Claim]]  # by study


def varied(plan: Plan, subtitle: str, **changes: Any) -> Plan:
    """A further study of the same cohort, checked as a user's plan would be."""
    title = f"{plan.title}; {subtitle}" if plan.title else subtitle
    return validated(Plan, vars(plan) | {"title": title} | changes)
