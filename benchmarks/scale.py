"""Time and memory as the rows grow, on simulated cohorts of 30 predictors.

python -m benchmarks.scale [--models a,b] [--design cv] [ROWS...]
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.processes import posterisk


def simulated(rows: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Twenty measurements and ten categories, and the true risks, which average about 10%."""
    rng = np.random.default_rng(0)
    x, codes = rng.normal(size=(rows, 20)), rng.integers(3, size=(rows, 10))
    log_odds = x[:, :5].sum(axis=1) / 3 + np.abs(x[:, 5]) + x[:, 6] * x[:, 7] / 2 + codes[:, 0] / 2
    table = pd.DataFrame(x.round(3)).add_prefix("x")
    table = table.join(pd.DataFrame(np.array(["a", "b", "c"])[codes]).add_prefix("c"))
    risk = expit(log_odds - 4)
    return table.assign(event=rng.binomial(1, risk)), risk


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int, nargs="*", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--models", default="bayes")
    parser.add_argument("--design", default="cv")
    given = parser.parse_args()
    print("| Rows | `study`, s | `study`, GB | `score`, s | `score`, GB |")
    print("| --- | --- | --- | --- | --- |")
    for rows in given.rows:
        with TemporaryDirectory() as scratch:
            cohort, run = Path(scratch, "cohort.csv"), Path(scratch, "run")
            simulated(rows)[0].to_csv(cohort, index=False)
            flags = ["--outcome=event", "--models", given.models, "--design", given.design]
            study = posterisk("study", cohort, *flags, "--out", run)
            score = posterisk("score", run / "model.posterisk", cohort, "--out", run / "scores.csv")
        cells = (f"{each.seconds:.0f} | {each.gigabytes:.2f}" for each in (study, score))
        print(f"| {rows:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
