"""Reading and checking a censored cohort."""

import json

import numpy as np
import pandas as pd
import pytest

from posterisk import read_cohort
from posterisk.cohort.checks import check_cohort
from posterisk.cohort.loading.cohorts import load_cohort, load_risks
from posterisk.cohort.options import CohortOptions
from posterisk.core.errors import PosteriskError
from posterisk.core.phrases import Option, pieces_of
from posterisk.stats.survival.sample_size import follow_up_size
from tests.cohort.tables import finding, load, load_validation_cohort, saved

TIMED = {"outcome": "status", "time": "time", "horizon": 365, "event": 1, "competing": 2}


def followed(rows=600, leaving=lambda frame: 0):
    """Simulated days to the event (1), a competing event (2) or censoring (0)."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({name: rng.normal(size=rows).round(2) for name in ("marker", "noise")})
    scales = (900 * np.exp(-leaving(frame)), 700 * np.exp(-frame.marker), 2500)
    ends = np.array([rng.exponential(scale, rows) for scale in scales])
    return frame.assign(time=np.ceil(ends.min(axis=0)), status=ends.argmin(axis=0))


def timed(frame, **options):
    return load(frame, **TIMED | options)


def concerns(frame, **options):
    return {f.code: f for f in check_cohort(timed(frame, **options)) if f.status == "concern"}


def offered(message):
    return {piece.key: piece.value for piece in pieces_of(message) if isinstance(piece, Option)}


def refusal(call, *arguments, **options):
    with pytest.raises(PosteriskError) as error:
        call(*arguments, **options)
    return error.value.message


@pytest.mark.parametrize("extension", ["csv", "txt", "xlsx", "sav"])
def test_a_censored_cohort_reads_alike_from_any_file_its_plan_and_its_frame(tmp_path, extension):
    frame = followed(200)
    path, horizons = saved(frame, tmp_path, extension), [365, 100, 365]
    cohort = timed(path, horizon=horizons)
    assert cohort.target.time.tolist() == frame.time.tolist()
    assert cohort.target.cause.tolist() == frame.status.tolist()
    assert cohort.target.horizons == cohort.schema.outcome.follow_up.horizons == (365, 100)
    assert [predictor.name for predictor in cohort.schema.predictors] == ["marker", "noise"]
    assert (cohort.options.competing, cohort.options.censored) == (("2",), ("0",))
    again = load_cohort(path, cohort.options)
    assert (again.schema, again.findings) == (cohort.schema, cohort.findings)
    typed = read_cohort(path, **TIMED, drop="time")
    assert timed(typed, horizon=horizons).digest == timed(frame, horizon=horizons).digest
    assert cohort.digest == timed(frame, horizon=horizons).digest


def test_the_digest_follows_the_times_the_causes_and_the_horizon():
    frame = followed()
    swapped = frame.assign(status=frame.status.replace({0: 2, 2: 0}))
    cohorts = (
        timed(frame),
        timed(frame, horizon=300),
        timed(swapped),
        timed(frame.assign(time=frame.time + 1)),
    )
    assert len({cohort.digest for cohort in cohorts}) == 4


@pytest.mark.parametrize(
    ("codes", "options"),
    [
        ((0, 1, 1), {}),
        ((1, 2, 2), {"event": 2}),
        ((1, 0, 0), {"censored": 1}),
        ((0, 1, 2), {"competing": 2}),
        ((0, 2, 1), {"event": 2, "competing": 1}),
        (("Lost", "Relapse", "Death"), {"event": "relapse", "competing": "DEATH"}),
        ((None, "yes", "yes"), {"blank_is_no": True}),
    ],
)
def test_status_codes_that_can_mean_one_thing(codes, options):
    frame = followed()
    expected = frame.status if len(set(codes)) == 3 else frame.status.clip(upper=1)
    frame["status"] = [codes[cause] for cause in frame.status]
    cohort = timed(frame, **{"event": None, "competing": ()} | options)
    assert cohort.target.cause.tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("name", "codes", "options", "asked"),
    [
        ("status", (1, 2, 2), {}, "event"),
        ("status", (0, 1, 2), {}, "event"),
        ("status", (0, 2, 1), {"competing": 1}, "event"),
        ("CNSR", (1, 0, 0), {}, "event"),
        ("status", (0, 2, 1), {"event": 2}, "competing"),
        ("status", (0, 2, 1), {"event": 2, "censored": 0}, "competing"),
        ("status", ("death", "relapse", "relapse"), {"event": "relapse"}, "competing"),
        ("status", (0, 1, 2), {"event": 1, "competing": 3}, "competing"),
        ("status", (0, 1, 1), {"event": 1, "censored": 1}, "censored"),
        ("status", (None, 1, 1), {}, "blank_is_no"),
    ],
)
def test_ambiguous_status_codes_are_refused_with_the_option(name, codes, options, asked):
    frame = followed()
    frame[name] = [codes[cause] for cause in frame.pop("status")]
    options = {"outcome": name, "event": None, "competing": ()} | options
    assert asked in offered(refusal(timed, frame, **options))


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda f: f.time.mask(f.index == 3, -1), "negative in 1 row, first in row 4"),
        (lambda f: f.time.astype(str).mask(f.index == 3, "lost"), "not a number in 1 row"),
        (lambda f: f.time.mask(f.status == 0), "all of them were censored"),
        (lambda f: pd.Timestamp("2020-01-01") + pd.to_timedelta(f.time, "D"), "holds dates"),
        (lambda f: f.time * 0, "0 in every row"),
        (lambda f: f.time + 43_000, "If that is no duration, give `start`"),
    ],
)
def test_times_that_are_not_durations_are_refused(change, said):
    assert said in refusal(timed, followed().assign(time=change))


def test_a_missing_time_is_excluded_and_a_zero_kept_until_its_repair_is_applied():
    frame = followed()
    frame.loc[:2, "time"] = [np.nan, 0, 0]
    cohort, found = timed(frame), concerns(frame)
    assert (len(cohort.target), cohort.excluded.no_outcome) == (599, 1)
    assert set(found) == {"missing-outcome", "zero-time"}
    assert timed(frame, **offered(found["zero-time"].repair)).target.time.min() > 0


@pytest.mark.parametrize(
    ("horizon", "said"),
    [((), "needs a horizon"), ([365, 9_000], "nobody reached"), (0.5, "nobody had the event")],
)
def test_an_unusable_horizon_is_answered_with_the_follow_up_that_there_is(horizon, said):
    frame = followed()
    message = refusal(timed, frame, horizon=horizon, time_unit="Day")
    assert said in message
    assert f"the longest to {frame.time.max():,.0f} days" in message


def test_the_options_of_a_time_to_event_need_the_time():
    assert set(offered(refusal(timed, followed(), time=None))) == {"horizon", "competing", "time"}
    assert "cannot make subgroups" in refusal(timed, followed(), subgroup="time")
    assert "only condition" in refusal(timed, followed(), stratum={"time": "<500"})


def test_follow_up_cut_at_the_horizon_is_ordinary():
    frame = followed()
    cut = frame.assign(status=frame.status * (frame.time <= 365), time=frame.time.clip(upper=365))
    assert concerns(frame) == concerns(cut) == {}


def test_follow_up_cut_a_rounding_short_of_the_horizon_is_given_one_that_works():
    frame = followed()
    years = frame.time.clip(upper=365) / 365.25
    cut = frame.assign(status=frame.status * (frame.time <= 365), time=years)
    assert "as 0.9993." in refusal(timed, cut, horizon=1)
    assert concerns(cut, horizon=0.9993) == {}


def test_times_that_are_dates_in_disguise_or_codes_are_a_concern():
    frame = followed()
    assert set(concerns(frame.assign(time=frame.time + 43_000), horizon=43_365)) == {"time-origin"}
    assert "time-origin" in concerns(frame.assign(time=2001 + frame.time // 365), horizon=2003)
    assert "time-origin" not in concerns(frame.assign(time=1 + frame.time // 365), horizon=2)
    coded = frame.assign(time=frame.time.mask(frame.index % 20 == 0, 99_999))
    assert offered(concerns(coded)["time-codes"].repair) == {
        "missing": {"time": ["99999"]},
        "confirm": ["time-codes=time"],
    }


def test_censoring_and_a_competing_event_taken_for_each_other_are_a_concern():
    frame = followed()
    one_is_censored = frame.assign(status=1 + (frame.status == 1))
    assert "censored" in offered(
        concerns(one_is_censored, event=2, competing=1)["status-codes"].repair
    )
    named = frame.assign(status=frame.status.map({0: "lost", 1: "relapse", 2: "died"}))
    found = concerns(named, event="relapse", competing=(), censored=["lost", "died"])
    assert offered(found["status-codes"].repair)["competing"] == ["died"]


def test_a_horizon_that_few_reach_or_in_another_unit_is_a_concern():
    frame = followed()
    assert (
        "such as" in concerns(frame, horizon=frame.time.nlargest(4).min())["horizon-reach"].repair
    )
    assert "horizon-unit" in concerns(frame, horizon=5)
    assert "horizon-unit" in concerns(frame, time_unit="years")
    assert "horizon-unit" not in concerns(frame, horizon=90)


def test_a_site_that_does_not_reach_the_horizon_is_named():
    frame = followed().assign(centre=["old", "old", "new"] * 200)
    short = (frame.centre == "new") & (frame.time > 200)
    frame.loc[short, ["time", "status"]] = [200, 0]
    message = concerns(frame, site="centre")["horizon-reach"].message
    assert "'new' (reached by 0 rows)" in message
    assert "old" not in message


def validating(frame, schema=None, **options):
    schema = schema or timed(followed(), horizon=[365, 500], time_unit="days").schema
    return load_validation_cohort(frame, schema, CohortOptions(**options))


def test_validation_takes_the_models_time_codes_and_horizons_unless_given_others():
    frame = followed()
    cohort = validating(frame)
    assert (cohort.target.horizons, cohort.target.cause.tolist()) == (
        (365, 500),
        list(frame.status),
    )
    other = frame.assign(status=frame.status.replace({1: 2, 2: 1})).rename(columns={"time": "fu"})
    cohort = validating(other, time="fu", event=2, competing=1, horizon=400)
    assert (cohort.target.horizons, cohort.target.cause.tolist()) == ((400,), list(frame.status))
    as_censored = validating(frame.assign(status=frame.status % 2))
    assert finding(as_censored.findings, "no-competing-event").status == "concern"


def test_validation_refuses_what_does_not_match_the_model():
    frame = followed()
    assert "beyond 500 days" in refusal(validating, frame, horizon=501)
    assert "time" in offered(refusal(validating, frame.drop(columns="time")))
    in_months = frame.rename(columns={"time": "os_months"})
    assert "is in months" in refusal(validating, in_months, time="os_months")
    one_is_censored = frame.assign(status=1 + (frame.status == 1))
    assert "event" in offered(refusal(validating, one_is_censored))
    binary = load(frame.assign(status=frame.status % 2), "status", drop="time").schema
    assert "yes-or-no" in refusal(validating, frame, binary, time="time", horizon=365)


def test_given_risks_have_one_horizon():
    frame = followed().assign(risk=0.3)
    assert load_risks(frame, CohortOptions(**TIMED), ["risk"]).target.horizons == (365,)
    two = CohortOptions(**TIMED | {"horizon": [100, 365]})
    assert "one `horizon`" in refusal(load_risks, frame, two, ["risk"])


@pytest.mark.parametrize("name", ["time", "obs_days"])
@pytest.mark.parametrize("dropped", [False, True])
@pytest.mark.parametrize("blanked", [False, True])
def test_a_binary_study_of_censored_data_points_to_the_time(name, dropped, blanked):
    frame = followed().query("status < 2").rename(columns={"time": name})
    frame["status"] = (frame.status * (frame[name] <= 365)).mask(
        blanked & (frame.status == 0) & (frame[name] < 365)
    )
    cohort = load(frame, "status", drop=[name] * dropped)
    for each in (cohort, validating(frame, cohort.schema)):
        assert offered(finding(each.findings, "censored").repair)["time"] == name
    worded = load(frame.assign(status=frame.status.astype(object).fillna("NA")), "status")
    for each, has_blanks in ((cohort, blanked), (worded, False)):
        assert ("blank_is_no" in offered(finding(each.findings, "censored").repair)) == has_blanks


def test_an_outcome_that_is_known_for_everyone_does_not_look_censored():
    frame = followed(leaving=lambda frame: -20).query("status < 2")
    cohort = load(frame.assign(status=(frame.time <= 365) * 1), "status", drop="time")
    assert "censored" not in {each.code for each in cohort.findings}


def test_a_third_value_is_offered_as_missing_only_when_it_says_unknown():
    frame = followed()
    asked = offered(refusal(load, frame, "status"))
    assert "missing" not in asked
    assert {"time", "competing"} <= set(asked)
    coded = frame.assign(status=frame.status.replace({2: 99}))
    assert offered(refusal(load, coded, "status"))["missing"] == {"status": ["99"]}


def test_copies_of_the_time_and_of_the_status_are_named():
    frame = followed()
    frame = frame.assign(
        a=frame.time / 365.25, b=frame.status == 1, c=frame.noise.where(frame.status == 2)
    )
    assert concerns(frame, horizon=100)["restated-outcome"].columns == ("a", "b", "c")


def test_a_leak_shows_although_the_censored_would_have_had_the_event():
    frame = followed()
    lost = (frame.status == 0) & (frame.time < 365)
    frame["fated"] = lost | ((frame.status == 1) & (frame.time <= 365))
    assert concerns(frame)["leak"].columns == ("fated",)


def test_a_year_of_entry_too_late_to_reach_the_horizon_is_no_leak():
    frame = followed().assign(year=["early", "early", "late"] * 200)
    frame["status"] %= 2
    frame.loc[(frame.year == "late") & (frame.time > 200), ["time", "status"]] = [200, 0]
    frame["in_hospital"] = (frame.status == 1) & (frame.time < 50)
    assert concerns(frame, competing=())["separation"].columns == ("in_hospital",)


def test_the_sample_size_counts_the_events_by_the_last_horizon():
    frame = followed()
    events, time = sum((frame.status == 1) & (frame.time <= 500)), frame.time.clip(upper=500)
    needed = follow_up_size(2, events / time.sum(), time.mean(), 500).patients
    message = finding(check_cohort(timed(frame, horizon=[100, 500])), "few-events").message
    assert f"ask for {needed} patients" in message
    assert f"has 600 ({events})" in message


def test_the_public_cohorts_have_their_counts_and_no_false_concern(shared):
    ordinary = {"few-events", "integer-codes", "mostly-missing"}
    for entry in json.loads((shared / "survival/cohorts.json").read_text()):
        keys = ("time", "event", "competing", "horizon", "id", "site", "drop")
        cohort = load(
            shared / "survival" / entry["file"],
            entry["status"],
            **{key: entry[key] for key in keys},
        )
        target = cohort.target
        assert target.event.sum() == entry["events_by_horizon"]
        assert np.sum(target.strata < 0) == entry["censored_before_horizon"]
        found = {f.code for f in check_cohort(cohort) if f.status == "concern"} - ordinary
        # By chance, 50.4% of colon's patients had a recurrence.
        # In mgus2, the last years' recruits could not reach the horizon.
        expected = {"whas500": {"horizon-reach"}, "mgus2": {"no-chance"}}
        expected |= {trial: {"maybe-treatment"} for trial in ("colon", "pbc", "veteran")}
        expected["colon"] |= {"sampled-cohort"}
        assert found == expected.get(entry["name"], set())
