"""Each additive model written out, so that anyone can work a risk without this software."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from posterisk.cohort.columns.names import unit_of_time
from posterisk.cohort.words import ColumnWords
from posterisk.core import numbers
from posterisk.core.estimates import Interval
from posterisk.core.wording import period, when, whole_years
from posterisk.evidence.presentation.additive import Baseline
from posterisk.evidence.presentation.equation import Equation
from posterisk.evidence.presentation.terms import DECIMALS, Piece, Term
from posterisk.models.keys import Key
from posterisk.models.registry import MODELS
from posterisk.report import cells
from posterisk.report.document import Cell, Part, ReportTable, Row
from posterisk.report.lineup import Entry, Lineup
from posterisk.report.subject import by_horizon, label_of, level_of, outcome_words, predictor_cell
from posterisk.report.topics.card import exact
from posterisk.report.topics.nomograms import nomograms
from posterisk.study.parts import Development
from posterisk.study.results import Results

_CAUSES = ("", ", competing event")
_ONE_INTERVAL = (
    "Let a = H × exp(LP) for the event, and b the same for the competing event, with H from the "
    "table of baseline hazards. The risk is (1 − exp(−a − b)) × a / (a + b)."
)
_SEVERAL_INTERVALS = (
    "The risk is a sum over the intervals between the times in the table of baseline hazards. In "
    "each, let a be the rise in H, multiplied by exp(LP), for the event, and b the same for the "
    "competing event. The interval adds S × (1 − exp(−a − b)) × a / (a + b), where S is 1 in the "
    "first interval and is multiplied by exp(−a − b) after each."
)


def parts(development: Development, results: Results, lineup: Lineup) -> Iterator[Part]:
    saved = results.saved_model
    model = MODELS[Key.parse(saved).model] if saved else None
    if saved and model and not (model.additive or model.projects):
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
            "The example, by the equation": cells.number(each.worked.risk, numbers.percent),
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
            **_coefficients(formula.constants),
            "Example": "",
            "Adds": _adds(formula.constants),
        }
    ]
    for term, adds in zip(formula.terms, worked.adds, strict=True):
        named = predictor_cell(results, term.predictor)
        example = {"Example": _example(term, results), "Adds": _adds(adds)}
        for place, line in enumerate(_lines(term, results)):
            heading = replace(named, text=when(not place, label_of(results, term.predictor)))
            rows.append({"Predictor": heading, **line, **({} if place else example)})
    ends = zip(_CAUSES, equation.usual, strict=False)
    usual = {f"usual {end}{c}": x for c, both in ends for end, x in zip("<>", both, strict=True)}
    total = Cell("Linear predictor (LP)", {"": "Linear predictor (LP)", **usual})
    rows.append({"Predictor": total, "Adds": _adds(worked.linear)})
    caption = " ".join(filter(None, _instructions(equation, entry, results)))
    return ReportTable(f"equation-{name}", f"The equation: {entry.label}", caption, rows)


def _instructions(equation: Equation, entry: Entry, results: Results) -> Iterator[str]:
    formula, worked, words = equation.formula, equation.worked, outcome_words(results)
    pieces = [piece for term in formula.terms for piece in term.pieces]
    chosen = MODELS[Key.parse(entry.key).model].projects
    yield (
        f"Coefficients are on the {words.scale} scale, with 95% credible intervals"
        f"{when(chosen, ' that do not allow for the choice of predictors')}."
    )
    yield "The linear predictor (LP) is the constant plus each predictor's contribution."
    yield when(pieces, "A measurement adds its coefficient for each unit shown.")
    yield when(
        any(piece.low is not None or piece.high is not None for piece in pieces),
        "Where a range is given, first hold the value within that range, and then subtract the "
        "range's lower end, if it has one.",
    )
    yield when(
        any(term.blank for term in formula.terms),
        "One that was not measured adds the amount on that row instead.",
    )
    yield when(
        not all(term.blank for term in formula.terms),
        "A predictor without such a row must be known."
        if any(term.blank for term in formula.terms)
        else "Every predictor must be known.",
    )
    example = f"The example is a hypothetical patient, whose LP is {_amount(worked.linear[0])}"
    if formula.baseline and worked.linear[1:]:
        yield _SEVERAL_INTERVALS if formula.baseline.times[1:] else _ONE_INTERVAL
        example += f" for the event and {_amount(worked.linear[1])} for the competing event,"
    else:
        yield words.link
    yield f"{example} and whose risk{by_horizon(results)} is {numbers.percent(worked.risk)}."
    yield (
        "The model itself averages risks over its posterior, and differs from this equation by a "
        f"median of {numbers.points(equation.median_gap)} percentage points (at most "
        f"{numbers.points(equation.largest_gap)})."
    )


def _amount(value: float) -> str:
    """To the coefficients' decimals, or to as many more as make it exact."""
    whole, _, decimals = exact(value).partition(".")
    return f"{whole}.{decimals.ljust(DECIMALS, '0')}"


def _adds(by_cause: Sequence[float]) -> Cell:
    values = dict(zip(("", "to the competing event"), by_cause, strict=False))
    return Cell(_amount(by_cause[0]), values, numeric=True)


def _coefficients(by_cause: Sequence[float | Interval]) -> dict[str, Cell]:
    return {
        f"Coefficient{cause}": cells.estimate(x, _amount)
        if isinstance(x, Interval)
        else cells.number(x, _amount)
        for cause, x in zip(_CAUSES, by_cause, strict=False)
    }


def _lines(term: Term, results: Results) -> Iterator[Row]:
    unit = results.words.get(term.predictor, ColumnWords()).unit
    per = f"per {exact(term.unit)}"
    if term.unit == 1 and (time := unit_of_time(unit)):
        per = f"per {time.removesuffix('s')}"
    elif unit:
        per += unit if unit == "%" else f" {unit}"
    elif term.unit == 1:
        per = "per unit"
    for piece in term.pieces:
        text = per + _range(piece)
        said = Cell(text, {"": text, "per": term.unit, "from": piece.low, "to": piece.high})
        yield {"Term": said, **_coefficients(piece.slopes)}
    for level in term.levels:
        if level.code != term.example:
            text = f"{level_of(results, term.predictor, level.name)} versus "
            text += _example(term, results).text
            said = Cell(text, {"": text, "level": level.name, "code": level.code})
            yield {"Term": said, **_coefficients(level.adds)}
    if term.blank:
        yield {"Term": "not measured", **_coefficients(term.blank)}


def _range(piece: Piece) -> str:
    if piece.low is None:
        return "" if piece.high is None else f", up to {exact(piece.high)}"
    if piece.high is None:
        return f", above {exact(piece.low)}"
    return f", from {exact(piece.low)} to {exact(piece.high)}"


def _example(term: Term, results: Results) -> Cell:
    for level in term.levels:
        if level.code == term.example:
            text = level_of(results, term.predictor, level.name)
            return Cell(text, {"": text, "code": level.code}, numeric=True)
    span = dict(zip(("range from", "range to"), term.span or (), strict=False))
    return Cell(exact(term.example), {"": term.example, **span}, numeric=True)


def _baseline(name: str, baseline: Baseline, entry: Entry, results: Results) -> ReportTable:
    words = outcome_words(results)
    rows: list[Row] = [
        {
            "Time": Cell(words.duration(time), {"": time}, aside=_in_years(time, words.time_unit)),
            **{
                f"H{cause}": cells.number(own[at], exact)
                for cause, own in zip(_CAUSES, baseline.hazards, strict=False)
            },
        }
        for at, time in enumerate(baseline.times)
    ]
    kind = when(words.competing and len(baseline.hazards) == 1, " subdistribution")
    caption = f"H is the cumulative{kind} hazard for a linear predictor of 0."
    return ReportTable(f"baseline-{name}", f"Baseline hazards: {entry.label}", caption, rows)


def _in_years(time: float, unit: str | None) -> str:
    return when(whole_years(time, unit), period(time, unit))
