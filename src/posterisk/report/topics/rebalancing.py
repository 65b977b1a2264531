"""The effect of class weights and SMOTE, beside that of moving the threshold."""

from collections.abc import Iterator
from functools import partial

from posterisk.core import numbers
from posterisk.evidence.groups import Measured
from posterisk.report import cells
from posterisk.report.charts.forest import Line, Scale, forest
from posterisk.report.document import Cell, Chart, Listing, Part, ReportTable, Row
from posterisk.report.lineup import Lineup
from posterisk.report.subject import pooling_note
from posterisk.study.results import Results


def _decisions(name: str, decisions: Measured) -> dict[str, Cell | str]:
    return {
        "Decided by": name,
        "Threshold": cells.number(decisions.threshold, numbers.level),
        **cells.metrics(decisions, decisions.metrics),
    }


def parts(results: Results, lineup: Lineup) -> Iterator[Part]:
    if not results.rebalancing:
        return
    yield (
        "Class weights and SMOTE raise every risk, and so flag more patients at a fixed "
        "threshold. Lowering the unweighted model's threshold does that too, and leaves its risks "
        "right. Rebalancing has earned its place only if it does better than that."
    )
    lines = [
        Line(entry.label, [each.auc_difference, each.log_loss_difference], entry.colour)
        for each in results.rebalancing
        for entry in [lineup[each.model]]
    ]
    yield Chart(
        "rebalancing-plot",
        "Each rebalanced model against itself without rebalancing",
        "Differences with 95% intervals, before any recalibration. On the line, rebalancing "
        "changed nothing.",
        partial(
            forest,
            lines,
            [Scale("AUC (right is better)", 0), Scale("Log loss (right is worse)", 0)],
        ),
    )
    rows: list[Row] = [
        {"Model": lineup[each.model].cell, **_decisions(name, decisions)}
        for each in results.rebalancing
        for name, decisions in (
            ("The rebalanced model", each.rebalanced),
            ("The unweighted model, threshold moved", each.moved),
        )
    ]
    yield ReportTable(
        "moved-threshold",
        "Rebalancing beside moving the threshold",
        "The moved threshold flags as many patients as the rebalanced model does, as nearly as "
        "ties allow. Where a pair of rows agree, rebalancing bought nothing."
        + pooling_note(results),
        rows,
        grouped=True,
        folded=len(rows) > 12,
    )
    yield Listing(
        "rebalancing-in-full",
        "The same, with confusion counts and differences",
        [cells.flat(each) for each in results.rebalancing],
    )
