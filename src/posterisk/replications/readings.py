"""Where each kind of figure stands in a study's results.

An edited plan may lack a model, a column or a level; a reading then says so with `NotEstimable`.
"""

from collections.abc import Mapping
from typing import TypeVar

from posterisk.cohort.target import Association
from posterisk.core.estimates import NotEstimable
from posterisk.evidence.performance import Performance
from posterisk.evidence.uncertainty import Uncertainty
from posterisk.replications.paper import Reading
from posterisk.study.parts import Fits
from posterisk.study.results import Results

Found = TypeVar("Found")


def needed(value: Found | None, what: str) -> Found:
    """The value, unless the study lacks it."""
    if value is None:
        raise NotEstimable(f"The study has no {what}.")
    return value


def _of_model(by_key: Mapping[str, Found], results: Results, key: str) -> Found:
    if key in results.failed:
        raise NotEstimable(f"{key!r} failed: {results.failed[key]}")
    return needed(by_key.get(key), f"result {key!r}")


def performance(results: Results, key: str) -> Performance:
    return _of_model(results.models, results, key)


def fits(results: Results, key: str) -> Fits:
    return _of_model(needed(results.development, "fits").fits, results, key)


def uncertainty(results: Results, key: str) -> Uncertainty:
    return _of_model(results.uncertainty, results, key)


def association(results: Results, column: str) -> Association:
    tests = {row.name: row.association for row in results.cohort.table}
    return needed(tests.get(column), f"predictor {column!r}")


def metric(key: str, name: str) -> Reading:
    return lambda results: float(needed(getattr(performance(results, key), name), name).value)


def subgroup_metric(key: str, column: str, level: str, name: str) -> Reading:
    def read(results: Results) -> float:
        groups = {g.level: g for g in performance(results, key).subgroups.get(column, ())}
        return float(getattr(needed(groups.get(level), f"subgroup {column} = {level}"), name).value)

    return read


def mean_sd(key: str) -> Reading:
    return lambda results: uncertainty(results, key).mean_sd


def cramers_v(column: str) -> Reading:
    return lambda results: needed(association(results, column).cramers_v, f"V for {column!r}")


def odds_ratio(column: str) -> Reading:
    """Read the adjusted odds ratio of "yes" against "no", whichever is the study's reference."""

    def read(results: Results) -> float:
        terms = needed(results.cohort.odds_ratios, "odds ratios").terms
        found = next((term for term in terms if term.predictor == column), None)
        term = needed(found, f"odds ratio for {column!r}")
        return 1 / term.adjusted.value if term.reference == "yes" else term.adjusted.value

    return read
