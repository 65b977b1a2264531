"""A start of follow-up, and repeated visits: what is read, and what stops."""

import json

import numpy as np
import pandas as pd
import pytest

from posterisk import read_cohort
from posterisk.cohort.checks import check_cohort
from posterisk.cohort.checks.few_events import needed_for_development
from posterisk.cohort.loading.cohorts import load_risks
from posterisk.cohort.options import CohortOptions
from posterisk.evidence.cohort.description import count_cohort, tabulate_cohort
from tests.cohort.tables import load, load_validation_cohort, saved
from tests.cohort.test_time_to_event import offered, refusal

UNTIMED = {"outcome": "status", "event": 1, "competing": 2, "id": "id", "horizon": 365}
LONG = UNTIMED | {"start": "day", "time": "end"}


def long_file(patients=80):
    """Simulated visits about every 200 days. Sex is written only at the first."""
    rng, rows = np.random.default_rng(0), []
    for patient in range(patients):
        end, status = int(rng.integers(30, 1200)), int(rng.choice(3, p=[0.4, 0.45, 0.15]))
        for day in range(0, end, int(rng.integers(150, 250))):
            marker = np.nan if rng.random() < 0.25 else round(rng.normal(), 2)
            sex = None if day else "FM"[patient % 2]
            rows.append((f"P{patient}", day, marker, sex, end, status))
    return pd.DataFrame(rows, columns=["id", "day", "marker", "sex", "end", "status"])


def start_stop(frame):
    following = frame.groupby("id").day.shift(-1)
    return frame.assign(end=following.fillna(frame.end), status=frame.status * following.isna())


def outcome_on_last_row(frame):
    is_last = ~frame.duplicated("id", keep="last")
    return frame.assign(end=frame.end.where(is_last), status=frame.status.where(is_last))


def outcome_on_its_own_row(frame):
    records = frame.drop_duplicates("id")[["id", "end", "status"]]
    return pd.concat([frame.drop(columns=["end", "status"]), records], ignore_index=True)


def dated(frame, form="%Y-%m-%d"):
    entry = pd.Timestamp("2011-03-20") + pd.to_timedelta(frame.id.str[1:].astype(int) * 9, "D")
    days = {name: entry + pd.to_timedelta(frame[name], "D") for name in ("day", "end")}
    return frame.assign(**{name: each.dt.strftime(form) for name, each in days.items()})


def column(cohort, name):
    return cohort.values[:, [each.name for each in cohort.schema.predictors].index(name)]


LAYOUTS = [pd.DataFrame.copy, start_stop, outcome_on_last_row, outcome_on_its_own_row]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_time_left_and_the_latest_values(layout):
    frame = long_file()
    shuffled = layout(frame).sample(frac=1, random_state=0)
    cohort = load(shuffled, **LONG)
    rows = shuffled.index[cohort.row - 1]
    assert sorted(rows) == list(frame.index)
    known = frame.groupby("id")[["marker", "sex"]].ffill().loc[rows]
    assert cohort.target.time.tolist() == (frame.end - frame.day)[rows].tolist()
    assert cohort.target.cause.tolist() == frame.status[rows].tolist()
    np.testing.assert_array_equal(column(cohort, "marker"), known.marker)
    assert column(cohort, "sex").tolist() == (known.sex == "M").tolist()
    assert column(cohort, "day").tolist() == frame.day[rows].tolist()
    assert not {"missing-outcome", "repeated-patients"} & {
        each.code for each in check_cohort(cohort) if each.status == "concern"
    }


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y"])
def test_dates_give_the_same_cohort_with_the_time_since_the_first_visit(tmp_path, form):
    frame = long_file()
    by_day = load(frame, **LONG)
    cohort = load(saved(dated(frame, form), tmp_path, "csv"), **LONG)
    assert [p.name for p in cohort.schema.predictors] == ["marker", "sex", "days_since_first_visit"]
    assert cohort.schema.outcome.time_unit == "days"
    np.testing.assert_array_equal(cohort.target.time, by_day.target.time)
    np.testing.assert_array_equal(cohort.values, by_day.values[:, [1, 2, 0]])


def test_dates_are_counted_in_the_unit_of_the_horizon():
    frame = long_file()
    cohort = load(dated(frame), **LONG | {"horizon": 1, "time_unit": "years"})
    assert cohort.target.time == pytest.approx((frame.end - frame.day) / 365.25)


def test_the_start_is_a_predictor_unless_it_is_dropped():
    def names(frame, **options):
        return [each.name for each in load(frame, **LONG | options).schema.predictors]

    frame = long_file()
    assert names(frame, predictor="marker") == ["day", "marker"]
    assert names(frame, drop="day") == ["marker", "sex"]
    assert names(dated(frame), drop="days_since_first_visit") == ["marker", "sex"]


def test_one_row_a_patient_enters_late():
    frame = long_file().drop_duplicates("id")
    age = 40 + frame.id.str[1:].astype(int) / 2
    frame = frame.assign(day=age, end=age + frame.end / 365).rename(columns={"day": "age"})
    cohort = load(frame, **LONG | {"start": "age", "horizon": 1})
    assert cohort.visits is None
    assert cohort.target.time == pytest.approx(frame.end - frame.age)
    assert column(cohort, "age").tolist() == frame.age.tolist()
    assert offered(refusal(load, frame, **UNTIMED | {"time": "end", "horizon": 60})) == {
        "start": "age",
        "horizon": None,
        "confirm": ["time-origin=end"],
    }


def test_visits_from_the_first_event_on_are_left_out_and_counted():
    frame = start_stop(long_file())
    ill = frame[frame.status == 1]
    again = ill.assign(day=ill.end, end=ill.end + 100, marker=99.0)
    cohort = load(pd.concat([again, frame]), **LONG)
    assert cohort.excluded.after_end == len(again)
    assert cohort.digest == load(frame, **LONG).digest


def test_a_filter_loses_no_event_and_no_earlier_value():
    frame = long_file()
    cohort = load(start_stop(frame), **LONG, where=["day<400", "day>0", "sex=M"])
    sex = frame.groupby("id").sex.ffill()
    kept = frame[frame.day.between(1, 399) & (sex == "M")]
    assert cohort.target.time.tolist() == (kept.end - kept.day).tolist()
    assert cohort.target.cause.tolist() == kept.status.tolist()


def test_a_code_for_missing_is_filled_before_a_predictor_is_derived():
    frame = long_file().assign(height=lambda rows: np.where(rows.day, -9, 2.0))
    options = {"missing": {"height": -9}, "derive": {"ratio": "marker / height"}}
    cohort = load(frame, **LONG | options)
    np.testing.assert_array_equal(column(cohort, "ratio"), frame.groupby("id").marker.ffill() / 2)
    assert "unused-missing" not in {each.code for each in cohort.findings}


def test_a_risk_that_was_made_elsewhere_is_never_carried_forward():
    frame = long_file()
    frame["risk"] = frame.marker.abs().clip(0.05, 0.9)
    cohort = load_risks(frame, CohortOptions(**LONG), ["risk"])
    assert cohort.values[:, 0].tolist() == frame.risk.dropna().tolist()


@pytest.mark.parametrize("status", [0, 2])
def test_statuses_that_conflict_stop_it(status):
    frame = long_file()
    row = frame.index[(frame.status == 1) & (frame.day > 0)][0]
    frame.loc[row, "status"] = status
    said = refusal(load, frame, **LONG)
    assert "conflicts with" in said
    assert "1 patient." in said


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda rows: rows.assign(end=rows.end - rows.day), "counts from each visit"),
        (lambda rows: rows.assign(end=rows.end / 365), "different clocks"),
        (lambda rows: rows.assign(day=rows.day / 365), "different clocks"),
        (lambda rows: rows.assign(day=dated(rows).day), "holds dates and 'end' numbers"),
        (lambda rows: rows.assign(day=rows.day.mask(rows.index == 7, "late")), "row 8"),
        (lambda rows: rows.drop_duplicates("id").assign(day=50), "'end' is before 'day'"),
    ],
)
def test_a_start_on_another_clock_stops_it(change, said):
    frame = long_file().astype({"day": object} if said == "row 8" else {})
    assert said in refusal(load, change(frame), **LONG)


def test_the_repair_for_times_from_each_visit_gives_the_right_cohort():
    frame = long_file()
    left = frame.assign(left=frame.end - frame.day).drop(columns="end")
    derive = offered(refusal(load, left, **LONG | {"time": "left"}))["derive"]
    assert load(left, **LONG, derive=derive).digest == load(frame, **LONG).digest


@pytest.mark.parametrize("layout", LAYOUTS[:3])
@pytest.mark.parametrize("id", ["id", None])
def test_visits_without_a_start_stop_it_and_name_the_start(layout, id):
    frame, options = layout(long_file()), UNTIMED | {"time": "end", "id": id}
    repair = offered(refusal(load, frame, **options))
    assert repair == {"start": "day", "confirm": ["episodes=id"]} | ({} if id else {"id": "id"})
    findings = check_cohort(load(frame, **options, confirm=repair["confirm"]))
    assert [each.code for each in findings if each.confirmed] == ["episodes"]


def test_visits_without_an_id_stop_it():
    assert offered(refusal(load, start_stop(long_file()), **LONG | {"id": None}))["id"] == "id"


def test_two_eyes_are_not_taken_for_visits():
    rng = np.random.default_rng(1)
    event, leaves = rng.exponential(900, 400), np.repeat(rng.uniform(200, 1500, 200), 2)
    frame = pd.DataFrame({"id": np.arange(400) // 2, "age": np.repeat(rng.normal(60, 9, 200), 2)})
    frame = frame.assign(end=np.minimum(event, leaves).round() + 1, status=(event < leaves) * 1)
    assert len(load(frame, outcome="status", time="end", horizon=365, id="id").target) == 400


def test_patients_are_described_and_counted_once():
    frame = long_file()
    cohort, first = load(frame, **LONG), frame.drop_duplicates("id")
    summary = tabulate_cohort(cohort, seed=0)
    assert (summary.rows, summary.patients, summary.tabulated.rows) == (len(frame), 80, 80)
    assert summary.visits.with_event == (first.status == 1).sum()
    marker, sex = summary.table
    assert marker.overall.spread.mean == pytest.approx(first.marker.mean())
    assert sex.overall.levels["F"].rows == 40
    # Visits are under a year apart, so every event lies within the horizon of one.
    assert needed_for_development(cohort)[1] == (first.status == 1).mean()


def test_a_plan_a_frame_and_a_validation_read_visits_alike(tmp_path):
    file = saved(dated(long_file()), tmp_path, "csv")
    cohort = load(file, **LONG)
    assert load(file, **cohort.options.model_dump()).digest == cohort.digest
    assert load(read_cohort(file, **LONG), **LONG).digest == cohort.digest
    again = load_validation_cohort(file, cohort.schema, CohortOptions())
    np.testing.assert_array_equal(again.values, cohort.values)
    np.testing.assert_array_equal(again.target.time, cohort.target.time)


@pytest.mark.parametrize(
    ("name", "visits", "patients", "events", "risk"),
    [
        ("pbcseq", 1945, 312, 140, 0.29277),
        ("aids", 1405, 467, 188, 0.13154),
        ("prothro", 2849, 488, 292, 0.29653),
        ("paquid", 1645, 420, 125, 0.14168),
    ],
)
def test_public_cohorts_have_the_risks_that_r_gives(shared, name, visits, patients, events, risk):
    entries = json.loads((shared / "visits/cohorts.json").read_text("utf-8"))
    (entry,) = (each for each in entries if each["name"] == name)
    options = {key: entry[key] for key in ("id", "time", "event", "competing", "horizon")}
    file = shared / "visits" / entry["file"]
    found = count_cohort(load(file, outcome=entry["status"], start=entry["visit"], **options))
    assert (found.rows, found.patients, found.visits.with_event) == (visits, patients, events)
    assert found.observed_risk.value == pytest.approx(risk, abs=5e-6)


def test_a_public_cohort_reads_alike_as_intervals(shared):
    alike = {"id": "id", "horizon": 730}
    long = load(shared / "visits/prothro.csv", outcome="death", start="day", time="days", **alike)
    file = shared / "visits/prothro_start_stop.csv"
    intervals = load(file, outcome="event", start="start", time="stop", **alike)
    np.testing.assert_array_equal(long.values, intervals.values)
    for name, recorded in long.target.columns.items():
        np.testing.assert_array_equal(recorded, intervals.target.columns[name])


@pytest.mark.parametrize(
    ("file", "times"),
    [
        ("dates_only.csv", {"start": "diagnosed", "time": "last_seen"}),
        ("timedelta.parquet", {"time": "followup"}),
    ],
)
def test_two_dates_and_a_duration_give_one_risk(shared, file, times):
    cohort = load(shared / "cases/registry" / file, outcome="dead", horizon=730, id="id", **times)
    found = count_cohort(cohort)
    assert (found.rows, found.events, round(found.observed_risk.value, 3)) == (300, 122, 0.441)
