"""What a model predicts, how it was tested, and what its threshold means."""

import hashlib
from dataclasses import replace
from typing import Any

from posterisk.core.estimates import Interval
from posterisk.core.numbers import short_of_one, two, with_limits
from posterisk.core.wording import duration, spelt, when
from posterisk.scoring.about import STANDS_IN, About, Validation
from posterisk.scoring.describing.timeline import are_codes, timeline_of
from posterisk.scoring.manifest import to_manifest
from posterisk.scoring.referral import DIFFERS
from posterisk.scoring.scores import Scorer
from posterisk.scoring.summary import why_no_limits
from posterisk.scoring.wording import threshold_percent

_FINGERPRINT_DIGITS = 10
SIMULATED = "This model was developed on simulated data, and is for no real patient."
NO_DEVICE = "This is research software, not a medical device."


def fingerprint(model: Scorer) -> str:
    """A hash of whatever affects the risks and decisions, and of none of the model's words."""
    if horizons := model.schema.outcome.horizons:
        model = replace(model, posterior=model.posterior.at(horizons[0]))  # as it is saved
    manifest, arrays = to_manifest(model)
    digest = hashlib.sha256()
    for array in arrays.values():
        digest.update(array.tobytes())
    # The check patients' last digits may differ between machines.
    apart: dict[str, Any] = dict.fromkeys(("about", "columns", "learned_from", "check"), True)
    apart["familiarity"] = {"seldom_missing"}  # it follows from the other fields
    digest.update(manifest.model_dump_json(exclude=apart, exclude_defaults=True).encode())
    return digest.hexdigest()[:_FINGERPRINT_DIGITS]


def what_it_predicts(model: Scorer) -> str:
    outcome, timeline = model.schema.outcome, timeline_of(model)
    if timeline is None or outcome.follow_up is None or model.horizon is None:
        return f"Predicts the risk of {outcome.in_words}."
    unit, time = outcome.follow_up.unit, outcome.follow_up.time
    return (
        f"Predicts the risk of {timeline.event} by {duration(model.horizon, unit)}. "
        f"Time runs from {'the visit' if model.schema.has_visits else 'the start of follow-up'}"
        + when(not unit, f", in the unit of the cohort's column {time!r}")
        + when(timeline.competing, f", and {timeline.competing} may come first")
        + "."
        + when(
            model.horizon not in outcome.horizons,
            f" The study measured accuracy only by {timeline.judged}.",
        )
    )


def for_whom(model: Scorer) -> str:
    schema, population = model.schema.for_new_patients, (model.about.population or "").rstrip(".")
    said = f"Meant for: {population}." if population else ""
    only = when(schema.eligibility, f" Only for patients with {schema.meant_for}.")
    return (said or "Meant only for patients like those in its study.") + only


def why_no_interval(model: Scorer) -> str | None:
    if why_no_limits(draws := model.posterior.draws) is None:
        return None
    gives = "one risk" if draws == 1 else f"only {draws} plausible risks"
    return f"No interval: this model gives {gives} for a patient."


def threshold(model: Scorer) -> str:
    """Its value, its horizon and what it means."""
    if model.about.lacks_threshold:
        return threshold_meaning(model.about)
    timeline, visit = timeline_of(model), when(model.schema.has_visits, " from a visit")
    by = f" by {timeline.first.label}{visit}" if timeline else ""
    return f"{threshold_percent(model.threshold)}%{by}. {threshold_meaning(model.about)}"


def threshold_meaning(about: About) -> str:
    """The action reads as advice, so it is given as such only for a model that is fit to use."""
    if about.lacks_threshold:
        return "The equation has no threshold, so no decision is given."
    if about.threshold_stands_in:
        return STANDS_IN
    action, positive = (about.action or "").rstrip("."), "“Positive” means at or above it"
    if is_not_for_acting(about):
        return f"{positive}, and is no reason to act."
    if not action:
        return f"{positive}; the model does not say what should then be done."
    if about.is_fit_to_use:
        return f"At or above it: {action}."
    return f"{positive}. Only if the model proves fit to use is it meant for this action: {action}."


def how_to_name_an_action(about: About) -> str:
    """For the model's author. It is empty if the model has an action, or no use for one."""
    if about.action or about.threshold_stands_in or is_not_for_acting(about):
        return ""
    said, line = "No action is named for a Positive. To name one,", 'action = "offer a scan"'
    if about.published and not about.validation:
        return f"{said} add a line such as {line} to the equation's file."
    return (
        f"{said} answer “What you would do” in the app, or add a line such as {line} to the plan, "
        "and run the study again."
    )


def is_not_for_acting(about: About) -> bool:
    conclusion = about.conclusion
    return bool(conclusion and (conclusion.tone == "bad" or conclusion.do_not_act))


def not_causal(model: Scorer) -> str:
    """To stand once beside a result, for all of the model's fields."""
    said = "Changing a value here does not show what treating it would do."
    return said + when(model.arms, " Only the arms were randomised.")


def benefit_limits(model: Scorer) -> str:
    """What a randomised treatment's benefit leaves out."""
    timeline = timeline_of(model)
    other = f", nor any change in the risk of {timeline.competing}" if timeline else ""
    return (
        "A benefit is for this outcome alone. It counts no side effect"
        f"{when(timeline and timeline.competing, other)}."
    )


def arm_names(model: Scorer) -> dict[str, str]:
    """Each arm in words, by its level. The control is first, and a bare code gets its column."""
    treatment, levels = model.schema.treatment, model.arms.names if model.arms else ()
    if treatment is None:
        return {}
    names = [treatment.words.name_of(level) for level in levels]
    column = when(are_codes(names), f"{treatment.label or treatment.name} = ")
    return {level: column + name for level, name in zip(levels, names, strict=True)}


def when_uncertain(model: Scorer) -> str:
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
    if model.posterior.draws == 1 and model.joint is None and not plan.learns:
        return flagged if plan.unfamiliar else "plausible risks disagree, which here is never"
    unfamiliar = when(plan.unfamiliar, f", or {flagged}")
    return doubt + unfamiliar + when(model.states, f", or {DIFFERS}")


def how_validated(model: Scorer) -> str:
    if (tested := model.about.validation) is None:
        if model.about.published:
            return "None is recorded here. See its source, and validate it in your own patients."
        return "Not recorded with this model. Read its study's report before you use it."
    text = " ".join(_tested(model, each) for each in (tested, *model.about.external))
    text += " Each is best at 1."
    if tested.concerns:
        text += f" Its report raises {tested.concerns} concern{'s' * (tested.concerns > 1)}."
    return text


def origin(model: Scorer) -> str:
    """Where a published equation is from, and whether it was checked. Other models have none."""
    if (published := model.about.published) is None:
        return ""
    source = (published.source or "Its file names no source").rstrip(".")
    checked = (
        f"As typed, it reproduces {spelt(published.examples, 'worked example')}."
        if published.examples
        else "Its file has no worked example, so a mistyped coefficient would go unnoticed."
    )
    if model.about.is_updated_equation:
        return f"{source}. {checked} This model is an update of that equation."
    ignores = published.horizons and not published.allows_for_competing_events
    overstates = " The equation ignores competing events, so it overstates the risk if any occur."
    return f"{source}. {checked}{when(ignores, overstates)}"


def _tested(model: Scorer, tested: Validation) -> str:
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
