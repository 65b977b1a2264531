"""Calibration plots, intercepts and slopes, and calibration errors."""

from collections.abc import Iterator
from functools import partial

from posterisk.core import numbers
from posterisk.core.wording import when
from posterisk.report import cells
from posterisk.report.charts import calibration
from posterisk.report.charts.scales import is_rare
from posterisk.report.document import Chart, Listing, Part, ReportTable, paged
from posterisk.report.lineup import Lineup, grouped
from posterisk.report.subject import event_rate, outcome_words, pooling_note, unit_of
from posterisk.study.results import Results


def parts(results: Results, lineup: Lineup) -> Iterator[Part]:
    root = is_rare(event_rate(results))
    fits = grouped(lineup, lambda entry: entry.fit if results.development else entry.label)
    reading = (
        "Below the diagonal the risks are too high, and above it too low. The curve is a lowess "
        f"smooth with a 95% band, and the dots are tenths of the {unit_of(results)}s."
        + outcome_words(results).smooth_note
        + when(root, " The scales are square roots, to spread out low risks.")
    )
    yield Chart(
        "calibration-plot",
        f"Calibration: {lineup.focus[0].label}",
        f"{reading} Underneath is the spread of the risks in each outcome.{pooling_note(results)}",
        partial(calibration.full_size, *lineup.focus, root=root),
    )
    yield from paged(
        "calibration-curves",
        "Every model's calibration",
        reading + pooling_note(results),
        partial(calibration.smooth, root=root),
        list(fits.items()),
        columns=lineup.columns,
        folded=True,
    )
    yield from _tables(results, lineup)
    yield from paged(
        "calibration-bins",
        "Calibration in ten bins of equal width",
        "The bins behind ECE, MCE and the parts of the Brier score. A bin with few patients has "
        "a long interval, and an empty one is left out." + pooling_note(results),
        calibration.binned,
        lineup.main,
        columns=lineup.columns,
        folded=True,
    )
    yield from _listings(lineup)


def _tables(results: Results, lineup: Lineup) -> Iterator[ReportTable]:
    yield ReportTable(
        "calibration-lines",
        "Calibration on average and in spread",
        "Calibration in the large is the intercept with the slope held at 1: below 0, the risks "
        "are too high on average. The Cox intercept is fitted jointly with the slope. A slope "
        "under 1 means risks that are too extreme."
        + outcome_words(results).line_note
        + pooling_note(results),
        [
            {
                "Model": entry.cell,
                **cells.topic(model, "calibration-lines"),
                **({"p": cells.estimate(model.line_p, numbers.p_value)} if model.line_p else {}),
            }
            for entry, model in lineup
        ],
        folded=True,
    )
    yield ReportTable(
        "calibration-errors",
        "Calibration errors",
        "Gaps between risk and observed rate, ideally 0. ICI, E90 and Emax are the mean, 90th "
        "percentile and largest gap to the smooth curve; ECE and MCE are the mean and largest "
        "over ten bins of equal width." + pooling_note(results),
        [
            {"Model": entry.cell, **cells.topic(model, "calibration-errors")}
            for entry, model in lineup
        ],
        folded=True,
    )
    yield ReportTable(
        "brier-parts",
        "The parts of the Brier score",
        "Brier = reliability − resolution + uncertainty + remainder. Reliability is "
        "miscalibration (lower is better) and resolution is separation (higher is better). "
        "Uncertainty is also the no-skill score, that of giving everyone the event rate. The "
        "last column counts risks of 0 or 1, on which log loss and the slope depend heavily."
        + pooling_note(results),
        [
            {
                "Model": entry.cell,
                "Brier score": cells.metric("brier", model["brier"]),
                **{
                    name.capitalize(): cells.number(part, numbers.four)
                    for name, part in model.brier_parts or ()
                },
                "Rows at 0 or 1": cells.count(model.clipped_rows),
            }
            for entry, model in lineup
        ],
        folded=True,
    )


def _listings(lineup: Lineup) -> Iterator[Listing]:
    yield Listing(
        "calibration-points",
        "The points of the calibration curves",
        [
            {"key": entry.key, **dict(zip(("risk", "observed", "low", "high"), row, strict=True))}
            for entry, model in lineup
            if (curve := model.curves.calibration)
            for row in zip(curve.risk, curve.observed, curve.low, curve.high, strict=True)
        ],
    )
    yield Listing(
        "calibration-groups",
        "Observed rates by tenth and by bin",
        [
            {"key": entry.key, "grouping": name, **cells.flat(each)}
            for entry, model in lineup
            for name, bins in (("tenths", model.curves.tenths), ("equal width", model.curves.bins))
            for each in bins
        ],
    )
