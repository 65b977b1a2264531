"""Today's commands beside those of release 68c4eb6, in one run.

    python -m benchmarks.release COHORTS_FOLDER [pima] [rerun] [validate] [censored] [gusto] ...

Both run on this environment's libraries, with the same models and folds. Times are by the clock,
with Python's start included, so leave every core free. "Cold" has no compiled programs on disk;
"warm" is the same command into a new folder. Each version scores with the model that it saves.
A target of 1 asks only that the work be no slower. The first three take three minutes together.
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

RELEASE = "68c4eb6"
REPOSITORY = Path(__file__).parents[1]
WORK = "pima", "rerun", "validate", "censored", "gusto", "score", "explain", "levels"
NO_SLOWER = "1"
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
        out, design = self.folder / "model", ("--models=bayes", "--design=holdout")
        self.run("study", cohort, *flags, *design, "--out", out, "--overwrite")
        return out / "model.posterisk"


@dataclass(frozen=True)
class Contest:
    versions: tuple[Version, Version]  # the release, then today's
    scratch: Path
    given: argparse.Namespace

    def pima(self) -> Iterator[Row]:
        return self._default_study("pima", cold="0.7", warm=NO_SLOWER)

    def rerun(self) -> Iterator[Row]:
        study = self._file("cohort", simulated(2000)[0]), "--outcome=event"
        self._studied("rerun", *study, "--threshold=0.1")
        runs = self._studied("rerun", *study, "--threshold=0.2", "--overwrite")
        yield row("Running again with another threshold, 2,000 patients", "0.5", *runs)

    def validate(self) -> Iterator[Row]:
        return self._validated("yes or no", simulated(2000 + self.given.validated)[0])

    def censored(self) -> Iterator[Row]:
        table = with_follow_up(*simulated(2000 + self.given.validated))
        return self._validated("time to event", table, "--time=years", "--horizon=1")

    def gusto(self) -> Iterator[Row]:
        return self._default_study("gusto", cold=NO_SLOWER)

    def score(self) -> Iterator[Row]:
        table = simulated(max(self.given.patients, self.given.rows))[0]
        runs = self._scored(
            table[: self.given.rows], ["--outcome=event"], table[: self.given.patients]
        )
        yield row(f"`score`, {self.given.patients:,} complete patients", NO_SLOWER, *runs)

    def explain(self) -> Iterator[Row]:
        table, flags = wdbc.wdbc_table(), [f"--outcome={wdbc.OUTCOME}", f"--event={wdbc.EVENT}"]
        runs = self._scored(table, flags, table[:100], "--explain")
        yield row("`score --explain`, 100 WDBC patients", NO_SLOWER, *runs)

    def levels(self) -> Iterator[Row]:
        rows, levels = self.given.rows, self.given.levels
        cohort = self._file("cohort", with_many_levels(rows, levels))
        flags = "--outcome=event", "--categorical=clinic", "--models=logistic"
        runs = self._studied("levels", cohort, *flags)
        yield row(f"`logistic`, {levels} levels on {rows:,} rows", NO_SLOWER, *runs)

    def _default_study(self, name: str, **targets: str) -> Iterator[Row]:
        (cohort,) = listed_cohorts(self.given.cohorts, [name])
        for state, target in targets.items():
            runs = self._studied(state, cohort.path, *cohort.flags)
            yield row(f"Default study of {name}, {state}", target, *runs)

    def _validated(self, kind: str, table: pd.DataFrame, *flags: str) -> Iterator[Row]:
        development = self._file("cohort", table[:2000])
        patients = self._file("patients", table[2000:])
        models = [v.saved_model(development, "--outcome=event", *flags) for v in self.versions]
        runs = [
            version.run("validate", model, patients, "--out", version.folder / "validated")
            for version, model in zip(self.versions, models, strict=True)
        ]
        yield row(f"`validate`, {self.given.validated:,} rows, {kind}", "0.5 of CPU time", *runs)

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


def with_follow_up(table: pd.DataFrame, risk: np.ndarray) -> pd.DataFrame:
    """Constant hazards that give each risk by one year, and censoring over three years."""
    rng = np.random.default_rng(1)
    ends, leaves = rng.exponential(-1 / np.log1p(-risk)), rng.uniform(0, 3, len(risk))
    years = np.ceil(np.minimum(ends, leaves) * 1000) / 1000
    return table.assign(years=years, event=(ends <= leaves).astype(int))


def row(work: str, target: str, then: Measured, now: Measured) -> Row:
    return {
        "Work": work,
        "Release, s": f"{then.seconds:.1f}",
        "Now, s": f"{now.seconds:.1f}",
        "Ratio": f"{now.seconds / then.seconds:.2f}",
        "Target": target,
        "Release, CPU s": f"{then.cpu_seconds:.1f}",
        "Now, CPU s": f"{now.cpu_seconds:.1f}",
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
    for name in given.names or WORK:
        with TemporaryDirectory() as scratch:
            then, now = (Version(source, Path(scratch, key)) for key, source in sources.items())
            yield from getattr(Contest((then, now), Path(scratch), given), name)()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohorts", type=Path)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(WORK)}; all by default")
    parser.add_argument("--patients", type=int, default=1_000_000, help="to score")
    parser.add_argument("--validated", type=int, default=50_000, help="rows to validate")
    parser.add_argument("--rows", type=int, default=10_000, help="of a simulated cohort")
    parser.add_argument("--levels", type=int, default=900)
    given = parser.parse_args()
    with TemporaryDirectory() as folder:
        print_table(rows_of(given, unpacked_release(Path(folder))))


if __name__ == "__main__":
    main()
