"""Risks worked by hand from the printed page alone, beside the saved model's."""

import re
from functools import cache
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from posterisk.core.errors import PosteriskError
from posterisk.evidence.disclosure import hide_small_counts
from posterisk.evidence.presentation.nomogram import Nomogram, risk_scales
from posterisk.models.registry import MODELS
from posterisk.report.charts.export import exported
from posterisk.study.engine import fit_and_assess
from posterisk.study.planning.preparation import prepare
from posterisk.study.running.store import Store
from tests.report.reading import parts_of, tables_of
from tests.report.test_tables import numbers_in
from tests.simulated import quick_plan, simulated_cohort

TIMED = {"time": "years", "horizon": [2, 1], "time_unit": "years", "competing": ["moved"]}
SETTINGS = {"bayes": {"penalty": 2.0, "draws": 40}, "spline": {"penalty": 2.0, "draws": 40}}
PIECE = (
    r"per (?P<unit>\S+?)"
    r"(, from (?P<low>\S+) to (?P<high>\S+)|, up to (?P<most>\S+)|, above (?P<above>\S+))?"
)


@cache
def cohort(timed):
    table, rng = simulated_cohort(400), np.random.default_rng(1)
    table = table.assign(diabetic=rng.integers(2, size=400), clinic=None)
    table.loc[:39, "marker"], table.loc[40:41, "age"] = np.nan, np.nan
    if timed:
        table["years"] = rng.uniform(0.1, np.where(table.died == "yes", 2.2, 4)).round(2)
        table.loc[(table.died == "no") & (rng.random(400) < 0.25), "died"] = "moved"
    return table.drop(columns="clinic")


def run(timed, store=None, other=None, **options):
    """A spline regression stands in for the network, which would take a minute to compile."""
    plan = quick_plan(
        site=None, event="yes", folds=2, jobs=0, **options, **(TIMED if timed else {})
    )
    frames = None if other is None else {"elsewhere": other.assign(diabetic=other.index % 2)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(MODELS, "bayes", MODELS["spline"])
        plan = plan.model_copy(update={"settings": SETTINGS})
        return fit_and_assess(prepare(plan, cohort(timed), frames), store)


@cache
def study(timed, save):
    return run(timed, models=["cox" if timed else "logistic", "single"], short=3, save=save)


@cache
def asked_everything():
    options = {"added": "marker", "compare": "diabetic", "increasing": "age", "short": 2}
    options["where"] = "age>=35"
    return run(False, other=simulated_cohort(300, seed=5), models="logistic", **options).results


def part(study, name):
    return next(each for each in parts_of(study.results) if getattr(each, "name", "") == name)


def printed(study, name):
    table = part(study, name)
    return pd.DataFrame([[cell.text for cell in row] for row in table.cells], columns=table.columns)


def number(text):
    return float(text.replace("−", "-").replace(",", "").rstrip("%"))


def by_hand(study, key, patients, horizon):
    """As the captions say."""
    rows, linear = printed(study, f"equation-{key}")[:-1], []
    rows["Predictor"] = rows.Predictor.mask(rows.Predictor == "").ffill()
    for column in rows.filter(like="Coefficient"):
        total = np.full(len(patients), number(rows[column][0]))
        for name, term, text in rows[["Predictor", "Term", column]].to_numpy()[1:]:
            x = patients[name]
            if piece := re.fullmatch(PIECE, term):
                low, high = piece["low"] or piece["above"], piece["high"] or piece["most"]
                x = x.clip(low and number(low), high and number(high)) - number(low or "0")
                x = x.fillna(0) / number(piece["unit"].replace("unit", "1"))
            elif term == "not measured":
                x = x.isna()
            else:
                x = x.astype(str) == term.partition(" versus ")[0]
            total += number(text) * x.to_numpy(float)
        linear.append(np.exp(total))
    if horizon is None:
        return linear[0] / (1 + linear[0])
    baseline, risk, free = printed(study, f"baseline-{key}"), 0, 1
    baseline = baseline[[number(text.split()[0]) <= horizon for text in baseline.Time]]
    hazards = baseline.filter(regex="^H").map(number).to_numpy()
    for rises in np.diff(hazards, axis=0, prepend=0):
        each = rises[:, None] * linear
        risk += free * (1 - np.exp(-each.sum(axis=0))) * each[0] / each.sum(axis=0)
        free *= np.exp(-each.sum(axis=0))
    return risk


def scored(study, patients, horizon):
    return study.model.score(patients, horizon=horizon)["risk"].to_numpy()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("timed", "key"),
    [(False, "short"), (False, "logistic"), (False, "bayes"), (True, "short"), (True, "cox")],
)
def test_the_printed_equation_gives_the_saved_models_risks_within_the_stated_gap(timed, key):
    # The equation is printed by a study that saved another model.
    page, saved = study(timed, "points"), study(timed, key)
    patients = cohort(timed).dropna(subset="age")
    gaps = np.array(
        [
            np.abs(by_hand(page, key, patients, horizon) - scored(saved, patients, horizon))
            for horizon in TIMED["horizon"] * timed or [None]
        ]
    )
    equation = page.results.development.equations[key]
    assert gaps.max() == pytest.approx(equation.largest_gap, abs=1e-4)
    assert np.median(gaps) == pytest.approx(equation.median_gap, abs=1e-4)
    assert f"{100 * gaps.max():.1f}" in set(printed(page, "equations")["Largest gap"])

    assert_the_example_can_be_worked(page, key, 2 if timed else None)


def assert_the_example_can_be_worked(page, key, horizon):
    table = printed(page, f"equation-{key}")
    rows = table.query("Example != ''")
    worked = {
        name: number(value) if term.startswith("per ") else value
        for name, term, value in rows[["Predictor", "Term", "Example"]].to_numpy()
    }
    risk = by_hand(page, key, pd.DataFrame([worked]), horizon)[0]
    assert risk == pytest.approx(page.results.development.equations[key].worked.risk, abs=1e-9)
    assert f" is {risk:.1%}." in part(page, f"equation-{key}").caption
    *adds, total = (number(text) for text in table.Adds if text)
    assert sum(adds) == pytest.approx(total, abs=1e-9)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_equation_is_in_round_units_and_shows_only_a_cap_that_a_patient_reached():
    table = cohort(True).dropna(subset="age").reset_index(drop=True)
    table = table.assign(marker=table.marker * 3000, noise=table.noise / 40_000)
    table["enzyme"] = np.random.default_rng(2).normal(500, 80, len(table)).round()
    table.loc[0, "enzyme"] = 50_000
    plan = quick_plan(site=None, event="yes", folds=2, jobs=0, models="cox", **TIMED)
    page = fit_and_assess(prepare(plan, table))
    terms = dict(printed(page, "equation-cox")[["Predictor", "Term"]].to_numpy())
    assert (terms["age"], terms["noise"]) == ("per 10", "per 0.00001")
    assert re.fullmatch(r"per 100, up to 1,\d\d0", terms["enzyme"])
    for name in ("equation-cox", "baseline-cox"):
        assert not re.search(r"\de[−+]", printed(page, name).to_string())
    assert_the_example_can_be_worked(page, "cox", 2)
    assert len(printed(page, "baseline-cox")) <= 5
    gaps = np.abs(by_hand(page, "cox", table, 2) - scored(page, table, 2))
    assert np.median(gaps) < 0.01


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("timed", [False, True])
def test_the_printed_card_gives_the_saved_models_risks(timed):
    saved = study(timed, "points")
    svg = exported(part(saved, "points-card"), simulated=False).svg
    words = [each.text for each in ElementTree.fromstring(svg).findall(".//{*}text")]
    lines = iter(words[words.index("Points") + 1 : words.index("Total")])
    patients = cohort(timed).dropna(subset="age")
    # Some stand exactly at the start of a band.
    patients = pd.concat([patients, patients.round({"age": -1, "marker": 0})], ignore_index=True)
    total, applied, predictors = np.zeros(len(patients), int), 0, 0
    for line in lines:
        if line in patients:
            x, predictors = patients[line], predictors + 1
            continue
        if band := re.fullmatch(r"(?:([−\d.]+) (?:or more|to ))?(?:[Uu]nder ([−\d.]+))?", line):
            low, high = number(band[1] or "-inf"), number(band[2] or "inf")
            applies = (low <= x) & (x < high)
        else:
            applies = x.isna() if line == "Not measured" else x.astype(str) == line
        total, applied = total + int(next(lines)) * applies.to_numpy(), applied + applies
    assert (applied == predictors).all()
    assert len(saved.model.schema.predictors) == predictors <= 3

    horizons = TIMED["horizon"] * timed or [None]
    table = np.array(
        [w for w in words[words.index("Total") :] if "%)" in w and w[0] in "<>0123456789"]
    )
    for horizon, column in zip(horizons, table.reshape(-1, len(horizons)).T, strict=True):
        risks = np.array([number(text.split()[0].strip("<>")) / 100 for text in column])
        assert risks[total] == pytest.approx(scored(saved, patients, horizon), abs=0.001)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("save", ["points", "short"])
def test_the_printed_card_says_whether_it_is_fit_to_use(save):
    saved = study(False, save)
    svg = exported(part(saved, "points-card"), simulated=False).svg
    words = " ".join(each.text for each in ElementTree.fromstring(svg).findall(".//{*}text"))
    said = saved.results.conclusion.answer if save == "points" else "Not shown to be fit to use"
    assert f"The study's conclusion: {said}" in words


@pytest.mark.parametrize(("timed", "key"), [(False, "bayes"), (True, "short"), (True, "cox")])
def test_the_nomograms_marks_give_the_equations_risk(timed, key):
    page = study(timed, "points")
    equation = page.results.development.equations[key]
    both = [Nomogram.of(equation, cause) for cause in range(len(equation.formula.constants))]
    marks = {scale.predictor: scale.lines[0][1] for scale in both[0].scales}
    patient = pd.DataFrame([{name: value for name, (value, _) in marks.items()}])
    total = sum(points for _, points in marks.values())
    if len(both) == 1:
        ruler = next(risk_scales(equation, both, TIMED["horizon"] * timed))
        risk, at = np.array(sorted(ruler.marks)).T
        linear = both[0].linear(np.array([[total, *at]]))
        expected = [*by_hand(page, key, patient, ruler.horizon), *risk]
        assert equation.formula.risk(linear, ruler.horizon) == pytest.approx(expected, abs=1e-4)
    else:
        rulers = list(risk_scales(equation, both, TIMED["horizon"]))
        for ruler in rulers:
            risk, at = ruler.marks[0]
            linear = [
                n.linear(np.array([x]))
                for n, x in zip(both, (at, ruler.competing_total), strict=True)
            ]
            assert equation.formula.risk(np.array(linear), 2) == pytest.approx(risk, abs=1e-4)
        assert len(rulers) > 2
    assert max(at for line in both[0].scales[0].lines for _, at in line) == pytest.approx(100)
    assert b"Total points" in exported(part(page, f"nomogram-{key}"), simulated=False).svg


@pytest.mark.parametrize("prevalence", [None, 0.05])
def test_each_size_is_what_a_study_of_that_size_gives(prevalence, tmp_path):
    options = {"models": ["short"], "prevalence": prevalence, "sensitivity": 0.8, "inner_folds": 2}
    larger = run(False, Store(tmp_path), short=3, **options).results
    smaller = run(False, short=1, **options)
    size = larger.development.shortening.sizes[0]
    table, weight = smaller.predictions, smaller.predictions.get("weight")
    own, full = (
        log_loss(table.outcome, table[k], sample_weight=weight) for k in ("short", "bayes")
    )
    assert size.log_loss.estimate == pytest.approx(own)
    assert size.less_full.log_loss.estimate == pytest.approx(own - full)
    assert larger.development.shortening.chosen["age"] == 2
    rounding = larger.models["points"].log_loss.estimate - larger.models["short"].log_loss.estimate
    assert larger.development.shortening.rounding.log_loss.estimate == pytest.approx(rounding)
    assert run(False, Store(tmp_path), short=3, **options).results == larger


@pytest.mark.parametrize("timed", [False, True])
def test_every_number_reaches_a_file_and_survives_hiding(timed):
    results = hide_small_counts(study(timed, "points").results)
    cells = {c for rows in tables_of(results).values() for row in rows for c in row.values()}
    written = {float(cell) for cell in cells if re.fullmatch(r"-?[\d.]+(e-?\d+)?", cell)}
    held = results.model_dump(mode="json", include={"shortening", "equations", "cards"})
    assert {path for path, value in numbers_in(held) if value not in written} == set()


def test_a_short_model_brings_what_it_needs_and_has_no_settings():
    plan = quick_plan(models="points")
    assert (plan.models, plan.short) == (("points", "bayes", "short"), 6)
    with pytest.raises(PosteriskError, match="Set their size with"):
        quick_plan(short=3, settings={"short": {"size": 2}})
