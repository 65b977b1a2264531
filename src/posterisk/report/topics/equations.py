"""Each additive model written out, so that anyone can work a risk without this software."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from posterisk.core import numbers
from posterisk.core.estimates import Interval
from posterisk.core.wording import when
from posterisk.evidence.written.equation import Baseline, Equation
from posterisk.evidence.written.terms import Term
from posterisk.models.keys import Key
from posterisk.models.registry import MODELS
from posterisk.report import cells
from posterisk.report.document import Cell, Part, ReportTable, Row
from posterisk.report.lineup import Entry, Lineup
from posterisk.report.subject import by_horizon, level_of, outcome_words, predictor_cell
from posterisk.report.topics.card import exact
from posterisk.report.topics.nomograms import nomograms
from posterisk.study.parts import Development
from posterisk.study.results import Results

_CAUSES = ("", ", competing event")
_TWO_CAUSES = (
    "Each cause has its own LP. In each row of the baseline's table up to the horizon, let a be "
    "the rise in the event's H times its exp(LP), and b the same for the competing event. Start "
    "with S = 1. Each row adds S × (1 − exp(−a − b)) × a / (a + b) to the risk, and then "
    "multiplies S by exp(−a − b)."
)


def parts(development: Development, results: Results, lineup: Lineup) -> Iterator[Part]:
    saved = results.saved_model
    if saved and not ((model := MODELS[Key.parse(saved).model]).additive or model.projects):
        yield (
            f"The saved model ({lineup[saved].label}) is a network, with no equation. It is given "
            "in full by model.posterisk, an archive of JSON and arrays whose form is set out in "
            "the manual's page on the model file."
        )
    if not development.equations:
        return
    yield _gaps(development, lineup)
    leading = next(
        k for k in (saved, "short", *development.equations) if k in development.equations
    )
    for key in dict.fromkeys([leading, *development.equations]):
        equation, entry = development.equations[key], lineup[key]
        name, folded = key.replace("/", "-").replace("@", "-"), key not in (saved, "short")
        yield replace(_terms(name, equation, entry, results), folded=folded)
        if baseline := equation.formula.baseline:
            yield replace(_baseline(name, baseline, entry, results), folded=folded)
        yield from nomograms(name, equation, entry, results, folded=folded)


def _gaps(development: Development, lineup: Lineup) -> ReportTable:
    def gap(share: float) -> Cell:
        return cells.number(share, numbers.points)

    rows: list[Row] = [
        {
            "Model": lineup[key].cell,
            "Largest gap": gap(each.largest_gap),
            "Median gap": gap(each.median_gap),
            "Rows compared": cells.count(each.rows_compared),
            "Worked patient, by the equation": cells.number(each.worked.risk, numbers.percent),
            "By the model": cells.number(each.worked.model_risk, numbers.percent),
        }
        for key, each in development.equations.items()
    ]
    caption = (
        "An equation holds the mean of each coefficient, fitted on all rows, while a model's risk "
        "is the mean of its draws' risks. The gaps between the two are in percentage points, over "
        "development rows and any horizons. The performance in this "
        "report is that of the models."
    )
    return ReportTable(
        "equations", "How near each equation comes to its model", caption, rows, folded=True
    )


def _terms(name: str, equation: Equation, entry: Entry, results: Results) -> ReportTable:
    formula, worked = equation.formula, equation.worked
    rows: list[Row] = [
        {
            "Predictor": "Constant",
            "Term": "",
            **_by_cause("Coefficient", formula.constants),
            "Worked patient": "",
            **_by_cause("Adds", formula.constants),
        }
    ]
    for term, adds in zip(formula.terms, worked.adds, strict=True):
        first, *others = _lines(term, results)
        named = predictor_cell(results, term.predictor)
        example = {"Worked patient": _example(term, results), **_by_cause("Adds", adds)}
        rows.append({"Predictor": named, **first, **example})
        rows += [{"Predictor": replace(named, text=""), **line} for line in others]
    ends = zip(_CAUSES, equation.usual, strict=False)
    usual = {f"usual {end}{c}": x for c, both in ends for end, x in zip("<>", both, strict=True)}
    total = Cell("Linear predictor (LP)", {"": "Linear predictor (LP)", **usual})
    rows.append({"Predictor": total, **_by_cause("Adds", worked.linear)})
    link = outcome_words(results).link if len(formula.constants) == 1 else _TWO_CAUSES
    caption = (
        "LP is the constant plus every line that applies. A value outside a line's limits counts "
        f"there as the nearer limit. {link} For the worked "
        f"patient, who is made up, that is {numbers.percent(worked.risk)}{by_horizon(results)}. "
        "Only a predictor with a line for it may be blank; for another, the model averages over "
        "what the value could be. Coefficients have 95% credible limits"
        + when(
            MODELS[Key.parse(entry.key).model].projects, ", which ignore the choice of predictors"
        )
        + "."
    )
    return ReportTable(f"equation-{name}", f"The equation: {entry.label}", caption, rows)


def _by_cause(heading: str, values: Sequence[float | Interval]) -> dict[str, Cell]:
    return {
        heading + cause: cells.estimate(x, exact)
        if isinstance(x, Interval)
        else cells.number(x, exact)
        for cause, x in zip(_CAUSES, values, strict=False)
    }


def _lines(term: Term, results: Results) -> Iterator[Row]:
    for piece in term.pieces:
        text = f"× value, held between {exact(piece.low)} and {exact(piece.high)}"
        if piece.low < 0 and term.span and term.span[0] >= 0:
            text = f"× value, held at or under {exact(piece.high)}"  # no age is below 0
        said = Cell(text, {"": text, "from": piece.low, "to": piece.high})
        yield {"Term": said, **_by_cause("Coefficient", piece.slopes)}
    for level in term.levels:
        text = f"if {level_of(results, term.predictor, level.name)}"
        said = Cell(text, {"": text, "level": level.name, "code": level.code})
        yield {"Term": said, **_by_cause("Coefficient", level.adds)}
    if term.blank:
        yield {"Term": "instead, when not measured", **_by_cause("Coefficient", term.blank)}


def _example(term: Term, results: Results) -> Cell:
    for level in term.levels:
        if level.code == term.example:
            return Cell(level_of(results, term.predictor, level.name), numeric=True)
    span = dict(zip(("range from", "range to"), term.span or (), strict=False))
    return Cell(exact(term.example), {"": term.example, **span}, numeric=True)


def _baseline(name: str, baseline: Baseline, entry: Entry, results: Results) -> ReportTable:
    words = outcome_words(results)
    rows: list[Row] = [
        {
            "By": Cell(words.duration(time), {"": time}),
            **_by_cause("H", [own[at] for own in baseline.hazards]),
            "Baseline risk": cells.number(baseline.risks[at], numbers.percent),
        }
        for at, time in enumerate(baseline.times)
    ]
    kind = when(words.competing and len(baseline.hazards) == 1, " subdistribution")
    caption = (
        f"H is the cumulative{kind} hazard, and the risk is that of the event, where LP is 0. "
        "H starts at 0, and is a straight line between these times."
    )
    return ReportTable(f"baseline-{name}", f"The baseline: {entry.label}", caption, rows)
