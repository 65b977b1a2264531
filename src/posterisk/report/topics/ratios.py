"""Each predictor's association with the outcome, alone and adjusted for the others."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from posterisk.core import numbers
from posterisk.core.estimates import Interval
from posterisk.core.wording import counted, listed, when
from posterisk.evidence.cohort.hazard_ratios import HazardRatios, ProportionalHazardsTest
from posterisk.evidence.cohort.ratios import Ratio, Ratios
from posterisk.report import cells
from posterisk.report.charts.forest import MOST_ROWS, Line, Scale, forest
from posterisk.report.document import Cell, Chart, Part, ReportTable
from posterisk.report.subject import label_of, level_of, outcome_words
from posterisk.study.results import Results

_EVENTS_PER_TERM = 5
_PROPORTIONALITY = "p, change over time"


class _Kind(NamedTuple):
    name: str
    ratio: str  # what each is called
    higher: str  # what a ratio above 1 means
    regression: str
    caveat: str = ""
    all_events: int | None = None  # in the cohort, if the caption is to give them


_ODDS = _Kind("odds-ratios", "odds ratio", "the odds of the event are", "logistic regression")


def parts(results: Results) -> Iterator[Part]:
    cohort = results.cohort
    if cohort.odds_ratios:
        yield from _plot(cohort.odds_ratios, _ODDS, results)
        yield _table(cohort.odds_ratios, _ODDS, "Odds ratios", results)
    words, own = outcome_words(results), cohort.hazard_ratios
    if own is None:
        return
    cut = f" Follow-up is cut at {words.period(own.horizon)}"
    specific = (
        f"{cut}, and the other kind of event counts as censoring. So a ratio compares rates among "
        "those still free of both, and not risks."
    )
    caveat = specific if words.competing else f"{cut}."
    kind = _Kind("hazard-ratios", "hazard ratio", "the event's rate is", "Cox regression", caveat)
    kind = kind._replace(all_events=own.cohort_events)
    yield from _plot(own, kind, results)
    yield _with_proportionality(_table(own, kind, "Hazard ratios", results), own)
    if other := cohort.competing_hazard_ratios:
        title = f"Hazard ratios for the competing event, {words.competing}"
        kind = kind._replace(name="competing-hazard-ratios", all_events=other.cohort_events)
        yield _with_proportionality(_table(other, kind, title, results), other)


def _name(term: Ratio, results: Results, *, unit: bool = False) -> str:
    name, levels = label_of(results, term.predictor, unit=unit), (term.level, term.reference)
    if term.level is None:
        # A ratio per unit of a number with two values sets the higher against the lower.
        tabled = (each for each in results.cohort.table if each.name == term.predictor)
        codes = [code for column in tabled for code in column.overall.levels]
        if len(codes) != 2 or float(codes[1]) - float(codes[0]) != 1:
            return name
        if [level_of(results, term.predictor, code) for code in codes] == codes:
            return name
        levels = (codes[1], codes[0])
    return f"{name}: " + " vs ".join(level_of(results, term.predictor, str(x)) for x in levels)


def _ratio(value: Interval) -> Cell:
    return cells.estimate(value, numbers.ratio_style(value))


def _row(term: Ratio, results: Results) -> dict[str, Cell]:
    name = _name(term, results, unit=True)
    per = when(term.sd, f", per {numbers.significant(term.step)}")
    return {
        "Predictor": Cell(name + per, {"": name, "step": term.step, "SD": term.sd}),
        "Crude": _ratio(term.crude),
        "Adjusted": _ratio(term.adjusted),
        "p": cells.number(term.p, numbers.p_value, term.adjusted.reason),
    }


def _proportionality(test: ProportionalHazardsTest | None) -> Cell:
    if test is None:
        return cells.absent("It has no adjusted ratio, or there are too few events to test it.")
    values = {"": test.p, "chi-square": test.statistic, "df": test.df}
    return Cell(numbers.p_value(test.p), values, numeric=True)


def _caption(ratios: Ratios, kind: _Kind, results: Results) -> str:
    basis, few = "rows that have all its predictors", False
    if ratios.rows is not None and ratios.events is not None:
        events = counted(ratios.events, "event")
        if (kind.all_events or 0) > ratios.events:
            events += f" of {kind.all_events:,}"
        basis = f"the {ratios.rows:,} {basis} ({events})"
        fitted = sum(term.adjusted.estimate is not None for term in ratios.terms)
        few = ratios.events < _EVENTS_PER_TERM * fitted
    weighted = when(results.cohort.sampling, ", weighted")
    separated = [label_of(results, name) for name in ratios.separated]
    return (
        f"Adjusted ratios are from unpenalised{weighted} {kind.regression} on {basis}."
        f"{kind.caveat} They "
        "describe the cohort, and are neither the models' coefficients nor causes."
        + when(few, " With so few events for each term, they are likely to be exaggerated.")
        + when(separated, f" The outcomes are separated by {listed(separated)}.")
    )


def _table(ratios: Ratios, kind: _Kind, title: str, results: Results) -> ReportTable:
    rows = [_row(term, results) for term in ratios.terms]
    if any(term.adjusted_per_sd for term in ratios.terms):
        for row, term in zip(rows, ratios.terms, strict=True):
            per_sd = term.adjusted_per_sd
            row["Adjusted, per SD"] = _ratio(per_sd) if per_sd else Cell("")
    caption = "Per the stated step of a number, or against a category's reference level. "
    caption += _caption(ratios, kind, results)
    return ReportTable(kind.name, title, caption, rows, folded=True)


def _with_proportionality(table: ReportTable, ratios: HazardRatios) -> ReportTable:
    """Add the tests of proportional hazards, if they could be made."""
    if ratios.overall_drift is None:
        return table
    rows = [
        {**row, _PROPORTIONALITY: _proportionality(ratios.drift.get(term.predictor))}
        for row, term in zip(table.rows, ratios.terms, strict=True)
    ]
    overall = _proportionality(ratios.overall_drift)
    rows.append({"Predictor": Cell("All predictors together"), _PROPORTIONALITY: overall})
    caption = (
        f"{table.caption} The change over time is Grambsch and Therneau's test of proportional "
        "hazards, for all of a predictor's levels."
    )
    return replace(table, rows=rows, caption=caption)


def _plot(ratios: Ratios, kind: _Kind, results: Results) -> Iterator[Part]:
    clearest = sorted(ratios.terms, key=lambda term: 2 if term.p is None else term.p)[:MOST_ROWS]
    lines = [
        Line(_name(term, results), [term.adjusted_per_sd or term.adjusted])
        for term in ratios.terms
        if term in clearest
    ]
    if any(term.adjusted.estimate is not None for term in ratios.terms):
        some = f" Of {len(ratios.terms)} terms, the {len(lines)} with the smallest p are drawn."
        yield Chart(
            f"{kind.name}-plot",
            f"Adjusted {kind.ratio}s",
            f"Right of the line, {kind.higher} higher. Numbers are per standard deviation, and "
            f"indicators per unit. {_caption(ratios, kind, results)}"
            + when(len(lines) < len(ratios.terms), some),
            partial(forest, lines, [Scale(kind.ratio.capitalize(), 1, log=True)]),
            folded=True,
        )
