"""What the fitted models learned: partial effects, their shapes, and variable importance."""

from collections.abc import Iterator
from functools import partial

from posterisk.core import numbers
from posterisk.core.wording import when
from posterisk.models.diagnostics import Effect, Importance, Learned
from posterisk.models.keys import Key
from posterisk.report import cells
from posterisk.report.charts import fits as charts
from posterisk.report.charts.forest import MOST_ROWS, Line, Scale, forest
from posterisk.report.document import Chart, Listing, Part, ReportTable
from posterisk.report.lineup import Entry, Lineup
from posterisk.report.subject import label_of, level_of, outcome_words
from posterisk.study.parts import Development, Fits
from posterisk.study.results import Results

_MOST_CURVES = 12
_FEWEST_ON_A_CURVE = 3


def plotted_fits(development: Development, main: str) -> dict[str, Fits]:
    """The fits that get a panel: the focus's first, then those without rebalancing."""
    focus = str(Key.parse(main).raw)
    keys = [focus, *(key for key in development.fits if Key.parse(key).condition == "none")]
    return {key: development.fits[key] for key in keys if key in development.fits}


def origin(fits: Fits) -> str:
    return "the final fit" if fits.final else "the first fold's fit"


def _effect_range(effect: Effect) -> float:
    heights = [each.value for each in effect.log_odds] or [0]
    return max(heights) - min(heights)


def _is_curve(effect: Effect) -> bool:
    return len(effect.at) >= _FEWEST_ON_A_CURVE and not isinstance(effect.at[0], str)


def _effects(entry: Entry, learned: Learned, basis: str, results: Results) -> Iterator[Part]:
    ranked = sorted(learned.effects, key=_effect_range, reverse=True)
    named = [(label_of(results, effect.predictor, unit=True), effect) for effect in ranked]
    curves = [each for each in named if _is_curve(each[1])]
    reading = f"against the cohort's average, with 95% credible limits, from {basis}."
    some = " The largest effects are drawn; the file has all."
    if curves:
        yield Chart(
            "effect-curves",
            f"Partial effects of continuous predictors: {entry.label}",
            f"Each curve is the change in {learned.scale} {reading} Above 0 it is raised, "
            "and a band that holds 0 throughout shows no clear effect."
            + when(len(curves) > _MOST_CURVES, some),
            partial(charts.effects, curves[:_MOST_CURVES], entry.colour, learned.scale),
        )
    lines = []
    for name, effect in named:
        if not _is_curve(effect):
            levels = [at if isinstance(at, str) else numbers.significant(at) for at in effect.at]
            lines.append(Line(name))
            lines += [
                Line(level_of(results, effect.predictor, level), [value], entry.colour)
                for level, value in zip(levels, effect.log_odds, strict=True)
            ]
    if shown := lines[:MOST_ROWS]:
        yield Chart(
            "effect-levels",
            f"Partial effects of categorical predictors: {entry.label}",
            f"Each level's change in {learned.scale} {reading}"
            + when(len(lines) > MOST_ROWS, some),
            partial(
                forest,
                shown if shown[-1].values else shown[:-1],
                [Scale(learned.scale.capitalize(), 0)],
            ),
            folded=bool(curves),
        )


def _labelled(importance: Importance, results: Results) -> Importance:
    """Replace the predictors' names by labels, unless two of them share a label."""
    sizes = {label_of(results, name): size for name, size in importance.by_predictor.items()}
    if len(sizes) < len(importance.by_predictor):
        return importance
    return importance.model_copy(update={"by_predictor": sizes})


def parts(development: Development, results: Results, lineup: Lineup) -> Iterator[Part]:
    shown = plotted_fits(development, results.focus)
    for key, fits in shown.items():
        if fits.diagnostics.learned:
            yield from _effects(lineup[key], fits.diagnostics.learned, origin(fits), results)
            break
    learned = {
        k: f.diagnostics.learned for k, f in development.fits.items() if f.diagnostics.learned
    }
    words = outcome_words(results)
    yield ReportTable(
        "shapes",
        "How much is linear",
        f"Shares of the variance of the {words.scale}, with 95% credible limits. When nearly all "
        f"is linear, {words.regression} regression should do as well. Uncertainty adds to the "
        "other two shares, "
        "so a lower limit above 0 is no evidence of a curve or an interaction.",
        [
            {
                "Model": lineup[key].cell,
                **{
                    name.capitalize(): cells.estimate(share, numbers.percent)
                    for name, share in each.shares.items()
                },
            }
            for key, each in learned.items()
        ],
    )
    ranked = [
        (lineup[k], f.diagnostics.importance) for k, f in shown.items() if f.diagnostics.importance
    ]
    if ranked:
        yield Chart(
            "importance-by-model",
            "What each model leans on",
            "Each model's leading predictors, by its own measure on training rows. Compare the "
            "orders, not the lengths.",
            partial(
                charts.importance, [(entry, _labelled(each, results)) for entry, each in ranked]
            ),
            folded=True,
        )
    yield Listing(
        "effects",
        "Every effect",
        [
            {"key": key, "predictor": effect.predictor, "at": at, **cells.flat(value)}
            for key, each in learned.items()
            for effect in each.effects
            for at, value in zip(effect.at, effect.log_odds, strict=True)
        ],
    )
    yield Listing(
        "importance-by-model-in-full",
        "Every fit's importance of every predictor",
        [
            {"key": key, "method": importance.method, "predictor": name, "importance": size}
            for key, fits in development.fits.items()
            if (importance := fits.diagnostics.importance)
            for name, size in importance.by_predictor.items()
        ],
    )
