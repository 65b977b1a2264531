"""The table of options, beside the plan's checked fields and the messages that name options."""

import ast
from pathlib import Path
from string import Formatter

import pytest
from typer.main import get_command

import posterisk
from posterisk.cli.main import app
from posterisk.core.options.flags import as_flag
from posterisk.core.options.table import OPTIONS, StudyKeywords
from posterisk.core.phrases import Option
from posterisk.study.planning.plan import Plan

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


def test_the_table_has_a_row_for_each_key_of_a_plan_and_each_is_a_keyword():
    assert OPTIONS.keys() - {"overwrite"} == Plan.model_fields.keys()
    assert OPTIONS.keys() - StudyKeywords.__optional_keys__ == {"cohort", "outcome"}


def test_every_option_in_a_message_is_a_flag_or_a_plan_key():
    named = {
        name
        for _, node in texts_outside_the_command_line()
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "phrase"
        if isinstance(node.args[0], ast.Constant)
        for _, name, _, _ in Formatter().parse(node.args[0].value)
        if name and not name.startswith("@")
    }
    assert "out" in named
    for name in named - set(Plan.model_fields):
        assert as_flag(Option(name)) == FLAGS[name]


@pytest.mark.parametrize(
    ("option", "typed"),
    [
        (Option("skip_rows", [2, 3]), "--skip-row 2 --skip-row 3"),
        (Option("missing", {"blood sugar": [0]}), '--missing "blood sugar=0"'),
        (Option("overwrite", True), "--overwrite"),
        (Option("repeats", 2), "`repeats = 2` in a plan"),
    ],
)
def test_a_repair_is_worded_as_it_is_typed(option, typed):
    assert as_flag(option) == typed
