"""Each predictor's association with the outcome, alone and adjusted for the others."""

from collections.abc import Iterator
from functools import partial

from posterisk.core import numbers
from posterisk.core.estimates import Estimate
from posterisk.core.wording import counted, listed, when
from posterisk.evidence.odds_ratios import OddsRatio
from posterisk.report import cells
from posterisk.report.charts.forest import MOST_ROWS, Line, Scale, forest
from posterisk.report.document import Cell, Chart, Part, ReportTable, Row
from posterisk.report.subject import predictor_labels
from posterisk.study.results import Results


def _name(term: OddsRatio, labels: dict[str, str]) -> str:
    name = labels.get(term.predictor, term.predictor)
    return name if term.level is None else f"{name}: {term.level} vs {term.reference}"


def _ratio(value: Estimate) -> Cell:
    return cells.estimate(value, numbers.ratio_style(value))


def _row(term: OddsRatio, labels: dict[str, str]) -> Row:
    row = {
        "Predictor": Cell(_name(term, labels), {"": _name(term, labels), "SD": term.sd}),
        "Crude": _ratio(term.crude),
        "Adjusted": _ratio(term.adjusted),
        "p": cells.number(term.p, numbers.p_value, term.adjusted.reason),
    }
    if term.adjusted_per_sd is not None:
        row["Adjusted, per SD"] = _ratio(term.adjusted_per_sd)
    return row


def parts(results: Results) -> Iterator[Part]:
    ratios, labels = results.cohort.odds_ratios, predictor_labels(results)
    if ratios is None:
        return
    basis = "rows that have all its predictors"
    if ratios.rows is not None and ratios.events is not None:
        basis = f"the {ratios.rows:,} {basis} ({counted(ratios.events, 'event')})"
    separated = [labels.get(name, name) for name in ratios.separated]
    about = (
        f"Adjusted ratios are from unpenalised logistic regression on {basis}. They describe the "
        "cohort, and are neither the models' coefficients nor causes."
    )
    if separated:
        about += f" The outcomes are separated by {listed(separated)}."
    clearest = sorted(ratios.terms, key=lambda term: 2 if term.p is None else term.p)[:MOST_ROWS]
    lines = [
        Line(_name(term, labels), [term.adjusted_per_sd or term.adjusted])
        for term in ratios.terms
        if term in clearest
    ]
    if any(term.adjusted.estimate is not None for term in ratios.terms):
        some = f" Of {len(ratios.terms)} terms, the {len(lines)} with the smallest p are drawn."
        yield Chart(
            "odds-ratios-plot",
            "Adjusted odds ratios",
            "Right of the line, the odds of the event are higher. Numbers are per standard "
            f"deviation, and indicators per unit. {about}"
            + when(len(lines) < len(ratios.terms), some),
            partial(forest, lines, [Scale("Odds ratio", 1, log=True)]),
            folded=True,
        )
    yield ReportTable(
        "odds-ratios",
        "Odds ratios",
        f"Per unit of a number, or against a category's reference level. {about}",
        [_row(term, labels) for term in ratios.terms],
        folded=True,
    )
