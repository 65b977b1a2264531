import re
from pathlib import Path

import posterisk
from posterisk.core.finding_catalogue import CONCERNS, MINOR, OTHER_MODEL, VISITS

PACKAGE = Path(posterisk.__file__).parent


def test_every_row_is_for_a_code_that_some_check_raises():
    files = (file for file in PACKAGE.rglob("*.py") if file.stem != "finding_catalogue")
    source = "".join(file.read_text("utf-8") for file in files)
    codes = CONCERNS.keys() - {VISITS, MINOR, OTHER_MODEL, "*"}
    assert [code for code in codes if f'"{code.removesuffix("*")}' not in source] == []


def test_no_message_spells_out_a_verb_that_a_button_would_repeat():
    verb = re.compile(r"\b([Uu]se|[Pp]ass) \{(drop|missing|categorical|numeric|skip_rows)\}")
    files = PACKAGE.rglob("*.py")
    assert [file.name for file in files if verb.search(file.read_text("utf-8"))] == []
