"""Every finding: concerns with their repairs, then what was not assessed, then what passed."""

from collections.abc import Iterator

from posterisk.core.findings import Status
from posterisk.report.document import Cell, Part, ReportTable, Row
from posterisk.report.lineup import Lineup
from posterisk.study.results import Results

_TABLES = {
    Status.CONCERN: ("concerns", "Concerns", "Settle or report each before relying on the model."),
    Status.NOT_ASSESSED: (
        "not-assessed",
        "Not assessed",
        "What the run could not check. None of these is a pass.",
    ),
    Status.PASS: (
        "passed",
        "Checks passed, and decisions made in reading the data",
        "Confirm that the decisions are the ones that you would have made.",
    ),
}


def parts(results: Results, lineup: Lineup) -> Iterator[Part]:
    for status, (name, title, caption) in _TABLES.items():
        rows: list[Row] = [
            {
                "Check": Cell(finding.code, code=True),
                "Finding": Cell(
                    finding.message,
                    {
                        "": finding.message,
                        "repair": finding.repair,
                        "columns": ", ".join(finding.columns) or None,
                    },
                    aside=finding.repair or "",
                ),
            }
            for finding in results.findings
            if finding.status is status
        ]
        yield ReportTable(name, title, caption, rows, folded=status is not Status.CONCERN)
