"""An equation's nomogram, in the study's words. With a competing event, each cause has one."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from matplotlib.figure import Figure

from posterisk.core import numbers
from posterisk.core.wording import duration, when
from posterisk.evidence.presentation.equation import Equation
from posterisk.evidence.presentation.nomogram import (
    LONGEST,
    Nomogram,
    RiskScale,
    Scale,
    risk_scales,
)
from posterisk.report.charts.nomogram import Ruler, nomogram
from posterisk.report.document import Chart, Part
from posterisk.report.lineup import Entry
from posterisk.report.subject import label_of, level_of, outcome_words
from posterisk.study.results import Results

_MOST_PREDICTORS = 32
_HOW = (
    "Read each value's points from the top ruler, add them, and read the risk under the total. A "
    "curve that turns back goes on in a further line. The equation has any value that is not shown."
)
_FOR_COMPETING = " Take the ruler nearest to the competing event's total, from the next figure."


def nomograms(
    name: str, equation: Equation, entry: Entry, results: Results, *, folded: bool
) -> Iterator[Part]:
    terms, competes = len(equation.formula.terms), len(equation.formula.constants) > 1
    if terms > _MOST_PREDICTORS:
        yield f"{entry.label} has {terms} predictors, which are too many for a nomogram."
    if not 0 < terms <= _MOST_PREDICTORS:
        return
    title, draw = f"Nomogram: {entry.label}", partial(_drawing, equation, results)
    caption = _HOW + when(competes, _FOR_COMPETING)
    yield Chart(f"nomogram-{name}", title, caption, draw(0), folded=folded)
    if competes:
        title, caption = f"{title}, competing event", "Its total chooses the ruler of risk above."
        yield Chart(f"nomogram-{name}-competing", title, caption, draw(1), folded=True)


def _drawing(equation: Equation, results: Results, cause: int) -> Callable[[], Figure]:
    both = [Nomogram.of(equation, each) for each in range(len(equation.formula.constants))]
    risks = [] if cause else risk_scales(equation, both, results.outcome.horizons)
    return partial(
        nomogram,
        [ruler for scale in both[cause].scales for ruler in _rulers(scale, results)],
        LONGEST,
        both[cause].totals,
        [_risk_ruler(each, outcome_words(results).time_unit) for each in risks],
    )


def _rulers(scale: Scale, results: Results) -> Sequence[Ruler]:
    def text(value: float | str | None) -> str:
        if isinstance(value, str):
            return level_of(results, scale.predictor, value)
        return "not measured" if value is None else numbers.significant(value, 6)

    return [
        Ruler(
            when(not row, label_of(results, scale.predictor, unit=True)),
            [(text(value), at) for value, at in line],
            [text(value) for value, _ in line if not isinstance(value, float)],
        )
        for row, line in enumerate(scale.lines)
    ]


def _risk_ruler(scale: RiskScale, unit: str | None) -> Ruler:
    title = "Risk" if scale.horizon is None else f"Risk by {duration(scale.horizon, unit)}"
    if scale.competing_total is not None:
        title += f", competing total {scale.competing_total:g}"
    return Ruler(title, [(numbers.level(risk), at) for risk, at in scale.marks])
