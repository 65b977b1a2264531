"""How another file's columns, codes and units were made into the model's."""

from collections.abc import Iterator

from posterisk.cohort.mapping.rows import MappedColumn
from posterisk.report.document import Cell, Part, ReportTable, Row
from posterisk.report.lineup import Lineup
from posterisk.report.settings import study_settings
from posterisk.report.subject import label_of, level_of
from posterisk.study.results import Results

_ORIGINS = {"dictionary": "By the dictionary's names.", "time_unit": "By its declared unit."}


def parts(results: Results, lineup: Lineup) -> Iterator[Part]:
    rows: list[Row] = [
        ({"Cohort": setting.title} if results.external else {})
        | {
            "In the model": label_of(results, column.name, unit=True),
            "In the cohort's data": Cell(
                column.source or "Never recorded", note=_ORIGINS.get(column.origin)
            ),
            "Recoded": _recoded(column, results),
        }
        for setting in study_settings(results)
        for column in setting.mapping.columns
    ]
    title = "How the cohort's variables were matched to the model's"
    caption = "Any variable that is not listed had the same name, codes and unit in both."
    yield ReportTable("mapping", title, caption, rows, grouped=bool(results.external))


def _recoded(column: MappedColumn, results: Results) -> str:
    pairs = [
        f"{theirs} as {level_of(results, column.name, ours) if ours else 'missing'}"
        for theirs, ours in column.levels.items()
    ]
    return "; ".join([*pairs, *["rare values too"] * column.has_rare_levels])
