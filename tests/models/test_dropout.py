from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from posterisk.cohort.target import BinaryTarget
from posterisk.models.networks import classifier
from posterisk.models.networks.classifier import (
    DeepEnsembleClassifier,
    MCDropoutClassifier,
    MLPClassifier,
)
from posterisk.scoring.summary import summarise
from tests.models.mixed_cohort import draws_of, learn, mixed


@pytest.mark.parametrize("weighted", [False, True])
def test_training_stops_after_the_patience_and_keeps_the_best_epoch(weighted):
    training = mixed(500, class_weights=weighted)
    fit = learn(MLPClassifier(patience=4), training)
    (curve,) = fit.diagnostics.loss_curves
    assert curve.epochs[-1] == curve.kept_epoch + 4 == fit.chosen["epochs"] + 4

    held = training.take(training.splits(5, np.random.default_rng(0))[0][1])
    risk = fit.posterior.risk_draws(held.values)[0]
    losses = -np.log(np.where(held.target.event == 1, risk, 1 - risk))
    by_class = [losses[held.target.event == outcome].mean() for outcome in (0, 1)]
    expected = np.mean(by_class) if weighted else losses.mean()
    assert min(curve.losses["validation"]) == pytest.approx(expected, abs=2e-5)


def test_validation_patients_are_set_aside_whole_and_before_smote(monkeypatch):
    seen = []

    def spy_on(made):
        return lambda training, *rest: seen.append(set(training.patient)) or made(training, *rest)

    for name in ("design_of", "validation_design"):
        monkeypatch.setattr(classifier, name, spy_on(getattr(classifier, name)))
    learn(MLPClassifier(max_epochs=1), mixed(100, smote=True).take(np.arange(300) % 100))
    kept, held = seen
    assert (len(kept), len(held), len(kept | held)) == (80, 20, 100)


def test_a_single_case_is_trained_on_with_a_finding():
    training = replace(mixed(20), target=BinaryTarget((np.arange(20) == 0).astype(int)))
    assert [f.code for f in learn(MLPClassifier(), training).findings] == ["no-early-stopping"]


def test_without_dropout_every_draw_is_the_plain_network():
    draws = draws_of(MCDropoutClassifier(dropout=0, draws=3), mixed(200))
    assert_allclose(draws, draws_of(MLPClassifier(dropout=0), mixed(200)).repeat(3, axis=0))


@pytest.mark.parametrize(("member", "draws"), [("plain", 3), ("dropout", 12)])
def test_an_ensemble_has_distinct_draws_and_a_curve_for_each_member(member, draws):
    fit = learn(DeepEnsembleClassifier(members=3, member=member, draws=10), mixed(200))
    assert len(np.unique(fit.posterior.risk_draws(mixed(5).values), axis=0)) == draws
    assert len(fit.diagnostics.loss_curves) == 3


def test_variance_splits_into_epistemic_and_aleatoric():
    class ThreeDraws:
        def risk_draws(self, values):
            return np.array([[0.2], [0.5], [0.8]])

    summary = summarise(ThreeDraws(), np.zeros((1, 1)), 0.5)
    assert summary.epistemic == pytest.approx([(0.09 + 0 + 0.09) / 3])
    assert summary.aleatoric == pytest.approx([(0.16 + 0.25 + 0.16) / 3])
    assert summary.total == pytest.approx([0.5 * 0.5])


def test_dropout_does_not_inflate_a_rare_risk():
    ratios = []
    for seed in range(4):
        training = mixed(1500, seed)
        rare = training.target.event * (np.random.default_rng(seed).random(1500) < 0.1)
        fit = learn(MCDropoutClassifier(), replace(training, target=BinaryTarget(rare)), seed)
        ratios.append(fit.posterior.risk_draws(training.values).mean() / rare.mean())
    assert np.mean(ratios) == pytest.approx(1, abs=0.2)
