import pyreadstat
import pytest

from posterisk.cohort.loading.cohorts import load_cohort
from tests.cohort.tables import column, concerns, finding, load, options_in, with_outcome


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
