"""Made-up patients, from the rounded aggregates that the model file holds. None is anyone's row."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from posterisk.cohort.arms import under_control
from posterisk.cohort.loading.patients import code_records
from posterisk.cohort.schema import Column
from posterisk.core.records import Bools, Floats
from posterisk.core.rounding import to_digits
from posterisk.evidence.presentation.terms import example_of
from posterisk.exporting.inputs import Input, Inputs
from posterisk.scoring.checks.familiarity import flagged
from posterisk.scoring.missing.conditioning import FILLS
from posterisk.scoring.model import RiskModel
from posterisk.scoring.summary import summarise
from posterisk.service.derived_fields import example_values
from posterisk.service.form import named_values
from posterisk.tables.dates import iso

_USUAL_ROWS = _UNUSUAL_ROWS = 5000
_CHECKS, _CANDIDATES = 6, 100
_DATE_OFFSETS = (-25_000, -18_000, -2000, -30, -3, 0, 2)  # in days, to suit an age or a stay
_NEARLY_CERTAIN = 0.001
_SIZES = (0, 1, 1, 2, 3, 5, 10, 50)
_DIGITS, _FIGURE_DIGITS = 3, 9

Cell = float | str | None


class MadeUpCohort(NamedTuple):
    """Coded matrices, with no value that an export cannot handle."""

    example: Floats  # one typical patient
    usual: Floats  # distributed as the development cohort was
    unusual: Floats  # each with one value at the far end of its range, or any of its levels


def _typical(model: RiskModel, each: Input) -> float:
    value = example_of(model.profile.of_predictor(each.position))
    return min(each.levels) if each.levels and value not in each.levels else value


def _choices(model: RiskModel, each: Input, *, far: bool = False) -> list[float]:
    """A category's levels, or some of a number's quantiles, or the ends of its range."""
    spread = model.profile.of_predictor(each.position).spread
    if each.levels or spread is None:
        return list(each.levels) or [0.0, 1.0]
    return [spread.floor, spread.low, spread.high, spread.ceiling] if far else list(spread.knots)


def made_up_cohort(model: RiskModel, inputs: Inputs) -> MadeUpCohort:
    rng = np.random.default_rng(0)  # so that one model always gives one file
    example = np.zeros((1, len(model.schema.predictors)))
    usual = _drawn(model, rng) if model.joint else np.full((_USUAL_ROWS, example.size), np.nan)
    for each in inputs.predictors:
        example[0, each.position], x = _typical(model, each), usual[:, each.position]
        lacking = ~each.handles(x) | (model.joint is None)
        x[lacking] = rng.choice(_choices(model, each), lacking.sum())
    unusual = usual[rng.integers(len(usual), size=_UNUSUAL_ROWS)]
    for first, each in enumerate(inputs.predictors):
        x = unusual[first :: len(inputs.predictors), each.position]
        x[:] = rng.choice(_choices(model, each, far=True), len(x))
    matrices = (example, usual, unusual)
    return MadeUpCohort(*(under_control(model.schema.predictors, each) for each in matrices))


def _drawn(model: RiskModel, rng: np.random.Generator) -> Floats:
    """The fills of a patient of whom nothing is known are a sample of the joint distribution."""
    joint, nothing = model.joint, np.full((1, len(model.schema.predictors)), np.nan)
    assert joint is not None
    rounds = (
        replace(joint, noise=rng.standard_normal(joint.noise.shape))
        for _ in range(-(-_USUAL_ROWS // FILLS))
    )
    fills = [each.fills(nothing, np.isnan(nothing), np.arange(FILLS))[:, 0] for each in rounds]
    return np.vstack(fills)[:_USUAL_ROWS]


class Checks(NamedTuple):
    cells: dict[str, list[Cell]]  # by column
    scored: Floats  # the model's coded matrix of those who get a risk
    has_risk: list[bool]

    def expected(self, found: Floats | None) -> list[float | None]:
        """From a figure for each of those to one for every patient, or None."""
        figures = (to_digits(x, _FIGURE_DIGITS) for x in ([] if found is None else found.tolist()))
        return [next(figures, None) if has else None for has in self.has_risk]


def check_patients(model: RiskModel, inputs: Inputs) -> Checks:
    """A few complete patients, one with every blank that has a risk, and one with all blank."""
    patients = _complete_patients(model, inputs)
    never_blank = (each.predictor for each in inputs.predictors if not each.takes_blank)
    needed = {name for each in never_blank for name in inputs.schema.sources(each)}
    if 0 < len(needed) < len(inputs.columns):
        patients.append({name: x if name in needed else None for name, x in patients[0].items()})
    patients.append(dict.fromkeys(patients[0]))
    values, has_risk = _coded(model, inputs, patients)
    cells = {name: [patient[name] for patient in patients] for name in patients[0]}
    return Checks(cells, values[has_risk], has_risk.tolist())


def _complete_patients(model: RiskModel, inputs: Inputs) -> list[dict[str, Cell]]:
    """Each column is drawn alone. Of many such patients, the most ordinary are kept."""
    rng, cells = np.random.default_rng(0), {}
    typical = example_values(inputs.schema, lambda at: _typical(model, inputs.predictors[at]))
    places = {each.name: at for at, each in enumerate(model.schema.predictors)}
    for column in inputs.columns:
        own, place = inputs.of_column(column), places.get(column.name)
        spread = None if place is None else model.profile.of_predictor(place).spread
        if own:
            choices = _choices(model, own)
        elif spread:
            choices = list(spread.knots)
        elif place is None or column.levels:
            choices = _around(column, float(typical[column.name] or 0))
        else:
            choices = _of_any_size(column)
        drawn = np.concatenate([rng.permutation(choices) for _ in range(_CANDIDATES)])
        cells[column.name] = [_cell(column, x) for x in drawn[:_CANDIDATES].tolist()]
    patients = [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]
    values, has_risk = _coded(model, inputs, patients)
    # A risk of nearly 0 or 1 would hide a mistake.
    risk = summarise(model.posterior, values, model.threshold).risk
    oddities = 1.0 * (np.minimum(risk, 1 - risk) < _NEARLY_CERTAIN)
    for each in inputs.predictors:
        x, spread = values[:, each.position], model.profile.of_predictor(each.position).spread
        if spread and each.predictor.name in inputs.schema.derived:
            oddities += (x < spread.low) | (x > spread.high)
    return [patients[at] for at in np.lexsort((oddities, ~has_risk))[:_CHECKS]]


def _coded(
    model: RiskModel, inputs: Inputs, patients: list[dict[str, Cell]]
) -> tuple[Floats, Bools]:
    """The model's coded matrix, and which patients an export gives a risk."""
    # Each row stands alone, as it does in an export, even if the model is of visits.
    outcome = inputs.schema.outcome.model_copy(update={"follow_up": None})
    coded = code_records(patients, inputs.schema.model_copy(update={"outcome": outcome}))
    values = np.zeros((len(patients), len(model.schema.predictors)))
    values[:, [each.position for each in inputs.predictors]] = coded.values
    handled = np.all([each.handles(values[:, each.position]) for each in inputs.predictors], axis=0)
    values = under_control(model.schema.predictors, values)
    return values, handled & ~flagged(coded.flags, len(patients))


def _around(column: Column, typical: float) -> list[float]:
    """Values for a column that only expressions use, of which the model has no profile."""
    if column.levels:
        return list(range(len(column.levels)))
    if column.dates:
        return [typical + days for days in _DATE_OFFSETS]
    if typical.is_integer() and abs(typical) < 10:  # it may be a code or a count
        return [typical]
    return [to_digits(typical * factor, _DIGITS) for factor in (0.9, 0.95, 1, 1.05, 1.1)]


def _of_any_size(column: Column) -> list[float]:
    """Values for an equation's column, of which at most the range or the named values are known."""
    low, high = column.words.limits
    if named := named_values(column, None):
        return named
    if np.isfinite([low, high]).all():
        return [to_digits(x, _DIGITS) for x in np.linspace(low, high, 2 if high == 1 else 5)]
    return list(_SIZES)


def _cell(column: Column, value: float) -> Cell:
    if column.levels or column.dates:
        return iso(value) if column.dates else column.levels[int(value)]
    return float(np.clip(value, *column.words.limits))
