"""The report's section on a censored cohort."""

import csv
import io

import pytest

from posterisk.evidence.cohort.description import describe_cohort
from posterisk.evidence.disclosure import hide_small_counts
from posterisk.report.document import Chart
from posterisk.report.lineup import Lineup
from posterisk.report.spreadsheets import csv_of
from posterisk.report.topics import cohort as section
from tests.cohort.tables import load
from tests.evidence.test_censored_description import ROLES, simulated
from tests.report.examples import changed


@pytest.fixture(scope="module")
def timed(results):
    cohort = load(simulated(), **ROLES, horizon=[1, 2], time_unit="years")
    return changed(results, cohort=describe_cohort(cohort), outcome=cohort.schema.outcome)


def tables(results):
    parts = [p for p in section.parts(results, Lineup(results)) if not isinstance(p, Chart)]
    texts = {part.name: csv_of(part, simulated=False).decode("utf-8-sig") for part in parts}
    return {name: list(csv.DictReader(io.StringIO(text))) for name, text in texts.items()}


def test_each_figure_stands_under_its_own_name(timed):
    found, cohort = tables(timed), timed.cohort
    assert "odds-ratios" not in found
    values = {row["Measure"]: float(row["Value"]) for row in found["follow-up"]}
    assert values["Risk of the event by one year"] == cohort.observed_risk.estimate
    later = cohort.follow_up.risks[1].competing.estimate
    assert values["Risk of a competing event by two years"] == later
    assert values["Rows censored before then"] == cohort.follow_up.censored
    age = found["characteristics"][0][f"Censored (n = {cohort.follow_up.censored}) mean"]
    assert float(age) == cohort.table[0].endings["censored"].spread.mean
    for name, ratios in (
        ("", cohort.hazard_ratios),
        ("competing-", cohort.competing_hazard_ratios),
    ):
        _, arm, together = found[f"{name}hazard-ratios"]
        assert float(arm["Adjusted low"]) == ratios.terms[1].adjusted.low
        assert float(arm["p, change over time"]) == ratios.drift["arm"].p
        assert float(together["p, change over time"]) == ratios.overall_drift.p


def test_with_counts_hidden_the_censored_are_not_called_event_free(timed):
    headings = " ".join(tables(hide_small_counts(timed))["characteristics"][0])
    assert "No event seen" in headings
    assert "Event-free" not in headings
