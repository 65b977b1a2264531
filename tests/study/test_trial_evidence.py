"""A trial's evidence and verdicts, against the truth of simulated trials."""

import json
import re

import docx
import numpy as np
import pandas as pd
import pytest
import scipy

from posterisk import PosteriskError, run_study, validate
from posterisk.cohort.target import TimeToEvent
from posterisk.core.estimates import HIDDEN, Interval
from posterisk.core.findings import Status
from posterisk.evidence.disclosure import hide_small_counts
from posterisk.evidence.treatment.effects import arms_err_differently, newcombe_difference
from posterisk.evidence.treatment.modifiers import variation
from posterisk.report.topics.table_one import table_one
from posterisk.stats.association import independence_p
from posterisk.stats.intervals import wilson
from posterisk.study.engine import fit_and_assess
from posterisk.study.planning.preparation import prepare
from tests.trials import simulated_trial, trial_plan, true_risk

CONSTANT = simulated_trial(3000, arms=("placebo", "drug", "sham"))
VARYING = simulated_trial(3000, interaction=0.8)
NETWORK = {"models": ["bayes", "logistic"], "settings": {"bayes": {"steps": 200, "draws": 80}}}


TRIAL = {"treatment": "arm", "randomised": True, "models": "logistic", "folds": 2, "jobs": 0}
TRIAL |= {"resamples": 100}
OTHER = simulated_trial(3000, seed=5)
HARMFUL = OTHER.assign(arm=OTHER["arm"].map({"drug": "placebo", "placebo": "drug"}))


def paper_in(folder):
    return " ".join(each.text for each in docx.Document(folder / "manuscript.docx").paragraphs)


def abstract_in(folder):
    return paper_in(folder).partition("Registration.")[0]


def studied(table, **options):
    return fit_and_assess(prepare(trial_plan(**options), table))


def checks(table, **options):
    return {each.code: each for each in prepare(trial_plan(**options), table).checks}


@pytest.fixture(scope="module")
def constant():
    return studied(CONSTANT)


def test_the_average_benefit_is_the_trials(constant):
    rate = CONSTANT.groupby("arm")["died"].mean()
    for arm, effect in constant.results.treatment.items():
        true = np.mean(true_risk(CONSTANT, "placebo") - true_risk(CONSTANT, arm))
        assert effect.crude.benefit.estimate == pytest.approx(rate["placebo"] - rate[arm])
        odds = rate / (1 - rate)
        assert effect.crude.ratio.estimate == pytest.approx(odds[arm] / odds["placebo"])
        assert effect.average_benefit.low < true < effect.average_benefit.high
        assert sum(each.patients for each in effect.by_risk) == np.sum(CONSTANT["arm"] == arm)
    answers = {code: each.answer for code, each in constant.results.verdict.items()}
    assert answers["average-benefit"] == "Yes, for drug"
    assert answers["benefit-varies"] == "No evidence"
    assert answers["benefit-calibration"] == "No clear fault"


@pytest.mark.parametrize("model", ["logistic", "bayes"])
def test_many_useless_predictors_do_not_shrink_the_treatment(model):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(500, 12)).round(2)).add_prefix("x")
    table["arm"] = rng.choice(["placebo", "drug"], 500)
    table["died"] = rng.binomial(1, np.where(table["arm"] == "drug", 0.25, 0.4))
    options = NETWORK | {"models": [model], "folds": 2, "screen": 0.9}
    effect = studied(table, **options).results.treatment["drug"]
    fitted, crude = effect.average_benefit, effect.crude.benefit
    assert fitted.estimate == pytest.approx(crude.estimate, abs=0.015)
    assert fitted.high - fitted.low == pytest.approx(crude.high - crude.low, rel=0.25)


def test_the_network_follows_an_interaction_and_explains_the_risk_under_control():
    study = studied(VARYING, **NETWORK, folds=2)
    effect = study.results.treatment["drug"]
    assert (effect.variation.modifier, effect.variation.is_shown) == ("marker", True)
    assert effect.by_modifier[0].ratio.high < 1 < effect.by_modifier[-1].ratio.estimate
    assert study.results.verdict["benefit-calibration"].status is Status.PASS
    scores = study.model.score(VARYING.head(200), explain=True)
    true = (true_risk(VARYING, "placebo") - true_risk(VARYING, "drug", 0.8)).head(200)
    assert np.std(scores["benefit:drug"] - true) < 0.3 * np.std(true)
    reasons = scores[["baseline", "shap:age", "shap:sex", "shap:marker"]].sum(axis=1)
    assert np.allclose(reasons, scores["risk"])
    assert "shap:arm" not in scores


def test_a_regression_that_misses_an_interaction_is_faulty():
    results = studied(VARYING).results
    assert results.conclusion.grade == "faulty"
    fault = next(each for each in results.findings if each.code == "benefit-calibration")
    assert "marker" in fault.message
    assert "bayes" in fault.repair


def test_quarters_of_a_null_trial_do_not_run_backwards():
    """Pooled over folds, they would: the fit with the most benefit left out the least."""
    gaps = []
    for seed in range(12):
        table = simulated_trial(600, arms=("placebo", "sham"), seed=seed)
        quarters = studied(table, folds=4, resamples=100).results.treatment["sham"].by_benefit
        gaps.append(quarters[-1].benefit.estimate - quarters[0].benefit.estimate)
    assert np.mean(gaps) > -0.07


def test_small_counts_hide_their_table(constant):
    assert hide_small_counts(constant.results.treatment["drug"]).by_risk[0].risk.estimate
    few = studied(CONSTANT.head(130), hide_small_counts=True).results.treatment["drug"]
    assert {(each.risk, each.benefit, each.patients) for each in few.by_risk} == {
        (HIDDEN, HIDDEN, None)
    }


def test_table_one_is_by_arm(constant):
    age, _, _, men, _ = table_one(constant.results).rows
    for arm, rows in CONSTANT.groupby("arm"):
        heading = f"{arm} arm (n = {len(rows):,})"
        assert age[heading].values["mean"] == pytest.approx(rows["age"].mean())
        assert men[heading].values["rows"] == (rows["sex"] == "M").sum()
    assert [heading.split()[0] for heading in age][1:] == ["All", "placebo", "drug", "sham"]
    tested = table_one(constant.results, with_tests=True).rows[0]
    assert [heading.split()[0] for heading in tested][-3:] == ["Event", "No", "p"]


def test_a_count_that_is_small_in_one_arm_alone_is_hidden_in_every_column():
    table = CONSTANT.head(900).assign(ward=np.resize(["A", "B", "C", "D"], 900))
    in_d = table.index[(table["ward"] == "D") & (table["arm"] == "sham")]
    table.loc[in_d[3:], "ward"] = "A"
    described = studied(table, hide_small_counts=True).results.cohort.table
    (ward,) = (each for each in described if each.name == "ward")
    for column in (ward.overall, ward.events, ward.non_events, *ward.arms.values()):
        hidden = {level for level, count in column.levels.items() if count.rows is None}
        assert "D" in hidden
        assert len(hidden) == 2  # or the total would give it away


def test_arms_that_can_be_told_apart_are_a_concern():
    assert checks(CONSTANT)["arms-differ"].status is Status.PASS
    rng = np.random.default_rng(1)
    later = CONSTANT.assign(marker=CONSTANT["marker"] + 0.4 * (CONSTANT["arm"] == "drug"))
    blank = CONSTANT.assign(
        marker=CONSTANT["marker"].mask((CONSTANT["arm"] == "drug") & (rng.random(3000) < 0.1))
    )
    for table in (later, blank):
        found = checks(table)["arms-differ"]
        assert (found.status, found.columns, found.is_minor) == (Status.CONCERN, ("marker",), False)
    large = simulated_trial(60_000)
    slightly = large.assign(marker=large["marker"] + 0.06 * (large["arm"] == "drug"))
    assert checks(slightly)["arms-differ"].is_minor


@pytest.mark.usefixtures("coarse_pictures")
def test_an_inert_drug_given_more_often_at_safer_sites_is_not_said_to_work(tmp_path):
    rng, table = np.random.default_rng(1), simulated_trial(3000, arms=("sham",))
    is_safer = table["age"] < 60
    is_treated = rng.random(3000) < np.where(is_safer, 0.8, 0.5)
    table = table.assign(
        site=np.where(is_safer, "A", "B"), arm=np.where(is_treated, "sham", "placebo")
    )
    options = {"site": "site", "predictor": ["sex", "marker", "arm"], **TRIAL}
    results = run_study(table, "died", out=tmp_path, **options).study.results
    assert results.treatment["sham"].crude.benefit.low > 0
    assert results.verdict["average-benefit"].answer == "It cannot be told"
    assert "lowered the risk" not in paper_in(tmp_path)
    with pytest.raises(PosteriskError, match="arms-differ"):
        run_study(table, "died", confirm="arms-differ", **options)


def test_the_control_is_the_reference_of_the_ratios(constant):
    terms = constant.results.cohort.odds_ratios.terms
    assert {each.reference for each in terms if each.predictor == "arm"} == {"placebo"}


def test_a_cluster_trial_is_refused():
    sites = CONSTANT["arm"] + (CONSTANT.index % 3).astype(str)
    with pytest.raises(PosteriskError, match="cluster-randomised"):
        checks(CONSTANT.assign(site=sites), site="site")


def test_a_treatment_is_asked_about_until_it_is_named():
    assert checks(CONSTANT, treatment=None, randomised=False)["maybe-treatment"].columns == ("arm",)
    named = checks(CONSTANT, randomised=False)
    assert "maybe-treatment" not in named
    assert named["not-randomised"].status is Status.CONCERN


def test_the_tests_and_limits_match_other_sources():
    rng = np.random.default_rng(0)
    group, level, x = rng.integers(3, size=200), rng.integers(4, size=200), rng.normal(size=200)
    pearson = scipy.stats.chi2_contingency(pd.crosstab(group, level)).pvalue
    assert independence_p(np.eye(4)[level], group) == pytest.approx(pearson)
    h = scipy.stats.kruskal(*(x[group == each] for each in range(3))).statistic
    ranks = scipy.stats.rankdata(x)[:, None]
    assert independence_p(ranks, group) == pytest.approx(scipy.stats.chi2.sf(h * 200 / 199, 2))
    # The first example of Newcombe's paper, by his method 10.
    found = newcombe_difference(wilson(56, 70), wilson(48, 80))
    assert found == Interval(*(pytest.approx(x, abs=5e-5) for x in (0.2, 0.0524, 0.3339)))


@pytest.mark.usefixtures("coarse_pictures")
def test_a_timed_trial_reaches_the_results_the_report_and_the_paper(tmp_path):
    rng = np.random.default_rng(1)  # not the stream that made the patients
    table = simulated_trial(1500).drop(columns="died")
    rate = true_risk(table, "placebo") * np.where(table["arm"] == "drug", 0.5, 1)
    times = np.stack([rng.uniform(0, 3, 1500), rng.exponential(1 / rate), rng.exponential(5, 1500)])
    table = table.assign(
        years=times.min(axis=0), status=np.array(["no", "ill", "dead"])[times.argmin(0)]
    )
    timed = {"time": "years", "horizon": 1, "event": "ill", "competing": "dead", "censored": "no"}
    trial = {"treatment": "arm", "randomised": True, "models": "cox", "folds": 2, "jobs": 0}
    result = run_study(table, "status", out=tmp_path, resamples=100, **timed, **trial)

    def incidence(hazard):
        return np.mean(hazard / (hazard + 0.2) * -np.expm1(-hazard - 0.2))

    control = true_risk(table, "placebo")
    written = json.loads((tmp_path / "results.json").read_text("utf-8"))["treatment"]["drug"]
    for benefit in (written["average_benefit"], written["crude"]["benefit"]):
        assert benefit["low"] < incidence(control) - incidence(control / 2) < benefit["high"]
    scores = result.model.score(table)
    competing = np.mean(0.2 / (control + 0.2) * -np.expm1(-control - 0.2))
    assert scores["competing_risk"].mean() == pytest.approx(competing, abs=0.03)
    assert "Benefit by baseline risk" in (tmp_path / "report.html").read_text("utf-8")
    paper = paper_in(tmp_path)
    assert "Against placebo, drug lowered the risk." in paper
    assert "no evidence that benefit varied" in paper


def test_a_validation_tests_the_benefit_only_in_another_trial(constant):
    for table, status in ((OTHER, Status.PASS), (HARMFUL, Status.CONCERN)):
        verdict = validate(
            constant.model, table, randomised=True, resamples=100
        ).study.results.verdict
        assert verdict["benefit-calibration"].status is status
    untreated = validate(
        constant.model, OTHER[OTHER["arm"] == "placebo"], resamples=100
    ).study.results
    assert not untreated.treatment
    concerns = {each.code for each in untreated.findings if each.status is Status.CONCERN}
    assert "batch-shift" not in concerns


@pytest.mark.usefixtures("coarse_pictures")
def test_an_abstract_gives_the_harm_that_was_seen_where_the_model_promised_a_benefit(
    constant, tmp_path
):
    validate(constant.model, HARMFUL, randomised=True, resamples=100, jobs=0, out=tmp_path)
    risk = HARMFUL.groupby("arm")["died"].mean()
    harm = f"percentage points was −{100 * (risk['drug'] - risk['placebo']):.1f} ("
    for said in (harm, "drug raised the risk", "did not match that observed"):
        assert said in abstract_in(tmp_path)


@pytest.mark.parametrize("randomised", [True, False])
def test_no_update_keeps_a_benefit_that_the_new_patients_contradict(constant, randomised):
    sound, harmful = (
        validate(constant.model, table, randomised=randomised, resamples=100, jobs=0)
        for table in (OTHER, HARMFUL)
    )
    assert (sound.model is None, harmful.model is None) == (False, True)
    assert harmful.study.results.verdict["subgroup-calibration"].status is Status.CONCERN


def test_a_large_cohort_with_the_same_effect_seldom_refutes_a_small_trial():
    large = simulated_trial(20_000, seed=99)
    coded = prepare(trial_plan(), large).cohort
    refuted = 0
    for seed in range(10):
        model = studied(simulated_trial(400, seed=seed), folds=2, jobs=0, resamples=100).model
        risk = model.posterior.risk_draws(coded.values).mean(axis=0)
        refuted += arms_err_differently(model, coded, risk)
    assert refuted <= 1


def test_an_arm_that_a_validation_lacks_is_said_to_be_untested(constant):
    result = validate(constant.model, OTHER, randomised=True, resamples=100, jobs=0)
    assert "allocated to sham, so that was not tested" in result.study.results.conclusion.detail


def test_an_update_in_the_control_arm_alone_is_for_every_arm(constant):
    updated = validate(constant.model, HARMFUL, where="arm=placebo", resamples=100, jobs=0).model
    assert updated.schema.eligibility == ()


@pytest.mark.usefixtures("coarse_pictures")
def test_an_external_cohort_is_not_taken_to_confirm_the_benefit(tmp_path):
    OTHER.to_csv(other := tmp_path / "other.csv", index=False)
    table, out = simulated_trial(3000), tmp_path / "run"
    result = run_study(table, "died", external=other, out=out, **TRIAL)
    assert "has not been tested in another trial" in result.model.about.conclusion.detail
    assert "In the development cohort, against placebo, drug lowered" in abstract_in(out)
    assert "In the external cohort, the benefit of treatment that" in abstract_in(out)


@pytest.mark.usefixtures("coarse_pictures")
def test_an_abstract_says_which_way_an_effect_varies(tmp_path):
    run_study(VARYING, "died", out=tmp_path, **TRIAL)
    least, most = re.search(
        r"went from (\S+) .*? in the highest quarter of marker to (\S+) .*? lowest",
        abstract_in(tmp_path),
    ).groups()
    assert least.startswith("−")
    assert float(most) > 20
    assert "drug lowered the risk on average" in abstract_in(tmp_path)


@pytest.mark.parametrize(
    ("options", "reason"),
    [({"update": "full"}, "would change it"), ({"compare": "score"}, "control arm alone")],
)
def test_a_validation_refuses_what_would_be_unsound(constant, options, reason):
    with pytest.raises(PosteriskError, match=reason):
        validate(constant.model, simulated_trial(seed=5).assign(score=range(900)), **options)


def test_a_constant_hazard_ratio_is_seldom_taken_for_one_that_varies():
    """Risks near one have huge log-odds, whose misfit could pass for an interaction."""
    hints, rows = 0, np.arange(1000)
    for seed in range(40):
        rng = np.random.default_rng(seed)
        x, treated = rng.normal(size=(1000, 1)), rng.random(1000) < 0.5
        hazard = np.exp(1.3 * x[:, 0] - 1)
        time = rng.exponential(1 / (hazard * np.where(treated, 0.6, 1)))
        target = TimeToEvent(time, np.ones_like(rows), (1.0,))
        hints += variation(
            (), x[:, :0], target, rows, treated, -np.expm1(-hazard), 0 * rows
        ).is_hinted
    assert hints <= 6  # two are expected
