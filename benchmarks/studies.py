"""The default `study`, then `score`, on every cohort: calibration, mixing and referral of `bayes`.

    python -m benchmarks.studies COHORTS_FOLDER OUT_FOLDER [NAME...] [--models a,b]

A study that is already in OUT_FOLDER is read and not run again.
"""

import argparse
import json
from pathlib import Path

from benchmarks.cohorts import listed_cohorts
from benchmarks.processes import posterisk
from benchmarks.tables import print_table


def results_of(listed, folder, flags):
    if not (folder / "results.json").exists():
        posterisk("study", listed.path, *listed.flags, *flags, "--out", folder)
        scores = posterisk("score", folder / "model.posterisk", listed.path).output
        assert len(scores.splitlines()) == listed.rows + 1
    return json.loads((folder / "results.json").read_text())


def with_limits(value, digits=2, scale=1):
    estimate, low, high = (value[part] for part in ("estimate", "low", "high"))
    limits = "" if low is None else f" ({scale * low:.{digits}f} to {scale * high:.{digits}f})"
    return f"{scale * estimate:.{digits}f}{limits}"


def performance(name, results):
    bayes, fits = results["models"]["bayes"], results["fits"]["bayes"]
    mixing = [fit["mixing"] for fit in (*fits["folds"], fits["final"])]
    return {
        "Cohort": name,
        "Events": f"{results['cohort']['events']:,}",
        "AUC": f"{bayes['auc']['estimate']:.3f}",
        "Calibration slope": with_limits(bayes["calibration_slope"]),
        "Highest R-hat": f"{max(fit['r_hat'] for fit in mixing):.2f}",
        "Fewest effective draws": f"{min(fit['effective_draws'] for fit in mixing):.0f}",
    }


def referral(name, results):
    found = results["referral"]["bayes"]
    both = found["rule"], found["nearest"]
    return {
        "Cohort": name,
        "Referred": f"{found['rule']['referred']['share']['estimate']:.1%}",
        "Errors, none referred": f"{found['nobody']['errors']['share']['estimate']:.1%}",
        "Errors left: rule, nearest": ", ".join(
            f"{each['errors']['share']['estimate']:.1%}" for each in both
        ),
        "Missed cases": ", ".join(f"{each['missed_cases']['count']:.0f}" for each in both),
        "Harm per 1,000, rule − nearest": with_limits(found["harm_difference"], 1, 1000),
        "Verdict": found["verdict"],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--models")
    given = parser.parse_args()
    flags = ["--models", given.models] if given.models else []
    studies = {
        listed.name: results_of(listed, given.out / listed.name, flags)
        for listed in listed_cohorts(given.folder, given.names)
    }
    for row in (performance, referral):
        print_table(row(*study) for study in studies.items())


if __name__ == "__main__":
    main()
