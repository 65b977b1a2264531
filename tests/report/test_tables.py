import re
from contextlib import suppress

import pytest

from posterisk.report.document import Chart, Listing, ReportTable
from tests.report.examples import changed
from tests.report.reading import parts_of, tables_of

KINDS = ["study", "hidden", "sites", "validate", "evaluate", "replicate", "timed", "timed, hidden"]
# The edges of empty bins are not results, and the plan is shown as text.
_NOT_RESULTS = {"x_edges", "y_edges", "plan", "column"}


def numbers_in(value, path=""):
    if isinstance(value, dict):
        for name in value.keys() - _NOT_RESULTS:
            yield from numbers_in(value[name], f"{path}.{name}")
    elif isinstance(value, list):
        for each in value:
            yield from numbers_in(each, path)
    elif isinstance(value, int | float):
        yield path, value


@pytest.mark.parametrize("kind", KINDS)
def test_every_number_of_the_results_is_in_a_table_unrounded_or_a_caption(kinds, kind):
    parts = parts_of(kinds[kind])
    prose = " ".join(part.caption for part in parts if isinstance(part, ReportTable | Chart))
    written = {int(count.replace(",", "")) for count in re.findall(r"\d[\d,]*", prose)}
    for cell in {c for rows in tables_of(kinds[kind]).values() for r in rows for c in r.values()}:
        with suppress(ValueError):
            written.add(float(cell))
    held = numbers_in(kinds[kind].model_dump(mode="json"))
    assert {path for path, number in held if number not in written} == set()


@pytest.mark.parametrize("kind", KINDS)
def test_every_part_is_explained_and_every_gap_says_why(kinds, kind):
    parts = [
        part for part in parts_of(kinds[kind]) if isinstance(part, ReportTable | Chart | Listing)
    ]
    assert len({part.name for part in parts}) == len(parts)
    assert all(part.caption for part in parts if not isinstance(part, Listing))
    cells = [
        (p.name, c) for p in parts if isinstance(p, ReportTable) for row in p.cells for c in row
    ]
    assert {name for name, cell in cells if cell.text == "–" and not cell.note} == set()
    shown = [f"{cell.text} {cell.aside}" for _, cell in cells if cell.numeric]
    assert not [text for text in shown if re.search("nan|inf|None", text)]


def test_figures_stand_in_their_own_columns(results):
    tables, model = tables_of(results), results.models["single/weights"]

    def cell(table, column):
        return float(next(r for r in tables[table] if r["Model key"] == "single/weights")[column])

    assert cell("models", "AUC") == model.auc.estimate
    assert cell("models", "Log loss low") == model.log_loss.low
    assert cell("at-threshold", "NPV high") == model.npv.high
    assert cell("confusion", "False negatives") == model.confusion.fn
    assert cell("confusion", "False positives") == model.confusion.fp
    assert cell("brier-parts", "Resolution") == model.brier_parts.resolution
    first, cohort = tables["characteristics"][0], results.cohort
    assert (
        float(first[f"Event (n = {cohort.events}) median"]) == cohort.table[0].events.spread.median
    )


def test_models_are_ranked_by_log_loss_and_a_failed_one_is_listed_with_its_reason(results):
    *ranked, failed = tables_of(changed(results, failed={"svm": "It ran out."}))["models"]
    losses = [float(row["Log loss"]) for row in ranked]
    assert len(losses) == 4
    assert losses == sorted(losses)
    assert (failed["Model"], failed["AUC"]) == ("Support vector machine", "")
    assert "It ran out." in failed["AUC note"]


def test_hidden_counts_are_said_to_be_hidden(kinds):
    hidden = [row for row in tables_of(kinds["hidden"])["confusion"] if not row["True positives"]]
    assert hidden
    assert all("under five" in row["True positives note"] for row in hidden)


def test_evaluated_columns_keep_their_own_names(kinds):
    rows = tables_of(kinds["evaluate"])["models"]
    assert {row["Model"] for row in rows} == set(kinds["evaluate"].models) > {"a/b/c/d", "bayes"}


def test_a_validation_shows_the_model_before_and_after_its_update(kinds):
    before, after = tables_of(kinds["validate"])["update"]
    assert (before["Model"], before["Slope"]) == ("Logistic regression", "")
    assert after["Model"] == "Logistic regression, updated"
    assert float(after["Slope"]) == kinds["validate"].validation.update.slope


def test_a_replication_leads_with_what_was_not_reproduced(kinds):
    tables = tables_of(kinds["replicate"])
    assert next(iter(tables)) == "not-reproduced"
    assert [(row["Published"], row["Here"]) for row in tables["not-reproduced"]] == [
        ("0.9181", "0.8411")
    ]
    verdicts = [row["Verdict"] for row in tables["side-by-side"]]
    assert verdicts == ["Reproduced", "Not reproduced", "By construction"]
