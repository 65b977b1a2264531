"""Fold assignment. A patient's rows stay together, and so do a survey cluster's."""

import numpy as np

from posterisk.core.records import Ints
from posterisk.stats.inputs import patient_codes
from posterisk.stats.sampling import Sampling


def survey_of(sampling: Sampling | None) -> Sampling | None:
    """The survey design that a fit must allow for. A case-control sample is fitted unweighted."""
    return sampling if sampling and sampling.prevalence is None else None


def most_folds(outcome: Ints, patient: Ints, sampling: Sampling | None = None) -> int:
    """How many folds could each hold a patient with the event and one without."""
    if survey := survey_of(sampling):
        outcome, patient = outcome[survey.weight > 0], survey.cluster[survey.weight > 0]
    return min(len(np.unique(patient[rows])) for rows in (outcome == 1, outcome != 1))


def assign_folds(
    outcome: Ints,
    patient: Ints,
    folds: int,
    rng: np.random.Generator,
    sampling: Sampling | None = None,
) -> Ints:
    """Stratified group k-fold: patients are shuffled, sorted by event share and taken in turn."""
    if survey := survey_of(sampling):
        return stratified_order(outcome, survey, rng) % folds
    _, patient = np.unique(patient, return_inverse=True)
    event_share = np.bincount(patient, outcome) / np.bincount(patient)
    shuffled = rng.permutation(len(event_share))
    ordered = shuffled[np.argsort(-event_share[shuffled], kind="stable")]
    return np.argsort(ordered)[patient] % folds


def stratified_order(outcome: Ints, survey: Sampling, rng: np.random.Generator) -> Ints:
    """The position of each row's cluster, after shuffling and sorting by outcome and stratum.

    Clusters with events are adjacent, as are those with non-events, so that each fold gets both.
    """
    labels, cluster = np.unique(survey.cluster, return_inverse=True)
    with_event, without, censored = (
        np.bincount(cluster, (outcome == value) & (survey.weight > 0)) > 0 for value in (1, 0, -1)
    )
    kind = np.select([with_event & ~without, with_event, without, censored], range(4), 4)
    shuffled = rng.permutation(len(labels))
    stratum = patient_codes(survey.stratum[labels], len(labels))
    stratum = rng.permutation(stratum.max() + 1)[stratum]
    return np.argsort(shuffled[np.lexsort((stratum[shuffled], kind[shuffled]))])[cluster]
