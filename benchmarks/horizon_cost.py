"""A default study of support2's time to death, beside its binary study and a tenth of its rows.

    python -m benchmarks.horizon_cost COHORTS_FOLDER [--models a,b]

The binary outcome is death in hospital, and the predictors are the same. Every run is cold.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.cohorts import listed_cohorts
from benchmarks.processes import posterisk
from benchmarks.tables import print_table

TIMED = {"outcome": "death", "event": "1", "time": "d.time", "horizon": 730}
COSTS = {"Seconds": "seconds", "CPU seconds": "cpu_seconds", "GB": "gigabytes"}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--models")
    given = parser.parse_args()
    flags = ["--models", given.models] if given.models else []
    (binary,) = listed_cohorts(given.folder, ["support2"])
    drop = {*binary.options["drop"], binary.options["outcome"]} - set(TIMED.values())
    timed = replace(binary, options=binary.options | TIMED | {"drop": sorted(drop)})
    costs = {}

    def row(name, listed):
        with TemporaryDirectory() as scratch:
            arguments = listed.path, *listed.flags, *flags, "--out", Path(scratch, "run")
            run = posterisk("study", *arguments, cache=Path(scratch, "programs"))
        costs[name] = pd.Series({label: getattr(run, field) for label, field in COSTS.items()})
        return {"Study": name} | {label: f"{cost:.3g}" for label, cost in costs[name].items()}

    with TemporaryDirectory() as scratch:
        tenth = replace(timed, path=Path(scratch, "tenth.csv"))
        header, *lines = timed.path.read_text(encoding="utf-8").splitlines(keepends=True)
        tenth.path.write_text("".join([header, *lines[::10]]), encoding="utf-8")
        studies = {"A tenth of the rows": tenth, "Time to event": timed, "Binary": binary}
        print_table(row(*study) for study in studies.items())
    print_table(
        {"Time to event, as a ratio to": name}
        | {label: f"{x:.2f}" for label, x in (costs["Time to event"] / costs[name]).items()}
        for name in ("Binary", "A tenth of the rows")
    )


if __name__ == "__main__":
    main()
