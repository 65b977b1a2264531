"""The calculator as a clinician uses it: its words, typing, pasting, printing and copying."""

import re
import zlib
from dataclasses import replace

import numpy as np
import pytest

from posterisk.cohort.words import ColumnWords
from posterisk.core.estimates import Interval
from posterisk.scoring.about import About, StudyConclusion, Validation
from posterisk.scoring.describing.statements import fingerprint, how_validated
from posterisk.scoring.summary import summarise
from posterisk.scoring.wording import interval, percent
from posterisk.service.form import form_fields
from tests.scoring import examples
from tests.service.pages import enter, in_each_browser, patients, with_joint

PLAIN = with_joint(examples.model())
LAPTOP = {"width": 1280, "height": 600}
ENTRIES = "() => range(document.querySelectorAll('.field').length).map(entryAt)"
VALIDATION = Validation(
    design="cv",
    how="by cross-validation",
    patients=1400,
    events=90,
    auc=Interval(0.81, 0.75, 0.86),
    calibration_slope=Interval(0.9, 0.7, 1.1),
    oe_ratio=Interval(reason="Too few events."),
    concerns=1,
)


def with_words(model, shortest=100):
    words = {
        "height": ColumnWords(label="Height", unit="cm", low=shortest, high=250),
        "pregnant": ColumnWords(label="Pregnant", levels={"0": "No", "1": "Yes"}),
        "stage": ColumnWords(label="Stage", levels={"I": "Early"}),
    }
    columns = tuple(
        each.changed(label=words[each.name].label, words=words[each.name])
        if each.name in words
        else each
        for each in model.schema.columns
    )
    changes = {
        "columns": columns,
        "predictors": tuple(column.as_predictor() for column in columns),
        "outcome": model.schema.outcome.model_copy(update={"event_label": "a second attack"}),
    }
    about = About(
        title="Relapse score",
        population="adults in remission",
        action="offer a scan",
        validation=VALIDATION,
        conclusion=StudyConclusion(answer="Fit to try.", tone="good", detail="It held. " * 30),
    )
    return replace(model, schema=model.schema.model_copy(update=changes), about=about)


MODEL = with_words(PLAIN)


def retype(page, place, text):
    page.focus(f"#field-{place}")
    page.keyboard.press("Control+a")
    page.keyboard.type(text)


def paste(page, text):
    page.click("#field-0")
    page.evaluate("(text) => navigator.clipboard.writeText(text)", text)
    page.keyboard.press("Control+v")


def pages_in(pdf):
    """Firefox packs a PDF's objects into compressed streams."""
    streams = re.findall(rb"/ObjStm.*?stream\n(.*?)endstream", pdf, re.DOTALL)
    return len(re.findall(rb"/Type\s*/Page\b", pdf + b"".join(map(zlib.decompress, streams))))


def test_the_page_speaks_in_the_models_words(opened):
    enter(page := opened(MODEL), patients()[0])
    assert page.inner_text("header").split("\n\n") == [
        "Relapse score",
        "The risk of a second attack. Meant for: adults in remission.",
    ]
    assert page.get_by_label("Height (cm)").input_value() == f"{patients()[0, 0]:g}"
    assert page.locator("#field-4 option").all_inner_texts() == ["Unknown", "No", "Yes"]
    assert page.locator("#field-5 option").all_inner_texts()[1:3] == ["Early", "II"]
    assert re.search(r"Height =\s[\d.]+\scm", page.inner_text("#waterfall"))
    assert "15%. At or above it: offer a scan." in page.inner_text("#about")
    assert how_validated(MODEL) in page.inner_text("#about")
    assert page.locator("#api").count() == 0


def test_the_action_is_named_only_beside_a_positive_decision(opened):
    page, seen = opened(MODEL), set()
    for patient in examples.cohort(rows=8, seed=2)[1]:
        seen.add(decision := enter(page, np.nan_to_num(patient))["decision"])
        assert page.is_visible("#action") == (decision == "positive")
    assert {"positive", "refer"} <= seen


def test_the_validation_in_words():
    assert how_validated(MODEL) == (
        "Tested by cross-validation, on 1,400 patients (90 with the outcome). AUC 0.810 (0.750 to "
        "0.860); calibration slope 0.90 (0.70 to 1.10); observed to expected events not estimable. "
        "Each is best at 1. Its report raises 1 concern."
    )
    changes = {"design": "sites", "patients": None, "events": None, "horizon": 5.0}
    about = About(validation=VALIDATION.model_copy(update=changes))
    said = how_validated(replace(examples.timed_model(), about=about))
    assert said.startswith("Tested by cross-validation. On average across sites, by 5 years: AUC")
    assert how_validated(PLAIN).startswith("Not recorded")


def test_the_fingerprint_follows_risks_and_decisions_but_not_words():
    others = (
        replace(PLAIN, threshold=0.2),
        replace(PLAIN, posterior=PLAIN.posterior.recalibrated(0.1, 1)),
        replace(PLAIN, posterior=PLAIN.posterior.take(slice(40))),
    )
    assert len({fingerprint(model) for model in (PLAIN, MODEL, *others)}) == 4
    assert fingerprint(PLAIN) == fingerprint(MODEL)


@in_each_browser
def test_a_value_is_refused_outside_the_allowed_range_and_noted_outside_that_seen(opened):
    page, tall = opened(MODEL), MODEL.familiarity.profiles[0].spread.high + 1
    for text in ("251", "99"):
        retype(page, 0, text)
        page.wait_for_selector('#field-0[aria-invalid="true"]')
        assert page.inner_text("#note-0") == "Must be 100 to 250 cm."
        assert not page.is_visible("#risk")
        retype(page, 0, f"{tall:g}")
        assert enter(page)["flags"] == []
    (note,) = MODEL.familiarity.range_notes(np.array([[tall, *[np.nan] * 5]]))[0]
    assert page.inner_text("#flags") == f"{note.capitalize()}."
    assert page.inner_text("#note-0") == "Above the range seen."


@in_each_browser
def test_the_answer_stays_in_view_and_a_minus_sign_moves_nothing(opened):
    page = opened(with_joint(examples.model(extra=30, draws=5), extra=30))
    page.set_viewport_size(LAPTOP)
    page.click("#example")
    where = """() => ["field-35", "risk", "decision"].map((id) => {
      const { top, bottom } = element(id).getBoundingClientRect();
      return [top, bottom];
    })"""
    page.focus("#field-35")
    before = page.evaluate(where)
    assert page.evaluate("scrollY") > 0 == page.evaluate("element('patient').scrollTop")
    assert all(top >= 0 and bottom <= LAPTOP["height"] for top, bottom in before)
    retype(page, 35, "-")
    assert page.inner_text("#note-35") == ""
    assert page.evaluate(where) == before
    page.keyboard.type(".5")
    assert enter(page)["patient"]["values"][35] == -0.5

    retype(page, 35, "-")
    page.keyboard.press("Shift+Tab")
    assert page.inner_text("#note-35") == "Enter a number, or leave this empty."
    assert page.evaluate(where)[0][0] == pytest.approx(before[0][0], abs=1)


def test_the_answer_never_covers_the_figures(opened):
    (page := opened(MODEL)).set_viewport_size(LAPTOP)
    enter(page, patients()[0])
    page.locator("#about").scroll_into_view_if_needed()
    answer, details = (page.locator(each).bounding_box() for each in ("#answer", "#details"))
    assert answer["y"] + answer["height"] <= details["y"]


def test_an_ambiguous_comma_offers_both_readings_and_no_hint_has_one(opened):
    schema, values = examples.cohort()
    values[:, 0] *= 100
    model = examples.model_of(schema, values)
    assert re.fullmatch(r"Seen: \d{5} to \d{5}", form_fields(model)[0].hint)
    retype(page := opened(model), 0, "1,095")
    assert page.inner_text("#note-0") == "Type 1095 or 1.095."


@in_each_browser
def test_the_example_is_marked_and_can_be_undone(opened):
    page = opened(MODEL)
    retype(page, 0, "181")
    page.click("#blank-2")
    typed = page.evaluate(ENTRIES)
    for _ in range(2):
        page.click("#example")
    assert page.inner_text("#example-mark") == "Example: typical values, of no real patient."
    retype(page, 1, "80")
    assert page.inner_text("#example-mark").startswith("Still the example's values: Height, marker")
    page.click("#undo")
    assert page.evaluate(ENTRIES) == typed == ["181", "", "not measured", "", "", ""]
    assert not page.is_visible("#example-mark")
    assert not page.is_visible("#undo")


@in_each_browser
def test_undo_keeps_a_patient_who_was_typed_after_clear(opened):
    retype(page := opened(MODEL), 0, "181")
    page.click("#clear")
    retype(page, 1, "66")
    page.click("#undo")
    assert page.evaluate(ENTRIES)[:2] == ["181", ""]
    page.keyboard.type(" ")  # the focus has gone to Redo
    assert page.evaluate(ENTRIES)[:2] == ["", "66"]
    assert page.is_visible("#undo")
    assert not page.is_visible("#redo")


def with_named_values(values, **words):
    """The model in which `weight` takes these values."""
    schema, matrix = examples.cohort()
    matrix[:, 1] = np.resize(values, len(matrix))
    named = schema.columns[1].changed(words=ColumnWords(**words))
    columns = (schema.columns[0], named, *schema.columns[2:])
    changes = {"columns": columns, "predictors": tuple(c.as_predictor() for c in columns)}
    return examples.model_of(schema.model_copy(update=changes), matrix, draws=5)


@pytest.mark.parametrize(
    ("values", "named", "is_menu"),
    [
        ([0, 0, 1, 2, 3], [0, 1, 2, 3], True),
        ([3, 6, 7], [3, 6, 7], True),
        ([0, 0, 0, 0.5, 1], [0, 0.5, 1], True),
        ([0, 1, 2, 3], [0, 3], False),
        (range(18, 91), [18, 90], False),
        (np.linspace(0, 10, 400), [0, 5, 10], False),
    ],
)
def test_a_number_is_a_menu_only_if_all_its_values_have_names(values, named, is_menu):
    field = form_fields(with_named_values(values, levels={f"{x:g}": f"n{x}" for x in named}))[1]
    assert field.options == (tuple((x, f"n{x}") for x in named) if is_menu else ())


def test_a_values_name_is_chosen_pasted_and_copied(opened):
    levels = {"0": "None", "0.5": "Mild", "1": "Severe"}
    model = with_named_values([0, 0, 0.5, 1], levels=levels)
    page, patient = opened(model), np.array([170, 0.5, 1, 0, 0, 0])
    assert enter(page, patient)["risk"] == pytest.approx(
        model.posterior.risk_draws(patient[None]).mean()
    )
    page.pdf()
    assert "weight: Mild" in page.evaluate("recordText()")
    paste(page, "height\tweight\n170\t0.7")
    assert "Not understood, so left empty: weight" in page.inner_text("#form-status")

    page = opened(with_named_values(range(50, 121), levels={"120": "120 or more"}))
    enter(page, [170, 120])
    page.pdf()
    assert "weight: 120 or more" in page.evaluate("recordText()")


def test_a_phones_bottom_bar_counts_what_is_unknown_or_unreadable(opened):
    page = opened(MODEL)
    page.set_viewport_size({"width": 360, "height": 640})
    enter(page, [170, 75, 1, 0])
    assert page.inner_text("#dock-note") == "2 values unknown"
    retype(page, 1, "heavy")
    assert page.inner_text("#dock").split("\n") == ["1 value to correct", "No risk yet"]
    retype(page, 1, "75")
    assert page.inner_text("#dock-risk").startswith("Risk ")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_page_without_an_action_says_how_to_give_one(opened):
    assert opened(MODEL).locator("#no-action").count() == 0
    page = opened(replace(MODEL, about=MODEL.about.model_copy(update={"action": None})))
    assert 'action = "offer a scan"' in page.inner_text("#no-action")


def test_the_record_has_the_competing_risk(opened):
    model, patient = examples.timed_model(), patients()[:1]
    enter(page := opened(model), patient[0])
    expected = summarise(model.posterior.competing(), patient, model.threshold)
    limits = interval(expected.low[0], expected.high[0])
    said = f"by 5 years, that died comes first: {percent(expected.risk[0])}% ({limits})."
    assert said in page.evaluate("recordText()")
    page.emulate_media(media="print")
    assert said in page.inner_text("#answer")


@in_each_browser
def test_a_row_is_pasted_by_its_headings(opened):
    page = opened(MODEL)
    headings = "id\tSTAGE\tremark\tHeight\tweight\tmarker\tsex\tpregnant\r\n"
    paste(page, headings + '7\tii\t"two\nlines"\t170,5\t75\tNA\tFemale\t1.0\r\n')
    first = ["170,5", "75", "", "0", "1", "1"]
    assert page.evaluate(ENTRIES) == first
    assert enter(page)["patient"]["values"] == [170.5, 75, None, 0, 1, 1]

    paste(page, "8\tEarly\t\t160\t\tnot measured\tx\tNo")
    assert page.evaluate(ENTRIES) == ["160", "", "not measured", "", "0", "0"]
    assert page.inner_text("#form-status") == (
        "Pasted in the order of the earlier headings: check the values. "
        "Not understood, so left empty: sex (“x”)."
    )
    page.click("#undo")
    assert page.evaluate(ENTRIES) == first


@pytest.mark.parametrize(
    ("text", "entries", "said"),
    [
        ("170\t75\t\tmale\t0\tIII\n", "170|75||1|0|2", "Pasted in the order of this form"),
        ("sex\theight\theight\nmale\t1\t2", "|||1||", "No column for Height, weight, marker"),
        ("7\t170\t75\t\tmale\t0\tIII", "150|||||", "Nothing was pasted. Copy the row with its"),
        ("height\tweight\n170\t75\n180\t80", "150|||||", "Nothing was pasted. Copy one patient"),
        ("height\tweight\n7\t170\t75", "150|||||", "Nothing was pasted. Copy the row with its"),
        ("height\tweight\tmarker\tsex\n", "150|||||", "Headings noted."),
    ],
)
def test_a_doubtful_paste_says_so_or_changes_nothing(opened, text, entries, said):
    retype(page := opened(MODEL), 0, "150")
    paste(page, text)
    assert "|".join(page.evaluate(ENTRIES)) == entries
    assert page.inner_text("#form-status").startswith(said)


@in_each_browser
def test_the_copy_has_the_result_first_and_then_what_it_rests_on(opened):
    page = opened(MODEL)
    page.click("#example")
    retype(page, 0, "181")
    # By keyboard, since the button moves when the reasons arrive and a click could miss it.
    page.focus("#copy")
    page.keyboard.type(" ")
    page.wait_for_selector("#copy[data-done]")
    result, values, stamp, about = page.evaluate("navigator.clipboard.readText()").split("\n\n")
    assert result.startswith("Relapse score\nThe risk of a second attack.")
    for place in ("#example-mark", "#risk", "#interval", "#decision", "#reasons", "#not-causal"):
        assert page.inner_text(place) in result
    assert " most by " in result
    assert values.startswith("Height: 181 cm\n")
    assert "Pregnant: No" in values
    assert re.fullmatch(r"Date: \d{4}-\d\d-\d\d \d\d:\d\d\nReference: ", stamp)
    assert f"made-up, fingerprint {fingerprint(MODEL)}" in about


@in_each_browser
@pytest.mark.parametrize("kind", ["timed", "long"])
def test_a_result_prints_on_one_page(opened, kind):
    extra = 40 * (kind == "long")
    model = examples.model(extra, draws=5) if extra else examples.timed_model()
    page = opened(with_words(with_joint(model, extra=extra)))
    page.click("#example")
    retype(page, 0, "249")
    assert pages_in(page.pdf()) == 1
    assert page.evaluate("element('values').children.length") == 6 + extra


def test_the_printed_page_has_the_result_first_and_no_form(opened):
    enter(page := opened(MODEL), patients()[0])
    page.pdf()
    page.emulate_media(media="print")
    parts = (".reference", "#risk", "#values", "#about")
    tops = [page.locator(part).bounding_box()["y"] for part in parts]
    assert tops == sorted(tops)
    assert page.inner_text("#date").startswith("20")
    assert page.locator("#patient").is_hidden()


def test_limits_that_would_read_alike_are_told_apart_as_in_python(opened):
    limits = [(0.992, 0.999), (0, 0.0004), (0.116, 0.124), (0.0451, 0.0454), (0.98, 1)]
    script = "(limits) => limits.map(([low, high]) => intervalText({ low, high }))"
    assert opened(PLAIN).evaluate(script, limits) == [interval(*each) for each in limits]


def test_a_hint_offers_no_value_that_the_field_refuses():
    assert not form_fields(MODEL)[0].hint.startswith("Seen: 170 ")
    assert form_fields(with_words(PLAIN, shortest=170))[0].hint.startswith("Seen: 170 to ")
