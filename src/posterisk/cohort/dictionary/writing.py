"""Write the dictionary template that a user fills in. It holds codes, and no measurement."""

import io
import re

import pandas as pd

from posterisk.cohort.cohort import Cohort
from posterisk.cohort.dictionary.matching import described_columns, few_values
from posterisk.cohort.dictionary.reading import HEADINGS
from posterisk.cohort.loading.rows.groups import NOT_RECORDED
from posterisk.cohort.schema import Column
from posterisk.cohort.words import ColumnWords
from posterisk.tables.cells import spell
from posterisk.tables.writing import write_csv

_CODES = set("0123456789")


def dictionary_file(cohort: Cohort) -> bytes:
    """Build dictionary.csv.

    It keeps the identifier marks and missing codes of a given dictionary, so it can replace that
    one.
    """
    rows = {}
    missing = {name: " | ".join(codes) for name, codes in cohort.dictionary_codes.items()}
    for name, column in described_columns(cohort).items():
        words = cohort.words.get(name, ColumnWords())
        levels = _levels(cohort, column, words)
        rows[name] = (words.label, words.unit, levels, spell(words.low), spell(words.high))
    table = pd.DataFrame.from_dict(rows, orient="index", columns=list(HEADINGS)[1:6])
    table = table.reindex(list(dict.fromkeys((*rows, *cohort.identifiers, *missing))))
    if cohort.identifiers:
        table["identifier"] = pd.Series("y", list(cohort.identifiers))
    if missing:
        table["missing codes"] = pd.Series(missing)
    text = io.StringIO()
    write_csv(table.reset_index(names="name"), text, for_excel=True)
    return text.getvalue().encode()


def _levels(cohort: Cohort, column: Column, words: ColumnWords) -> str:
    values = few_values(cohort, column.name) or ()
    codes = column.levels or (values if _CODES.issuperset(values) else ())
    pairs = {code: words.levels.get(code, "") for code in (*codes, *words.levels)}
    # A level that contains a separator is left out. It can be named only in a plan.
    return " | ".join(
        f"{code} = {name}".strip().replace("|", r"\|")
        for code, name in pairs.items()
        if code != NOT_RECORDED and not re.search(r"\|| =( |$)", code)
    )
