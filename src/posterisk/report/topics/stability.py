"""How much the results owe to the particular patients and seed."""

from collections.abc import Iterator
from functools import partial

from posterisk.core import numbers
from posterisk.core.phrases import phrase
from posterisk.evidence.stability import Instability, SeedStability
from posterisk.report import cells
from posterisk.report.charts.stability import instability
from posterisk.report.document import Cell, Chart, Listing, Part, ReportTable, Row
from posterisk.report.lineup import Entry, Lineup
from posterisk.stats.metrics import METRICS
from posterisk.study.parts import Development
from posterisk.study.results import Results


def parts(development: Development, results: Results, lineup: Lineup) -> Iterator[Part]:
    if development.instability is not None:
        yield from _refits(development.instability, lineup[development.instability.key])
    elif development.seeds:
        yield phrase("Optimism and instability need {refits} and a saved model.")
    yield ReportTable(
        "seeds",
        "Results under other seeds",
        "The same folds, fitted again from each seed. An SD that is small beside the intervals "
        "elsewhere means that the seed does not matter.",
        [row for key, each in development.seeds.items() for row in _seeds(lineup[key], each)],
        grouped=True,
    )


def _seeds(entry: Entry, found: SeedStability) -> Iterator[Row]:
    for name, spread in found.metrics.items():
        style = METRICS[name].style
        yield (
            {
                "Model": entry.cell,
                "Measure": METRICS[name].label,
                "Mean": cells.number(spread.mean, style),
                "SD": cells.number(spread.sd, style),
                **{
                    f"Seed {seed}": cells.number(value, style)
                    for seed, value in zip(found.seeds, spread.values, strict=True)
                },
            }
        )
    yield {
        "Model": entry.cell,
        "Measure": "A patient's risk",
        "SD": cells.number(found.risk_sd, numbers.four),
    }


def _refits(found: Instability, entry: Entry) -> Iterator[Part]:
    overall = found.overall
    text = (
        f"The whole procedure was repeated on {found.refits:,} bootstrap samples of patients. A "
        f"patient's risk moved by {numbers.points(overall.absolute_change)} percentage points on "
        f"average, and {numbers.percent(overall.crossing)} of decisions crossed the threshold. On "
        f"average, 95% of a patient's refitted risks ran from {numbers.percent(overall.refit_low)} "
        f"to {numbers.percent(overall.refit_high)}"
    )
    if overall.posterior_low is not None and overall.posterior_high is not None:
        text += (
            f", and their posterior interval from {numbers.percent(overall.posterior_low)} to "
            f"{numbers.percent(overall.posterior_high)}"
        )
    yield text + "."
    yield Chart(
        "instability",
        f"Instability under refitting: {entry.label}",
        "Wide bands mean that another sample of this size would have given a different model. "
        "Where the refits spread beyond the dashed lines, the posterior interval is too narrow. "
        "The upper panels show means over equal groups of patients. All four are of the "
        "development cohort, so the lower two flatter the model.",
        partial(instability, found, entry.colour),
    )
    rows: list[Row] = []
    for name, each in found.optimism.items():
        figures = {
            "Apparent": each.apparent,
            "Optimism": each.optimism,
            "Corrected": each.corrected,
        }
        style = METRICS[name].style
        rows.append(
            {
                "Measure": METRICS[name].label,
                **{
                    label: cells.number(value, style, each.reason)
                    for label, value in figures.items()
                },
                "Refits": Cell(
                    f"{each.refits:,}", {"": each.refits}, note=each.reason, numeric=True
                ),
            }
        )
    yield ReportTable(
        "optimism",
        f"Performance corrected for optimism: {entry.label}",
        "Apparent performance is on the rows that the model learned from. Optimism is how much "
        "better a refit did on its own sample than on the cohort; the corrected figure takes it "
        "away, and should be near the out-of-sample one.",
        rows,
    )
    groups = {"all": overall, **{str(number): band for number, band in enumerate(found.bands, 1)}}
    yield Listing(
        "instability-groups",
        "The movement of risks, by group",
        [{"group": name, **dict(band)} for name, band in groups.items()],
    )
    yield Listing(
        "instability-curves",
        "The spread of the curves",
        [
            {"curve": name, **dict(zip(("x", "original", "low", "high"), point, strict=True))}
            for name, each in (
                ("calibration", found.calibration),
                ("net benefit", found.net_benefit),
            )
            for point in zip(each.x, each.original, each.low, each.high, strict=True)
        ],
    )
