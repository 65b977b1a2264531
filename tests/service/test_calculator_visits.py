"""The calculator of a model of visits."""

import pytest

from posterisk.tables.dates import iso, readings
from tests.scoring import examples
from tests.service.pages import READY, in_each_browser
from tests.service.test_calculator_use import pages_in, paste, retype
from tests.service.test_service_visits import VISITS, scored
from tests.service.visits import CLOCKS, HISTORY, known_risks, model_of

SERIES = "() => shown.series.map(({ result: { risk, low, high, decision } }) => [risk, low, high, decision])"  # noqa: E501
MARKER, DOSE, SEX = 1, 2, 3  # the places of the fields when visits are timed in days


def pasted(page, frame):
    paste(page, frame.to_csv(sep="\t", index=False))
    page.wait_for_selector(READY)
    return page


def series_risks(page):
    page.wait_for_selector(READY)
    return [risk for risk, *_ in page.evaluate(SERIES)]


def choose(page, name):
    page.get_by_role("radio", name=name).check()
    page.wait_for_selector(READY)


@pytest.mark.parametrize("clock", CLOCKS)
def test_the_page_the_service_and_python_agree_at_every_visit(opened, clock):
    model = model_of(clock)
    page = pasted(opened(model), HISTORY.iloc[[2, 0, 3, 1]])
    for horizon, label in ((365, "1 year"), (730, "2 years")):
        choose(page, label)
        assert series_risks(page) == pytest.approx(known_risks(model, horizon), abs=1e-9)
        in_python = model.at(horizon).with_blanks("unknown").score(HISTORY).to_dict("records")
        for rows in (in_python, scored(clock, VISITS, horizon=horizon)):
            for shown, row in zip(page.evaluate(SERIES), rows, strict=True):
                expected = [row[name] for name in ("risk", "low", "high", "decision")]
                assert shown == pytest.approx(expected, abs=1e-9)
    assert page.inner_text("#visit-mark").startswith("Visit 4 of 4, the latest")
    assert page.evaluate("shown.result.risk") == series_risks(page)[-1]


def test_one_visit_is_a_plain_form_whose_risk_runs_from_the_visit(opened):
    page = opened(model_of("days"))
    page.click("#example")
    page.wait_for_selector(READY)
    for place in ("h1", "#risk-heading", "#decision-text", "#people-text", "#dock-risk", "#curve"):
        assert "from this visit" in page.text_content(place)
    assert "start of follow-up" not in page.inner_text("body")
    assert page.get_by_label("Time of this visit: day").get_attribute("id") == "field-0"
    for place in ("#visit-choices", "#remove-visit", "#across-visits", "#visit-mark", "#carried"):
        assert not page.is_visible(place)


def test_another_model_says_nothing_of_visits(opened):
    page = opened(examples.timed_model())
    page.click("#example")
    assert "visit" not in page.inner_text("body").lower()


@in_each_browser
def test_visits_are_added_edited_and_removed_by_keyboard(opened):
    page, expected = opened(model_of("days")), known_risks(model_of("days"))
    page.focus("#field-0")
    for keys in ("152", "4.5", "2", "M"):
        page.keyboard.type(keys)
        page.keyboard.press("Tab")
    page.focus("#add-visit")
    page.keyboard.type(" ")
    assert page.inner_text("#message") == "Fill in day to see a risk."
    page.keyboard.type("366")
    retype(page, DOSE, "2.5")
    assert series_risks(page) == pytest.approx(expected[1:3], abs=1e-9)
    assert page.inner_text("#carried") == "Carried forward from day 152: marker and sex."
    assert page.inner_text(f"#note-{MARKER}") == "From day 152."
    assert page.evaluate(f"controlAt({MARKER}).placeholder") == "4.5"
    assert page.inner_text(f"#field-{SEX} option") == "M (carried)"

    page.focus("#remove-visit")
    page.keyboard.type(" ")
    assert page.evaluate("shown.result.risk") == pytest.approx(expected[1], abs=1e-9)
    assert page.evaluate("document.activeElement.id") == "add-visit"
    assert not page.is_visible("#across-visits")
    page.focus("#undo")
    page.keyboard.type(" ")
    assert series_risks(page) == pytest.approx(expected[1:3], abs=1e-9)


def test_an_earlier_visit_has_its_own_result_and_takes_nothing_from_a_later_one(opened):
    page = pasted(opened(model_of("days")), HISTORY)
    before = series_risks(page)
    page.get_by_role("radio", name="day 731").press("ArrowLeft")
    page.wait_for_selector(READY)
    assert page.evaluate("document.activeElement.checked")
    assert page.inner_text("#visit-mark") == "Visit 3 of 4, not the latest: day 366."
    assert "Not the latest" in page.text_content("#dock-note")
    served = scored("days", VISITS, explain=True)[2]
    reasons = page.evaluate("shown.explanation.reasons.map(({ value }) => value)")
    assert reasons == pytest.approx([x for n, x in served.items() if "shap:" in n], abs=1e-9)

    retype(page, MARKER, "7")
    changed = [now != then for now, then in zip(series_risks(page), before, strict=True)]
    assert changed == [False, False, True, False]
    page.click("#risks-by-visit tr")
    assert page.evaluate("shown.result.risk") == before[0]


def test_the_figure_has_each_risk_its_band_and_the_threshold(opened):
    page = pasted(opened(model_of("days")), HISTORY)
    read = """(svg) => {
      const box = (selector) => [...svg.querySelectorAll(selector)].at(-1).getBBox();
      const top = parseFloat([...svg.querySelectorAll(".before")].at(-1).textContent) / 100;
      const floor = svg.querySelector(".axis").getBBox().y;
      const risk = (y) => (top * (floor - y)) / (floor - box(".grid").y);
      const dots = [...svg.querySelectorAll("circle")];
      const [x, y] = ["cx", "cy"].map((name) => dots.map((dot) => dot[name].baseVal.value));
      const band = box(".band");
      const heights = [...y, band.y + band.height, band.y, box(".threshold").y];
      return [x.map((at) => (at - x[0]) / (x.at(-1) - x[0])), heights.map(risk)];
    }"""
    across, heights = page.eval_on_selector("#series", read)
    risk, low, high, _ = zip(*page.evaluate(SERIES), strict=True)
    assert across == pytest.approx([*HISTORY.day / 731], abs=1e-4)
    assert heights == pytest.approx([*risk, min(low), max(high), 0.2], abs=1e-4)


def test_not_measured_is_a_blank_as_in_a_file(opened):
    model = model_of("days")
    assert model.not_measured == ["marker"]
    page = pasted(opened(model), HISTORY.assign(marker=["not measured", "", 5, "not measured"]))
    expected = model.score(HISTORY.assign(marker=[None, None, 5, None])).risk
    assert series_risks(page) == pytest.approx([*expected], abs=1e-9)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"marker": [4, "high", None, 5]}, "Correct marker in the visit of day 152"),
        ({"sex": ["M", "other", None, None]}, "Correct sex in the visit of day 152"),
        ({"day": [0, 152, 152, 731]}, "Correct day in the visit of day 152"),
        ({"day": [0, None, 366, 731]}, "Fill in day"),
    ],
)
def test_a_mistake_in_any_visit_hides_the_result(opened, changes, message):
    page = pasted(opened(model_of("days")), HISTORY.assign(**changes))
    assert page.inner_text("#message") == f"{message} to see a risk."
    assert not page.is_visible("#risk")


def test_two_patients_are_never_mixed(opened):
    page = pasted(opened(model_of("days")), HISTORY.assign(patient=[*"AABB"]))
    assert page.inner_text("#form-status").startswith("Nothing was pasted. These rows are of 2")
    pasted(page, HISTORY[:3]).click("#add-visit")
    assert series_risks(pasted(page, HISTORY[3:])) == pytest.approx(known_risks(model_of("days")))
    pasted(page, HISTORY[3:].assign(patient="B"))
    assert "the other visits were cleared" in page.inner_text("#form-status")
    assert page.evaluate("shown.visits.length") == 1


def test_an_examples_value_is_still_marked_when_it_is_carried_forward(opened):
    page = opened(model_of("days"))
    page.click("#example")
    page.click("#add-visit")
    page.keyboard.type("900")
    retype(page, DOSE, "2")
    assert page.inner_text("#example-mark") == "Still the example's values: marker and sex."


def test_days_since_the_first_visit_are_given_or_counted_from_the_dates(opened):
    expected, elapsed = known_risks(model_of("dates")), "days_since_first_visit"
    page = pasted(
        opened(model_of("dates")), HISTORY.drop(columns="seen").assign(**{elapsed: HISTORY.day})
    )
    assert series_risks(page) == pytest.approx(expected, abs=1e-9)
    assert page.inner_text("#form-status") == "Pasted 4 visits."

    pasted(page, HISTORY[1:].assign(sex="M"))
    assert "The visit of 2020-06-13 is taken as the patient's first." in page.inner_text("#carried")
    choose(page, "2020-06-13")
    page.get_by_label("Days since first visit").fill("152")
    assert series_risks(page) == pytest.approx(expected[1:], abs=1e-9)
    assert "first" not in page.inner_text("#carried")

    choose(page, "2021-01-13")
    page.get_by_label("Days since first visit").fill("30")
    page.keyboard.press("Tab")
    assert page.inner_text("#note-1") == "The dates give 366."


@in_each_browser
def test_pasted_dates_are_read_as_in_python(opened):
    texts = [
        "25/03/2019",
        "3/25/19 14:05",
        "03.04.2019",
        "2019/3/4",
        "2019-03-04T10:00",
        "4-Mar-69",
    ]
    texts += ["04MAR2019", "March 4, 2019", "4 March 2019", "2019-02-30", "31/31/2019", "soon"]
    found = opened(model_of("dates")).evaluate("(texts) => texts.map(dateReadings)", texts)
    for text, orders in zip(texts, found, strict=True):
        expected = {order: iso(span.start) for order, span in readings(text).items()}
        assert {order: date for order, date in orders.items() if date} == expected


def test_a_pasted_date_is_not_guessed(opened):
    page, open_dates = opened(model_of("dates")), HISTORY[:2].assign(seen=["1/2/2020", "3/4/2020"])
    pasted(page, open_dates)
    assert page.inner_text("#note-0") == "Enter a date as YYYY-MM-DD."
    pasted(page, HISTORY.assign(seen=["1/13/2020", "6/13/2020", "1/13/2021", "1/13/2022"]))
    assert series_risks(page) == pytest.approx(known_risks(model_of("dates")), abs=1e-9)
    pasted(page, open_dates)
    assert "seen was read with the month first" in page.inner_text("#form-status")
    assert page.locator("#visit-choices label").all_inner_texts() == ["2020-01-02", "2020-03-04"]


@in_each_browser
def test_the_record_is_of_the_chosen_visit_and_has_the_series(opened):
    page = pasted(opened(model_of("dates")), HISTORY)
    page.focus("#copy")
    page.keyboard.type(" ")
    page.wait_for_selector("#copy[data-done]")
    result, values, series, *_ = page.evaluate("navigator.clipboard.readText()").split("\n\n")
    assert "Visit 4 of 4, the latest: 2022-01-13." in result
    assert "Carried forward from 2021-01-13: dose." in result
    assert "Days since first visit: 731\n" in values
    assert "sex: M (from 2020-01-13)" in values
    heading, *lines = series.split("\n")
    assert heading == "Risk by 1 year from each visit:"
    assert [line.partition(":")[0] for line in lines] == [*HISTORY.seen]
    assert page.inner_text("#risk") in lines[-1]
    assert pages_in(page.pdf()) == 1


def test_many_visits_fit_a_phone_and_print_with_their_figure(opened):
    page = opened(model_of("days"))
    page.set_viewport_size({"width": 320, "height": 640})
    pasted(page, HISTORY.loc[[1] * 40].assign(day=range(0, 800, 20)))
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    outer, inner = (
        page.locator(x).bounding_box() for x in ("#visit-choices", "[name=visit]:checked")
    )
    assert outer["y"] < inner["y"] < outer["y"] + outer["height"]
    page.emulate_media(media="print")
    assert page.is_visible("#series")
    assert page.locator("#risks-by-visit tr:visible").count() == 40
