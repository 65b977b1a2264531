"""The Word file, read back with python-docx and held to results.json."""

import ast
import io
import json
import re
from collections import Counter, defaultdict
from datetime import date
from pathlib import Path
from zipfile import ZipFile

import docx
import numpy as np
import pytest
from docx.enum.text import WD_COLOR_INDEX
from PIL import Image

import posterisk
from posterisk import evaluate, run_study, validate
from posterisk.core.finding_catalogue import CONCERNS
from posterisk.core.findings import Finding, Status
from posterisk.evidence.disclosure import hide_small_counts
from posterisk.models.bayes.hyperparameters import LINEAR
from posterisk.report.charts.export import Picture
from posterisk.report.contents import sections_of
from posterisk.report.document import Chart, ReportTable
from posterisk.report.manuscript.draft import Draft
from posterisk.report.manuscript.limitations import abstract_caveats
from posterisk.report.manuscript.outline import manuscript_of
from posterisk.report.manuscript.references import sources
from posterisk.report.word.writer import word_file
from tests.report.examples import DOLLARS, LONG, SCRIPT, SCRIPTS, changed
from tests.study.test_questions import TABLE

NUMBER = re.compile(r"(?<![\w.])−?\d+(?:,\d{3})*(?:\.\d+)?%?")
COLUMNS = {
    "AUC": "auc",
    "O:E ratio": "oe_ratio",
    "Calibration slope": "calibration_slope",
    "Brier score": "brier",
    "Log loss": "log_loss",
}


def saved(results):
    Image.new("RGB", (1, 1)).save(png := io.BytesIO(), "png")
    pictures = defaultdict(lambda: Picture(b"", png.getvalue(), 5, 5, None))
    return word_file(manuscript_of(results, sections_of(results)), pictures)


def opened(results):
    return docx.Document(io.BytesIO(saved(results)))


def text_of(element):
    return "".join(element.xpath(".//w:t/text()")).replace("\u00a0", " ")


def under(document, heading):
    texts = [(each.style.name, text_of(each._p)) for each in document.paragraphs]
    rest = texts[[text for _, text in texts].index(heading) + 1 :]
    end = next(at for at, (style, _) in enumerate(rest) if style.startswith("Heading"))
    return " ".join(text for _, text in rest[:end])


def table_after(document, title):
    caption = next(p for p in document.paragraphs if f". {title}" in text_of(p._p))
    return [[text_of(cell) for cell in row.tc_lst] for row in caption._p.getnext().tr_lst]


def prints(text, value):
    """Whether this is the value, rounded to the digits shown."""
    digits = text.replace("−", "-").replace(",", "").rstrip("%")
    half = 0.5000001 * 10 ** -len(digits.partition(".")[2])
    return value is not None and abs(float(digits) - value * (100 if "%" in text else 1)) <= half


def holds(cell, *values):
    found = NUMBER.findall(cell)
    return len(found) == len(values) and all(map(prints, found, values))


def limits(figure):
    return [figure[end] for end in ("estimate", "low", "high") if figure[end] is not None]


def headline(model, metric):
    by_site = model["sites_held_out"] and model["across_sites"].get(metric)
    return by_site["mean"] if by_site else model[metric]


@pytest.fixture(scope="module")
def studies():
    table = TABLE.assign(
        w=1 + TABLE.index % 3, site=TABLE.index % 4, age=TABLE["age"].mask(TABLE.index < 3)
    )
    quick = {"predictor": ["age", "marker", "grade"], "folds": 3, "resamples": 100, "jobs": 1}
    binary = quick | {"models": ["logistic", "single"], "threshold": 0.3}
    timed = quick | {"models": ["cox", "single"], "time": "years", "horizon": 2}
    done = {
        "binary": run_study(table, "died", **binary),
        "sites": run_study(table, "died", site="site", design="sites", **binary),
        "weighted": run_study(table, "died", weight="w", **binary),
        "external": run_study(table[:500], "status", external={"later": table[500:]}, **timed),
    }
    return {name: each.study.results for name, each in done.items()}


@pytest.fixture(params=["binary", "sites", "weighted", "external"])
def study(request, studies):
    results = studies[request.param]
    return opened(results), json.loads(results.model_dump_json())


def test_each_number_of_the_abstract_is_a_result(study):
    document, results = study
    known = [0.95, 2, results["plan"]["folds"], len(results["splits"])]  # the level and the horizon
    for setting in (results, *results["external"].values()):
        known += [each["loss_test"]["adjusted"] for each in setting["comparisons"]] + [0.001]
        cohort = setting["cohort"]
        known += [cohort[name] for name in ("patients", "events", "predictors")]
        known += [cohort["events"] / cohort["rows"]]
        known += limits(cohort["observed_risk"]) if cohort["observed_risk"] else []
        for model in setting["models"].values():
            known += [model["threshold"], model["net_benefit"]["estimate"]]
            for metric in ("auc", "oe_ratio", "calibration_slope", "log_loss", "net_benefit_gain"):
                known += limits(headline(model, metric))
            known += [sum((site["net_benefit_gain"]["low"] or 0) > 0 for site in model["sites"])]
    abstract = under(document, "Abstract")
    printed = NUMBER.findall(abstract)
    assert len(printed) > 15
    assert [text for text in printed if not any(prints(text, each) for each in known)] == []
    auc = re.search(r"AUC of (.*?)\(95% CI (.*?)\)", abstract).groups()
    assert holds(" ".join(auc), *limits(headline(results["models"][results["focus"]], "auc")))


def test_the_abstract_gives_the_benefit_where_the_model_was_not_fitted(studies):
    results = studies["external"]
    (there,) = results.external.values()
    said = re.findall(r"net benefit was (\S+),", under(opened(results), "Abstract"))
    assert len(said) == 1
    assert prints(said[0], there.models[there.focus]["net_benefit"].estimate)


def test_the_paper_says_that_sites_slopes_were_not_tested_and_gives_their_range(studies):
    results = studies["sites"]
    text = text_of(opened(results).element)
    slopes = [site["calibration_slope"].value for site in results.models[results.focus].sites]
    assert holds(re.search(r"slopes ranged (from \S+ to \S+)\.", text)[1], min(slopes), max(slopes))
    assert "slopes were reported but not tested" in text


def test_each_cell_of_the_tables_of_performance_is_its_own_result(study):
    document, results = study
    for title, key in (("Performance in", results["focus"]), ("The other models", "single")):
        (_, *headings), *rows = table_after(document, title)
        models = [each["models"][key] for each in (results, *results["external"].values())]
        for (_, *cells), model in zip((row for row in rows if row[1:]), models, strict=True):
            for heading, cell in zip(headings, cells, strict=True):
                assert holds(cell, *limits(headline(model, COLUMNS[heading]))), (heading, cell)


def test_each_cell_of_table_one_is_its_own_result(study):
    document, results = study
    rows = iter(table_after(document, "Characteristics of the patients")[1:])
    tables = [there["cohort"]["table"] for there in results["external"].values()]
    for own, *others in zip(results["cohort"]["table"], *tables, strict=True):
        columns = [
            own["overall"],
            own["events"],
            own["non_events"],
            *(x["overall"] for x in others),
        ]
        name, *cells = next(rows)
        assert name == own["name"]
        for cell, column in zip(cells, columns, strict=True):
            spread = column["spread"]
            assert holds(cell, *(spread[each] for each in ("median", "q1", "q3") if spread))
        for level in [*own["overall"]["levels"], *["Missing"] * (own["name"] == "age")]:
            name, *cells = next(rows)
            assert name == level
            for cell, column in zip(cells, columns, strict=True):
                count = column["levels"].get(level, column["missing"])
                assert holds(cell, count["rows"], count["share"])
    assert next(rows, None) is None


def test_a_small_count_is_hidden_when_asked(studies):
    results = studies["binary"]
    hidden = hide_small_counts(changed(results, small_counts_hidden=True))
    for each, shown in ((results, True), (hidden, False)):
        document = opened(each)
        rows = {name: cells for name, *cells in table_after(document, "Characteristics")}
        assert rows["Missing"][0].startswith("3 (") == shown
        assert ("3 patients lacked" in text_of(document.element)) == shown
        assert any(re.match(r"[1-4] \(\S+%", c) for row in rows.values() for c in row) == shown


def test_users_text_stays_text(results):
    title = '</w:t><w:fldSimple w:instr="DATE"/> & \x07'
    document = opened(changed(results, title=title))
    assert document.paragraphs[0].text == title.replace("\x07", " ")
    names = {row[0] for row in table_after(document, "Characteristics")}
    assert {SCRIPT, DOLLARS, SCRIPTS, LONG} <= names
    fields = {code.split()[0] for code in document.element.xpath("//w:fldSimple/@w:instr")}
    assert fields == {"SEQ", "REF"}


def test_every_kind_of_run_gives_a_whole_document(kinds):
    for kind, results in kinds.items():
        document = opened(results)
        text, body = text_of(document.element), document.element
        prose = " ".join(text_of(each._p) for each in document.paragraphs)
        assert not re.search(r"\bNone\b|\bnan\b|\{(model|columns)\}|`|Bayesian network", prose), (
            kind
        )
        assert ("The data are simulated" in text) == results.simulated, kind
        targets = {
            code.split()[1] for code in body.xpath("//w:fldSimple/@w:instr") if "REF" in code
        }
        assert targets <= set(body.xpath("//w:bookmarkStart/@w:name")), kind
        assert len(table_after(document, "TRIPOD+AI checklist")) > 52, kind


def test_references_are_numbered_as_cited_and_only_for_what_was_run(studies):
    for name, cited, absent in (("binary", "DeLong", "Kaplan"), ("external", "Kaplan", "DeLong")):
        paragraphs = opened(studies[name]).paragraphs
        body = (run for p in paragraphs if p.style.name == "Body Text" for run in p.runs)
        marks = list(dict.fromkeys(int(run.text) for run in body if run.font.superscript))
        authors = [p.text.split()[0] for p in paragraphs if p.style.name == "List Number"]
        assert marks == list(range(1, len(authors) + 1))
        assert cited in authors
        assert absent not in authors


def test_a_prompt_is_highlighted_until_the_authors_answer_it(studies):
    results = studies["binary"]
    answered = changed(
        results, plan=changed(results.development.plan, authors={"17": "It was approved."})
    )
    for each, is_open in ((results, True), (answered, False)):
        document = opened(each)
        runs = (run for paragraph in document.paragraphs for run in paragraph.runs)
        prompts = [run.text for run in runs if run.font.highlight_color == WD_COLOR_INDEX.YELLOW]
        assert (under(document, "Ethical approval") in prompts) == is_open
        row = next(row for row in table_after(document, "TRIPOD+AI checklist") if row[0] == "17")
        assert row[2:] == ["Ethical approval", "To complete" if is_open else "Reported"]


@pytest.mark.parametrize(
    ("code", "said", "in_abstract"),
    [
        ("few-events", "too few events", True),
        ("leak", "age may reveal the outcome", True),
        ("net-benefit", "not shown to be better", False),
        ("a-new-check", "Something is odd.", False),
    ],
)
def test_a_concern_is_among_the_limitations(studies, code, said, in_abstract):
    found = Finding(code=code, status=Status.CONCERN, message="Something is odd.", columns=("age",))
    document = opened(changed(studies["binary"], findings=[found]))
    assert said in under(document, "Limitations")
    assert (said in under(document, "Abstract")) == in_abstract
    assert said not in text_of(opened(changed(studies["binary"], findings=[])).element)


def test_the_file_is_a_current_british_document_of_today(studies):
    before = date.today()
    archive = ZipFile(io.BytesIO(saved(studies["binary"])))
    about = opened(studies["binary"]).core_properties
    assert before <= about.created.date() <= date.today()
    assert b"python-docx" not in archive.read("docProps/core.xml")
    assert re.search(rb'"compatibilityMode"[^>]*w:val="15"', archive.read("word/settings.xml"))
    assert re.findall(rb'<w:lang w:val="(.*?)"', archive.read("word/styles.xml")) == [b"en-GB"]


def test_a_paper_and_its_supplement_keep_to_a_journals_limits(kinds):
    for kind, results in kinds.items():
        paper, supplement = manuscript_of(results, sections_of(results))
        blocks = [*paper, *supplement]
        tables = [each for each in blocks if isinstance(each, ReportTable)]
        columns = {column for table in tables for column in table.columns}
        if kind == "replicate":
            assert "side-by-side" in {table.name for table in tables}
            continue
        assert len(tables) <= 14, kind
        assert sum(isinstance(each, Chart) for each in blocks) <= 10, kind
        assert not columns & {"F1", "MCC", "ECE", "MCE", "McNemar, all", "Zone"}, kind


def test_the_prose_reads_as_an_authors(kinds, studies):
    for kind, results in (kinds | studies).items():
        document = opened(results)
        for paragraph in (p for p in document.paragraphs if p.style.name == "Body Text"):
            sentences = re.split(r"(?<=\.)\d* (?=[A-Z])", text_of(paragraph._p))
            openings = Counter(tuple(each.split()[:3]) for each in sentences)
            assert max(openings.values()) < 3, (kind, openings.most_common(1))
        if not results.evaluation:
            assert not re.search(r"\w@\w|/weights|/updated|\(single\)", text_of(document.element))
    assert "each cause" not in text_of(opened(studies["external"]).element).lower()


def test_whole_years_are_said_as_years_and_defined_once():
    table = TABLE.assign(days=(TABLE["years"] * 365.25).round().clip(lower=1))
    options = {"predictor": ["age"], "models": "cox", "folds": 2, "resamples": 100, "jobs": 0}
    results = run_study(table, "status", time="days", horizon=730, **options).study.results
    document = opened(results)
    prose = " ".join(text_of(p._p) for p in document.paragraphs if p.style.name == "Body Text")
    assert "by two years (730 days)" in under(document, "Outcome")
    assert prose.count("730") == 1


def test_with_visits_the_events_are_not_said_to_be_patients():
    table = TABLE.assign(patient=TABLE.index // 3)
    options = {"predictor": ["age"], "models": "logistic", "folds": 2, "resamples": 100, "jobs": 0}
    results = run_study(table, "died", id="patient", **options).study.results
    said = under(opened(results), "Abstract")
    assert re.search(rf"300 patients; {results.cohort.events} \(\S+\) of the records", said)


def test_table_one_prints_a_year_as_a_year_and_counts_a_grade():
    table = TABLE.assign(born=1900 + TABLE.index % 90, stage=1 + TABLE.index % 4)
    table = table.assign(risk=0.2 + TABLE.index / 2000, other=0.1 + TABLE.index / 3000)
    described = table[["died", "born", "stage", "risk", "other"]]
    results = evaluate(described, "died", "risk", resamples=100).study.results
    rows = {name: cells for name, *cells in table_after(opened(results), "Characteristics")[1:]}
    assert list(rows) == ["born", "stage", "1", "2", "3", "4"]
    assert re.fullmatch(r"19\d\d \(19\d\d to 19\d\d\)", rows["born"][0])
    assert rows["3"][0] == f"{len(table) // 4} (25.0%)"
    only = evaluate(described, "died", "risk", drop="born", resamples=100).to_dict()
    assert [each["name"] for each in only["cohort"]["table"]] == ["stage"]


@pytest.mark.parametrize("kind", ["study", "timed"])
def test_the_supplement_gives_the_networks_priors(kinds, kind):
    plan = kinds[kind].development.plan
    results = changed(kinds[kind], plan=changed(plan, models=(*plan.models, "bayes")))
    priors = dict(table_after(opened(results), "Priors"))
    assert priors["Own effect, oᵢ"] == "ε kᵢ S(−1.4 + 0.9 g₁ + 0.9 rᵢ − 0.3 W; 2)"
    # The printed formula, worked by hand at g = 1, r = 2 and W = 0.
    assert LINEAR(np.float64(1), 2) == pytest.approx(2 * np.log1p(np.exp(-1.4 + 0.9 + 1.8) / 2))
    assert ("Frailty, θ" in priors) == (kind == "timed")


def test_every_citation_follows_words_that_the_methods_can_say():
    files = Path(posterisk.__file__).parent.rglob("*.py")
    nodes = (node for file in files for node in ast.walk(ast.parse(file.read_text("utf-8"))))
    said = " ".join(str(node.value) for node in nodes if isinstance(node, ast.Constant))
    made_up = {"Kaplan-Meier method", "Aalen-Johansen method"}  # from two parts
    anchors = {words for source in sources().values() for words in source.after.values()}
    assert {words for words in anchors - made_up if words not in said} == set()


@pytest.mark.parametrize("code", [code for code in CONCERNS if "*" not in code])
def test_a_study_whose_figures_may_mislead_says_so_in_its_abstract(results, code):
    concern = Finding(code=code, status=Status.CONCERN, message="A doubt.", columns=("age",))
    before, after = (changed(results, findings=found, external={}) for found in ([], [concern]))
    caveats = [list(abstract_caveats(Draft(each))) for each in (before, after)]
    if after.conclusion.grade == "suspect":
        assert len(caveats[1]) == len(caveats[0]) + 1
    else:
        assert (caveats[1] == caveats[0]) != CONCERNS[code].always_in_abstract


def test_a_mapping_and_an_unrecorded_predictor_are_in_the_paper():
    options = {"models": "logistic", "folds": 2, "resamples": 100, "jobs": 0}
    model = run_study(TABLE[:500], "died", predictor=["age", "marker"], **options).model
    theirs = TABLE[500:].assign(months=TABLE["age"] * 12).drop(columns=["age", "marker"])
    mapping = {"age": {"from": "months / 12"}, "marker": {"from": "unknown"}}
    document = opened(validate(model, theirs, mapping=mapping, resamples=100).study.results)
    rows = {name: source for name, source, _ in table_after(document, "How the cohort's")[1:]}
    assert rows == {"age": "months / 12", "marker": "Never recorded"}
    assert "marker had never been recorded" in under(document, "Data preparation")
    assert "No value of marker was recorded" in under(document, "Abstract")


def test_evaluate_says_which_cells_its_table_one_could_not_read():
    table = TABLE[["died", "age"]].astype({"age": object}).assign(risk=0.2 + TABLE.index / 2000)
    table.loc[:9, "age"] = "sixty"
    findings = evaluate(table, "died", "risk", resamples=100).study.results.findings
    (found,) = (each for each in findings if each.code == "not-described")
    assert (found.status, found.columns) == (Status.NOT_ASSESSED, ("age",))


def test_evaluate_describes_no_column_that_may_identify_someone():
    rng, rows = np.random.default_rng(0), len(TABLE)
    private = {
        "id": np.arange(rows),
        "hospno": rng.integers(500_000, 600_000, rows),
        "consultant": rng.choice(["Dr Abel", "Dr Baker"], rows),
        "v1": rng.choice([f"Smith{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"], rows),
        "v2": [7_700_900_101 + 3 * n for n in range(7)] + [np.nan] * (rows - 7),
    }
    table = TABLE[["died", "age"]].assign(
        risk=rng.uniform(0.05, 0.95, rows), platelets=1000 * rng.integers(150, 400, rows), **private
    )
    results = evaluate(table, "died", risk="risk", resamples=100).study.results
    assert [each.name for each in results.cohort.table] == ["age", "platelets"]
    (said,) = (each for each in results.findings if each.code == "not-described")
    assert said.columns == tuple(private)
    chosen = evaluate(table, "died", risk="risk", predictor="consultant", resamples=100)
    assert [each.name for each in chosen.study.results.cohort.table] == ["consultant"]


def test_a_marker_is_not_judged_in_a_cohort_that_never_recorded_it():
    result = run_study(
        TABLE[:400],
        "died",
        predictor=["age", "marker"],
        added="marker",
        external={"oslo": TABLE[400:600], "bergen": TABLE[600:].drop(columns="marker")},
        mappings={"bergen": {"marker": "unknown"}},
        models="logistic",
        folds=2,
        resamples=100,
        jobs=0,
    )
    results = result.study.results
    assert results.external["oslo"].contrasts
    assert not results.external["bergen"].contrasts
    assert [each.columns for each in results.findings if each.code == "not-compared"] == [
        ("marker",)
    ]
    document = opened(results)
    added = re.findall(r"Adding marker [^.]*", under(document, "Interpretation"))
    assert len(added) == 1
    assert [name in added[0] for name in ("cross-validation", "oslo", "bergen")] == [
        True,
        True,
        False,
    ]
    # The concern is that cohort's alone, and not also development's.
    for heading in ("Abstract", "Limitations"):
        assert under(document, heading).count("value of marker was recorded") == 1
    assert "in the development cohort. In other cohorts, unknown" in under(document, "Missing data")


def test_a_saved_model_that_is_not_the_main_one_is_told_apart():
    options = {"models": "logistic,spline", "focus": "spline", "save": "logistic", "folds": 2}
    options |= {"predictor": ["age", "marker"], "external": {"oslo": TABLE[500:]}}
    results = run_study(TABLE[:500], "died", resamples=100, jobs=0, **options).study.results
    document = opened(results)
    assert "The spline regression model has not been validated" in under(document, "Limitations")
    performance = under(document, "Model performance")
    assert "spline regression model, and then of the logistic regression model" in performance
    assert performance.lower().count("the logistic regression model had an auc") == 1
