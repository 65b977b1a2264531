"""Exports of a published equation, of its update, and of a trial's model."""

import re
from dataclasses import replace

import numpy as np
import pytest

from posterisk import PosteriskError, export
from tests.exporting.test_models import at_the_mean, coded
from tests.scoring import examples
from tests.service.equations import PATIENTS, TEXTS, by_hand, fully_updated, loaded
from tests.service.trial_models import trial_model, trial_patients


@pytest.fixture(params=["r", "sqlite", "postgresql", "equation"])
def any_form(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("form", TEXTS)
def test_an_equation_gives_the_risks_by_hand(any_form, form, tmp_path):
    found = any_form.risks(loaded(form, tmp_path), PATIENTS)
    np.testing.assert_allclose(found, by_hand(form), atol=1e-9)
    assert "published equation" in any_form.file.read_text("utf-8")


def test_r_names_an_equations_blank_and_keeps_to_its_times(r, tmp_path):
    r.risks(loaded("hazard", tmp_path), PATIENTS)
    assert r.score(PATIENTS)["flags"].tolist()[3:] == ["bili: unknown"] * 2 + ["age: unknown"]
    first = 'read.csv("patients.csv")[1, ]'
    earlier = float(r.run(f"cat(predict_risk({first}, 365)$risk)"))
    assert earlier == pytest.approx(by_hand("hazard", 0.97)[0])
    with pytest.raises(AssertionError, match="only by 365, 1826"):
        r.run(f"predict_risk({first}, 1000)")
    assert len(set(r.run("cat(predict_risk()$risk)").split())) > 3


def test_an_equation_file_is_never_replaced_by_its_own_export(tmp_path):
    loaded("hazard", tmp_path)
    with pytest.raises(PosteriskError, match="would replace the input"):
        export(tmp_path / "hazard.toml", tmp_path / "hazard.toml")


def test_a_full_update_of_an_equation_is_exported(any_form):
    model, cohort = fully_updated()
    own = model.score(cohort.head(100))["risk"].to_numpy()
    values = coded(model, cohort.head(100))[0]
    expected = own if any_form.suffix == "R" else at_the_mean(model, values)
    # Straight pieces follow each of three curves to 0.002 in the log-odds.
    tolerance = 1e-9 if any_form.suffix == "R" else 1.5e-3
    assert any_form.risks(model, cohort.head(100)) == pytest.approx(expected, abs=tolerance)
    assert "an update of that equation" in re.sub("\n(#|--)", "", any_form.file.read_text("utf-8"))


@pytest.mark.parametrize("timed", [False, True])
def test_r_gives_each_arms_risk_and_benefit(r, timed):
    model, patients = trial_model(timed=timed), trial_patients()[1].dropna(subset="weight")
    r.risks(model, patients)
    found, expected = r.score(patients).drop(columns="flags"), model.score(patients)
    assert list(found)[3:] == list(expected)[list(expected).index("notes") + 1 :]
    np.testing.assert_allclose(found, expected[list(found)], atol=1e-9)
    r.run("predict_risk()")


def test_an_additive_form_gives_the_controls_risk_and_says_so(database, equation):
    model, patients = trial_model(), trial_patients()[1].dropna(subset="weight")
    model = replace(model, posterior=replace(model.posterior, blocks=model.posterior.blocks[:1]))
    values = examples.cohort(rows=12, seed=4)[1][patients.index]
    values[:, 5] = model.arms.codes[0]
    for form in (database, equation):
        assert form.risks(model, patients) == pytest.approx(at_the_mean(model, values))
        assert "under control alone" in form.file.read_text("utf-8")
    assert "treatment" in [each.code for each in export(model, database.file)]
