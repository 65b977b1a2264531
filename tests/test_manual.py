"""The manual's commands and examples run, and print what it quotes."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from typer.main import get_command

import posterisk
from docs import guides, reference
from posterisk.cli.main import app
from posterisk.replications.simulator import simulate_teddy
from posterisk.replications.wdbc import wdbc_table
from posterisk.study.planning.plan_file import read_plan
from posterisk.study.planning.preparation import prepare
from tests.app.driving import App, User
from tests.service.conftest import chromium  # noqa: F401

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, flags=re.M | re.S)


@pytest.fixture
def beside_the_examples(tmp_path, monkeypatch, coarse_pictures):
    folder = shutil.copytree(ROOT / "examples", tmp_path / "work")
    wdbc_table().to_csv(folder / "cohort.csv", index=False)
    monkeypatch.chdir(folder)
    return folder


def follow(page, model=None):
    """Follow a guide. A regression may stand in for its network, whose figures are then unchecked.

    The network is slow, and its figures vary with the processor. `make guides` runs it.
    """
    for arguments, quoted in guides.steps(page):
        if arguments[0] == "demo":  # CI runs the demo from the wheel
            Path("demo").mkdir()
            shutil.copy("cohort.csv", "demo")
        elif arguments[0] != "study":
            guides.run(arguments, quoted)
        elif model:
            guides.run([*arguments, "--jobs", "0", "--models", model], quoted.splitlines()[0])
        else:
            guides.run([*arguments, "--jobs", "0"], quoted)


def test_the_guide_to_a_yes_or_no(beside_the_examples):
    follow("tutorial.md", "logistic")
    assert len(pd.read_excel("scores.xlsx", engine="calamine")) == 569
    assert "Example" in Path("calculator.html").read_text("utf-8")


def test_the_guide_to_a_time_to_event(beside_the_examples):
    follow("time-to-event.md", "cox")
    scores = pd.read_csv("scores.csv")
    assert len(scores) == 1500
    assert scores.competing_risk.between(0, 1).all()


def test_the_guide_to_visits(beside_the_examples):
    follow("visits.md", "cox")
    scores = pd.read_csv("scores.csv")
    assert scores.risk.corr(scores.true_risk) > 0.9


def test_the_guide_to_a_trial(beside_the_examples):
    follow("treatment.md", "logistic")
    assert (pd.read_csv("scores.csv")["benefit:drug"] > 0).all()


def test_the_guide_to_a_published_model(beside_the_examples):
    follow("equations.md")
    assert Path("heart-score.toml").read_text("utf-8") == blocks("docs/equations.md", "toml")[0]


def test_the_guide_to_other_patients(beside_the_examples):
    follow("other-patients.md")
    proposed, checked = (
        pd.read_csv(f"{name}.csv") for name in ("other-hospital-mapping", "mapping")
    )
    assert proposed.drop(columns="check").equals(checked.drop(columns="check"))


def test_the_guide_to_a_sampled_cohort(beside_the_examples):
    follow("sampling.md")
    rows = pd.read_csv("sampled/predictions.csv")
    assert (rows.logistic * rows.weight).sum() / rows.weight.sum() == pytest.approx(0.05, abs=0.005)


def test_the_guide_to_the_app(chromium, tmp_path):  # noqa: F811
    with App(tmp_path / "studies") as running, User(chromium, running) as user:
        guides.ask_the_question(user)
        plan = read_plan(guides.run_the_study(user, "cox") / "plan.toml", {})
    assert (plan.id, plan.threshold, plan.competing) == ("id", 0.2, ("transplant",))
    assert plan.horizon == pytest.approx([3 * 365.25], abs=1)
    assert len(plan.predictor) == 5


def test_the_example_of_a_sample_size():
    ((arguments, quoted),) = guides.steps("sample-size.md")
    assert quoted in guides.run(arguments)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_has_its_flags_and_quotes_that_suit_windows(page):
    commands = get_command(app).commands
    for line in re.findall(r"^posterisk (.*)", "".join(blocks(page, "sh")), flags=re.M):
        assert "'" not in re.sub(r'".*?"', "", line)
        name, *words = shlex.split(line)
        flags = {flag for each in commands[name].params for flag in each.opts}
        assert {word for word in words if word.startswith("--")} <= flags


@pytest.mark.parametrize("name", reference.GENERATED)
def test_the_generated_pages_are_current(name):
    written = (ROOT / "docs" / name).read_text("utf-8")
    assert written == reference.GENERATED[name](), "Run `make reference`."


def test_the_site_builds_without_a_broken_link_and_is_searched_offline(chromium, tmp_path):  # noqa: F811
    build = [sys.executable, "-m", "sphinx", "--quiet", "--fail-on-warning", "--conf-dir", "docs"]
    subprocess.run([*build, ".", tmp_path], cwd=ROOT, check=True)
    with chromium.new_page() as page:
        faults = []
        page.on("pageerror", faults.append)
        page.on("request", lambda sent: sent.url.startswith("file:") or faults.append(sent.url))
        page.goto((tmp_path / "index.html").as_uri())
        page.get_by_placeholder("Search").fill("prevalence")
        page.keyboard.press("Enter")
        page.get_by_text("Search finished").wait_for()
        assert "A sampled cohort" in page.locator("ul.search").inner_text()
    assert not faults


def test_the_python_reference_has_every_public_name():
    named = re.findall(r":: posterisk\.(\w+)$", (ROOT / "docs/api.md").read_text("utf-8"), re.M)
    assert set(named) == {*posterisk.__all__, "stats"}


def test_the_citation_is_of_this_version():
    assert f"\nversion: {posterisk.__version__}\n" in (ROOT / "CITATION.cff").read_text("utf-8")


def test_the_python_examples_run(beside_the_examples):
    names = {}
    for block in blocks("docs/python.md", "python"):
        exec(block, names)
    assert names["result"].to_dict()["models"]["logistic"]["auc"]["estimate"] > 0.98
    assert names["draws"].mean(axis=0) == pytest.approx(names["risk"])


def test_the_example_plan_is_accepted(beside_the_examples):
    Path("plan.toml").write_text(blocks("docs/plan.md", "toml")[0])
    assert len(prepare(read_plan(beside_the_examples / "plan.toml", {})).folds.splits) == 10


def test_the_rebalancing_example_is_accepted():
    plan = read_plan(ROOT / "examples" / "rebalancing.toml", {})
    assert "alcohol" in [p.name for p in prepare(plan, simulate_teddy(0)).cohort.schema.predictors]
