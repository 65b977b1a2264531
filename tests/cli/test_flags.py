"""Flags and plan keys are declared apart, so that `--help` is quick. These keep them in step."""

import ast
from pathlib import Path
from string import Formatter

import pytest
from typer.main import get_command

import posterisk
from posterisk.cli.main import app
from posterisk.cli.options import COLUMNS, READING, RUNNING, STUDY, as_flag
from posterisk.core.phrases import Option
from posterisk.study.plan import Plan

PACKAGE = Path(posterisk.__file__).parent
FLAGS = {
    parameter.name: parameter.opts[0]
    for command in get_command(app).commands.values()
    for parameter in command.params
    if parameter.opts[0].startswith("--")
}


def texts_outside_the_command_line():
    for path in PACKAGE.rglob("*.py"):
        if path.parent.name != "cli":
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
                yield path.relative_to(PACKAGE).as_posix(), node


def test_every_shared_flag_is_a_plan_key():
    assert {*COLUMNS, *READING, *RUNNING, *STUDY} - {"where", *Plan.model_fields} == {"overwrite"}


def test_every_plan_key_has_a_description():
    assert [key for key, field in Plan.model_fields.items() if not field.description] == []


def test_every_option_in_a_message_is_a_flag_or_a_plan_key():
    named = {
        name
        for _, node in texts_outside_the_command_line()
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "phrase"
        if isinstance(node.args[0], ast.Constant)
        for _, name, _, _ in Formatter().parse(node.args[0].value)
        if name
    }
    assert "out" in named
    for name in named - set(Plan.model_fields):
        assert as_flag(Option(name)) == FLAGS[name]


@pytest.mark.parametrize(
    ("option", "typed"),
    [
        (Option("skip_rows", [2, 3]), "--skip-row 2 --skip-row 3"),
        (Option("missing", {"blood sugar": [0]}), "--missing 'blood sugar=0'"),
        (Option("overwrite", True), "--overwrite"),
        (Option("repeats", 2), "`repeats = 2` in a plan"),
    ],
)
def test_a_repair_is_worded_as_it_is_typed(option, typed):
    assert as_flag(option) == typed
