"""Another hospital's file: its mapping, the proposal, and the stops for a misread one."""

import tomllib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from posterisk import PosteriskError, run_study, validate
from posterisk.api.dry_run import check_validation
from posterisk.api.matching import match_columns
from posterisk.cli.main import main
from posterisk.core.options.validation import validated
from posterisk.core.shell import quote
from posterisk.scoring.matching.reading import file_for
from posterisk.study.planning.plan import Plan
from posterisk.study.planning.plan_file import plan_text, read_plan
from posterisk.study.planning.preparation import prepare

QUICK = {"folds": 2, "jobs": 0, "resamples": 100, "threshold": 0.2}
TIMED = {"outcome": "status", "event": 1, "competing": 2, "time": "time", "horizon": 730}


def patients(rows, seed, ages=(40, 80), hazard_ratio=1.0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": rng.integers(*ages, rows),
            "sex": rng.choice(["Female", "Male"], rows),
            "chol": rng.normal(230, 35, rows).round(),
            "smoker": rng.integers(0, 2, rows),
            "marker": rng.normal(50, 5, rows).round(1),
        }
    )
    score = 0.05 * (table.age - 60) + 0.015 * (table.chol - 230) + 0.6 * (table.sex == "Male")
    score += 0.15 * (table.marker - 50)
    ends = [rng.uniform(300, 2500, rows), rng.exponential(2200 / hazard_ratio / np.exp(score))]
    ends.append(rng.exponential(6000, rows))
    table["died"] = (rng.random(rows) < expit(score - 1 + np.log(hazard_ratio))).astype(int)
    table["status"], table["time"] = np.argmin(ends, axis=0), np.ceil(np.min(ends, axis=0))
    # Unmeasured in the well, so that a blank is informative.
    table.loc[(table.died == 0) & (rng.random(rows) < 0.3), "marker"] = np.nan
    return table


OWN, OSLO = patients(900, 0), patients(500, 1)
THEIRS = OSLO.rename(columns={"age": "Age (years)", "died": "dead"}).assign(
    gender=OSLO.sex.str[0], cholesterol=OSLO.chol / 38.67
)[["Age (years)", "gender", "cholesterol", "smoker", "marker", "dead"]]
MAPPING = (
    "name,from,levels\nage,Age (years),\nsex,gender,M = Male | F = Female\n"
    "chol,cholesterol * 38.67,\ndied,dead,\n"
)


@pytest.fixture(scope="module")
def model():
    return run_study(OWN, "died", drop=["status", "time"], models="logistic", **QUICK).model


@pytest.fixture(scope="module")
def timed():
    return run_study(OWN, **TIMED, time_unit="days", drop="died", models="cox", **QUICK).model


def read(model, table, **options):
    model = model.with_blanks(options.get("blanks"))
    return file_for(model, table, validated(Plan, options)).cohort()


def stop(model, table, **options):
    with pytest.raises(PosteriskError) as caught:
        read(model, table, **options)
    return caught.value


def proposed(error, tmp_path, edit=lambda text: text):
    """The proposal, as a user leaves it who accepts every row."""
    (tmp_path / "marked.csv").write_text(edit(error.proposal), "utf-8")
    rows = pd.read_csv(tmp_path / "marked.csv", dtype=str).assign(check="")
    rows.to_csv(tmp_path / "mapping.csv", index=False)
    return tmp_path / "mapping.csv"


def written(tmp_path, text):
    (tmp_path / "mapping.csv").write_text(text, "utf-8")
    return tmp_path / "mapping.csv"


def assert_same(cohort, clean):
    np.testing.assert_array_equal(cohort.values, clean.values)
    for name, column in clean.target.columns.items():
        np.testing.assert_array_equal(cohort.target.columns[name], column)


def command(*arguments):
    with pytest.raises(SystemExit) as caught:
        main(list(map(str, arguments)))
    return caught.value.code


def test_a_mapping_gives_the_clean_files_figures_and_is_recorded(model, tmp_path):
    mapping = written(tmp_path, MAPPING)
    clean = validate(model, OSLO, resamples=100).to_dict()
    mapped = validate(model, THEIRS, mapping=mapping, resamples=100).to_dict()
    assert mapped["models"] == clean["models"]
    rows = {each["name"]: each for each in mapped["mapping"]["columns"]}
    assert rows["chol"]["source"] == "cholesterol * 38.67"
    assert rows["sex"]["levels"] == {"M": "Male", "F": "Female"}
    scores = model.score(THEIRS.drop(columns="dead"), mapping=mapping)
    pd.testing.assert_frame_equal(scores, model.score(OSLO))


def test_the_command_proposes_a_mapping_that_works_once_its_marks_are_cleared(
    model, tmp_path, capsys
):
    model.save(file := tmp_path / "model.posterisk")
    THEIRS.to_csv(theirs := tmp_path / "oslo.csv", index=False)
    (tmp_path / "oslo-mapping.csv").write_text("my own work")
    for _ in range(2):
        assert command("validate", file, theirs, "--out", tmp_path / "run") == 2
    proposal = tmp_path / "oslo-mapping-2.csv"
    assert f"--mapping {quote(str(proposal))}" in capsys.readouterr().err
    assert (tmp_path / "oslo-mapping.csv").read_text() == "my own work"
    assert len(list(tmp_path.iterdir())) == 4
    assert command("score", file, theirs, "--mapping", proposal) == 2
    assert "still marked" in capsys.readouterr().err
    pd.read_csv(proposal).assign(check="").to_csv(proposal, index=False)
    assert_same(read(model, theirs, mapping=proposal), read(model, OSLO))
    assert command("score", file, theirs, "--mapping", proposal, "--out", proposal) == 2
    assert command("score", file, theirs, "--mapping", proposal, "--out", tmp_path / "s.csv") == 0
    np.testing.assert_allclose(pd.read_csv(tmp_path / "s.csv").risk, model.score(OSLO).risk)


@pytest.mark.parametrize(
    ("changes", "entry"),
    [
        ({"sex": OSLO.sex.str[0]}, "other-coding=sex"),
        ({"chol": OSLO.chol / 38.67}, "other-scale=chol"),
        ({"chol": (OSLO.chol / 38.67).astype(str) + " mmol/L"}, "unreadable=chol"),
        ({"chol": OSLO.chol.astype(str) + " mg/dL"}, "unreadable=chol"),
        ({"age": OSLO.age * 12}, "other-scale=age"),
        ({"smoker": OSLO.smoker.map({0: "f", 1: "t"})}, "unreadable=smoker"),
        ({"died": 1 - OSLO.died}, "exchanged-codes=died"),
    ],
)
def test_a_stop_is_repaired_by_its_proposal_or_passed_by_confirm(model, tmp_path, changes, entry):
    table = OSLO.assign(**changes)
    error = stop(model, table)
    assert error.confirmable == [entry]
    assert_same(read(model, table, mapping=proposed(error, tmp_path)), read(model, OSLO))
    table.to_csv(tmp_path / "file.csv", index=False)
    notes = check_validation(model, tmp_path / "file.csv", {"confirm": entry}).notes
    assert entry.partition("=")[0] in {each.code for each in notes if each.confirmed}


def test_no_factor_or_code_is_guessed_from_the_data(model, tmp_path):
    table = OSLO.assign(marker=OSLO.marker * 7, smoker=OSLO.smoker + 1)
    error = stop(model, table)
    assert sorted(error.confirmable) == ["other-coding=smoker", "other-scale=marker"]
    assert "\nmarker,marker,," in error.proposal
    assert "which is not a value" in str(stop(model, table, mapping=proposed(error, tmp_path)))

    def with_codes(text):
        return text.replace("1 = ?", "1 = 0").replace("2 = ?", "2 = 1")

    again = stop(model, table, mapping=proposed(error, tmp_path, with_codes))
    assert again.confirmable == ["other-scale=marker"]
    assert "1 = 0 | 2 = 1" in again.proposal or "2 = 1 | 1 = 0" in again.proposal


@pytest.mark.parametrize(
    "other",
    [
        patients(400, 2, ages=(18, 30)),
        patients(400, 3, ages=(85, 100)),
        patients(400, 4, hazard_ratio=4),
        patients(400, 5, hazard_ratio=1 / 4),
        patients(400, 6).query("sex == 'Male' and smoker == 1 and chol > 230"),
        patients(600, 7).assign(chol=lambda table: table.chol + 130),
    ],
)
def test_another_case_mix_is_not_stopped(model, timed, other):
    for each in (model, timed):
        assert len(read(each, other).values) == len(other)


def test_an_unknown_predictor_is_drawn_and_is_never_read_as_not_measured(model, tmp_path):
    assert model.not_measured == ["marker"]
    blank = OSLO.assign(marker=np.nan)
    mapping = proposed(stop(model, blank), tmp_path)
    scores = model.score(OSLO.drop(columns="marker"), mapping=mapping)
    pd.testing.assert_frame_equal(scores, model.score(blank, blanks="unknown"))
    result = validate(model, blank, mapping=mapping, resamples=100)
    np.testing.assert_allclose(result.predictions["logistic"], scores.risk)
    assert result.to_dict()["mapping"]["unrecorded"] == ["marker"]
    result.model.save(tmp_path / "updated.posterisk")
    unflagged = model.score(OSLO, mapping={"age": {"from": "unknown"}})
    assert not unflagged["flags"].str.contains("age").any()
    with pytest.raises(PosteriskError, match="no distribution"):
        replace(model, profile=replace(model.profile, joint=None)).score(OSLO, mapping=mapping)


YEARS = OSLO.assign(time=OSLO.time / 365.25)


@pytest.mark.parametrize("factor", [1 / 365.25, 1 / 30.4375])
def test_times_in_another_unit_stop_even_with_a_horizon_in_that_unit(timed, tmp_path, factor):
    table = OSLO.assign(time=OSLO.time * factor)
    assert stop(timed, table, horizon=730 * factor).confirmable == ["time-unit=time"]
    mapping = proposed(stop(timed, table), tmp_path)
    assert_same(read(timed, table, mapping=mapping), read(timed, OSLO))


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (YEARS, {"time_unit": "years"}),
        (YEARS, {"time_unit": "years", "horizon": 2}),
        (YEARS, {"time_unit": "years", "horizon": 730}),
        (YEARS.rename(columns={"time": "fu_years"}), {"time": "fu_years", "where": "fu_years>0"}),
        (YEARS, {"time_unit": "years", "mapping": {"time": "time * 365.25"}}),
        (YEARS, {"time_unit": "years", "time": "t", "derive": "t = coalesce(time, 0)"}),
    ],
)
def test_a_declared_unit_is_converted_once(timed, table, options):
    cohort = read(timed, table, **options)
    assert_same(cohort, read(timed, OSLO))
    assert (cohort.target.horizons, cohort.schema.outcome.time_unit) == ((730,), "days")


@pytest.mark.parametrize(
    "codes", [{1: 2, 2: 1}, {0: 1, 1: 0}, {0: "alive", 1: "relapse", 2: "died"}]
)
def test_other_status_codes_stop_and_are_mapped(timed, tmp_path, codes):
    table = OSLO.replace({"status": codes})

    def filled(text):
        for code, word in codes.items():
            text = text.replace(f"{word} = ?", f"{word} = {code}")
        return text

    mapping = proposed(stop(timed, table), tmp_path, filled)
    assert_same(read(timed, table, mapping=mapping), read(timed, OSLO))


def test_a_dictionarys_level_names_are_simply_used(model, tmp_path):
    words = "name,levels\nsmoker,0 = Never | 1 = Ever\nsex,1 = Male | 2 = Female\n"
    table = OSLO.replace({"smoker": {0: "Never", 1: "Ever"}, "sex": {"Male": 1, "Female": 2}})
    cohort = read(model, table, dictionary=(dictionary := written(tmp_path, words)))
    assert_same(cohort, read(model, OSLO))
    assert {each.origin for each in cohort.mapping.columns} == {"dictionary"}
    pd.testing.assert_frame_equal(model.score(table, dictionary=dictionary), model.score(OSLO))


def test_a_declared_unit_stops_and_its_words_stay_out_of_the_updated_model(model, tmp_path):
    (ours := tmp_path / "ours.csv").write_text("name,unit\nmarker,mg/L\n")
    (theirs := tmp_path / "theirs.csv").write_text("name,unit,high\nmarker,mg/dL,9\n")
    with_unit = validate(model, OSLO, dictionary=ours, resamples=100).model
    table = OSLO.assign(marker=OSLO.marker / 10)
    mapping = proposed(stop(with_unit, table, dictionary=theirs), tmp_path)
    updated = validate(with_unit, table, dictionary=theirs, mapping=mapping, resamples=100).model
    assert updated.schema.columns == with_unit.schema.columns


def test_codes_for_missing_and_odd_cells_are_not_lost_in_arithmetic(model, tmp_path):
    table = THEIRS.astype({"cholesterol": object})
    table.loc[:1, "cholesterol"] = [99, "clotted"]
    cohort = read(model, table, mapping=written(tmp_path, MAPPING), missing={"cholesterol": 99})
    assert np.isnan(cohort.values[:, 2]).nonzero()[0].tolist() == [0, 1]
    assert list(cohort.flags) == [1]


def test_rare_labels_reach_neither_the_proposal_nor_the_results(model):
    table = OSLO.assign(sex=["see Mrs Hansen's notes", *OSLO.sex.str[0][1:]])
    error = stop(model, table)
    assert "Hansen" not in error.proposal + str(error)
    levels = {"M": "Male", "F": "Female", table.sex[0]: "Female"}
    (used,) = read(model, table, mapping={"sex": {"levels": levels}}).mapping.columns
    assert (used.levels.keys(), used.has_rare_levels) == ({"M", "F"}, True)


def test_score_flags_rows_and_stops_only_for_a_whole_column(model):
    initials = OSLO.assign(sex=OSLO.sex.str[0])
    with pytest.raises(PosteriskError, match=r"(?s)500 of 500 filled cells.*M = Male"):
        model.score(initials)
    assert model.score(initials[:2])["flags"].str.contains("unseen category").all()
    with pytest.warns(UserWarning, match="'sex'|flagged"):
        assert len(model.score(initials, confirm="other-coding=sex")) == 500
    by_test = {"sex": {"from": "if(sex = 'M', 'Male', 'Female')"}}
    women = initials.query("sex == 'F'")[:3]
    assert model.score(women, mapping=by_test).equals(model.score(OSLO.loc[women.index]))


@pytest.mark.parametrize(
    ("rows", "why"),
    [
        ("chl,chol,", "does not read.*Did you mean 'chol'"),
        ("chol,cholestrol * 2,", "no column 'cholestrol'"),
        ("chol,chol *,", "has a mistake"),
        ("chol,chol,\nCHOL,chol,", "two rows"),
        ("died,unknown,", "only a predictor"),
        ("sex,,M = Man", "one of 'Female' and 'Male'"),
        ("sex,,M = Male; F = Female", "bars between pairs"),
        ("sex,,M = Male | M = Female", "twice"),
    ],
)
def test_a_mistake_in_a_mapping_is_named(model, tmp_path, rows, why):
    with pytest.raises(PosteriskError, match=why):
        read(model, OSLO, mapping=written(tmp_path, f"name,from,levels\n{rows}\n"))


def test_a_header_that_misleads_about_the_unit_is_stopped_and_can_be_overruled(timed):
    table = OSLO.rename(columns={"time": "months"})
    assert "after converting them" in str(stop(timed, table, time="months"))
    assert_same(read(timed, table, time="months", time_unit="days"), read(timed, OSLO))


def test_a_column_of_zeros_is_proposed_as_unknown(model):
    assert "\nchol,unknown," in stop(model, OSLO.assign(chol=0)).proposal


def test_a_derived_predictors_sources_are_mapped_and_its_scale_is_checked():
    options = {"derive": "ratio = chol / age", "predictor": ["ratio", "sex"], "models": "logistic"}
    derived = run_study(OWN, "died", **options, **QUICK).model
    table = OSLO.assign(chol=OSLO.chol / 38.67)
    assert stop(derived, table).confirmable == ["other-scale=ratio"]
    assert_same(read(derived, table, mapping={"chol": "chol * 38.67"}), read(derived, OSLO))
    assert read(derived, OSLO, mapping={"chol": "unknown"}).mapping.unrecorded == ("ratio",)
    assert "Map those columns" in str(stop(derived, OSLO, mapping={"ratio": "age"}))

    ready_made = OSLO.assign(ratio=OSLO.chol / OSLO.age).drop(columns="chol")
    proposal = stop(derived, ready_made).proposal
    assert "fit the model again" in proposal
    assert "unknown" not in proposal
    assert "would be lost" in str(stop(derived, ready_made, mapping={"chol": "unknown"}))
    outside = {"external": {"oslo": OSLO}, "mapping": {"chol": "unknown"}}
    (there,) = run_study(OWN, "died", **options, **QUICK, **outside).study.results.external.values()
    assert there.mapping.unrecorded == ("ratio",)


def test_a_derived_outcome_and_time_follow_their_mapped_sources():
    derive = {"ended": "status = 1", "days": "time + 1"}
    options = {"time": "days", "horizon": 730, "predictor": ["age", "chol"], "models": "cox"}
    derived = run_study(OWN, "ended", derive=derive, **options, **QUICK).model
    theirs = OSLO.assign(state=OSLO.status, span=OSLO.time / 8).drop(columns=["status", "time"])
    mapping = {"status": "state", "time": "span * 8"}
    assert_same(read(derived, theirs, mapping=mapping), read(derived, OSLO))
    assert "lacks columns" in str(stop(derived, theirs, mapping={"status": "state"}))


def test_options_that_would_undo_a_mapping_are_refused(timed):
    swap = {"status": {"levels": {1: 2, 2: 1}}}
    assert "already turns" in str(stop(timed, OSLO, mapping=swap, event=2, competing=1))
    assert "only one" in str(stop(timed, OSLO, mapping=swap, outcome="died"))
    renamed = {"mapping": {"time": {"from": "age"}}, "time_unit": "years"}
    assert "write age * 365.25" in str(stop(timed, OSLO, **renamed))


def test_an_external_cohort_is_stopped_or_mapped_and_the_plan_repeats_it(tmp_path):
    OWN.drop(columns=["status", "time"]).to_csv(own := tmp_path / "own.csv", index=False)
    THEIRS.drop(columns="marker").to_csv(oslo := tmp_path / "oslo.csv", index=False)
    options = {"external": oslo, "models": "logistic,spline", **QUICK}
    with pytest.raises(PosteriskError, match=r"oslo-mapping\.csv"):
        run_study(own, "died", progress=pytest.fail, **options)
    mapping = written(tmp_path, f"{MAPPING}marker,unknown,\n")
    result = run_study(own, "died", mappings={"oslo": mapping}, **options)
    there = result.to_dict()["external"]["oslo"]
    assert there["mapping"]["unrecorded"] == ["marker"]
    # Read as "not measured", a blank would halve the risks of either model.
    assert all(0.8 < each["oe_ratio"]["estimate"] < 1.5 for each in there["models"].values())
    mapping.unlink()
    (tmp_path / "plan.toml").write_text(text := plan_text(result.study.plan, tmp_path))
    assert tomllib.loads(text)["mappings"]["oslo"]["chol"] == {"from": "cholesterol * 38.67"}
    again = prepare(read_plan(tmp_path / "plan.toml", {}), settings=dict)
    assert again.others["oslo"].cohort.digest == there["data_hash"]


@pytest.mark.parametrize(
    ("other", "code"),
    [(YEARS, "time-unit"), (OSLO.replace({"status": {1: 2, 2: 1}}), "exchanged-codes")],
)
def test_an_external_cohorts_outcome_is_checked_without_a_model(other, code):
    plan = validated(Plan, TIMED | {"drop": "died"})
    assert prepare(plan, OWN, {"oslo": OSLO}, dict).others
    with pytest.raises(PosteriskError) as caught:
        prepare(plan, OWN, {"oslo": other}, dict)
    assert caught.value.confirmable[0].startswith(code)


def test_the_columns_are_set_side_by_side_for_a_screen(model, tmp_path):
    THEIRS.drop(columns="marker").to_csv(file := tmp_path / "oslo.csv", index=False)
    matches = match_columns(model, file, {}, with_outcome=True).matches
    found = {each.column.name: each for each in matches}
    chol, sex = found["chol"], found["sex"]
    assert (chol.row.source, sex.source, sex.values.keys()) == (
        "cholesterol * 38.67", "gender", {"M", "F"},
    )  # fmt: skip
    assert chol.here.spread.mean == pytest.approx(OSLO.chol.mean(), abs=0.2)
    assert chol.development.spread.mean == pytest.approx(OWN.chol.mean(), abs=0.2)
    assert (found["smoker"].check, found["marker"].here, found["died"].role) == (
        None,
        None,
        "outcome",
    )
    assert list(tmp_path.iterdir()) == [file]


def test_a_column_of_words_is_not_proposed_for_a_measurement_of_a_like_name(model, tmp_path):
    theirs = OSLO.drop(columns="chol").assign(cholera=np.resize(["never", "once"], len(OSLO)))
    assert "cholera" not in proposed(stop(model, theirs), tmp_path).read_text()


@pytest.mark.parametrize("where", ["ward!=c", ["ward=a", "ward=b"]])
def test_a_level_that_eligibility_left_out_can_be_mapped(where):
    table = OWN.assign(ward=np.array(["a", "b", "c"])[OWN.index % 3])
    options = {"where": where, "predictor": ["age", "ward"], "models": "logistic"}
    chosen = run_study(table, "died", **options, **QUICK).model
    codes, levels = OSLO.index % 3, {0: "a", 1: "b", 2: "c"}
    mapped = read(chosen, OSLO.assign(ward=codes), mapping={"ward": {"levels": levels}})
    assert_same(mapped, read(chosen, OSLO.assign(ward=codes.map(levels))))
    assert len(mapped.values) == (codes != 2).sum()
    mistyped = {"ward": {"levels": levels | {1: "bb"}}}
    assert "not a value of 'ward'" in str(stop(chosen, OSLO.assign(ward=codes), mapping=mistyped))
