import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pydantic import ValidationError

from posterisk import PosteriskError, read_cohort
from posterisk.cohort.loading.cohorts import load_cohort, load_risks
from posterisk.cohort.loading.patients import read_patients
from posterisk.cohort.options import CohortOptions
from posterisk.cohort.schema import UNSEEN, Schema
from tests.cohort.tables import (
    column,
    finding,
    load,
    load_validation_cohort,
    options_in,
    saved,
    simulated,
    with_outcome,
)

pytestmark = pytest.mark.usefixtures("unpooled")


@pytest.mark.parametrize(
    ("cells", "options", "event"),
    [
        (["1.0", "0.0", "1"], {}, "1"),
        (["Yes", "no", "YES"], {}, "YES"),
        ([True, False, True], {}, "TRUE"),
        ([True, False, True], {"event": 1}, "TRUE"),
        ([1, 0, 1], {"event": True}, "1"),
        ([0, 1, 0], {"event": 0}, "0"),
        ([1, 2, 1], {"event": 1.0}, "1"),
        (["case", "well", "case"], {"event": " CASE"}, "case"),
        (["Y", "", "Y"], {"blank_is_no": True}, "Y"),
        ([2, 0, 4], {"merge": {"died": {"yes": "*", "no": 0}}}, "yes"),
    ],
)
def test_the_event_is_plain_or_named(cells, options, event):
    cohort = load(with_outcome(died=cells), **options)
    assert cohort.target.event.tolist() == [1, 0, 1]
    assert cohort.options.event == cohort.schema.outcome.event == event
    assert f"{event!r}, in 2 of 3 rows" in finding(cohort.findings, "outcome").message


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        ([1, 2, 1], {}, r"'1' \(2 rows\) and '2' \(1 row\).*`event`"),
        (["case", "well"], {}, "`event`"),
        (["T", "N"], {}, "`event`"),
        (["case", "well"], {"event": "ill"}, "no value 'ill'"),
        ([1, 1], {}, "only one value"),
        (["Y", None], {}, "only one value.*blank_is_no"),
        (["Y", "Y"], {"blank_is_no": True}, "only one value"),
        ([None, None], {}, "blank in every row"),
        (["yes", "no", "no", "yes", "unsure"], {}, "3 values.*row 5.*died.*unsure"),
        ([0, 1], {"outcome": "deid"}, "Did you mean 'died'"),
        ([0, 1], {"outcome": None}, "`outcome`"),
        ([0, 1], {"drop": "aeg"}, "'aeg', which `drop` names"),
        ([0, 1], {"drop": "age"}, "no column left"),
        ([0, 1], {"id": "died"}, "more than one of `outcome`"),
        ([0, 1], {"numeric": "age", "categorical": "AGE"}, "both a number and a category"),
        ([0, 1], {"sum": {"age": ["age"]}}, "already a column"),
        ([0, 1], {"stratum": {"age": ">200"}}, "no row"),
        ([0, 1], {"stratum": {"age": "old"}}, "holds numbers"),
        ([0, 1], {"merge": {"age": {"a": [1]}}}, "None of the codes"),
        ([0, 1], {"merge": {"age": {"a": [40], "b": [40]}}}, "under both"),
        ([0, 1], {"merge": {"age": {"a": [40], "40": [47]}}}, "new name"),
    ],
)
def test_mistakes_name_their_repair(cells, options, message):
    with pytest.raises(PosteriskError, match=message):
        load(with_outcome(died=cells), **options)


def test_excluded_rows_are_counted_and_leave_no_trace_in_the_schema():
    frame = with_outcome(
        sex=["F", "F", "M", "F", "F", "F"],
        drug=["a", "b", "c", "d", "a", "e"],
        died=[0, 1, 1, None, 1, "NA"],
    )
    cohort = load(frame, stratum={"SEX": "f"})
    assert cohort.row.tolist() == [1, 2, 5]
    assert (cohort.excluded.outside_stratum, cohort.excluded.no_outcome) == (1, 2)
    assert [each.name for each in cohort.schema.predictors] == ["drug", "age"]
    assert cohort.schema.predictors[0].levels == ("a", "b")
    assert "2 rows (40.0%)" in finding(cohort.findings, "missing-outcome").message


@pytest.mark.parametrize(("cell", "is_advised"), [(" ", True), (None, True), ("NA", False)])
def test_reading_a_blank_as_no_is_advised_only_where_it_would_keep_a_row(cell, is_advised):
    frame = with_outcome(died=["Y", "N", cell])
    assert ("blank_is_no" in finding(load(frame).findings, "missing-outcome").repair) == is_advised
    assert (len(load(frame, blank_is_no=True).target) == 3) == is_advised


def test_blank_means_no_but_a_word_for_missing_does_not():
    cohort = load(with_outcome(died=["Y", "", "NA"]), blank_is_no=True)
    assert (cohort.target.event.tolist(), cohort.excluded.no_outcome) == ([1, 0], 1)


def test_a_stratum_can_bound_a_number():
    cohort = load(with_outcome(x=[10, 20, 30, 40, None]), stratum={"x": [">=20", "<40"]})
    assert column(cohort, "x") == [20, 30]


def test_ids_keep_their_zeros_and_rank_as_numbers_would():
    as_text = load(with_outcome(id=["010", "009", "010", "100", "", "NA"]), id="id")
    as_numbers = load(with_outcome(id=[10, 9, 10, 100, None, None]), id="id")
    assert as_text.ids.tolist() == ["010", "009", "010", "100", "", ""]
    assert as_text.patient.tolist() == as_numbers.patient.tolist() == [1, 0, 1, 2, 3, 4]
    assert as_text.digest == as_numbers.digest
    assert "2 rows" in finding(as_text.findings, "missing-id").message


def test_long_ids_stay_distinct():
    ids = [2**60, 2**60 + 1]
    assert load(with_outcome(id=ids), id="id").ids.tolist() == [str(number) for number in ids]


@pytest.mark.parametrize("name", ["bmi", "died", "id", "pain"])
def test_the_digest_sees_a_change_in_any_column(name):
    frame = simulated()
    changed = frame.assign(**{name: frame[name].to_numpy()[::-1]})
    assert load(changed, id="id").digest != load(frame, id="id").digest


def test_the_id_and_site_are_never_predictors_but_a_subgroup_is():
    frame = with_outcome(id=[1, 2, 3], site=[1.0, None, 2.0], sex=["F", "M", None])
    cohort = load(frame, id="id", site="site", subgroup="sex", categorical=["id", "site"])
    assert [predictor.name for predictor in cohort.schema.predictors] == ["sex", "age"]
    assert cohort.site.tolist() == ["1", "(missing)", "2"]
    assert cohort.subgroups["sex"].tolist() == ["F", "M", "(missing)"]


def test_a_measurement_makes_subgroups_by_thirds_or_by_given_cuts():
    frame = with_outcome(x=np.arange(1.0, 13))
    cohort = load(frame, subgroup="x", drop="x")
    assert cohort.subgroups["x"].tolist() == ["<5"] * 4 + ["5 to <9"] * 4 + ["≥9"] * 4
    assert cohort.options.subgroup_cuts == {"x": (5, 9)}
    assert load(frame, subgroup_cuts={"x": 2}).subgroups["x"].tolist() == ["<2"] + ["≥2"] * 11


def test_merged_and_summed_columns_are_scored_from_the_raw_ones():
    frame = with_outcome(hla=[1, 2, 7, 9], t1=[1, 0, 2, 0], t2=[0.5, None, 3, 0])
    cohort = load(
        frame,
        merge={"hla": {"DR3/4": [1, 2, 3], "other": "*"}},
        sum={"alcohol": ["t1", "t2"]},
        subgroup=["hla", "alcohol"],
    )
    assert [predictor.name for predictor in cohort.schema.predictors] == ["hla", "alcohol", "age"]
    assert column(cohort, "hla") == ["DR3/4", "DR3/4", "other", "other"]
    assert column(cohort, "alcohol") == [1.5, None, 5, 0]
    assert cohort.subgroups["alcohol"].tolist() == ["1.5", "(missing)", "5", "0"]

    schema = Schema.model_validate_json(cohort.schema.model_dump_json())
    (patients,) = read_patients(frame.assign(hla=[3, "dr3/4", 9, 55]), schema)
    assert_array_equal(patients.values[:, 0], [0, 0, 1, UNSEEN])
    assert_array_equal(patients.values[:, 1:], cohort.values[:, 1:])
    assert [kept.name for kept in schema.keeping([1]).columns] == ["t1", "t2"]


def test_a_schema_whose_columns_do_not_make_its_predictors_is_invalid():
    fields = load(simulated(), id="id").schema.model_dump()
    with pytest.raises(ValidationError, match="no column matches"):
        Schema(**fields | {"columns": fields["columns"][1:]})


def test_written_out_options_keep_their_class():
    class Plan(CohortOptions):
        seed: int = 0

    options = load_cohort(simulated(), Plan(outcome="DIED", seed=3)).options
    assert (type(options), options.seed, options.outcome) == (Plan, 3, "died")
    assert Plan(**options.model_dump(mode="json", exclude_none=True)) == options


def test_validation_reads_by_the_schema_and_infers_nothing():
    development = with_outcome(id=[1, 2, 3], drug=["a", "b", "c"], died=[2, 1, 2])
    schema = load(development, id="id", event=2).schema
    later = pd.DataFrame(
        {"DIED": [1, 2, None], "Age": ["old", "50", "60"], "drug": ["c", "z", "a"], "id": [7, 7, 8]}
    )
    cohort = load_validation_cohort(later, schema, CohortOptions(subgroup="drug"))
    assert_array_equal(cohort.values, [[2, np.nan], [UNSEEN, 50]])
    assert (cohort.target.event.tolist(), cohort.patient.tolist()) == ([0, 1], [0, 0])
    assert cohort.subgroups["drug"].tolist() == ["c", "z"]
    assert [flags[0].split(":")[0] for flags in cohort.flags.values()] == ["age", "drug"]
    assert finding(cohort.findings, "unseen-levels").columns == ("drug",)


def test_validation_does_not_carry_the_event_over_to_another_coding():
    schema = load(with_outcome(died=[1, 2]), event=2).schema
    recoded = load_validation_cohort(with_outcome(died=[1, 0]), schema, CohortOptions(event=1))
    assert recoded.target.event.tolist() == [1, 0]
    with pytest.raises(PosteriskError, match="`event`"):
        load_validation_cohort(with_outcome(died=[2, 3]), schema, CohortOptions())


@pytest.mark.parametrize("cells", [[0, 0.125, 1], ["0", "0,125", "1"], ["0%", "12.5%", "100%"]])
def test_risks_are_read_as_probabilities(cells):
    cohort = load_risks(with_outcome(score=cells), CohortOptions(outcome="died"), ["Score"])
    assert cohort.values.tolist() == [[0], [0.125], [1]]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([0.5, 12.5], "not between 0 and 1 in 1 row, first in row 2.*percentages"),
        ([-2.0, 0.5], "log-odds"),
        ([0.5, None], "missing in .score. in so many rows"),
        (["low", "high"], "not a number in 2 rows"),
    ],
)
def test_anything_but_a_probability_is_refused_as_a_risk(cells, message):
    with pytest.raises(PosteriskError, match=message):
        load_risks(with_outcome(score=cells), CohortOptions(outcome="died"), ["score"])


def test_read_cohort_gives_a_typed_frame_that_is_the_same_cohort(tmp_path):
    frame = simulated().assign(seen="2020-01-31")
    path = saved(frame, tmp_path, "txt")
    table = read_cohort(path)
    assert list(table) == list(frame)
    assert table["id"].tolist() == frame["id"].tolist()
    assert table["pain"].dtype == "category"
    assert "None" in table["pain"].cat.categories
    assert_array_equal(table["crp"], frame["crp"])
    assert any("'seen'" in note for note in table.attrs["notes"])
    for options in ({}, {"outcome": "died", "id": "id"}):
        assert load(read_cohort(path, **options), id="id").digest == load(path, id="id").digest
    with pytest.raises(PosteriskError, match="Did you mean 'sheet'"):
        read_cohort(path, sheets="a")


def test_risks_are_compared_on_the_rows_that_have_them_all():
    frame = with_outcome(
        id=list("abcdef"),
        new=[0.1, 0.2, "NA", 0.4, 0.5, 0.6],
        old=[None, 0.3, 0.5, 0.7, None, 0.9],
        died=[0, 1, 1, 0, None, 1],
    )
    cohort = load_risks(frame, CohortOptions(outcome="died", id="id"), ["new", "old"])
    assert cohort.values.tolist() == [[0.2, 0.3], [0.4, 0.7], [0.6, 0.9]]
    assert (cohort.ids.tolist(), cohort.target.event.tolist()) == (["b", "d", "f"], [1, 0, 1])
    assert (cohort.excluded.no_outcome, cohort.excluded.no_risk) == (1, 2)
    assert "2 rows (40.0%)" in finding(cohort.findings, "missing-risk").message


@pytest.mark.parametrize("cell", [1e200, "-1E200", 1.7e308])
def test_an_enormous_number_is_named_and_can_be_declared_missing(cell):
    frame, clean = with_outcome(x=[1.5, 2.5, cell, 3.5]), load(with_outcome(x=[1.5, 2.5]))
    for attempt in (
        lambda: load(frame),
        lambda: load(frame, subgroup="x", drop="x"),
        lambda: load_validation_cohort(frame, clean.schema, CohortOptions()),
    ):
        with pytest.raises(PosteriskError, match=r"row 3: .*e\+\d+ in 'x'") as refused:
            attempt()
    cohort = load(frame, **options_in(refused.value.message))
    assert column(cohort, "x") == [1.5, 2.5, None, 3.5]
    assert {found.code for found in cohort.findings if found.status != "pass"} <= {"sampled-cohort"}
