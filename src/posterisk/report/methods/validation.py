"""The methods paragraph's sentences on other patients than those in development."""

from posterisk.core.wording import listed, when
from posterisk.evidence.validation.monitoring import Monitoring
from posterisk.report.lineup import Entry, Lineup
from posterisk.report.methods.missing_values import (
    NONE_MISSING,
    blanks_for_an_equation,
    blanks_in_validation,
)
from posterisk.report.settings import study_settings
from posterisk.report.subject import label_of, outcome_words
from posterisk.study.parts import Validation
from posterisk.study.results import Results

_IN_FULL = (
    "Its linear predictor was multiplied by a slope, and a correction was added that had a "
    "penalised spline for each number. The slope's prior was normal about 1, with a standard "
    "deviation of 0.3. The correction's was normal about zero, with the original model's posterior "
    "covariance, if it had one, plus a variance between cohorts that was averaged over by marginal "
    "likelihood. The posterior was Laplace's approximation. "
)
_FROM_SCRATCH = (
    "A Bayesian neural network was also developed from scratch, on the same predictors. "
)


def other_cohorts(results: Results) -> str:
    cohorts = [each.name for each in study_settings(results)[1:]]
    lineup, others = Lineup(results), results.external.values()
    absent = (key for key in results.models if any(key not in each.models for each in others))
    stayed = listed(lineup[key].label for key in absent if results.is_main(key))
    split = "Patients were divided in time by their first date. "
    return (
        when(results.excluded.split_at, split)
        + when(
            cohorts,
            f"Models that were fitted to the whole development cohort were applied unchanged to "
            f"{listed(cohorts, most=99)}.",
        )
        + when(stayed, f" These could not be saved, so were tested in development only: {stayed}.")
    )


def validated(validation: Validation, results: Results, model: Entry) -> dict[str, str]:
    mix, series, published = validation.case_mix, validation.monitoring, validation.published
    source = when(published and published.source, f"; {published and published.source}").rstrip(".")
    if validation.was_updated:
        applied = f"An earlier update of a published equation ({model.label}{source})"
    elif mix:
        applied = f"A saved model ({model.label}), developed on {mix.development_rows:,} records,"
    else:
        applied = f"A published equation ({model.label}{source})"
    if mix:
        missing = blanks_in_validation(results, validation.blanks)
    else:
        missing = blanks_for_an_equation(results) or NONE_MISSING
    return {
        "predictions": f"{applied} was applied unchanged.",
        "missing": missing,
        "case-mix": when(
            mix, "The two cohorts' predictors were compared by standardised differences."
        ),
        "monitoring": _monitoring(series) if series else "",
    }


def updating(results: Results) -> str:
    if (update := results.update) is None:
        return ""
    words = outcome_words(results).updates
    added = listed((label_of(results, name) for name in update.added), most=99)
    return (
        f"The model was then given {words[update.kind]}, fitted to this cohort"
        + when(added, f", with {added} added")
        + ". "
        + when(update.kind == "full", _IN_FULL)
        + when("scratch" in update.gains, _FROM_SCRATCH)
        + f"Each update was judged by {update.folds}-fold cross-validation, and we took the data "
        "to support the simplest one within one standard error of the least log loss."
    )


def _monitoring(series: Monitoring) -> str:
    return f"Performance and case mix were also described by {series.unit}." + when(
        not series.reason,
        " After each, score tests compared the level and slope of calibration before and after "
        "every earlier boundary, against a simulated limit that holds false alarms under 5% over "
        "all looks.",
    )
