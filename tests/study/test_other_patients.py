"""A study's model in later patients and other files, and what it then remembers."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from posterisk import PosteriskError, load, run_study, validate
from posterisk.core.options.validation import validated
from posterisk.report.contents import sections_of
from posterisk.report.overview import overview_of
from posterisk.report.topics.table_one import table_one
from posterisk.scoring.describing.statements import how_validated
from posterisk.service.messages import ScoreRequest, answer
from posterisk.study.planning.plan import Plan
from posterisk.study.planning.plan_file import read_plan
from posterisk.study.planning.preparation import prepare

QUICK = {"models": "logistic", "folds": 2, "jobs": 1, "resamples": 100, "threshold": 0.2}


def patients(rows, seed, shift=0.0):
    rng = np.random.default_rng(seed)
    age, marker = rng.integers(20, 90, rows), rng.normal(size=rows).round(3)
    return pd.DataFrame(
        {
            "age": age,
            "marker": marker,
            "noise": rng.normal(size=rows).round(3),
            "sex": rng.choice(["F", "M"], rows, p=[0.9, 0.1]),
            "seen": pd.Timestamp("2018-01-01") + pd.to_timedelta(rng.integers(0, 1460, rows), "D"),
            "died": (rng.random(rows) < expit(shift - 5 + 0.06 * age + marker)).astype(int),
        }
    )


OWN, OSLO = patients(1600, 0), patients(700, 1, shift=1)
ELIGIBLE = "age >= 40 and sex == 'F'"
DEVELOPED_ON = OWN.query(f"{ELIGIBLE} and seen < '2021-01-01'")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("other")
    OWN.to_csv(folder / "own.csv", index=False)
    pd.concat([OSLO, DEVELOPED_ON[:60]]).to_csv(folder / "oslo.csv", index=False, sep=";")
    return folder


@pytest.fixture(scope="module")
def result(folder):
    chosen = {"where": ["age>=40", "sex=F"], "date": "seen", "split_at": 2021, "screen": 0.001}
    others = {"external": folder / "oslo.csv", "out": folder / "run", "hide_small_counts": True}
    return run_study(folder / "own.csv", "died", **chosen, **others, **QUICK)


def findings(result):
    return {finding.code: finding for finding in result.study.results.findings}


def test_the_saved_model_is_judged_in_each_other_cohort(result, folder):
    written = json.loads((folder / "run/results.json").read_text("utf-8"))
    assert written["cohort"]["rows"] == len(DEVELOPED_ON)
    for name, table in {"later": OWN.query("seen >= '2021-01-01'"), "oslo": OSLO}.items():
        table, there = table.query(ELIGIBLE), written["external"][name]
        risk, model = result.model.score(table).risk, there["models"]["logistic"]
        assert (there["cohort"]["rows"], there["cohort"]["events"]) == (
            len(table),
            table.died.sum(),
        )
        assert model["auc"]["estimate"] == pytest.approx(roc_auc_score(table.died, risk))
        assert model["oe_ratio"]["estimate"] == pytest.approx(table.died.sum() / risk.sum())
    assert written["external"]["oslo"]["excluded"]["in_development"] == 60
    assert written["plan"]["external"] == ["oslo.csv"]


def test_the_first_screen_and_the_model_say_how_it_did(result, folder):
    overview = overview_of(result.study.results)
    assert overview.kind == "Development, with internal, temporal and external validation"
    assert [(each.answer, link) for each, link in overview.answers[:2]] == [
        ("No clear fault", "other-patients"),
        ("No", "other-patients"),
    ]
    assert "External: oslo" in (folder / "run/tables/external-performance.csv").read_text("utf-8")
    assert "Tested in the cohort 'oslo'" in how_validated(load(folder / "run/model.posterisk"))


def test_the_written_plan_finds_its_files_after_a_move(result, folder, tmp_path):
    for name in ("own.csv", "oslo.csv", "run/plan.toml"):
        shutil.copy(folder / name, tmp_path)
    assert prepare(read_plan(tmp_path / "plan.toml", {})).contents == result.fingerprint
    narrower = read_plan(tmp_path / "plan.toml", {"where": ["age<70"]})
    assert narrower.where == {"age": (">=40", "<70"), "sex": ("F",)}


@pytest.mark.parametrize(
    ("external", "why"),
    [
        ({"x": OSLO.drop(columns="marker")}, "'x'.* lacks columns that the model needs: 'marker'"),
        ({"x": OSLO.assign(died=0)}, "only one value"),
        ({"x": OWN[::-1]}, "1,600 of 1,600 rows are in the development cohort too"),
        ([OSLO], "data frames by name"),
    ],
)
def test_a_bad_external_cohort_is_refused_before_any_fitting(external, why):
    with pytest.raises(PosteriskError, match=why):
        run_study(OWN, "died", external=external, progress=pytest.fail, **QUICK)


def test_weights_pass_to_a_file_that_has_them_and_a_prevalence_to_none():
    frames = {"with": OSLO.assign(w=OSLO.age), "without": OSLO}
    plan = validated(Plan, QUICK | {"outcome": "died", "weight": "w"})
    prepared = prepare(plan, OWN.assign(w=2 - OWN.died), frames)
    assert prepared.others["with"].cohort.target.sampling.weight.tolist() == OSLO.age.tolist()
    assert prepared.others["without"].cohort.target.sampling is None
    assert any("'without': It lacks 'w'" in each.message for each in prepared.checks)
    plan = validated(
        Plan, QUICK | {"outcome": "died", "prevalence": 0.05, "date": "seen", "split_at": 2021}
    )
    others = prepare(plan, OWN, {"oslo": OSLO}).others
    assert others["later"].cohort.target.sampling.prevalence == pytest.approx(0.05, abs=0.01)
    assert others["oslo"].cohort.target.sampling is None


def test_scores_flag_the_ineligible_in_a_file_and_in_the_service(result):
    table = pd.DataFrame({"age": [39, 40, 60], "marker": 0.0, "sex": ["F", "F", "M"]})
    with pytest.warns(UserWarning, match="age ≥ 40 and sex = F. Outside that, and flagged: 2 of 3"):
        scores = result.model.score(table)
    outside = "outside the model's eligibility"
    assert scores["flags"].tolist() == [
        f"age: {outside} (age ≥ 40)",
        "",
        f"sex: {outside} (sex = F)",
    ]
    assert scores.decision[[0, 2]].tolist() == ["refer", "refer"]
    served = answer(result.model, ScoreRequest(patients=table.to_dict("records")))
    assert [each["flags"] for each in served["patients"]] == scores["flags"].tolist()


def test_a_file_that_is_mostly_the_development_cohort_is_not_called_external(result):
    again, new = (validate(result.model, each, resamples=100) for each in (OWN, OSLO))
    assert again.to_dict()["cohort"]["rows"] == len(OWN.query(ELIGIBLE))
    assert "whom the model has seen" in overview_of(again.study.results).kind
    assert overview_of(new.study.results).kind == "External validation"
    assert "development-cohort" in findings(validate(new.model, OSLO[20:], resamples=100))


def test_a_wider_range_than_an_undeclared_one_is_set_beside_its_auc(result):
    model = replace(result.model, schema=result.model.schema.model_copy(update={"eligibility": ()}))
    wider = validate(model, OSLO, resamples=100)
    found, inside = findings(wider)["outside-range"], OSLO.age >= 40
    auc = roc_auc_score(OSLO.died[inside], wider.predictions.logistic[inside])
    assert f"and {auc:.3f} without" in found.message
    assert '">=40"' in found.repair


@pytest.fixture(scope="module")
def monitored(result):
    table = pd.concat([patients(6000, 2).query("seen < '2020-07-01'"), patients(6000, 3, 1)])
    table = table[(np.arange(len(table)) < len(table) - 6000) | (table.seen >= "2020-07-01")]
    table = table.query(f"{ELIGIBLE} and '2020-01-01' <= seen < '2021-01-01'").copy()
    month, table["w"] = table.seen.dt.month, np.where(table.age > 70, 3.0, 1.0)
    table["died"] = table.died.mask((month == 12) | ((month == 11) & (table.died == 0)))
    return table, validate(result.model, table, date="seen", weight="w", resamples=100)


def test_each_period_is_weighted_and_awaited_outcomes_count_for_case_mix_only(result, monitored):
    table, validation = monitored
    periods = validation.study.results.validation.monitoring.periods
    months = table.assign(risk=result.model.score(table).risk).groupby(table.seen.dt.month.values)
    assert [period.name for period in periods] == [f"2020-{month:02}" for month in range(1, 13)]
    for period, (month, rows) in zip(periods, months, strict=True):
        assert period.mean_risk == pytest.approx(np.average(rows.risk, weights=rows.w), abs=1e-4)
        assert period.pending == rows.died.isna().sum()
        if month < 11:
            ratio = rows.w @ rows.died / (rows.w @ rows.risk)
            assert period.outcomes["oe_ratio"].estimate == pytest.approx(ratio)
    assert [period.outcomes for period in periods[-2:]] == [None, None]
    assert {"awaited-outcome", "incomplete-outcomes"} <= findings(validation).keys()


def test_drift_is_dated_on_the_first_screen_and_drawn(monitored):
    results = monitored[1].study.results
    assert results.validation.monitoring.drift.began == "2020-07"
    assert "Drift began about 2020-07" in overview_of(results).answers[0][0].detail
    (section,) = (each for each in sections_of(results) if each.name == "monitoring")
    assert len(section.parts[1].draw().axes) == 5


@pytest.mark.parametrize(
    ("here", "there", "expected"),
    [
        ([2, 3], [1, 2, 3], {"1": "100 (33.3%)", "2": "100 (33.3%)", "3": "100 (33.3%)"}),
        ([0, 1], range(12), {"1": "25 (8.3%)", "(not seen in development)": "250 (83.3%)"}),
        (range(8), [2, 3], {"grade": "2.5 (2 to 3)"}),
    ],
)
def test_table_one_describes_a_number_alike_in_every_cohort(here, there, expected):
    own, other = (
        table[["age", "died"]].assign(grade=np.resize(grades, len(table)))
        for table, grades in ((OWN[:300], here), (OSLO[:300], there))
    )
    study = run_study(own, "died", external={"oslo": other}, **QUICK)
    validation = validate(study.model, other, resamples=100)
    for result, heading in ((study, "External"), (validation, ": all")):
        results = result.study.results
        rows = table_one(results).rows
        (column,) = (name for name in rows[0] if heading in name)
        shown = {row["Characteristic"].text: row[column] for row in rows}
        assert {name: shown[name].printed for name in expected} == expected
