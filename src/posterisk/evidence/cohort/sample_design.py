"""How a cohort was sampled, as a paper must state it."""

from typing import final

import numpy as np

from posterisk.cohort.cohort import Cohort
from posterisk.core.counts import Count, Shown
from posterisk.core.records import Record


@final
class SampleDesign(Record):
    """The sampling design. The text fields hold column names."""

    weight: str | None
    prevalence: float | None  # as given, for the population of the whole file
    implied_prevalence: float | None  # of these rows, if they are only part of the file
    survey_strata: str | None
    survey_clusters: str | None
    strata: Shown
    clusters: Shown
    degrees_of_freedom: Shown
    zero_weights: Count  # rows
    effective_patients: Shown  # Kish's


def sample_design(cohort: Cohort) -> SampleDesign | None:
    if (sampling := cohort.target.sampling) is None:
        return None
    options = cohort.options
    return SampleDesign(
        weight=options.weight,
        prevalence=options.prevalence,
        implied_prevalence=None
        if sampling.prevalence == options.prevalence
        else sampling.prevalence,
        survey_strata=options.survey_strata,
        survey_clusters=options.survey_clusters,
        strata=int(sampling.stratum.max()) + 1,
        clusters=len(sampling.stratum),
        degrees_of_freedom=sampling.degrees_of_freedom,
        zero_weights=int(np.sum(sampling.weight == 0)),
        effective_patients=round(sampling.effective_size(cohort.patient)),
    )
