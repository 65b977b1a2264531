import json

import pytest

from posterisk.core.errors import PosteriskError
from posterisk.replications.paper import varied
from posterisk.replications.replicate import replication
from posterisk.replications.simulator import simulate_teddy
from posterisk.replications.wdbc import wdbc_table
from posterisk.study.engine import fit_and_assess
from posterisk.study.planning.preparation import prepare
from posterisk.tables.writing import write_csv


def main_study(paper, **changes):
    """The paper's main study with fewer models, and its comparison with the paper."""
    replicated = replication(paper)
    name, plan = next(iter(replicated.plans.items()))
    plan = varied(plan, "abridged", resamples=100, jobs=1, **changes)
    study = fit_and_assess(prepare(plan, replicated.table))
    results = replicated.compare({name: study})
    figures = {(f.subject, f.measure): f for f in results.replication.figures if f.study == name}
    return study, results, figures


def test_wdbc_is_judged_on_the_papers_114_rows():
    study, results, figures = main_study(
        "wdbc", models=("variational", "forest-svm", "boosting", "single"), save="single"
    )
    assert (len(study.predictions), study.predictions.outcome.sum()) == (114, 42)
    for subject in ("Variational network", "Forest-SVM", "XGBoost"):
        assert figures[subject, "Accuracy"].verdict == "reproduced"
    for key in [
        ("Forest-SVM", "AUC"),
        ("Forest-SVM", "F1 of the benign class"),
        ("Variational network", "Mean epistemic variance"),
        ("Variational network", "Mean aleatoric variance"),
        ("Variational network", "Percentiles where low variance did better"),
        ("XGBoost", "Leading feature by SHAP"),
    ]:
        assert figures[key].verdict == "reproduced"
    unassessed = {subject for (subject, _), f in figures.items() if f.verdict == "not-assessed"}
    assert unassessed == {"MLP"}
    assert "simulated" not in results.replication.statement


def test_teddy_says_what_reproduces_and_that_it_is_simulated():
    study, results, figures = main_study(
        "teddy", models=("dropout",), recalibrate=("isotonic",), save=None, inner_folds=2
    )
    assert study.predictions.outcome.sum() == 99
    assert study.predictions.child.str.startswith("simulated").all()
    built_in = {key for key, figure in figures.items() if figure.verdict == "by-construction"}
    assert built_in >= {
        ("autoantibodies", "Cramér's V"),
        ("dropout/weights", "Brier's uncertainty"),
        ("Every model", "SMOTE, with and without weights"),
    }
    counted = len(results.replication.figures) - len(built_in)
    assert results.replication.summary.startswith(f"Of {counted} published")
    assert f"leaves out {len(built_in)} whose" in results.replication.summary
    assert figures["dropout/weights", "Cox intercept"].verdict == "reproduced"
    assert figures["dropout/weights/isotonic", "Brier"].verdict == "reproduced"
    assert figures["dropout/weights", "SD of AUC over five seeds"].verdict == "not-reproduced"
    assert figures["dropout/smote", "Specificity, hla = DR3/4"].value > 0.5
    assert figures["svm", "Sensitivity"].reproduced == "The study has no result 'svm'."

    written = json.loads(results.model_dump_json())
    assert (written["command"], written["simulated"]) == ("replicate", True)
    assert "does not confirm the paper" in written["replication"]["statement"]
    assert "does not confirm the paper" in written["findings"][0]["message"]


def test_every_further_study_can_start():
    teddy, wdbc = replication("teddy"), replication("wdbc")
    negative = prepare(teddy.plans["autoantibody-negative"], teddy.table).cohort
    assert (len(negative.target.event), negative.target.event.sum()) == (8055, 64)
    assert all(plan.simulated and "simulated" in plan.title for plan in teddy.plans.values())
    assert prepare(teddy.plans["threshold"], teddy.table).plan.specificity == 0.95
    assert len(prepare(wdbc.plans["five-fold"], wdbc.table).folds.splits) == 5


@pytest.mark.parametrize("dropped", [[], ["true_risk", "child"]])
def test_a_given_cohort_is_called_simulated_if_its_risks_are_known(tmp_path, dropped):
    path = tmp_path / "children.csv"
    write_csv(simulate_teddy(1).drop(columns=dropped), path)
    replicated = replication("teddy", path)
    prepared = prepare(replicated.plans["factorial"])
    assert replicated.table is None
    assert prepared.plan.simulated == (not dropped)
    assert len(prepared.cohort.schema.predictors) == 21  # three trimesters make one


def test_an_edited_plan_reaches_every_study(tmp_path):
    edited = varied(replication("teddy").plans["factorial"], "mine", outcome="t1d", subgroup=())
    plans = replication("teddy", tmp_path / "real.csv", 7, edited).plans
    assert list(plans) == ["factorial", "threshold"]
    assert {(p.outcome, p.seed, p.cohort) for p in plans.values()} == {
        ("t1d", 7, str(tmp_path / "real.csv"))
    }


def test_the_original_wdbc_file_gives_the_same_test_set(shared):
    prepared = prepare(replication("wdbc", shared / "cohorts/wdbc.csv").plans["hold-out"])
    assert (prepared.cohort.target.event == (wdbc_table().diagnosis == "malignant")).all()
    assert prepared.cohort.values.shape == (569, 30)


def test_an_unknown_paper_is_refused():
    with pytest.raises(PosteriskError, match="Did you mean 'teddy'"):
        replication("tedy")
