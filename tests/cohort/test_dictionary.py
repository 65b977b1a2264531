import pandas as pd
import pyreadstat
import pytest

from posterisk import PosteriskError
from posterisk.cohort.dictionary.matching import attach_words
from posterisk.cohort.dictionary.reading import read_dictionary
from posterisk.cohort.dictionary.writing import dictionary_file
from posterisk.cohort.loading.cohorts import load_cohort
from posterisk.cohort.loading.patients import code_records, read_patients
from posterisk.cohort.words import ColumnWords
from posterisk.core.options.validation import validated
from posterisk.study.planning.plan import Plan

TABLE = pd.DataFrame(
    {
        "age": [41.5 + row for row in range(24)],
        "sex": [0, 1, 1] * 8,
        "stage": [1, 2, 3, 3] * 6,
        "band": ["<65", ">=65", "=1+1"] * 8,
        "died": [0, 1] * 12,
    }
)
HEADER = "name,label,unit,levels,low,high\n"


@pytest.fixture
def read(tmp_path):
    def with_dictionary(text=None, table=TABLE, **options):
        if text is not None:
            options["dictionary"] = tmp_path / "words.csv"
            options["dictionary"].write_text(text, encoding="utf-8")
        plan = validated(Plan, {"outcome": "died", "categorical": ["stage"], **options})
        cohort, findings = attach_words(load_cohort(table, plan), plan)
        return cohort, {finding.code: finding for finding in findings}

    return with_dictionary


@pytest.mark.parametrize(
    "levels",
    [
        "0 = Female | 1 = Male, adult",
        "0=Female; 1=Male, adult",
        "0=Female, 1=Male, adult",
        "0, Female | 1, Male, adult",
        "0: Female\n1: Male, adult",
        "1.0 = Male, adult | 00 = Female",
    ],
)
def test_levels_are_read_however_they_are_listed(read, levels):
    cohort, findings = read(f'{HEADER}SEX,Sex,,"{levels}",,\n')
    assert cohort.words["sex"] == ColumnWords(
        label="Sex", levels={"0": "Female", "1": "Male, adult"}
    )
    assert not findings


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "tsv"])
def test_a_dictionary_may_be_any_table(tmp_path, suffix):
    table = pd.DataFrame(
        {"Variable": ["age", "total"], "Label": ["Age", None], "Max": [110.5, None]}
    )
    path = tmp_path / f"words.{suffix}"
    writers = {"xlsx": table.to_excel, "parquet": table.to_parquet}
    writers.get(suffix, lambda path, index: table.to_csv(path, index=index, sep="\t"))(
        path, index=False
    )
    assert read_dictionary(path).rows == {
        "age": ColumnWords(label="Age", high=110.5),
        "total": ColumnWords(),
    }


def test_redcaps_own_dictionary_is_read(read):
    text = (
        'Variable / Field Name,Form Name,Field Type,Field Label,"Choices, Calculations, OR Slider '
        'Labels",Field Note,Text Validation Type OR Show Slider Number,Text Validation Min,'
        "Text Validation Max,Field Annotation\n"
        "seen,a,text,Date seen,,,date_ymd,2020-01-01,today\n"
        "age,a,text,<b>Age</b> &gt; 18:,,years,number,18,110,@FORCE-MINMAX\n"
        'stage,a,radio,Stage,"1, Local | 2, Nodes, any | 3, Size = T4 | 4, Distant",,,,\n'
        'drug,a,checkbox,Drugs,"1, Aspirin | -2, Statin",,,,\n'
        "died,a,yesno,Death,,,,,\n"
    )
    cohort, findings = read(text, TABLE.assign(drug____2=TABLE["sex"]))
    assert cohort.words["age"] == ColumnWords(label="Age > 18", unit="years", low=18, high=110)
    assert cohort.words["stage"].levels == {"1": "Local", "2": "Nodes, any", "3": "Size = T4"}
    assert cohort.words["drug____2"].label == "Drugs: Statin"
    assert cohort.schema.outcome.in_words == "Death"
    assert {code: each.status for code, each in findings.items() if each.status != "pass"} == {}
    assert "'4'" in findings["absent-levels"].message


def test_the_plan_comes_before_the_dictionary_and_that_before_the_file(read, tmp_path):
    labels = {"age": "File's age", "sex": "File's sex", "stage": "File's stage"}
    names = {"stage": {1: "one", 2: "two", 3: "three"}}
    path = tmp_path / "cohort.sav"
    pyreadstat.write_sav(TABLE, path, column_labels=labels, variable_value_labels=names)
    text = f"{HEADER}age,Listed age,years,,18,\nstage,Listed stage,,1 = I | 2 = II,,\n"
    plan = {"age": {"label": "Planned age", "high": 110}, "stage": {"levels": {2: "Second"}}}
    cohort, _ = read(text, path, columns=plan)
    assert cohort.words["age"] == ColumnWords(label="Planned age", unit="years", low=18, high=110)
    assert [p.label for p in cohort.schema.predictors[1:3]] == ["File's sex", "Listed stage"]
    stage = cohort.schema.predictors[2]
    assert [stage.words.name_of(level) for level in stage.levels] == ["I", "three", "Second"]


@pytest.mark.parametrize(
    ("text", "options", "said"),
    [
        (f"{HEADER}age,,,,110,18\n", {}, r"'age' has its low \(110\) above its high \(18\)"),
        (f"{HEADER}age,,,,50,\n", {"columns": {"age": {"high": 9}}}, "above its high"),
        (f"{HEADER}age,,,,adult,\n", {}, "line 2: the low of 'age' is 'adult'"),
        (f'{HEADER}age,,,,,"1,500"\n', {}, "the high of 'age' is '1,500'"),
        (f"{HEADER}sex,,,Female,,\n", {}, "levels of 'sex' have 'Female'"),
        (f"{HEADER}sex,,,0=F 1=M,,\n", {}, "levels of 'sex' have"),
        (f"{HEADER}sex,,,0=F;0=M,,\n", {}, "named twice"),
        (f"{HEADER}age,A,,,,\nage,B,,,,\n", {}, "line 3: 'age' has an earlier row"),
        (f"{HEADER}height,Height,,,,\n", {}, "No row of the dictionary"),
        ("age,sex\n50,1\n", {}, "needs a column 'name'"),
        (None, {"columns": {"agee": {"label": "Age"}}}, "Did you mean 'age'"),
        (None, {"columns": {"age": {"lable": "Age"}}}, "Did you mean 'label'"),
    ],
)
def test_a_mistake_is_named(read, text, options, said):
    with pytest.raises(PosteriskError, match=said):
        read(text, **options)


@pytest.mark.parametrize(
    ("row", "code", "status", "said"),
    [
        ("stagee,Spread,,,,", "dictionary-names", "concern", "'stagee' (for 'stage'?)"),
        ("height,Height,,,,", "dictionary-rows", "pass", "'height'"),
        ("sex,,,1 = Male | 2 = Female,,", "unmatched-levels", "concern", "'sex' ('2')"),
        ("stage,,,1 = 2 | 2 = 3 | 3 = 4,,", "clashing-levels", "concern", "'stage'"),
        ("stage,,,1 = Early | 2 = early,,", "clashing-levels", "concern", "'stage'"),
        ("age,,,,45,60", "outside-range", "concern", "'age' (9 rows; allowed: 45 to 60)"),
        ("stage,,,,1,3", "unused-range", "pass", "'stage'"),
    ],
)
def test_a_doubt_is_a_finding(read, row, code, status, said):
    cohort, findings = read(f"{HEADER}died,Death,,,,\n{row}\n")
    assert list(findings) == [code]
    assert findings[code].status == status
    assert said in findings[code].message
    assert code != "clashing-levels" or "stage" not in cohort.words


@pytest.mark.parametrize("groups", [{"late": [2, 3]}, {"yes": [1, 2], "no": [3]}])
def test_a_merged_code_does_not_name_its_group(read, groups):
    merge = {"stage": groups}
    cohort, _ = read(f"{HEADER}stage,,,1 = I | 2 = II | 3 = III,,\n", merge=merge)
    named = cohort.schema.predictors[2].words.levels
    assert named == ({"1": "I"} if "late" in groups else {})


def test_a_one_beside_a_two_is_not_taken_for_a_yes(read):
    table = TABLE.assign(died=TABLE["died"] + 1)
    cohort, _ = read(f"{HEADER}died,Death,,,,\n", table, event="1")
    assert cohort.schema.outcome.in_words == "Death = 1"


def test_the_written_dictionary_holds_codes_alone_and_reads_back(read):
    assert dictionary_file(read()[0]).decode().splitlines()[1:5] == [
        "died,,,0 = | 1 =,,",
        "age,,,,,",
        "sex,,,0 = | 1 =,,",
        "stage,,,1 = | 2 = | 3 =,,",
    ]
    columns = {
        "age": {"label": "=cmd|' /C calc'!A0", "unit": "µs", "low": -0.5},
        "band": {"label": "-1; +two", "levels": {">=65": "Old; frail", "=1+1": "It's two"}},
    }
    cohort, _ = read(columns=columns)
    written = dictionary_file(cohort).decode()
    assert ",=cmd" not in written
    again, findings = read(written)
    assert again.words == cohort.words
    assert not findings


def test_patients_may_give_a_code_or_its_name_but_nothing_outside_the_range(read):
    text = f"{HEADER}age,,years,,18,110\nsex,,,0 = None | 1 = Male,,\nstage,,,1 = NA | 3 = Late,,\n"
    schema = read(text, missing={"age": [999]})[0].schema
    patients = pd.DataFrame(
        {
            "age": ["18", "110 years", "110.5", "999", "5"],
            "sex": ["male", "1", "None", "0", "0"],
            "stage": ["LATE", "3", "1", "NA", "2"],
            "band": "<65",
        }
    )
    nan = float("nan")
    expected = [[18, 1, 2], [110, 1, 2], [nan, 0, 0], [nan, 0, nan], [nan, 0, 1]]
    said = "age: '{}' is outside the allowed range (18 to 110 years), so it was treated as missing"
    for found in (
        *read_patients(patients, schema),
        code_records(patients.to_dict("records"), schema),
    ):
        assert pd.DataFrame(found.values[:, :3]).equals(pd.DataFrame(expected, dtype=float))
        assert found.flags == {2: (said.format(110.5),), 4: (said.format(5),)}


def test_a_file_of_names_learns_its_codes(read):
    table = TABLE.assign(sex=TABLE["sex"].map({0: "Female", 1: "Male"}))
    cohort, findings = read(f"{HEADER}sex,,,2 = Female | 1 = Male,,\n", table)
    patient = {"age": 50, "stage": 1, "band": "<65"}
    found = code_records([patient | {"sex": sex} for sex in (2, "Female", 1)], cohort.schema)
    assert found.values[:, 1].tolist() == [0, 0, 1]
    assert not findings
