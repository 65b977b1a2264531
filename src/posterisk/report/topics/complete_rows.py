"""An equation's figures in the rows that had all of its predictors."""

from collections.abc import Iterator

from posterisk.core import numbers
from posterisk.core.counts import WHY_HIDDEN
from posterisk.evidence.complete_rows import MEASURES
from posterisk.report import cells
from posterisk.report.document import Part, ReportTable, Row
from posterisk.report.lineup import Lineup
from posterisk.report.settings import study_settings
from posterisk.study.results import Results


def parts(results: Results, lineup: Lineup) -> Iterator[Part]:
    settings = study_settings(results)
    rows: list[Row] = [
        {
            **({"Cohort": setting.title} if settings[1:] else {}),
            "Model": lineup[key].cell,
            "Rows": cells.count(found.rows),
            "Events": cells.count(found.events),
            "Mean risk": cells.number(found.mean_risk.get(key), numbers.percent, WHY_HIDDEN),
            **cells.metrics(model, MEASURES),
        }
        for setting in settings
        for found in setting.evidence.complete_rows
        for key, model in found.models.items()
    ]
    yield ReportTable(
        "complete-rows",
        "Performance in the complete rows",
        "These rows have every predictor of the published equation. All other figures include the "
        "rows in which one was imputed, without the outcome. Intervals are 95%.",
        rows,
    )
