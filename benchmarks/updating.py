"""A full update beside recalibration and a model from scratch, on small samples from another site.

    python -m benchmarks.updating SHARED_FOLDER [--samples N] [--only NAME...]

The default model is developed on some sites of a public cohort. Random samples of another site
update it, and all are judged on the patients of that site whom even the largest sample left out.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.stats import gmean

from benchmarks.cohorts import listed_cohorts
from benchmarks.tables import print_table
from posterisk import run_study
from posterisk.scoring.summary import summarise
from posterisk.stats.scores import row_log_loss
from posterisk.study.assessing.full_update import FullUpdate, from_scratch
from posterisk.study.assessing.updating import line_fitter
from posterisk.study.planning.plan import assessment_plan
from posterisk.study.planning.validation_cohort import cohort_to_validate

EVENTS = (20, 40, 80)
MORE_FOR_SCRATCH = 160
# A cohort, its column of sites, the sites of development and the site that updates the model.
SETTINGS = {
    "gusto": ("gusto", "regl", ["1", "2", "3", "4"], "12"),
    "nwtco": ("nwtco", "study", ["3"], "4"),
    "heart": ("heart_uci", "site", ["Hungary", "VA Long Beach", "Switzerland"], "Cleveland"),
    "support": ("support2", "dzclass", ["ARF/MOSF"], "Cancer"),
    "breast": ("breast", "set", ["development"], "validation"),
}
BREAST = {"outcome": "status", "event": 1, "competing": 2, "time": "time", "horizon": 5, "id": "id"}
QUICK = {"models": ["bayes"], "design": "holdout", "resamples": 100, "jobs": 0}


def developed(shared, name, column, sites, site):
    """The model, and the other site's cohort as `validate` reads it."""
    path, options = shared / "survival" / "breast.csv", BREAST | {"drop": []}
    if name != "breast":
        (listed,) = listed_cohorts(shared / "cohorts", [name])
        path, options = listed.path, {k: x for k, x in listed.options.items() if k != "site"}
    # The groups of diseases in SUPPORT lie within its classes, so none is seen in the other.
    options["drop"] = [*options["drop"], column, *["dzgroup"] * (name == "support2")]
    model = run_study(path, **options, where={column: sites}, **QUICK).model
    plan = assessment_plan({"where": {column: site}})
    return model, cohort_to_validate(model, path, plan), plan


def losses(model, cohort, plan, rng):
    """Of one random order of the patients, by method and by the events in the sample."""
    order, event = rng.permutation(len(cohort.target)), cohort.target.event
    so_far = np.empty(len(order))
    so_far[order] = event[order].cumsum()
    sizes = [n for n in (*EVENTS, MORE_FOR_SCRATCH) if n + 30 <= event.sum()]
    rest = so_far > max(sizes)
    observed = cohort.target.observed(cohort.patient).take(np.flatnonzero(rest))

    def loss(posterior):
        risk = summarise(posterior, cohort.values[rest], threshold=0.5).risk
        return observed.mean(row_log_loss(observed.event, risk))

    found, line = {("none", n): loss(model.filled) for n in EVENTS}, line_fitter(model, cohort, rng)
    for n in sizes:
        kept = so_far <= n
        found["scratch", n] = loss(from_scratch(cohort, kept, plan, rng))
        if n in EVENTS:
            found["both", n] = loss(replace(model, posterior=line("both", kept).posterior).filled)
            found["full", n] = loss(FullUpdate(model, cohort, rng).scorer(kept))
    return found


def times_as_many(mean, events):
    """The sample that a model from scratch needs to match `full`, on its measured curve."""
    sizes = sorted(n for method, n in mean if method == "scratch")
    curve, target = np.minimum.accumulate([mean["scratch", n] for n in sizes]), mean["full", events]
    if curve[-1] > target:
        return f"over {sizes[-1] / events:g}"
    return f"{np.exp(np.interp(-target, -curve, np.log(sizes))) / events:.1f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--samples", type=int, default=8)
    parser.add_argument("--only", nargs="*", default=list(SETTINGS))
    given, ratios = parser.parse_args(), []

    def rows():
        for name in given.only:
            parts = developed(given.folder, *SETTINGS[name])
            runs = [losses(*parts, np.random.default_rng(seed)) for seed in range(given.samples)]
            mean = {key: np.mean([run[key] for run in runs]) for key in runs[0]}
            for n in (n for n in EVENTS if ("full", n) in mean):
                ratios.append(mean["full", n] / min(mean["both", n], mean["scratch", n]))
                yield {
                    "Cohort": name,
                    "Events": n,
                    **{x: f"{mean[x, n]:.4f}" for x in ("none", "both", "scratch", "full")},
                    "Ratio to the better": f"{ratios[-1]:.3f}",
                    "Patients that scratch needs, times": times_as_many(mean, n),
                }

    print_table(rows())
    print(f"Geometric mean {gmean(ratios):.3f}, worst {max(ratios):.3f}")


if __name__ == "__main__":
    main()
