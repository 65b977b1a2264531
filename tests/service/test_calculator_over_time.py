"""The calculator of a time to event."""

from dataclasses import replace

import numpy as np
import pytest

from posterisk.cohort.cohort import Patients
from posterisk.cohort.schema import Outcome, TimeFrame
from posterisk.cohort.target import TimeToEvent
from posterisk.models.training import Training
from posterisk.scoring.describing.timeline import timeline_of
from posterisk.scoring.model import build_model
from posterisk.scoring.referral import ReferralPlan
from posterisk.scoring.wording import percent_of_risk
from tests.scoring import examples
from tests.service.pages import assert_agrees, patients, saveable, with_joint
from tests.simulated import quick_estimator

MODEL = examples.timed_model()


def with_head(model, **changes):
    head = replace(model.posterior.head, **changes)
    return replace(model, posterior=replace(model.posterior, head=head))


def with_outcome(frame, name="status", event="2"):
    """The made-up model, on another clock and under other names."""
    head, stretch = MODEL.posterior.head, max(frame.horizons) / 10
    ends = np.append(head.ends[:-1] * stretch, max(frame.horizons))
    model = with_head(MODEL, ends=ends, baseline=head.baseline / stretch, horizon=frame.horizons[0])
    outcome = Outcome(name=name, event=event, non_event="0", follow_up=frame)
    return replace(model, schema=model.schema.model_copy(update={"outcome": outcome}))


def test_each_horizon_agrees_with_python_and_is_named(opened):
    page = opened(MODEL)
    assert_agrees(page, MODEL, patients(), by="5 years")
    assert page.inner_text("h1") == "Risk of relapse = yes by 5 years"
    assert page.locator("#other-horizon").is_hidden()

    page.get_by_role("radio", name="5 years").press("ArrowRight")
    assert_agrees(page, MODEL.at(10), patients(), by="10 years")
    for place in ("h1", "#risk-heading", "#decision-text", "#people-text", "#dock-risk"):
        assert "by 10 years" in page.text_content(place)


def test_at_another_horizon_the_decision_at_the_first_is_given_too(opened):
    values = examples.cohort(rows=50, seed=1)[1]
    early, late = (
        MODEL.at(time).assess(Patients(values)).columns(MODEL.schema)["decision"]
        for time in (5, 10)
    )
    row = np.flatnonzero(early != late)[0]
    page = opened(MODEL)
    page.click("#example")
    page.get_by_label("10 years").check()
    assert_agrees(page, MODEL.at(10), values[[row]], by="10 years")
    assert "chosen for the risk by 5 years" in page.inner_text("#other-horizon")
    verdict = early[row].replace("refer", "uncertain").title()
    assert f"“{verdict}”" in page.inner_text("#other-horizon")


def test_the_figures_and_the_table_show_the_risks(opened):
    page, patient = opened(MODEL), patients()[:1]
    assert_agrees(page, MODEL, patient, by="5 years")
    causes = MODEL.posterior, MODEL.posterior.competing()
    risks = np.array([[each.at(t).risk_draws(patient).mean() for t in (5, 10)] for each in causes])

    assert page.locator("tbody th").all_inner_texts() == [f"{t} years" for t in (2, 4, 5, 6, 8, 10)]
    assert "only the outcome's risk by 5 years and 10 years" in page.inner_text("#over-time")
    last = page.locator("tbody tr:last-child td").all_inner_texts()
    assert [cell.split("%")[0] for cell in last] == [percent_of_risk(x) for x in risks[:, 1]]
    for kind, risk in zip(("likely", "competing"), risks[:, 0], strict=True):
        assert page.locator(f"#people .{kind}").count() == round(100 * risk)

    # Read each curve's height against its own axis, as a reader would.
    read = """(svg) => {
      const box = (selector) => [...svg.querySelectorAll(selector)].at(-1).getBBox();
      const top = parseFloat([...svg.querySelectorAll(".before")].at(-1).textContent) / 100;
      const floor = box(".curve").y + box(".curve").height;
      const risk = (y) => (top * (floor - y)) / (floor - box(".grid").y);
      const dot = svg.querySelector("circle").cy.baseVal.value;
      return [dot, box(".curve").y, box(".band").y].map(risk);
    }"""
    for place, posterior, expected in zip(
        ("#curve", "#competing-curve"), causes, risks, strict=True
    ):
        high = np.quantile(posterior.at(10).risk_draws(patient), 0.975)
        assert page.eval_on_selector(place, read) == pytest.approx([*expected, high], abs=1e-4)


@pytest.mark.parametrize("name", saveable(timed=True))
def test_every_saveable_model_agrees_with_python(opened, name):
    values, rng = examples.cohort(rows=200)[1], np.random.default_rng(0)
    times = rng.exponential(15, (3, 200)) * np.exp(np.outer([0, -0.08, 0.03], values[:, 0] - 170))
    target = TimeToEvent(times.min(axis=0), times.argmin(axis=0), (5.0, 10.0))
    training = Training(MODEL.schema.predictors, values, target, np.arange(200))
    fit = quick_estimator(name).learn(training, rng)
    model = build_model(
        name, MODEL.schema, fit.posterior, values, threshold=0.3, referral=ReferralPlan(), rng=rng
    )
    model = with_joint(model)
    assert_agrees(opened(model), model, patients()[:2], by="5 years")


def test_one_cause_one_horizon_and_no_band(opened):
    model = with_outcome(TimeFrame(time="t", horizons=(7,)))
    head = model.posterior.head
    parts = {name: getattr(head, name)[:, :1] for name in ("baseline", "loadings", "saturation")}
    model = with_head(model, **parts)
    page = opened(model := replace(model, posterior=model.posterior.take(slice(1))))
    assert_agrees(page, model, patients()[:2], by="time 7")
    assert page.locator("#horizons, #competing-curve, .band").count() == 0
    assert "ompeting" not in page.inner_text("body")
    assert "unit of the cohort's column “t”" in page.inner_text("header")


@pytest.mark.parametrize("factor", [0, 1e6])
def test_hazards_of_nothing_and_of_certainty_agree(opened, factor):
    model = with_head(MODEL, baseline=MODEL.posterior.head.baseline * [1, factor, factor, 1])
    assert_agrees(opened(model), model, patients()[2:], by="5 years")


def test_hostile_names_stay_text_and_fit_a_phone(opened):
    hostile = "</script><img src=x onerror=alert(1)> {{7*7}} " + "W" * 50
    frame = TimeFrame(time="t", horizons=(5, 2), unit=hostile, competing=(hostile,))
    page = opened(model := with_outcome(frame, hostile, hostile))
    page.set_viewport_size({"width": 320, "height": 640})
    assert_agrees(page, model, patients()[:1], by=f"5 {hostile}")
    for place in ("h1", ".competing h3", "#horizons", "tbody"):
        assert hostile in page.text_content(place)
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 320


@pytest.mark.parametrize(
    ("horizons", "unit", "rows"),
    [
        ((1826, 365), "days", "365 days (1 year)|2 years|3 years|4 years|1,826 days (5 years)"),
        ((30, 90), "days", "20 days|30 days|40 days|60 days|80 days|90 days"),
        ((180,), "months", "5 years|10 years|180 months (15 years)"),
        ((0.3,), None, "time 0.05|time 0.1|time 0.15|time 0.2|time 0.25|time 0.3"),
    ],
)
def test_times_are_those_that_a_reader_thinks_in(horizons, unit, rows):
    timeline = timeline_of(with_outcome(TimeFrame(time="t", horizons=horizons, unit=unit)))
    assert "|".join(row.in_full or row.label for row in timeline.rows) == rows
    assert timeline.first.time == horizons[0]
    assert max(tick.time for tick in timeline.ticks) <= max(horizons)


@pytest.mark.parametrize(
    ("values", "named"),
    [(("1", "3"), "status = 1 or 3"), (("death",), "death"), ((), "another event")],
)
def test_a_code_is_named_with_its_column(values, named):
    frame = TimeFrame(time="t", horizons=(5,), competing=values)
    assert timeline_of(with_outcome(frame)).competing == named
