"""The sentences of the methods about added markers and scores in use."""

from posterisk.core.wording import listed, when
from posterisk.report.methods.missing_values import blanks_for_an_equation
from posterisk.report.subject import label_of, messages_for
from posterisk.study.results import Results

_AS_GIVEN = (
    "A score that is itself a risk was also assessed without recalibration, and the model was "
    "tested against whichever form had the lower loss. "
)


def planned_contrasts(results: Results) -> str:
    added, scores = (
        listed(
            (
                label_of(results, column)
                for each in results.contrasts
                if each.topic == topic and each.model == results.focus
                for column in each.columns
            ),
            most=99,
        )
        for topic in ("added", "score")
    )
    said = (
        when(
            added,
            f"To test the value of {added}, each model was also fitted without it, on the same "
            "folds; the main model's test was not corrected for multiplicity.",
        ),
        _how_associated(results),
        when(scores, f"The main model was compared with {scores}. {_how_compared(results)}"),
        when(
            messages_for(results, "missing-score"),
            "Where a score was missing, in at most 1% of records, it was taken to be average.",
        ),
        when(scores, blanks_for_an_equation(results)),
    )
    return " ".join(filter(None, said))


def _how_associated(results: Results) -> str:
    found = results.association
    if found is None or found.test is None:
        return ""
    return (
        f"Association, which is a separate question, was assessed by the {found.ratio_name} "
        f"adjusted for the other predictors and a {found.test} test"
        f"{when(found.logged, ', with skewed predictors logged')}."
    ) + when(
        found.imputations,
        f" For this, missing predictors were imputed {found.imputations} times, and the results "
        "were pooled by Rubin's rules and the D2 statistic.",
    )


def _how_compared(results: Results) -> str:
    has_a_risk = any({"risk", "percentage"} & {*each.forms.values()} for each in results.contrasts)
    if not results.development:
        lower_loss = when(has_a_risk, " and, against a risk, a loss that was no higher")
        return f"No score was recalibrated, so superiority required a higher AUC{lower_loss}."
    return (
        "Each score was recalibrated within the same training data, by monotone regressions of the "
        "outcome on it (lines and linear splines) that were averaged by their Akaike weights. "
        + when(has_a_risk, _AS_GIVEN)
        + "Superiority required a significantly lower loss and an AUC that was no lower."
    )
