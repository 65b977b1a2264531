"""The options that change a result, and a small set of plans in which every two of them meet.

A new option is a new factor here, or a new level of one. Each level is a plan's keys. A key that
starts with `_` is for `studies.py` or `population.py` to act on.
"""

from itertools import combinations, product

import numpy as np

TIMED = {"outcome": "status", "event": "ill", "time": "years"}
REBALANCED = {"recalibrate": ["platt", "offset"], "inner_folds": 2}
FACTORS = {
    "outcome": {
        "binary": {"outcome": "ill"},
        "timed": TIMED | {"horizon": 1},
        "competing": TIMED | {"horizon": [1, 0.5], "competing": "dead"},
    },
    "sampling": {
        "whole": {},
        "prevalence": {"_sampled": "by outcome", "_prevalence": True},
        "weight": {"_sampled": "by outcome", "weight": "w"},
        "survey": {
            "_sampled": "by outcome and region",
            "weight": "w",
            "survey_strata": "region",
            "survey_clusters": "district",
        },
    },
    "design": {
        "cv": {"folds": 2},
        "repeats": {"folds": 2, "repeats": 2},
        "holdout": {"design": "holdout", "test_share": 0.5},
        "sites": {"design": "sites", "site": "hospital"},
    },
    "saved": {
        "regression": {"_save": "regression"},
        "spline": {"_save": "spline"},
        "short": {"_save": "short", "short": 5},
        "points": {"_save": "points", "short": 5},
    },
    "rebalancing": {
        "none": {},
        "weights": REBALANCED | {"conditions": "weights", "_output": "/weights/platt"},
        "smote": REBALANCED
        | {"conditions": "smote", "interpolate_indicators": True, "_output": "/smote/offset"},
        "recalibrated": REBALANCED | {"recalibrate_unweighted": True, "_output": "/none/platt"},
    },
    "referral": {
        rule: {"referral": {"rule": rule}}
        for rule in ("posterior", "budget", "percentile", "zones")
    },
    "threshold": {
        "event rate": {},
        "given": {"threshold": 0.2},
        "sensitivity": {"sensitivity": 0.8, "inner_folds": 2},
        "specificity": {"specificity": 0.8, "inner_folds": 2},
    },
    "id": {
        "none": {},
        "two dates": {"id": "patient", "start": "seen", "_dated": True},
        "episodes": {"id": "patient", "_episodes": True, "confirm": "episodes"},
        "visits": {"id": "patient", "start": "entry", "_visits": True},
    },
    "censoring": {how: {"censoring": how} for how in ("auto", "marginal", "conditional")},
    "where": {"all": {}, "category": {"where": "sex=M"}, "bound": {"where": "age>=58"}},
    "derive": {
        "none": {},
        "log": {"derive": {"log_marker": "log(marker)"}},
        "sum": {"sum": {"drinks": ["weekday", "weekend"]}},
    },
    "direction": {
        "none": {},
        "number": {"increasing": "age", "decreasing": "albumin"},
        "category": {"increasing": "stage"},
    },
    "predictors": {"all": {}, "named": {"_named": True}, "dropped": {"drop": "noise"}},
    "coding": {
        "plain": {},
        "missing": {"_coded_blanks": True, "missing": {"albumin": -9}},
        "merge": {"merge": {"ward": {"surgical": ["A", "B"], "medical": ["*"]}}},
    },
    "stability": {"none": {}, "refits": {"refits": 2}, "seeds": {"stability_seeds": [1, 2]}},
    "update": {"none": {}} | {kind: {"_update": kind} for kind in ("intercept", "both", "full")},
    "categorical": {"off": {}, "on": {"categorical": "scanner"}},
    "blank_is_no": {"off": {}, "on": {"blank_is_no": True}},
    "below_limit": {"off": {}, "on": {"below_limit": "half"}},
    "focus": {"saved": {}, "another": {"_focus": True}},
    "split_at": {"off": {}, "on": {"date": "seen", "split_at": "2021-01-01"}},
    "external": {"off": {}, "on": {"_external": "as it is"}, "mapped": {"_external": "mapped"}},
    "added": {"off": {}, "on": {"added": "marker"}},
    "compare": {"off": {}, "on": {"compare": "old_score"}, "equation": {"_equation": True}},
    "subgroup": {
        "off": {},
        "on": {"subgroup": "sex", "subgroup_cuts": {"age": 65}, "site": "hospital"},
    },
    "blanks": {"learned": {}, "unknown": {"blanks": "unknown"}},
    "screen": {"off": {}, "on": {"screen": 0.2, "keep": "age"}},
    "grid": {"off": {}, "on": {"_grid": True, "inner_folds": 2}},
    "boosting": {"off": {}, "on": {"_boosting": True}},
    "dictionary": {"off": {}, "on": {"_dictionary": True}},
    "hide_small_counts": {"off": {}, "on": {"hide_small_counts": True}},
}

_ONE_RATE = "One event rate cannot correct a risk over time; that takes weights."
_NO_CLASSES = "A censored patient is in neither class, so there are none to rebalance."
_ONE_HORIZON = "A line on one horizon's log-odds could make a risk fall with time."
_NO_TIME = "A yes-or-no outcome has no follow-up to count from a start."
# The pairs that have no statistical meaning, and are refused before any fitting.
REFUSED = {
    (("outcome", outcome), other): why
    for outcome in ("timed", "competing")
    for other, why in {
        ("sampling", "prevalence"): _ONE_RATE,
        ("rebalancing", "weights"): _NO_CLASSES,
        ("rebalancing", "smote"): _NO_CLASSES,
        ("rebalancing", "recalibrated"): _ONE_HORIZON,
    }.items()
} | {(("outcome", "binary"), ("id", level)): _NO_TIME for level in ("two dates", "visits")}
# No plan holds these either, since one needs a yes or no and the other a time.
APART = REFUSED.keys() | {
    (binary, ("id", level))
    for outcome, binary in REFUSED
    if outcome == ("outcome", "timed")
    for level in ("two dates", "visits")
}
TRIAL = {"treatment": "arm", "randomised": True}
# A trial refuses these, so it has plans of its own.
_NOT_IN_A_TRIAL = {
    "sampling": ("prevalence", "weight", "survey"),
    "saved": ("short", "points"),
    "rebalancing": ("weights", "smote"),
    "id": ("visits",),
    "update": ("both", "full"),
    "compare": ("on", "equation"),
}


def pairs_in(plan):
    return set(combinations([(name, plan[name]) for name in FACTORS if name in plan], 2))


def every_pair():
    levels = [[(name, level) for level in each] for name, each in FACTORS.items()]
    return {pair for one, other in combinations(levels, 2) for pair in product(one, other)}


def covering_plans(seed=0, tries=20):
    """Each plan is a level for every factor. They are built greedily, a factor at a time."""
    rng, unmet, plans = np.random.default_rng(seed), every_pair() - APART, []
    while unmet:
        candidates = (_candidate(unmet, rng) for _ in range(tries))
        plans.append(max(candidates, key=lambda plan: len(pairs_in(plan) & unmet)))
        unmet -= pairs_in(plans[-1])
    return plans


def _candidate(unmet, rng):
    plan = dict(sorted(unmet)[rng.integers(len(unmet))])
    order = list(FACTORS)
    for name in rng.permutation([name for name in FACTORS if name not in plan]).tolist():
        gains = {}
        for level in rng.permutation(list(FACTORS[name])).tolist():
            new = {
                tuple(sorted([(name, level), chosen], key=lambda each: order.index(each[0])))
                for chosen in plan.items()
            }
            if not new & APART:
                gains[level] = len(new & unmet)
        plan[name] = max(gains, key=gains.get)
    return {name: plan[name] for name in FACTORS}


def trial_plans():
    """Plans that between them hold every level that a trial allows."""
    allowed = [
        (name, level)
        for name, levels in FACTORS.items()
        for level in levels
        if level not in _NOT_IN_A_TRIAL.get(name, ())
    ]
    uses, plans = dict.fromkeys(allowed, 0), []
    while not all(uses.values()):
        plan = {}
        for name in FACTORS:
            fitting = [
                x for x in allowed if x[0] == name and not pairs_in(plan | dict([x])) & APART
            ]
            _, plan[name] = min(fitting, key=uses.get)
            uses[name, plan[name]] += 1
        plans.append(plan)
    return plans


def keys_of(plan):
    keys = {key: value for name in plan for key, value in FACTORS[name][plan[name]].items()}
    if "time" not in keys:
        keys.pop("censoring", None)  # a yes or no has none
    return keys | ({"time": "ended", "time_unit": "years"} if {"_dated", "time"} <= {*keys} else {})
