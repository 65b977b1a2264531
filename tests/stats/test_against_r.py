"""Values from R on a small simulated cohort; from_r/recipe.R made both."""

import json
from pathlib import Path

import numpy as np
import pytest

from posterisk import stats
from posterisk.stats.logistic import log_odds_ratios
from posterisk.stats.observed import Observed
from posterisk.stats.paired import holm, paired_test
from posterisk.stats.random_effects import random_effects
from posterisk.stats.scores import row_log_loss
from tests.stats.forecasts import value_of

FOLDER = Path(__file__).parent / "from_r"
DATA = np.genfromtxt(FOLDER / "simulated.csv", delimiter=",", names=True)
R = json.loads((FOLDER / "expected.json").read_text())
Y, PATIENT, EACH_ROW = DATA["y"] == 1, DATA["patient"].astype(int), np.arange(len(DATA))

each_model = pytest.mark.parametrize("name", R["models"])
each_unit = pytest.mark.parametrize(("patient", "se"), [(EACH_ROW, "se"), (PATIENT, "patient_se")])


@each_model
def test_point_metrics(name):
    for metric, expected in R["models"][name]["metrics"].items():
        assert value_of(metric, Y, DATA[name]) == pytest.approx(expected, 1e-9), metric


@each_model
def test_delong_and_wilson_intervals(name):
    auc, expected = stats.auc_interval(Y, DATA[name]), R["models"][name]
    assert [auc.low, auc.estimate, auc.high] == pytest.approx(expected["auc"], 1e-9)
    share = stats.proportion(DATA[name][Y] >= 0.3)
    assert [share.low, share.high] == pytest.approx(expected["sensitivity_limits"], 1e-9)


@each_model
def test_auc_variance_over_patients_is_obuchowskis(name):
    ours = stats.auc_interval(Y, DATA[name], patient=PATIENT).se
    assert ours == pytest.approx(R["models"][name]["patient_auc_se"], 1e-9)


@each_model
@each_unit
def test_calibration_lines(name, patient, se):
    expected = R["models"][name]
    shift = stats.calibration_in_the_large(Y, DATA[name], patient=patient)
    assert shift.estimate == pytest.approx(expected["in_the_large"]["estimate"], 1e-6)
    assert shift.se == pytest.approx(expected["in_the_large"][se], 1e-6)
    line = stats.cox_calibration(Y, DATA[name], patient=patient)
    assert [each.estimate for each in line] == pytest.approx(expected["cox"]["estimate"], 1e-6)
    assert [each.se for each in line] == pytest.approx(expected["cox"][se], 1e-6)


@each_unit
def test_log_odds_ratios(patient, se):
    columns = [DATA["age"], 1.0 * (DATA["stage"] == 1), 1.0 * (DATA["stage"] == 2)]
    terms = log_odds_ratios(Observed.of(Y, patient), columns)
    assert [each.estimate for each in terms] == pytest.approx(R["glm"]["estimate"][1:], 1e-6)
    assert [each.se for each in terms] == pytest.approx(R["glm"][se][1:], 1e-6)


def test_paired_tests():
    first, second = DATA["smooth"], DATA["tied"]
    delong = stats.delong_test(Y, first, second)
    assert [delong.statistic, delong.p] == pytest.approx(R["delong"], 1e-9)
    mcnemar = stats.mcnemar_test(Y, first, second, 0.3)
    assert [mcnemar.statistic, mcnemar.p, mcnemar.p_exact] == pytest.approx(R["mcnemar"], 1e-9)
    loss = paired_test(row_log_loss(Y, first) - row_log_loss(Y, second), Observed.of(Y))
    assert [loss.statistic, loss.p] == pytest.approx(R["paired_t"], 1e-9)
    assert holm([0.04, 0.001, 0.03, 0.03, 0.6]) == pytest.approx(R["holm"])


def test_associations():
    table, ranks = stats.chi_square(Y, DATA["stage"]), stats.wilcoxon(Y, DATA["age"])
    assert [table.statistic, table.p] == pytest.approx(R["chi_square"], 1e-9)
    assert [ranks.statistic, ranks.p] == pytest.approx(R["wilcoxon"], rel=1e-9, abs=0)


def test_monte_carlo_p_of_a_sparse_table():
    counts, expected = np.ravel(R["sparse"]["table"]), R["sparse"]["p"]
    outcome, level = np.repeat([0, 1] * 3, counts), np.repeat([0, 0, 1, 1, 2, 2], counts)
    test = stats.chi_square(outcome, level, rng=np.random.default_rng(0), simulations=100_000)
    assert test.p_monte_carlo == pytest.approx(expected, abs=4 * np.sqrt(expected / 100_000))


@pytest.mark.parametrize("expected", R["random_effects"])
def test_random_effects(expected):
    fit = random_effects(np.array(expected["estimates"]), np.array(expected["se"]))
    for name in ("mean", "tau", "i_squared", "limits", "prediction_limits"):
        assert getattr(fit, name) == pytest.approx(expected[name], 1e-6), name
