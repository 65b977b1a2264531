from collections import Counter

import numpy as np
import pytest
from scipy.special import expit

from posterisk import stats
from posterisk.core.estimates import Interval
from posterisk.evidence.comparisons import Significance, Verdict
from posterisk.evidence.verdicts.judge import judged
from posterisk.stats.observed import Observed
from tests.evidence.simulated import assessed, simulate, statuses
from tests.report.examples import changed

Y, TRUTH, RNG = simulate()


@pytest.fixture(scope="module")
def results():
    return assessed(Y, {"logistic": TRUTH, "logistic/weights": TRUTH + 1}, focus="logistic")


def answer(evidence, words, patient=None):
    verdict = judged(evidence, Observed.of(Y, patient), ["logistic", "single"], "study").verdict
    return next(each for each in verdict.values() if words in each.question)


def against_logistic(results, verdict, loss, *, recorded_backwards=False, gap=(-0.1, 0.1)):
    """`spline` leads, with this log loss against logistic regression's 0.2."""
    model = results.models["logistic"]
    pair = ("logistic", "spline") if recorded_backwards else ("spline", "logistic")
    comparison = changed(
        results.comparisons[0],
        model=pair[0],
        reference=pair[1],
        verdict=verdict,
        loss_test=Significance(statistic=1, p=0.01, adjusted=0.03),
        differences={"log_loss": Interval(estimate=loss - 0.2, low=gap[0], high=gap[1])},
    )
    models = {
        "spline": changed(model, log_loss=Interval(estimate=loss)),
        "logistic": changed(model, log_loss=Interval(estimate=0.2)),
    }
    return changed(results, focus="spline", models=models, comparisons=[comparison])


@pytest.mark.parametrize(
    ("verdict", "loss", "backwards", "said", "detail"),
    [
        (
            Verdict.BETTER,
            0.15,
            False,
            "Yes",
            "predicts worse (log loss 0.200 to this model's 0.150",
        ),
        (Verdict.WORSE, 0.15, True, "Yes", "regression without splines predicts worse"),
        (
            Verdict.WORSE,
            0.25,
            False,
            "No, it is worse",
            "regression without splines predicts better",
        ),
        (
            Verdict.BETTER,
            0.25,
            True,
            "No, it is worse",
            "regression without splines predicts better",
        ),
        (Verdict.INDISTINGUISHABLE, 0.199, False, "No", "without splines does as well"),
        (
            Verdict.INDISTINGUISHABLE,
            0.15,
            False,
            "Not clearly",
            "without splines, but there are too few patients",
        ),
    ],
)
def test_the_verdict_tells_the_truth_about_logistic_regression(
    results, verdict, loss, backwards, said, detail
):
    given = against_logistic(results, verdict, loss, recorded_backwards=backwards)
    assert answer(given, "logistic").answer == said
    assert detail in answer(given, "logistic").detail
    assert answer(given, "single").answer == "Not assessed"


@pytest.mark.parametrize(
    ("gap", "backwards", "said"),
    [((-2, -1), False, "Not clearly"), ((1, 2), True, "Not clearly"), ((1, 2), False, "No")],
)
def test_a_baseline_does_not_do_as_well_if_the_paired_interval_is_against_it(
    results, gap, backwards, said
):
    given = against_logistic(
        results, Verdict.INDISTINGUISHABLE, 0.199, recorded_backwards=backwards, gap=gap
    )
    assert answer(given, "logistic").answer == said


def test_a_better_model_than_the_saved_one_is_named(results):
    comparison = changed(
        results.comparisons[0],
        model="logistic/weights",
        reference="logistic",
        verdict=Verdict.BETTER,
    )
    given = answer(changed(results, comparisons=[comparison]), "another model")
    assert given.detail.startswith("Logistic regression, class weights predicts better")


@pytest.mark.parametrize(
    ("low", "high", "said"),
    [(0.01, 0.03, "Yes"), (-0.01, 0.03, "Not clearly"), (-0.03, -0.01, "No")],
)
def test_usefulness_follows_the_interval_of_the_gain(results, low, high, said):
    gain = Interval(estimate=(low + high) / 2, low=low, high=high)
    models = results.models | {
        "logistic": changed(results.models["logistic"], net_benefit_gain=gain)
    }
    assert answer(changed(results, models=models), "useful at the 30% threshold").answer == said


@pytest.mark.parametrize(
    ("low", "said", "status"), [(0.8, "No clear fault", "pass"), (0.3, "Unclear", "not-assessed")]
)
def test_a_pass_for_want_of_power_is_not_called_calibrated(results, low, said, status):
    model = changed(results.models["logistic"], calibration_slope=Interval(1, low, 2 - low))
    evidence = changed(results, models=results.models | {"logistic": model})
    assert answer(evidence, "calibrated").answer == said
    assert statuses(judged(evidence, Observed.of(Y), (), "study"))["calibration"] == status


def test_repeated_visits_are_counted_as_rows(results):
    assert "Per 100 patients" in answer(results, "useful").detail
    assert "Per 100 rows" in answer(results, "useful", np.arange(len(Y)) // 2).detail


def found(evidence, code):
    return next(each for each in evidence.findings if each.code == code)


def test_a_far_worse_baseline_is_not_advised_for_want_of_sites():
    rng = np.random.default_rng(1)
    site, truth = np.arange(1200) % 4, rng.normal(0, 1.6, 1200)
    y = rng.random(1200) < expit(truth + np.array([-1.5, 0, 0.5, 1.5])[site])
    weak = 0.25 * (truth + rng.normal(0, 3, 1200)) + np.array([-1.5, 0, 0.5, 0])[site]
    evidence = assessed(
        y, {"bayes": truth, "single": weak}, site=site, sites_held_out=True, focus="bayes"
    )
    own, other = (model.headline("auc").value for model in evidence.models.values())
    assert own - other > 0.1
    assert evidence.comparisons[0].verdict is Verdict.INDISTINGUISHABLE
    gain = found(evidence, "gain-over-single")
    assert (gain.status, gain.repair, "too few sites" in gain.message) == (
        "not-assessed",
        None,
        True,
    )
    assert "too high at 0" in found(evidence, "calibration").message
    assert "site's own patients" in found(evidence, "calibration").repair


def test_a_model_that_only_needs_recalibrating_is_not_given_up():
    weak = 0.2 * TRUTH - 0.7 + RNG.normal(0, 0.4, len(Y))
    evidence = assessed(Y, {"bayes": TRUTH + 3, "single": weak}, focus="bayes")
    assert "correct its calibration" in found(evidence, "gain-over-single").repair
    assert 'save = "bayes/none/platt"' in found(evidence, "calibration").repair


@pytest.mark.parametrize(("bend", "status"), [(0.05, "pass"), (0.3, "concern")])
def test_a_bend_is_judged_by_its_size_and_never_sent_to_recalibration(bend, status):
    rng = np.random.default_rng(0)
    x = rng.normal(-1, 1.3, 40_000)
    y = rng.random(len(x)) < expit(x + bend * (x + 1) ** 2)
    intercept, slope = stats.cox_calibration(y, expit(x))
    evidence = assessed(y, {"a": intercept.value + slope.value * x})
    assert evidence.models["a"].ici.low > 0
    assert found(evidence, "calibration").status == status
    assert status == "pass" or "cannot mend" in found(evidence, "calibration").repair


def test_few_calibrated_models_raise_a_concern():
    groups, raised = {"ward": np.arange(400) % 6}, Counter()
    for seed in range(100):
        y, truth, _ = simulate(400, seed)
        raised.update(statuses(assessed(y, {"a": truth}, subgroups=groups, resamples=100)).items())
    assert raised["calibration", "concern"] <= 7
    assert raised["subgroup-calibration", "concern"] <= 9


def test_a_miscalibrated_subgroup_is_named():
    y, truth, _ = simulate(2000)
    sex = np.where(np.arange(2000) % 5, "male", "female")
    evidence = assessed(y, {"a": truth + 0.9 * (sex == "female")}, subgroups={"sex": sex})
    subgroups = found(evidence, "subgroup-calibration")
    assert (subgroups.status, subgroups.columns) == ("concern", ("sex",))
    assert "too high for sex = female, with an O:E of 0.6" in subgroups.message
    assert "= male" not in subgroups.message


def test_no_verdict_rests_on_clipping():
    y, truth, rng = simulate(3000)
    sure = np.where(np.abs(truth) > 2.5, np.inf, 1) * truth
    evidence = assessed(
        y,
        {"model": 0.7 * (truth + rng.normal(0, 1, 3000)) - 0.3, "doctors": sure},
        references=["doctors"],
    )
    model, doctors = evidence.models.values()
    assert model.log_loss.estimate < doctors.log_loss.estimate
    (comparison,) = evidence.comparisons
    assert (comparison.loss, comparison.verdict) == ("brier", Verdict.WORSE)
    assert comparison.differences["log_loss"].estimate is None
    (theirs,) = (f for f in evidence.findings if (f.code, f.subject) == ("calibration", "doctors"))
    assert "slope" not in theirs.message or theirs.status == "not-assessed"
