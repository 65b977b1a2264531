"""An added marker's adjusted ratio and test, against statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit
from scipy.stats import chi2
from scipy.stats import f as fisher
from scipy.stats import t as student

from posterisk import run_study
from posterisk.cohort.loading.cohorts import load_cohort
from posterisk.cohort.options import CohortOptions
from posterisk.core.estimates import Interval
from posterisk.evidence.disclosure import hide_small_counts
from posterisk.evidence.marker_association import marker_association
from posterisk.report.contents import sections_of
from posterisk.stats.regression import NestedTest, pooled_estimate, pooled_test


def patients(rows=500, seed=0, effect=0.5):
    rng = np.random.default_rng(seed)
    age, noise = rng.normal(60, 10, rows).round(1), rng.normal(size=rows).round(3)
    troponin = np.exp(0.03 * (age - 60) + rng.normal(size=rows)).round(4)
    stage = rng.choice(["a", "b", "c"], rows)
    linear = -1 + 0.05 * (age - 60) + effect * (np.log(troponin) + (stage == "c"))
    time, end = rng.exponential(np.exp(-linear)), rng.uniform(0.5, 4, rows)
    columns = {"troponin": troponin, "stage": stage, "age": age, "noise": noise}
    return pd.DataFrame(columns).assign(
        died=rng.binomial(1, expit(linear)),
        years=np.minimum(time, end).round(2) + 0.01,
        status=np.where(time < end, rng.choice([1, 2], rows, p=[0.8, 0.2]), 0),
    )


TABLE = patients()


def association(table, added, predictor=("age", "noise"), outcome="died", **options):
    options = CohortOptions(outcome=outcome, predictor=predictor, added=added, **options)
    cohort = load_cohort(table, options)
    return marker_association(cohort, cohort.options.added, seed=0)


def terms(table):
    dummies = pd.get_dummies(table.stage, dtype=float)[["b", "c"]]
    return table[["age", "noise"]].assign(troponin=np.log2(table.troponin)).join(dummies)


def limits(term):
    return [term.ratio.estimate, term.ratio.low, term.ratio.high]


def test_a_skewed_marker_and_a_category_with_blanks_match_logistic_regression():
    table = TABLE.assign(troponin=TABLE.troponin.mask(TABLE.index % 7 == 0))
    found, used = association(table, ["troponin", "stage"]), table.dropna()
    x = sm.add_constant(terms(used))
    full, base = (sm.Logit(used.died, each).fit(disp=0) for each in (x, x.iloc[:, :3]))
    assert (found.rows, found.events, found.logged) == (len(used), used.died.sum(), ("troponin",))
    assert (found.test, found.df, found.ratio_name) == ("likelihood-ratio", 3, "odds ratio")
    assert found.p == pytest.approx(chi2.sf(2 * (full.llf - base.llf), 3), rel=1e-6)
    for term, name in zip(found.terms, ("troponin", "b", "c"), strict=True):
        expected = np.exp([full.params[name], *full.conf_int().loc[name]])
        assert limits(term) == pytest.approx(expected, rel=1e-6)
    assert found.terms[0].per == "per doubling"


def test_a_time_to_event_matches_cox_regression_up_to_the_last_horizon():
    timed = {"time": "years", "event": "1", "competing": "2", "horizon": [1, 2.505]}
    found = association(TABLE, "troponin", outcome="status", **timed)
    event = (TABLE.status == 1) & (TABLE.years <= 2.505)
    full, base = (
        sm.PHReg(TABLE.years.clip(upper=2.505), terms(TABLE).iloc[:, :n], event, ties="efron").fit()
        for n in (3, 2)
    )
    assert (found.ratio_name, found.events) == ("cause-specific hazard ratio", event.sum())
    assert found.statistic == pytest.approx(2 * (full.llf - base.llf), rel=1e-6)
    expected = np.exp([full.params[2], *full.conf_int()[2]])
    assert limits(found.terms[0]) == pytest.approx(expected, rel=1e-6)


def test_repeated_rows_get_walds_test_and_add_no_evidence():
    thrice = pd.concat([TABLE.assign(patient=TABLE.index)] * 3, ignore_index=True)
    found, x = association(thrice, ["troponin", "stage"], id="patient"), terms(thrice)
    clustered = {"groups": thrice.patient, "use_correction": False}
    fit = sm.Logit(thrice.died, sm.add_constant(x)).fit(
        disp=0, cov_type="cluster", cov_kwds=clustered
    )
    expected = fit.wald_test(np.eye(6)[3:], scalar=True).statistic * (len(TABLE) - 1) / len(TABLE)
    assert (found.test, found.statistic) == ("Wald", pytest.approx(expected, rel=1e-6))


def test_weights_get_walds_test_whatever_their_scale():
    weight = np.where(TABLE.died, 1, 4.0)
    first, second = (
        association(TABLE.assign(w=weight * scale), "troponin", weight="w") for scale in (1, 100)
    )
    x = sm.add_constant(terms(TABLE).iloc[:, :3])
    fit = sm.GLM(TABLE.died, x, sm.families.Binomial(), var_weights=weight).fit(cov_type="HC0")
    assert first.terms[0].ratio.value == pytest.approx(np.exp(fit.params["troponin"]), rel=1e-6)
    expected = fit.tvalues["troponin"] ** 2 * (len(TABLE) - 1) / len(TABLE)
    assert (first.test, first.statistic) == ("Wald", pytest.approx(expected, rel=1e-5))
    assert second.p == pytest.approx(first.p)


def test_an_echo_of_a_skewed_predictor_is_rarely_called_associated():
    def p(seed):
        table = patients(300, seed, effect=1).drop(columns="noise")
        echo = np.log(table.troponin) + np.random.default_rng([seed, 1]).normal(0, 0.5, 300)
        return association(table.assign(echo=echo), "echo", ("age", "troponin", "stage")).p

    # At a true rate of 5%, seven or more of 40 come once in 300 times.
    assert sum(p(seed) < 0.05 for seed in range(40)) < 7


def test_blanks_in_another_predictor_cost_no_rows_and_little_accuracy():
    whole = association(TABLE, "troponin").terms[0].ratio
    found = association(TABLE.assign(age=TABLE.age.mask(TABLE.index % 3 == 0)), "troponin")
    assert (found.rows, found.imputed, found.imputations) == (500, ("age",), 20)
    assert limits(found.terms[0]) == pytest.approx([whole.estimate, whole.low, whole.high], 0.04)


def test_imputations_are_pooled_by_the_published_formulas():
    # Worked by hand: the variance is 1 + 4/3, on 2 (1 + 3/4)² degrees of freedom.
    pooled = pooled_estimate([Interval(value, se=1.0) for value in (1, 2, 3)], np.inf)
    assert pooled.high == pytest.approx(2 + (7 / 3) ** 0.5 * student.ppf(0.975, 6.125))
    # The roots are 3, 4 and 5, so the increase in variance is 4/3, and F = (50/3 - 8/3) / (7/3).
    test = pooled_test([NestedTest("Wald", value, 1, 0) for value in (9, 16, 25)], np.inf)
    assert (test.statistic, test.p) == pytest.approx((6, fisher.sf(6, 1, 6.125)))


def test_bilirubin_is_clearly_associated_with_death_in_pbc(shared):
    timed = {"time": "time", "event": "2", "competing": "1", "horizon": 1826, "id": "id"}
    found = association(shared / "survival/pbc.csv", "bili", (), "status", **timed)
    assert (found.rows, found.terms[0].per) == (418, "per doubling")
    assert found.p < 0.01


def test_a_marker_with_zeros_is_logged_after_an_offset():
    (term,) = association(TABLE.assign(troponin=TABLE.troponin.round(0)), "troponin").terms
    assert term.per == "per doubling, after adding 0.5"


def test_what_cannot_be_tested_says_why():
    copy = association(TABLE.assign(copy=2 * TABLE.age)[["copy", *TABLE]], "copy")
    assert (copy.p, copy.terms) == (None, ())
    assert "follows from earlier predictors" in copy.reason
    few = TABLE.assign(died=(TABLE.index < 9).astype(int))
    assert "too few events" in association(few, ["troponin", "stage"]).reason
    assert association(few, "troponin").few_events
    sparse = association(TABLE.assign(noise=TABLE.noise.mask(TABLE.index > 150)), "troponin")
    assert (sparse.adjusted_for, sparse.left_out, sparse.rows) == (("age",), ("noise",), 500)


def test_small_counts_are_hidden():
    flag = np.isin(
        TABLE.index, [*TABLE.index[TABLE.died == 1][:2], *TABLE.index[TABLE.died == 0][:20]]
    )
    shown = association(TABLE.assign(flag=flag.astype(int)), "flag")
    hidden = hide_small_counts(shown)
    assert None not in (shown.p, shown.terms[0].ratio.estimate)
    assert (hidden.p, hidden.statistic, hidden.terms[0].ratio.estimate) == (None, None, None)
    blank = TABLE.assign(troponin=TABLE.troponin.mask(TABLE.index < 3))
    hidden = hide_small_counts(association(blank, "troponin"))
    assert (hidden.rows, hidden.events, hidden.p < 0.01) == (None, None, True)


def test_a_study_sets_it_beside_the_answer_in_each_cohort():
    named = {
        "predictor": ["age", "noise"],
        "added": "troponin",
        "external": {"o": patients(seed=1)},
    }
    quick = {"models": "logistic", "folds": 2, "jobs": 0, "resamples": 100}
    results = run_study(TABLE, "died", hide_small_counts=True, **named, **quick).study.results
    assert results.external["o"].association.p == association(patients(seed=1), "troponin").p
    (said,) = (each.message for each in results.findings if each.code == "added-value")
    assert "another question: adjusted odds ratio" in said
    parts = {getattr(part, "name", ""): part for s in sections_of(results) for part in s.parts}
    assert [row["Term"] for row in parts["added-association"].rows] == [
        "troponin, per doubling"
    ] * 2
