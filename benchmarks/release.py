"""Today's commands beside those of release 22a4dc9, in one run.

    python -m benchmarks.release COHORTS_FOLDER [pima] [gusto] [score] [explain] [levels]

Both run on this environment's libraries, with the same models and folds. Times are by the clock,
with Python's start included, so leave every core free. "Cold" has no compiled programs on disk;
"warm" is the same command into a new folder. Each version scores with the model that it saves.
"""

import argparse
import io
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.cohorts import listed_cohorts
from benchmarks.processes import Measured, measured
from benchmarks.scale import simulated
from benchmarks.tables import print_table
from posterisk.replications import wdbc

RELEASE = "22a4dc9"
REPOSITORY = Path(__file__).parents[1]
MODELS = "--models=bayes,dropout,variational,logistic,spline,boosting,single"
Row = dict[str, str]


@dataclass(frozen=True)
class Version:
    source: Path
    folder: Path  # for its results and compiled programs

    def run(self, *arguments: object) -> Measured:
        command = sys.executable, "-m", "posterisk", *arguments
        return measured(*command, cache=self.folder / "programs", source=self.source)

    def saved_model(self, cohort: Path, *flags: str) -> Path:
        """A hold-out saves the same model as cross-validation does, and sooner."""
        out = self.folder / "model"
        self.run("study", cohort, *flags, "--models=bayes", "--design=holdout", "--out", out)
        return out / "model.posterisk"


@dataclass(frozen=True)
class Contest:
    versions: tuple[Version, Version]  # the release, then today's
    scratch: Path
    given: argparse.Namespace

    def pima(self) -> Iterator[Row]:
        return self._default_study("pima", "cold", "warm")

    def gusto(self) -> Iterator[Row]:
        return self._default_study("gusto", "cold")

    def score(self) -> Iterator[Row]:
        table = simulated(max(self.given.patients, self.given.rows))[0]
        runs = self._scored(
            table[: self.given.rows], ["--outcome=event"], table[: self.given.patients]
        )
        yield row(f"`score`, {self.given.patients:,} complete patients", 0.4, *runs)

    def explain(self) -> Iterator[Row]:
        table, flags = wdbc.wdbc_table(), [f"--outcome={wdbc.OUTCOME}", f"--event={wdbc.EVENT}"]
        runs = self._scored(table, flags, table[:100], "--explain")
        yield row("`score --explain`, 100 WDBC patients", 0.5, *runs)

    def levels(self) -> Iterator[Row]:
        rows, levels = self.given.rows, self.given.levels
        cohort = self._file("cohort", with_many_levels(rows, levels))
        flags = "--outcome=event", "--categorical=clinic", "--models=logistic"
        runs = self._studied("levels", cohort, *flags)
        yield row(f"`logistic`, {levels} levels on {rows:,} rows", 0.2, *runs)

    def _default_study(self, name: str, *states: str) -> Iterator[Row]:
        (cohort,) = listed_cohorts(self.given.cohorts, [name])
        for state in states:
            runs = self._studied(state, cohort.path, *cohort.flags, MODELS)
            yield row(f"Default study of {name}, {state}", 0.6, *runs)

    def _studied(self, name: str, *arguments: object) -> list[Measured]:
        runs = [v.run("study", *arguments, "--out", v.folder / name) for v in self.versions]
        then, now = (pd.read_csv(v.folder / name / "predictions.csv").fold for v in self.versions)
        if not then.equals(now):
            raise RuntimeError("The two versions held out different folds.")
        return runs

    def _scored(
        self, cohort: pd.DataFrame, flags: list[str], table: pd.DataFrame, *scoring: str
    ) -> list[Measured]:
        development, patients = self._file("cohort", cohort), self._file("patients", table)
        models = [version.saved_model(development, *flags) for version in self.versions]
        return [
            version.run("score", model, patients, *scoring, "--out", version.folder / "scores.csv")
            for version, model in zip(self.versions, models, strict=True)
        ]

    def _file(self, name: str, table: pd.DataFrame) -> Path:
        table.to_csv(path := self.scratch / f"{name}.csv", index=False)
        return path


def with_many_levels(rows: int, levels: int) -> pd.DataFrame:
    """Five measurements, and a clinic that has a small effect of its own."""
    rng = np.random.default_rng(0)
    x, clinic = rng.normal(size=(rows, 5)), rng.permutation(rows) % levels
    risk = expit(x.sum(axis=1) / 3 + rng.normal(0, 0.5, levels)[clinic] - 1.5)
    table = pd.DataFrame(x.round(3)).add_prefix("x")
    return table.assign(clinic=[f"c{each}" for each in clinic], event=rng.binomial(1, risk))


def row(work: str, target: float, then: Measured, now: Measured) -> Row:
    return {
        "Work": work,
        "Release, s": f"{then.seconds:.1f}",
        "Now, s": f"{now.seconds:.1f}",
        "Ratio": f"{now.seconds / then.seconds:.2f}",
        "Target": str(target),
        "Ratio of CPU time": f"{now.cpu_seconds / then.cpu_seconds:.2f}",
        "Release, GB": f"{then.gigabytes:.2f}",
        "Now, GB": f"{now.gigabytes:.2f}",
    }


def unpacked_release(folder: Path) -> Path:
    command = ["git", "archive", RELEASE, "src"]
    archive = subprocess.run(command, cwd=REPOSITORY, stdout=subprocess.PIPE, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return folder / "src"


def rows_of(given: argparse.Namespace, release: Path) -> Iterator[Row]:
    sources = {"release": release, "now": REPOSITORY / "src"}
    for source in sources.values():
        # As pip does on installing, or the first command would pay for it.
        subprocess.run([sys.executable, "-m", "compileall", "-q", source], check=True)
    for name in given.names or ("pima", "gusto", "score", "explain", "levels"):
        with TemporaryDirectory() as scratch:
            then, now = (Version(source, Path(scratch, key)) for key, source in sources.items())
            yield from getattr(Contest((then, now), Path(scratch), given), name)()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohorts", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--patients", type=int, default=1_000_000, help="to score")
    parser.add_argument("--rows", type=int, default=10_000, help="of a simulated cohort")
    parser.add_argument("--levels", type=int, default=900)
    given = parser.parse_args()
    with TemporaryDirectory() as folder:
        print_table(rows_of(given, unpacked_release(Path(folder))))


if __name__ == "__main__":
    main()
