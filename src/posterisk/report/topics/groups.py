"""Performance within subgroups and sites."""

from collections.abc import Iterator, Sequence
from functools import partial

from posterisk.core import numbers
from posterisk.core.phrases import phrase
from posterisk.core.wording import when
from posterisk.evidence.groups import Group
from posterisk.evidence.performance import Performance, with_named_groups
from posterisk.evidence.sites import SiteSummary
from posterisk.report import cells
from posterisk.report.charts.forest import MOST_ROWS, Line, Scale, forest
from posterisk.report.document import Cell, Chart, Listing, Part, ReportTable, Row
from posterisk.report.lineup import Entry, Lineup
from posterisk.report.subject import label_of, pooling_note, threshold_note
from posterisk.stats.metrics import METRICS
from posterisk.study.results import Results

SCALES = {
    "auc": Scale("AUC"),
    "oe_ratio": Scale("O:E ratio", 1, log=True),
    "calibration_slope": Scale("Calibration slope", 1),
    "net_benefit_gain": Scale("Gain in net benefit", 0),
    "sensitivity": Scale("Sensitivity", percent=True),
    "specificity": Scale("Specificity", percent=True),
}
_BY_SUBGROUP = ("auc", "oe_ratio", "sensitivity", "specificity")
_BY_SITE = ("auc", "oe_ratio", "calibration_slope", "net_benefit_gain")
_IN_TABLES = ("auc", "oe_ratio", "calibration_slope", "sensitivity", "specificity", "net_benefit")
_READING = "Events are in brackets. An arrowhead marks an interval that runs off the scale."


def _row(heading: str, group: Group) -> Row:
    sizes = {"Rows": cells.count(group.rows), "Events": cells.count(group.events)}
    if group.observed_risk:
        sizes["Censored"] = cells.count(group.censored)
        sizes["Observed risk"] = cells.estimate(group.observed_risk, numbers.percent)
    return {heading: group.level, **sizes, **cells.metrics(group, _IN_TABLES)}


def _site_row(site: Group, *, own_threshold: bool) -> Row:
    row = {**_row("Site", site), "Gain": cells.metric("net_benefit_gain", site["net_benefit_gain"])}
    if own_threshold:
        row["Threshold"] = cells.number(site.threshold, numbers.percent)
    return row


def group_lines(groups: Sequence[Group], names: Sequence[str], entry: Entry) -> list[Line]:
    return [
        Line(
            each.level + ("" if each.events is None else f" ({each.events:,})"),
            [each[name] for name in names],
            entry.colour,
        )
        for each in groups
    ]


def _capped(lines: list[Line]) -> tuple[list[Line], str]:
    note = when(len(lines) > MOST_ROWS, " Only the first groups are drawn; the table has all.")
    return lines[:MOST_ROWS], note


def subgroups(results: Results, lineup: Lineup) -> Iterator[Part]:
    entry, model = lineup.focus
    if not model.subgroups:
        return
    shown = [
        (label_of(results, column, unit=True), groups)
        for column, groups in with_named_groups(model, results.words, None).subgroups.items()
    ]
    lines, note = _capped(
        [
            line
            for column, groups in shown
            for line in (Line(column), *group_lines(groups, _BY_SUBGROUP, entry))
        ]
    )
    yield Chart(
        "subgroups-plot",
        f"By subgroup: {entry.label}",
        "Look for a group that is served worse than the rest. An O:E ratio above 1 means that "
        f"its risks are too low. {_READING}{note}{pooling_note(results)}",
        partial(forest, lines, [SCALES[name] for name in _BY_SUBGROUP]),
    )
    yield ReportTable(
        "by-subgroup",
        f"By subgroup: {entry.label}",
        "No model or threshold is fitted to one group. AUC is lower within a group whose patients "
        "are more alike, even when the model is right." + threshold_note(results),
        [
            {"Column": column, **_row("Group", group)}
            for column, groups in shown
            for group in groups
        ],
        grouped=True,
        folded=True,
    )
    yield Listing(
        "subgroups-in-full",
        "Every model and measure in every subgroup",
        [
            {"key": entry.key, "column": column, **cells.flat(group)}
            for entry, model in lineup
            for column, groups in model.subgroups.items()
            for group in groups
        ],
    )


def summary_lines(model: Performance, names: Sequence[str]) -> list[Line]:
    summaries = [model.across_sites.get(name) for name in names]
    return [
        Line("Mean over sites", [each and each.mean for each in summaries], summary=True),
        Line("At a new site", [each and each.new_site for each in summaries], summary=True),
    ]


def _summary(name: str, summary: SiteSummary) -> dict[str, Cell | str]:
    why = summary.mean.reason
    return {
        "Measure": METRICS[name].label,
        "Sites": cells.count(summary.sites),
        "Mean": cells.metric(name, summary.mean),
        "At a new site": cells.metric(name, summary.new_site),
        "τ": cells.number(summary.tau, why=why),
        "Scale of τ": summary.scale,
        "I²": cells.number(summary.i_squared, numbers.percent, why),
    }


def sites(results: Results, lineup: Lineup) -> Iterator[Part]:
    entry, model = lineup.focus
    if not model.sites:
        return
    if results.assessed.sites_held_out:
        yield "Each site was scored by a model that had seen none of its patients."
    elif results.development:
        yield phrase(
            "The sites were not held out, so these figures may flatter a model at a new site. "
            "To test that, run the study with {design}.",
            design="sites",
        )
    shown = with_named_groups(model, results.words, results.site).sites
    lines, note = _capped(group_lines(shown, _BY_SITE, entry))
    yield Chart(
        "sites-plot",
        f"By site: {entry.label}",
        "The mean is a random-effects summary. The last row is a 95% prediction interval: where "
        f"a new site's true figure is likely to lie. {_READING}{note}",
        partial(
            forest, lines + summary_lines(model, _BY_SITE), [SCALES[name] for name in _BY_SITE]
        ),
    )
    thresholds = threshold_note(results)
    yield ReportTable(
        "by-site",
        f"By site: {entry.label}",
        "Net benefit cannot exceed a site's event rate, so do not compare it across sites. The "
        "gain is over the better there of treating all and treating none." + thresholds,
        [_site_row(site, own_threshold=bool(thresholds)) for site in shown],
        folded=True,
    )
    yield ReportTable(
        "across-sites",
        f"Variation between sites: {entry.label}",
        "τ is the standard deviation of the sites' true figures, and I² the share of their "
        "observed variation that is more than chance. Both are imprecise with few sites.",
        [_summary(name, summary) for name, summary in model.across_sites.items()],
        folded=True,
    )
    yield Listing(
        "sites-in-full",
        "Every model and measure at every site",
        [{"key": entry.key, **cells.flat(site)} for entry, model in lineup for site in model.sites],
    )
    yield Listing(
        "across-sites-in-full",
        "Every model's summaries over sites",
        [
            {"key": entry.key, "metric": name, **cells.flat(summary)}
            for entry, model in lineup
            for name, summary in model.across_sites.items()
        ],
    )
