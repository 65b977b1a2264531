"""Words reach every output, change no number and cost no refit."""

import json
import shutil

import pandas as pd
import pytest

from posterisk import PosteriskError, evaluate, load, run_study, validate
from posterisk.report import publish
from posterisk.service import messages
from posterisk.study.jobs.base import ModelJob
from tests.report.reading import parts_of, tables_of
from tests.simulated import QUICK, simulated_cohort

SCRIPT = "<script>$x_{$</script>"
OPTIONS = QUICK | {"models": ["logistic"], "design": "sites", "subgroup": ["smoker"], "jobs": 1}
# In alphabetical order these names would run the other way from their codes.
DICTIONARY = f"""name,label,unit,levels,low,high
age,Age at entry,years,,18,110
marker,{SCRIPT},,,,
smoker,Tobacco,,current = Still smokes | former = Gave up | never = Abstains,,
clinic,Hospital,,north = Upland | south = Lowland | west = Coast,,
"""
WORDS = {"outcome_label": "death in hospital", "population": "Adults", "action": "Admit"}
NEW = simulated_cohort(400, seed=1)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("words")
    simulated_cohort().to_csv(folder / "cohort.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def plain(folder):
    return run_study(folder / "cohort.csv", "died", out=folder / "run", **OPTIONS)


@pytest.fixture(scope="module")
def worded(folder, plain):
    """The dictionary is filled in where it lies, and fitting anything is an error."""
    (dictionary := folder / "run/dictionary.csv").write_text(DICTIONARY)
    options = OPTIONS | WORDS | {"dictionary": dictionary, "title": "A title", "jobs": 0}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ModelJob, "fit", lambda *_: pytest.fail("A model was fitted."))
        return run_study(folder / "cohort.csv", "died", out=folder / "run", **options)


@pytest.fixture
def undrawn(monkeypatch):
    monkeypatch.setattr(publish, "publish", lambda *_: {})


def numbers(value):
    if isinstance(value, dict | list):
        parts = value.values() if isinstance(value, dict) else value
        return [number for part in parts for number in numbers(part)]
    return [value] if isinstance(value, int | float) else []


def test_words_change_no_number_even_in_a_fresh_fit(folder, plain, worded):
    options = OPTIONS | WORDS | {"dictionary": folder / "run/dictionary.csv", "title": "A title"}
    assert run_study(folder / "cohort.csv", "died", **options).to_dict() == worded.to_dict()
    before, after = (each.to_dict() | {"words": None, "plan": None} for each in (plain, worded))
    assert numbers(after) == numbers(before)
    assert after["models"] == before["models"]
    assert worded.predictions.equals(plain.predictions)
    assert worded.model.score(NEW, explain=True).equals(plain.model.score(NEW, explain=True))


def test_the_report_and_its_figures_use_the_words_as_text(folder, worded):
    page = (folder / "run/report.html").read_text(encoding="utf-8")
    for words in ("with death in hospital", "Age at entry (years)", "Intended population: Adults."):
        assert words in page
    assert "<script>$" not in page
    assert "&lt;script&gt;$x_{$" in page
    results = worded.study.results
    tables = tables_of(results)
    assert [row["Group"] for row in tables["by-subgroup"]] == [
        "Still smokes",
        "Gave up",
        "Abstains",
    ]
    assert [row["Site"] for row in tables["by-site"]] == ["Upland", "Lowland", "Coast"]
    assert "Tobacco: Gave up vs " in str(tables["odds-ratios"])
    assert {"Age at entry", "Tobacco"} < {row["label"] for row in tables["waterfall-steps"]}
    assert "Gave up" in {row["group"] for row in tables["beeswarm-bins"]}
    (table,) = (p for p in parts_of(results) if getattr(p, "name", "") == "characteristics")
    assert "Abstains" in [row["Characteristic"].text for row in table.rows]
    assert str(folder) not in page + (folder / "run/results.json").read_text(encoding="utf-8")


def test_the_model_file_and_the_service_say_what_it_is_and_how_it_validated(folder, worded):
    model = load(folder / "run/model.posterisk")
    said = json.loads(json.dumps(messages.description(model)))
    assert (said["title"], said["population"], said["action"]) == ("A title", "Adults", "Admit")
    assert said["outcome"]["in_words"] == "death in hospital"
    assert said["columns"][0].items() >= {"unit": "years", "allowed": [18, 110]}.items()
    assert said["columns"][2]["level_names"]["former"] == "Gave up"
    tested, across = said["validation"], worded.to_dict()["models"]["logistic"]["across_sites"]
    events = (simulated_cohort()["died"] == "yes").sum()
    assert (tested["design"], tested["patients"], tested["events"]) == ("sites", 300, events)
    for name in ("auc", "calibration_slope", "oe_ratio"):
        assert tested[name] == across[name]["mean"]
    request = messages.ScoreRequest(patients=[{"age": 5, "marker": 1, "smoker": "", "noise": 0}])
    with pytest.raises(messages.Refusal) as refused:
        messages.answer(model, request)
    assert refused.value.reason.msg == "Give a number (18 to 110 years), or null."


def test_a_value_just_beyond_the_range_seen_is_noted_and_not_referred(worded):
    seen = worded.model.familiarity.profiles[0].spread
    ages = [60, seen.high, seen.high + 1, seen.low - 1, seen.ceiling + 1]
    scores = worded.model.score(
        pd.DataFrame({"age": ages, "marker": 1.5, "smoker": "Gave up", "noise": 0})
    )
    note = f"age: {{}} the range seen in development ({seen.low:g} to {seen.high:g})"
    assert scores["notes"].tolist() == ["", "", note.format("above"), note.format("below"), ""]
    assert (scores["flags"] != "").tolist() == [False] * 4 + [True]
    assert scores["decision"][2] == "positive"


def test_an_updated_model_keeps_the_words_and_has_its_own_figures(worded):
    new = NEW.assign(age=[200, *NEW["age"][1:]])
    result = validate(worded.model, new, resamples=100, population="Elsewhere")
    about, found = result.model.about, result.to_dict()
    assert (about.title, about.population, about.action) == ("A title", "Elsewhere", "Admit")
    assert (about.validation.design, about.validation.patients) == ("update", 400)
    assert (
        about.validation.oe_ratio.estimate
        == found["models"][result.model.key]["oe_ratio"]["estimate"]
    )
    assert result.study.results.outcome.in_words == "death in hospital"
    assert found["words"]["age"]["label"] == "Age at entry"
    assert "outside-range" in {finding["code"] for finding in found["findings"]}
    assert (
        worded.model.recalibrated(1, 1, worded.model.explainer.background).about.validation is None
    )


def test_evaluate_takes_words_without_overwriting(folder, worded, tmp_path, undrawn):
    table = NEW.assign(risk=worded.model.score(NEW)["risk"])
    options = {"site": "clinic", "resamples": 100, "out": tmp_path}
    evaluate(table, "died", "risk", **options)
    result = evaluate(table, "died", "risk", dictionary=folder / "run/dictionary.csv", **options)
    assert tables_of(result.study.results)["by-site"][0]["Site"] == "Upland"


def test_a_filled_in_dictionary_is_never_replaced_and_another_studys_fits_go(
    folder, worded, tmp_path, undrawn
):
    run = shutil.copytree(folder, tmp_path / "moved") / "run"
    fits = set((run / ".posterisk/jobs").iterdir())
    assert run_study(run / "plan.toml", out=run, jobs=1).model.about == worded.model.about
    assert set((run / ".posterisk/jobs").iterdir()) == fits != set()
    with pytest.raises(PosteriskError, match="a different study"):
        run_study(folder / "cohort.csv", "died", out=run, seed=1, **OPTIONS)
    run_study(folder / "cohort.csv", "died", out=run, seed=1, overwrite=True, **OPTIONS)
    assert (run / "dictionary.csv").read_text("utf-8") == DICTIONARY
    assert not fits & set((run / ".posterisk/jobs").iterdir())


def test_a_dictionary_is_renewed_only_until_it_is_edited(plain, worded, tmp_path, undrawn):
    plain.write(tmp_path)
    worded.write(tmp_path)
    assert "Age at entry" in (tmp_path / "dictionary.csv").read_text("utf-8")
    (tmp_path / "dictionary.csv").write_text("half done")
    plain.write(tmp_path)
    assert (tmp_path / "dictionary.csv").read_text("utf-8") == "half done"


def test_a_small_count_of_events_is_hidden_in_the_model_too():
    options = {"design": "holdout", "test_share": 0.04, "hide_small_counts": True, "subgroup": []}
    result = run_study(simulated_cohort(), "died", **OPTIONS | options)
    assert 0 < result.predictions["outcome"].sum() < 5
    assert result.model.about.validation.events is None
