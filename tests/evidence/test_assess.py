import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import beta, ttest_rel
from sklearn.metrics import roc_auc_score
from statsmodels.stats.multitest import multipletests

from posterisk import stats
from posterisk.evidence.assess import Evidence
from posterisk.evidence.predictions import partition
from posterisk.stats.forecast import Forecast
from posterisk.stats.metrics import metrics_for
from posterisk.stats.observed import Observed
from tests.evidence.simulated import assessed, simulate, statuses
from tests.stats.forecasts import value_of

Y, TRUTH, RNG = simulate()
MODELS = {
    "bayes": TRUTH,
    "bayes/weights": TRUTH + 1.2,
    "logistic": TRUTH + RNG.normal(0, 0.05, len(Y)),
    "single": np.where(TRUTH > 0, 0.6, -1.5),
}
FOLD = np.arange(len(Y)) % 3

METRICS = metrics_for(Observed.of([0, 1]))


@pytest.fixture(scope="module")
def evidence():
    return assessed(Y, MODELS, fold=FOLD, focus="bayes")


def test_every_metric_is_its_definition_and_lies_within_its_limits(evidence):
    for key, performance in evidence.models.items():
        for name in METRICS:
            found = getattr(performance, name)
            expected = value_of(name, Y, expit(MODELS[key]))
            assert found.estimate == pytest.approx(expected), (key, name)
            if name in ("mce", "e90", "emax"):
                assert found.reason.startswith("No interval")
            else:
                assert found.low <= found.estimate <= found.high, (key, name)
    text = evidence.model_dump_json()
    assert Evidence.model_validate_json(text).model_dump_json() == text


def test_calibration_error_limits_reach_0_only_for_calibrated_risks(evidence):
    true, shifted = evidence.models["bayes"], evidence.models["bayes/weights"]
    assert (true.ece.low, true.ici.low) == (0, 0)
    gap = np.mean(expit(TRUTH + 1.2) - expit(TRUTH))
    assert 0 < shifted.ece.low < gap < shifted.ece.high
    assert 0 < shifted.ici.low < gap < shifted.ici.high


@pytest.mark.parametrize("key", ["bayes", "single"])
def test_curves_agree_with_the_metrics(evidence, key):
    model = evidence.models[key]
    curves, roc = model.curves, model.curves.roc
    area = np.trapezoid(roc.sensitivity, roc.false_positive_rate)
    assert area == pytest.approx(model.auc.estimate, abs=0.002)
    for bins in (curves.bins, curves.tenths):
        assert (sum(b.rows for b in bins), sum(b.events for b in bins)) == (len(Y), Y.sum())
    assert sum(curves.distribution.events) == sum(curves.log_odds_distribution.events) == Y.sum()
    (at,) = (point for point in curves.sweep if point.threshold == 0.3)
    assert (at.tp, at.fp) == (model.confusion.tp, model.confusion.fp)
    assert (at.net_benefit_low, at.treat_all) == pytest.approx(
        (model.net_benefit.low, model.treat_all)
    )
    smooth = curves.calibration
    assert np.all(np.diff([smooth.low, smooth.observed, smooth.high], axis=0) >= 0)


def test_no_patients_risk_is_quoted(evidence):
    text = evidence.models["bayes"].model_dump_json()
    assert not [risk for risk in expit(TRUTH) if f"{risk:.12f}"[:10] in text]


def test_verdicts_come_from_holm_corrected_paired_log_loss(evidence):
    def loss(key):
        return np.logaddexp(0, MODELS[key] * (1 - 2 * Y))

    raw = [ttest_rel(loss(c.model), loss(c.reference)).pvalue for c in evidence.comparisons]
    adjusted = [c.loss_test.adjusted for c in evidence.comparisons]
    assert adjusted == pytest.approx(multipletests(raw, method="holm")[1])
    verdicts = {(c.model, c.reference): c.verdict.value for c in evidence.comparisons}
    assert len(verdicts) == 6
    assert verdicts["bayes", "single"] == "better"
    assert verdicts["bayes", "logistic"] == "indistinguishable"
    assert verdicts["bayes/weights", "logistic"] == "worse"
    found = statuses(evidence)
    assert (found["gain-over-single"], found["gain-over-logistic"]) == ("pass", "concern")
    assert found["rebalanced-risks"] == "concern"


def test_differences_are_paired(evidence):
    (near,) = (c for c in evidence.comparisons if (c.model, c.reference) == ("bayes", "logistic"))
    test = stats.delong_test(Y, MODELS["bayes"], MODELS["logistic"])
    gap = near.differences["auc"]
    assert gap.high - gap.low == pytest.approx(3.92 * test.se, rel=0.25)
    assert (near.delong.p, near.delong.adjusted) == pytest.approx((test.p, min(1, 6 * test.p)))


def test_a_pure_shift_buys_nothing_over_a_moved_threshold(evidence):
    (beside,) = evidence.rebalancing
    assert (beside.model, beside.unweighted) == ("bayes/weights", "bayes")
    assert beside.moved.confusion == beside.rebalanced.confusion
    assert beside.moved.threshold == pytest.approx(expit(np.log(3 / 7) - 1.2), abs=0.003)


def test_folds(evidence):
    model = evidence.models["bayes"]
    expected = [roc_auc_score(Y[start::3], TRUTH[start::3]) for start in range(3)]
    assert [fold.auc.estimate for fold in model.folds] == pytest.approx(expected)
    assert model.fold_auc.estimate == pytest.approx(np.mean(expected))
    assert "pooled-folds" not in statuses(evidence)
    assert "pooled-folds" in statuses(assessed(Y, {"a": TRUTH + 3 * FOLD}, fold=FOLD))


def test_identical_predictions_count_once_in_the_corrections():
    two = {key: MODELS[key] for key in ("bayes", "single")}
    once, twice = assessed(Y, two), assessed(Y, two | {"twin": TRUTH.copy()}, focus="bayes")
    assert twice.models["twin"] == twice.models["bayes"]
    assert twice.comparisons[0] == once.comparisons[0]
    assert twice.comparisons[-1].loss_test.adjusted == 1


def test_repeats_average_metrics_and_not_predictions():
    noisy = TRUTH + np.random.default_rng(1).normal(0, 2, (2, len(Y)))
    both = assessed(Y, {"a": noisy}).models["a"]
    assert both.auc.estimate == pytest.approx(np.mean([roc_auc_score(Y, x) for x in noisy]))
    once, copied = (assessed(Y, {"a": x}).models["a"] for x in (TRUTH, [TRUTH, TRUTH]))
    assert copied == once


def test_each_row_is_decided_at_its_own_threshold():
    risk, cuts = expit(TRUTH), (FOLD + 1) / 10
    model = assessed(Y, {"a": Forecast(Observed.of(Y), risk, 0.2, cuts)}).models["a"]
    assert model.sensitivity.estimate == pytest.approx((risk >= cuts)[Y == 1].mean())


def test_copying_each_patient_narrows_no_interval(evidence):
    models = {key: np.tile(x, 4) for key, x in MODELS.items()}
    copied = assessed(np.tile(Y, 4), models, patient=np.tile(np.arange(len(Y)), 4), focus="bayes")
    for name in METRICS.keys() - {"mce", "e90", "emax"}:
        old, new = (getattr(each.models["bayes"], name) for each in (evidence, copied))
        # The calibration lines change from the model's variance to the sandwich's.
        slack = 0.1 if name.startswith("calibration") else 1e-3
        assert new.high - new.low == pytest.approx(old.high - old.low, rel=slack), name
    for old, new in zip(evidence.comparisons, copied.comparisons, strict=True):
        for test in ("loss_test", "delong", "mcnemar_cases", "mcnemar_all"):
            assert getattr(new, test).p == pytest.approx(getattr(old, test).p), test


def test_a_subgroup_of_one_class_says_why():
    labels = np.where((Y == 0) & (TRUTH < -3), "young", "old").astype(object)
    evidence = assessed(Y, {"a": TRUTH}, subgroups={"age": labels})
    old, young = evidence.models["a"].subgroups["age"]
    assert old.auc.estimate == pytest.approx(
        roc_auc_score(Y[labels == "old"], TRUTH[labels == "old"])
    )
    for absent in (young.auc, young.calibration_slope, young.oe_ratio, young.sensitivity):
        assert (absent.estimate, absent.reason) == (None, "No row has the event.")
    assert (young.events, young.specificity.estimate) == (0, 1)
    assert statuses(evidence)["sparse-groups"] == "concern"


def test_levels_are_in_a_natural_order():
    labels = np.array(["10", "b", "9", "(missing)", "a", "9"], dtype=object)
    levels = {level: rows.tolist() for level, rows in partition(labels).items()}
    assert list(levels.items()) == [
        ("9", [2, 5]),
        ("10", [0]),
        ("(missing)", [3]),
        ("a", [4]),
        ("b", [1]),
    ]


def test_held_out_sites_get_no_credit_for_differences_between_them():
    rng = np.random.default_rng(2)
    site = np.arange(2000) % 5
    y = (rng.random(2000) < expit(site - 2.0)).astype(int)
    knows_only_the_site = site - 2 + rng.normal(0, 0.1, 2000)
    models = {"a": knows_only_the_site, "single": rng.normal(0, 0.1, 2000)}
    evidence = assessed(y, models, site=site.astype(str), sites_held_out=True)
    model = evidence.models["a"]
    summary = model.across_sites["auc"]
    assert model.auc.low > 0.75
    assert summary.new_site.low < summary.mean.low < 0.5 < summary.mean.high < 0.6
    assert model.headline("auc") == summary.mean
    assert evidence.comparisons[0].loss_test.p > 0.01
    assert assessed(y, models).comparisons[0].loss_test.p < 1e-9


@pytest.mark.parametrize(
    ("log_odds", "words"),
    [
        (TRUTH + 1, "too high on average"),
        (TRUTH - 1, "too low on average"),
        (3 * TRUTH + 1.5, "too extreme"),
        (TRUTH / 3 - 0.5, "too close together"),
        (-TRUTH, "worse than chance"),
    ],
)
def test_faults_are_named(log_odds, words):
    findings = assessed(Y, {"a": log_odds}).findings
    assert [f.status.value for f in findings if words in f.message] == ["concern"]


def test_exactly_calibrated_risks_pass():
    risk = np.repeat([0.1, 0.3, 0.8], 200)
    y = (np.tile(np.arange(200), 3) + 0.5 < 200 * risk).astype(int)
    found = statuses(assessed(y, {"a": np.log(risk / (1 - risk))}))
    assert (found["calibration"], found["net-benefit"]) == ("pass",) * 2


@pytest.mark.parametrize(("rows", "status"), [(300, "concern"), (1_000, "pass")])
def test_rileys_size_is_given_but_the_intervals_judge_the_precision(rows, status):
    # pmvalsampsize asks for 898, 2,973 and 360 patients for these risks, at an AUC of 0.8.
    risk = beta.ppf((np.arange(rows) + 0.5) / rows, 1.5, 3.5)
    y = np.diff(np.floor(risk.cumsum()), prepend=0).astype(int)
    evidence = assessed(y, {"a": np.log(risk / (1 - risk))})
    if rows >= 1_000:  # fewer do not trace the distribution closely enough
        assert evidence.assessed.needed.patients == pytest.approx(2_973, rel=0.005)
    assert statuses(evidence)["validation-size"] == status


def test_risks_of_0_and_1_are_counted_and_kept():
    evidence = assessed(Y, {"forest": np.where(np.abs(TRUTH) > 2, np.inf, 1) * TRUTH})
    assert evidence.models["forest"].clipped_rows == np.sum(np.abs(TRUTH) > 2)
    assert statuses(evidence)["clipped-risks"] == "concern"


@pytest.mark.parametrize("y", [[0, 0, 0, 0], [0, 1, 0, 0], [1, 1, 0, 0], [1, 0]])
@pytest.mark.parametrize("patients", [1, 4])
def test_the_smallest_cohorts_give_reasons_and_no_false_certainty(y, patients):
    y, rows = np.array(y), np.arange(len(y))
    models = {"a": 4.0 * y - 2, "logistic": np.zeros(len(y)), "single": np.full(len(y), -np.inf)}
    site = (rows % 2).astype(str)
    evidence = assessed(y, models, patient=rows % patients, site=site, sites_held_out=True)
    for model in evidence.models.values():
        for found in (getattr(model, name) for name in METRICS):
            assert found.reason or found.low < found.high
    assert (evidence.assessed.unusable_resamples > 0) == (patients > 1 or not y.any())


def test_subgroups_are_in_the_order_of_their_numbers():
    ordered = ["<50", "50 to <65", "65 to <100", "≥100", "(missing)"]
    assert (
        list(partition(np.array(["≥100", "(missing)", "65 to <100", "<50", "50 to <65"])))
        == ordered
    )
    assert list(partition(np.array(["b", "10", "-1", "9.5", "a"]))) == ["-1", "9.5", "10", "a", "b"]


def test_net_benefits_at_different_thresholds_are_not_subtracted():
    models = {"a": Forecast(Observed.of(Y), expit(TRUTH), 0.2), "logistic": TRUTH}
    (found,) = assessed(Y, models).comparisons
    assert found.differences["net_benefit"].estimate is None
    assert found.differences["sensitivity"].estimate > 0


def test_large_subgroups_are_not_sparse_for_having_nobody_censored():
    labels = np.where(np.arange(len(Y)) % 2, "odd", "even").astype(object)
    assert "sparse-groups" not in statuses(assessed(Y, {"a": TRUTH}, subgroups={"half": labels}))
