"""Cold studies with an NVIDIA GPU, and with the card hidden.

    python -m benchmarks.gpu COHORTS_FOLDER [--rows ROWS...] [--only STUDY...]

The public cohorts have the default models. The simulated ones, of 30 predictors, have `bayes`
alone. The first study that uses the card is run again with three workers, and must repeat exactly.
"""

import argparse
import json
import os
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.cohorts import listed_cohorts
from benchmarks.processes import posterisk
from benchmarks.scale import simulated
from benchmarks.tables import print_table


def simulated_study(rows, timed, folder):
    """With a time to event, the hazard is constant and about a third are censored by time 1."""
    (table, risk), rng = simulated(rows), np.random.default_rng(1)
    path, flags = folder / "simulated.csv", ["--outcome=event", "--models=bayes"]
    if timed:
        event, censoring = rng.exponential(-1 / np.log1p(-risk)), rng.exponential(2.5, rows)
        table = table.assign(event=(event < censoring) * 1, years=np.minimum(event, censoring))
        flags += ["--time=years", "--horizon=1"]
    table.to_csv(path, index=False)
    return path, *flags


def studied(arguments, platforms):
    """The seconds, the held-out risks of `bayes`, and the results."""
    with TemporaryDirectory() as scratch, patch.dict(os.environ, JAX_PLATFORMS=platforms):
        out = Path(scratch, "run")
        run = posterisk("study", *arguments, "--out", out, cache=Path(scratch, "programs"))
        results = json.loads((out / "results.json").read_text("utf-8"))
        return run.seconds, pd.read_csv(out / "predictions.csv")["bayes"], results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, nargs="*", default=[100_000, 1_000_000])
    parser.add_argument("--only", nargs="*", default=["pima", "gusto", "binary", "timed"])
    given, repeats = parser.parse_args(), []

    def row(name, arguments):
        hidden, on_cpu, cpu_results = studied(arguments, "cpu")
        seconds, risk, results = studied(arguments, "")
        chosen = results["fits"]["bayes"]["final"]["settings"]
        if "GPU" in chosen and not repeats:
            repeats.append(risk.equals(studied([*arguments, "--jobs=3"], "")[1]))
        briers = (each["models"]["bayes"]["brier"]["estimate"] for each in (cpu_results, results))
        return {
            "Study": name,
            "Sampled on": chosen.get("GPU", "CPU"),
            "Rows used": chosen.get("rows used", "All"),
            "Card hidden, s": f"{hidden:.1f}",
            "With it, s": f"{seconds:.1f}",
            "Ratio": f"{seconds / hidden:.2f}",
            "Brier scores": ", ".join(f"{brier:.5f}" for brier in briers),
            "Mean difference in risk": f"{(risk - on_cpu).abs().mean():.4f}",
        }

    def rows(folder):
        for listed in listed_cohorts(given.folder, given.only):
            yield row(listed.name, [listed.path, *listed.flags])
        for count in given.rows:
            for kind in sorted({"binary", "timed"} & set(given.only)):
                yield row(f"{count:,}, {kind}", simulated_study(count, kind == "timed", folder))

    with TemporaryDirectory() as scratch:
        print_table(rows(Path(scratch)))
    print("Repeats exactly with other workers:", *repeats or ["no study used the card"])


if __name__ == "__main__":
    main()
