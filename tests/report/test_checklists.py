import re

import numpy as np
import pytest

from benchmarks import visits
from posterisk import run_study
from posterisk.report.contents import sections_of
from posterisk.report.document import references
from posterisk.report.lineup import Lineup
from posterisk.report.methods.statements import statements
from posterisk.report.topics.checklists import items_of
from tests.report.examples import SCRIPT, changed
from tests.report.reading import parts_of, tables_of
from tests.report.test_written_models import asked_everything
from tests.study.test_confirm import QUICK, cohort


def tripod(results):
    return {row["Item"]: row for row in tables_of(results)["tripod"]}


def test_tripod_has_27_items_in_52_rows():
    numbers = [item.number for item in items_of("tripod")]
    assert len(set(numbers)) == 52
    assert {int(re.match(r"\d+", number)[0]) for number in numbers} == set(range(1, 28))
    assert sum(item.complete for item in items_of("tripod")) == 12


def prepared_in_every_way():
    theirs = cohort(seed=1).rename(columns={"bill": "cost"})
    options = {"derive": "twice = 2 * scan", "confirm": ["very-strong", "leak"], **QUICK}
    options |= {"external": {"other": theirs}, "mapping": {"bill": {"from": "cost"}}}
    return run_study(cohort(), "died", **options).study.results


def of_visits():
    table = visits.simulated(200, "Every third year", np.random.default_rng(0))
    table["marker"] = table.marker.mask(table.index % 7 == 1)
    options = {"models": "cox", "folds": 2, "resamples": 100, "jobs": 0, "drop": "risk"}
    return run_study(table, **visits.OPTIONS, **options).study.results


def test_every_link_and_draft_of_the_checklists_exists_in_some_report(kinds):
    every = [*kinds.values(), asked_everything(), prepared_in_every_way(), of_visits()]
    names = {name for results in every for name in references(sections_of(results))}
    topics = {topic for results in every for topic in statements(results, Lineup(results))}
    items = items_of("tripod") + items_of("probast")
    assert {link for item in items for link in item.links} <= names
    assert {topic for item in items for topic in item.drafts} <= topics


def test_rows_are_answered_by_the_run_or_the_authors_or_left_open(results):
    rows = tripod(results)
    assert (rows["18a"]["Status"], rows["18a"]["Answer and evidence"]) == (
        "Answered",
        f"Funded by {SCRIPT}",
    )
    assert (rows["18b"]["Status"], rows["18b"]["Answer and evidence"]) == ("Open", "")
    assert rows["10"]["Status"] == "To finish"
    assert rows["12c"]["Status"] == "To finish"  # only the authors can say why
    assert rows["13"]["Status"] == "Answered"
    assert rows["24"]["Status"] == "Not applicable"
    assert any("match no item: 99" in part for part in parts_of(results) if isinstance(part, str))


def test_only_what_was_done_counts_as_answered(kinds):
    validated, evaluated = tripod(kinds["validate"]), tripod(kinds["evaluate"])
    assert {validated[item]["Status"] for item in ("12f", "20c", "24")} == {"Answered"}
    assert validated["12c"]["Status"] == "Not applicable"
    assert evaluated["12g"]["Status"] == "To finish"
    assert evaluated["23b"]["Status"] == "Open"


def test_probast_quotes_the_runs_findings(results):
    size = next(each.message for each in results.findings if each.code == "validation-size")
    rows = {(row["Domain"], row["Item"]): row["Evidence"] for row in tables_of(results)["probast"]}
    assert rows["Analysis: evaluation", "4.2"] == size
    assert rows["Outcome", "3.3"] == "None from the run"


@pytest.mark.parametrize(
    ("options", "said", "unsaid"),
    [
        ({}, "2-fold cross-validation. Folds were stratified", "held out"),
        ({}, "also fitted with class weights", "SMOTE"),
        ({}, "removing the offset", "Platt"),
        ({}, "1,500 simulated patients", "dropout"),
        ({"conditions": ("none",)}, "No correction was made for class imbalance.", "recalibrated"),
        ({"drop": ["a", "b"]}, "we left out a and b.", "merged"),
        ({"screen": None}, "none was removed by screening", "screened"),
        ({"repeats": 3}, "repeated 3 times", "held out"),
        ({"design": "holdout"}, "on held-out patients: 1,500 records", "cross-validation"),
        ({"threshold": None, "specificity": 0.95}, "for a specificity of 95%", "was set at"),
        ({"threshold": None}, "No clinical threshold was given", "was set at"),
    ],
)
def test_the_methods_say_what_was_run_and_nothing_else(results, options, said, unsaid):
    results = changed(results, plan=changed(results.development.plan, **options))
    paragraph = " ".join(statements(results, Lineup(results)).values())
    assert said in paragraph
    assert unsaid not in paragraph


@pytest.mark.parametrize("settings", [{}, {"rows used": 50_123}])
def test_the_methods_own_up_to_a_subsample_and_to_r_hat_being_a_median(results, settings):
    fits = results.development.fits["logistic"]
    fits = changed(fits, final=changed(fits.final, settings=settings))
    results = changed(results, fits={"bayes": fits})
    sampling = statements(results, Lineup(results))["sampling"]
    assert "median over patients of the split R-hat of the log-odds was at most 1.012" in sampling
    assert ("kept at most 50,123" in sampling) == bool(settings)
