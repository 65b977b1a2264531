"""An export reads a cell as Python does or gives no risk, and users' text is never code."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

from posterisk import PosteriskError, export, run_study, validate
from posterisk.cohort.expressions import parse
from posterisk.cohort.expressions.functions import FUNCTIONS
from posterisk.cohort.expressions.tree import Call, walk
from posterisk.cohort.loading.patients import code_records
from posterisk.cohort.schema import Column, Predictor, Schema
from posterisk.cohort.words import ColumnWords
from posterisk.scoring.about import About
from posterisk.scoring.cohort_profile import NoProfile
from posterisk.scoring.graph.encoding import (
    MISSING_LEVEL,
    Encoding,
    Indicators,
    MissingFlag,
    Standardised,
)
from posterisk.scoring.graph.layers import Affine, Block
from posterisk.scoring.graph.posterior import FrozenPosterior
from posterisk.scoring.model import RiskModel
from posterisk.scoring.referral import Referral, ReferralPlan
from tests.cohort.generated_expressions import DATES, NUMBERS, generated, table
from tests.scoring.examples import OUTCOME


def model_of(columns, derived=None, predictors=None):
    """With one draw, so that SQL is exact, and its own effect for every level and blank."""
    predictors = predictors or [column.as_predictor() for column in columns]
    schema = Schema(predictors=predictors, outcome=OUTCOME, columns=columns, derived=derived or {})
    steps = []
    for at, predictor in enumerate(predictors):
        if levels := [*range(len(predictor.levels))]:
            shares = [0] * (len(levels) + 1)
            steps += [Indicators(predictor=at, levels=[MISSING_LEVEL, *levels], shares=shares)]
        else:
            steps += [Standardised(predictor=at, fill=0, centre=0, scale=30, limit=5)]
            steps += [MissingFlag(predictor=at, share=0)]
    encoding = Encoding(steps=steps)
    width = len(encoding.sources)
    weights = np.random.default_rng(0).normal(size=(1, width, 1)) / np.sqrt(4 * len(predictors))
    block = Block("linear", tuple(range(width)), (Affine(weights, np.zeros((1, 1))),))
    return RiskModel(
        key="made-up",
        schema=schema,
        posterior=FrozenPosterior(encoding, (block,)),
        threshold=0.5,
        referral=Referral(plan=ReferralPlan()),
        profile=NoProfile(schema.predictors, needs=()),
    )


def pythons(model, patients):
    """The risks, and whether a cell was unreadable or a result impossible."""
    read = code_records(patients.to_dict("records"), model.schema)
    risk = model.posterior.risk_draws(read.values)[0]
    return risk, np.isin(np.arange(len(risk)), list(read.flags))


def category(*levels, **rules):
    return Column(name="x", kind="category", levels=levels, **rules)


# A column, the cells that must get Python's risk, and those that must get none.
CELLS = {
    "number": (
        Column(name="x", kind="number"),
        ["12", " -3.50 ", "+.5", "7.", "1e2", "1.5E-03", "007", "1e99", "", "NA", "Not done", "-"],
        ["high", "12 mg", "<5", "1,5", "1.2.3", "--5", "+", "-.", "e5", "1e", "1e+-2", "1e999",
         "1e2.5", "Inf", "Infinity", "0x10", "1 2", "5-", "1e2e3", "1; DROP TABLE patients"],
    ),
    "number with rules": (
        Column(
            name="x",
            kind="number",
            missing=("99", "lost"),
            missing_ranges=((-9, -7),),
            aliases={"nil": "0"},
            words=ColumnWords(low=0, high=120),
        ),
        ["0", "120", "99", "99.0", "Lost", "-8", "NIL", "98.9"],
        ["120.1", "-1", "-6.9"],
    ),
    "thousands with a point": (
        Column(name="x", kind="number", thousands="."),
        ["12", "12.5"],
        ["1.234", "1.234,5"],
    ),
    "words": (
        category("Dr.", "Élevé", "none", "НЕТ", aliases={"über": "none"}, missing=("refused",)),
        ["dr", "DR.", "Élevé", "ÉLEVÉ", "élevé.", "None", "нет", "Нет", "Über", "Refused", "", "?"],
        ["Eleve", "unknown", "0", "d r"],
    ),
    "merged codes": (
        category("1", "2.5", "late", aliases={"3": "late", "4": "late"}, missing=("9",)),
        ["1", "1.0", "01", "2.50", "3", "4.0", "Late", "9", "9.0"],
        ["2", "-1", "1e0", "25"],
    ),
    "exact": (category("AA", "Aa", "01", exact=True), ["AA", "Aa", "01", ""], ["aa", "1"]),
    "rare labels": (
        category("(other)", "1.5", "Saint Élie", "a b", other="(other)", missing=("-9",)),
        ["a b", "(other)", "saint élie", "rare", "Rare, very", "17", "17.0", "1.50", "-9", "N/A"],
        ["a  b\u200b", "Saint E\u0301lie", "1,5", "[Not Available]", '="a b"', "ａ ｂ"],
    ),
}  # fmt: skip


@pytest.mark.parametrize("case", CELLS)
def test_a_cell_is_read_as_python_reads_it_or_gives_no_risk(language, case):
    column, readable, unreadable = CELLS[case]
    model = model_of([column])
    patients = pd.DataFrame({"x": readable + unreadable, "other": 1})
    found = dict(zip(patients.x, language.risks(model, patients, typed=False), strict=True))
    expected = [*pythons(model, patients)[0][: len(readable)], *[np.nan] * len(unreadable)]
    assert found == pytest.approx(dict(zip(patients.x, expected, strict=True)), nan_ok=True)


def test_columns_of_numbers_and_truth_values_are_read_as_categories(language):
    answers = Column(name="b", kind="category", levels=("FALSE", "TRUE"))
    model = model_of([category("1", "2", "100000"), answers, Column(name="n", kind="number")])
    patients = pd.DataFrame(
        {"x": [1, 1e5, np.nan, 2], "b": [True, False] * 2, "n": [1e-7, 3, 2e21, np.nan]}
    )
    assert language.risks(model, patients) == pytest.approx(pythons(model, patients)[0])


def test_dates_are_read_with_the_year_first(language):
    column = Column(name="seen", kind="number", dates="day")
    age = {"age": parse("days('1880-01-01', seen) / 1000")}
    model = model_of([column], age, [Predictor(name="age", kind="number")])
    days = np.datetime64("1880-01-01") + np.arange(0, 80_000, 397)
    readable = [*days.astype(str), "2000-02-29", "2019-03-25 14:30:00", "2019-03-25T14:30", ""]
    unreadable = ["1900-02-29", "2019-04-31", "2019-13-01", "2019-00-10", "9999-12-31"]
    unreadable += ["25/03/2019", "2019-03-2x", "43528", "2019-03-25 or so"]
    patients = pd.DataFrame({"seen": readable + unreadable, "other": 1})
    expected = [*pythons(model, patients[: len(readable)])[0], *[np.nan] * len(unreadable)]
    np.testing.assert_allclose(language.risks(model, patients), expected, atol=1e-11)


COLUMNS = (
    *(Column(name=name, kind="number") for name in NUMBERS),
    Column(name="sex", kind="category", levels=("F", "M")),
    Column(name="stage", kind="category", levels=("I", "II", "M")),
    *(Column(name=name, kind="number", dates="year") for name in DATES),
)


def derived_model(texts):
    derived = {f"x{at}": parse(text) for at, text in enumerate(texts)}
    kinds = {"text": {"kind": "category", "levels": ("F", "I", "II", "M")}}
    schema = Schema.model_construct(columns=COLUMNS, derived=derived)
    predictors = [
        Predictor(name=name, **kinds.get(schema.definition_of(name).kind, {"kind": "number"}))
        for name in derived
    ]
    return model_of(COLUMNS, derived, predictors)


def test_generated_expressions_agree_with_python(language):
    rng, used, found, expected = np.random.default_rng(1), set(), [], []
    while used != set(FUNCTIONS) or len(found) < 8:
        texts = [generated(rng, kind, 3)[0] for kind in "nnn?t"]
        model = derived_model([text for text in texts if parse(text).columns])
        nodes = (node for each in model.schema.derived.values() for node in walk(each.tree))
        used |= {node.function for node in nodes if isinstance(node, Call)}
        patients = table(rng, 150)
        risk, is_impossible = pythons(model, patients)
        found.append(language.risks(model, patients))
        expected.append(np.where(is_impossible, np.nan, risk))
    found, expected = np.ravel(found), np.ravel(expected)
    # SQL gives no risk from a part beyond 1e100, such as exp(days), so that nothing overflows.
    is_withheld = np.isnan(found) & ~np.isnan(expected)
    assert is_withheld.mean() <= (0.01 if language.suffix == "sql" else 0)
    np.testing.assert_allclose(found[~is_withheld], expected[~is_withheld], atol=1e-9)
    assert 0.05 < np.isnan(expected).mean() < 0.7


@pytest.mark.parametrize(
    "text", ["a * b * a", "a / b", "a ^ b", "exp(a) + log(b)", "if(a > b, 1 / 0, 7 / 2)"]
)
def test_no_value_stops_the_other_patients_scores(language, text):
    sizes = [0, 1e-99, 1e-50, 0.5, 3, 800, 1e50, 1e99]
    values = [*sizes, *(-x for x in sizes)]
    patients = pd.DataFrame([(a, b) for a in values for b in values], columns=["a", "b"])
    model = derived_model([text])
    model = replace(model, schema=model.schema.keeping([0]))
    found, (risk, is_impossible) = language.risks(model, patients), pythons(model, patients)
    assert np.isnan(found[is_impossible]).all()
    is_ordinary = patients.abs().isin([0, 0.5, 3]).all(axis=1) & ~is_impossible
    assert not np.isnan(found[is_ordinary]).any()
    assert logit(found[~np.isnan(found)]) == pytest.approx(logit(risk[~np.isnan(found)]), abs=1e-9)


def test_an_expression_may_be_as_deep_as_the_grammar_allows(language):
    model = derived_model(["sqrt(1 + " * 24 + "abs(a)" + ")" * 24])
    patients = table(np.random.default_rng(0), 10)
    assert language.risks(model, patients) == pytest.approx(pythons(model, patients)[0])


AWKWARD = [
    'it\'s "quoted" `twice`',
    "'); DROP TABLE patients; --",
    '"); stop("ran") #',
    "back\\slash\\",
    "/* open :name %s $$ {0}",
    "größe 年齢 😀",
    "MODEL_DESCRIPTION",
    "select",
]


def awkward_model():
    breaking = "first\nstop('ran'); SELECT 1/0;\rsecond\u2028third\0"
    columns = [Column(name=name, kind="number", label=breaking) for name in AWKWARD]
    columns += [Column(name="two\nlines", kind="category", levels=(*AWKWARD, "a\nb\rc"))]
    model = model_of(columns)
    about = About(title=breaking, population=breaking, sampling=breaking)
    patients = pd.DataFrame({name: np.arange(8.0) * at for at, name in enumerate(AWKWARD)})
    patients["two\nlines"] = AWKWARD
    values = np.column_stack([patients[AWKWARD], np.arange(8)])
    return (
        replace(model, about=about, key=breaking),
        patients,
        model.posterior.risk_draws(values)[0],
    )


def test_names_and_labels_stay_text(language):
    model, patients, expected = awkward_model()
    assert language.risks(model, patients) == pytest.approx(expected)


def test_names_and_labels_stay_text_in_a_locale_without_them(r):
    model, patients, expected = awkward_model()
    r.risks(model, patients)
    assert r.score(patients, locale="C").risk.tolist() == pytest.approx(expected)
    r.run("invisible(predict_risk())", locale="C")


def test_r_finds_the_names_that_read_csv_has_changed(r):
    names = ["Age (years)", "2nd stage", "mean radius"]
    model = model_of([Column(name=name, kind="number") for name in names])
    patients = pd.DataFrame([[50, 2, 14]], columns=names)
    r.risks(model, patients)
    found = r.run('cat(predict_risk(read.csv("patients.csv"))$risk)')
    assert float(found) == pytest.approx(pythons(model, patients)[0][0])


def test_a_table_may_have_columns_with_the_querys_own_names(database):
    model = model_of([Column(name=name, kind="number") for name in ("risk", "word", "event")])
    patients = pd.DataFrame({"risk": [1, 2], "word": 3, "event": 4, "place": 5, "risk_1": 6})
    database.risks(model, patients)
    found = database.score(patients)
    assert list(found) == [*patients, "predicted_risk"]
    assert found.predicted_risk.tolist() == pytest.approx(pythons(model, patients)[0])


def test_a_column_that_the_table_lacks_is_an_error(database):
    with pytest.raises(AssertionError, match="column"):
        database.risks(model_of([Column(name="x", kind="number")]), pd.DataFrame({"y": [1]}))


@pytest.mark.parametrize("names", [("T", "t"), ("x" * 63 + "a", "x" * 63 + "b")])
def test_sql_refuses_names_that_a_database_would_confuse(names, tmp_path):
    model = model_of([Column(name=name, kind="number") for name in names])
    with pytest.raises(PosteriskError, match=r"for one.*rename"):
        export(model, tmp_path / "model.sql")


@pytest.fixture(scope="module")
def studied():
    rng, rows = np.random.default_rng(0), 300
    cohort = pd.DataFrame(
        {
            "id": [f"patient-{row}" for row in range(rows)],
            "age": rng.uniform(30, 90, rows).round(4),
            "weight": rng.normal(80, 12, rows).round(4),
            "height": rng.normal(170, 9, rows).round(4),
            "ward": [
                *rng.choice(["north", "south"], rows - 6),
                *(f"own words {n}" for n in range(6)),
            ],
            "ill": rng.integers(0, 2, rows),
        }
    )
    words = {"outcome_label": "illness", "population": "adults in clinic"}
    options = {"id": "id", "where": "age>=40", "derive": {"bmi": "weight / (height / 100)^2"}}
    return cohort, run_study(
        cohort, "ill", models="logistic", folds=2, jobs=0, **options, **words
    ).model


@pytest.mark.parametrize("suffix", ["R", "sql", "toml"])
def test_the_file_says_what_it_is_for_and_holds_no_patient(studied, suffix, tmp_path):
    cohort, model = studied
    export(model, tmp_path / f"model.{suffix}")
    text = (tmp_path / f"model.{suffix}").read_text(encoding="utf-8")
    said = " ".join(word for word in text.split() if word not in ("#", "--"))
    wanted = ["risk of illness", "adults in clinic", "age ≥ 40", "research software", "conclusion"]
    assert [each for each in wanted if each not in said] == []
    numbers = cohort[["age", "weight", "height"]].stack()
    private = [*cohort.id, "own words", *(str(x) for x in numbers if x != round(x, 3))]
    assert [each for each in private if each in text] == []


def test_r_flags_a_category_that_an_update_left_out(r, studied):
    cohort, model = studied
    cohort = cohort.query("age >= 40 and ward in ('north', 'south')")
    noise = np.random.default_rng(1).normal(0, 100, len(cohort))
    cohort = cohort.assign(ill=(model.score(cohort)["risk"].rank() + noise > 150) * 1)
    updated = validate(model, cohort, where="ward=south", resamples=100, jobs=0).model
    patients = pd.DataFrame({"age": 60, "weight": 80, "height": 170, "ward": ["south", "north"]})
    r.risks(updated, patients)
    flags = r.score(patients)["flags"].fillna("")
    assert list(flags) == ["", "ward: outside the model's eligibility (ward = south)"]


def test_r_flags_patients_whom_the_model_is_not_for(r, studied):
    patients = pd.DataFrame({"age": [60, 35, 60], "weight": 80, "height": [170, 170, 1.7]})
    patients["ward"] = "north"
    r.risks(studied[1], patients)
    flags = r.score(patients)["flags"].fillna("")
    assert list(flags) == [
        "",
        "age: outside the model's eligibility (age ≥ 40)",
        "bmi: far above the development range",
    ]
    with pytest.raises(AssertionError, match="0 have no risk and 2 more are flagged"):
        r.run('predict_risk(read.csv("patients.csv"))')
