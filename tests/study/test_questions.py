"""Named and derived predictors, added markers and existing scores, from a file to the answers."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss, roc_auc_score

from posterisk import PosteriskError, evaluate, run_study, validate
from posterisk.report.contents import sections_of
from posterisk.study.planning.plan import Plan
from posterisk.study.planning.preparation import prepare
from tests.simulated import QUICK_SETTINGS

QUICK = {"models": "logistic", "folds": 3, "jobs": 1, "resamples": 100, "threshold": 0.3}
CHOSEN = {"predictor": ["age", "noise"], "compare": ["points", "grade", "old_risk"]}


def patients(rows=900):
    rng = np.random.default_rng(0)
    age, marker = rng.normal(60, 10, rows).round(), rng.normal(size=rows).round(3)
    linear = -1 + 0.08 * (age - 60) + marker
    time = rng.exponential(np.exp(-linear))
    end = rng.uniform(0.5, 4, rows)
    return pd.DataFrame(
        {
            "age": age,
            "marker": marker,
            "noise": rng.normal(size=rows).round(3),
            "points": (150 - age + rng.normal(0, 5, rows)).round(),  # lower is worse
            "grade": pd.cut(age, [0, 55, 65, 200], labels=["low", "medium", "high"]).astype(str),
            "old_risk": expit(2 * linear + 3).round(6),  # the truth, badly calibrated
            "died": (rng.random(rows) < expit(linear)).astype(int),
            "years": np.minimum(time, end).round(4),
            "status": (time < end).astype(int),
        }
    )


TABLE = patients()


@pytest.fixture(scope="module")
def asked():
    return run_study(TABLE, "died", added="marker", **CHOSEN, **QUICK)


def findings(table=TABLE, **options):
    return {each.code: each for each in prepare(Plan(outcome="died", **options), table).checks}


def test_only_the_named_columns_are_predictors(asked):
    assert [each.name for each in asked.model.schema.columns] == ["age", "marker", "noise"]


def test_a_base_is_the_study_without_the_added_columns(asked):
    alone = run_study(TABLE, "died", predictor=CHOSEN["predictor"], **QUICK)
    assert asked.predictions["logistic@base"].tolist() == alone.predictions["logistic"].tolist()


def test_the_answers_follow_the_truth(asked):
    answers = {code: each.answer for code, each in asked.study.results.verdict.items()}
    assert answers["added-value"] == answers["gain-over-given@points"] == "Yes"
    assert answers["gain-over-given@old_risk"] != "Yes"
    idle = run_study(TABLE, "died", predictor=["age", "marker"], added="noise", **QUICK)
    assert idle.study.results.verdict["added-value"].answer != "Yes"
    assert {"added-value", "against-scores"} <= {
        getattr(part, "name", "")
        for each in sections_of(asked.study.results)
        for part in each.parts
    }


def test_differences_and_crossings_are_those_of_the_predictions(asked):
    rows, results = asked.predictions, asked.study.results
    y, own, base = rows["outcome"], rows["logistic"], rows["logistic@base"]
    (paired,) = (each for each in results.comparisons if each.reference == "logistic@base")
    for name, score in (("log_loss", log_loss), ("auc", roc_auc_score)):
        assert paired.differences[name].value == pytest.approx(score(y, own) - score(y, base))
    moved = results.contrasts[0].crossings
    assert moved.cases_up.count == ((own >= 0.3) & (base < 0.3) & (y == 1)).sum()
    assert moved.controls_down.count == ((own < 0.3) & (base >= 0.3) & (y == 0)).sum()


def test_a_score_is_recalibrated_and_keeps_its_order_in_each_fold(asked):
    rows = asked.predictions.assign(points=-TABLE["points"], old_risk=TABLE["old_risk"])
    rows["grade"] = TABLE["grade"].map({"low": 0, "medium": 1, "high": 2})
    for name, form in zip(CHOSEN["compare"], ("given", "given", "recalibrated"), strict=True):
        assert rows[f"{form}@{name}"].mean() == pytest.approx(rows["outcome"].mean(), abs=0.01)
        for _, fold in rows.sort_values(name).groupby("fold"):
            assert fold[f"{form}@{name}"].diff().min() > -1e-12
    truth = expit(-1 + 0.08 * (TABLE["age"] - 60) + TABLE["marker"])
    assert np.abs(rows["recalibrated@old_risk"] - truth).mean() < 0.03


def test_a_held_out_outcome_never_reaches_a_rival():
    options = {"design": "holdout", "test_rows": list(range(1, 301)), "added": "marker"}
    flipped = TABLE.assign(died=np.where(TABLE.index < 300, 1 - TABLE["died"], TABLE["died"]))
    first, second = (
        run_study(table, "died", **options, **CHOSEN, **QUICK).predictions.filter(like="@")
        for table in (TABLE, flipped)
    )
    assert first.shape == (300, 5)
    pd.testing.assert_frame_equal(first, second)


def test_with_a_time_to_event_and_a_plan_that_runs_again(tmp_path):
    TABLE.to_csv(tmp_path / "cohort.csv", index=False)
    options = QUICK | CHOSEN | {"models": "cox", "time": "years", "horizon": [1, 2]}
    done = run_study(
        tmp_path / "cohort.csv", "status", added="marker", out=tmp_path / "a", **options
    )
    assert done.study.results.verdict["added-value"].answer == "Yes"
    assert done.study.results.models["given@points"]["oe_ratio"].value == pytest.approx(1, abs=0.05)
    again = run_study(tmp_path / "a" / "plan.toml", jobs=1)
    pd.testing.assert_frame_equal(done.predictions, again.predictions)


def test_a_score_made_elsewhere_is_judged_by_its_order_alone(asked, tmp_path):
    expected = roc_auc_score(TABLE["died"], -TABLE["points"])
    for number, done in enumerate(
        [
            lambda **out: evaluate(TABLE, "died", "old_risk", compare="points", **out),
            lambda **out: evaluate(TABLE, "died", compare=["points", "grade"], **out),
            lambda **out: validate(asked.model, TABLE, compare="points", **out),
        ]
    ):
        result = done(resamples=100, out=tmp_path / str(number))
        results = result.study.results
        assert result.predictions["outcome"].tolist() == TABLE["died"].tolist()
        assert results.models["given@points"]["auc"].value == pytest.approx(expected)
        assert results.models["given@points"]["brier"].estimate is None
        assert "reversed-score" in {each.code for each in results.findings}


def test_a_score_given_as_a_risk_is_sent_to_the_right_option():
    with pytest.raises(PosteriskError, match="`compare`"):
        evaluate(TABLE, "died", "points")


def test_the_repair_for_a_score_with_blanks_works_and_sets_no_eligibility():
    table = TABLE.assign(points=TABLE["points"].mask(TABLE.index % 5 == 0))
    with pytest.raises(PosteriskError, match=r'unfair.*\{"points" = \[">=0"\]\}'):
        findings(table, compare="points")
    cohort = prepare(Plan(outcome="died", compare="points", where="points>=0"), table).cohort
    assert (len(cohort.target), cohort.schema.eligibility) == (720, ())


def test_dropping_a_named_predictor_works_as_advised():
    plan = Plan(
        outcome="died", predictor=["age", "noise"], added="marker", drop=["noise", "marker"]
    )
    prepared = prepare(plan, TABLE)
    assert [each.name for each in prepared.cohort.schema.predictors] == ["age"]
    assert prepared.plan.added == ()


def test_naming_predictors_does_not_hide_a_surveys_weight():
    table = TABLE.assign(WTMEC2YR=np.arange(len(TABLE)) * 100.0 + 5000)
    assert 'weight = "WTMEC2YR"' in findings(table, predictor="age")["survey-design"].repair


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"predictor": "aeg"}, "'age'"),
        ({"predictor": ["age", "died"]}, "another role"),
        ({"predictor": "points", "compare": "points"}, "what a marker adds"),
        ({"predictor": "age", "added": "age"}, "nothing to add to"),
        ({"compare": "died"}, "another role"),
    ],
)
def test_a_mistaken_choice_is_refused(options, said):
    with pytest.raises(PosteriskError, match=said):
        findings(**options)


MARKED = TABLE.assign(troponin=np.exp(TABLE.marker))[["age", "noise", "troponin", "died"]]


@pytest.mark.parametrize("named", [(), ("age", "noise", "made")])
def test_the_base_model_lacks_whatever_is_derived_from_the_added_marker(named):
    derive = "made = log(troponin)"
    result = run_study(MARKED, "died", added="troponin", derive=derive, predictor=named, **QUICK)
    without = run_study(MARKED.drop(columns="troponin"), "died", **QUICK)
    assert result.predictions["logistic@base"].to_numpy() == pytest.approx(
        without.predictions["logistic"], abs=0.01
    )
    assert result.to_dict()["verdict"]["added-value"]["answer"] == "Yes"


def test_a_useless_marker_gets_no_credit_for_the_column_that_it_is_combined_with():
    table = MARKED.assign(noise=100 + MARKED.noise)
    derive = ["share = age / noise", "ratio = sqrt(abs(share))"]
    result = run_study(table, "died", added="noise", derive=derive, **QUICK).to_dict()
    full, base = (result["models"][key]["auc"]["estimate"] for key in ("logistic", "logistic@base"))
    assert full == pytest.approx(base, abs=0.01)
    assert result["verdict"]["added-value"]["answer"] != "Yes"


def test_an_added_log_takes_its_column_out_of_every_formula_in_the_base():
    table = MARKED.assign(noise=100 + MARKED.noise)
    derive = {"logged": {"log": "troponin"}, "ratio": {"ratio": ["troponin", "noise"]}}
    result = run_study(table, "died", added="logged", derive=derive, **QUICK)
    without = run_study(table.drop(columns="troponin"), "died", **QUICK)
    assert result.predictions["logistic@base"].to_numpy() == pytest.approx(
        without.predictions["logistic"], abs=0.01
    )


def test_the_answer_on_an_added_ratio_says_that_the_base_lacks_both_its_columns():
    table, derive = MARKED.assign(noise=100 + MARKED.noise), {"ratio": {"ratio": ["age", "noise"]}}
    result = run_study(table, "died", added="ratio", derive=derive, **QUICK).to_dict()
    assert "has none of age and noise" in result["verdict"]["added-value"]["detail"]


@pytest.mark.parametrize(
    ("role", "said"), [("compare", "would hold its rival"), ("weight", "sampling design")]
)
def test_what_is_never_a_predictor_does_not_become_one_through_a_formula(role, said):
    with pytest.raises(PosteriskError, match=said):
        findings(MARKED, derive={"made": {"log": "troponin"}}, **{role: "troponin"})


def test_a_direction_holds_through_what_is_derived_from_its_column():
    options = {"added": "troponin", "decreasing": "troponin", **QUICK}  # against the data
    model = run_study(MARKED, "died", derive={"made": {"log": "troponin"}}, **options).model
    rising = pd.DataFrame({"age": 60, "noise": 0, "troponin": [0.3, 1, 3]})
    assert model.score(rising).risk.is_monotonic_decreasing
    with pytest.raises(PosteriskError, match="also move with it through 'made'"):
        run_study(MARKED, "died", derive={"made": {"ratio": ["age", "troponin"]}}, **options)


@pytest.mark.parametrize("outcome", [{"outcome": "died"}, {"outcome": "status", "time": "years"}])
def test_a_points_score_of_complete_numbers_is_saved_and_validated_on_later_patients(outcome):
    table = TABLE.assign(seen=np.where(TABLE.index % 3, "2019-05-01", "2021-05-01"))
    options = QUICK | outcome | {"predictor": ["age", "marker"], "date": "seen", "split_at": "2020"}
    options |= {"models": "bayes", "settings": {"bayes": QUICK_SETTINGS["bayes"]}, "folds": 2}
    timed = {"horizon": 1} if "time" in outcome else {}
    results = run_study(table, short=2, save="points", **options, **timed).to_dict()
    assert results["saved_model"] == "points"
    assert results["external"]["later"]["models"]["points"]["auc"]["estimate"] > 0.7


def test_a_short_model_is_not_told_that_a_full_regression_is_simpler():
    options = QUICK | {"models": ["bayes", "logistic"], "folds": 2, "short": 1, "save": "points"}
    settings = {"bayes": QUICK_SETTINGS["bayes"]}
    results = run_study(MARKED, "died", settings=settings, **options).to_dict()
    assert results["verdict"]["gain-over-logistic"]["answer"] == "No, it is worse"
    assert "simpler model" not in str([results["findings"], results["conclusion"]])
