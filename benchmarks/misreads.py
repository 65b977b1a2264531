"""How often does a validation stop for a file that is right, and for one that is miscoded?

Each site of each public cohort is checked, as it is, against the cohort's other sites. So is each
group of patients in some cohorts that have no sites, as a harsher test of case mix. Then faults
are planted in each site that passed.

    python -m benchmarks.misreads COHORTS_FOLDER SURVIVAL_FOLDER
"""

import json
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

import posterisk
from posterisk.cohort.loading.cohorts import load_cohort
from posterisk.cohort.loading.other_cohorts import table_for
from posterisk.cohort.options import CohortOptions
from posterisk.scoring.matching.proposal import propose
from posterisk.scoring.matching.reference import Reference, of_cohort, of_model

GROUPS = {"support2": "dzgroup", "pbc": "stage", "colon": "extent", "veteran": "celltype"}
# `--external` compares with the development cohort, and `validate` with a saved model. One is
# fitted for each site of a cohort that is no larger than this.
FIT_UP_TO = 5_000
FEWEST_TO_PLANT = 100


def cohorts(folders: list[Path]) -> Iterator[tuple[str, pd.DataFrame, str, dict[str, Any]]]:
    for folder in folders:
        for entry in json.loads((folder / "cohorts.json").read_text()):
            if not (by := entry["site"] or GROUPS.get(entry["name"])):
                continue
            table = pd.read_csv(folder / entry["file"], dtype=str, keep_default_na=False)
            options = {"outcome": entry.get("outcome"), "event": entry.get("positive")}
            if "time" in entry:
                options = {key: entry[key] for key in ("time", "horizon", "event", "competing")}
                options |= {"outcome": entry["status"], "time_unit": entry["unit"]}
            dropped = [*entry["drop"], *filter(None, [entry["id"]])]
            kind = "sites" if entry["site"] else "groups"
            yield f"{kind} of {entry['name']}", table.drop(columns=dropped), by, options


def doubts(reference: Reference, table: pd.DataFrame) -> list[str]:
    options = CohortOptions()
    read = table_for(table, reference.schema, options)
    found = propose(read, reference, options, {}, with_outcome=True).doubts
    return [f"{each.code}={each.column}" for each in found]


def planted(table: pd.DataFrame, reference: Reference) -> Iterator[tuple[str, pd.DataFrame]]:
    """Copies of a file, each with one fault."""

    def scaled(name: str, factor: float) -> pd.DataFrame:
        return table.assign(**{name: pd.to_numeric(table[name], errors="coerce") * factor})

    outcome = reference.schema.outcome
    other = (*(outcome.follow_up.competing if outcome.follow_up else ()), outcome.non_event)[0]
    swap = {outcome.event: other, other: outcome.event}
    yield "outcome codes exchanged", table.replace({outcome.name: swap})
    if frame := outcome.follow_up:
        for factor in (7, 30.4375, 365.25):
            by = 1 / factor if frame.unit == "days" else factor
            yield f"times off by {factor:.0f}", scaled(frame.time, by)
    measured = [p for p in reference.profiles if p.spread and len(p.spread.knots) > 8]
    for profile in measured[:3]:
        for factor in (10, 0.1):
            yield "a measurement off by 10", scaled(profile.name, factor)


def main(folders: list[Path]) -> None:
    checked, stopped, tried, found = Counter(), Counter(), Counter(), Counter()
    for name, table, by, options in cohorts(folders):
        for site in sorted(set(table[by]) - {""}):
            here, others = (
                table[rows].drop(columns=by) for rows in (table[by] == site, table[by] != site)
            )
            references = {
                "external": of_cohort(load_cohort(others, CohortOptions(**options)), "learned")
            }
            if len(table) <= FIT_UP_TO and name.startswith("sites"):
                quick = {"models": ["cox" if "time" in options else "logistic"], "folds": 2}
                study = posterisk.run_study(others, **options, **quick, resamples=100, jobs=0)
                references["validate"] = of_model(study.model)
            for command, reference in references.items():
                key, said = (name.split()[0], command), doubts(reference, here)
                checked[key] += 1
                stopped[key] += bool(said)
                if said:
                    print(f"{name}, {site} ({len(here)} rows), {command}: {', '.join(said)}")
                elif len(here) >= FEWEST_TO_PLANT and key == ("sites", "external"):
                    for fault, changed in planted(here, reference):
                        tried[fault] += 1
                        found[fault] += bool(doubts(reference, changed))
    for key in checked:
        print(f"{' by '.join(key)}: {stopped[key]} of {checked[key]} stopped")
    for fault in tried:
        print(f"{fault}: {found[fault]} of {tried[fault]} stopped")


if __name__ == "__main__":
    main([Path(each) for each in sys.argv[1:]])
