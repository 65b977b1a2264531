"""The default referral rule beside referring as many patients nearest the threshold.

python -m benchmarks.referral COHORTS_FOLDER [MODEL]

The threshold is the event rate. Small cohorts are cross-validated; large ones hold out a third.
"""

import sys
from pathlib import Path

import numpy as np

from benchmarks.cohorts import listed_cohorts
from posterisk.cohort.frames import code_frame, infer_predictors
from posterisk.models.registry import MODELS
from posterisk.models.training import Training, assign_folds
from posterisk.scoring.referral import ReferralPlan
from posterisk.study.evidence.patients import patient_evidence
from posterisk.study.evidence.patients_folds import judge_fold

SMALL = 1000


def referral_of(listed, model):
    table, outcome = listed.predictors_and_outcome()
    predictors = infer_predictors(table)
    values, patient = code_frame(table, predictors), np.arange(len(outcome))
    cohort = Training(predictors, values, outcome, patient, capacity=len(outcome))
    rng, threshold, small = np.random.default_rng(0), outcome.mean(), len(outcome) < SMALL
    fold = assign_folds(outcome, patient, 5 if small else 3, rng)
    folds = []
    for k in range(5 if small else 1):
        kept, held = np.flatnonzero(fold != k), np.flatnonzero(fold == k)
        posterior = MODELS[model].estimator().learn(cohort.take(kept), rng).posterior
        judged = judge_fold(
            posterior,
            predictors,
            values[kept],
            values[held],
            threshold=threshold,
            plan=ReferralPlan(),
        )
        folds.append((held, judged))
    return patient_evidence(model, [folds], outcome, patient, {}, threshold=threshold).referral


def main(folder, model="bayes"):
    print(
        "| Cohort | Held out | Referred | Errors, none referred | Errors left: rule, nearest "
        "| Missed cases: rule, nearest | Harm per 1,000, rule − nearest (95%) | Verdict |"
    )
    print("| --- | ---: | ---: | ---: | ---: | ---: | ---: | --- |")
    for listed in listed_cohorts(Path(folder)):
        found = referral_of(listed, model)
        rule, nearest, harm = found.rule, found.nearest, found.harm_difference
        limits = "" if harm.low is None else f" ({1e3 * harm.low:.1f} to {1e3 * harm.high:.1f})"
        print(
            f"| {listed.name} | {rule.referred.of:,.0f} | {rule.referred.share.estimate:.1%} "
            f"| {found.nobody.errors.share.estimate:.1%} "
            f"| {rule.errors.share.estimate:.1%}, {nearest.errors.share.estimate:.1%} "
            f"| {rule.missed_cases.count:.0f}, {nearest.missed_cases.count:.0f} "
            f"| {1e3 * harm.estimate:.1f}{limits} | {found.verdict} |",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
