import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from posterisk.cohort.cohort import Patients
from tests.scoring import examples

COLUMNS = ["patient", "risk", "low", "high", "epistemic", "aleatoric", "p_above_threshold"]
COLUMNS += ["decision", "decision_if_forced", "flags"]
MODEL = examples.model()
VALUES = examples.cohort(rows=60, seed=1)[1]
TABLE = examples.table(MODEL.schema, VALUES)


def test_scores_have_the_documented_columns_and_follow_the_draws():
    scored, draws = MODEL.score(TABLE), MODEL.posterior.risk_draws(VALUES)
    assert list(scored) == [*COLUMNS, "measure_next", "notes"]
    assert scored["patient"].tolist() == TABLE["patient"].tolist()
    assert scored["risk"].to_numpy() == pytest.approx(draws.mean(axis=0))
    split = scored["p_above_threshold"].between(0.1, 0.9, inclusive="neither")
    forced = np.where(scored["risk"] >= 0.15, "positive", "negative")
    assert (scored["decision_if_forced"] == forced).all()
    assert (scored["decision"] == np.where(split | (scored["flags"] != ""), "refer", forced)).all()
    assert set(scored["decision"]) == {"positive", "negative", "refer"}


def test_explanations_and_zones_add_their_columns():
    scored = examples.model(rule="zones").score(TABLE[:2], explain=True)
    assert list(scored)[len(COLUMNS) :][:6] == [
        "zone", "baseline", "shap:height", "shap_low:height", "shap_high:height", "shap:weight",
    ]  # fmt: skip
    total = scored["baseline"] + scored.filter(like="shap:").sum(axis=1)
    assert total.tolist() == pytest.approx(scored["risk"].tolist())


def test_rows_keep_their_index_and_scores_in_any_order_and_from_a_file(tmp_path):
    scored = MODEL.score(TABLE)
    shuffled = TABLE.sample(frac=1, random_state=0).iloc[:, ::-1].assign(unused=1)
    pd.testing.assert_frame_equal(MODEL.score(shuffled).sort_index(), scored, rtol=1e-12)
    TABLE.to_csv(tmp_path / "patients.csv", index=False)
    pd.testing.assert_frame_equal(MODEL.score(tmp_path / "patients.csv"), scored, rtol=1e-12)


def test_odd_rows_are_flagged_and_referred_and_stop_nothing():
    table = TABLE.astype(object)
    table.loc[0, "stage"], table.loc[1, "height"], table.loc[2, "marker"] = "V", "tall", 1e300
    scored = MODEL.score(table)
    assert [flags.split(":")[0] for flags in scored["flags"][:3]] == ["stage", "height", "marker"]
    assert (scored["decision"][:3] == "refer").all()
    assert scored["risk"].between(0, 1).all()
    assert scored["risk"][3:].tolist() == pytest.approx(MODEL.score(TABLE)["risk"][3:].tolist())


def test_a_batch_in_other_units_warns():
    with pytest.warns(UserWarning, match="runs much lower|60 of 60") as caught:
        scored = MODEL.score(TABLE.assign(height=TABLE["height"] / 100))
    assert "'height'" in str(caught[0].message)
    assert [f["code"] for f in scored.attrs["findings"]] == ["batch-shift", "many-unfamiliar"]


def test_a_point_model_leaves_blank_what_it_cannot_estimate_and_says_why():
    scored = examples.model(draws=1).score(TABLE)
    assert scored[["low", "high", "epistemic", "p_above_threshold"]].isna().all(axis=None)
    assert "point model" in scored.attrs["findings"][0]["message"]


def test_an_id_named_like_a_score_overwrites_nothing():
    model = replace(MODEL, schema=MODEL.schema.model_copy(update={"id": "risk"}))
    scored = model.score(TABLE.rename(columns={"patient": "risk"}))
    assert list(scored)[:2] == ["id:risk", "risk"]


def test_recalibration_takes_the_referral_cut_anew():
    values = examples.cohort(seed=1)[1]
    updated = examples.model(rule="percentile", unfamiliar=False).recalibrated(1.5, 0.8, values)
    assert updated.assess(Patients(values)).referred.mean() == pytest.approx(0.15, abs=0.003)
    log_odds = MODEL.posterior.log_odds_draws(values)
    assert updated.posterior.log_odds_draws(values) == pytest.approx(1.5 + 0.8 * log_odds)


def test_loading_and_scoring_import_nothing_heavy(tmp_path):
    MODEL.save(tmp_path / "m")
    TABLE.to_csv(tmp_path / "p.csv", index=False)
    script = "import sys, posterisk; posterisk.load('m').score('p.csv', True); print(*sys.modules)"
    run = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert "posterisk.scoring.model" in run.stdout
    assert not {"jax", "sklearn", "scipy.stats", "matplotlib", "statsmodels"} & {
        *run.stdout.split()
    }
