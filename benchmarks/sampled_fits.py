"""Whether models fitted on samples give the risks of the population.

    python -m benchmarks.sampled_fits COHORTS [--only public|simulated] [--models a,b] [--seeds N]

The first table is O:E on a whole public cohort, of models fitted on a sample of it. The second is
how often 95% intervals hold the true risks of new patients, after fits on simulated samples.
"""

import argparse
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from benchmarks.coverage import NEW_PATIENTS, judged, measure
from benchmarks.known_risks import simulate, simulate_times
from benchmarks.tables import print_table
from posterisk.cohort.target import BinaryTarget, TimeToEvent
from posterisk.models.frames import predictors_and_values
from posterisk.models.keys import Key
from posterisk.models.registry import MODELS, default_models
from posterisk.models.training import Training
from posterisk.stats.sampling import Sampling
from posterisk.study.jobs.development import develop
from posterisk.study.planning.plan import Plan

DESIGNS = ("predictors", "outcome", "both", "clusters")
SHAPES = ("linear", "smooth", "interacting", "step")
POPULATION, SAMPLE, CLUSTERS = 20_000, 1000, 40
CLUSTER_SD = 0.5  # of a cluster's own log-odds or log hazard, which no predictor records
FIVE_YEARS = 1826.0


def public_samples(folder):
    """Each cohort's name, predictors and target, with the sampled rows and their design."""
    nwtco = pd.read_csv(folder / "nwtco.csv")
    relapse, table = nwtco["rel"].to_numpy(), nwtco[["instit", "histol", "stage", "study", "age"]]
    rows = np.flatnonzero(nwtco["in.subcohort"] | relapse)
    controls = np.sum(relapse == 0) / np.sum(relapse[rows] == 0)
    design = Sampling.of(np.where(relapse[rows], 1, controls))
    yield "nwtco, weights", table, BinaryTarget(relapse), rows, design
    timed = TimeToEvent(nwtco["edrel"].to_numpy(float), relapse, (FIVE_YEARS,))
    yield "nwtco by 5 years, weights", table, timed, rows, design

    gusto = pd.read_csv(folder / "gusto.csv").drop(columns=["grpl", "grps", "tpa", "regl"])
    died = gusto.pop("day30").to_numpy()
    survivors = np.random.default_rng(0).choice(np.flatnonzero(died == 0), died.sum(), False)
    rows = np.r_[np.flatnonzero(died), survivors]
    design = Sampling.case_control(died[rows], np.arange(len(rows)), died.mean())
    yield "gusto 1:1, prevalence", gusto, BinaryTarget(died), rows, design


def observed_to_expected(model, table, target, rows, design):
    patient = np.arange(len(table))
    predictors, values = predictors_and_values(table)
    sampled = replace(target.take(rows), sampling=design)
    training = Training(predictors, values[rows], sampled, patient[: len(rows)])
    developed = develop(training, Key(model), Plan(outcome="y"), np.random.default_rng(0))
    posterior = developed.fitted.filled("learned", developed.outputs[Key(model)].posterior)
    parts = np.array_split(values, 20)
    risk = np.concatenate([posterior.risk_draws(part).mean(axis=0) for part in parts])
    return target.observed(patient).rate / risk.mean()


def population(shape, timed, cluster_effect, rng):
    """Predictors, outcomes, and the true risks with the clusters' effects averaged out."""
    rows = len(cluster_effect)
    nodes, masses = np.polynomial.hermite_e.hermegauss(21)
    nodes, masses = nodes * CLUSTER_SD * cluster_effect.any(), masses / masses.sum()
    if not timed:
        x, _, risk = simulate(shape, 0.12, rows, rng)
        outcome = rng.binomial(1, expit(logit(risk) + cluster_effect))
        return x, BinaryTarget(outcome), expit(logit(risk)[:, None] + nodes) @ masses
    x, _, _, risk = simulate_times("proportional", shape, 0.3, rows, rng)
    hazard = -np.log1p(-risk(1.0).clip(max=1 - 1e-12)) / 3
    time, leaving = rng.exponential(size=(2, rows))
    time, leaving = time / (hazard * np.exp(cluster_effect)), 3 * leaving
    target = TimeToEvent(np.minimum(time, leaving), (time < leaving).astype(int), (1.0,))
    return x, target, -np.expm1(-hazard[:, None] * np.exp(nodes)) @ masses


def intervals_judged(_, case):
    seed, model, timed, design = case
    rng = np.random.default_rng([seed, int(timed), DESIGNS.index(design)])
    cluster = np.arange(POPULATION + NEW_PATIENTS) % CLUSTERS
    effect = rng.normal(0, CLUSTER_SD * (design == "clusters"), CLUSTERS)[cluster]
    # A regression is judged where its form is right.
    shape = SHAPES[seed % len(SHAPES)] if model == "bayes" else "linear"
    x, target, risk = population(shape, timed, effect, rng)
    chance = np.exp(0.6 * x[:, 0] * (design != "outcome"))
    chance *= np.where(target.event, 5 if design in ("outcome", "both") else 1, 1)
    chance = (chance * SAMPLE / chance[:POPULATION].sum()).clip(max=1)
    rows = np.flatnonzero(rng.random(POPULATION) < chance[:POPULATION])
    sampling = Sampling.of(1 / chance[rows], cluster[rows] if design == "clusters" else None)
    shown = np.r_[rows, np.arange(POPULATION, len(x))]
    return judged(model, x[shown], replace(target.take(rows), sampling=sampling), risk[shown], rng)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohorts", type=Path)
    parser.add_argument("--only", choices=["public", "simulated"])
    parser.add_argument("--models", type=lambda names: names.split(","))
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--resume", type=Path, help="Keep finished fits here, and skip them.")
    given = parser.parse_args()
    if given.only != "simulated":
        print_table(
            {"Sample": name, "Model": model, "O:E": f"{observed_to_expected(model, *sample):.3f}"}
            for name, *sample in public_samples(given.cohorts)
            for model in given.models or default_models(sample[1].kind)
            if MODELS[model].takes(sample[1].kind)
        )
    if given.only != "public":
        models = given.models or ["bayes", "logistic", "cox"]
        cases = product(range(given.seeds), models, (False, True), DESIGNS)
        cases = [case for case in cases if MODELS[case[1]].takes("timed" if case[2] else "binary")]
        names = ["seed", "model", "timed", "design"]
        fits = measure(intervals_judged, cases, names, given.jobs, given.resume)
        print_table(
            {"Model": model, "Outcome": "time to event" if timed else "binary"}
            | {
                design: f"{each.coverage.mean():.1%} ± {100 * each.coverage.sem():.1f}"
                for design, each in own.groupby("design", sort=False)
            }
            for (model, timed), own in fits.groupby(["model", "timed"])
        )


if __name__ == "__main__":
    main()
