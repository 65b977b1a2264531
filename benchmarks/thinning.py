"""The default model on a thinned cohort beside the same sampler on every row.

python -m benchmarks.thinning [ROWS]
"""

import sys
from time import process_time

import numpy as np

from benchmarks.scale import simulated
from benchmarks.tables import print_table
from posterisk import BayesianRiskClassifier
from posterisk.models.devices import CPU

NEW_PATIENTS = 10_000


def main(rows=100_000):
    table, truth = simulated(rows + NEW_PATIENTS)
    outcome, truth = table.pop("event"), truth[rows:]

    def row(max_rows):
        start = process_time()
        model = BayesianRiskClassifier(max_rows=max_rows, random_state=0)
        model.fit(table[:rows], outcome[:rows])
        seconds, draws = process_time() - start, model.predict_draws(table[rows:])
        risk, (low, high) = draws.mean(axis=0), np.quantile(draws, [0.025, 0.975], axis=0)
        loss = -np.mean(truth * np.log(risk) + (1 - truth) * np.log1p(-risk))
        return {
            "`max_rows`": f"{max_rows:,}",
            "CPU s": f"{seconds:.0f}",
            "Expected log loss": f"{loss:.4f}",
            "Mean error in risk": f"{np.abs(risk - truth).mean():.4f}",
            "Coverage": f"{np.mean((low <= truth) & (truth <= high)):.1%}",
            "Width": f"{np.mean(high - low):.3f}",
        }

    print_table(map(row, (CPU.max_rows, rows)))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
