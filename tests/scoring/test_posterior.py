import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from posterisk.scoring.graph.encoding import Encoding, Interpolated, Standardised
from posterisk.scoring.graph.heads import LogisticHead
from posterisk.scoring.graph.layers import IN_PLACE, Affine, Block, Diagonal, Elementwise
from posterisk.scoring.graph.posterior import FrozenPosterior
from tests.scoring import examples

UNCHANGED = Encoding(
    steps=tuple(Standardised(predictor=i, fill=0, centre=0, scale=1) for i in range(3))
)
FORMULAS = {
    "relu": lambda x: np.where(x > 0, x, 0),
    "leaky_relu": lambda x: np.where(x > 0, x, x / 100),
    "gelu": lambda x: x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))),
    "tanh": lambda x: 2 * expit(2 * x) - 1,
    "cube": lambda x: x**3,
}


@pytest.mark.parametrize("name", IN_PLACE)
def test_functions_follow_their_formulas_and_leave_the_input_alone(name):
    x = np.array([[[-500, -3, -0.2, 0, 0.7, 4, 500]]])
    assert Elementwise(name)(x) == pytest.approx(FORMULAS[name](x), abs=1e-12)
    assert x[0, 0, 0] == -500


def test_a_network_worked_by_hand():
    hidden = Affine(np.array([[[1.0, -1.0], [2.0, 0.0]]]), np.array([[0.0, 0.5]]))
    output = Affine(np.array([[[1.0], [1.0]], [[-1.0], [4.0]]]), np.array([[0.25]]))
    block = Block("network", (2, 0), (hidden, Elementwise("relu"), output))
    posterior = FrozenPosterior(UNCHANGED, (block,), LogisticHead(intercept=1.0, slope=2.0))
    # The hidden units are relu(1 + 2 x 3) = 7 and relu(-1 + 0.5) = 0.
    assert posterior.log_odds_draws(np.array([[3.0, 9.0, 1.0]]))[:, 0] == pytest.approx(
        [15.5, -12.5]
    )


kinds = st.sampled_from(["affine", "diagonal", *IN_PLACE])


@given(st.lists(st.tuples(kinds, st.booleans(), st.booleans()), max_size=6), st.integers(0, 99))
@settings(max_examples=150)
def test_fusing_and_tiling_change_no_arrangement_of_layers(plan, seed):
    rng, layers, units = np.random.default_rng(seed), [], 4
    for place, (kind, weight_varies, bias_varies) in enumerate([*plan, ("affine", seed % 2, 0)]):
        w, b = (70 if varies else 1 for varies in (weight_varies, bias_varies))
        if kind == "affine":
            before, units = units, 1 if place == len(plan) else rng.integers(1, 6)
            layers.append(Affine(rng.normal(size=(w, before, units)), rng.normal(size=(b, units))))
        elif kind == "diagonal":
            layers.append(Diagonal(rng.normal(size=(w, units)), rng.normal(size=(b, units))))
        else:
            layers.append(Elementwise(kind))
    block, x = Block("any", (0, 2, 2, 1), tuple(layers)), rng.normal(size=(260, 3)) / 2
    found = FrozenPosterior(UNCHANGED, (block, block)).log_odds_draws(x)
    np.testing.assert_allclose(found, 2 * block(x), rtol=1e-7, atol=1e-9)
    assert_paired_draws_follow_the_definition(block, rng)


def assert_paired_draws_follow_the_definition(block, rng):
    """Each of 70 draws has its own value of the last predictor, in two of three rows."""
    posterior, x = FrozenPosterior(UNCHANGED, (block,)), rng.normal(size=(70, 3, 3)) / 2
    known = np.array([[1, 1, 0], [1, 1, 1], [1, 1, 0]], bool)
    x, draws = np.where(known, x[0], x), np.arange(70) % posterior.draws
    paired = posterior.paired(draws)
    sums = paired.known_sums(x[0], known)
    paired.add_term(sums, np.array([0, 2]), 2, x[:, [0, 2], 2].T)
    expected = [block(own)[draw] for own, draw in zip(x, draws, strict=True)]
    np.testing.assert_allclose(paired.evaluator.outputs(sums)[0], expected, rtol=1e-7, atol=1e-9)


def test_blocks_without_inputs_or_an_affine_layer_can_be_paired():
    rng = np.random.default_rng(0)
    constant = Affine(np.zeros((1, 0, 1)), rng.normal(size=(70, 1)))
    curve = Diagonal(*rng.normal(size=(2, 70, 1))), Elementwise("tanh")
    for block in (Block("constant", (), (constant,)), Block("curve", (2,), curve)):
        assert_paired_draws_follow_the_definition(block, rng)


def test_curves_of_repeated_values_follow_their_definition_alone_and_in_a_batch():
    rng = np.random.default_rng(0)
    block = examples.cut_offs(rng, 70, (2, 0, 2, 1, 0))
    posterior, x = FrozenPosterior(UNCHANGED, (block,)), rng.normal(size=(700, 3)).round(1)
    (steps, _, heights), units = block.layers, x[:, block.inputs]
    expected = np.einsum("dpu,du->dp", np.tanh(steps(units)), heights.weight[:, :, 0])
    expected += heights.bias
    np.testing.assert_allclose(posterior.log_odds_draws(x), expected, atol=1e-13)
    np.testing.assert_allclose(posterior.log_odds_draws(x[:1]), expected[:, :1], atol=1e-13)


def test_a_patient_has_the_same_draws_alone_shuffled_and_in_a_long_batch():
    schema, values = examples.cohort(rows=2100)
    posterior, order = (
        examples.posterior(schema, values),
        np.random.default_rng(0).permutation(2100),
    )
    draws = posterior.risk_draws(values)
    np.testing.assert_allclose(posterior.risk_draws(values[order]), draws[:, order], rtol=1e-12)
    np.testing.assert_allclose(posterior.risk_draws(values[-1:]), draws[:, -1:], rtol=1e-12)
    assert posterior.risk_draws(values[:0]).shape == (48, 0)


def test_taking_recalibrating_and_sending_to_a_worker():
    schema, values = examples.cohort(rows=50)
    posterior = examples.posterior(schema, values)
    log_odds = posterior.log_odds_draws(values)
    assert posterior.take(slice(3, None, 5)).log_odds_draws(values) == pytest.approx(log_odds[3::5])
    assert posterior.recalibrated(0.3, 1.7).risk_draws(values) == pytest.approx(
        expit(0.3 + 1.7 * log_odds)
    )
    assert pickle.loads(pickle.dumps(posterior)).log_odds_draws(values) == pytest.approx(log_odds)


def test_an_absurd_value_gives_a_risk_and_no_nan():
    layers = (Elementwise("cube"), Affine(np.array([[[1.0], [-2.0], [0.0]]]), np.zeros((1, 1))))
    posterior = FrozenPosterior(UNCHANGED, (Block("spline", (0, 1, 2), layers),))
    assert posterior.risk_draws(np.full((1, 3), 1e308))[0, 0] == pytest.approx(0)


def linear(draws=1, units_in=3, units_out=1, weight=1.0):
    return Affine(np.full((draws, units_in, units_out), weight), np.zeros((1, units_out)))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Affine(np.ones((1, 3, 2)), np.ones((1, 3))), "cannot have a bias"),
        (lambda: linear(weight=np.nan), "not finite"),
        (lambda: Block("b", (0, 1), (linear(),)), "passes 2 units"),
        (lambda: Block("b", (0, 1, 2), (linear(units_out=2),)), "ends in 2 units"),
        (lambda: FrozenPosterior(UNCHANGED, (Block("b", (0, 1, 3), (linear(),)),)), "reads beyond"),
        (
            lambda: FrozenPosterior(
                UNCHANGED, [Block("b", (0, 1, 2), (linear(d),)) for d in (2, 3)]
            ),
            "number of draws",
        ),
    ],
)
def test_shapes_that_do_not_fit_are_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_a_few_rows_are_encoded_as_they_are_among_many():
    schema, values = examples.cohort()
    steps = examples.posterior(schema, values).encoding.steps
    flat = Interpolated(predictor=0, fill=1, knots=(170,), scores=(2,))
    encoding = Encoding(steps=(*steps, flat, *UNCHANGED.steps))
    values[:5, 0] = np.nan, 1e300, -1e300, *steps[0].knots[-2:]
    alone = np.vstack([encoding.apply(row[None]) for row in values[:50]])
    np.testing.assert_allclose(alone, encoding.apply(values)[:50], rtol=0, atol=1e-14)
