"""Monotonic constraints: resolve the plan's directions, and check them against the data."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from posterisk.cohort.columns.level_order import level_order
from posterisk.cohort.schema import Column, Predictor, Schema
from posterisk.core.errors import PosteriskError
from posterisk.core.findings import Finding, Status
from posterisk.core.phrases import Option, phrase
from posterisk.core.wording import listed, quoted, suggest
from posterisk.models.contradiction import Contradiction, contradictions
from posterisk.models.registry import MODELS
from posterisk.models.training import Training
from posterisk.study.planning.plan import Plan
from posterisk.study.planning.splits import stream

_KEYS = {1: "increasing", -1: "decreasing"}
_MOVES = {1: "rise", -1: "fall"}


def with_directions(training: Training, schema: Schema, plan: Plan) -> Training:
    """Add the plan's directions to the training data. Raise if one cannot be followed."""
    known = {predictor.name.casefold(): predictor for predictor in schema.predictors}
    directions, orders = dict[str, int](), {}
    for sign, key in _KEYS.items():
        for name in getattr(plan, key):
            predictor = known.get(name.strip().casefold())
            if predictor is None:
                offer = suggest(name, (each.name for each in known.values()))
                said = "{} names {!r}, which is not a predictor. {}"
                raise PosteriskError(phrase(said, Option(key), name, offer))
            if directions.setdefault(predictor.name, sign) != sign:
                said = "{increasing} and {decreasing} both name {!r}. Keep one."
                raise PosteriskError(phrase(said, predictor.name))
            if predictor.kind == "category":
                orders[predictor.name] = _order(predictor, schema, key)
    directions = _through_expressions(schema, directions) | directions
    return replace(training, directions=directions, level_order=orders)


def _through_expressions(schema: Schema, directions: Mapping[str, int]) -> dict[str, int]:
    """Pass each direction on to the predictors derived from it, which would otherwise break it."""
    inherited = {}
    for name, expression in schema.derived.items():
        sources = [column for column in expression.columns if column in directions]
        if not sources or name in directions:
            continue
        signs = {directions[column] for column in sources}
        if len(signs) > 1 or not all(map(expression.never_falls_with, sources)):
            said = "{!r} has a direction, but risk would also move with it through {!r}. Give "
            said += "that a direction too, with {increasing} or {decreasing}."
            raise PosteriskError(phrase(said, sources[0], name))
        inherited[name] = signs.pop()
    return inherited


def direction_options(training: Training) -> dict[str, tuple[str, ...]]:
    """The plan's `increasing` and `decreasing`, with names as the cohort spells them."""
    pairs = training.directions.items()
    return {key: tuple(name for name, own in pairs if own == sign) for sign, key in _KEYS.items()}


def _order(predictor: Predictor, schema: Schema, key: str) -> tuple[int, ...]:
    found = (each for each in schema.columns if each.name == predictor.name)
    column = next(found, Column(**dict(predictor)))
    if (order := level_order(column)) is None:
        said = (
            "{} names {!r}, whose levels show no order: {}. Put a number before each in the file, "
            "lowest first, and blank any that means unknown; or give it no direction."
        )
        raise PosteriskError(phrase(said, Option(key), column.name, quoted(column.levels, 12)))
    return order


def direction_findings(training: Training, plan: Plan) -> Iterator[Finding]:
    """State the directions, the models that ignore them, and any that the data contradict."""
    if not training.directions:
        return
    yield _stated(training)
    yield from _not_followed(plan)
    try:
        found = list(contradictions(training, stream(plan.seed, "directions")))
    except (ArithmeticError, ValueError, PosteriskError) as error:
        message = f"The directions could not be checked against the data: {error}"
        yield Finding(code="direction-contradicted", status=Status.NOT_ASSESSED, message=message)
    else:
        yield from (_contradicted(training, each) for each in found)


def _stated(training: Training) -> Finding:
    """List the directions, with each category's inferred order for the user to check."""

    def along(predictor: Predictor) -> str:
        order = " < ".join(
            predictor.levels[k] for k in training.level_order.get(predictor.name, ())
        )
        return repr(predictor.name) + f" ({order})" * bool(order)

    pairs = list(zip(training.predictors, training.signs, strict=True))
    parts = [
        f"{move} with {listed(names, most=40)}"
        for sign, move in _MOVES.items()
        if (names := [along(predictor) for predictor, own in pairs if own == sign])
    ]
    message = (
        f"With a patient's other values known and fixed, risk may only {', and '.join(parts)}."
    )
    if training.target.competes:
        message += (
            " To hold that, hazard models fit the subdistribution hazard (Fine and Gray), and give "
            "no risk of the competing event."
        )
    columns = tuple(training.directions)
    return Finding(code="directions", status=Status.PASS, message=message, columns=columns)


def _not_followed(plan: Plan) -> Iterator[Finding]:
    free = [name for name in plan.models if not MODELS[name].follows_directions]
    if not free:
        return
    message = f"{quoted(free)} cannot follow known directions, and so ignored them."
    saved = next((key.model for key in plan.save_candidates), None)
    if saved not in free:
        yield Finding(code="directions-ignored", status=Status.NOT_ASSESSED, message=message)
        return
    yield Finding(
        code="directions-ignored",
        status=Status.CONCERN,
        message=f"{message} The saved model's risks may move against them.",
        repair=phrase("Put 'bayes' or a regression in {models}, and name it with {save}."),
        subject=saved,
    )


def _contradicted(training: Training, found: Contradiction) -> Finding:
    predictor, sign = training.predictors[found.predictor], training.signs[found.predictor]
    lower, upper = (
        repr(predictor.levels[int(x)]) if predictor.levels else f"{x:,.4g}"
        for x in (found.lower, found.upper)
    )
    measure = training.target.ratio
    ratio, low, high = found.ratio
    return Finding(
        code="direction-contradicted",
        status=Status.CONCERN,
        message=f"Risk was told to {_MOVES[sign]} with {predictor.name!r}, but in these data it "
        f"{_MOVES[-sign]}s from {lower} to {upper}, given the other predictors ({measure} "
        f"{ratio:.2f}, 95% interval {low:.2f} to {high:.2f}). Models that follow the direction "
        "will miss that.",
        repair=phrase(
            "Check the column's coding. Unless the direction is sure over the whole range, leave "
            "it out of {}.",
            Option(_KEYS[sign]),
        ),
        columns=(predictor.name,),
    )
