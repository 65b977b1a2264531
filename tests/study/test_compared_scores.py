"""A score in use gets its best case, in a study, in other cohorts and in a validation."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.metrics import log_loss, roc_auc_score

from benchmarks.true_risks import SCALES, wins
from posterisk import evaluate, run_study, validate
from posterisk.core.estimates import NotEstimable
from tests.study.test_carried_models import QUICK, parts_of
from tests.study.test_questions import patients

CODE = "gain-over-given@score"
EVERYONE = patients(1600).assign(
    truth=lambda table: expit(-1 + 0.08 * (table.age - 60) + table.marker),
    by_age=lambda table: expit(-0.8 + 0.065 * (table.age - 60)),
)
OWN, OSLO = EVERYONE[:800], EVERYONE[800:]


def study(score, table=OWN, **options):
    chosen = {"predictor": ["age", "marker"], "compare": "score", "models": "logistic"}
    return run_study(table.assign(score=score), "died", **chosen | QUICK | options)


def contrast(result):
    (found,) = result.study.results.contrasts
    return found


def test_the_mayo_risk_is_not_damaged_and_then_beaten(shared):
    table = pd.read_csv(shared / "survival/pbc.csv").dropna(subset="protime").drop(columns="id")
    linear = table.eval(
        "0.039*age + 0.871*log(bili) - 2.53*log(albumin) + 2.38*log(protime) + 0.859*edema - 5.07"
    )
    timed = {"event": "2", "competing": "1", "time": "time", "horizon": 1826, "models": "spline"}
    table["score"] = 1 - 0.774 ** np.exp(linear)
    timed["censoring"] = "marginal"
    results = run_study(table, "status", compare="score", **timed, **QUICK).study.results
    given, recalibrated = (results.models[f"{form}@score"] for form in ("given", "recalibrated"))
    # From R's riskRegression.
    assert (given["auc"].value, given["brier"].value) == pytest.approx((0.902601, 0.110291), 1e-5)
    assert recalibrated["log_loss"].value == pytest.approx(given["log_loss"].value, rel=0.05)
    assert results.verdict[CODE].answer != "Yes"


@pytest.mark.parametrize(("model", "timed"), [("logistic", False), ("cox", True)])
def test_the_true_risks_are_not_called_beaten_and_a_noisy_score_is(model, timed):
    found = pd.DataFrame(wins(model, timed, "lumpy", 1500, seed) for seed in range(500, 503))
    assert not found[list(SCALES)].to_numpy().any()
    assert found["noisy"].all()


@pytest.mark.parametrize("risk", [OWN.truth, OWN.by_age, OWN.by_age / 2, 1 - OWN.truth])
def test_a_fraction_and_a_percentage_have_the_same_figures_and_answer(risk):
    fraction, percentage = study(risk), study(100 * risk)
    pd.testing.assert_frame_equal(fraction.predictions, percentage.predictions)
    assert contrast(fraction).forms["given@score"] == "risk"
    assert contrast(percentage).forms["given@score"] == "percentage"
    for field in ("rival", "verdict"):
        assert getattr(contrast(fraction), field) == getattr(contrast(percentage), field)


def test_a_win_is_claimed_against_the_better_form_alone():
    result = study(OWN.old_risk)
    results = result.study.results
    assert result.predictions["given@score"].tolist() == pytest.approx(OWN.old_risk.tolist())
    assert (contrast(result).rival, contrast(result).measure) == ("recalibrated@score", "log_loss")
    weaker = next(each for each in results.comparisons if each.reference == "given@score")
    assert (weaker.loss_test.p < 0.001, weaker.verdict) == (True, "not-assessed")
    assert results.verdict[CODE].answer != "Yes"
    labels = [row["Model"].text for row in parts_of(results)["score-forms"].rows]
    assert labels == ["Logistic regression", "score, as given", "score, recalibrated"]
    assert study(100 * OWN.old_risk).study.results.verdict[CODE].answer != "Yes"


def test_a_risk_of_nought_that_was_wrong_does_not_hand_the_model_a_win():
    rounded = OWN.truth.mask(OWN.index == OWN.truth[OWN.died == 1].idxmin(), 0).round(1)
    result = study(rounded.mask(OWN.index < 5))
    assert result.study.results.models["given@score"].rests_on_clipping
    assert result.predictions["given@score"][0] == pytest.approx(rounded[5:].mean(), abs=0.03)
    assert contrast(result).verdict != "better"


@pytest.mark.parametrize(
    "options",
    [{"design": "sites", "site": "place"}, {"repeats": 2}, {"sensitivity": 0.8, "threshold": None}],
)
def test_both_forms_follow_the_studys_design(options):
    result = study(OWN.by_age, OWN.assign(place=[*"ABCDEFGH"] * 100), **options)
    rows, models = result.predictions, result.study.results.models
    assert rows["given@score"].tolist() == pytest.approx(OWN.by_age.to_numpy()[rows.row - 1])
    assert contrast(result).verdict == "better"
    if "sensitivity" in options:
        assert models["given@score"]["sensitivity"].value == pytest.approx(0.8, abs=0.05)


def test_under_a_prevalence_the_recalibration_gives_the_populations_risks():
    sample = EVERYONE[(EVERYONE.died == 1) | (EVERYONE.index % 3 == 0)]
    result = study(logit(sample.truth), sample, prevalence=EVERYONE.died.mean())
    assert np.abs(result.predictions["given@score"] - sample.truth.to_numpy()).mean() < 0.04


def test_hiding_who_crossed_the_threshold_does_not_hide_the_answer():
    shown, hidden = (
        study(OWN.truth, hide_small_counts=hide).study.results.verdict[CODE]
        for hide in (False, True)
    )
    assert hidden.answer == shown.answer
    assert "cross the threshold" in shown.detail
    assert "cross the threshold" not in hidden.detail


def test_a_score_that_cannot_be_recalibrated_gets_no_answer(monkeypatch):
    def refuse(*_):
        raise NotEstimable("No row has the event.")

    monkeypatch.setattr("posterisk.study.assessing.compared_scores.recalibrate_score", refuse)
    with pytest.warns(UserWarning, match="What `compare` asks for was not done"):
        results = study(OWN.by_age, external={"oslo": OSLO.assign(score=OSLO.by_age)}).study.results
    assert CODE not in results.verdict | results.external["oslo"].verdict
    assert "score" in [row["Model"].text for row in parts_of(results)["models"].rows]


def test_a_score_is_carried_to_other_cohorts_on_its_own_scale():
    files = {
        "same": OSLO.assign(score=OSLO.by_age),
        "percent": OSLO.assign(score=100 * OSLO.by_age),
        "lacking": OSLO,
        "blank": OSLO.assign(score=OSLO.by_age.mask(OSLO.index % 9 == 0)),
        "logit": OSLO.assign(score=logit(OSLO.by_age)),
    }
    table = OWN.assign(seen=np.where(OWN.index % 2, "2019-05-01", "2021-05-01"))
    results = study(OWN.by_age, table, external=files, date="seen", split_at=2020).study.results
    for there in (results.external[name] for name in ("same", "percent")):
        loss = there.models["given@score"]["log_loss"].value
        assert loss == pytest.approx(log_loss(OSLO.died, OSLO.by_age))
        assert there.models["recalibrated@score"]["log_loss"].value == pytest.approx(loss, 0.03)
    assert "In patients from 2020-01-01 on: yes." in results.verdict[CODE].detail
    said = [each.message for each in results.findings if each.code == "not-compared"]
    for message, why in zip(said, ("not among its", "is blank", "another scale"), strict=True):
        assert why in message
    assert [set(results.external[name].models) for name in [*files][2:]] == [{"logistic"}] * 3
    assert len(parts_of(results)["against-scores"].rows) == 4


def test_a_recalibration_learns_nothing_from_another_cohort_and_keeps_each_levels_place():
    there = OSLO[OSLO.grade != "low"].assign(score=OSLO.grade)
    there["died"] = there.died.mask(there.index % 2 == 0, 1)
    result = study(OWN.grade, external={"oslo": there})
    expected = there.grade.map(OWN.groupby("grade").died.mean()).sum()
    ratio = result.study.results.external["oslo"].models["given@score"]["oe_ratio"].value
    assert ratio == pytest.approx(there.died.sum() / expected, rel=0.03)


def test_a_derived_score_is_worked_out_in_the_other_cohort():
    derived = {"derive": {"made": {"log": "by_age"}}, "compare": "made", "external": {"o": OSLO}}
    there = study(0, **derived).study.results.external["o"]
    assert there.verdict["gain-over-given@made"].answer == "Yes"


def test_a_validation_shows_a_risk_as_given_and_wins_only_by_ranking():
    model = study(OWN.truth).model

    def against(score):
        return validate(model, OSLO.assign(score=score), compare="score", resamples=100)

    miscalibrated = against(OSLO.old_risk)
    loss = miscalibrated.study.results.models["given@score"]["log_loss"].value
    assert loss == pytest.approx(log_loss(OSLO.died, OSLO.old_risk))
    assert (contrast(miscalibrated).measure, contrast(miscalibrated).best_form) == ("auc", "risk")
    assert contrast(miscalibrated).verdict != "better"
    assert contrast(against(100 * OSLO.by_age)).verdict == "better"


def test_a_better_ranking_with_worse_risks_is_no_win_and_says_why():
    result = evaluate(OWN, "died", "old_risk", compare="by_age", resamples=100)
    answer = result.study.results.verdict["gain-over-given@by_age"]
    assert (answer.answer, contrast(result).disputed_by) == ("Not clearly", "log_loss")
    assert "the log loss favours the score" in answer.detail
    assert "given@by_age" not in {each.subject for each in result.study.results.findings}


def test_a_lower_loss_beside_a_lower_auc_is_no_win():
    """Elsewhere the score has drifted, which spoils both its forms, but it still ranks best."""
    noisy = EVERYONE.assign(marker=EVERYONE.marker + 0.5 * EVERYONE.noise)
    # Rounded, or the processor's last bit would decide which equal risks tie.
    there = noisy[800:].assign(score=(logit(OSLO.truth) + 2).round(6))
    results = study(logit(OWN.truth), noisy[:800], external={"oslo": there}).study.results
    (found,) = results.external["oslo"].contrasts
    assert found.rival_auc.value == pytest.approx(roc_auc_score(OSLO.died, there.score))
    assert (found.p < 0.001, found.disputed_by, found.verdict) == (True, "auc", "indistinguishable")
