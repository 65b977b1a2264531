"""The manual's commands and examples run, and its links lead somewhere."""

import csv
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

from posterisk.cli.main import main
from posterisk.replications.simulator import simulate_teddy
from posterisk.replications.wdbc import wdbc_table
from posterisk.study.planning.plan_file import read_plan
from posterisk.study.planning.preparation import prepare

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, flags=re.M | re.S)


@pytest.fixture
def beside_the_cohort(tmp_path, monkeypatch):
    wdbc_table().to_csv(tmp_path / "cohort.csv", index=False)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def follow(page, model):
    for command in "".join(blocks(page, "sh")).splitlines():
        arguments = shlex.split(command)[1:]
        # The full seven models run in the demo, which CI makes from the wheel.
        fewer = ["--models", model, "--jobs", "1"] if arguments[0] == "study" else []
        with pytest.raises(SystemExit, match=r"^0$"):
            main([*arguments, *fewer])


def test_the_censored_tutorials_commands_run(shared, beside_the_cohort, capsys):
    as_r_writes_it = {"index": False, "na_rep": "NA", "quoting": csv.QUOTE_NONNUMERIC}
    pd.read_csv(shared / "survival/pbc.csv").to_csv("pbc.csv", **as_r_writes_it)
    follow("docs/time-to-event.md", "cox")
    assert "418 rows, 115 events (status = 2) by five years." in capsys.readouterr().out
    assert "a risk of 29." in (beside_the_cohort / "run/report.html").read_text(encoding="utf-8")
    assert len((beside_the_cohort / "scores.csv").read_text().splitlines()) == 419


def test_the_commands_of_the_guide_to_visits_run(beside_the_cohort, capsys):
    follow("docs/visits.md", "cox")
    assert "visits of 3,000 patients" in capsys.readouterr().out
    scores, truth = (pd.read_csv(name) for name in ("scores.csv", "children.csv"))
    assert scores.risk.corr(truth.true_risk) > 0.9


def test_the_commands_of_the_guide_to_published_models_run(shared, beside_the_cohort, capsys):
    pd.read_csv(shared / "survival/pbc.csv").to_csv("pbc.csv", index=False)
    Path("mayo.toml").write_text(blocks("docs/equations.md", "toml")[0], "utf-8")
    follow("docs/equations.md", "cox")
    assert capsys.readouterr().out.count("the data support no update") == 2


def test_the_tutorials_commands_run(beside_the_cohort, capsys):
    follow("docs/tutorial.md", "logistic")
    assert "[very-strong]" in capsys.readouterr().out
    assert len((beside_the_cohort / "scores.csv").read_text().splitlines()) == 570
    assert (beside_the_cohort / "calculator.html").exists()


def test_the_python_examples_run(beside_the_cohort):
    names = {}
    for block in blocks("docs/python.md", "python"):
        exec(block, names)
    assert names["result"].to_dict()["models"]["logistic"]["auc"]["estimate"] > 0.98
    assert names["draws"].mean(axis=0) == pytest.approx(names["risk"])


def test_the_example_plan_is_accepted(beside_the_cohort):
    (beside_the_cohort / "plan.toml").write_text(blocks("docs/plan.md", "toml")[0])
    assert len(prepare(read_plan(beside_the_cohort / "plan.toml", {})).folds.splits) == 10


def test_the_rebalancing_example_is_accepted():
    plan = read_plan(ROOT / "examples" / "rebalancing.toml", {})
    assert "alcohol" in [p.name for p in prepare(plan, simulate_teddy(0)).cohort.schema.predictors]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), flags=re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    for file, heading in links:
        target = page.parent / (file or page.name)
        assert target.exists()
        assert not heading or heading in anchors(target)
