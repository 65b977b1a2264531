"""One plan of the set: its study, and what that must give."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from posterisk import load, run_study, validate
from tests.pairs.population import PREDICTORS, eligible, file_of, population, sample_of

ROWS = 6000
DICTIONARY = "name,label,unit,levels\nage,Age,years,\nsex,Sex,,F = Female | M = Male\n"
EQUATION = 'log_odds = "-1.8 + 0.06*(age - 60) - 0.06*(albumin - 40)"\n'
FILES = "report.html manuscript.docx results.json predictions.csv plan.toml dictionary.csv"


@dataclass
class Study:
    keys: dict
    options: dict
    folder: Path
    files: dict  # the rows of each, with their true risks
    fresh: pd.DataFrame  # eligible patients whom the study never saw

    @property
    def results(self):
        return json.loads((self.folder / "run/results.json").read_text("utf-8"))


def options_of(keys, people):
    """The keywords of `run_study`."""
    regression = "cox" if "time" in keys else "logistic"
    saved = keys["_save"].replace("regression", regression)
    models = [regression, *[saved] * (saved == "spline"), *["boosting"] * ("_boosting" in keys)]
    options = {key: value for key, value in keys.items() if not key.startswith("_")}
    options |= {"models": models, "save": saved + keys.get("_output", "")}
    options["settings"] = {name: {"draws": 40} for name in (regression, "spline", "bayes")}
    options["settings"]["boosting"] = {"depth": 2, "rounds": 100}
    if "_prevalence" in keys:
        options["prevalence"] = people.ill.mean()
    if "_focus" in keys:
        options["focus"] = regression
    if "_grid" in keys:
        options["grid"] = {regression: {"penalty": [1.0, 3.0]}}
    if "_named" in keys:
        made = {"derive": ["marker"], "sum": ["weekday", "weekend"]}
        replaced = [part for key, parts in made.items() if key in keys for part in parts]
        options["predictor"] = [name for name in PREDICTORS[:-1] if name not in replaced]
        options["predictor"] += [name for key in made for name in keys.get(key, ())]
        options["predictor"] += ["arm"] * ("treatment" in keys)
    return options | {"resamples": 100, "jobs": 0}


def run(keys, seed, folder, **overrides):
    rng = np.random.default_rng(seed)
    people, elsewhere, fresh = (population(ROWS, rng, keys) for _ in range(3))
    files = {"cohort": sample_of(people, rng, keys)}
    options = options_of(keys, people) | overrides
    if "_external" in keys:
        # Without weights, an external cohort is taken as it is.
        files["elsewhere"] = sample_of(elsewhere, rng, keys if "weight" in keys else {})
        options["external"] = folder / "elsewhere.csv"
    for name, rows in files.items():
        file_of(rows, keys).to_csv(folder / f"{name}.csv", index=False)
    if keys.get("_external") == "mapped":
        theirs = file_of(files["elsewhere"], keys).rename(columns={"sex": "gender"})
        theirs["gender"], theirs["months"] = (
            theirs.gender.map({"M": 1, "F": 2}),
            theirs.pop("age") * 12,
        )
        theirs.to_csv(options["external"], index=False)
        sex = {"from": "gender", "levels": {1: "M", 2: "F"}}
        options["mappings"] = {"elsewhere": {"sex": sex, "age": {"from": "months / 12"}}}
    if "_equation" in keys:
        options["compare"] = str(folder / "old_score.toml")
        Path(options["compare"]).write_text(EQUATION + "horizon = 1" * ("time" in keys), "utf-8")
    if "_dictionary" in keys:
        options["dictionary"] = folder / "words.csv"
        options["dictionary"].write_text(DICTIONARY, "utf-8")
    run_study(folder / "cohort.csv", **options, out=folder / "run")
    return Study(keys, options, folder, files, eligible(fresh, keys))


def check_promises(study):
    keys, results, run = study.keys, study.results, study.folder / "run"
    assert [name for name in FILES.split() if not (run / name).stat().st_size] == []
    assert results["failed"] == {}
    assert results["saved_model"] == study.options["save"]
    assert results["focus"] == study.options.get("focus", study.options["save"])
    assert set(study.options["models"]) <= results["models"].keys()
    others = {"later": "split_at" in keys, "elsewhere": "_external" in keys}
    assert set(results["external"]) == {name for name, is_asked in others.items() if is_asked}
    model = results["models"][results["focus"]]
    promised = {
        "short": results["shortening"] and results["cards"] and "short" in results["equations"],
        "refits": results["instability"],
        "stability_seeds": results["seeds"],
        "subgroup": model["subgroups"],
        "site": model["sites"],
        "competing": results["horizons"],
        "conditions": results["rebalancing"],
        "compare": "gain-over-given@old_score" in results["verdict"],
        "_equation": "gain-over-given@old_score" in results["verdict"],
        "added": results["verdict"].get("added-value", {}).get("answer") in ("Yes", "Not clearly"),
    }
    assert bool(results["treatment"]) == ("randomised" in keys)
    assert [key for key, found in promised.items() if key in keys and not found] == []
    shareable = ("report.html", "results.json", "plan.toml", "dictionary.csv")
    assert [
        name for name in shareable if re.search(r"note \d", (run / name).read_text("utf-8"))
    ] == []


def true_auc(score, rows):
    """In expectation over the outcomes, which takes their noise away."""
    weight = np.tile(rows.get("w", np.ones(len(rows))), 2) * np.r_[rows.risk, 1 - rows.risk]
    return roc_auc_score(np.repeat([1, 0], len(rows)), np.tile(score, 2), sample_weight=weight)


def true_oe_ratio(score, rows):
    weight = rows.get("w")
    return np.average(rows.risk, weights=weight) / np.average(score, weights=weight)


def check_level(score, rows, key, events):
    # The level is learned from the events, whose weights and censoring add half to its variance.
    assert true_oe_ratio(score, rows) == pytest.approx(1, abs=3.5 * (1.5 / events) ** 0.5), key


def check_risks(score, rows, key, events):
    """They have the level of the true risks, and rank patients nearly as well."""
    check_level(score, rows, key, events)
    best = true_auc(rows.without_marker if "@base" in key else rows.risk, rows)
    # Estimating 14 coefficients costs about 3 / events of AUC; bands and trees cost more.
    lost = 0.01 + 6 / events + 0.02 * key.startswith(("points", "boosting"))
    assert true_auc(score, rows) == pytest.approx(best, abs=lost), key


def check_figures(figures, repeats, rows, keys):
    """They are what the risks achieve in these very rows, whose outcomes are all known here."""
    auc = np.mean([roc_auc_score(rows.ill, each, sample_weight=rows.w) for each in repeats])
    oe_ratio = np.mean([rows.w @ rows.ill / (rows.w @ each) for each in repeats])
    is_censored, is_estimated = "time" in keys, "time" in keys or "_prevalence" in keys
    assert figures["auc"]["estimate"] == pytest.approx(auc, abs=0.025 if is_censored else 1e-6)
    assert figures["oe_ratio"]["estimate"] == pytest.approx(
        oe_ratio, rel=0.08 if is_estimated else 1e-6
    )


def own_risk(model, rows):
    """Under each patient's own arm. A trial's model gives `risk` under control."""
    scores = model.score(rows)
    if "risk:drug" not in scores:
        return scores.risk.to_numpy()
    return np.where(rows.arm == "drug", scores["risk:drug"], scores.risk)


def check_benefit(benefit, rows, events):
    # A log ratio between equal arms has a variance of about 4 / events, and a half more here.
    error = (6 / events) ** 0.5 / np.log(2)
    assert benefit.mean() == pytest.approx(rows.benefit.mean(), rel=3.5 * error)
    assert np.corrcoef(benefit, rows.benefit)[0, 1] > 0.8


def check_truth(study):
    keys, results, model = study.keys, study.results, load(study.folder / "run/model.posterisk")
    events = results["cohort"]["events"]
    fresh = study.fresh[study.fresh.seen < "2021"] if "split_at" in keys else study.fresh
    check_risks(own_risk(model, fresh), fresh, model.key, events)
    if "randomised" in keys:
        check_benefit(model.score(fresh.drop(columns="arm"))["benefit:drug"], fresh, events)

    predictions = pd.read_csv(study.folder / "run/predictions.csv")
    rows = study.files["cohort"].iloc[predictions.row[predictions.repeat == 1] - 1]
    for key, figures in results["models"].items():
        repeats = [each.to_numpy() for _, each in predictions.groupby("repeat")[key]]
        check_figures(figures, repeats, rows, keys)
        is_rebalanced = key.count("/") == 1  # and so gives no risks
        if not (is_rebalanced or key.endswith("@old_score")):
            check_risks(repeats[0], rows, key, events / 2)

    for name, there in results["external"].items():
        rows = eligible(study.files["elsewhere" if name == "elsewhere" else "cohort"], keys)
        rows = rows[rows.seen > "2021"] if name == "later" else rows
        assert there["cohort"]["rows"] == len(rows)
        scored = own_risk(model, file_of(rows, keys))
        check_figures(there["models"][model.key], [scored], rows, keys)


def check_update(study, seed):
    """In a sample drawn as the study's was, from a population with twice the hazard."""
    keys, rng = study.keys, np.random.default_rng([seed, 1])
    people, fresh = (population(ROWS, rng, keys, hazard_ratio=2) for _ in range(2))
    rows, model = sample_of(people, rng, keys), load(study.folder / "run/model.posterisk")
    options = {"update": keys["_update"], "confirm": keys.get("confirm", ()), "resamples": 100}
    options["jobs"] = 0
    options |= {"prevalence": people.ill.mean()} if "_prevalence" in keys else {}
    result = validate(model, file_of(rows, keys), **options)
    results, rows, fresh = result.to_dict(), eligible(rows, keys), eligible(fresh, keys)
    check_figures(
        results["models"][model.key], [result.predictions[model.key].to_numpy()], rows, keys
    )
    before, after = (own_risk(each, fresh) for each in (model, result.model))
    check_level(after, fresh, model.key, results["cohort"]["events"])
    gain = true_auc(after, fresh) - true_auc(before, fresh)
    # Only a full update learns anything about the order of patients.
    assert gain > -0.002
    assert gain < 0.002 or keys["_update"] == "full"
