"""What a randomised treatment cannot be combined with, and why."""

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
    if not any(MODELS[key.model].gives_benefit for key in plan.save_candidates):
        able = (
            name for name, m in MODELS.items() if m.gives_benefit and m.takes(plan.outcome_kind)
        )
        message = (
            "With {randomised}, the saved model must be one that leaves the treatment's effect "
            "unshrunk. Those are {}. Put one in {models}, and name no other with {save}."
        )
        raise PosteriskError(phrase(message, listed(map(repr, able))))
