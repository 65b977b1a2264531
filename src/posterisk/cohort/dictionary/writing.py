"""The dictionary that a study offers to be filled in. It holds codes, and no measurement."""

import io
import re

import pandas as pd

from posterisk.cohort.cohort import Cohort
from posterisk.cohort.dictionary.matching import described_columns, few_values
from posterisk.cohort.dictionary.reading import HEADINGS
from posterisk.cohort.loading.groups import NOT_RECORDED
from posterisk.cohort.schema import Column
from posterisk.cohort.words import ColumnWords
from posterisk.tables.cells import spell
from posterisk.tables.writing import write_csv

_CODES = set("0123456789")


def dictionary_file(cohort: Cohort) -> bytes:
    rows = []
    for name, column in described_columns(cohort).items():
        words = cohort.words.get(name, ColumnWords())
        levels = _levels(cohort, column, words)
        rows.append((name, words.label, words.unit, levels, spell(words.low), spell(words.high)))
    write_csv(pd.DataFrame(rows, columns=list(HEADINGS)), text := io.StringIO(), for_excel=True)
    return text.getvalue().encode()


def _levels(cohort: Cohort, column: Column, words: ColumnWords) -> str:
    values = few_values(cohort, column.name) or ()
    codes = column.levels or (values if _CODES.issuperset(values) else ())
    pairs = {code: words.levels.get(code, "") for code in (*codes, *words.levels)}
    # A level or a name that holds the separators can only stand in a plan.
    return " | ".join(
        f"{code} = {name}".strip()
        for code, name in pairs.items()
        if code != NOT_RECORDED and not re.search(r"\|| =( |$)", code) and "|" not in name
    )
