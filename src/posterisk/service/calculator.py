"""The calculator: one HTML file that holds a model and scores a patient in the browser."""

import hashlib
import zlib
from base64 import b64encode
from dataclasses import asdict
from importlib.resources import files
from statistics import NormalDist
from typing import Any

from posterisk.cohort.eligibility import on_predictors, reason
from posterisk.cohort.expressions.functions import DAYS_IN_A_YEAR, TIED
from posterisk.core.templates import templates_of
from posterisk.core.version import __version__
from posterisk.scoring.checks.familiarity import NOTES, REASONS
from posterisk.scoring.cohort_profile import NoProfile
from posterisk.scoring.describing import statements
from posterisk.scoring.describing.timeline import timeline_of
from posterisk.scoring.graph.encoding import LARGEST_INPUT
from posterisk.scoring.graph.heads import LARGEST_LOG_RATIO
from posterisk.scoring.manifest import to_manifest
from posterisk.scoring.missing.conditioning import PLACES
from posterisk.scoring.missing.margin import LEAST_VARIANCE
from posterisk.scoring.missing.measure_next import FEWEST_DRAWS, MOST_LEVELS
from posterisk.scoring.missing.not_measured import pilot_of
from posterisk.scoring.missing.unknown import Filled
from posterisk.scoring.model import RiskModel
from posterisk.scoring.referral import TIE
from posterisk.scoring.wording import threshold_percent
from posterisk.service.derived_fields import tree_for_scripts
from posterisk.service.example import curl
from posterisk.service.form import form_fields
from posterisk.service.visit_form import VisitForm, visit_form
from posterisk.stats.inputs import CLIP
from posterisk.tables.cells import MISSING_WORDS, NO_NUMBER_WORDS

_SCRIPTS = (
    *("evaluator", "paired", "heads", "joint", "walks", "model", "rules", "measure_next"),
    "explanation",
    *("wording", "figures", "curves", "series", "arms", "results", "expressions"),
    *("reading", "visits", "pasted_dates", "paste", "form", "record", "page"),
)
_NOT_RANDOMISED = "Only a predictor: changing it does not show what the treatment would do."


def _asset(name: str) -> str:
    return files(__package__).joinpath("assets", name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    return "sha256-" + b64encode(hashlib.sha256(source.encode()).digest()).decode()


def _for_unknown_values(model: RiskModel) -> dict[str, Any]:
    """Normal quantiles are worked out here, so that the scripts need none."""
    filled = model.filled
    pilot = pilot_of(model.referral, filled) if isinstance(filled, Filled) else None
    return {
        "states": model.states,
        "pilot": pilot._asdict() if pilot else None,
        "riskLimit": CLIP,
        "fills": len(filled.fills) if isinstance(filled, Filled) else filled.draws,
        "bounds": [margin.bounds for margin in model.joint.margins] if model.joint else [],
        "places": PLACES.tolist(),
        "leastVariance": LEAST_VARIANCE,
        "measuring": {
            "doubtful": [NormalDist().inv_cdf(share) for share in model.referral.plan.posterior],
            "mostLevels": MOST_LEVELS,
            "fewestDraws": FEWEST_DRAWS,
        },
    }


def _data(model: RiskModel, form: VisitForm) -> dict[str, Any]:
    """The model file's contents, and the constants and words that the scripts share with Python."""
    manifest, arrays = to_manifest(model)
    for latent, table in enumerate(model.joint.knot_observations if model.joint else ()):
        arrays[f"knots-{latent}"] = table.T  # (knot, component, 3)
    ellipsoid = manifest.familiarity and manifest.familiarity.ellipsoid
    timeline, schema, fields = timeline_of(model), model.schema.for_new_patients, form.fields
    names = [field.name for field in fields]
    return {
        "model": manifest.model_dump(mode="json", exclude={"columns", "learned_from"}),
        "eligibility": [
            {"predictor": at, "reason": reason(each), **each.rule.model_dump()}
            for at, each in on_predictors(schema).items()
        ],
        "predictors": [predictor.model_dump() for predictor in model.schema.predictors],
        "fields": [field.model_dump() for field in fields],
        "expressions": [tree_for_scripts(schema, each, names) for each in schema.predictors],
        "constants": {"daysInAYear": DAYS_IN_A_YEAR, "tied": TIED},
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
        "whyNoLimits": statements.why_no_interval(model),
        "thresholdPercent": threshold_percent(model.threshold),
        "decides": not model.about.lacks_threshold,
        "needs": model.profile.needs if isinstance(model.profile, NoProfile) else [],
        "arms": model.arms
        and asdict(model.arms) | {"names": [*statements.arm_names(model).values()]},
        "notRandomised": _NOT_RANDOMISED,
        "reasons": REASONS,
        "notes": NOTES,
        "missingWords": sorted(MISSING_WORDS),
        "noNumberWords": sorted(NO_NUMBER_WORDS),
        "largestInput": LARGEST_INPUT,
        "largestLogRatio": LARGEST_LOG_RATIO,
        "tie": TIE,
        "timeline": timeline.model_dump() if timeline else None,
        "visits": form.data,
    } | _for_unknown_values(model)


def render_calculator(model: RiskModel, request: str | None = None) -> str:
    """A page that works offline. Its own security policy forbids it any request.

    The service gives an example `request`, and the page then describes the API.
    """
    script = "\n".join(['"use strict";', *(_asset(f"{name}.js") for name in _SCRIPTS)])
    style, form = _asset("calculator.css"), visit_form(model.schema, form_fields(model))
    template = templates_of("posterisk.service", "assets").get_template("calculator.html")
    return template.render(
        model=model,
        about=model.about,
        validated=statements.how_validated(model),
        threshold=statements.threshold(model),
        when_uncertain=statements.when_uncertain(model),
        origin=statements.origin(model),
        no_action=statements.how_to_name_an_action(model.about),
        not_causal=statements.not_causal(model),
        benefit_limits=statements.benefit_limits(model),
        meant_for=model.schema.for_new_patients.meant_for,
        fingerprint=statements.fingerprint(model),
        version=__version__,
        request=request,
        curl=curl(),
        outcome=model.schema.outcome,
        timeline=timeline_of(model),
        fields=form.fields,
        timing=form.timing,
        data=_data(model, form),
        script=script,
        style=style,
        policy=f"default-src 'none'; script-src '{_digest(script)}'; style-src '{_digest(style)}'; "
        "img-src data:; form-action 'none'; base-uri 'none'",
    )
