"""Every kind of saved model gives Python's risks once it is exported."""

import io
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from posterisk import PosteriskError, export, load, run_study
from posterisk.cohort.loading.patients import code_records
from posterisk.models.updating.hazards import _split_at_horizons, _with_slope
from posterisk.scoring.cohort_profile import NoProfile
from posterisk.scoring.describing.statements import fingerprint
from posterisk.scoring.graph.encoding import Encoding
from posterisk.scoring.graph.heads import HazardHead
from posterisk.scoring.summary import summarise
from tests.scoring import examples

RELEASED = Path(__file__).parents[1] / "released"
FILES = {path.stem: path for path in sorted(RELEASED.rglob("*.posterisk"))}
NETWORKS = ("model", "bayes", "dropout", "variational", "ensemble", "mlp", "version")
ADDITIVE = [name for name in FILES if not name.startswith(NETWORKS)]


def patients_for(model, rows=150):
    """Ordinary values, with some blanks and some far beyond any that the model saw."""
    if model.key == "made-up":
        return examples.table(*examples.cohort(rows, extra=3, seed=1))
    rng = np.random.default_rng(0)
    sizes = {
        "age": 60,
        "neutrophils": 4,
        "lymphocytes": 2,
        "weekday_drinks": 3,
        "weekend_drinks": 3,
    }
    spread = np.where(np.arange(rows) < 10, 3, 0.2)
    numbers = {name: rng.lognormal(np.log(size), spread).round(1) for name, size in sizes.items()}
    table = pd.DataFrame(numbers).assign(age=lambda table: table.age.round() + 1)
    table["lymphocytes"] += 0.1
    table["marker"] = table.neutrophils
    for column in model.schema.columns:
        if column.levels:
            table[column.name] = rng.choice([*column.levels, *column.aliases], rows)
    return table.mask(rng.random(table.shape) < 0.05)


def coded(model, patients):
    """The coded matrix, and which patients have no unknown value that the model reads."""
    records = patients.astype(object).where(patients.notna(), None).to_dict("records")
    read = code_records(records, model.schema)
    values, is_flagged = read.values, np.isin(np.arange(len(patients)), list(read.flags))
    gappy = ("marker", "stage")  # the blanks that the made-up models learned
    learned = model.not_measured if model.joint else gappy
    used = set(model.posterior.encoding.sources)
    needed = [at for at, p in enumerate(model.schema.predictors) if p.name not in learned]
    return values, ~np.isnan(values[:, sorted(used & set(needed))]).any(axis=1) & ~is_flagged


def at_the_mean(model, values):
    """The risk from each linear predictor's mean over draws, integrated on a fine grid."""
    posterior = model.posterior
    outputs, head = posterior.outputs(values), posterior.head
    if model.horizon is None:
        return expit(head.intercept + head.slope * outputs[0].mean(axis=0))
    ratios = np.exp((head.loadings[0, :, 0] @ outputs.mean(axis=1)).clip(-40, 40))
    ends, hazards = head.mean_baseline()
    times = np.union1d(np.linspace(0, model.horizon, 2001), ends[ends < model.horizon])
    reached = np.array([np.interp(times, [0, *ends], [0, *own]) for own in hazards])
    survival = np.exp(-ratios.T @ reached)
    rises = ratios.T[:, :, None] * np.diff(reached)
    return (-np.diff(survival) * rises[:, 0] / rises.sum(axis=1).clip(1e-300)).sum(axis=1)


@pytest.mark.parametrize("name", FILES)
def test_r_gives_the_risks_and_intervals_of_every_kind_of_model(r, name):
    model = load(FILES[name])
    patients = patients_for(model)
    values, is_known = coded(model, patients)
    r.risks(model, patients)
    found = r.score(patients)
    assert found.risk.notna().tolist() == is_known.tolist()
    assert is_known.mean() > 0.7
    expected = summarise(model.posterior, values[is_known], 0.5)
    for figure in ("risk", "low", "high"):
        wanted = getattr(expected, figure)
        np.testing.assert_allclose(found[figure][is_known], np.nan if wanted is None else wanted)
    if competing := model.posterior.competing():
        wanted = competing.risk_draws(values[is_known]).mean(axis=0)
        np.testing.assert_allclose(found.competing_risk[is_known], wanted)
    assert all(
        re.search("unknown|worked out|allowed range", each) for each in found["flags"][~is_known]
    )


@pytest.mark.parametrize("name", ADDITIVE)
def test_sql_gives_the_risks_at_the_mean_and_the_points_cards_own(database, name):
    model = load(FILES[name])
    patients = patients_for(model)
    values, is_known = coded(model, patients)
    found = database.risks(model, patients)
    assert (~np.isnan(found)).tolist() == is_known.tolist()
    own = model.posterior.risk_draws(values[is_known]).mean(axis=0)
    expected = own if "points" in name else at_the_mean(model, values[is_known])
    # Straight pieces follow each of the spline's two curves to 0.002 in the log-odds.
    assert found[is_known] == pytest.approx(expected, abs=1e-3 if name == "spline" else 1e-9)


@pytest.mark.parametrize("name", ["logistic", "cox-timed-updated", "spline", "short-timed"])
def test_the_stated_gap_holds_for_the_development_cohort(sqlite, name):
    model = load(FILES[name])
    patients = pd.read_csv(RELEASED / "derived/cohort.csv")
    values, is_known = coded(model, patients)
    gaps = 100 * abs(
        sqlite.risks(model, patients) - model.posterior.risk_draws(values).mean(axis=0)
    )
    said = sqlite.file.read_text().replace("\n-- ", " ")
    median, _, largest = map(float, re.findall(r"(?:gap|largest) was (\d+\.\d+)", said))
    assert gaps[is_known].max() <= largest < 6 * gaps[is_known].max()
    assert np.median(gaps[is_known]) == pytest.approx(median, rel=0.5)


def test_a_band_starts_at_its_round_number(language):
    model = load(FILES["points"])
    knots = next(step.knots for step in model.posterior.encoding.steps if step.predictor == 0)
    ages = np.add.outer(np.unique(np.round(knots, 6)), [-1e-6, 0, 1e-6]).ravel()
    patients = pd.DataFrame({"age": ages, "neutrophils": 4.0, "stage": "I"})
    expected = model.posterior.risk_draws(coded(model, patients)[0]).mean(axis=0)
    assert np.ptp(expected[:2]) > 0.01
    assert language.risks(model, patients) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("horizon", [0.01, 1.7])
def test_any_horizon_can_be_exported(language, horizon):
    model = load(FILES["cox-timed"])
    patients = patients_for(model).dropna()
    values, earlier = coded(model, patients)[0], model.at(horizon)
    own = earlier.posterior.risk_draws(values).mean(axis=0)
    expected = own if language.suffix == "R" else at_the_mean(earlier, values)
    assert language.risks(model, patients, horizon) == pytest.approx(expected, abs=1e-9)
    assert f"by {horizon} years" in language.file.read_text()
    assert fingerprint(model) in language.file.read_text()


def test_rs_function_takes_a_horizon_and_refuses_mistakes(r):
    model, patient = examples.timed_model(), examples.table(*examples.cohort()).head(1)
    r.risks(model, patient)
    said = r.run(
        'one <- read.csv("patients.csv"); '
        "cat(predict_risk(one, 7.5)$risk, nrow(predict_risk(one[0, ])), length(ls()) - 1, "
        "fill = TRUE); for (call in expression(predict_risk(one, 11), "
        "predict_risk(one, 1:2), predict_risk(one[-2]), predict_risk(cbind(one, sex = 1)), "
        "predict_risk(1))) cat(tryCatch(eval(call), error = conditionMessage), fill = TRUE)"
    ).splitlines()
    expected = [model.score(patient, horizon=7.5).risk[0], 0, 1]
    assert [float(each) for each in said[0].split()] == pytest.approx(expected)
    causes = ["up to 10", "one number", "each of: height", "each of: sex", "a data frame"]
    assert [cause in line for cause, line in zip(causes, said[1:], strict=True)] == [True] * 5


def test_an_update_of_the_slope_and_a_new_competing_cause_reach_the_query(database):
    model = load(FILES["short-timed"])
    head = _split_at_horizons(model.posterior.head, (2.0,), competes=True)
    head = _with_slope(head, np.zeros((1, head.draws)), shift=0.3, slope=0.5)
    updated = replace(model, posterior=model.posterior.with_head(head))
    patients = patients_for(model).dropna()
    expected = at_the_mean(updated, coded(model, patients)[0])
    assert database.risks(updated, patients) == pytest.approx(expected, abs=1e-9)


def test_a_model_without_a_profile_can_be_exported(language):
    model = load(FILES["logistic"])
    profile = NoProfile(model.schema.predictors, needs=model.posterior.encoding.sources)
    bare, patients = replace(model, profile=profile), patients_for(model)
    np.testing.assert_allclose(language.risks(bare, patients), language.risks(model, patients))


def test_a_model_that_reads_blanks_as_unknown_gives_them_no_risk(language):
    model = load(FILES["logistic"])
    patient = pd.DataFrame({"age": 60, "neutrophils": [4, np.nan], "stage": "I"})
    assert not np.isnan(language.risks(model, patient)).any()
    assert np.isnan(language.risks(model.with_blanks("unknown"), patient)).tolist() == [False, True]


def test_a_level_or_a_code_that_development_never_saw_gives_no_risk(language):
    schema, values = examples.cohort()
    model = examples.model_of(schema, values)
    linear = replace(model.posterior, blocks=model.posterior.blocks[:1])
    patients = examples.table(schema, values[:4]).assign(stage=["I", "IV", "V", "I"])
    patients["pregnant"] = [1, 1, 1, 2]
    found = language.risks(replace(model, posterior=linear), patients)
    assert np.isnan(found).tolist() == [False, True, True, True]


def test_a_number_without_a_cap_is_followed_however_far_it_goes(language):
    model = load(FILES["single"])
    (step,) = model.posterior.encoding.steps
    uncapped = Encoding(steps=[step.model_copy(update={"limit": None, "scale": 50 * step.scale})])
    model = replace(model, posterior=replace(model.posterior.take(slice(1)), encoding=uncapped))
    patients = patients_for(model).dropna()
    patients[model.schema.predictors[step.predictor].name] = np.linspace(-4e3, 4e3, len(patients))
    expected = model.posterior.risk_draws(coded(model, patients)[0])[0]
    np.testing.assert_allclose(language.risks(model, patients), expected, atol=1e-9)


def test_sql_refuses_what_is_not_additive_and_says_what_to_save(tmp_path):
    with pytest.raises(PosteriskError, match=r'neural network.*\.R.*"spline".*"logistic"'):
        export(FILES["bayes"], tmp_path / "model.sql")
    model = load(FILES["cox-timed"])
    head = model.posterior.head
    fading = head.loadings * np.linspace(1, 0.5, len(head.ends))[:, None]
    head = HazardHead(head.ends, head.baseline, fading, head.saturation, head.horizon)
    with pytest.raises(PosteriskError, match=r'change with time.*"cox"'):
        export(replace(model, posterior=model.posterior.with_head(head)), tmp_path / "model.sql")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["derived", "cox-timed", "points"])
def test_the_querys_own_check_passes(database, name):
    preface, check = database.export(load(FILES[name])).split("-- WITH patients")
    found = database.query(f"{preface}WITH patients" + check.replace("\n-- ", "\n"))
    np.testing.assert_allclose(found.risk, found.expected_risk, atol=5e-8)
    assert found.risk.count() >= 6
    assert found.risk.nunique() > 2


def test_rs_own_check_passes_until_the_file_is_changed(r):
    text = r.export(load(FILES["derived"]))
    found = pd.read_csv(io.StringIO(r.run("write.csv(predict_risk(), stdout())")))
    assert found.expected_risk.count() >= 6
    r.file.write_text(text.replace("slope = 1,", "slope = 1.001,"))
    with pytest.raises(AssertionError, match="no longer gives"):
        r.run("predict_risk()")


def test_a_model_of_visits_takes_one_whole_visit_a_row_and_says_so(language):
    rng, rows = np.random.default_rng(0), 150
    risk = rng.normal(size=rows)
    first = pd.DataFrame({"id": range(rows), "day": 0.0, "marker": (5 + risk).round(2)})
    first["end"] = (101 + rng.exponential(400 * np.exp(-risk))).round()
    first["died"] = (rng.random(rows) < 0.8).astype(int)
    later = first.assign(day=rng.integers(20, 100, rows), marker=(5.2 + risk).round(2))
    visits = pd.concat([first, later], ignore_index=True)
    options = {"id": "id", "start": "day", "time": "end", "horizon": 300}
    model = run_study(visits, "died", models="cox", folds=2, jobs=0, **options).model
    own = model.score(visits).risk.to_numpy(copy=True)
    expected = own if language.suffix == "R" else at_the_mean(model, coded(model, visits)[0])
    visits.loc[rows, "marker"], expected[rows] = np.nan, np.nan
    np.testing.assert_allclose(language.risks(model, visits), expected, atol=1e-9)
    assert "A row is one visit" in language.file.read_text()
    assert export(model, language.file)[0].status == "concern"
