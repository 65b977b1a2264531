"""Bad files, mistakes and repairs, as a user meets them."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from posterisk.api.sizing import size
from posterisk.app.running.runs import Ending, Run
from posterisk.app.workspace import Workspace
from posterisk.core.phrases import phrase
from tests.app.driving import App, User
from tests.simulated import simulated_cohort


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("paper.csv", b"%PDF-1.7", "it is PDF"),
        ("nothing.csv", b"", "is empty"),
        ("cut.xlsx", b"PK\x03\x04 and no more", "cannot be read as a workbook"),
        ("scan.jpg", b"\xff\xd8\xff\xe0\0\x10JFIF" + bytes(300), "is not a table"),
        ("header.csv", b"age,died\n", "has a header but no rows"),
        ("plan.toml", b'cohort = "a.csv"', "is a plan"),
    ],
)
def test_a_file_that_is_no_table_is_refused_beside_the_button(user, name, content, said):
    user.visit("/")
    listed = user.page.locator(".studies li").count()
    file = {"name": name, "mimeType": "text/plain", "buffer": content}
    user.page.get_by_label("Choose a file").set_input_files(file)
    assert said in user.text("#file .mistake")
    user.visit("/")
    assert user.page.locator(".studies li").count() == listed


def test_a_damaged_file_is_replaced_without_losing_the_answers(user, cohort, tmp_path):
    (tmp_path / "cut.xlsx").write_bytes(b"PK\x03\x04 and no more")
    user.begin(cohort)
    user.type("Label of age", "Age at entry")
    user.choose_file("Replace the file", tmp_path / "cut.xlsx")
    assert "cannot be read as a workbook" in user.text(".mistake")
    user.choose_file("Replace the file", cohort)
    assert user.page.get_by_label("Label of age").input_value() == "Age at entry"
    assert not list(user.app.folder.rglob("cut.xlsx"))


def test_an_ambiguous_workbook_is_settled_by_choices(user, tmp_path):
    table = simulated_cohort(40)[["clinic", "age", "died"]].assign(cost="1,250")
    total = pd.DataFrame([{"clinic": "Total", "age": table.age.sum()}])
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        table.head().to_excel(book, sheet_name="Pilot", index=False)
        pd.concat([table, total]).to_excel(book, sheet_name="Main", index=False)
    user.begin(tmp_path / "book.xlsx")
    user.pick("Sheet", "Main")
    assert user.text("#skip_rows-said").startswith("Row 42: the row is marked 'Total'")
    user.press("Leave out row 42")
    assert "40 rows and 4 columns" in user.text()
    assert "Found" not in user.text("#sheet")
    user.press("Decimal mark: A point")
    assert user.text("#columns tbody tr:last-child .values > small") == "1250"
    pd.concat([table, table]).to_excel(tmp_path / "more.xlsx", sheet_name="Main", index=False)
    user.choose_file("Replace the file", tmp_path / "more.xlsx")
    assert "80 rows" in user.text()


def test_a_mistake_stands_beside_its_field_and_loses_nothing(user, cohort):
    user.begin(cohort)
    user.go("Next: question")
    user.pick("Outcome", "died")
    user.type("What you would do", "admit")
    user.type("That is, I would act", "a tenth")
    user.page.reload()
    user.settled()
    assert user.text("#threshold-said").startswith("Type a percentage between 0 and 100")
    assert [user.page.input_value(each) for each in ("#threshold", "#action")] == [
        "a tenth",
        "admit",
    ]
    user.type("That is, I would act", "12,5 %")
    assert user.page.input_value("#trade_off") == "8"
    user.page.click("#about-rows > summary")
    user.type("Keep only rows with", "age > 200")
    assert user.text("#where-said") == "No row has age > 200. Change “Keep only rows with”."
    user.go("Run")
    assert user.page.is_disabled("#start button")
    assert not re.search(r"--[a-z]|`", user.text())
    user.go("Go there")
    assert user.page.evaluate("document.activeElement.id") == "where"


def test_text_that_is_being_typed_survives_an_update(user, cohort):
    user.begin(cohort)
    user.page.get_by_label("Codes for missing in age").fill(str(simulated_cohort().age[0]))
    user.page.keyboard.press("Tab")
    user.page.keyboard.type("Age at")
    user.settled()
    assert "none" not in user.text("#columns tr:has([name='label:age']) .n")
    user.page.keyboard.type(" entry")
    user.go("Predictors")
    assert "age Age at entry" in user.text("#predictor")


def test_the_checks_follow_the_ticks_and_a_leak_is_one_click_away(user, tmp_path):
    table = simulated_cohort()
    table.assign(autopsy=table.died).to_csv(tmp_path / "leaky.csv", index=False)
    study = user.app.upload(tmp_path / "leaky.csv")
    user.app.answer(study, outcome="died")
    user.visit(f"{study}/predictors")
    assert user.page.locator("[name=predictor]:checked").count() == 0
    user.tick("age")
    assert "Rule out a leak" not in user.text("#checks")
    user.tick("autopsy")
    assert "Rule out a leak" in user.text("#checks")
    user.go("Next: run")
    assert user.text("#start button") == "Run anyway"
    user.press("Leave out “autopsy”")
    assert user.text("#start button") == "Run the study"
    assert "The predictors are age." in user.text()
    user.page.go_back()
    user.settled()
    assert user.page.locator("[name=predictor]:checked").count() == 1
    user.app.answer(study, predictor=["autopsy"])
    assert "/run?" in user.app.request("POST", f"{study}/run").headers["location"]


def test_a_doubt_is_confirmed_with_one_click_and_can_be_taken_back(user, tmp_path):
    table = simulated_cohort()
    table.assign(biopsy=table.died).to_csv(tmp_path / "strong.csv", index=False)
    study = user.app.upload(tmp_path / "strong.csv")
    user.app.answer(study, outcome="died", predictor=["age", "biopsy"])
    user.visit(f"{study}/run")
    user.press("Confirm “biopsy”")
    assert "Rule out a leak" not in user.text("#checks")
    assert user.text("#start button") == "Run the study"
    user.page.click("#confirm summary")
    user.tick("The values of “biopsy”", False)
    assert user.text("#start button") == "Run anyway"


def test_strong_predictors_are_confirmed_together_from_the_results(user, tmp_path):
    table, rng = simulated_cohort(seed=0), np.random.default_rng(1)
    for name in ("scan", "serum"):
        table[name] = 2.6 * (table.died == "yes") + rng.normal(size=len(table))
    table.to_csv(tmp_path / "strong.csv", index=False)
    study = user.app.upload(tmp_path / "strong.csv")
    user.app.answer(study, outcome="died", predictor=["scan", "serum"], models=["logistic"])
    user.visit(f"{study}/run")
    assert "Leave out “scan” and" not in user.text("#checks")
    assert "Leave out “scan”" in user.page.text_content("#each-very-strong")
    user.go("Run the study")
    user.finished()
    assert "Stage: internal validation. Next: First rule out a leak" in user.text("#stage")
    user.go("Confirm “scan” and “serum”")
    user.go("Run the study")
    user.finished()
    assert "Rule out a leak" not in user.text()
    assert "the values of 'scan' and 'serum' are known" in user.text("#confirmed")


def test_a_repair_that_has_been_made_is_no_longer_a_button(user, cohort):
    study = user.app.upload(cohort)
    user.app.answer(study, outcome="died", predictor=["age"])
    run = Run(Workspace(user.app.folder).entries[user.app.out(study).name])
    advice = Ending(stopped=phrase("Use {blank_is_no}.", blank_is_no=True))
    run.write(advice)
    user.visit(f"{study}/run")
    user.press("Read a blank outcome as no event")
    run.write(advice)
    user.visit(f"{study}/run")
    assert "Read a blank outcome as no event" in user.text("#start")
    assert user.page.get_by_role("button", name="Read a blank outcome").count() == 0


def test_what_a_repair_sets_is_shown_in_words(user, cohort):
    study = user.app.upload(cohort)
    repair = [["recalibrate_unweighted", True], ["design", "cv"], ["blanks", "learned"]]
    user.app.answer(study, outcome="died", predictor=["age"], repair=json.dumps(repair))
    user.visit(f"{study}/run")
    assert user.page.locator("#methods :checked:is(option)").all_inner_texts() == [
        "Cross-validation",
        "Not measured, which may be informative",
    ]
    user.page.click("#others > summary")
    assert user.text("#others p") == "Recalibrate the models Remove"


def test_a_column_that_is_left_out_keeps_the_capitals_of_its_reason(user, tmp_path):
    simulated_cohort().assign(redcap_event_name="baseline").to_csv(tmp_path / "a.csv", index=False)
    study = user.app.upload(tmp_path / "a.csv")
    for page in ("data", "predictors"):
        user.visit(f"{study}/{page}")
        assert "REDCap bookkeeping" in user.text()


def test_users_text_stays_text(user, tmp_path):
    marked = "<img src=x onerror=alert(1)>{{7*7}}\"'"
    table = simulated_cohort().rename(columns={"died": f"d{marked}", "age": f"a:{marked}"})
    table.replace({"yes": marked, "never": f"n{marked}"}).to_csv(tmp_path / "<b>.csv", index=False)
    user.begin(tmp_path / "<b>.csv")
    user.type(f"Label of a:{marked}", marked)
    pages = [user.text()]
    user.go("Next: question")
    user.pick("Outcome", f"d{marked}")
    user.page.locator("select[name=meanings]").first.select_option("event")
    user.settled()
    user.go("Next: predictors")
    user.press("Tick all")
    for name in ("Next: run", "Delete", "Studies"):
        pages.append(user.text())
        assert user.page.locator("main img").count() == 0
        user.go(name)
    assert all(marked in page for page in (*pages, user.text()))
    assert f"a:{marked}" in pages[1]


def test_a_study_is_set_up_by_keyboard_alone(user):
    tab_to, follow = user.tab_to, user.follow
    user.visit("/")
    follow("form button")
    follow("#onward a")
    tab_to("#trade_off")
    user.page.keyboard.type("10\n")
    user.settled()
    assert user.page.evaluate("document.activeElement.id") == "trade_off"
    follow("#onward a")
    tab_to("[name=predictor]")
    user.page.keyboard.press("Space")
    user.settled()
    assert "569 patients, 212 events, 29 predictors" in user.text("#checks")
    tab_to("#checks .offer")
    offer = user.text("#checks .offer")
    user.page.keyboard.press("Enter")
    user.settled()
    assert offer not in user.text("#checks")
    assert user.page.evaluate("document.activeElement.closest('#checks') !== null")


@pytest.mark.parametrize("width", [768, 1280])
def test_no_page_is_wider_than_the_window_and_every_control_has_a_name(user, cohort, width):
    study = user.app.upload(cohort)
    user.app.answer(study, outcome="died", predictor=["age", "smoker"], followed="varies")
    user.page.set_viewport_size({"width": width, "height": 900})
    nameless = """[...document.querySelectorAll('input:not([type=hidden]), select')]
        .filter(each => !each.labels.length && !each.ariaLabel).length"""
    for path in (
        "/",
        "/size",
        *(f"{study}/{s}" for s in ("data", "question", "predictors", "run")),
    ):
        user.visit(path)
        assert user.page.evaluate("document.documentElement.scrollWidth") <= width
        assert user.page.evaluate(nameless) == 0
        ids = user.page.evaluate("[...document.querySelectorAll('[id]')].map(each => each.id)")
        assert len(ids) == len(set(ids))


def test_the_sample_size_is_the_commands(user):
    user.visit("/size")
    user.type("Event rate", "15")
    user.type("Number of predictor parameters", "20")
    user.type("Expected AUC", "80")
    assert user.text("#auc-said").startswith("Type an AUC")
    user.type("Expected AUC", "0.8")
    assert user.text("#protocol") == size(event_rate=0.15, parameters=20, auc=0.8).protocol
    user.audit()
    user.tick("No: follow-up varies")
    assert user.page.input_value("#risk") == user.page.input_value("#incidence") == ""
    user.type("Or the rate of events", "15")
    user.type("Horizon", "20")
    user.type("Mean follow-up", "2")
    assert "Hardly anyone would be followed as far as “Horizon”" in user.text("#horizon-said")
    user.type("Horizon", "3")
    user.tick("To validate")
    user.page.reload()
    timed = {"event_rate": 0.15, "auc": 0.8, "horizon": 3, "follow_up": 2}
    assert user.text("#protocol") == size(**timed, time_unit="years").protocol
    assert "give their risk" not in user.text("#size")
    user.type("Horizon", "3 months")
    assert user.text("#incidence-hint").startswith("For each 100 patient-months")
    assert user.text("#protocol") == size(**timed, time_unit="months").protocol


def test_the_sample_size_follows_the_typing_of_a_risk_by_a_time(user):
    user.visit("/size")
    user.tick("No: follow-up varies")
    user.type("Mean follow-up", "42 months")
    user.type("Number of predictor parameters", "12")
    user.page.get_by_label("Expected risk").press_sequentially("20% by five years")
    timed = {"event_rate": -np.log(0.8) / 5, "horizon": 5, "follow_up": 3.5, "parameters": 12}
    assert user.text("#protocol") == size(**timed, time_unit="years").protocol
    assert "a risk of 20% by 5 years" in user.text("#protocol")
    assert user.page.evaluate("document.activeElement.value") == "20% by five years"
    user.audit()


def test_a_page_says_when_the_app_has_stopped(chromium, cohort, tmp_path):
    with App(tmp_path / "studies") as app, User(chromium, app) as user:
        user.begin(cohort)
        app.stop()
        user.page.get_by_label("Label of age").fill("Age")
        user.page.keyboard.press("Tab")
        user.page.wait_for_selector("#trouble:visible")
        assert "The app has stopped." in user.text("#trouble")
        assert user.page.get_by_label("Label of age").input_value() == "Age"


def test_a_double_click_acts_once(user):
    user.visit("/")
    user.page.evaluate("sent = 0; onsubmit = () => { sent++; return false }; 0")
    user.page.get_by_role("button", name="Try the demo").dblclick()
    assert user.page.evaluate("sent") == 1


def test_a_tab_catches_up_with_another_and_can_be_left_when_its_draft_is_gone(user, cohort):
    study = user.app.upload(cohort)
    user.app.answer(study, outcome="died")
    user.visit(f"{study}/predictors")
    user.app.answer(study, predictor=["marker"])
    user.page.evaluate("dispatchEvent(new Event('focus'))")
    user.page.wait_for_selector("#predictor [value=marker]:checked")
    user.settled()
    user.app.request("POST", f"{study}/delete")
    user.page.check("#predictor [value=age]")
    assert "It may have been deleted" in user.text("#trouble:visible")
    user.go("Studies")
    assert "From a cohort" in user.text()


def test_a_change_that_found_no_room_is_saved_on_the_way_to_the_next_page(user, cohort):
    user.begin(cohort)
    user.page.route("**/answers?*", lambda route: route.fulfill(status=507, body="Full"), times=1)
    user.page.get_by_label("Label of age").fill("Age at entry")
    user.page.keyboard.press("Tab")
    assert user.text("#trouble:visible") == "Full"
    user.go("Predictors")
    assert "Age at entry" in user.text("#predictor")
