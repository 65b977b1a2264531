"""The points card, as one figure to print and as two tables."""

from collections.abc import Iterator
from decimal import Decimal
from functools import partial

from posterisk.core import numbers
from posterisk.core.wording import when
from posterisk.evidence.presentation.card import Band, Card, Item, Total
from posterisk.report import cells
from posterisk.report.charts import card as chart
from posterisk.report.document import Cell, Chart, Part, ReportTable, Row
from posterisk.report.lineup import Entry
from posterisk.report.subject import event_of, label_of, level_of, outcome_words, predictor_cell
from posterisk.study.results import Results

_BLANK = "Not measured"
_BEYOND = "Beyond nearly every development patient's total, so the risk is extrapolated."
_NOT_AS_GOOD = "Out of sample, this score was not as good as the full model."
_HORIZONS_ON_A_CARD = 3


def exact(value: float) -> str:
    """With every digit, and never in scientific notation.

    >>> exact(-0.00005645), exact(1500.0), exact(0.1 + 0.2)
    ('−0.00005645', '1,500', '0.3')
    """
    return f"{Decimal(f'{value:z.10g}'):,f}".replace("-", "−")


def card_parts(card: Card, results: Results, entry: Entry) -> Iterator[Part]:
    suffix, headings = (
        entry.key.removeprefix("points").replace("/", "-"),
        outcome_words(results).risk_headings,
    )
    shortening = results.development and results.development.shortening
    how = "Add one line's points for each predictor, and look up the total."
    unknown = (
        "The card needs every value"
        + when(any(item.blank is not None for item in card.items), f", or a line “{_BLANK}”")
        + ". It gives no risk for a patient with another unknown value."
    )
    lines = [
        line
        for item in card.items
        for line in (
            chart.Line(label_of(results, item.predictor, unit=True)),
            *(chart.Line(text, str(points)) for text, points, _ in _lines(item, results)),
        )
    ]
    notes = [
        f"{how} Risks have 95% credible limits. {unknown}",
        when(any(total.extrapolated for total in card.totals), f"* {_BEYOND}"),
        when(shortening and not shortening.is_as_good, _NOT_AS_GOOD),
        results.conclusion_for(entry.key).caution,  # a card is printed apart from its report
        when(results.population, f"For: {results.population}"),
        "For research. This is not a medical device.",
    ]
    yield Chart(
        f"points-card{suffix}",
        f"{entry.label}: points and risks",
        "The score was fitted to the whole development cohort.",
        partial(
            chart.card,
            f"Risk of {event_of(results)}",
            lines,
            ["Total", *headings[:_HORIZONS_ON_A_CARD]],
            [_printed(total) for total in card.totals],
            list(filter(None, notes)),
        ),
    )
    by_band: list[Row] = [
        {
            "Predictor": predictor_cell(results, item.predictor),
            "Value": Cell(text, {"": text, "from": band and band.low, "under": band and band.high}),
            "Points": cells.count(points),
        }
        for item in card.items
        for text, points, band in _lines(item, results)
    ]
    by_total: list[Row] = [
        {
            "Total": Cell(str(t.points), {"": t.points}, note=_BEYOND if t.extrapolated else None),
            **{
                heading: cells.estimate(risk, numbers.percent)
                for heading, risk in zip(headings, t.risks, strict=True)
            },
        }
        for t in card.totals
    ]
    title, caption = "The card's points", f"{how} {unknown}"
    yield ReportTable(f"points{suffix}", title, caption, by_band, grouped=True, folded=True)
    title, caption = "The card's risks", "With 95% credible limits."
    yield ReportTable(f"points-to-risk{suffix}", title, caption, by_total, folded=True)


def _lines(item: Item, results: Results) -> Iterator[tuple[str, int, Band | None]]:
    for band in item.bands:
        named = band.level and level_of(results, item.predictor, band.level)
        yield named or _values(band), band.points, band
    if item.blank is not None:
        yield _BLANK, item.blank, None


def _values(band: Band) -> str:
    if band.low is None:
        return "Any value" if band.high is None else f"Under {exact(band.high)}"
    return exact(band.low) + (" or more" if band.high is None else f" to under {exact(band.high)}")


def _printed(total: Total) -> list[str]:
    risks = (numbers.with_limits(r, numbers.percent) for r in total.risks[:_HORIZONS_ON_A_CARD])
    return [when(total.extrapolated, "* ") + str(total.points), *risks]
