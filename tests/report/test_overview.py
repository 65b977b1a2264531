import pytest

from posterisk.core.estimates import Estimate
from posterisk.core.findings import Finding, Status
from posterisk.evidence.records import Significance, Verdict
from posterisk.report.overview import overview_of
from tests.report.examples import changed


def answer(results, words):
    return next(each for each in overview_of(results).answers if words in each.question)


def against_logistic(results, verdict, loss, *, recorded_backwards=False, gap=(-0.1, 0.1)):
    """`spline` leads, with this log loss against logistic regression's 0.2."""
    model = results.models["logistic"]
    pair = ("logistic", "spline") if recorded_backwards else ("spline", "logistic")
    comparison = changed(
        results.comparisons[0],
        model=pair[0],
        reference=pair[1],
        verdict=verdict,
        log_loss_test=Significance(statistic=1, p=0.01, adjusted=0.03),
        differences={"log_loss": Estimate(estimate=loss - 0.2, low=gap[0], high=gap[1])},
    )
    models = {
        "spline": changed(model, log_loss=Estimate(estimate=loss)),
        "logistic": changed(model, log_loss=Estimate(estimate=0.2)),
    }
    return changed(results, focus="spline", models=models, comparisons=[comparison])


@pytest.mark.parametrize(
    ("verdict", "loss", "backwards", "said", "detail"),
    [
        (
            Verdict.BETTER,
            0.15,
            False,
            "Yes",
            "predicts worse (log loss 0.200 to this model's 0.150",
        ),
        (Verdict.WORSE, 0.15, True, "Yes", "Logistic regression predicts worse"),
        (Verdict.WORSE, 0.25, False, "No, it is worse", "Logistic regression predicts better"),
        (Verdict.BETTER, 0.25, True, "No, it is worse", "Logistic regression predicts better"),
        (Verdict.INDISTINGUISHABLE, 0.199, False, "No", "Logistic regression does as well"),
        (
            Verdict.INDISTINGUISHABLE,
            0.15,
            False,
            "Not clearly",
            "Logistic regression may do as well",
        ),
    ],
)
def test_the_verdict_tells_the_truth_about_logistic_regression(
    results, verdict, loss, backwards, said, detail
):
    judged = against_logistic(results, verdict, loss, recorded_backwards=backwards)
    assert answer(judged, "logistic").answer == said
    assert detail in answer(judged, "logistic").detail
    assert answer(judged, "single").answer == "Not assessed"


@pytest.mark.parametrize(
    ("gap", "backwards", "said"),
    [((-2, -1), False, "Not clearly"), ((1, 2), True, "Not clearly"), ((1, 2), False, "No")],
)
def test_a_baseline_does_not_do_as_well_if_the_paired_interval_is_against_it(
    results, gap, backwards, said
):
    judged = against_logistic(
        results, Verdict.INDISTINGUISHABLE, 0.199, recorded_backwards=backwards, gap=gap
    )
    assert answer(judged, "logistic").answer == said


def test_a_better_model_than_the_saved_one_is_named(results):
    comparison = changed(
        results.comparisons[0],
        model="logistic/weights",
        reference="logistic",
        verdict=Verdict.BETTER,
    )
    found = answer(changed(results, comparisons=[comparison]), "another model")
    assert found.detail.startswith("Logistic regression, class weights predicts better")


@pytest.mark.parametrize(
    ("low", "high", "said"),
    [(0.01, 0.03, "Yes"), (-0.01, 0.03, "Not clearly"), (-0.03, -0.01, "No")],
)
def test_usefulness_follows_the_interval_of_the_gain(results, low, high, said):
    gain = Estimate(estimate=(low + high) / 2, low=low, high=high)
    models = results.models | {
        "logistic": changed(results.models["logistic"], net_benefit_gain=gain)
    }
    assert answer(changed(results, models=models), "useful at the 5% threshold").answer == said


def test_calibration_is_judged_by_the_finding_about_the_leading_model(kinds):
    findings = [
        Finding(
            code="calibration", status=Status.CONCERN, message="The risks of a/b/c/d 2 are odd."
        ),
        Finding(code="calibration", status=Status.PASS, message="None was found in a/b/c/d: fine."),
    ]
    models = kinds["evaluate"].models
    results = changed(
        kinds["evaluate"], findings=findings, models=models | {"a/b/c/d 2": models["bayes"]}
    )
    assert answer(results, "calibrated").answer != "No"
    assert overview_of(results).concerns == [findings[0].message]


@pytest.mark.parametrize(("low", "said"), [(0.8, "No clear fault"), (0.3, "Unclear")])
def test_a_pass_for_want_of_power_is_not_called_calibrated(results, low, said):
    slope = Estimate(estimate=1, low=low, high=2 - low)
    model = changed(results.models["logistic"], calibration_slope=slope)
    passed = Finding(code="calibration", status=Status.PASS, message="None was found.")
    results = changed(results, models=results.models | {"logistic": model}, findings=[passed])
    assert answer(results, "calibrated").answer == said


def test_the_studys_own_findings_reach_the_verdict(results):
    covered = {each.code for found in overview_of(results).answers for each in found.covers}
    assert covered == {"calibration", "net-benefit", "gain-over-single", "referral-value"}


def test_held_out_sites_are_never_pooled_in_a_headline(kinds):
    results = kinds["sites"]
    model, measures = results.models["logistic"], overview_of(results).measures
    assert all(measure.chart.name.endswith("by-site") for measure in measures)
    mean = model.across_sites["auc"].mean
    assert measures[0].interval == f"{mean.low:.3f} to {mean.high:.3f}"
    assert f"{model.auc.low:.3f}" not in measures[0].interval


@pytest.mark.parametrize(
    ("status", "said"),
    [("pass", "At most sites"), ("concern", "Not everywhere"), ("not-assessed", "Not clearly")],
)
def test_usefulness_at_held_out_sites_is_answered_from_the_sites(kinds, status, said):
    message = "At a threshold of 0.3, logistic has clearly more at 2 of 3 held-out sites."
    finding = Finding(code="net-benefit", status=Status(status), message=message)
    found = answer(changed(kinds["sites"], findings=[finding]), "useful")
    assert (found.answer, found.detail) == (said, "It has clearly more at 2 of 3 held-out sites.")


@pytest.mark.parametrize(("span", "noted"), [((0.299, 0.301), False), ((0.2, 0.45), True)])
def test_the_first_screen_says_when_the_folds_thresholds_differ(results, span, noted):
    model = changed(results.models[results.focus], threshold=0.3, threshold_range=span)
    caveat = overview_of(changed(results, models=results.models | {results.focus: model})).caveat
    assert ("from 20.0% to 45.0%; net benefit is priced at 30%" in caveat) == noted
    assert ("own threshold" in caveat) == noted


def test_repeated_visits_are_counted_as_rows(results):
    visits = changed(results, assessed=changed(results.assessed, patients=100))
    assert "per 100 patients" in answer(results, "useful").detail
    assert "per 100 rows" in answer(visits, "useful").detail


def test_a_site_without_a_figure_is_counted_on_the_first_screen(kinds):
    results = kinds["sites"]
    model = results.models["logistic"]
    sites = [changed(model.sites[0], auc=Estimate(reason="One class.")), *model.sites[1:]]
    results = changed(results, models=results.models | {"logistic": changed(model, sites=sites)})
    assert overview_of(results).measures[0].chart.caption.endswith("Not available at 1 site.")


def test_a_leak_leads_however_many_concerns_come_before_it(results):
    minor = [
        Finding(code=f"c{n}", status=Status.CONCERN, message="Minor. " * 15) for n in range(20)
    ]
    leak = Finding(code="leak", status=Status.CONCERN, message="A leak.")
    overview = overview_of(changed(results, findings=[*minor, leak]))
    assert overview.concerns[0] == "A leak."
    assert len(overview.concerns) < 8
    assert len(overview.concerns) + overview.other_concerns == 21


def test_a_replication_says_first_what_agreement_shows(kinds):
    assert "does not confirm the paper" in overview_of(kinds["replicate"]).notice
