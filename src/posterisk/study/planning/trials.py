"""What a randomised treatment cannot be combined with, and why."""

from posterisk.cohort.arms import Arms
from posterisk.cohort.cohort import Cohort
from posterisk.cohort.options import SAMPLING_KEYS
from posterisk.core.errors import PosteriskError
from posterisk.core.phrases import Option, phrase
from posterisk.core.wording import listed
from posterisk.models.registry import MODELS
from posterisk.study.planning.plan import Plan
from posterisk.tables.table import matching


def refuse_with_trial(plan: Plan, cohort: Cohort) -> None:
    if not plan.randomised:
        return
    treatment = str(cohort.options.treatment)

    def naming(*keys: str) -> list[str]:
        return [key for key in keys if matching(treatment, getattr(plan, key))]

    for keys, why in (
        (
            [key for key in SAMPLING_KEYS if getattr(plan, key)],
            "The arms are compared as they were randomised, which needs all of the trial's "
            "patients. Use the whole trial, without that option.",
        ),
        (
            ["conditions"] * (plan.conditions != ("none",)),
            "Rebalancing distorts risks, and so the differences between them. Leave it out.",
        ),
        (
            ["short"] * (plan.short is not None),
            "A short model may drop or round the treatment's effect. Leave it out, and name a few "
            "predictors with {predictor}; a regression's equation is then in the report.",
        ),
        (
            ["compare"] * bool(plan.compare),
            "The model would know each patient's arm and the score would not, which is unfair. "
            "Make the score a {predictor}, and name the others with {added}.",
        ),
        (
            naming("added"),
            "It names the treatment, whose effect is judged by its benefit, and not by how well "
            "it predicts. Take the treatment out of it.",
        ),
        (
            naming("increasing", "decreasing"),
            "It names the treatment, which would assume the answer and hide any harm. Take the "
            "treatment out of it.",
        ),
    ):
        if keys:
            raise PosteriskError(
                phrase("{randomised} cannot be used with {}. " + why, Option(keys[0]))
            )
    _refuse_clusters(cohort)
    if not any(MODELS[key.model].gives_benefit for key in plan.save_candidates):
        able = (
            name for name, m in MODELS.items() if m.gives_benefit and m.takes(plan.outcome_kind)
        )
        message = (
            "With {randomised}, the saved model must be one that leaves the treatment's effect "
            "unshrunk. Those are {}. Put one in {models}, and name no other with {save}."
        )
        raise PosteriskError(phrase(message, listed(map(repr, able))))


def _refuse_clusters(cohort: Cohort) -> None:
    arms = Arms.of(cohort.schema.predictors)
    if arms is None or cohort.site is None:
        return
    if len({*zip(cohort.site, arms.allocated(cohort.values), strict=True)}) == len({*cohort.site}):
        message = (
            "Each site in {!r} had one arm, as in a cluster-randomised trial. The model takes "
            "patients as independent, so its benefits would look far too sure. Leave out "
            "{randomised}."
        )
        raise PosteriskError(phrase(message, cohort.schema.site))


def refuse_in_validation(cohort: Cohort, plan: Plan) -> None:
    """For a cohort that has been read by a saved model's rules."""
    arms = Arms.of(cohort.schema.predictors)
    if arms is None:
        return
    present = set(arms.allocated(cohort.values).tolist())
    if plan.update not in (None, "intercept"):
        message = (
            "This model's treatment effect comes from a randomised trial, and that update would "
            "change it. Give {update}, which keeps it, or develop a new model."
        )
        raise PosteriskError(phrase(message, update="intercept"))
    if plan.compare and len(present) > 1:
        message = (
            "The model would know each patient's arm and {compare} would not, which is unfair. "
            "Keep the control arm alone: {where:use}."
        )
        name = cohort.schema.predictors[arms.position].name
        raise PosteriskError(phrase(message, where={name: [arms.names[0]]}))
    if not plan.randomised:
        return
    if cohort.target.sampling or 0 not in present or len(present) < 2:
        message = (
            "{randomised} needs all of a trial's patients, in the control arm {!r} and in at least "
            "one other. Leave it out."
        )
        raise PosteriskError(phrase(message, arms.names[0]))
    _refuse_clusters(cohort)
