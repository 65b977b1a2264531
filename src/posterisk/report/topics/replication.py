"""What `replicate` adds: each published figure beside the reproduced one."""

from collections.abc import Iterator

from posterisk.report.document import Cell, Part, ReportTable, Row
from posterisk.report.lineup import Lineup
from posterisk.study.parts import SideBySide
from posterisk.study.results import Results

_VERDICTS = {
    "reproduced": Cell("Reproduced", tone="good"),
    "not-reproduced": Cell("Not reproduced", tone="bad"),
    "not-assessed": Cell("Not assessed", tone="none"),
    "by-construction": Cell("By construction", tone="none"),
}
_MISSES = ("not-reproduced", "not-assessed")


def _row(figure: SideBySide, main: str) -> Row:
    where = "" if figure.study == main else f" (in {figure.study}/)"
    return {
        "Subject": Cell(figure.subject + where, {"": figure.subject, "study": figure.study}),
        "Measure": figure.measure,
        "Published": figure.published,
        "Here": Cell(
            figure.reproduced, {"": figure.reproduced, "value": figure.value}, note=figure.note
        ),
        "Agreement means": figure.rule,
        "Verdict": _VERDICTS[figure.verdict],
    }


def parts(results: Results, lineup: Lineup) -> Iterator[Part]:
    agreement = results.replication
    if agreement is None:
        return
    main, *others = agreement.studies
    yield f"{agreement.source.rstrip('.')}. {agreement.summary} {agreement.statement}"
    if others:
        folders = ", ".join(f"{name}/" for name in others)
        yield f"This report is of the {main} study. Each other has its own, in {folders}."
    yield ReportTable(
        "not-reproduced",
        "What was not reproduced, or could not be assessed",
        "Published figures that miss the stated rule for agreement, or have nothing to match.",
        [_row(each, main) for each in agreement.figures if each.verdict in _MISSES],
        grouped=True,
    )
    yield ReportTable(
        "side-by-side",
        "Every published figure beside this run's",
        "Figures are given to the digits that were published. One that agrees by construction was "
        "built into the simulator, or compares a fit with itself, and is no evidence.",
        [_row(each, main) for each in agreement.figures],
        grouped=True,
        folded=len(agreement.figures) > 40,
    )
