"""What a rerun takes from its folder besides the fits: the models' settings, and figures."""

import subprocess
import sys
from pathlib import Path

import pytest

from posterisk import run_study
from posterisk.api.kept_figures import _recipe
from posterisk.models.registry import MODELS
from posterisk.report import publish
from posterisk.report.charts import export
from posterisk.study.planning.preparation import settings_of
from posterisk.study.running.kept_settings import keep_settings, kept_settings
from posterisk.study.running.store import Store
from tests.simulated import quick_plan, simulated_cohort

TABLE = simulated_cohort()
OPTIONS = {"models": ["logistic"], "folds": 2, "resamples": 100, "jobs": 0, "overwrite": True}
drawn = []


def watched(chart, *, simulated):
    drawn.append(chart.name)
    return export.exported(chart, simulated=simulated)


@pytest.fixture
def study(monkeypatch):
    """Run a study into a folder, and give the names of the figures that it drew."""
    monkeypatch.setattr(publish, "exported", watched)
    monkeypatch.setattr(export, "_PNG_DPI", 30)

    def run(out, **options):
        drawn.clear()
        run_study(TABLE, "died", out=out, **OPTIONS | options)
        return set(drawn)

    return run


def pictures(folder):
    return {path.name: path.read_bytes() for path in (folder / "figures").iterdir()}


def test_a_rerun_draws_only_what_changed_and_gives_a_fresh_runs_figures(study, tmp_path):
    everything = study(tmp_path / "again", threshold=0.1)
    changed = study(tmp_path / "again", threshold=0.2)
    assert "decision-curves" in changed < everything
    assert {"beeswarm", "nomogram-logistic"} <= everything - changed
    words = {"columns": {"age": {"label": "Age at entry"}}}
    assert "nomogram-logistic" in study(tmp_path / "again", threshold=0.2, **words)
    study(tmp_path / "fresh", threshold=0.2, **words)
    assert pictures(tmp_path / "again") == pictures(tmp_path / "fresh")


def test_every_part_of_a_record_is_in_a_figures_recipe():
    performance = run_study(TABLE, "died", **OPTIONS).study.results.models["logistic"]
    changes = {}, {"auc": performance["brier"]}, {"treat_all": 0.123}
    assert len({_recipe(performance.model_copy(update=each)) for each in changes}) == 3


def test_a_figure_that_was_edited_or_lost_is_drawn_again(study, tmp_path):
    everything, first = study(tmp_path), pictures(tmp_path)
    (tmp_path / "figures/beeswarm.svg").write_text("<svg/>")
    (tmp_path / "figures/roc.png").unlink()
    assert study(tmp_path) == {"beeswarm", "roc"}
    for note in (tmp_path / ".posterisk/notes").iterdir():
        note.write_bytes(b"damaged")
    assert study(tmp_path) == everything
    assert pictures(tmp_path) == first


def test_every_models_settings_come_back_as_they_were_kept(tmp_path):
    plan = quick_plan(models=[name for name, model in MODELS.items() if model.takes("binary")])
    prepared, store = plan.model_copy(update={"settings": settings_of(plan)}), Store(tmp_path)
    keep_settings(store, plan, prepared)
    for each in (plan, prepared):
        assert repr(kept_settings(store, each)) == repr(settings_of(each))
    for change in ({"settings": {"bayes": {"steps": 77}}}, {"models": ("logistic",)}):
        assert kept_settings(store, plan.model_copy(update=change)) is None


def test_a_rerun_in_another_process_imports_no_model_and_keeps_its_figures(tmp_path):
    script = (
        "import sys, posterisk; from tests.simulated import simulated_cohort;"
        "from posterisk.api import kept_figures as kept; read, found = kept.KeptFigures._read, [];"
        "kept.KeptFigures._read = lambda *given: found.append(given) or read(*given);"
        f"posterisk.run_study(simulated_cohort(), 'died', out=sys.argv[1], **{OPTIONS});"
        "print('sklearn' in sys.modules, len(found))"
    )
    command, root = [sys.executable, "-c", script, tmp_path], Path(__file__).parents[2]
    said = [subprocess.check_output(command, cwd=root, text=True).split() for _ in range(2)]
    assert said == [["True", "0"], ["False", str(len(pictures(tmp_path)) // 2)]]
