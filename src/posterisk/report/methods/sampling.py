"""The sentences that only a sampled cohort has."""

from posterisk.core import numbers
from posterisk.core.wording import counted, when
from posterisk.evidence.cohort.sample_design import SampleDesign
from posterisk.study.results import Results


def population_risk(results: Results) -> str:
    """To follow the cohort's counts."""
    design, risk = results.cohort.sampling, results.cohort.observed_risk
    if design is None or risk is None or risk.estimate is None:
        return ""
    if design.prevalence:
        return f"; risks are corrected to a population with {numbers.level(risk.value)}"
    return when(design.weight, f"; {numbers.percent(risk.value)} in the population, by its weights")


def sampling(results: Results) -> str:
    design, fitted = results.cohort.sampling, results.development is not None
    if design is None:
        return ""
    if design.prevalence:
        return (
            "Patients were sampled by outcome, from a population whose event rate was taken to be "
            f"{numbers.level(design.prevalence)}. "
            + implied_rate(design)
            + when(
                fitted, "Models were fitted unweighted, and their log-odds shifted to that rate. "
            )
            + "Cases and controls were weighted to that rate in every measure, and treated as "
            "strata in its interval."
        )
    return (_weights(design, fitted=fitted) + _variance(design, fitted=fitted)).strip()


def implied_rate(design: SampleDesign) -> str:
    if design.implied_prevalence is None:
        return ""
    rate = numbers.level(design.implied_prevalence)
    return f"The sampling fractions then give a rate of {rate} in patients like those included. "


def _weights(design: SampleDesign, *, fitted: bool) -> str:
    if not design.weight:
        return ""
    zeros = design.zero_weights
    return (
        f"Sampling weights ({design.weight}) entered {when(fitted, 'the fits and ')}every measure; "
        f"Kish's effective size was {counted(design.effective_patients, 'patient')}"
        + when(
            zeros != 0, f". The weight was 0 in {counted(zeros, 'row') if zeros else 'a few rows'}"
        )
        + ". "
    )


def _variance(design: SampleDesign, *, fitted: bool) -> str:
    units = f"{design.clusters:,} clusters" if design.survey_clusters else "patients"
    return (
        f"Variances treated {units} as drawn with replacement"
        + when(design.survey_strata, f" within {design.strata:,} strata")
        + when(design.survey_clusters, f" ({design.degrees_of_freedom:,} degrees of freedom)")
        + when(fitted and design.survey_clusters, ", and no cluster was divided between folds")
        + "."
        + when(
            fitted,
            " In fitting, the weights were scaled to the effective sample size, by the mean design "
            "effect of a pilot ridge regression.",
        )
    )


def sampled_intervals(results: Results) -> str:
    """To follow "The 95% intervals are"; nothing for a cohort that was taken whole."""
    return when(
        results.cohort.sampling,
        "design-based: Student's, from Taylor linearisation, with Wilson's on the effective size "
        "for proportions, and percentile intervals of "
        f"{results.assessed.resamples:,} Rao-Wu bootstrap resamples for curves and differences",
    )
