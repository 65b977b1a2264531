"""The sentences of the methods on a treatment."""

from posterisk.core.wording import listed, when
from posterisk.evidence.treatment.modifiers import CLAIM_LEVEL
from posterisk.models.keys import Key
from posterisk.models.registry import MODELS
from posterisk.report.subject import label_of, outcome_words
from posterisk.report.topics.treatment import first_effect, names_of
from posterisk.study.results import Results


def treatment_statements(results: Results) -> dict[str, str]:
    if results.treatment:
        return {"treatment": _allocation(results), "benefit": _benefit(results)}
    plan = results.development and results.development.plan
    if not (plan and plan.treatment) or plan.randomised:
        return {}
    said = (
        f"Treatment ({label_of(results, plan.treatment)}) was not analysed as randomised. It "
        "entered the models as a predictor, and its effect was not estimated."
    )
    return {"treatment": said}


def _allocation(results: Results) -> str:
    names = names_of(results)
    control = names.arm(first_effect(results).control)
    arms = listed([f"{control} (the control)", *map(names.arm, results.treatment)], most=99)
    return f"Patients were randomised between {arms}."


def _benefit(results: Results) -> str:
    said = [
        "Benefit was analysed according to the PATH statement. A patient's benefit was their risk "
        "under control less that under another arm, within each posterior draw."
    ]
    if results.development:
        is_constant = MODELS[Key.parse(first_effect(results).model).model].additive
        said.append(
            "The final model left the treatment's main effect unshrunk, and "
            + (
                "took its relative effect as constant."
                if is_constant
                else "had a sparse prior on its interactions with the predictors and with risk."
            )
        )
    said.append(
        "We compared the arms, with Newcombe's intervals, in quarters of predicted risk under "
        "control and of predicted benefit"
        + when(results.development, ", formed among the held-out patients of each fit")
        + ". To test for a relative effect that varied, we added its interaction with baseline "
        f"risk or with one predictor at a time to a {outcome_words(results).regression} regression "
        f"on risk and treatment, and required a Bonferroni-corrected p below {CLAIM_LEVEL:g}. All "
        "other measures of performance used each patient's risk under their own arm."
    )
    return " ".join(said)
