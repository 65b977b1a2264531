"""The app on gusto: how soon its columns appear, and how its pages answer while a study runs.

    python -m benchmarks.app COHORTS_FOLDER

The columns are timed in Chromium, from choosing the file, in an app that has just started.
"""

import shutil
import sys
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks.cohorts import Listed, listed_cohorts
from benchmarks.processes import posterisk
from tests.app.driving import App, User


def seconds_to_columns(app: App, cohort: Listed) -> float:
    with sync_playwright() as playwright:
        user = User(playwright.chromium.launch(executable_path=shutil.which("chromium")), app)
        user.visit("/")
        start = time.perf_counter()
        user.begin(cohort.path)
        user.page.wait_for_selector("#columns")
        return time.perf_counter() - start


def while_a_study_runs(app: App, cohort: Listed) -> dict[str, list[float]]:
    """Each page in turn, for as long as the default study lasts."""
    table, _ = cohort.predictors_and_outcome()
    running, draft = app.upload(cohort.path), app.upload(cohort.path)
    for study in (running, draft):
        app.answer(study, outcome=cohort.options["outcome"], predictor=list(table.columns))
    app.request("POST", f"{running}/run")
    pages = {"The list of studies": "/", "Progress": running, "Sample size": "/size"}
    pages |= {f"Another draft: {p}": f"{draft}/{p}" for p in ("data", "question", "predictors")}
    app.request("GET", f"{draft}/run", {"wait": "1"})
    seconds = defaultdict(list)
    while not (app.out(running) / "results.json").exists():
        for name, path in pages.items():
            start = time.perf_counter()
            app.request("GET", path).raise_for_status()
            seconds[name].append(time.perf_counter() - start)
            time.sleep(0.3)
    return seconds


def main() -> None:
    (gusto,) = listed_cohorts(Path(sys.argv[1]), ["gusto"])
    check = posterisk("check", gusto.path, *gusto.flags).seconds
    with TemporaryDirectory() as scratch, App(Path(scratch) / "studies") as app:
        columns = seconds_to_columns(app, gusto)
        print(f"Columns in {columns:.1f} s; `check` in {check:.1f} s: {columns / check:.2f}\n")
        print("| Page | Requests | Median, ms | Slowest, ms |\n| --- | --- | --- | --- |")
        for name, seconds in while_a_study_runs(app, gusto).items():
            median, slowest = 1000 * np.median(seconds), 1000 * max(seconds)
            print(f"| {name} | {len(seconds)} | {median:.0f} | {slowest:.0f} |")


if __name__ == "__main__":
    main()
