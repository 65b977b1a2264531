"""Prints options.md from the table of options. `make reference` writes it."""

from posterisk.core.options.flags import as_flag
from posterisk.core.options.rows import Row
from posterisk.core.options.table import TOPICS
from posterisk.core.phrases import Option

_INTRODUCTION = """\
# Options

Each option is a key in a [plan](plan.md) and a keyword in [Python](python.md). Many have a flag.
An option means the same in every command that has it. Repeat a flag that is marked `...`.
There are two exceptions: a plan has no `overwrite`, and Python takes the `cohort` by position.
"""
_PAGES = {
    "Columns": "[Cohort files](cohort-files.md#options) and [Words for the columns](dictionary.md)",
    "Predictors": "[Predictors](predictors.md) and [Directions](directions.md)",
    "Time to event": "[Cohort files](cohort-files.md#time-to-event)",
    "Sampling": "[Sampled cohorts](sampling.md)",
    "Treatment": "[Treatment](treatment.md)",
    "Rows and other cohorts": "[Other patients](other-patients.md), [Mapping](mapping.md) "
    "and [Monitoring](monitoring.md)",
    "Models": "[The plan](plan.md#models), [Short models](short-models.md) and "
    "[Missing values](missing-values.md)",
    "Decisions": "[The plan](plan.md#decisions) and [Scoring](scoring.md#referral)",
    "Design": "[The plan](plan.md#design)",
    "Reporting": "[The plan](plan.md#reporting) and [Limits](limits.md#privacy)",
    "Running": "[Running studies](running.md)",
    "Reading the file": "[Cohort files](cohort-files.md#formats)",
}


def _line(key: str, row: Row) -> str:
    typed = ""
    if flag := row.flag:
        repeats = "..." * (getattr(flag.type, "__origin__", None) is list)
        typed = "`" + f"{as_flag(Option(key))} {flag.placeholder}{repeats}".strip() + "`"
    commands = ", ".join(f"`{command}`" for command in row.commands)
    return f"| `{key}` | {typed} | {row.help.replace('<', '&lt;')} | {commands} |"


def page() -> str:
    lines = [_INTRODUCTION]
    for topic, rows in TOPICS.items():
        lines += [f"## {topic}", "", f"See {_PAGES[topic]}.", ""]
        lines += ["| Key | Flag | Meaning | Commands |", "| --- | --- | --- | --- |"]
        lines += [*(_line(key, row) for key, row in rows.items()), ""]
    return "\n".join(lines)


if __name__ == "__main__":
    print(page(), end="")
