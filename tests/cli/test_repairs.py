"""The report's repairs are flags, and each works on the plan that the study wrote."""

import ast
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import posterisk as package
from posterisk import run_study
from posterisk.core.options.flags import FLAG_NAMES, as_flag
from posterisk.core.phrases import Option, pieces_of
from posterisk.study.planning.plan_file import plan_from, plan_text
from posterisk.study.planning.preparation import prepare
from tests.report.reading import tables_of


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A simulated cohort with many things to put right, and its written plan."""
    rng, rows, folder = np.random.default_rng(0), 600, tmp_path_factory.mktemp("repairs")
    age = rng.normal(60, 10, rows).round()
    died = rng.binomial(1, expit((age - 68) / 10))
    table = pd.DataFrame(
        {
            "died": np.where(np.arange(rows) < 40, np.nan, died),
            "age": age,
            "blood sugar": np.where(rng.random(rows) < 0.1, 999, rng.normal(6, 1, rows).round(1)),
            "bill": (6 * died + rng.normal(size=rows)).round(2),
            "ward type": rng.integers(1, 5, rows),
            "hospital": rng.choice(["north", "south", "east"], rows),
            "patient_id": np.arange(rows) // 2,
            "sampling_weight": rng.uniform(1, 9, rows).round(2),
            "country": "UK",
        }
    )
    table["hospital"] = table.groupby("patient_id").hospital.transform("first")
    table.to_csv(folder / "cohort.csv", index=False)
    options = {"models": "logistic", "folds": 2, "repeats": 2, "resamples": 100, "jobs": 0}
    done = run_study(folder / "cohort.csv", "died", **options).study
    (folder / "plan.toml").write_text(plan_text(done.plan, folder), "utf-8")
    return done.results, folder / "plan.toml"


@pytest.fixture
def applied(study, posterisk, monkeypatch):
    """The study, as it is prepared from its written plan and these flags."""

    def apply(flags):
        found = []

        def watch(_, source, *outcome, out, **options):
            found.append(prepare(plan_from(source, options)))

        monkeypatch.setattr("posterisk.cli.main.watch", watch)
        ran = posterisk("study", study[1], "--out", "run", *shlex.split(flags))
        assert ran.status == 0, ran.err
        return found[0]

    return apply


def test_each_repair_in_a_report_settles_its_concern(study, applied):
    results, settled = study[0], set()
    printed = " ".join(row["Repair"] for row in tables_of(results)["concerns"])
    assert " = " not in printed
    for finding in (each for step in results.conclusion.steps for each in step.findings):
        for option in pieces_of(finding.repair):
            if not isinstance(option, Option) or option.value is None:
                continue
            assert as_flag(option) in printed
            after = applied(as_flag(option)).checks
            still = [f.message for f in after if (f.code, f.status) == (finding.code, "concern")]
            assert finding.message not in still
            settled.add(option.key)
    assert settled >= {"drop", "confirm", "missing", "categorical", "numeric", "id", "weight"}
    assert "blank_is_no" in settled


def test_a_column_of_centres_is_pointed_to_the_sites_design(study, applied):
    (pointer,) = (each for each in study[0].findings if each.code == "new-site")
    flags = " ".join(as_flag(x) for x in pieces_of(pointer.repair) if isinstance(x, Option))
    assert flags == "--site hospital --design sites"
    assert len(applied(flags).folds.splits) == 3


@pytest.mark.parametrize(
    "options",
    [
        {"settings": {"logistic": {"draws": 70}}},
        {"recalibrate_unweighted": True, "save": "logistic/none/platt"},
        {"focus": "logistic"},
        {"refits": 200},
        {"blanks": "unknown"},
        {"subgroup": ("hospital",)},
        {"where": {"age": (">=40", "<=80")}},
    ],
    ids=lambda options: next(iter(options)),
)
def test_a_repair_that_follows_a_fit_changes_only_its_own_keys(applied, options):
    before = applied("").plan.model_dump()
    after = applied(" ".join(as_flag(Option(*each)) for each in options.items())).plan.model_dump()
    if "settings" in options:
        options = {"settings": {"logistic": before["settings"]["logistic"] | {"draws": 70}}}
    assert {key: after[key] for key in options} == options
    if "where" not in options:
        assert after == before | options


def test_every_option_that_a_message_gives_a_value_has_a_flag():
    valued = {
        keyword.arg
        for file in Path(package.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(file.read_text("utf-8")))
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "phrase"
        for keyword in node.keywords
        if keyword.arg
    }
    assert {"drop", "settings"} <= valued
    assert valued <= FLAG_NAMES.keys()
