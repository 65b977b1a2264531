"""Studies of repeated visits, and the scoring of visits."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.visits import OPTIONS, simulated
from posterisk import PosteriskError, evaluate, load, run_study, validate
from posterisk.cohort.schema import Predictor
from posterisk.cohort.target import TimeToEvent
from posterisk.models.training import Training
from posterisk.replications.visit_simulator import HORIZON, simulate_teddy_visits
from tests.cohort.test_visits import LONG, dated, long_file

QUICK = {"models": "cox", "save": "cox", "folds": 2, "resamples": 100, "jobs": 0}
RESTLESS = "Yearly, restless marker"


@pytest.fixture(scope="module")
def table():
    return simulated(600, RESTLESS, np.random.default_rng(0))


@pytest.fixture(scope="module")
def study(table):
    return run_study(table, **OPTIONS, **QUICK, drop="risk")


@pytest.fixture(scope="module")
def by_date():
    return run_study(dated(long_file(150)), **LONG, **QUICK).model


def test_a_study_finds_the_true_risks_and_keeps_a_patient_in_one_fold(table, study):
    results, predictions = study.to_dict(), study.predictions
    assert (results["cohort"]["rows"], results["cohort"]["patients"]) == (len(table), 600)
    assert predictions.groupby("id").fold.nunique().max() == 1
    assert np.abs(predictions.cox - table.risk).mean() < 0.04
    groups = results["models"]["cox"]["subgroups"]["years since entry"]
    assert groups[0]["rows"] == 600
    assert sum(each["rows"] for each in groups) == len(table)


def test_updating_gains_and_the_history_of_a_markov_marker_does_not(study):
    results = study.to_dict()
    assert results["verdict"]["gain-over-first-visit"]["answer"] == "Yes"
    assert results["visit_gains"]["history"]["verdict"] in ("indistinguishable", "worse")
    assert "gain-from-history" not in results["verdict"]


def test_a_steady_marker_that_is_measured_with_noise_gains_from_its_history():
    rng = np.random.default_rng(0)
    level = rng.normal(size=1200)
    event = rng.exponential(15 * np.exp(-1.2 * level))
    patient, year = np.nonzero(np.arange(8) < event[:, None])
    table = pd.DataFrame({"id": patient, "year": year, "end": event.clip(max=11)[patient]})
    table["status"] = (event < 11)[patient] * 1
    table["marker"] = level[patient] + rng.normal(0, 1.2, len(table))
    verdict = run_study(table, **OPTIONS, **QUICK).to_dict()["verdict"]
    assert verdict["gain-from-history"]["answer"] == "No"
    assert verdict["gain-over-first-visit"]["answer"] != "Yes"


def test_an_event_that_several_visits_foresee_counts_once():
    def total(times):
        rows = len(times)
        target = TimeToEvent(np.tile(times, 10), np.ones(10 * rows, dtype=int), (3.0,))
        patient, values = np.repeat(np.arange(10), rows), np.zeros((10 * rows, 1))
        training = Training((Predictor(name="x", kind="number"),), values, target, patient)
        return training.weight @ target.event

    assert [total(x) for x in ([1.0], [2.5, 1.5, 0.5], [9.0, 5.0, 1.0])] == pytest.approx([10] * 3)


def test_a_visits_risk_is_the_same_without_later_ones_and_in_any_order(by_date):
    visits = dated(long_file(30)).drop(columns=["end", "status"])
    scores = by_date.score(visits)
    assert list(scores)[:3] == ["id", "day", "risk"]
    earlier = visits[visits.duplicated("id", keep="last")].sample(frac=1, random_state=0)
    assert by_date.score(earlier).risk.tolist() == pytest.approx(
        scores.risk[earlier.index].tolist()
    )
    assert scores.notes.str.contains("from an earlier visit: .*sex").tolist() == [
        *visits.sex.isna()
    ]


def test_one_visit_with_its_latest_values_has_the_risk_that_it_had_among_the_others(by_date):
    frame = long_file(30)
    alone = frame.groupby("id")[["marker", "sex"]].ffill().assign(days_since_first_visit=frame.day)
    together = by_date.score(dated(frame))
    assert by_date.score(alone).risk.tolist() == pytest.approx(together.risk.tolist())


def test_dates_count_on_from_a_time_since_entry_that_only_some_rows_give(by_date):
    frame = long_file(30)
    whole = by_date.score(dated(frame))
    later = frame.day > 0
    known = frame.groupby("id")[["marker", "sex"]].ffill()
    visits = dated(frame).assign(**known, days_since_first_visit=frame.day)[later]
    visits["days_since_first_visit"] = visits.days_since_first_visit.mask(visits.duplicated("id"))
    assert by_date.score(visits).risk.tolist() == pytest.approx(whole.risk[later].tolist())


def test_latest_visits_are_not_silently_scored_as_first_ones(by_date):
    latest = dated(long_file(30)).drop_duplicates("id", keep="last").assign(sex=[*"FM"] * 15)
    with pytest.warns(UserWarning, match=".") as warned:
        by_date.score(latest)
    assert any("each row was scored as a first visit" in str(each.message) for each in warned)
    with pytest.raises(PosteriskError, match="lacks the time since each patient's first visit"):
        by_date.score(latest.drop(columns="id"))


def test_a_saved_model_reads_another_hospitals_visits(by_date, tmp_path):
    by_date.save(tmp_path / "model.posterisk")
    frame, model = dated(long_file(150)), load(tmp_path / "model.posterisk")
    theirs = frame.rename(columns={"day": "seen", "id": "mrn"})
    (tmp_path / "map.csv").write_text("name,from\nday,seen\nid,mrn\n", "utf-8")
    expected = by_date.score(frame).risk.tolist()
    assert model.score(theirs, mapping=tmp_path / "map.csv").risk.tolist() == pytest.approx(
        expected
    )
    checked = validate(model, theirs, mapping=tmp_path / "map.csv", resamples=100)
    assert checked.predictions.cox.tolist() == pytest.approx(expected)
    assert checked.to_dict()["cohort"]["patients"] == 150


def test_the_simulated_children_have_the_risks_that_they_are_said_to():
    tables = [simulate_teddy_visits(seed).assign(seed=seed) for seed in range(3)]
    children = pd.concat(tables, ignore_index=True)
    children["child"] += children.pop("seed").astype(str)
    timed = {"id": "child", "start": "age_years", "time": "end_years", "horizon": HORIZON}
    found = evaluate(children, "diabetes", "true_risk", **timed, resamples=100).to_dict()
    for name in ("oe_ratio", "calibration_slope"):
        figure = found["models"]["true_risk"][name]
        assert figure["low"] < 1 < figure["high"]
