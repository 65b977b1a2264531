"""The calculator: one HTML file that holds a model and scores a patient in the browser."""

import hashlib
import math
import zlib
from base64 import b64encode
from importlib.resources import files
from statistics import NormalDist
from typing import Any, final

from jinja2 import Environment, StrictUndefined

from posterisk.cohort.schema import Column
from posterisk.core.records import Record
from posterisk.scoring.encoding import LARGEST_INPUT
from posterisk.scoring.familiarity import REASONS
from posterisk.scoring.heads import LARGEST_LOG_RATIO
from posterisk.scoring.joint import LEAST_VARIANCE
from posterisk.scoring.manifest import take_apart
from posterisk.scoring.measure_next import FEWEST_DRAWS, MOST_LEVELS
from posterisk.scoring.model import RiskModel
from posterisk.scoring.profile import Profile
from posterisk.scoring.referral import TIE
from posterisk.scoring.summary import why_no_limits
from posterisk.scoring.unknown import FEWEST_BLANKS, Filled
from posterisk.scoring.wording import threshold_percent
from posterisk.service.timeline import timeline_of
from posterisk.stats.inputs import CLIP

_SCRIPTS = (
    "evaluator heads joint model rules measure_next explanation wording figures curves form page"
)


@final
class FormField(Record):
    name: str
    label: str
    predictors: tuple[int, ...]  # those that are this column, or a sum that includes it
    options: tuple[tuple[float, str], ...]  # (coded value, its name); none for a free number
    hint: str
    signed: bool  # whether the keypad needs a minus
    example: float | None  # a typical value, which is no patient's
    recoded: tuple[tuple[float, float | None], ...]  # numbers that mean another, or missing
    missing_ranges: tuple[tuple[float, float], ...]


def _recoded(column: Column) -> tuple[tuple[float, float | None], ...]:
    pairs = []
    for spelling, value in column.known.items():
        try:
            number = float(spelling)
        except ValueError:
            continue
        if math.isfinite(number):
            pairs.append((number, None if math.isnan(value) else value))
    return tuple(pairs)


def _typical(profile: Profile) -> float | None:
    if profile.missing > 0.5:
        return None
    if profile.spread:
        return profile.spread.quartiles[1]
    return profile.shares.index(max(profile.shares)) if any(profile.shares) else None


def _field(model: RiskModel, column: Column) -> FormField:
    schema = model.schema
    uses = [i for i, p in enumerate(schema.predictors) if column.name in schema.sources(p)]
    predictor, profile = schema.predictors[uses[0]], model.familiarity.profiles[uses[0]]
    parts, spread = schema.sources(predictor), profile.spread
    options = tuple((float(code), level) for code, level in enumerate(column.levels)) or tuple(
        (code, f"{code:g}") for code in (spread.codes if spread and len(parts) == 1 else ())
    )
    hint = ""
    if len(parts) > 1:
        hint = f"Added into {predictor.label or predictor.name}"
    elif spread and not options:
        hint = f"Seen: {spread.low:,.10g} to {spread.high:,.10g} {column.unit or ''}".strip()
    return FormField(
        name=column.name,
        label=column.label or column.name,
        predictors=tuple(uses),
        options=options,
        hint=hint,
        signed=spread is None or spread.floor < 0,
        example=_typical(profile) if column.name == parts[0] else 0,
        recoded=() if column.levels else _recoded(column),
        missing_ranges=() if column.levels else column.missing_ranges,
    )


def form_fields(model: RiskModel) -> tuple[FormField, ...]:
    """A field for each column that a predictor is made from."""
    schema = model.schema
    needed = {name for predictor in schema.predictors for name in schema.sources(predictor)}
    return tuple(_field(model, column) for column in schema.columns if column.name in needed)


def _asset(name: str) -> str:
    return files(__package__).joinpath("assets", name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    return "sha256-" + b64encode(hashlib.sha256(source.encode()).digest()).decode()


def _states(model: RiskModel) -> tuple[int, ...]:
    """The predictors that can be "not measured, as in development"."""
    return model.joint.states if model.joint and model.blanks == "learned" else ()


def _for_unknown_values(model: RiskModel) -> dict[str, Any]:
    """Normal quantiles are worked out here, so that the scripts need none."""
    filled = model.filled
    return {
        "states": _states(model),
        "fills": len(filled.fills) if isinstance(filled, Filled) else filled.draws,
        "margins": [
            {"bounds": margin.bounds, "means": margin.moments[0], "variances": margin.moments[1]}
            for margin in (model.joint.margins if model.joint else ())
        ],
        "leastVariance": LEAST_VARIANCE,
        "fewestBlanks": FEWEST_BLANKS,
        "measuring": {
            "doubtful": [NormalDist().inv_cdf(share) for share in model.referral.plan.posterior],
            "mostLevels": MOST_LEVELS,
            "fewestDraws": FEWEST_DRAWS,
            "riskLimit": CLIP,
        },
    }


def _data(model: RiskModel) -> dict[str, Any]:
    """The model file's contents, and the constants and words that the scripts share with Python."""
    manifest, arrays = take_apart(model)
    ellipsoid, timeline = model.familiarity.ellipsoid, timeline_of(model)
    return {
        # Spellings and value labels for reading files have no use in a form.
        "model": manifest.model_dump(mode="json", exclude={"columns"}),
        "predictors": [predictor.model_dump() for predictor in model.schema.predictors],
        "fields": [field.model_dump() for field in form_fields(model)],
        "arrays": {
            name: {
                "type": array.dtype.name,
                "shape": array.shape,
                "deflated": b64encode(zlib.compress(array.tobytes())).decode(),
            }
            for name, array in arrays.items()
        },
        "precision": ellipsoid.precision.tolist() if ellipsoid else None,
        "draws": model.posterior.draws,
        "whyNoLimits": why_no_limits(model.posterior.draws),
        "thresholdPercent": threshold_percent(model.threshold),
        "reasons": REASONS,
        "largestInput": LARGEST_INPUT,
        "largestLogRatio": LARGEST_LOG_RATIO,
        "tie": TIE,
        "timeline": timeline.model_dump() if timeline else None,
    } | _for_unknown_values(model)


def render_calculator(model: RiskModel) -> str:
    """A page that works offline. Its own security policy forbids it any request."""
    script = "\n".join(['"use strict";', *(_asset(f"{name}.js") for name in _SCRIPTS.split())])
    style = _asset("calculator.css")
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return environment.from_string(_asset("calculator.html")).render(
        model=model,
        outcome=model.schema.outcome,
        timeline=timeline_of(model),
        fields=form_fields(model),
        data=_data(model),
        script=script,
        style=style,
        policy=f"default-src 'none'; script-src '{_digest(script)}'; style-src '{_digest(style)}'; "
        "img-src data:; form-action 'none'; base-uri 'none'",
    )
