"""How many times as many patients the best peer needs to match the default model's log loss.

    python -m benchmarks.patients_needed COHORTS_FOLDER [NAME...]

The folder's curves.json holds each peer's log loss after training on 20, 40, 80 and 160 events. The
samples here are the ones that the peers had.
"""

import argparse
import json
from itertools import product
from pathlib import Path

import numpy as np
from scipy.stats import gmean
from sklearn.metrics import log_loss

from benchmarks.cohorts import listed_cohorts
from benchmarks.tables import print_table
from posterisk import BayesianRiskClassifier
from posterisk.study.running.workers import run_locally

OUR_EVENTS, PEER_EVENTS = (20, 40, 80), (20, 40, 80, 160)
SAMPLES, MOST_JUDGED = 6, 6_000


def losses(cohorts, case):
    """At each size. A larger sample contains the smaller, and none contains a judged patient."""
    name, sample = case
    table, outcome = cohorts[name].predictors_and_outcome()
    rng, counts = np.random.default_rng(sample), np.bincount(outcome)
    order = np.concatenate([rng.permutation(np.flatnonzero(outcome == y)) for y in (0, 1)])
    place = np.concatenate([np.arange(count) for count in counts])

    def sampled(events):
        return place < np.repeat((events * counts / counts.min()).round(), counts)

    judged, found = rng.permutation(order[~sampled(PEER_EVENTS[-1])])[:MOST_JUDGED], []
    for events in OUR_EVENTS:
        rows = rng.permutation(order[sampled(events)])
        model = BayesianRiskClassifier(random_state=0).fit(table.iloc[rows], outcome[rows])
        found.append(log_loss(outcome[judged], model.predict_proba(table.iloc[judged])[:, 1]))
    return found


def times_as_many(ours, peers):
    """The best peer's excess loss is taken to fall as the root of its events. At most fourfold."""
    curve = np.polynomial.Polynomial.fit(np.power(PEER_EVENTS, -0.5), np.min(peers, axis=0), 1)
    limit, excess = curve.convert().coef
    return np.clip((excess / (ours - limit).clip(1e-9)) ** 2 / OUR_EVENTS, 1 / 4, 4)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--jobs", type=int)
    given = parser.parse_args()
    curves = json.loads((given.folder / "curves.json").read_text())
    cohorts = {c.name: c for c in listed_cohorts(given.folder, given.names or list(curves))}
    done = dict(run_locally(losses, cohorts, list(product(cohorts, range(SAMPLES))), given.jobs))
    needed = {
        name: times_as_many(
            np.mean([done[name, sample] for sample in range(SAMPLES)], axis=0),
            list(curves[name].values()),
        )
        for name in cohorts
    }
    print_table(
        {"Cohort": name} | {f"{n} events": f"{x:.2f}" for n, x in zip(OUR_EVENTS, row, strict=True)}
        for name, row in needed.items()
    )
    print(f"Geometric mean {gmean(list(needed.values()), axis=None):.2f}")


if __name__ == "__main__":
    main()
