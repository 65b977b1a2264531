"""Commands that fit models and fill an output folder."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, final

import pandas as pd

from posterisk.api.results import csv_bytes, files_of
from posterisk.core.findings import Finding
from posterisk.core.options import validated
from posterisk.study.engine import Study, fit_and_assess
from posterisk.study.folder import Folder
from posterisk.study.plan import Plan
from posterisk.study.plan_file import plan_from, read_plan
from posterisk.study.preparation import prepare
from posterisk.study.results import Results
from posterisk.study.runner import Progress, Store

# A cohort that we made ourselves is written beside its plan, so that the plan can be run again.
_OWN_COHORT = "cohort.csv"


@final
@dataclass(frozen=True)
class Destination:
    """Where the results go, and who is told along the way."""

    path: Path
    overwrite: bool
    progress: Progress
    checked: Callable[[Sequence[Finding]], None]  # hears the data checks before any fitting

    def claim(self, fingerprint: str) -> Folder:
        return Folder.claim(self.path, fingerprint, overwrite=self.overwrite)


def study(source: Path, options: Mapping[str, Any], destination: Destination) -> Results:
    return _run({"": plan_from(source, options)}, None, destination)


def demo(options: Mapping[str, Any], destination: Destination) -> Results:
    from posterisk.replications import wdbc

    plan = {
        "title": "Malignancy in the Wisconsin Diagnostic Breast Cancer cohort",
        "cohort": _OWN_COHORT,
        "outcome": wdbc.OUTCOME,
        "event": wdbc.EVENT,
    }
    return _run({"": validated(Plan, {**plan, **options})}, wdbc.wdbc_table(), destination)


def replicate(
    paper: str,
    cohort: Path | None,
    plan: Path | None,
    options: Mapping[str, Any],
    destination: Destination,
) -> Results:
    from posterisk.replications.replicate import replication

    edited = None if plan is None else read_plan(plan, {"cohort": str(cohort)} if cohort else {})
    chosen = replication(paper, cohort, options.get("seed"), edited)
    where = {name: options[name] for name in ("jobs", "scheduler") if name in options}
    plans = {
        name: validated(Plan, {**each.model_dump(), **where}) for name, each in chosen.plans.items()
    }
    return _run(plans, chosen.table, destination, chosen.compare)


def _run(
    plans: Mapping[str, Plan],
    table: pd.DataFrame | None,
    destination: Destination,
    compare: Callable[[dict[str, Study]], Results] | None = None,
) -> Results:
    """The first plan's study fills the folder, and each other one a subfolder of its name."""
    prepared = {name: prepare(plan, table) for name, plan in plans.items()}
    main, *others = prepared
    folder = destination.claim("+".join(each.fingerprint for each in prepared.values()))
    destination.checked(prepared[main].checks)
    studies = {
        name: fit_and_assess(
            each, Store(folder.finished_jobs, each.fingerprint), destination.progress
        )
        for name, each in prepared.items()
    }
    destination.progress("Writing the report", 0, len(studies))
    results = compare(studies) if compare else studies[main].results
    files = dict(files_of(replace(studies[main], results=results)))
    for done, name in enumerate(others, start=1):
        destination.progress("Writing the report", done, len(studies))
        plan = prepared[name].plan
        if table is not None:
            plan = plan.model_copy(update={"cohort": f"../{_OWN_COHORT}"})
        inner = files_of(replace(studies[name], plan=plan))
        files |= {f"{name}/{path}": content for path, content in inner.items()}
    if table is not None:
        files[_OWN_COHORT] = csv_bytes(table)
    source = plans[main].cohort
    folder.fill(files, inputs=[Path(source)] if source and table is None else [])
    return results
