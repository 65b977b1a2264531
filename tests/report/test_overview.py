import html

import pytest

from posterisk.core.estimates import Interval
from posterisk.core.findings import Finding, Status
from posterisk.report.contents import sections_of
from posterisk.report.document import references
from posterisk.report.overview import overview_of
from tests.report.examples import changed
from tests.report.reading import exhibits_in_view, tables_of


def test_held_out_sites_are_never_pooled_in_a_headline(kinds):
    results = kinds["sites"]
    model, measures = results.models["logistic"], overview_of(results).measures
    assert all(measure.chart.name.endswith("by-site") for measure in measures)
    mean = model.across_sites["auc"].mean
    assert measures[0].interval == f"{mean.low:.3f} to {mean.high:.3f}"
    assert f"{model.auc.low:.3f}" not in measures[0].interval


@pytest.mark.parametrize(("span", "noted"), [((0.299, 0.301), False), ((0.2, 0.45), True)])
def test_the_first_screen_says_when_the_folds_thresholds_differ(results, span, noted):
    model = changed(results.models[results.focus], threshold=0.3, threshold_range=span)
    caveat = overview_of(changed(results, models=results.models | {results.focus: model})).caveat
    assert ("from 20% to 45%; net benefit is priced at 30%" in caveat) == noted
    assert ("own threshold" in caveat) == noted


def test_a_site_without_a_figure_is_counted_on_the_first_screen(kinds):
    results = kinds["sites"]
    model = results.models["logistic"]
    sites = [changed(model.sites[0], auc=Interval(reason="One class.")), *model.sites[1:]]
    results = changed(results, models=results.models | {"logistic": changed(model, sites=sites)})
    assert overview_of(results).measures[0].chart.caption.endswith("Not available at 1 site.")


def test_a_leak_leads_however_many_concerns_come_before_it(results):
    minor = [Finding(code=f"c{n}", status=Status.CONCERN, message="Minor.") for n in range(20)]
    leak = Finding(code="leak", status=Status.CONCERN, message="A leak.")
    overview = overview_of(changed(results, findings=[*minor, leak]))
    assert [step.cause for step in overview.steps[:2]] == ["A leak.", minor[0].message]
    assert len(overview.steps) == 3
    assert len(overview.steps) + overview.other_concerns == 22  # with the lack of a validation


def test_no_concern_about_the_data_pushes_do_not_act_off_the_first_screen(results):
    codes = "time-codes", "prevalence", "batch-shift", "stray-text", "net-benefit", "constant"
    findings = [Finding(code=code, status=Status.CONCERN, message=f"{code}.") for code in codes]
    steps = overview_of(changed(results, findings=findings)).steps
    assert [step.cause for step in steps[2:]] == ["batch-shift.", "net-benefit."]


def test_the_first_screen_and_the_checks_share_one_order(kinds):
    for results in kinds.values():
        listed = dict.fromkeys(row["Step"] for row in tables_of(results)["concerns"])
        first = [f"{n}. {step.action}" for n, step in enumerate(overview_of(results).steps, 1)]
        assert first == list(listed)[: results.conclusion.leading]


def test_held_out_sites_have_one_gap_between_two_models(kinds):
    results, tables = kinds["sites"], tables_of(kinds["timed"])
    losses = {row["Model key"]: float(row["Log loss"]) for row in tables["models"]}
    for row in tables["verdicts"]:
        gap = losses[row["Model key"]] - losses[row["Against key"]]
        assert float(row["Log loss"]) == pytest.approx(gap)
        assert float(row["Log loss low"]) < gap < float(row["Log loss high"])
    in_view = {part.name for part in exhibits_in_view(results)}
    assert "sites-plot" in in_view
    assert not in_view & {"roc", "calibration-plot", "differences"}


def test_table_one_is_in_view_and_only_a_replication_shows_its_papers_details(kinds):
    details = {"zones", "variances", "confusion", "other-differences"}
    for kind, shown in (("study", set()), ("replicate", details)):
        assert references(sections_of(kinds[kind]))["characteristics"] == "Table 1"
        assert details & {part.name for part in exhibits_in_view(kinds[kind])} == shown


def test_a_term_is_explained_once_where_it_first_appears(files):
    page = html.unescape(files["report.html"].decode().split("</style>")[1])
    assert page.count("Log loss is the overall error") == page.count("A draw is one version") == 1
    assert "Log loss is the overall error" in page.split("</header>")[0]


def test_a_replication_says_first_what_agreement_shows(kinds):
    assert "does not confirm the paper" in overview_of(kinds["replicate"]).notice


def test_a_concern_about_another_column_is_not_taken_as_answered(kinds):
    findings = [
        Finding(code="calibration", subject=key, status=Status.CONCERN, message=f"{key} is odd.")
        for key in ("a/b/c/d", "bayes")
    ]
    overview = overview_of(changed(kinds["evaluate"], findings=findings))
    assert [step.cause for step in overview.steps][::2] == ["a/b/c/d is odd.", "bayes is odd."]


def test_the_page_and_the_findings_agree(kinds):
    for results in kinds.values():
        statuses = {f.code: f.status for f in results.findings if f.subject == results.focus}
        assert [answer for answer, _ in overview_of(results).answers] == [*results.verdict.values()]
        assert {
            code: answer.status for code, answer in results.verdict.items()
        }.items() <= statuses.items()
        assert {"calibration", "net-benefit"} <= results.verdict.keys()
