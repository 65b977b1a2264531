"""The calculator: one HTML file that holds a model and scores a patient in the browser."""

import hashlib
import zlib
from base64 import b64encode
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined

from posterisk.scoring.familiarity import REASONS
from posterisk.scoring.manifest import take_apart
from posterisk.scoring.model import RiskModel
from posterisk.scoring.posterior import LARGEST_INPUT
from posterisk.scoring.referral import TIE
from posterisk.scoring.summary import why_no_limits
from posterisk.scoring.wording import threshold_percent
from posterisk.service.form import form_fields

_SCRIPTS = ("evaluator", "rules", "explanation", "wording", "figures", "form", "page")


def _asset(name: str) -> str:
    return files(__package__).joinpath("assets", name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    return "sha256-" + b64encode(hashlib.sha256(source.encode()).digest()).decode()


def _data(model: RiskModel) -> dict[str, Any]:
    """The model file's contents, and the constants and words that the scripts share with Python."""
    manifest, arrays = take_apart(model)
    ellipsoid = model.familiarity.ellipsoid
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
        "tie": TIE,
    }


def render_calculator(model: RiskModel) -> str:
    """A page that works offline. Its own security policy forbids it any request."""
    script = "\n".join(['"use strict";', *(_asset(f"{name}.js") for name in _SCRIPTS)])
    style = _asset("calculator.css")
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return environment.from_string(_asset("calculator.html")).render(
        model=model,
        outcome=model.schema.outcome,
        fields=form_fields(model),
        data=_data(model),
        script=script,
        style=style,
        policy=f"default-src 'none'; script-src '{_digest(script)}'; style-src '{_digest(style)}'; "
        "img-src data:; form-action 'none'; base-uri 'none'",
    )
