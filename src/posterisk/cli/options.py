"""Flags that stand for a plan's keys, declared once so that they mean the same everywhere."""

import shlex
from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from typing import TYPE_CHECKING, Annotated, Any

import typer

from posterisk.core.errors import PosteriskError
from posterisk.models.registry import MODELS

if TYPE_CHECKING:
    from posterisk.core.phrases import Option

Command = Callable[..., None]
Flag = tuple[type | Any, str, str, str]  # its type, name, placeholder and help

_FILE: dict[str, Flag] = {
    "sheet": (str, "--sheet", "NAME", "The sheet of a workbook."),
    "encoding": (str, "--encoding", "NAME", "If not UTF-8, UTF-16 or Windows-1252."),
    "separator": (str, "--separator", "CHAR", "Between cells, if it is not found by itself."),
    "decimal": (str, "--decimal", "CHAR", "The decimal mark: a point or a comma."),
    "header_row": (int, "--header-row", "LINE", "The line with the column names, from 1."),
    "skip_rows": (list[int], "--skip-row", "LINE", "A line to leave out, such as a total."),
    "pad_rows": (bool, "--pad-rows", "", "Read cells absent from a short row as missing."),
}
_COLUMNS: dict[str, Flag] = {
    "outcome": (str, "--outcome", "COL", "The column to predict: yes or no, or a status."),
    "event": (str, "--event", "VALUE", "The value that is the event, unless 1, yes or true."),
    "blank_is_no": (bool, "--blank-is-no", "", "Read a blank outcome as no event."),
    "id": (str, "--id", "COL", "The patient's id; a patient's rows stay together."),
    "site": (str, "--site", "COL", "The centre; results are also given for each."),
    "subgroup": (list[str], "--subgroup", "COL", "Also give results for each of its levels."),
    "missing": (list[str], "--missing", "COL=VALUE", "A code that means missing, such as chol=0."),
    "dictionary": (str, "--dictionary", "FILE", "A table of labels, units, levels and ranges."),
    "predictor": (list[str], "--predictor", "COL", "Use only the columns so named as predictors."),
    "added": (list[str], "--added", "COL", "Ask what this predictor adds to the others."),
    "compare": (list[str], "--compare", "COL", "An existing score to compare with, on any scale."),
    "drop": (list[str], "--drop", "COL", "A column that is not a predictor."),
    "categorical": (list[str], "--categorical", "COL", "A column of numbers that are codes."),
    "numeric": (list[str], "--numeric", "COL", "A column to read as numbers despite its text."),
}
_FOLLOW_UP: dict[str, Flag] = {
    "time": (str, "--time", "COL", "The follow-up time. The outcome is then how it ended."),
    "horizon": (list[float], "--horizon", "H", "Predict the risk by this time; the first leads."),
    "competing": (list[str], "--competing", "VALUE", "An outcome that rules out the event."),
    "censored": (list[str], "--censored", "VALUE", "Follow-up that ended without an event."),
    "time_unit": (str, "--time-unit", "WORD", "The unit of times and horizons, such as days."),
}
_SAMPLING: dict[str, Flag] = {
    "weight": (str, "--weight", "COL", "One over each patient's chance of being sampled."),
    "prevalence": (float, "--prevalence", "P", "For a case-control sample: the population's rate."),
    "survey_strata": (str, "--survey-strata", "COL", "The strata that a survey sampled within."),
    "survey_clusters": (str, "--survey-clusters", "COL", "Its primary sampling units."),
}
_ROWS: dict[str, Flag] = {
    "where": (list[str], "--where", "COL=VALUE", "Keep these rows; also 'age>=40' or arm!=B."),
    "date": (str, "--date", "COL", "The date of each prediction; validate follows it over time."),
    "split_at": (str, "--split-at", "DATE", "Develop before this date, and validate from it on."),
    "external": (list[str], "--external", "FILE", "Also validate the saved model on this cohort."),
    "update": (
        str,
        "--update",
        "WHAT",
        "intercept refits the level; both adds the slope.",
    ),
}
_STUDY: dict[str, Flag] = {
    "models": (str, "--models", "A,B", f"From {', '.join(MODELS)}."),
    "short": (int, "--short", "K", "Add a model of K predictors, and its points score."),
    "conditions": (str, "--conditions", "A,B", "From none, weights, smote, smote+weights."),
    "save": (str, "--save", "KEY", "The model to save; bayes by default."),
    "threshold": (float, "--threshold", "RISK", "The risk at which you would act, such as 0.1."),
    "blanks": (str, "--blanks", "HOW", "learned (the default), or unknown: blanks mean nothing."),
    "increasing": (list[str], "--increasing", "COL", "Risk may only rise with this predictor."),
    "decreasing": (list[str], "--decreasing", "COL", "Risk may only fall with this predictor."),
    "design": (str, "--design", "NAME", "cv (the default), holdout or sites."),
    "folds": (int, "--folds", "K", "Folds of cross-validation; 5 by default."),
    "refits": (int, "--refits", "B", "Bootstrap refits, for optimism and instability."),
}
_RUN: dict[str, Flag] = {
    "overwrite": (bool, "--overwrite", "", "Replace another study's results."),
    "hide_small_counts": (bool, "--hide-small-counts", "", "Hide counts of patients under five."),
    "seed": (int, "--seed", "N", "The random seed; 0 by default."),
    "jobs": (int, "--jobs", "N", "Worker processes; by default one a core, up to 8."),
    "scheduler": (str, "--scheduler", "ADDRESS", "Send the jobs and rows to a Dask cluster."),
}
_PANELS = {
    "Columns": _COLUMNS,
    "Time to event": _FOLLOW_UP,
    "Sampling": _SAMPLING,
    "Rows and other cohorts": _ROWS,
    "Study": _STUDY,
    "Running": _RUN,
    "Reading the file": _FILE,
}
# Messages also name the flags that single commands declare.
_OWN = (
    "risk",
    "out",
    "explain",
    "host",
    "port",
    "event_rate",
    "parameters",
    "auc",
    "r2",
    "follow_up",
)
_NAMES = {key: f"--{key.replace('_', '-')}" for key in _OWN}
_NAMES |= {key: flag[1] for flags in _PANELS.values() for key, flag in flags.items()}

READING, STUDY, RUNNING = map(tuple, (_FILE, _STUDY, _RUN))
COLUMNS = (*_COLUMNS, *_FOLLOW_UP, *_SAMPLING, "where", "date", "split_at")
_ROLES = ("outcome", "event", "blank_is_no", "id", "site", "subgroup", "missing", "dictionary")
JUDGING = (
    *_ROLES, *_FOLLOW_UP, *_SAMPLING, "compare", "where", "threshold", "overwrite",
    "hide_small_counts", "seed",
)  # fmt: skip


def with_flags(*keys: str) -> Callable[[Command], Command]:
    """Add flags to a command, whose `options` parameter gets those that the user gave."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**arguments: Any) -> None:
            given = {key: arguments.pop(key) for key in keys}
            options = {k: v for k, v in given.items() if v is not None and v is not False}
            if "missing" in options:
                options["missing"] = _by_column(options["missing"])
            command(**arguments, options=options)

        own = [p for p in signature(command).parameters.values() if p.name != "options"]
        parameters = [*own, *map(_parameter, keys)]
        run.__signature__ = signature(command).replace(parameters=parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def _parameter(key: str) -> Parameter:
    panel = next(name for name, flags in _PANELS.items() if key in flags)
    kind, flag, placeholder, text = _PANELS[panel][key]
    option = typer.Option(flag, metavar=placeholder or " ", help=text, rich_help_panel=panel)
    annotation = Annotated[kind | None, option]  # type: ignore[valid-type]
    return Parameter(key, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _by_column(pairs: list[str]) -> dict[str, list[str]]:
    codes: dict[str, list[str]] = {}
    for pair in pairs:
        column, equals, code = pair.partition("=")
        if not equals:
            raise PosteriskError(f"--missing takes COL=VALUE, such as chol=0, and not {pair!r}.")
        codes.setdefault(column, []).append(code)
    return codes


def as_flag(option: "Option") -> str:
    """An option as it is typed after a command, or as a plan's key if it has no flag."""
    if option.key not in _NAMES:
        return f"{option} in a plan"
    flag, values = _NAMES[option.key], option.value
    if values is None or values is True:
        return flag
    if isinstance(values, dict):
        bounds = ("<", ">") if option.key == "where" else ()
        values = [
            f"{column}{'' if str(code).startswith(bounds) else '='}{code}"
            for column, codes in values.items()
            for code in codes
        ]
    return " ".join(
        f"{flag} {shlex.quote(str(value))}"
        for value in (values if isinstance(values, list | tuple) else [values])
    )


def in_flags(message: str) -> str:
    from posterisk.core.phrases import worded

    return worded(message, as_flag)
