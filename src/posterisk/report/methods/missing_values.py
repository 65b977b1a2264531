"""The sentences of the methods on missing values."""

from posterisk.core.wording import counted, when
from posterisk.models.missing.imputation import imputations
from posterisk.scoring.missing.unknown import FEWEST_BLANKS, Blanks
from posterisk.study.planning.plan import Plan
from posterisk.study.results import Results

_NONE = "No predictor had missing values."
_DRAWN = (
    "unknown values were drawn from a Gaussian mixture copula of the development rows, given the "
    "patient's other predictors and not their outcome, and the risks were averaged."
)


def blanks_in_development(results: Results, plan: Plan) -> str:
    if (found := results.missing_data) is None:
        return _NONE
    text = f"{counted(len(found.gaps), 'predictor')} had missing values. "
    if plan.how_blanks == "learned":
        text += (
            f"Where a predictor was missing in {FEWEST_BLANKS} or more training rows, not being "
            "measured was a state of its own (a missing indicator). Rarer blanks were imputed once"
        )
    else:
        times = imputations(results.cohort.rows, plan.how_blanks)
        text += "No model learned from missingness. Blanks were imputed by chained equations, "
        smote = when(any("smote" in each for each in plan.conditions), " (once before SMOTE)")
        stacked = f"{times} times and stacked with weights of 1/{times}{smote},"
        text += stacked if times > 1 else "once,"
    return (
        f"{text} within each fit's training rows, by predictive mean matching on the other "
        f"predictors and the outcome. For a patient being scored, {_DRAWN}"
    ) + when(plan.how_blanks == "unknown", " Intervals leave out the variance between imputations.")


def blanks_in_validation(results: Results, blanks: Blanks | None) -> str:
    if (found := results.missing_data) is None:
        return _NONE
    if blanks is None:
        return "Missing values were filled as the model's development rows had fixed."
    if any(gap.is_state for gap in found.gaps):
        return f"A blank meant not measured where the model had learned that state. Other {_DRAWN}"
    return f"Every blank was taken as unknown; {_DRAWN}"
