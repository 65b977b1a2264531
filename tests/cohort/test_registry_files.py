"""The ways in which registries write missing values, bounds, times and notes."""

import numpy as np
import pandas as pd
import pytest

from posterisk import PosteriskError, read_cohort
from posterisk.cohort.checks import check_cohort
from posterisk.cohort.columns.names import says_death, says_no_event
from posterisk.cohort.dictionary.matching import attach_words
from posterisk.cohort.loading.outcomes.follow_up import with_ties
from posterisk.cohort.loading.patients import code_records
from posterisk.cohort.words import WordOptions
from tests.cohort.tables import column, finding, load, options_in, text_file, with_outcome

ROWS = 400
RNG = np.random.default_rng(0)
UNIFORM = RNG.random(ROWS)


def doubts(values, name="x", **options):
    found = check_cohort(load(with_outcome(**{name: values}), **options))
    return {each.code: each for each in found if each.status == "concern" and name in each.columns}


def mixed(values, codes, share=0.1):
    rng = np.random.default_rng(1)
    return np.where(share > UNIFORM, rng.choice(codes, ROWS), rng.choice(values, ROWS))


@pytest.mark.parametrize(
    ("values", "codes", "share"),
    [
        (["Yes", "No"], ["999"], 0.1),
        (["Male", "Female"], ["-9", "-1"], 0.1),
        (range(11), [95, 97, 98, 99], 0.3),
        (range(61), [95, 97, 98, 99], 0.3),
        (range(200), [990, 995, 998, 999], 0.4),
        (range(1, 6), [-2, -1], 0.1),
        (range(1, 6), [-5, -4, -3], 0.3),
        (range(4), [-2, -1], 0.06),
        ([1, 2], [-1], 0.1),
        ([0, 1], [-1], 0.05),
        ([0, 1], [-9, -8, -7, -1], 0.2),
        (range(1, 6), [7, 9], 0.1),
    ],
    ids=str,
)
def test_every_code_is_named_and_its_repair_leaves_the_true_values(values, codes, share):
    x = mixed(list(values), codes, share)
    repair = options_in(doubts(x)["missing-codes"].repair)
    assert set(repair["missing"]["x"]) == set(map(str, codes))
    read = column(load(with_outcome(x=x), **repair), "x")
    assert read == [None if each in codes else each for each in x.tolist()]
    assert "missing-codes" not in doubts(x, **repair)


@pytest.mark.parametrize(
    "values",
    [
        [-1, 1], [-1, 0, 1], [-2, -1, 1, 2], range(-5, 5), range(10), [0, 3, 6, 9], range(80, 100),
        [*range(10), *range(95, 101)], [0, 5, 10, 90], ["1", "2", "3a", "3b", "4"], ["0", "trace"],
    ],
    ids=str,
)  # fmt: skip
def test_an_honest_scale_has_no_codes(values):
    assert "missing-codes" not in doubts(np.random.default_rng(0).choice(list(values), ROWS))


def test_a_code_in_a_category_of_numbers_is_named_unless_the_dictionary_means_it(tmp_path):
    x = mixed([1, 2, 3], [99])
    assert "99 in" in doubts(x, categorical="x")["missing-codes"].message
    words = text_file(tmp_path, "name,levels\nx,1 = A | 2 = B | 3 = C | 99 = Other\n")
    assert "missing-codes" not in doubts(x, categorical="x", dictionary=words)


def test_a_classification_is_queried_and_its_far_codes_are_not_called_missing():
    x = mixed([8140, 8070, 8480, 8500, 8041], [9590], 0.05)
    assert doubts(x).keys() == {"integer-codes"}
    assert not doubts(x, categorical="x")
    for honest in ([1000, 1250, 1500, 3000], range(1995, 2021), np.arange(2500, 4500, 227)):
        assert not doubts(np.random.default_rng(0).choice(list(honest), ROWS))


@pytest.mark.parametrize("word", ["[Not Available]", "[Not Evaluated]", "[Unknown]", "(not done)"])
def test_a_non_answer_in_brackets_is_missing_among_numbers_and_words(word):
    cohort = load(with_outcome(count=[0, 1, 2, word] * 9, stage=["I", "II", word] * 12))
    assert column(cohort, "count") == [0, 1, 2, None] * 9
    assert column(cohort, "stage") == ["I", "II", None] * 12
    assert "stray-text" not in [each.code for each in cohort.findings]


def test_other_words_among_counts_are_never_dropped_in_silence():
    remarked = load(with_outcome(x=[0, 1, 2, "[Discrepancy]"] * 9))
    assert column(remarked, "x") == [0, 1, 2, None] * 9
    assert finding(remarked.findings, "stray-text").columns == ("x",)
    assert column(load(with_outcome(x=[1, 2, "not detected"] * 9)), "x")[2] == "not detected"


@pytest.mark.parametrize(
    ("text", "value"),
    [("90 or older", 90), ("90+", 90), ("90 and over", 90), ("Over 89", 89), ("at least 90", 90),
     ("less than 5", 5), ("Under 1", 1), ("0.5 or less", 0.5), ("greater than or equal to 90", 90)],
)  # fmt: skip
def test_a_bound_in_words_is_its_limit_in_a_cohort_and_when_scoring(text, value):
    cohort = load(with_outcome(x=[*range(10, 40), text, text]))
    assert column(cohort, "x")[-1] == value
    assert "2 cells" in finding(cohort.findings, "detection-limits").message
    patient = code_records([{"x": text, "age": 50}], cohort.schema)
    assert (patient.values[0, 0], patient.flags) == (value, {})


def test_a_top_code_may_have_a_unit_only_if_the_column_could_be_in_it():
    assert column(load(with_outcome(x=[*range(50, 90), "Aged 90 years or older"])), "x")[-1] == 90
    assert column(load(with_outcome(x=[*range(24), "2 years or older"])), "x")[-1] is None
    remarked = load(with_outcome(x=[*range(200, 290), ">300 haemolysed"]))
    assert "haemolysed" not in remarked.schema.model_dump_json()


def test_bounds_do_not_turn_grades_or_named_codes_into_other_numbers():
    assert column(load(with_outcome(x=["0", "1+", "2+", "3+"] * 9)), "x")[1] == "1+"
    assert (
        column(load(with_outcome(x=[f"{n} years" for n in range(40)] + ["85+ years"])), "x")[-1]
        == 85
    )
    names = WordOptions(columns={"x": {"levels": {1: "less than 5", 2: "5 to 9", 3: "10 or more"}}})
    schema = attach_words(load(with_outcome(x=[1, 2, 3] * 9)), names)[0].schema
    assert code_records([{"x": "10 or more", "age": 50}], schema).values[0, 0] == 3


@pytest.mark.parametrize("precision", [np.float64, np.float32])
def test_times_from_two_ages_give_the_events_that_whole_years_give(precision):
    rng = np.random.default_rng(0)
    entry, years = rng.uniform(55, 70, ROWS).round(1), rng.integers(0, 8, ROWS)
    noisy = ((entry + years).astype(precision) - entry.astype(precision)).astype(float)
    assert (noisy[years == 3] > 3).any()
    table = with_outcome(years=noisy)
    target = load(table, time="years", horizon=3, where="years>0").target
    assert target.event.sum() == ((table["died"] == 1) & (years > 0) & (years <= 3)).sum()
    assert (target.strata < 0).sum() == ((table["died"] == 0) & (years > 0) & (years < 3)).sum()


def test_times_that_really_differ_are_left_as_they_are():
    time = np.random.default_rng(0).exponential(400, 500)
    np.testing.assert_array_equal(with_ties(time, [365]), time)


BODY = "".join(f"{40 + row},{'FM'[row % 2]},{row / 10},{row % 2}\n" for row in range(30))


@pytest.mark.parametrize(
    ("above", "below"),
    [
        ("", ",,,\nNote:,999 = not recorded,,\nSource:,admissions register,,\n"),
        ("", "Note:,999 = not recorded,,\n"),
        ("", "\n*,Measured on admission\n†,By the ward,in mg/L\n"),
        ("", "\nAbbreviations: CRP, C-reactive protein, F, female\n"),
        ("", "\na,Measured on the ward,,\n"),
        ("", "#exported by the registry, in March\n"),
        (
            "#Age,Sex,CRP,Died\n#In years,At birth,mg/L,By day 30\n#NUMBER,STRING,NUMBER,NUMBER\n",
            "",
        ),
        ("#version 2.4\n#1,1,1,1\n", ""),
    ],
)
def test_footnotes_and_comments_are_no_patients(tmp_path, above, below):
    path = text_file(tmp_path, f"{above}age,sex,crp,died\n{BODY}{below}")
    assert read_cohort(path)["age"].tolist() == list(range(40, 70))
    cohort = load(path)
    assert (len(cohort.target), cohort.excluded.no_outcome) == (30, 0)


@pytest.mark.parametrize("last", ["\nunknown,F,,\n", "\n,F,not done,\n", "\n71,F,see the notes,\n"])
def test_a_last_patient_with_little_recorded_is_no_footnote(tmp_path, last):
    assert len(read_cohort(text_file(tmp_path, f"age,sex,crp,died\n{BODY}{last}"))) == 31


def test_a_header_or_an_id_may_start_with_a_hash(tmp_path):
    rows = "".join(f"#{row},{40 + row},{row % 2}\n" for row in range(30))
    for text in (f"id,age,died\n{rows}", f"#id,age,died\n{rows.replace('#', '')}"):
        assert read_cohort(text_file(tmp_path, text))["age"].tolist() == list(range(40, 70))


@pytest.mark.parametrize(
    "status",
    ["Not dead", "not_dead", "No death", "Did not die", "Not known to have died", "Death-free",
     "No relapse or death", "Neither relapsed nor died", "Alive", "0:LIVING", "Censored"],
)  # fmt: skip
def test_a_denied_death_is_censoring_and_never_the_event_by_default(status):
    assert says_no_event(status)
    table = with_outcome(days=range(1, 41), died=["Dead", status] * 20)
    cohort = load(table, time="days", horizon=20, event="Dead")
    assert cohort.schema.outcome.follow_up.censored == (status,)
    assert "status-codes" not in [each.code for each in cohort.findings]
    with pytest.raises(PosteriskError, match="Say which is the event"):
        load(table.assign(died=[None, status] * 20), time="days", horizon=20, blank_is_no=True)


@pytest.mark.parametrize(
    "status",
    ["Non-cardiac death", "Died without relapse", "No relapse, died", "Dead, not of cancer",
     "Sudden death", "Expired", "Alive or dead of other cause"],
)  # fmt: skip
def test_a_death_beside_a_negation_is_still_a_death(status):
    assert says_death(status)
    assert not says_no_event(status)


def test_a_column_named_for_the_absence_of_the_event_needs_its_event_named():
    table = pd.DataFrame({"days": range(1, 41), "not_dead": [0, 1] * 20, "x": range(40)})
    with pytest.raises(PosteriskError, match="Say which is the event"):
        load(table, "not_dead", time="days", horizon=20)


@pytest.mark.parametrize("note", ['Abbreviations,"M, male; F, female",,', "a,Age at diagnosis,,"])
@pytest.mark.parametrize("age", ["NA", "", "50"])
def test_a_header_with_a_hash_and_a_footnote_in_two_cells_leave_the_patients(tmp_path, age, note):
    rows = [f"P0,M,{age},no", *(f"P{n},F,{40 + n},yes" for n in range(1, 30))]
    table = read_cohort(text_file(tmp_path, "\n".join(["#id,sex,age,died", *rows, ",,,", note])))
    assert (list(table.columns), len(table)) == (["#id", "sex", "age", "died"], 30)


DEATHS = {"outcome": "vital_status", "event": "Dead", "horizon": 730, "id": "id"}
CANCER = {"outcome": "Cause", "event": "Dead (attributable to this cancer dx)", "horizon": 60}


@pytest.mark.parametrize(
    ("file", "options", "message", "risk"),
    [
        (
            "two_time_columns",
            DEATHS | {"time": "days_to_last_followup", "drop": "days_to_death"},
            "all of them had the event",
            0.444,
        ),
        (
            "deaths_without_contact",
            DEATHS | {"time": "days_to_last_contact"},
            "all of them had the event",
            0.441,
        ),
        (
            "deaths_without_contact",
            DEATHS | {"time": "days_to_death"},
            "all of them were censored",
            0.441,
        ),
        *(
            (
                "cause_in_two_columns",
                CANCER | {"time": "Survival months", **named},
                "both the living and other deaths",
                0.540,
            )
            for named in ({}, {"censored": "Alive or dead of other cause"})
        ),
    ],
)
def test_follow_up_in_two_columns_stops_and_its_repair_gives_the_true_risk(
    shared, file, options, message, risk
):
    path = shared / "cases/registry" / f"{file}.csv"
    with pytest.raises(PosteriskError, match=message) as refusal:
        load(path, **options)
    kept = {key: value for key, value in options.items() if key != "censored"}
    cohort = load(path, **kept | options_in(refusal.value.message))
    assert cohort.target.observed(cohort.patient).rate == pytest.approx(risk, abs=0.0005)
    assert not {"days_to_death", "Vital status"} & {each.name for each in cohort.schema.predictors}


def test_a_mixed_status_that_nothing_tells_apart_is_a_concern_with_no_false_repair():
    status = np.where(UNIFORM < 0.3, "Died of cancer", "Alive or dead of other cause")
    table = pd.DataFrame({"x": RNG.normal(size=ROWS), "status": status, "t": RNG.random(ROWS) * 9})
    for role in ("censored", "competing"):
        options = {"outcome": "status", "event": "Died of cancer", role: min(status)}
        found = finding(load(table, **options, time="t", horizon=5).findings, "status-codes")
        assert "both the living and other deaths" in found.message
        assert not options_in(found.repair)
