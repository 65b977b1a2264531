"""Every finding: concerns with their repairs, then what was not assessed, then what passed."""

from collections.abc import Iterator

from posterisk.core.findings import Finding, Status
from posterisk.core.options.flags import in_flags
from posterisk.report.document import Cell, Part, ReportTable, Row
from posterisk.report.lineup import Lineup
from posterisk.study.results import Results

_TABLES = {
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
    to_do: list[Row] = [
        {
            "Step": f"{number}. {step.action}",
            **_row(finding),
            "Repair": in_flags(finding.repair or ""),
        }
        for number, step in enumerate(results.conclusion.steps, start=1)
        for finding in step.findings
    ]
    caption = "Settle or report each before relying on the model. The data come before the model."
    yield ReportTable("concerns", "What to do, in order", caption, to_do, grouped=True)
    confirmed: list[Row] = [_row(each) for each in results.findings if each.confirmed]
    caption = "These were concerns until the user vouched for them. The run could not check them."
    yield ReportTable("confirmed", "Confirmed by the user", caption, confirmed)
    for status, (name, title, caption) in _TABLES.items():
        rows: list[Row] = [
            _row(finding) | ({"Repair": in_flags(finding.repair)} if finding.repair else {})
            for finding in results.findings
            if finding.status is status and not finding.confirmed
        ]
        yield ReportTable(name, title, caption, rows)


def _row(finding: Finding) -> dict[str, Cell | str]:
    message = in_flags(finding.message)
    values = {"": message, "columns": ", ".join(finding.columns) or None}
    return {"Check": Cell(finding.code, code=True), "Finding": Cell(message, values)}
