"""Answers become the options that a user of the command would have given."""

import re
from pathlib import Path

import pytest

import posterisk
from posterisk.api.dry_run import check_study
from posterisk.app.drafts.answers import changed, repaired, with_repair
from posterisk.app.drafts.fields import FIELDS
from posterisk.app.drafts.planning import in_use
from posterisk.app.drafts.review import Cache, Review
from posterisk.app.wording import label_of_option, with_offers, without_source
from posterisk.app.workspace import Draft, Workspace
from posterisk.core.options.table import OPTIONS
from posterisk.core.phrases import phrase
from posterisk.study.planning.plan import Plan
from tests.simulated import simulated_cohort


@pytest.fixture
def reviewed(tmp_path):
    table = simulated_cohort().assign(stage=[0, 0, 0, 1, 2, 9] * 50, days=range(1, 301))
    entry = Workspace(tmp_path).begin("test", Draft(file="a.csv"))
    table.to_csv(entry.data("a.csv"), index=False)

    def review(**given):
        answers = {}
        for name, values in ({"predictor": ["age"]} | given).items():
            answers = changed(answers, name, [values] if isinstance(values, str) else values)
        return Review(entry, Draft(file="a.csv", answers=answers), Cache(), wait=True)

    return review


def meanings(*each):
    return [text for pair in zip("0129", each, strict=True) for text in pair]


def test_values_are_joined_or_left_out_as_the_user_says(reviewed):
    review = reviewed(outcome="stage", meanings=meanings("none", "event", "event", "unknown"))
    assert (review.checks.cohort.rows, review.checks.cohort.events) == (250, 100)
    timed = {"followed": "varies", "time": "days", "horizon": "120"}
    review = reviewed(
        outcome="stage", **timed, meanings=meanings("none", "event", "competing", "none")
    )
    ended = review.checks.cohort.follow_up
    assert (review.checks.cohort.events, ended.competing) == (20, 20)


def test_a_competing_event_is_never_taken_for_no_event(reviewed):
    review = reviewed(outcome="stage", meanings=meanings("none", "event", "competing", "none"))
    assert (review.options, review.obstacle.field) == (None, "event")


def test_values_without_the_event_are_asked_again_once_there_is_a_time(reviewed):
    said = meanings("none", "event", "none", "unknown")
    review = reviewed(outcome="stage", meanings=said, followed="varies", time="days", horizon="99")
    assert (review.options, review.obstacle.field) == (None, "event")
    by_repair = repaired(reviewed(outcome="stage", meanings=said).draft.answers, "time", "days")
    assert by_repair["meanings"] == {"0": "", "1": "event", "2": "", "9": "unknown"}


def test_a_code_for_missing_leaves_the_other_values_as_they_were_said(reviewed):
    said = meanings("event", "none", "none", "none")
    cohort = reviewed(outcome="stage", meanings=said, **{"missing:stage": "9; 2"}).checks.cohort
    assert (cohort.rows, cohort.events) == (200, 150)


def test_what_was_said_of_one_outcome_or_sheet_is_not_said_of_the_next():
    answers = {"blank_is_no": True, "outcome_label": "death", "event": "0", "skip_rows": [302]}
    answers["outcome"] = "died"
    passed = changed(answers, "outcome", ["stroke"])
    assert passed.keys() & answers.keys() == {"outcome", "skip_rows"}
    assert changed(changed(passed, "outcome", [""]), "outcome", ["died"]) == answers
    assert "skip_rows" not in changed(answers, "sheet", ["Main"])


def test_the_events_words_may_be_typed_before_its_column_is_chosen(reviewed):
    assert reviewed(outcome_label="death", outcome="died").options["outcome_label"] == "death"


@pytest.mark.parametrize("change", [{"models": ["spline"]}, {"forget": ["recalibrate_unweighted"]}])
def test_the_model_to_save_goes_with_what_would_have_made_it(change):
    answers = {"recalibrate_unweighted": True, "save": "logistic/none/platt"}
    assert "save" in changed(answers, "models", ["spline", "logistic"])
    assert "save" not in changed(answers, *change.popitem())


def test_a_weighted_survey_is_told_of_its_unticked_clusters(tmp_path):
    table = simulated_cohort().assign(wt=[900, 4000, 2500] * 100, psu=[*range(30)] * 10)
    table.to_csv(tmp_path / "a.csv", index=False)
    options = {"outcome": "died", "predictor": ["age"], "weight": "wt"}
    for given, expected in (({}, 1), ({"survey_clusters": "psu"}, 0)):
        steps = check_study(tmp_path / "a.csv", options | given).steps
        assert [f.code for s in steps for f in s.findings].count("survey-design") == expected


@pytest.mark.parametrize(
    ("answers", "field"),
    [
        ({"followed": "varies"}, "time"),
        ({"followed": "varies", "time": "days"}, "horizon"),
        ({"followed": "varies", "time": "days", "horizon": "1,826"}, "horizon"),
        ({"followed": "varies", "time": "clinic", "horizon": "5"}, "time"),
        ({"sampled": "case-control"}, "prevalence"),
        ({"sampled": "weighted", "weight": "noise"}, "weight"),
        ({"meanings": ["no", "event", "yes", "event"]}, "event"),
        ({"trade_off": "1"}, "trade_off"),
        ({"trade_off": "1.00001"}, "trade_off"),
        ({"where": "age"}, "where"),
        ({"where": "age => 60"}, "where"),
        ({"predictor": ["died"]}, "predictor"),
        ({"models": []}, "models"),
        ({"design": "sites"}, "site"),
        ({"centres": "several"}, "site"),
        ({"randomised": "yes"}, "treatment"),
        ({"threshold": "0.2"}, "threshold"),
        ({"split_at": "2020-01-01"}, "split_at"),
    ],
)
def test_a_half_answered_question_stops_the_run_at_its_field(reviewed, answers, field):
    review = reviewed(outcome="died", **answers)
    assert (review.options, review.obstacle.field) == (None, field)


@pytest.mark.parametrize(
    ("answers", "horizon", "unit"),
    [
        ({"horizon": "6 months"}, 183, "days"),
        (
            {"horizon": "20 weeks", "derive": ["t", "days * 1"], "time": "t", "unit:t": "d"},
            None,
            None,
        ),
        ({"horizon": "5 years", "time_unit": "Months"}, 60, "months"),
    ],
)
def test_a_horizon_is_put_in_the_unit_of_the_times_or_that_is_asked_for(
    reviewed, answers, horizon, unit
):
    review = reviewed(**{"outcome": "died", "followed": "varies", "time": "days"} | answers)
    if horizon is None:
        assert review.obstacle.field == "time_unit"
    else:
        assert (review.options["horizon"], review.options["time_unit"]) == ([horizon], unit)


@pytest.mark.parametrize(
    "answers",
    [
        {"threshold": "0.2%"},
        {"trade_off": "500"},
        {"threshold": "0.2", "sampled": "case-control", "prevalence": "0.5"},
    ],
)
def test_a_small_threshold_that_was_plainly_meant_is_not_queried(reviewed, answers):
    assert reviewed(outcome="died", **answers).options["threshold"] == 0.002


def test_hospitals_are_held_out_only_while_there_are_said_to_be_several(reviewed):
    answers = {"outcome": "died", "centres": "several", "site": "clinic", "hold_out": "yes"}
    review = reviewed(**answers)
    assert (review.options["site"], review.options["design"]) == ("clinic", "sites")
    one = review.draft.model_copy(update={"answers": review.draft.answers | {"centres": "one"}})
    assert not {"site", "design"} & Review(review.entry, one, Cache(), wait=True).options.keys()


def test_a_site_that_an_earlier_release_saved_is_still_in_use():
    stored = Draft.model_validate_json('{"answers": {"site": "clinic", "design": "sites"}}')
    assert in_use(stored).items() >= {"site": "clinic", "design": "sites"}.items()


def test_a_hidden_answer_is_kept_and_not_used(reviewed):
    review = reviewed(outcome="died", time="days", horizon="x", prevalence="5", followed="same")
    assert review.draft.answers["time"] == "days"
    assert not {"time", "horizon", "prevalence"} & review.options.keys()


@pytest.mark.parametrize("predictor", [[], ["age"]])
def test_a_derived_time_may_read_the_outcome(reviewed, predictor):
    derive = ["t", "if(died = 'yes', days, 400)", "spare", "died = 'no'"]
    timed = {"followed": "varies", "time": "t", "horizon": "365"}
    review = reviewed(derive=derive, outcome="died", **timed, predictor=predictor)
    assert review.checks.cohort.events == (simulated_cohort().died == "yes").sum()


def test_a_column_with_a_role_is_no_predictor(reviewed):
    review = reviewed(outcome="died", site="clinic", predictor=["clinic", "died", "age", "patient"])
    assert review.options["predictor"] == ["age"]


@pytest.mark.parametrize(
    ("key", "typed", "answer"),
    [
        ("threshold", " 7,5% ", 0.075),
        ("threshold", "100", "100"),
        ("threshold", "<5", "<5"),
        ("horizon", "365, 730 and 1 095", [365, 730, 1095]),
        ("horizon", "1,826", [1826]),
        ("horizon", "Five years and 1,826 days", [{"years": 5}, {"days": 1826}]),
        ("horizon", "5 kg", "5 kg"),
        ("folds", "2.5", "2.5"),
        ("seed", "0", 0),
    ],
)
def test_numbers_are_read_as_typed_or_kept_to_be_corrected(key, typed, answer):
    assert changed({}, key, [typed]) == {key: answer}
    assert bool(FIELDS[key].mistake(answer)) == isinstance(answer, str)


def test_repairs_add_to_the_answers():
    answers = {"missing": {"a": ["9"]}, "numeric": ["a", "b"], "where": ["a > 1"], "drop": ["c"]}
    for key, value in (
        ("missing", {"a": ["-1"]}), ("categorical", ["b"]), ("where", {"t": [">0"]}), ("time", "t"),
        ("drop", ["d"]),
    ):  # fmt: skip
        answers = repaired(answers, key, value)
    assert answers == {
        "missing": {"a": ["9", "-1"]}, "numeric": ["a"], "categorical": ["b"], "drop": ["c", "d"],
        "where": ["a > 1", "t > 0"], "time": "t", "followed": "varies",
    }  # fmt: skip


def test_options_that_are_advised_together_are_one_click_and_alternatives_are_two():
    said = phrase(
        "Use {weight} and {survey_strata}, or {drop}.", weight="w", survey_strata="s", drop=["w"]
    )
    together, other = (each for each in with_offers(said) if not isinstance(each, str))
    assert with_repair({}, together.repair) == {
        "weight": "w",
        "survey_strata": "s",
        "sampled": "weighted",
    }
    assert with_repair({"predictor": ["w", "a"]}, other.repair) == {"predictor": ["a"]}


def test_every_option_that_reading_or_checking_names_has_words_on_the_page():
    source = Path(posterisk.__file__).parent
    text = "".join(
        p.read_text("utf-8") for part in ("tables", "cohort") for p in (source / part).rglob("*.py")
    )
    named = set(re.findall(r"\{(\w+)(?::[Uu]se)?\}", text)) & Plan.model_fields.keys()
    said = {key: with_offers(phrase(f"{{{key}}}"))[0].label for key in named}
    # These arise only from a plan that already has them.
    assert {key for key in said if "plan file" in said[key]} <= {"subgroup_cuts", "columns"}
    assert len(named) > 25


@pytest.mark.parametrize(
    "said", ["lacks columns that the model needs: 'a', 'b' and 'c'.", "has no column 'a', which."]
)
@pytest.mark.parametrize("sheet", ["Main", "Women's"])
def test_only_the_source_is_cut_from_a_message_about_a_workbook(sheet, said):
    assert without_source(f"a.xlsx, sheet {sheet!r} {said}", "a.xlsx").endswith(f"{sheet!r} {said}")
    assert without_source(f"a.xlsx, sheet {sheet!r}: it {said}", "a.xlsx") == f"It {said}"


@pytest.mark.parametrize(
    ("message", "said"),
    [
        (phrase("{design}", design="cv"), "How it is tested: Cross-validation"),
        (phrase("{save}", save="logistic/none/platt"), "Save “Logistic regression, Platt”"),
        (phrase("{settings}", settings={"bayes": {"steps": 4000}}), "Sample for 4,000 steps"),
        (phrase("{recalibrate_unweighted}"), "“Recalibrate the models”, under Other settings"),
        (phrase("If so, {drop:use}.", drop=["a"]), "If so, Leave out “a”."),
        (phrase("If so, {drop:use}."), "If so, use Predictors."),
        (
            phrase("Give {missing} each code {@separately}."),
            "Give Codes for missing each code with semicolons between.",
        ),
    ],
)
def test_a_plans_keys_and_a_commands_ways_are_put_in_the_pages_words(message, said):
    assert "".join(getattr(each, "label", each) for each in with_offers(message)) == said


def test_every_key_of_a_plan_has_a_short_label_in_plain_words():
    labels = {label_of_option(key) for key in OPTIONS}
    assert [each for each in labels if re.search(r"[_=`]|^[a-z]", each) or len(each) > 60] == []
    assert len(labels) == len(OPTIONS)


def test_backticks_in_a_users_name_are_not_reworded():
    said = phrase("{!r} is low; {@validate}.", "run `validate`")
    assert "".join(with_offers(said)) == "'run `validate`' is low; validate it."
