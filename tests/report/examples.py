"""Results to report: one small real study with awkward names, and variations made from it."""

import numpy as np
import pandas as pd
from scipy.special import expit

from posterisk.cohort.loading.cohorts import load_risks
from posterisk.core.estimates import Interval
from posterisk.models.diagnostics import (
    Convergence,
    Diagnostics,
    Effect,
    Importance,
    Learned,
    LossCurve,
    Margins,
    Mixing,
)
from posterisk.models.keys import Key
from posterisk.study.assessing import evaluation as evaluating
from posterisk.study.assessing import validation as validating
from posterisk.study.engine import fit_and_assess
from posterisk.study.parts import Agreement, Development, SideBySide
from posterisk.study.planning.plan import Plan
from posterisk.study.planning.preparation import prepare
from posterisk.study.results import Results
from tests.cohort.tables import load_validation_cohort
from tests.trials import simulated_trial, trial_plan

SCRIPT = "</script><img src=x onerror=alert(1)>"
DOLLARS = 'cost $\\frac{ in $ & "pence"'
SCRIPTS = "年齢 Возраст ηλικία"
LONG = "=Highest recorded concentration of the second marker in the week before admission, mmol/L"
LEVEL = "<b>'north'</b>"
OUTCOME = "died <i>early</i>"


def cohort(rows=1500, seed=0):
    rng = np.random.default_rng(seed)
    age, marker, cost = rng.normal(60, 10, rows), rng.lognormal(0, 0.6, rows), rng.normal(size=rows)
    kind = rng.choice([LEVEL, "$a$", LONG], rows)
    risk = expit(-4 + 0.1 * (age - 60) + 1.2 * np.log(marker) + 0.5 * cost + (kind == LEVEL))
    return pd.DataFrame(
        {
            SCRIPTS: age.round(1),
            LONG: np.where(rng.random(rows) < 0.05, np.nan, marker.round(3)),
            DOLLARS: 1e6 + 1000 * cost.round(3),
            SCRIPT: kind,
            "clinic": rng.choice([LEVEL, "south", LONG], rows),
            "remark": "none",
            OUTCOME: np.where(rng.random(rows) < risk, "yes", "no"),
        }
    )


def study():
    plan = Plan(
        outcome=OUTCOME,
        title=f"A title with {SCRIPT}",
        population=f"Patients with {SCRIPT}",
        simulated=True,
        site="clinic",
        drop=["remark"],
        subgroup=[SCRIPT],
        models=["logistic", "single"],
        conditions=["weights"],
        recalibrate=["offset"],
        settings={"logistic": {"penalty": 1.0, "draws": 60}, "single": {"draws": 60}},
        screen=0.5,
        threshold=0.05,
        folds=2,
        refits=3,
        stability_seeds=[1, 2],
        resamples=100,
        timing=True,
        authors={"18A": f"Funded by {SCRIPT}", "99": "No such item"},
        jobs=0,
    )
    return fit_and_assess(prepare(plan, cohort()))


def timed_study():
    table, rng = cohort(500).drop(columns=["remark", OUTCOME]), np.random.default_rng(1)
    rates = [
        np.full(len(table), 0.2),
        0.2 * np.exp((table[SCRIPTS] - 60) / 15),
        np.full(len(table), 0.1),
    ]
    times = rng.exponential(1 / np.array(rates))
    table[OUTCOME], table["years"] = (
        np.array(["left", "yes", LEVEL])[times.argmin(axis=0)],
        times.min(axis=0),
    )
    plan = Plan(
        outcome=OUTCOME,
        event="yes",
        competing=[LEVEL],
        time="years",
        horizon=[2, 1],
        site="clinic",
        design="sites",
        subgroup=[SCRIPT],
        models=["cox", "single"],
        settings={"cox": {"penalty": 1.0, "draws": 40}, "single": {"draws": 40}},
        resamples=100,
        jobs=0,
    )
    return fit_and_assess(prepare(plan, table))


def changed(record, **fields):
    """Fields of the development part may be named on the results themselves."""
    fields = {name: tuple(x) if isinstance(x, list) else x for name, x in fields.items()}
    if isinstance(record, Results) and record.development:
        inner = {name: fields.pop(name) for name in Development.model_fields if name in fields}
        fields["development"] = changed(record.development, **inner)
    return record.model_copy(update=fields)


def with_diagnostics(results):
    """As if the first fit were every kind of model at once. The numbers are made up."""
    rng = np.random.default_rng(1)

    def credible(count):
        return [Interval(estimate=x, low=x - 0.21, high=x + 0.33) for x in rng.random(count)]

    def effect(predictor, at):
        return Effect(predictor=predictor, at=tuple(at), log_odds=credible(len(at)))

    diagnostics = Diagnostics(
        importance=Importance(
            method="mean absolute change in risk when the predictor is shuffled",
            by_predictor={each.name: rng.random() for each in results.cohort.table},
        ),
        learned=Learned(
            effects=[
                effect(LONG, [0.0001, 0.0002, 0.0004]),
                effect(DOLLARS, [997_000.0, 1e6, 1_003_000.0]),
                effect(SCRIPT, [LEVEL, LONG]),
            ],
            shares=dict(zip(("linear", "smooth", "interaction"), credible(3), strict=True)),
        ),
        loss_curves=[
            LossCurve(epochs=(1, 1000), losses={"training": rng.random(2).tolist()}, kept_epoch=900)
        ],
        margins=Margins(
            edges=(-1.37, 0.11, 1.59),
            counts={"non-events": (731, 43), "events": (0, 0), "synthetic": (12, 617)},
            means={"non-events": -0.817, "synthetic": 0.903},
        ),
        convergence=[
            Convergence(draws=draws, epistemic=a, epistemic_sd=b / 1e6, risk_sd=c)
            for draws, (a, b, c) in zip((10, 100), rng.random((2, 3)), strict=True)
        ],
    )
    fits = results.development.fits["logistic"]
    mixing = Mixing(r_hat=1.0123, effective_draws=345.6, lengthened=True)
    fits = changed(fits, diagnostics=diagnostics, final=changed(fits.final, mixing=mixing))
    return changed(results, fits=results.development.fits | {"logistic": fits})


def crowded(results):
    """Six models under four conditions, with recalibrations: 78 keys. And 300 predictors."""
    plan = changed(
        results.development.plan,
        models=("logistic", "single", "dropout", "svm", "forest-svm", "variational"),
        conditions=("none", "weights", "smote", "smote+weights"),
        recalibrate=("platt", "isotonic", "offset"),
    )

    def like(key):
        condition = "none" if key.condition == "none" else "weights"
        return str(Key("single", condition, key.recalibration and "offset"))

    sources = {str(key): like(key) for key in plan.keys}
    raw = [key for key in sources if not Key.parse(key).recalibration]
    ratios, reasons = results.cohort.odds_ratios, results.development.explanations
    names = [f"{LONG} {number}" for number in range(300)]
    return changed(
        results,
        plan=plan,
        models={key: results.models[source] for key, source in sources.items()},
        referral={key: results.referral[source] for key, source in sources.items()},
        uncertainty={key: results.uncertainty[source] for key, source in sources.items()},
        fits={
            key: results.development.fits["logistic" if "/" not in key else sources[key]]
            for key in raw
        },
        comparisons=[
            changed(results.comparisons[0], model=k, reference="logistic") for k in raw[1:]
        ],
        rebalancing=[changed(results.rebalancing[0], model=key) for key in raw if "/" in key],
        cohort=changed(
            results.cohort,
            table=[changed(results.cohort.table[0], name=name) for name in names],
            odds_ratios=changed(
                ratios, terms=[changed(ratios.terms[0], predictor=n) for n in names]
            ),
        ),
        explanations=changed(
            reasons,
            importance=[changed(reasons.importance[0], label=name) for name in names],
            example=changed(reasons.example, contributions=reasons.example.contributions * 75),
        ),
    )


def by_held_out_sites(results):
    return changed(
        results,
        plan=changed(results.development.plan, design="sites"),
        assessed=changed(results.assessed, sites_held_out=True),
        models={key: changed(each, sites_held_out=True) for key, each in results.models.items()},
    )


def validation(model):
    plan = Plan(resamples=100)
    return validating.validate(
        model, load_validation_cohort(cohort(800, seed=1), model.schema, plan), plan, "new.csv"
    ).results


def trial():
    """Three arms with awkward names, and an effect that varies."""
    table = simulated_trial(2000, arms=("placebo", "drug", "sham"), interaction=1.0)
    table = table.replace({"drug": SCRIPT, "sham": DOLLARS}).rename(columns={"marker": LONG})
    return fit_and_assess(prepare(trial_plan(resamples=100), table)).results


def evaluation():
    """Columns named like keys, one that is certain and one that is constant."""
    rng = np.random.default_rng(2)
    outcome = rng.random(60) < 0.3
    risks = {"a/b/c/d": rng.random(60), "bayes": outcome * 1.0, SCRIPT: np.full(60, 0.3)}
    plan = Plan(outcome="y", resamples=100)
    table = pd.DataFrame({"y": outcome * 1, **risks})
    return evaluating.evaluate(load_risks(table, plan, list(risks)), plan, None).results


def replication(results):
    figures = [
        SideBySide(
            study=name,
            subject="Logistic, raw",
            measure="AUC",
            published="0.9181",
            reproduced=f"{value:.4f}",
            value=value,
            rule="Within 0.004",
            verdict=verdict,
        )
        for name, value, verdict in (
            ("main", 0.91733, "reproduced"),
            ("b", 0.8411, "not-reproduced"),
            ("b", 0.9181, "by-construction"),
        )
    ]
    agreement = Agreement(
        paper="teddy",
        source="A paper",
        statement="The data are simulated, and agreement does not confirm the paper.",
        summary="One of two figures was reproduced.",
        studies=("main", "b"),
        figures=figures,
    )
    return changed(results, command="replicate", replication=agreement)
