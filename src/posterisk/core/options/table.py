"""The table of options: each one's type, help, flag, question in the app, and stage.

The commands' flags, the app's fields, the cache keys of fits and docs/options.md are built from
these rows. The classes also type the keywords of `run_study`, so that an editor can complete them.
Defaults and validation are in `Plan`.

"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from os import PathLike
from threading import Event
from typing import Annotated, Any, Literal, TypedDict, get_type_hints

from posterisk.core.options.rows import (
    PERCENT,
    TIME,
    Flag,
    Numbers,
    Question,
    Row,
    Stage,
    whole_numbers,
)

Names = str | Sequence[str]
Value = str | float
Values = Value | Sequence[Value]
File = str | PathLike[str]
Table = Mapping[str, Any]

_STUDY = ("study",)
_FITTING = ("study", "check")
_DESCRIBING = (*_FITTING, "evaluate")
_REPORTING = ("study", "validate", "evaluate")
_COHORTS = ("study", "check", "validate", "evaluate")
_FILES = (*_COHORTS, "score")
_FOLDERS = (*_REPORTING, "replicate", "demo")
_WORKERS = ("study", "replicate", "demo")

_COLUMN, _COLUMNS, _SWITCH = Flag("COL"), Flag("COL", list[str]), Flag("", bool)
_VALUES = Flag("VALUE", list[str])
_LINE = Numbers("a row's number, as your spreadsheet shows it", 1, is_whole=True)

_rows, _jobs, _evidence, _no_number = (
    partial(Row, stage=stage) for stage in (Stage.ROWS, Stage.JOBS, Stage.EVIDENCE, Stage.NO_NUMBER)
)
_data, _question = partial(Question, "data"), partial(Question, "question")
_predictors, _run = partial(Question, "predictors"), partial(Question, "run")

_ENCODINGS = {
    "utf-8": "Unicode (UTF-8)", "utf-16": "Unicode (UTF-16)", "cp1252": "Western European",
    "cp1250": "Central European", "cp1257": "Baltic", "cp1254": "Turkish", "cp1251": "Cyrillic",
    "cp1253": "Greek", "cp1255": "Hebrew", "cp1256": "Arabic", "cp874": "Thai",
    "cp932": "Japanese", "cp949": "Korean", "gb18030": "Chinese, simplified",
    "cp950": "Chinese, traditional",
}  # fmt: skip
_SEPARATORS = {",": "Commas", ";": "Semicolons", "\t": "Tabs", "|": "Bars", " ": "Spaces"}
_DESIGNS = {
    "cv": "Cross-validation",
    "holdout": "Hold out 30% of the patients",
    "sites": "Hold out each centre in turn",
}
_BLANKS = {"learned": "Not measured, which may be informative", "unknown": "Simply unknown"}
_CENSORING = {
    "auto": "Let the data decide",
    "marginal": "Is unrelated to the predictors",
    "conditional": "Depends on the predictors",
}
_UPDATES = {
    "intercept": "The intercept",
    "both": "The intercept and the calibration slope",
    "full": "Every effect, as far as these patients show it to be wrong",
}


# fmt: off
class Subject(TypedDict, total=False):
    """The two options that `run_study` takes by position."""

    cohort: Annotated[File, _rows("The cohort's file, relative to the plan.", _FITTING)]
    outcome: Annotated[str, _rows(
        "The column to predict: yes or no, or a status.", _COHORTS, _COLUMN,
        _question("column", "Outcome", "The column that says what happened."),
    )]


class Columns(TypedDict, total=False):
    event: Annotated[Value, _rows(
        "The value that means the event, if not 1, yes or true.", _COHORTS, Flag("VALUE"),
        _question("choice", "The event"),
    )]
    blank_is_no: Annotated[bool, _rows(
        "Read a blank outcome as no event.", _COHORTS, _SWITCH,
        _question("switch", "A blank outcome means no event"),
    )]
    id: Annotated[str, _rows(
        "The patient's id; a patient's rows stay together.", _COHORTS, _COLUMN,
        _question("column", "Patient id", "Needed if a patient can have several rows."),
    )]
    site: Annotated[str, _rows(
        "The centre; results are also given for each.", _COHORTS, _COLUMN,
        _question("column", "Hospital or centre", "Results are also given for each."),
    )]
    subgroup: Annotated[Names, _rows(
        "Also give results for each level of this column.", _COHORTS, _COLUMNS,
        _question("several", "Subgroups", "Results are also given for each."), adds=True,
    )]
    subgroup_cuts: Annotated[Table, _rows("Where to cut a number into subgroups.", _COHORTS)]
    missing: Annotated[Table, _rows(
        "A code that means missing, such as chol=0.", _COHORTS, Flag("COL=VALUE", list[str]),
        _data("several", "Codes for missing"),
    )]
    derive: Annotated[Names | Table, _rows(
        'A new column for any role, such as "bmi = weight / height^2".', _COHORTS,
        Flag("NAME=EXPRESSION", list[str]),
    )]
    dictionary: Annotated[File, _rows(
        "A table of labels, units, levels and ranges.", _FILES, Flag("FILE"),
    )]
    categorical: Annotated[Names, _rows(
        "A column of numbers that are codes.", _FITTING, _COLUMNS,
        _data("several", "Read as: categories"), adds=True,
    )]
    numeric: Annotated[Names, _rows(
        "A column to read as numbers despite its text.", _FITTING, _COLUMNS,
        _data("several", "Read as: numbers"), adds=True,
    )]
    exact: Annotated[Names, _rows("A category that is matched as it is written.", _FITTING)]
    merge: Annotated[Table, _rows("Codes to join into categories.", _FITTING)]
    below_limit: Annotated[Literal["limit", "half"], _rows(
        "Read a result such as <0.1 as the limit, or as half of it.", _FITTING,
    )]
    left_out: Annotated[Table, _rows("Written by a study: what it left out, and why.", _FITTING)]
    confirm: Annotated[Names, _no_number(
        "You have looked at what this finding names, and it is right.",
        (*_FOLDERS, "check", "score"),
        Flag("CODE[=COL]", list[str]),
        _run("several", "Checked, and right as it is", "The report says that you confirmed these."),
        adds=True,
    )]


class Predictors(TypedDict, total=False):
    predictor: Annotated[Names, _rows(
        "Use only the named columns as predictors, or in evaluate for Table 1.", _DESCRIBING,
        _COLUMNS,
        _predictors("several", "Predictors"), adds=True,
    )]
    drop: Annotated[Names, _rows(
        "A column that is not a predictor, or in evaluate is not for Table 1.", _DESCRIBING,
        _COLUMNS, adds=True,
    )]
    added: Annotated[Names, _rows(
        "Ask what this predictor adds to the others, or to a full update.", _COHORTS, _COLUMNS,
        _predictors("several", "New markers", "Ask what these add to the rest."), adds=True,
    )]
    compare: Annotated[Names, _rows(
        "An existing score to compare with, on any scale, or an equation file.", _COHORTS, _COLUMNS,
        _predictors("several", "Scores in use", "Compare the model with these."), adds=True,
    )]
    increasing: Annotated[Names, Row(
        "Risk may only rise with this predictor.", _STUDY, _COLUMNS,
        _predictors("several", "Risk only rises with"),
    )]
    decreasing: Annotated[Names, Row(
        "Risk may only fall with this predictor.", _STUDY, _COLUMNS,
        _predictors("several", "Risk only falls with"),
    )]
    screen: Annotated[float, Row("Keep only predictors with a p-value below this.")]
    keep: Annotated[Names, Row("Predictors that screening never drops.")]


class FollowUp(TypedDict, total=False):
    time: Annotated[str, _rows(
        "The follow-up time. The outcome is then how it ended.", _COHORTS, _COLUMN,
        _question("column", "Follow-up time", "From the prediction to the event or last contact."),
    )]
    start: Annotated[str, _rows(
        "When a row's follow-up starts, on the clock of the time: a visit's date, day or age.",
        _COHORTS, _COLUMN,
        _question(
            "column", "Start of follow-up, or time of the visit",
            "A date, a day or an age, on the same clock as the follow-up time.",
        ),
    )]
    horizon: Annotated[float | Sequence[float], _rows(
        "Predict the risk by this time. The first is primary.", _COHORTS, Flag("H", list[float]),
        _question("numbers", "Horizon", "Predict the risk by this time, such as 5 years.", TIME),
    )]
    competing: Annotated[Values, _rows(
        "An outcome that rules out the event.", _COHORTS, _VALUES,
        _question("several", "Competing event"),
    )]
    censored: Annotated[Values, _rows(
        "Follow-up that ended without an event.", _COHORTS, _VALUES,
        _question("several", "Censored"),
    )]
    time_unit: Annotated[str, _rows(
        "The unit of times and horizons, such as days.", _COHORTS, Flag("WORD"),
        _question("text", "Unit of time", "Such as days. The report and calculator say it."),
    )]
    censoring: Annotated[Literal["auto", "marginal", "conditional"], Row(
        "auto (the default), marginal, or conditional on the predictors.", _COHORTS, Flag("HOW"),
        _run("choice", "Leaving follow-up early", choices=_CENSORING),
    )]


class Sampling(TypedDict, total=False):
    weight: Annotated[str, _rows(
        "The inverse of each patient's sampling probability.", _COHORTS, _COLUMN,
        _question("column", "Sampling weight", "The inverse of the chance of selection."),
    )]
    prevalence: Annotated[float, _rows(
        "For a case-control sample: the population's rate.", _COHORTS, Flag("P", float),
        _question("number", "Event rate in the population", "In percent.", PERCENT),
    )]
    survey_strata: Annotated[str, _rows(
        "The strata that a survey sampled within.", _COHORTS, _COLUMN,
        _question(
            "column", "Survey strata",
            "Groups that were each sampled separately, such as regions. Optional.",
        ),
    )]
    survey_clusters: Annotated[str, _rows(
        "A survey's primary sampling units.", _COHORTS, _COLUMN,
        _question(
            "column", "Survey clusters",
            "Groups that were picked whole, such as practices or villages. Optional.",
        ),
    )]


class Treatment(TypedDict, total=False):
    treatment: Annotated[str, _rows(
        "The column of a treatment. It is a predictor, unless it was randomised.", _FITTING,
        _COLUMN, _question("column", "Treatment", "The column that says who was given what."),
    )]
    randomised: Annotated[bool, _rows(
        "The treatment was randomised; give each patient's benefit, or in validate test it.",
        (*_FITTING, "validate"), _SWITCH,
        _question(
            "switch", "Were patients randomised to a treatment?",
            "Only then can the model say who would benefit.",
        ),
    )]
    control: Annotated[Value, _rows(
        "The arm that the others are compared with.", _FITTING, Flag("VALUE"),
        _question("choice", "Control arm", "The arm that the others are compared with."),
    )]


class Cohorts(TypedDict, total=False):
    where: Annotated[Names | Table, _rows(
        'Keep these rows; also "age>=40" or arm!=B.', _COHORTS, Flag("COL=VALUE", list[str]),
        _question("texts", "Keep only rows with", "Such as age >= 40; sex = F."),
    )]
    date: Annotated[str, _rows(
        "The date of each prediction; validate follows it over time.", (*_FITTING, "validate"),
        _COLUMN, _question("column", "Date of the prediction", "For results over time."),
    )]
    split_at: Annotated[Value, _rows(
        "Develop before this date, and validate from it on.", _FITTING, Flag("DATE"),
        _question("text", "Validate from this date", "Such as 2020-01-01."),
    )]
    external: Annotated[File | Sequence[File] | Table, _evidence(
        "Also validate the saved model on this cohort.", _STUDY, Flag("FILE", list[str]),
    )]
    mapping: Annotated[File | Table, _evidence(
        "Where the model's columns are in this file; in a study, in its one external file.",
        ("study", "score", "validate"), Flag("FILE"),
    )]
    mappings: Annotated[Table, _evidence("The mapping of each external cohort, by its name.")]
    update: Annotated[Literal["intercept", "both", "full"], Row(
        "Refit the intercept, both it and the slope, or the full model.", ("validate", "evaluate"),
        Flag("WHAT"),
        _run("choice", "The updated model refits", choices=_UPDATES),
    )]


class Models(TypedDict, total=False):
    models: Annotated[Names, _jobs(
        "The models to fit and compare.", _STUDY, Flag("A,B"), _run("several", "Models"),
    )]
    short: Annotated[int, _jobs(
        "Add a model of K predictors, and its points score.", _STUDY, Flag("K", int),
        _predictors(
            "number", "Short model",
            "Its number of predictors. It is made from the Bayesian network.",
            whole_numbers(1, 50),
        ),
    )]
    save: Annotated[str, _jobs("The model to save; bayes by default.", _STUDY, Flag("KEY"))]
    focus: Annotated[str, _evidence("The result that the report leads with.", _STUDY, Flag("KEY"))]
    settings: Annotated[Table, _jobs(
        "A model's setting, such as bayes.steps=4000.", _STUDY,
        Flag("MODEL.NAME=VALUE", list[str], "--setting"),
    )]
    grid: Annotated[Table, _jobs("Settings to choose from on inner folds.")]
    blanks: Annotated[Literal["learned", "unknown"], Row(
        "learned (the default), or unknown to infer nothing from a blank.",
        ("study", "score", "validate"),
        Flag("HOW"), _run("choice", "A blank predictor means", choices=_BLANKS),
    )]
    conditions: Annotated[Names, _jobs(
        "Rebalancing to test, from none, weights, smote, smote+weights.", _STUDY, Flag("A,B"),
    )]
    interpolate_indicators: Annotated[bool, Row("Let SMOTE blend categories.")]
    recalibrate: Annotated[Names, Row("The recalibrations to try after rebalancing.")]
    recalibrate_unweighted: Annotated[bool, Row(
        "Also recalibrate fits that were not rebalanced.", _STUDY, _SWITCH,
    )]


class Decisions(TypedDict, total=False):
    threshold: Annotated[float, _evidence(
        "The risk at which you would act, such as 0.1.", _REPORTING, Flag("RISK", float),
        _question("number", "Threshold", numbers=PERCENT),
    )]
    sensitivity: Annotated[float, Row("Choose the threshold that has this sensitivity.")]
    specificity: Annotated[float, Row("Choose the threshold that has this specificity.")]
    referral: Annotated[Table, Row("The rule for leaving a patient undecided.")]


class Design(TypedDict, total=False):
    design: Annotated[Literal["cv", "holdout", "sites"], _jobs(
        "cv (the default), holdout or sites.", _STUDY, Flag("NAME"),
        _run("choice", "How it is tested", choices=_DESIGNS),
    )]
    folds: Annotated[int, _jobs(
        "Folds of cross-validation; 5 by default.", _STUDY, Flag("K", int),
        _run("number", "Folds", "5 if blank.", whole_numbers(2, 100)),
    )]
    repeats: Annotated[int, _jobs("Repeats of cross-validation.")]
    test_share: Annotated[float, _jobs("The share of patients in a hold-out.")]
    test_rows: Annotated[Sequence[int], _jobs("The rows of a hold-out, counted from 1.")]
    inner_folds: Annotated[int, Row("Folds for tuning, recalibration and thresholds.")]
    refits: Annotated[int, _jobs(
        "Bootstrap refits, for optimism and instability.", _STUDY, Flag("B", int),
        _run("number", "Bootstrap refits", "For instability.", whole_numbers(2, 2000)),
    )]
    stability_seeds: Annotated[Sequence[int], _jobs("Fit again with each of these seeds.")]
    stability_of: Annotated[Names, _jobs("The results to fit with those seeds.")]
    resamples: Annotated[int, _evidence("Bootstrap resamples behind intervals.", _REPORTING)]
    seed: Annotated[int, Row(
        "The random seed; 0 by default.", _FOLDERS, Flag("N", int),
        _run("number", "Random seed", "0 if blank.", whole_numbers(0, 999_999_999)),
    )]


class Reporting(TypedDict, total=False):
    title: Annotated[str, _no_number(
        "The title of the report and the model.", _REPORTING,
        question=_run("text", "Title", "For the report and the manuscript."),
    )]
    outcome_label: Annotated[str, _no_number(
        "The event, in words.", _REPORTING,
        question=_question("text", "The event in words", "Such as “death in hospital”. Optional."),
    )]
    population: Annotated[str, _no_number(
        "For whom the model is meant.", _REPORTING,
        question=_run("text", "For whom", "Such as “adults admitted with chest pain”."),
    )]
    action: Annotated[str, _no_number(
        "What is done at or above the threshold.", _REPORTING,
        question=_question("text", "What you would do", "Such as “refer for a biopsy”."),
    )]
    columns: Annotated[Table, _no_number("Labels, units, level names and ranges.", _REPORTING)]
    authors: Annotated[Table, _no_number("Your answers to TRIPOD+AI items, by number.")]
    hide_small_counts: Annotated[bool, _evidence(
        "Hide counts of patients under five.", (*_FOLDERS, "check"), _SWITCH,
        _run("switch", "Hide counts of patients under five"),
    )]
    simulated: Annotated[bool, Row("Say in every output that the data are simulated.", _REPORTING)]
    timing: Annotated[bool, Row("Report training and scoring times.")]


class Running(TypedDict, total=False):
    overwrite: Annotated[bool, _no_number("Replace another study's results.", _FOLDERS, _SWITCH)]
    jobs: Annotated[int, _no_number(
        "Worker processes; by default one a core, up to 8.", (*_WORKERS, "validate", "evaluate"),
        Flag("N", int),
        _run("number", "Fits at a time", "Fewer need less memory.", whole_numbers(1, 256)),
    )]
    scheduler: Annotated[str, _no_number(
        "Send the jobs and rows to a Dask cluster.", _WORKERS, Flag("ADDRESS"),
    )]


class Reading(TypedDict, total=False):
    sheet: Annotated[Value, _rows(
        "The sheet of a workbook.", _FILES, Flag("NAME"), _data("choice", "Sheet"),
    )]
    encoding: Annotated[str, _rows(
        "The encoding, if it is not UTF-8, UTF-16 or Windows-1252.", _FILES, Flag("NAME"),
        _data("choice", "Text encoding", choices=_ENCODINGS),
    )]
    separator: Annotated[str, _rows(
        "What stands between cells, if it is not found by itself.", _FILES, Flag("CHAR"),
        _data("choice", "Separator", choices=_SEPARATORS),
    )]
    decimal: Annotated[Literal[".", ","], _rows(
        "The decimal mark: a point or a comma.", _FILES, Flag("CHAR"),
        _data(
            "choice", "Decimal mark", "How the file writes one and a half.",
            choices={".": "A point, as in 1.5", ",": "A comma, as in 1,5"},
        ),
    )]
    header_row: Annotated[int, _rows(
        "The line with the column names, from 1.", _FILES, Flag("LINE", int),
        _data("number", "Row with the column names", numbers=_LINE),
    )]
    skip_rows: Annotated[int | Sequence[int], _rows(
        "A line to leave out, such as a total.", _FILES, Flag("LINE", list[int], "--skip-row"),
        _data("numbers", "Rows to leave out", "Such as a total.", _LINE), adds=True,
    )]
    pad_rows: Annotated[bool, _rows(
        "Read cells absent from a short row as missing.", _FILES, _SWITCH,
        _data("switch", "Read the end of a short row as blank"),
    )]
# fmt: on


class StudyKeywords(
    Columns, Predictors, FollowUp, Sampling, Treatment, Cohorts, Models, Decisions, Design,
    Reporting, Running, Reading, total=False,
):  # fmt: skip
    """All the keywords of `run_study`, including those that exist only in Python."""

    out: File
    progress: Callable[[str, int, int], None]
    cancel: Event


def _rows_of(*topics: type) -> dict[str, Row]:
    hints = (get_type_hints(topic, include_extras=True) for topic in topics)
    return {key: hint.__metadata__[0] for each in hints for key, hint in each.items()}


TOPICS = {
    "Columns": _rows_of(Subject, Columns),
    "Predictors": _rows_of(Predictors),
    "Time to event": _rows_of(FollowUp),
    "Sampling": _rows_of(Sampling),
    "Treatment": _rows_of(Treatment),
    "Rows and other cohorts": _rows_of(Cohorts),
    "Models": _rows_of(Models),
    "Decisions": _rows_of(Decisions),
    "Design": _rows_of(Design),
    "Reporting": _rows_of(Reporting),
    "Running": _rows_of(Running),
    "Reading the file": _rows_of(Reading),
}
OPTIONS = {key: row for rows in TOPICS.values() for key, row in rows.items()}


def keys_for(*commands: str) -> set[str]:
    """The keys that any of these commands takes."""
    return {key for key, row in OPTIONS.items() if set(commands) & set(row.commands)}


def keys_at(*stages: Stage) -> set[str]:
    return {key for key, row in OPTIONS.items() if row.stage in stages}
