import pandas as pd
import pytest

from posterisk import PosteriskError, read_cohort
from posterisk.cohort.options import CohortOptions
from tests.cohort.tables import (
    column,
    concerns,
    finding,
    load,
    load_validation_cohort,
    text_file,
    with_outcome,
)

pytestmark = pytest.mark.usefixtures("unpooled")

BY_EVENT = pd.DataFrame(
    {
        "screening": [1, 1, 2, 2, 3, 3, 4],
        "redcap_event_name": ["baseline", "day_30"] * 3 + ["baseline"],
        "age": [61, None, 47, None, 55, None, 70],
        "nihss": [None, 3, None, 11, None, 5, None],
        "died": [None, 0, None, 1, None, 0, None],
    }
)


@pytest.mark.parametrize("options", [{}, {"id": "screening"}, {"blank_is_no": True}])
def test_a_patient_spread_over_events_stops_the_study(options):
    with pytest.raises(PosteriskError, match=r"spread over several rows.*lacks 'age'\."):
        load(BY_EVENT, **options)


def test_it_stops_a_validation_and_any_other_program_s_export_too():
    schema = load(with_outcome(nihss=[1.5, 2.5])).schema
    other = BY_EVENT.drop(columns="redcap_event_name").rename(columns={"screening": "patient"})
    with pytest.raises(PosteriskError, match="spread over several rows"):
        load_validation_cohort(other, schema, CohortOptions())


def test_visits_without_an_outcome_are_excluded_and_never_said_to_mean_no():
    cohort = load(BY_EVENT.assign(age=BY_EVENT["age"].ffill()), id="screening")
    assert column(cohort, "age") == [61, 47, 55]
    assert "blank_is_no" not in finding(cohort.findings, "missing-outcome").repair


def test_one_event_can_be_chosen():
    cohort = load(BY_EVENT, id="screening", stratum={"redcap_event_name": "day_30"})
    assert column(cohort, "nihss") == [3, 11, 5]


def test_an_export_with_labels_is_read_as_the_raw_one(tmp_path):
    path = text_file(
        tmp_path,
        "Record ID,Event Name,Age,Drug (choice=Aspirin),Complete?,Died?,Complete?\n"
        "1,Baseline,61,Checked,Unverified,No,Complete\n"
        "2,Baseline,47,Unchecked,Complete,Yes,Incomplete\n",
    )
    cohort = load(path, "Died?", id="Record ID")
    assert [each.name for each in cohort.schema.predictors] == ["Age", "Drug (choice=Aspirin)"]
    assert concerns(cohort) == {"redcap-checkbox": ("Drug (choice=Aspirin)",)}
    assert read_cohort(path)["Age"].tolist() == [61, 47]


def test_elsewhere_an_event_name_is_a_predictor():
    assert column(load(with_outcome(**{"Event Name": ["MI", "TIA"]})), "Event Name") == [
        "MI",
        "TIA",
    ]


@pytest.mark.parametrize("ids", [{}, {"subject_id": range(24)}])
def test_a_study_s_id_does_not_make_its_patients_one(ids):
    frame = with_outcome(study_id=1, **ids, discharged=[None, 3.5] * 12, died=["Y", None] * 12)
    assert len(load(frame, blank_is_no=True).row) == 24
