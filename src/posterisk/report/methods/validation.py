"""The methods paragraph's sentences on other patients than those in development."""

from collections.abc import Mapping

from posterisk.core.wording import listed, when
from posterisk.evidence.validation.monitoring import Monitoring
from posterisk.report.lineup import Entry, Lineup
from posterisk.report.methods.missing_values import blanks_in_validation
from posterisk.report.settings import study_settings
from posterisk.report.subject import outcome_words
from posterisk.study.assessing.updating import Choice, Update
from posterisk.study.parts import Validation
from posterisk.study.results import Results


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
    update, series = validation.update, validation.monitoring
    return {
        "predictions": f"A saved model ({model.label}), developed on "
        f"{validation.case_mix.development_rows:,} records, was applied unchanged.",
        "missing": blanks_in_validation(results, validation.blanks),
        "case-mix": "The two cohorts' predictors were compared by standardised differences.",
        "updating": _updating(update, outcome_words(results).updates) if update else "",
        "monitoring": _monitoring(series) if series else "",
    }


def _updating(update: Update, words: Mapping[Choice, str]) -> str:
    return (
        f"The model was then given {words[update.kind]}, fitted to this cohort, and that updated "
        f"model was judged by {update.folds}-fold cross-validation. The simplest choice within one "
        f"standard error of the least cross-validated log loss was {words[update.supported]}."
    )


def _monitoring(series: Monitoring) -> str:
    return f"Performance and case mix were also described by {series.unit}." + when(
        not series.reason,
        " After each, score tests compared the level and slope of calibration before and after "
        "every earlier boundary, against a simulated limit that holds false alarms under 5% over "
        "all looks.",
    )
