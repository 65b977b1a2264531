"""A published equation is validated, compared with and updated, against known truths."""

import json
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from posterisk import PosteriskError, evaluate, load, run_study, validate
from posterisk.evidence.validation.update import compared
from posterisk.models.registry import MODELS
from posterisk.report.contents import sections_of
from posterisk.report.manuscript.outline import manuscript_of
from tests.report.reading import tables_of

_TOTAL = "0.039*age + 0.871*log(bili) - 2.53*log(albumin) + 2.38*log(protime) + 0.859*edema - 5.07"
MAYO = f"""log_hazard_ratio = "{_TOTAL}"
time_unit = "days"
baseline_survival = {{ 365 = 0.970, 1096 = 0.883, 1826 = 0.774 }}
"""
PBC = {"outcome": "status", "event": 2, "competing": 1, "time": "time", "horizon": 1826}
PAPER = 'title = "Paper"\nlog_odds = "-1.2 + 0.8*a + 0.8*b"\n'
TIMED = 'log_hazard_ratio = "0.8*a + 0.8*b"\nbaseline_survival = { 1 = 0.8 }\ntime_unit = "years"\n'
FOLLOWED = {"outcome": "status", "time": "years", "horizon": 1}
QUICK = {"resamples": 100, "jobs": 0}
STUDY = QUICK | {"models": "logistic", "folds": 2}


@pytest.fixture(autouse=True)
def scratch_is_a_spline(monkeypatch):
    """Which spares the network's compilation."""
    monkeypatch.setitem(MODELS, "bayes", replace(MODELS["bayes"], home=MODELS["spline"].home))


@pytest.fixture
def written(tmp_path):
    def written(text, name="paper.toml"):
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return written


def people(rows, seed=0, a=0.8, b=0.8, marker=0.0):
    """`risk` is the true risk of `died`, and `timed_risk` that of the event by one year."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 3)).round(3), columns=["a", "b", "marker"])
    total = table @ np.array([a, b, marker])
    risk, hazard = expit(total - 1.2), -np.log(0.8) * np.exp(total)
    event, censoring = rng.exponential(1 / hazard), rng.uniform(0.5, 4, rows)
    return table.assign(
        died=(rng.random(rows) < risk) * 1,
        status=(event < censoring) * 1,
        years=np.minimum(event, censoring),
        risk=risk,
        timed_risk=-np.expm1(-hazard),
    )


def file(table, *more):
    return table[["a", "b", *more]]


def codes(result):
    return {each.code: each for each in result.study.results.findings}


def test_the_mayo_equation_has_rs_figures_on_the_complete_rows(shared, written):
    result = validate(written(MAYO), shared / "survival/pbc.csv", **PBC, censoring="marginal")
    (complete,) = result.to_dict()["complete_rows"]
    figures = [complete["models"]["paper"][name]["estimate"] for name in ("auc", "brier")]
    assert (complete["rows"], result.to_dict()["cohort"]["rows"]) == (416, 418)
    assert [*figures, complete["mean_risk"]["paper"]] == pytest.approx(
        [0.902601, 0.110291, 0.298103], abs=1e-5
    )
    assert "ignores-competing" in codes(result)
    # Its update knows this cohort's codes, and allows for the competing event.
    again = validate(result.model, shared / "survival/pbc.csv", censoring="marginal", **QUICK)
    assert again.to_dict()["models"]["paper/updated"]["oe_ratio"]["estimate"] == pytest.approx(
        1, abs=0.01
    )
    assert "ignores-competing" not in codes(again)


def test_imputation_never_sees_the_outcome(written):
    table = people(600)
    table["b"] = (0.8 * table.a + 0.6 * table.b).mask(table.index < 200)
    shuffled = table.assign(died=np.random.default_rng(1).permutation(table.died))
    first, second = (
        validate(written(PAPER), file(each, "died"), outcome="died", **QUICK)
        for each in (table, shuffled)
    )
    assert first.predictions.paper.equals(second.predictions.paper)
    # The imputed risks follow what `a` says of `b`, and not a fill that is the same for everyone.
    log_odds = np.log(first.predictions.paper / (1 - first.predictions.paper))[:200]
    assert np.polyfit(table.a[:200], log_odds, 1)[0] == pytest.approx(0.8 + 0.8 * 0.8, abs=0.15)
    assert codes(first)["imputed-for-equation"].status == "concern"
    assert tables_of(first.study.results)["complete-rows"][0]["Rows"] == "400"


def test_a_row_without_a_date_takes_a_similar_patients_total(written):
    table = people(300)
    born = pd.Timestamp("1960-01-01") - pd.to_timedelta((table.b * 3652.5).round(), "D")
    table = table.assign(born=born.astype(str).mask(table.index < 30), seen="2020-01-01")
    path = written(PAPER.replace("0.8*b", "0.08*(years(born, seen) - 60)"))
    options = {"outcome": "died", "update": "full", **QUICK}
    result = validate(path, table[["a", "born", "seen", "died"]], **options)
    assert np.allclose(result.predictions.paper[30:], table.risk[30:], atol=0.002)
    assert np.corrcoef(result.predictions.paper[:30], table.a[:30])[0, 1] > 0.8
    # A model from scratch could not read the dates, and would lose unfairly.
    assert "scratch" not in result.study.results.update.gains


def test_a_few_imputed_rows_stay_hidden(written):
    table = people(300).assign(b=lambda x: x.b.mask(x.index < 2))
    options = {"outcome": "died", "hide_small_counts": True, **QUICK}
    (complete,) = validate(written(PAPER), file(table, "died"), **options).to_dict()[
        "complete_rows"
    ]
    assert (complete["rows"], complete["events"], complete["mean_risk"]) == (None, None, {})


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (PAPER, {}, "does not name the outcome"),
        (PAPER.replace("-1.2", "2.5"), {"outcome": "died"}, "change of population"),
        (PAPER.replace("0.8", "-0.8"), {"outcome": "died"}, "mistyped equation"),
        (TIMED, FOLLOWED | {"horizon": 0.5}, "by 1 alone"),
        (PAPER, {"outcome": "died", "added": "marker"}, "only a full update"),
        (PAPER, {"outcome": "died", "added": "a", "update": "full"}, "has 'a' already"),
    ],
)
def test_a_validation_that_would_mislead_stops(written, text, options, message):
    columns = ["status", "years"] if "time" in options else ["died", "marker"]
    with pytest.raises(PosteriskError, match=message):
        validate(written(text), file(people(400), *columns), **options)


def test_an_equation_is_monitored(written):
    table = file(people(1200), "died")
    table["seen"] = pd.date_range("2020-01-01", periods=len(table)).astype(str)
    found = validate(written(PAPER), table, outcome="died", date="seen", **QUICK).study.results
    assert found.verdict["drift"].tone != "bad"
    assert len(tables_of(found)["by-period"]) == len(found.validation.monitoring.periods) > 2


def test_the_true_equation_is_not_beaten_here_or_elsewhere_and_the_plan_repeats(written, tmp_path):
    for seed, name in enumerate(("own", "other")):
        table = file(people(500, seed), "died")
        table.assign(b=table.b.mask(table.index < 30)).to_csv(tmp_path / f"{name}.csv", index=False)
    options = {"compare": str(written(PAPER)), "external": tmp_path / "other.csv", **STUDY}
    result = run_study(tmp_path / "own.csv", "died", **options, out=tmp_path / "run")
    assert np.allclose(result.predictions["given@paper"][30:], people(500).risk[30:])
    text = (tmp_path / "run/results.json").read_text("utf-8")
    results = json.loads(text)
    for evidence in (results, results["external"]["other"]):
        assert evidence["verdict"]["gain-over-given@paper"]["tone"] != "good"
        assert [each["rows"] for each in evidence["complete_rows"]] == [470]
    assert str(tmp_path) not in text + (tmp_path / "run/plan.toml").read_text("utf-8")
    again = run_study(tmp_path / "run/plan.toml", jobs=0)
    assert again.predictions.equals(result.predictions)


def test_a_rivals_horizon_is_converted_to_its_own_unit(written):
    table = people(400).assign(days=lambda x: x.years * 365.25)
    options = STUDY | {"models": "cox", "time": "days", "compare": str(written(TIMED))}
    result = run_study(
        file(table, "status", "days"), "status", horizon=365, time_unit="days", **options
    )
    assert np.allclose(result.predictions["given@paper"], table.timed_risk)
    with pytest.raises(PosteriskError, match="gives risks by 1 year alone"):
        run_study(file(table, "status", "days"), "status", horizon=200, time_unit="days", **options)


@pytest.mark.parametrize(("text", "options", "truth"), [
    (PAPER, {"outcome": "died"}, "risk"), (TIMED, FOLLOWED, "timed_risk"),
])  # fmt: skip
class TestFullUpdate:
    def updated(self, written, text, options, rows, **effects):
        columns = ["marker", options["outcome"], *["years"] * ("time" in options)]
        added = {"added": "marker"} if effects.get("marker") else {}
        table, fresh = people(rows, **effects), people(2000, seed=1, **effects)
        result = validate(
            written(text), file(table, *columns), update="full", **options, **added, **QUICK
        )
        return result, result.model.score(file(fresh, "marker")), fresh

    def test_it_keeps_what_is_right(self, written, text, options, truth):
        result, scores, fresh = self.updated(written, text, options, 200)
        # Three free coefficients from about 50 events would be out by 0.05 on average.
        assert np.corrcoef(scores.risk, fresh[truth])[0, 1] > 0.985
        assert fresh[truth].between(scores.low, scores.high).mean() > 0.92
        assert result.study.results.update.supported in ("none", "intercept", "both")

    def test_it_learns_what_is_wrong_and_what_is_new(self, written, text, options, truth):
        result, scores, fresh = self.updated(written, text, options, 1500, b=0, marker=0.9)
        assert (scores.risk - fresh[truth]).abs().mean() < 0.03
        assert fresh[truth].between(scores.low, scores.high).mean() > 0.92
        update = result.study.results.update
        assert update.supported == "full"
        assert (
            0
            < update.gains["revised"].low
            < update.gains["revised"].value
            < update.gains["full"].low
        )
        assert list(update.measures) == ["none", "intercept", "both", "revised", "full", "scratch"]


def test_a_saved_model_keeps_its_own_certainty_and_gains_a_predictor(tmp_path):
    model = run_study(file(people(3000, seed=2), "died"), "died", **STUDY).model
    table, fresh = people(300, marker=1), people(1000, seed=1, marker=1)
    table["ward"] = ["a note on someone", *["east", "west"] * 149, "east"]
    options = {"update": "full", "added": ["marker", "ward"], "out": tmp_path / "run", **QUICK}
    validate(model, file(table, "died", "marker", "ward"), **options)
    new = load(tmp_path / "run/updated.posterisk")
    fresh["ward"] = ["east", "west"] * 500
    assert (new.score(fresh).risk - fresh.risk).abs().mean() < 0.06
    assert "(other)" in new.schema.levels
    assert "someone" not in new.schema.model_dump_json() + (
        tmp_path / "run/results.json"
    ).read_text("utf-8")
    unknown, known = (new.score(fresh.head(4).assign(marker=x)) for x in (np.nan, 0.0))
    assert (unknown.high - unknown.low).mean() > 1.5 * (known.high - known.low).mean()


def test_a_case_control_sample_updates_it_for_the_population(written):
    everyone = people(20_000).assign(died=lambda x: x.died * (x.index % 3 == 0))
    sample = everyone[(everyone.died == 1) | (everyone.index % 10 == 1)].sample(
        1200, random_state=0
    )
    options = {"outcome": "died", "prevalence": everyone.died.mean(), "update": "full", **QUICK}
    model = validate(written(PAPER), file(sample, "died"), **options).model
    assert model.score(everyone.head(4000)).risk.mean() == pytest.approx(
        everyone.died.mean(), rel=0.1
    )


def test_an_added_leak_voids_the_update(written):
    table = people(400).assign(marker=lambda x: x.marker / 10 + x.died)
    options = {"outcome": "died", "update": "full", "added": "marker", **QUICK}
    result = validate(written(PAPER), file(table, "died", "marker"), **options)
    assert result.study.results.conclusion.grade == "suspect"
    assert "do not use a model that was updated" in codes(result)["updated-model"].repair
    assert result.model.about.conclusion.tone == "bad"


@pytest.mark.parametrize("kind", ["both", "full"])
def test_evaluate_updates_a_column_of_risks(kind):
    table, fresh = people(2000, marker=0.8), people(500, seed=1, marker=0.8)
    for each in (table, fresh):
        each["old"] = expit(2 * (each.a + each.b))
    added = {"added": "marker"} if kind == "full" else {}
    result = evaluate(
        table[["died", "old", "marker"]], "died", "old", update=kind, **added, **QUICK
    )
    results, risk = result.study.results, result.model.score(fresh[["old", "marker"]]).risk
    assert results.update.supported == kind
    assert risk.mean() == pytest.approx(fresh.risk.mean(), abs=0.025)
    assert ((risk - fresh.risk).abs().mean() < 0.03) == (kind == "full")
    title, *_ = manuscript_of(results, sections_of(results)).paper[0].pieces
    assert title.startswith("Evaluation and updating")


@pytest.mark.parametrize("is_timed", [False, True])
@pytest.mark.parametrize(("marker", "answer"), [(0, "Not clearly"), (0.8, "Yes")])
def test_a_win_cannot_come_from_reading_the_blanks(written, is_timed, marker, answer):
    """Without an effect of the marker the equation is the truth. Cases are seldom blank."""
    table, outcome = people(3000, marker=marker), "status" if is_timed else "died"
    chance = np.where(table[outcome] == 1, 0.15, 0.5)
    table["b"] = table["b"].mask(np.random.default_rng(1).random(3000) < chance)
    options = FOLLOWED | {"models": "cox"} if is_timed else {"outcome": "died"}
    table = file(table, "marker", outcome, *["years"] * is_timed)
    rival = str(written(TIMED if is_timed else PAPER))
    results = run_study(table, compare=rival, **STUDY | options).study.results
    (contrast,) = results.contrasts
    assert contrast.p < 0.001
    assert results.verdict[contrast.code].answer == answer


def test_an_update_does_not_pass_for_the_equation(written):
    first, second = (file(people(1000, seed, a=0.4), "died") for seed in (1, 2))
    updated = validate(written(PAPER), first, outcome="died", **QUICK).model
    assert updated.about.title == "Paper (updated)"
    results = validate(updated, second, **QUICK).study.results
    paper = repr(manuscript_of(results, sections_of(results)))
    assert ("“Paper (updated)” had an AUC" in paper, "“Paper”" in paper) == (True, False)
    assert "An earlier update of a published equation" in paper
    assert "Before its update" in tables_of(results)["published-equation"][0]


def test_no_update_is_advised_from_a_cohort_that_hides_the_competing_event():
    table = file(people(1200), "status", "years")
    competing = table.assign(status=table["status"].mask(table.index % 5 == 0, 2))
    options = FOLLOWED | {"event": 1, "competing": 2, "models": "cox"}
    model = run_study(competing, **STUDY | options).model
    result = validate(model, file(people(1200, seed=1), "status", "years"), **QUICK)
    assert "do not use a model that was updated on it" in codes(result)["updated-model"].repair
    assert result.model.about.conclusion.tone == "bad"


def with_blanks_for_survivors(table, column):
    chance = np.where(table["died"] == 1, 0.1, 0.4)
    return table.assign(
        **{column: table[column].mask(np.random.default_rng(1).random(len(table)) < chance)}
    )


@pytest.mark.parametrize(("marker", "answer"), [(0, "Not clearly"), (0.5, "Yes")])
def test_a_marker_gets_no_credit_for_who_was_tested(written, marker, answer):
    table = with_blanks_for_survivors(file(people(3000, marker=marker), "marker", "died"), "marker")
    results = run_study(table, "died", added="marker", **STUDY).study.results
    assert results.contrasts[0].p < 0.001
    assert results.verdict["added-value"].answer == answer

    options = {"outcome": "died", "update": "full", "added": "marker", **QUICK}
    result = validate(written(PAPER), table, **options)
    assert (result.study.results.update.supported == "full") is bool(marker)
    with warnings.catch_warnings(action="ignore"):
        (blank,) = result.model.score(pd.DataFrame({"a": [0], "b": 0, "marker": np.nan}))["risk"]
    assert blank == pytest.approx(expit(-1.2 + marker * people(3000)["marker"]).mean(), abs=0.03)


def test_a_score_is_not_beaten_by_a_few_blanks_among_its_surest_cases():
    table = file(people(4000, a=1.5, b=1.5), "risk", "died")
    table.loc[table.query("died == 1")["risk"].nlargest(39).index, "risk"] = np.nan
    results = run_study(table, "died", compare="risk", **STUDY).study.results
    (contrast,) = results.contrasts
    assert (contrast.p < 0.05, results.verdict[contrast.code].answer) == (True, "Not clearly")


@pytest.mark.parametrize("is_flipped", [False, True])
def test_a_score_that_runs_the_other_way_elsewhere_is_not_compared_there(is_flipped, tmp_path):
    own, other = (file(people(800, seed), "risk", "died") for seed in (1, 2))
    own["risk"] = 1 - own["risk"]
    other["risk"] = other["risk"] if is_flipped else 1 - other["risk"]
    other.to_csv(path := tmp_path / "other.csv", index=False)
    result = run_study(own, "died", compare="risk", external=path, **STUDY)
    assert bool(result.study.results.external["other"].contrasts) is not is_flipped
    assert ("not-compared" in codes(result)) is is_flipped


@pytest.mark.parametrize("supported", ["none", "both"])
def test_an_update_that_did_no_better_is_not_advised(written, monkeypatch, supported):
    monkeypatch.setattr(
        "posterisk.study.assessing.updating.compared", lambda each: (compared(each)[0], supported)
    )
    table = file(people(2000, a=0.3, b=0.3), "died")
    repair = codes(validate(written(PAPER), table, outcome="died", **QUICK))["calibration"].repair
    assert ("use the updated model" in repair) is (supported == "both")
