"""The sentences of the methods on missing values."""

from posterisk.core.wording import spelt, when
from posterisk.models.missing.imputation import imputations
from posterisk.report.subject import messages_for
from posterisk.scoring.missing.unknown import FEWEST_BLANKS, Blanks
from posterisk.study.planning.equations import IMPUTED
from posterisk.study.planning.plan import Plan
from posterisk.study.results import Results

NONE_MISSING = "No predictor had missing values."
_DRAWN = (
    "unknown values were drawn from a Gaussian mixture copula of the training data, given the "
    "patient's other predictors and not their outcome, and the risks were averaged."
)


def blanks_in_development(results: Results, plan: Plan) -> str:
    if (found := results.missing_data) is None:
        rows = (row for there in results.external.values() for row in there.cohort.table)
        if all(row.overall.missing.rows == 0 for row in rows):
            return NONE_MISSING
        return f"{NONE_MISSING.rstrip('.')} in the development cohort. In other cohorts, {_DRAWN}"
    text = f"Values were missing for {spelt(len(found.gaps), 'predictor')}. "
    if plan.how_blanks == "learned":
        text += (
            f"Where a predictor was missing in {FEWEST_BLANKS} or more training records, a missing "
            "indicator was used. Rarer missing values were imputed once"
        )
    else:
        times = imputations(results.cohort.rows, plan.how_blanks)
        text += (
            "No model learned from missingness. Missing values were imputed by chained equations, "
        )
        smote = when(any("smote" in each for each in plan.conditions), " (once before SMOTE)")
        stacked = f"{times} times and stacked with weights of 1/{times}{smote},"
        text += stacked if times > 1 else "once,"
    return (
        f"{text} within the training data, by predictive mean matching on the other "
        f"predictors and the outcome. For a patient being scored, {_DRAWN}"
    ) + when(plan.how_blanks == "unknown", " Intervals leave out the variance between imputations.")


def blanks_in_validation(results: Results, blanks: Blanks | None) -> str:
    if (found := results.missing_data) is None:
        return NONE_MISSING
    if blanks is None:
        return "Missing values were filled as the model's development data had fixed."
    if any(gap.is_state for gap in found.gaps):
        return f"The model's missing indicators were used where it had them. Other {_DRAWN}"
    return f"Every missing value was taken as unknown; {_DRAWN}"


def blanks_for_an_equation(results: Results) -> str:
    return when(
        messages_for(results, IMPUTED),
        "Where a predictor of the published equation was missing, it was imputed repeatedly by "
        "chained equations, without the outcome, and the imputation nearest to the patient's mean "
        "risk was used. The complete records were also analysed alone.",
    )
