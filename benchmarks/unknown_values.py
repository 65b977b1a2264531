"""Held-out patients scored from two or three predictors, and the order of measuring the rest.

python -m benchmarks.unknown_values COHORTS_FOLDER [MODEL [COHORT...]]
"""

import sys
from dataclasses import replace
from math import ceil
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.cohorts import listed_cohorts
from posterisk.models.keys import Key
from posterisk.scoring.missing.measure_next import measure_next
from posterisk.scoring.summary import summarise
from posterisk.stats import log_loss
from posterisk.study.jobs.development import develop
from posterisk.study.planning.plan import Plan

MOST_ROWS, FOLLOWED_IN_A_FOLD = 10_000, 20
# With 50 events, chance alone moves the ratio of mean risks by a tenth.
HELD_OUT, HELD_OUT_EVENTS = 2000, 200
DOUBTFUL = (0.1, 0.9)


def fitted(training, model):
    return develop(training, Key(model), Plan(), np.random.default_rng(0)).fitted


def by_importance(fit, rng):
    """By how far shuffling a predictor moves the training rows' risks."""
    values = rng.permutation(fit.imputed.values)[:300]
    posterior = fit.fit.posterior.take(slice(None, None, 8))
    risk, moved = posterior.risk_draws(values).mean(axis=0), []
    for column in range(values.shape[1]):
        shuffled = values.copy()
        shuffled[:, column] = rng.permutation(values[:, column])
        moved.append(np.abs(posterior.risk_draws(shuffled).mean(axis=0) - risk).mean())
    return np.argsort(moved)[::-1].tolist()


def measurements(posterior, record, known, threshold, order=None):
    """How many are taken until the decision settles, or none is left. A blank is not measurable."""
    taken, patient = 0, np.where(np.isin(np.arange(len(record)), known), record, np.nan)
    left = [
        at for at in order or range(len(record)) if at not in known and record[at] == record[at]
    ]
    while (
        left
        and DOUBTFUL[0] < np.mean(posterior.filled_draws(patient[None]) >= threshold) < DOUBTFUL[1]
    ):
        asked = posterior, patient[None], threshold, DOUBTFUL
        best = None if order else measure_next(*asked, among=left)[0]
        chosen = best.predictor if best else left[0]
        patient[chosen], taken = record[chosen], taken + 1
        left.remove(chosen)
    return taken


def in_one_fold(full, held, known, model, ranking):
    few = np.where(np.isin(np.arange(held.values.shape[1]), known), held.values, np.nan)
    threshold = full.training.target.event.mean()
    # A blank in a known predictor stays "not measured", for both models.
    learned = full.filled("learned")
    others = ~np.isin(np.arange(few.shape[1]), known)
    given_known = replace(learned, blank_is_unknown=learned.blank_is_unknown | others)
    partial = summarise(given_known, few, threshold)
    whole = summarise(learned, held.values, threshold).risk
    refit = fitted(full.training.keeping(sorted(known)), model).filled("learned")
    rival = summarise(refit, held.values[:, sorted(known)], threshold).risk
    doubt = partial.p_above_threshold
    undecided = held.values[(DOUBTFUL[0] < doubt) & (doubt < DOUBTFUL[1])][:FOLLOWED_IN_A_FOLD]
    taken = [
        [measurements(given_known, record, known, threshold, order) for order in (None, ranking)]
        for record in undecided
    ]
    holds = (partial.low <= whole) & (whole <= partial.high)
    return np.array([held.target.event, partial.risk, rival, whole, holds]), taken


def main(folder, model="bayes", *names):
    print(
        "| Cohort | Known | Log loss | Mean risk | Interval holds | Measured | In a fixed order |"
    )
    print("| --- | --- | --- | --- | --- | --- | --- |")
    rows = []
    for listed in listed_cohorts(Path(folder), list(names)):
        rng, everyone = np.random.default_rng(0), listed.training()
        everyone = everyone.take(rng.permutation(listed.rows)[:MOST_ROWS])
        everyone = replace(everyone, capacity=len(everyone.values))
        splits = everyone.splits(5, rng)
        first = everyone.target.event[splits[0][1]]
        splits = splits[: ceil(max(HELD_OUT / len(first), HELD_OUT_EVENTS / first.sum()))]
        fits = [(fitted(everyone.take(kept), model), everyone.take(held)) for kept, held in splits]
        rankings = [by_importance(fit, rng) for fit, _ in fits]
        at_random = rng.choice(len(everyone.predictors), 3, replace=False).tolist()
        for kind in ("The leading two", "Three at random"):
            scored, taken = zip(
                *(
                    in_one_fold(
                        *pair, at_random if "random" in kind else ranking[:2], model, ranking
                    )
                    for pair, ranking in zip(fits, rankings, strict=True)
                ),
                strict=True,
            )
            event, partial, rival, whole, holds = np.hstack(scored)
            loss = log_loss(event, partial) / log_loss(event, rival)
            counts = np.mean([each for fold in taken for each in fold], axis=0)
            rows.append([loss, partial.mean() / whole.mean(), holds.mean(), *counts])
            show(listed.name, kind, *rows[-1])
    show("Mean", "", *np.mean(rows, axis=0))


def show(name, known, loss, risk, holds, advised, fixed):
    cells = f"{loss:.3f} | {risk:.2f} | {holds:.1%} | {advised:.1f} | {fixed:.1f}"
    print(f"| {name} | {known} | {cells} |", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main(*sys.argv[1:])
