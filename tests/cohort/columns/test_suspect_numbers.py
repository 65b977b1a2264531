import pyreadstat
import pytest

from posterisk.cohort.loading.cohorts import load_cohort
from posterisk.cohort.options import CohortOptions
from posterisk.core.phrases import Option, pieces_of
from tests.cohort import tables
from tests.cohort.tables import (
    column,
    finding,
    load,
    load_validation_cohort,
    options_in,
    with_outcome,
)


def concerns(cohort):
    """Of the columns. The outcome alternates, and so looks sampled."""
    return {code: x for code, x in tables.concerns(cohort).items() if code != "sampled-cohort"}


def labelled(folder, values, labels):
    path, frame = folder / "cohort.sav", with_outcome(x=[float(x) for x in (*values, *labels)])
    pyreadstat.write_sav(frame, str(path), variable_value_labels={"x": labels})
    return path


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        (range(90, 190, 5), {-97: "Nicht gefragt", -95: "測定不能"}),
        (range(0, 90, 2), {77: "Ne sait pas"}),
        (range(90, 190, 5), {0: "Sin medir", 999: "999. Fehlt"}),
        (range(8), {8: "Weigering", 9: "Weet niet"}),
    ],
)
def test_labelled_codes_are_named_in_any_language(tmp_path, values, labels):
    path = labelled(tmp_path, values, labels)
    cohort = load(path)
    found = finding(cohort.findings, "labelled-codes")
    assert all(f"{code} = {label!r}" in found.message for code, label in labels.items())
    assert load_cohort(path, cohort.options).findings == cohort.findings
    repaired = load(path, missing=options_in(found.repair)["missing"])
    assert column(repaired, "x") == [*values, *[None] * len(labels)]
    assert concerns(repaired) == concerns(load(path, numeric="x")) == {}


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([1, 2, 3, 4, 6, 7, 8, 9], {0: "Kein Schmerz", 5: "Mittel", 10: "Unerträglich"}),
        (range(1, 30), {0: "Never"}),
        (range(40, 90), {90: "90 or older"}),
    ],
)
def test_the_anchors_of_a_scale_are_no_concern(tmp_path, values, labels):
    assert not concerns(load(labelled(tmp_path, values, labels)))


@pytest.mark.parametrize("cells", [["1", "2", "1,2", "3"], ["2,1", "1", "10", "1,10", "2"]])
def test_ticked_options_are_not_silently_decimals(cells):
    frame = with_outcome(x=cells)
    cohort = load(frame)
    assert (
        concerns(cohort) == concerns(load_cohort(frame, cohort.options)) == {"code-lists": ("x",)}
    )
    assert not concerns(load(frame, numeric="x"))
    assert len(set(column(load(frame, categorical="x"), "x"))) == len(cells)


@pytest.mark.parametrize(
    "cells",
    [
        ["1", "1,5", "2", "2,5", "5"],
        ["3,5", "4", "4,2", "3,9"],
        ["1", "2", "1,2", "2,2"],
        ["0,9", "1", "1,2", "2"],
    ],
)
def test_decimal_commas_are_no_concern(cells):
    assert not concerns(load(with_outcome(x=cells)))


@pytest.mark.parametrize("time_of_day", [0, 0.375])
def test_dates_that_lost_their_format_are_not_silently_measurements(time_of_day):
    frame = with_outcome(seen=[-99, *(43_831 + 17 * day + time_of_day for day in range(40))])
    cohort = load(frame)
    assert concerns(cohort) == {"serial-dates": ("seen",)}
    for key, columns in options_in(finding(cohort.findings, "serial-dates").repair).items():
        assert not concerns(load(frame, **{key: columns}))
    assert not concerns(load_validation_cohort(frame, cohort.schema, CohortOptions()))


@pytest.mark.parametrize("amounts", [range(18_003, 70_000, 997), range(30_000, 50_000, 500)])
def test_incomes_are_not_dates(amounts):
    assert not concerns(load(with_outcome(x=amounts)))


def test_a_validation_is_not_told_to_change_a_column_s_type(tmp_path):
    schema = load(with_outcome(x=range(20))).schema
    stray, lists = with_outcome(x=[*range(20), "high"]), with_outcome(x=["1", "2", "1,2", "3"])
    found = [
        each
        for source in (stray, lists, labelled(tmp_path, range(20), {-97: "Cuff failed"}))
        for each in load_validation_cohort(source, schema, CohortOptions()).findings
        if each.repair
    ]
    assert {each.code for each in found} == {"stray-text", "code-lists", "labelled-codes"}
    pieces = [piece for each in found for piece in pieces_of(each.repair)]
    assert {piece.key for piece in pieces if isinstance(piece, Option)} == {"missing"}
