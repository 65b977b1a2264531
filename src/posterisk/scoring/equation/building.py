"""Make an equation into a model with one draw and no profile, and check its worked examples.

The equation is a derived predictor, which is all that the model reads. Its columns are predictors
too, so that they are described, imputed and updated as any others are.
"""

from decimal import Decimal
from math import exp
from typing import Literal

import numpy as np

from posterisk.cohort.expressions import Expression, parse
from posterisk.cohort.expressions.evaluation import Bound
from posterisk.cohort.expressions.kinds import column_kinds
from posterisk.cohort.expressions.tree import written
from posterisk.cohort.loading.patients import code_records
from posterisk.cohort.schema import Column, Outcome, Predictor, Schema, TimeFrame
from posterisk.cohort.words import ColumnWords
from posterisk.core.errors import PosteriskError
from posterisk.core.wording import quoted, suggest
from posterisk.scoring.about import About, Published
from posterisk.scoring.cohort_profile import NoProfile
from posterisk.scoring.equation.file import EquationFile, Example
from posterisk.scoring.graph.encoding import Encoding, Interpolated, Standardised, Step
from posterisk.scoring.graph.heads import HazardHead, Head, LogisticHead
from posterisk.scoring.graph.layers import Affine, Block
from posterisk.scoring.graph.posterior import FrozenPosterior
from posterisk.scoring.referral import Referral, ReferralPlan
from posterisk.scoring.scores import AnyScorer, Scorer
from posterisk.stats.inputs import log_odds
from posterisk.tables.cells import NO_WORDS, YES_WORDS, key

UNNAMED = "the outcome"
_NO_THRESHOLD = 0.5  # a model needs one, though no decision is given from it
_STEP = 1e-6  # of a point: how sharply one row of a table of risks gives way to the next
_ROUNDING = 0.01  # of a worked example's result, since a paper rounds along the way


def model_of(kind: type[AnyScorer], equation: EquationFile, name: str) -> AnyScorer:
    """`name` becomes the model's key. Raise if a worked example does not come out."""
    columns, horizons = _columns(equation), equation.horizons
    total = f"{name} {'points' if equation.points else 'score'}"
    # A date cannot be a predictor, though the equation may read one.
    own = [column.as_predictor() for column in columns if not column.dates]
    expression, step = _total(equation, len(own))
    frame = horizons and TimeFrame(time="time", horizons=horizons, unit=equation.time_unit)
    label = equation.outcome_label or UNNAMED
    schema = Schema(
        predictors=(*own, Predictor(name=total, kind="number")),
        outcome=Outcome(
            name="outcome", event="1", non_event="0", follow_up=frame or None, event_label=label
        ),
        columns=columns,
        derived={total: expression},
    )
    block = Block("linear", (0,), (Affine(np.ones((1, 1, 1)), np.zeros((1, 1))),))
    posterior = FrozenPosterior(Encoding(steps=(step,)), (block,), _head(equation))
    published = Published(
        source=equation.source,
        form=equation.form,
        equation=equation.expression.text,
        table=equation.baseline_survival or equation.risks,
        horizons=tuple(sorted(horizons)),
        allows_for_competing_events=equation.allows_for_competing_events,
        examples=len(equation.examples),
    )
    model = kind(
        key=name,
        schema=schema,
        posterior=posterior,
        threshold=equation.threshold or _NO_THRESHOLD,
        referral=Referral(plan=ReferralPlan()),
        profile=NoProfile(schema.predictors, posterior.encoding.sources),
        about=About(
            **equation.model_dump(include={"title", "population", "action"}),
            published=published,
            threshold_stands_in=equation.threshold is None,
        ),
    )
    for number, example in enumerate(equation.examples, start=1):
        _check(example, f"Example {number}", equation, model)
    return model


def _columns(equation: EquationFile) -> tuple[Column, ...]:
    expression = equation.expression
    for name in equation.columns.keys() - expression.columns:
        hint = suggest(name, expression.columns)
        raise PosteriskError(f"`columns` names {name!r}, which the equation does not use. {hint}")
    kinds = column_kinds([expression], lambda name: "number", "number")
    columns = tuple(
        _column(name, kind, equation.columns.get(name, ColumnWords()))
        for name, kind in kinds.items()
    )
    for constant, name, level in Bound(expression, columns).compared:
        if level is None:
            raise PosteriskError(
                f"The equation has {written(constant)}, which is not among the levels of {name!r}."
            )
    return columns


def _column(name: str, kind: str, words: ColumnWords) -> Column:
    """A file may hold a level's code or its name."""
    aliases = {key(said): code for code, said in words.levels.items() if key(said) != key(code)}
    if kind == "text":
        if len(words.levels) < 2:
            raise PosteriskError(
                f"List every level of {name!r}, so that another spelling is not taken for one of "
                f'the rest. For example: columns.{name}.levels = {{ F = "Female", M = "Male" }}'
            )
        return Column(
            name=name,
            kind="category",
            levels=tuple(words.levels),
            aliases=aliases,
            label=words.label,
            words=words,
        )
    if set(words.levels) == {"0", "1"} or words.limits == (0, 1):
        aliases = dict.fromkeys(YES_WORDS, "1") | dict.fromkeys(NO_WORDS, "0") | aliases
    dates: Literal["year"] | None = "year" if kind == "date" else None
    return Column(
        name=name, kind="number", aliases=aliases, dates=dates, label=words.label, words=words
    )


def _total(equation: EquationFile, position: int) -> tuple[Expression, Step]:
    """The derived predictor, and the step that puts it on the scale of the model's head."""
    expression, is_timed = equation.expression, bool(equation.horizons)
    if equation.points:
        totals, risks = np.array(sorted(equation.risks.items())).T
        scores = np.log(-np.log1p(-risks)) if is_timed else log_odds(risks)
        knots = np.column_stack([totals - 2 * _STEP, totals - _STEP]).ravel()[1:]
        scores = scores.repeat(2)[:-1].tolist()
        step = Interpolated(predictor=position, fill=0, knots=knots.tolist(), scores=scores)
        return expression, step
    if equation.log_odds and is_timed:
        expression = parse(f"log(log(1 + exp({expression})))")
    return expression, Standardised(predictor=position, fill=0, centre=0, scale=1)


def _head(equation: EquationFile) -> Head:
    if not (horizons := equation.horizons):
        return LogisticHead()
    ends = np.array(sorted(horizons))
    # Without a baseline, the equation's total is the log of the cumulative hazard itself.
    survival = [equation.baseline_survival.get(time, exp(-1)) for time in sorted(horizons)]
    hazards = np.diff(-np.log(survival), prepend=0) / np.diff(ends, prepend=0)
    return HazardHead.proportional(ends, hazards[None, None], horizons[0])


def _check(example: Example, subject: str, equation: EquationFile, model: Scorer) -> None:
    names = [column.name for column in model.schema.columns]
    if set(example.patient) != set(names):
        raise PosteriskError(f"{subject} must give exactly these values: {quoted(names, 99)}.")
    patients = code_records([example.patient], model.schema)
    if patients.flags:
        raise PosteriskError(f"{subject} cannot be worked out. {'; '.join(patients.flags[0])}.")
    if example.horizon not in (None, *equation.horizons):
        raise PosteriskError(f"{subject} has a horizon for which the equation gives no risk.")
    posterior = model.posterior.at(example.horizon) if example.horizon else model.posterior
    risk = float(posterior.risk_draws(patients.values)[0, 0])
    value = float(patients.values[0, -1])
    if equation.log_odds and equation.horizons:
        value = float(log_odds(np.array(risk)))
    for what, stated, found, size in (
        ("value", example.value, value, 1),
        ("risk", example.risk, risk, min(risk, 1 - risk)),
    ):
        if stated is not None and not abs(found - stated) <= _last_digit(stated) + _ROUNDING * size:
            raise PosteriskError(
                f"{subject} should have a {what} of {stated:g}, but the equation gives "
                f"{found:.4g}. Compare each coefficient, sign and unit with the paper's."
            )


def _last_digit(number: float) -> float:
    """Half a unit in the last place that was written, which is at least the second decimal."""
    exponent = int(Decimal(repr(number)).normalize().as_tuple().exponent)
    return 0.5 * 10.0 ** min(exponent, -2)
