"""Whole commands from a cold start, beside bde and the explainable boosting machine (EBM).

    python -m benchmarks.speed COHORTS_FOLDER [bde] [ebm] [commands]

Times are by the clock, with every core free, and include starting Python. "Cold" has no compiled
programs on disk; "warm" is the same command into a new folder, since an old one keeps its fits.
EBM is stopped once it has clearly lost.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.model_selection import StratifiedKFold

from benchmarks.cohorts import Listed, listed_cohorts
from benchmarks.processes import measured, posterisk, python_with

CLEAR_MARGIN = 1.25
FITS = Path(__file__).with_name("speed_fits.py")


def peers_python() -> Path:
    # bde's sampler fails on later versions of JAX.
    peers = "sklearn-contrib-bde==1.0.2", "jax==0.7.1", "interpret-core==0.7.8", "pandas"
    return python_with("peers", *peers)


def fold_files(cohort: Listed, scratch: Path) -> list[Path]:
    """Five folds, then all rows: the six fits of a study."""
    table, outcome = cohort.predictors_and_outcome()
    folds = StratifiedKFold(5, shuffle=True, random_state=0).split(table, outcome)
    paths = []
    for number, held in enumerate([*(test for _, test in folds), []]):
        paths.append(scratch / f"{cohort.name}-{number}.csv")
        held_out = np.isin(np.arange(len(table)), held)
        table.assign(_outcome=outcome, _held_out=held_out).to_csv(paths[-1], index=False)
    return paths


def beside_bde(cohorts: dict[str, Listed], scratch: Path) -> Iterator[str]:
    folds = fold_files(cohorts["pima"], scratch)[:5]
    yield "| Pima | One cold fit, s | One warm fit, s | Log loss over five folds |"
    yield "| --- | --- | --- | --- |"
    for name, python in (("bayes", sys.executable), ("bde", peers_python())):
        cold, warm, others = (
            measured(python, FITS, name, *files, cache=scratch / name)
            for files in (folds[:1], folds[:1], folds[1:])
        )
        loss = np.average([float(run.output.split()[-1]) for run in (cold, others)], weights=[1, 4])
        yield f"| `{name}` | {cold.seconds:.1f} | {warm.seconds:.1f} | {loss:.3f} |"


def beside_ebm(cohorts: dict[str, Listed], scratch: Path) -> Iterator[str]:
    yield "| Cohort | `study --models bayes`, cold, s | Warm, s | Six EBM fits, s |"
    yield "| --- | --- | --- | --- |"
    python = peers_python()
    for name in ("pima", "nwtco", "support2"):
        cohort, cache = cohorts[name], scratch / f"{name}-cache"
        study = ["study", cohort.path, *cohort.flags, "--models=bayes", "--out"]
        cold, warm = (
            posterisk(*study, scratch / f"{name}-{run}", cache=cache).seconds for run in range(2)
        )
        limit = CLEAR_MARGIN * cold
        ebm = measured(python, FITS, "ebm", *fold_files(cohort, scratch), limit=limit).seconds
        theirs = f"over {limit:.0f}" if ebm > limit else f"{ebm:.0f}"
        yield f"| {name} | {cold:.0f} | {warm:.0f} | {theirs} |"


def commands(cohorts: dict[str, Listed], scratch: Path) -> Iterator[str]:
    yield "| Command | Seconds | Programs compiled |"
    yield "| --- | --- | --- |"
    cache, demo, gusto = scratch / "cache", scratch / "demo", cohorts["gusto"]

    def row(label: str, *arguments: object) -> str:
        before = len(list(cache.glob("*-cache")))
        seconds = posterisk(*arguments, cache=cache).seconds
        return f"| {label} | {seconds:.1f} | {len(list(cache.glob('*-cache'))) - before} |"

    yield row("`--help`", "--help")
    yield row("`demo`, cold", "demo", "--out", demo)
    yield row("`demo`, warm", "demo", "--out", scratch / "warm")
    patient = scratch / "patient.csv"
    patient.write_text("\n".join((demo / "cohort.csv").read_text().splitlines()[:2]))
    yield row("`score`, one patient", "score", demo / "model.posterisk", patient)
    study = ["study", gusto.path, *gusto.flags, "--out", scratch / "gusto"]
    yield row("The default study of gusto, cold", *study)


def main() -> None:
    tables = {"bde": beside_bde, "ebm": beside_ebm, "commands": commands}
    cohorts = {cohort.name: cohort for cohort in listed_cohorts(Path(sys.argv[1]))}
    for name in sys.argv[2:] or tables:
        with TemporaryDirectory() as scratch:
            for line in tables[name](cohorts, Path(scratch)):
                print(line, flush=True)
        print()


if __name__ == "__main__":
    main()
