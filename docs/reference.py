"""Writes the reference pages that come from the catalogues. `make reference` runs it."""

import json
from itertools import groupby
from pathlib import Path

from posterisk.core.finding_catalogue import CONCERNS, VISITS
from posterisk.core.options.flags import as_flag
from posterisk.core.options.table import TOPICS
from posterisk.core.phrases import Option
from posterisk.models.registry import MODELS
from posterisk.study.planning.plan import Plan

_MARK = "<!-- `make reference` writes this page from {}. -->\n"
_OPTIONS = """\
# Options

Each option is a key in a [plan](plan.md) and a keyword in [Python](python.md). Many have a flag.
An option means the same in every command that has it. Repeat a flag that is marked `...`.
There are two exceptions: a plan has no `overwrite`, and Python takes the `cohort` by position.
"""
_PAGES = {
    "Columns": "[Cohort files](cohort-files.md) and [Labels and units](dictionary.md)",
    "Predictors": "[Predictors](predictors.md) and [Directions](directions.md)",
    "Time to event": "[Cohort files](cohort-files.md#time-to-event)",
    "Sampling": "[A sampled cohort](sampling.md)",
    "Treatment": "[A randomised trial](treatment.md)",
    "Rows and other cohorts": "[Other patients](other-patients.md), [Mapping](mapping.md) "
    "and [Monitoring](monitoring.md)",
    "Models": "[The plan](plan.md#models), [Short models](short-models.md) and "
    "[Missing values](missing-values.md)",
    "Decisions": "[The plan](plan.md#decisions) and [Scoring](scoring.md#referral)",
    "Design": "[The plan](plan.md#design)",
    "Reporting": "[Labels and units](dictionary.md#in-a-plan) and [Limits](limits.md#privacy)",
    "Running": "[Running studies](running.md)",
    "Reading the file": "[Cohort files](cohort-files.md#formats)",
}
_SETTINGS = """\
## The models' settings

Give one as `--setting MODEL.NAME=VALUE`. [The default model](bayes.md) and
[the other models](models.md) explain them, and what happens to those that have no value here.
"""
_FINDINGS = """\
# Findings

These are the concerns, under the step that settles each, with the most urgent first.
[Checks](checks.md) and [Statistics](statistics.md#when-a-finding-is-a-concern) say when they are
raised. The last column says what you vouch for with [`--confirm`](checks.md#confirming-a-doubt),
where that is allowed.

| Severity | Until the concern is settled |
| --- | --- |
| voids | Every figure may mislead. |
| fault | The model is not fit to use as it is. |
| blocks | The model is not called fit to use. A concern that is not listed here counts as this. |
| limits | The paper should state it. A concern that is marked `is_minor` counts as this. |
"""


def _table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "".join("| " + " | ".join(cells).replace("<", "&lt;") + " |\n" for cells in lines)


def _option(key, row):
    typed = ""
    if flag := row.flag:
        repeats = "..." * (getattr(flag.type, "__origin__", None) is list)
        typed = "`" + f"{as_flag(Option(key))} {flag.placeholder}{repeats}".strip() + "`"
    default = getattr(Plan.model_fields.get(key), "default", None)
    meaning = row.help
    if type(default) in (int, float, str, tuple) and default != () and "default" not in meaning:
        values = default if isinstance(default, tuple) else [default]
        meaning += f" By default: {', '.join(f'`{each}`' for each in values)}."
    return f"`{key}`", typed, meaning, ", ".join(row.commands)


def _model(name, model):
    settings = {} if model.projects else model.estimator().get_params()
    written = (
        f"`{key}`" if value is None else f"`{key} = {json.dumps(value)}`"
        for key, value in settings.items()
        if key != "random_state"
    )
    about = f"{model.label}." + " It runs by default." * model.by_default
    if model.why_not_saved:
        about += f" It cannot be saved, since {model.why_not_saved}."
    return f"`{name}`", about, ", ".join(written)


def options():
    parts = [_OPTIONS]
    for topic, rows in TOPICS.items():
        table = _table(["Key", "Flag", "Meaning", "Commands"], map(_option, rows, rows.values()))
        parts += [f"## {topic}\n", f"See {_PAGES[topic]}.\n", table]
    models = _table(["Name", "Model", "Settings"], map(_model, MODELS, MODELS.values()))
    return "\n".join([*parts, _SETTINGS, models, _MARK.format("the table of options")])


def _sentence(words):
    said = (words or "").format(model="the model", columns="*COL*", sites="")
    return said and f"{said[0].upper()}{said[1:]}."


def _concern(code, row):
    name = "`repeated-patients`, with an id" if code == VISITS else f"`{code.replace('*', 'NAME')}`"
    return name, row.severity, _sentence(row.limitation), _sentence(row.confirmation)


def findings():
    # The catalogue also has rows that stand for a kind of concern, and have no code.
    coded = {c: row for c, row in CONCERNS.items() if c == VISITS or not (" " in c or c == "*")}
    steps = list(dict.fromkeys(row.action.words for row in coded.values()))
    ordered = sorted(coded.items(), key=lambda item: steps.index(item[1].action.words))
    parts = [_FINDINGS]
    for step, rows in groupby(ordered, key=lambda item: item[1].action.words):
        header = ["Code", "Severity", "The paper says", "You can confirm that"]
        parts += [f"## {step}\n", _table(header, (_concern(*each) for each in rows))]
    return "\n".join([*parts, _MARK.format("the catalogue of findings")])


GENERATED = {"options.md": options, "findings.md": findings}

if __name__ == "__main__":
    for name, page in GENERATED.items():
        Path(__file__).with_name(name).write_text(page(), "utf-8", newline="\n")
