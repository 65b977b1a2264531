"""Small simulated cohorts and made-up posteriors, for tests that need no fitting."""

from dataclasses import replace

import numpy as np
import pandas as pd

from posterisk.cohort.schema import Outcome, Predictor, Schema, TimeFrame
from posterisk.models.encoders import fit_encoding, normal_score, z_score
from posterisk.scoring.graph.heads import HazardHead, LogisticHead
from posterisk.scoring.graph.layers import Affine, Block, Diagonal, Elementwise
from posterisk.scoring.graph.posterior import FrozenPosterior
from posterisk.scoring.model import build_model
from posterisk.scoring.referral import ReferralPlan

OUTCOME = Outcome(name="relapse", event="yes", non_event="no")


def cohort(rows=400, extra=0, seed=0):
    """Weight follows height; the marker is skewed and has gaps; no male is pregnant."""
    rng = np.random.default_rng(seed)
    height = rng.normal(170, 9, rows)
    male = rng.random(rows) < 0.5
    columns = {
        Predictor(name="height", kind="number", label="Height, cm"): height.round(1),
        Predictor(name="weight", kind="number"): (height - 95 + rng.normal(0, 2, rows)).round(1),
        Predictor(name="marker", kind="number"): np.where(
            rng.random(rows) < 0.2, np.nan, rng.lognormal(0, 1, rows).round(3)
        ),
        Predictor(name="sex", kind="category", levels=("female", "male")): male,
        Predictor(name="pregnant", kind="number"): ~male & (rng.random(rows) < 0.5),
        Predictor(name="stage", kind="category", levels=("I", "II", "III", "IV")): rng.choice(
            [0, 1, 2, np.nan], rows
        ),
    }
    for index in range(extra):
        columns[Predictor(name=f"x{index}", kind="number")] = rng.normal(size=rows).round(3)
    schema = Schema(predictors=tuple(columns), outcome=OUTCOME, id="patient")
    return schema, np.column_stack(list(columns.values())).astype(float)


def affine(rng, draws, units_in, units_out, dtype=np.float32):
    """Draws that scatter about one mean, as a posterior's do."""
    weight = rng.normal(size=(units_in, units_out)) + 0.3 * rng.normal(
        size=(draws, units_in, units_out)
    )
    bias = 0.2 * rng.normal(size=(draws, units_out))
    return Affine((0.8 * weight / np.sqrt(units_in)).astype(dtype), bias.astype(dtype))


def cut_offs(rng, draws, inputs):
    """Steep steps, whose places differ between draws."""
    steps = Diagonal(*rng.normal(0, 10, (2, draws, len(inputs))))
    return Block(
        "cut-offs", inputs, (steps, Elementwise("tanh"), affine(rng, draws, len(inputs), 1))
    )


def posterior(schema, values, draws=48, seed=0):
    """Every kind of encoding step, layer, function and precision in one model."""
    rng = np.random.default_rng(seed)
    encoding = fit_encoding(
        values, schema.predictors, lambda i, x: [normal_score(i, x), z_score(i, x)]
    )
    inputs = tuple(range(len(encoding.sources)))
    n = len(inputs)
    masks = Diagonal(rng.choice([0.0, 1.25], (draws, 5), p=[0.2, 0.8]), np.zeros((1, 5)))
    knots = Diagonal(np.full((1, 4), 0.5), rng.normal(size=(1, 4)) / 2)
    layers = {
        "linear": (affine(rng, draws, n, 1, np.float64),),
        "network": (
            affine(rng, draws, n, 3, np.float16),
            Elementwise("gelu"),
            affine(rng, draws, 3, 1),
        ),
        "dropout": (
            affine(rng, 1, n, 5),
            Elementwise("leaky_relu"),
            masks,
            affine(rng, 1, 5, 3),
            Elementwise("relu"),
            affine(rng, 1, 3, 1),
        ),
    }
    smooth = (knots, Elementwise("tanh"), Elementwise("cube"), affine(rng, draws, 4, 1))
    blocks = [Block(name, inputs, each) for name, each in layers.items()]
    return FrozenPosterior(
        encoding, (*blocks, Block("smooth", (0, 0, 2, 2), smooth)), LogisticHead(-0.8, 0.9)
    )


def model(extra=0, draws=48, **referral):
    return model_of(*cohort(extra=extra), draws, **referral)


def model_of(schema, values, draws=48, threshold=0.15, **referral):
    return build_model(
        "made-up",
        schema,
        posterior(schema, values, draws),
        values,
        threshold=threshold,
        referral=ReferralPlan(**referral),
        rng=np.random.default_rng(0),
    )


def table(schema, values):
    """A coded matrix as the data frame that a user would have."""
    columns = {schema.id: [f"p{row:03}" for row in range(len(values))]} if schema.id else {}
    for predictor, x in zip(schema.predictors, values.T, strict=True):
        named = [None if v != v else predictor.levels[int(v)] for v in x] if predictor.levels else x
        columns[predictor.name] = named
    return pd.DataFrame(columns)


class Given:
    """A posterior whose "coded matrix" is its draws: one row a patient, one column a draw."""

    def risk_draws(self, values):
        return values.T


def timed_model(draws=48):
    """Two causes whose effects change with time, for horizons of 5 and 10 years."""
    schema, values = cohort()
    frame = TimeFrame(time="years", horizons=(5, 10), unit="years", competing=("died",))
    outcome = OUTCOME.model_copy(update={"follow_up": frame})
    plain, rng = posterior(schema, values, draws), np.random.default_rng(1)
    blocks = tuple(replace(block, output=n % 3) for n, block in enumerate(plain.blocks))
    head = HazardHead(
        ends=np.array([1.0, 2.5, 5.0, 10.0]),
        baseline=rng.gamma(20, 0.002, (draws, 2, 4)),
        loadings=rng.normal(0.3, 0.3, (1, 2, 4, 3)),
        saturation=rng.random((draws, 2, 4)),
        horizon=5.0,
    )
    return build_model(
        "made-up",
        schema.model_copy(update={"outcome": outcome}),
        FrozenPosterior(plain.encoding, blocks, head),
        values,
        threshold=0.15,
        referral=ReferralPlan(),
        rng=rng,
    )


def with_profile(model, **parts):
    return replace(model, profile=replace(model.profile, **parts))
