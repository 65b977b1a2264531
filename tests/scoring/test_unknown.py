"""Unknown values, against distributions whose conditionals are known exactly."""

import numpy as np
import pytest
from scipy.special import expit, logit

from posterisk import PosteriskError
from posterisk.cohort.cohort import Patients
from posterisk.cohort.schema import Predictor, Schema
from posterisk.cohort.target import BinaryTarget
from posterisk.models.missing.copula import fit_joint
from posterisk.models.missing.imputation import learned_states
from posterisk.models.training import Training
from posterisk.scoring.graph.encoding import Encoding, Standardised
from posterisk.scoring.graph.layers import Affine, Block
from posterisk.scoring.graph.posterior import FrozenPosterior
from posterisk.scoring.manifest import Manifest, from_manifest, to_manifest
from posterisk.scoring.model import RiskModel, build_model, from_bytes
from posterisk.scoring.model_file import to_bytes
from posterisk.scoring.referral import ReferralPlan
from tests.scoring import examples

NAN = np.nan
CORRELATION = np.array([[1, 0.6, -0.3, 0], [0.6, 1, 0.2, 0], [-0.3, 0.2, 1, 0], [0, 0, 0, 1]])
EFFECTS = np.array([0.5, 1.5, -0.4, 0.1])


def joint_of(predictors, values, event=None, seed=1):
    event = np.arange(len(values)) % 2 if event is None else event
    training = Training(predictors, values, BinaryTarget(event), np.arange(len(values)))
    return fit_joint(training, learned_states(values, "learned"), np.random.default_rng(seed))


def with_joint(model, values):
    return examples.with_profile(model, joint=joint_of(model.schema.predictors, values))


def linear_model(draws=400, seed=1):
    """Normal predictors, and a posterior that is sure of its coefficients."""
    values = np.random.default_rng(0).multivariate_normal(np.zeros(4), CORRELATION, 20_000)
    predictors = tuple(Predictor(name=f"x{k}", kind="number") for k in range(4))
    steps = tuple(Standardised(predictor=k, fill=0, centre=0, scale=1) for k in range(4))
    layer = Affine(np.tile(EFFECTS[:, None], (draws, 1, 1)), np.zeros((draws, 1)))
    return build_model(
        "linear",
        Schema(predictors=predictors, outcome=examples.OUTCOME),
        FrozenPosterior(Encoding(steps=steps), (Block("linear", (0, 1, 2, 3), (layer,)),)),
        values,
        threshold=0.5,
        referral=ReferralPlan(),
        rng=np.random.default_rng(0),
        joint=joint_of(predictors, values, seed=seed),
        blanks="unknown",
    )


def exact_log_odds(patient):
    """Their mean and SD, by the formulas of the conditional normal."""
    known = ~np.isnan(patient)
    gain = np.linalg.solve(CORRELATION[known][:, known], CORRELATION[known]).T
    covariance = CORRELATION - gain @ CORRELATION[known]
    return EFFECTS @ gain @ patient[known], np.sqrt(EFFECTS @ covariance @ EFFECTS)


@pytest.fixture(scope="module")
def linears():
    """The limits from one set of 400 fills err by about 0.06 SD, so a bias shows in the mean."""
    return [linear_model(seed=seed) for seed in range(5)]


@pytest.fixture(scope="module", params=["binary", "timed"])
def mixed(request):
    model = examples.model() if request.param == "binary" else examples.timed_model()
    return with_joint(model, examples.cohort()[1])


@pytest.mark.parametrize("patient", [[1.2, NAN, NAN, NAN], [NAN, -1, 0.5, NAN], [NAN] * 4])
def test_risk_and_interval_are_those_of_the_conditional_normal(linears, patient):
    mean, sd = exact_log_odds(np.array(patient))
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    found = [each.assess(Patients(np.array([patient]))).summary for each in linears]
    risk = expit(mean + sd * nodes) @ weights / weights.sum()
    assert np.ravel([each.risk for each in found]) == pytest.approx(risk, abs=0.01)
    limits = logit([[each.low[0], each.high[0]] for each in found]).mean(axis=0)
    assert (limits - mean) / sd == pytest.approx([-1.96, 1.96], abs=0.1)


def test_categories_and_states_are_drawn_with_their_conditional_chances():
    """The levels' codes are in no useful order, and the marker is measured in the sicker."""
    rng = np.random.default_rng(0)
    age, stage, tested = rng.multivariate_normal(np.zeros(3), 0.4 * np.eye(3) + 0.6, 20_000).T
    level = np.array([1, 2, 0])[np.digitize(stage, [-0.5, 0.8])]
    marker = np.where(tested > -0.3, rng.normal(size=len(age)), NAN)
    predictors = (
        Predictor(name="age", kind="number"),
        Predictor(name="stage", kind="category", levels=("III", "I", "II")),
        Predictor(name="marker", kind="number"),
    )
    values = np.column_stack([age, level, marker])
    joint = joint_of(predictors, values, (rng.random(len(age)) < expit(stage)).astype(int))
    for patient, alike in (([1.0, NAN, NAN], np.abs(age - 1) < 0.15), ([NAN, 1, NAN], level == 1)):
        row = np.array([patient])
        drawn = joint.fills(row, np.isnan(row), np.arange(400))[:, 0]
        assert np.isnan(drawn[:, 2]).mean() == pytest.approx(
            np.isnan(marker[alike]).mean(), abs=0.05
        )
        assert drawn[:, 0].mean() == pytest.approx(age[alike].mean(), abs=0.06)
        for code in range(3):
            assert np.mean(drawn[:, 1] == code) == pytest.approx(
                np.mean(level[alike] == code), abs=0.05
            )


def test_each_draw_scores_its_own_fill(mixed):
    model, patient = mixed.with_blanks("unknown"), np.array([[170, NAN, NAN, 0, NAN, NAN]])
    fills = model.joint.fills(patient, np.isnan(patient), model.filled.fills)[:, 0]
    every_pair = model.posterior.risk_draws(fills)
    own = every_pair[np.arange(len(fills)) % len(every_pair), np.arange(len(fills))]
    assert model.filled.filled_draws(patient)[:, 0] == pytest.approx(own, abs=1e-12)


def test_a_result_is_the_same_alone_in_a_batch_and_after_saving(mixed):
    values = examples.cohort(40, seed=3)[1]
    values[::13, 1] = NAN
    table = examples.table(mixed.schema, values)
    for blanks in ("learned", "unknown"):
        batch = mixed.score(table, blanks=blanks)
        saved = from_bytes(to_bytes(mixed))
        for row in (0, 1, 39):
            alone = saved.score(table[row : row + 1], blanks=blanks).iloc[0]
            assert alone.to_dict() == pytest.approx(batch.iloc[row].to_dict(), abs=1e-12)


def test_a_blank_is_not_measured_only_where_that_was_learned(mixed):
    assert mixed.not_measured == ["marker", "stage"]
    values = np.array([[170, 75, 1, 0, 0, 1], [170, 75, NAN, 0, 0, 1], [170, NAN, 1, 0, 0, 1]])
    as_before = mixed.posterior.risk_draws(values).mean(axis=0)
    learned, unknown = (
        mixed.with_blanks(how).assess(Patients(values)) for how in ("learned", "unknown")
    )
    assert np.isclose(learned.summary.risk, as_before, rtol=1e-12).tolist() == [True, True, False]
    assert np.isclose(unknown.summary.risk, as_before, rtol=1e-12).tolist() == [True, False, False]
    assert learned.flags == {2: ("weight: missing, which it never was in development",)}
    assert unknown.flags == {}


def test_a_row_with_more_blanks_than_any_in_development_is_flagged():
    schema, values = examples.cohort()
    values[np.isnan(values[:, 2]), 5] = 0
    model, patients = examples.model_of(schema, values), np.array([[170, 75, NAN, 0, 0, 1]] * 2)
    patients[1, 5] = NAN
    flags = model.assess(Patients(patients)).flags
    assert flags == {1: ("blanks: more than any patient had in development",)}


def test_a_model_without_the_joint_flags_a_rare_blank_and_refuses_to_draw():
    schema, values = examples.cohort()
    values[:2, 0] = NAN
    model = examples.model_of(schema, values)
    manifest, arrays = to_manifest(model)
    stored = manifest.model_dump(mode="json") | {"version": 1}
    del stored["familiarity"]["most_blanks"], stored["familiarity"]["seldom_missing"]
    as_version_1 = from_manifest(RiskModel, Manifest.model_validate(stored), arrays.get)
    patient = Patients(np.array([[NAN, 75, 1, 0, 0, 1]]))
    assert as_version_1.assess(patient).flags == {
        0: ("height: missing, which it seldom was in development",)
    }
    with pytest.raises(PosteriskError, match="cannot draw unknown values"):
        as_version_1.with_blanks("unknown")


@pytest.mark.parametrize("extra", [0, 4])
def test_an_unknown_value_is_never_a_reason_and_the_reasons_still_add_up(extra):
    values = examples.cohort(extra=extra)[1]
    model, patients = (
        with_joint(examples.model(extra), values).with_blanks("unknown"),
        values[:3].copy(),
    )
    patients[0, 1:], patients[1, [0, 3]], patients[2, [2, 5]] = NAN, NAN, 1
    scores = model.assess(Patients(patients), explain=True)
    found = scores.explanation
    assert ((found.values == 0) == np.isnan(patients)).all()
    assert found.baseline + found.values.sum(axis=1) == pytest.approx(
        scores.summary.risk, abs=1e-12
    )


def test_measure_next_names_what_settles_most_and_its_chance_comes_true(linears):
    linear, patient = linears[0], np.array([0.1, NAN, NAN, NAN])
    scores = linear.assess(Patients(np.array([patient, [0.1, 3, NAN, NAN], [0, 0, 0, 0]])))
    assert scores.columns(linear.schema)["measure_next"].tolist() == ["x1", "", ""]
    measured = np.random.default_rng(0).normal(0.06, 0.8, 2000)
    after = np.array([exact_log_odds(np.array([0.1, x, NAN, NAN])) for x in measured])
    settled = np.abs(after[:, 0]) > 1.2816 * after[:, 1]
    assert scores.measure_next[0].chance == pytest.approx(settled.mean(), abs=0.05)


def test_a_point_model_is_unsure_of_a_patient_with_unknown_values():
    scores = linear_model(draws=1).assess(
        Patients(np.array([[0.1, NAN, NAN, NAN], [0.1, 0, 0, 0]]))
    )
    assert scores.referred.tolist() == [True, False]
    assert scores.summary.low is None
