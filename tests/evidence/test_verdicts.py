import numpy as np
import pytest

from posterisk.core.estimates import Estimate
from posterisk.evidence.comparisons import Significance, Verdict
from posterisk.evidence.verdicts.judge import judged
from posterisk.evidence.verdicts.rivals import BASELINES
from posterisk.stats.observed import Observed
from tests.evidence.simulated import assessed, simulate, statuses
from tests.report.examples import changed

Y, TRUTH, RNG = simulate()


@pytest.fixture(scope="module")
def results():
    return assessed(Y, {"logistic": TRUTH, "logistic/weights": TRUTH + 1}, focus="logistic")


def answer(evidence, words, patient=None):
    verdict = judged(evidence, Observed.of(Y, patient), list(BASELINES)).verdict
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
        log_loss_test=Significance(statistic=1, p=0.01, adjusted=0.03),
        differences={"log_loss": Estimate(estimate=loss - 0.2, low=gap[0], high=gap[1])},
    )
    models = {
        "spline": changed(model, log_loss=Estimate(estimate=loss)),
        "logistic": changed(model, log_loss=Estimate(estimate=0.2)),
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
        (Verdict.WORSE, 0.15, True, "Yes", "Logistic regression predicts worse"),
        (Verdict.WORSE, 0.25, False, "No, it is worse", "Logistic regression predicts better"),
        (Verdict.BETTER, 0.25, True, "No, it is worse", "Logistic regression predicts better"),
        (Verdict.INDISTINGUISHABLE, 0.199, False, "No", "Logistic regression does as well"),
        (
            Verdict.INDISTINGUISHABLE,
            0.15,
            False,
            "Not clearly",
            "Logistic regression may do as well",
        ),
    ],
)
def test_the_verdict_tells_the_truth_about_logistic_regression(
    results, verdict, loss, backwards, said, detail
):
    found = against_logistic(results, verdict, loss, recorded_backwards=backwards)
    assert answer(found, "logistic").answer == said
    assert detail in answer(found, "logistic").detail
    assert answer(found, "single").answer == "Not assessed"


@pytest.mark.parametrize(
    ("gap", "backwards", "said"),
    [((-2, -1), False, "Not clearly"), ((1, 2), True, "Not clearly"), ((1, 2), False, "No")],
)
def test_a_baseline_does_not_do_as_well_if_the_paired_interval_is_against_it(
    results, gap, backwards, said
):
    found = against_logistic(
        results, Verdict.INDISTINGUISHABLE, 0.199, recorded_backwards=backwards, gap=gap
    )
    assert answer(found, "logistic").answer == said


def test_a_better_model_than_the_saved_one_is_named(results):
    comparison = changed(
        results.comparisons[0],
        model="logistic/weights",
        reference="logistic",
        verdict=Verdict.BETTER,
    )
    found = answer(changed(results, comparisons=[comparison]), "another model")
    assert found.detail.startswith("Logistic regression, class weights predicts better")


@pytest.mark.parametrize(
    ("low", "high", "said"),
    [(0.01, 0.03, "Yes"), (-0.01, 0.03, "Not clearly"), (-0.03, -0.01, "No")],
)
def test_usefulness_follows_the_interval_of_the_gain(results, low, high, said):
    gain = Estimate(estimate=(low + high) / 2, low=low, high=high)
    models = results.models | {
        "logistic": changed(results.models["logistic"], net_benefit_gain=gain)
    }
    assert answer(changed(results, models=models), "useful at the 30% threshold").answer == said


@pytest.mark.parametrize(
    ("low", "said", "status"), [(0.8, "No clear fault", "pass"), (0.3, "Unclear", "not-assessed")]
)
def test_a_pass_for_want_of_power_is_not_called_calibrated(results, low, said, status):
    model = changed(results.models["logistic"], calibration_slope=Estimate(1, low, 2 - low))
    evidence = changed(results, models=results.models | {"logistic": model})
    assert answer(evidence, "calibrated").answer == said
    assert statuses(judged(evidence, Observed.of(Y), ()))["calibration"] == status


def test_repeated_visits_are_counted_as_rows(results):
    assert "per 100 patients" in answer(results, "useful").detail
    assert "per 100 rows" in answer(results, "useful", np.arange(len(Y)) // 2).detail
