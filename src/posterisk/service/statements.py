"""What the calculator says of its model, in a clinician's words."""

import hashlib
import json
import shlex
from typing import Any

from posterisk.core.estimates import Interval
from posterisk.core.numbers import short_of_one, two, with_limits
from posterisk.core.wording import duration, when
from posterisk.scoring.about import STANDS_IN, About, Validation
from posterisk.scoring.manifest import to_manifest
from posterisk.scoring.model import RiskModel
from posterisk.scoring.referral import DIFFERS
from posterisk.scoring.summary import why_no_limits
from posterisk.service.form import form_fields
from posterisk.service.visit_requests import example_visits

_FINGERPRINT_DIGITS = 10


def fingerprint(model: RiskModel) -> str:
    """A hash of whatever affects the risks and decisions, and of none of the model's words."""
    manifest, arrays = to_manifest(model)
    digest = hashlib.sha256()
    for array in arrays.values():
        digest.update(array.tobytes())
    # The check patients' last digits may differ between machines.
    apart: dict[str, Any] = dict.fromkeys(("about", "columns", "learned_from", "check"), True)
    apart["familiarity"] = {"seldom_missing"}  # it follows from the other fields
    digest.update(manifest.model_dump_json(exclude=apart, exclude_defaults=True).encode())
    return digest.hexdigest()[:_FINGERPRINT_DIGITS]


def why_no_interval(model: RiskModel) -> str | None:
    if why_no_limits(draws := model.posterior.draws) is None:
        return None
    gives = "one risk" if draws == 1 else f"only {draws} plausible risks"
    return f"No interval: this model gives {gives} for a patient."


def threshold_meaning(about: About) -> str:
    """The action reads as advice, so it is given as such only for a model that is fit to use."""
    if about.threshold_stands_in:
        return STANDS_IN
    action, positive = (about.action or "").rstrip("."), "“Positive” means at or above it"
    conclusion = about.conclusion
    if conclusion and (conclusion.tone == "bad" or conclusion.do_not_act):
        return f"{positive}, and is no reason to act."
    if not action:
        return f"{positive}; the study does not say what should then be done."
    if about.is_fit_to_use:
        return f"At or above it: {action}."
    return f"{positive}. Only if the model proves fit to use is it meant for this action: {action}."


def when_uncertain(model: RiskModel) -> str:
    """The referral rule, to follow "When"."""
    plan = model.referral.plan
    low, high = plan.posterior
    doubt = {
        "posterior": f"between {100 * low:g}% and {100 * high:g}% of plausible risks reach the "
        "threshold",
        "percentile": f"the risk is nearer 50% than for {plan.percentile:g}% of patients in "
        "development",
        "zones": "the plausible risks have a standard deviation above "
        f"{100 * plan.zones.uncertain_sd:g} percentage points",
        "budget": f"the decision is as doubtful as the {100 * plan.budget:g}% most doubtful in "
        "development",
    }[plan.rule]
    flagged = "a value is flagged" if model.profile.limits else "the values are unlike those seen"
    unfamiliar = when(plan.unfamiliar, f", or {flagged}")
    return doubt + unfamiliar + when(model.states, f", or {DIFFERS}")


def how_validated(model: RiskModel) -> str:
    if (tested := model.about.validation) is None:
        return "Not recorded with this model. Read its study's report before you use it."
    text = " ".join(_tested(model, each) for each in (tested, *model.about.external))
    text += " Each is best at 1."
    if tested.concerns:
        text += f" Its report raises {tested.concerns} concern{'s' * (tested.concerns > 1)}."
    return text


def _tested(model: RiskModel, tested: Validation) -> str:
    text = f"Tested {tested.how}"
    if tested.patients is not None:
        events = "" if tested.events is None else f" ({tested.events:,} with the outcome)"
        text += f", on {tested.patients:,} patients{events}"
    scope = ["On average across sites"] * (tested.design == "sites")
    if tested.horizon and (frame := model.schema.outcome.follow_up):
        scope.append(f"{'by' if scope else 'By'} {duration(tested.horizon, frame.unit)}")

    def figure(name: str, value: Interval) -> str:
        return f"{name} {with_limits(value, short_of_one if name == 'AUC' else two)}"

    figures = (
        figure("AUC", tested.auc),
        figure("calibration slope", tested.calibration_slope),
        figure("observed to expected events", tested.oe_ratio),
    )
    return text + f". {', '.join(scope)}{': ' if scope else ''}{'; '.join(figures)}."


def example_request(model: RiskModel, *, token: bool) -> str:
    """The arguments that follow curl's address, for a patient with the Example's values."""
    examples = {field.name: field.example for field in form_fields(model)}
    patient: dict[str, object] = {}
    for column in model.schema.columns:
        value = examples.get(column.name)
        if value is None or isinstance(value, str):
            patient[column.name] = value
        elif column.levels:
            patient[column.name] = column.levels[int(value)]
        else:
            patient[column.name] = int(value) if value % 1 == 0 else value
    # A null is then an empty field, so the answer is the page's.
    blanks = {"blanks": "unknown"} if model.joint else {}
    body = {"patients": example_visits(model.schema, patient)} | blanks
    header = '-H "Authorization: Bearer $POSTERISK_TOKEN" ' if token else ""
    return f"{header}-d {shlex.quote(json.dumps(body, ensure_ascii=False))}"
