"""The cost of unknown values and of many columns, beside release 68c4eb6.

    python -m benchmarks.unknown_speed [score] [explain] [page] [study] [--models FOLDER]

The cohorts are simulated, with a tenth of the cells blank. Times are CPU time. Both versions score
and explain with the model that the release saves, and read every blank as unknown. `page` needs
Chromium.
"""

import argparse
import json
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from playwright.sync_api import Browser, sync_playwright
from scipy.special import expit

from benchmarks.processes import measured
from benchmarks.release import REPOSITORY, Row, Version, unpacked_release
from benchmarks.tables import print_table
from tests.service.pages import READY, enter

WORK = "score", "explain", "page", "study"
ROWS, BLANK = 1000, 0.1
SCORED = {30: 1000, 100: 400, 300: 100}  # patients, by the number of predictors
EXPLAINED = {30: 4, 65: 2}
STUDIED = 100, 300
SCORER = """
import json, sys, time, warnings, pandas, posterisk, threadpoolctl
warnings.simplefilter("ignore")
model, patients = posterisk.load(sys.argv[1]), pandas.read_csv(sys.argv[2])
with threadpoolctl.threadpool_limits(1):
    model.score(patients[:1], blanks="unknown")
    start = time.process_time()
    scores = model.score(patients, blanks="unknown", explain=sys.argv[3] == "True")
    print(json.dumps([time.process_time() - start, scores.select_dtypes(float).values.tolist()]))
"""
Timed = tuple[float, list[list[float]]]  # CPU seconds, and each patient's figures


def simulated(rows: int, predictors: int, seed: int) -> pd.DataFrame:
    """Five factors lie behind the predictors, of which every fifth is a category."""
    loadings = np.random.default_rng(predictors).normal(0, 0.4, (5, predictors))
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 5)) @ loadings + rng.normal(size=(rows, predictors))
    risk = expit(x[:, :8].sum(axis=1) / 3 + np.abs(x[:, 8]) / 2 - 2)
    table = pd.DataFrame(x.round(2)).add_prefix("x")
    for name in table.columns[4::5]:
        table[name] = pd.cut(table[name], [-np.inf, -0.5, 0.5, np.inf], labels=list("abc"))
    return table.mask(rng.random(x.shape) < BLANK).assign(event=rng.binomial(1, risk))


@dataclass(frozen=True)
class Contest:
    versions: tuple[Version, Version]  # the release, then today's
    scratch: Path
    models: Path

    def score(self) -> Iterator[Row]:
        for predictors, patients in SCORED.items():
            yield row("Scoring", predictors, *self._scored(predictors, patients, explain=False))

    def explain(self) -> Iterator[Row]:
        for predictors, patients in EXPLAINED.items():
            yield row("Explaining", predictors, *self._scored(predictors, patients, explain=True))

    def page(self) -> Iterator[Row]:
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            for predictors, patients in EXPLAINED.items():
                table, runs = new_patients(patients, predictors), []
                for version in self.versions:
                    file = version.folder / f"{predictors}.html"
                    version.run("calculator", self._model(predictors), "--out", file)
                    runs.append(entered(browser, file, table))
                yield row("Explaining in the calculator", predictors, *runs)

    def study(self) -> Iterator[Row]:
        for predictors in STUDIED:
            study = "study", self._cohort(predictors), "--outcome=event", "--models=bayes"
            then, now = (
                version.run(*study, "--out", version.folder / f"{predictors}").cpu_seconds
                for version in self.versions
            )
            yield compared("A study of `bayes`, s", predictors, then, now)

    def _cohort(self, predictors: int) -> Path:
        simulated(ROWS, predictors, seed=0).to_csv(path := self.scratch / "cohort.csv", index=False)
        return path

    def _model(self, predictors: int) -> Path:
        path = self.models / f"{predictors}.posterisk"
        if not path.exists():
            saved = self.versions[0].saved_model(self._cohort(predictors), "--outcome=event")
            shutil.copy(saved, path)
        return path

    def _scored(self, predictors: int, patients: int, *, explain: bool) -> list[Timed]:
        new_patients(patients, predictors).to_csv(path := self.scratch / "new.csv", index=False)
        command = sys.executable, "-c", SCORER, self._model(predictors), path, explain
        return [json.loads(measured(*command, source=v.source).output) for v in self.versions]


def new_patients(count: int, predictors: int) -> pd.DataFrame:
    table = simulated(2 * count + 10, predictors, seed=1).drop(columns="event")
    return table[table.isna().any(axis=1)][:count]


def entered(browser: Browser, file: Path, table: pd.DataFrame) -> Timed:
    """From entering each patient until the page shows the reasons."""
    page = browser.new_page()
    page.goto(file.as_uri())
    page.wait_for_selector(READY)
    page.set_default_timeout(0)
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable")

    def seconds() -> float:
        metrics = session.send("Performance.getMetrics")["metrics"]
        return next(each["value"] for each in metrics if each["name"] == "ThreadTime")

    start, coded = seconds(), table.apply(lambda x: x if x.dtype == float else x.cat.codes)
    shown = [enter(page, patient) for patient in coded.mask(table.isna()).to_numpy(float)]
    taken = seconds() - start
    page.close()
    return taken, [[each["risk"], *(x["value"] for x in each["reasons"])] for each in shown]


def row(work: str, predictors: int, then: Timed, now: Timed) -> Row:
    each = (1000 * seconds / len(figures) for seconds, figures in (then, now))
    difference = np.abs(np.subtract(then[1], now[1])).max()
    return compared(f"{work}, ms a patient", predictors, *each, f"{difference:.0e}")


def compared(work: str, predictors: int, then: float, now: float, difference: str = "") -> Row:
    return {
        "Work": work,
        "Predictors": f"{predictors}",
        "Release": f"{float(f'{then:.3g}'):,g}",
        "Now": f"{float(f'{now:.3g}'):,g}",
        "Ratio": f"{now / then:.2f}",
        "Largest difference in results": difference,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(WORK)}; all by default")
    parser.add_argument("--models", type=Path, help="a folder that keeps the release's models")
    given = parser.parse_args()
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        sources = {"release": unpacked_release(scratch), "now": REPOSITORY / "src"}
        then, now = (Version(source, scratch / name) for name, source in sources.items())
        contest = Contest((then, now), scratch, given.models or scratch)
        for each in (then.folder, now.folder, contest.models):
            each.mkdir(exist_ok=True)
        print_table(each for name in given.names or WORK for each in getattr(contest, name)())


if __name__ == "__main__":
    main()
