"""Findings about the sampling design, including signs of one that was not declared."""

from collections.abc import Iterator

import numpy as np

from posterisk.cohort.columns.names import names_a_survey_weight, names_a_weight
from posterisk.cohort.loading.findings import concern, note
from posterisk.cohort.options import CohortOptions
from posterisk.cohort.target import Target, TimeToEvent
from posterisk.cohort.visits import Visits
from posterisk.core import numbers
from posterisk.core.findings import Finding
from posterisk.core.phrases import Counted, Phrase, phrase
from posterisk.core.records import Ints
from posterisk.core.wording import counted
from posterisk.stats.sampling import Sampling
from posterisk.stats.survival.follow_up import EVENT

_ROUND_SHARES = {2: "half", 3: "a third", 5: "a fifth"}
_TOLERANCE = 0.02  # of the share; a few cases are often lost from a matched design
_MIN_ROWS = 30  # with fewer, round shares come by chance
_BODY_WEIGHTS = (40, 250)  # the median of adults, in kilograms or pounds
_MIN_EFFICIENCY = 0.2
_MIN_DEGREES_OF_FREEDOM = 8


def sampling_findings(
    target: Target, patient: Ints, visits: Visits | None, options: CohortOptions
) -> Iterator[Finding]:
    sampling = target.sampling
    # Each of a patient's visits repeats how their follow-up ended.
    sampled = target.take(np.flatnonzero(visits.is_first)) if visits else target
    if len(sampled) >= _MIN_ROWS and not (
        options.weight or options.prevalence or options.randomised
    ):
        yield from _round_share(sampled, "patients" if visits else "rows")
    if sampling is None:
        return
    if sampling.prevalence and options.prevalence:
        yield _prevalence(options.prevalence, sampling.prevalence, float(target.event.mean()))
    elif options.weight:
        yield from _weights(sampling, patient, options.weight)
    if options.survey_strata or options.survey_clusters:
        yield from _survey(sampling, options)


def _round_share(target: Target, units: str) -> Iterator[Finding]:
    timed = isinstance(target, TimeToEvent)
    share = np.mean(target.cause == EVENT if isinstance(target, TimeToEvent) else target.event)
    for parts, in_words in _ROUND_SHARES.items():
        if abs(share * parts - 1) <= _TOLERANCE:
            message = (
                f"Almost exactly {in_words} of the {units} have the event. Was the cohort sampled "
                "by outcome, as in a case-control or case-cohort study? Its risks are then too "
                "high."
            )
            repair = "If so, name the column of sampling weights with {weight}"
            repair += "" if timed else ", or give the population's event rate with {prevalence}"
            yield concern("sampled-cohort", message, phrase(f"{repair}."), [])


def _prevalence(given: float, population: float, sample: float) -> Finding:
    """Report the prevalence. `population` is that of these rows, which may be part of the file."""
    message = (
        f"Risks and figures are for a population in which {numbers.level(population)} have the "
        f"event, against {numbers.percent(sample)} of these rows."
    )
    if population != given:
        message += (
            f" That follows from a prevalence of {numbers.level(given)} behind the whole file, "
            "with its cases and controls each sampled at one rate."
        )
    if population > sample:
        repair = phrase("Check that {prevalence} is not 10 or 100 times too large.")
        return concern("prevalence", f"{message} A sample usually has a higher rate.", repair, [])
    trusted = "The prevalence is taken as known, so the level of the risks cannot be checked here."
    return note("prevalence", f"{message} {trusted}", [])


def _weights(sampling: Sampling, patient: Ints, name: str) -> Iterator[Finding]:
    weight, effective_size = sampling.weight[sampling.weight > 0], sampling.effective_size(patient)
    patients = len(np.unique(patient[sampling.weight > 0]))
    message = phrase(
        "Risks and figures are for the population that {!r} describes. The weights give {} an "
        "effective sample size of about {:,.0f}.",
        name,
        counted(patients, "patient"),
        effective_size,
    )
    if zeros := len(sampling.weight) - len(weight):
        message = Phrase(message, phrase(" The weight is 0 in {}.", Counted(zeros, "row")))
    if effective_size < _MIN_EFFICIENCY * patients:
        repair = (
            "A few patients carry most of the weight, so even wide intervals may be too narrow. "
            "Check the largest weights; trimming them would change the population."
        )
        yield concern("sampling-weights", message, repair, [name])
    else:
        yield note("sampling-weights", message, [name])
    low, typical, high = np.quantile(weight, [0.1, 0.5, 0.9])
    of_bodies = _BODY_WEIGHTS[0] < typical < _BODY_WEIGHTS[1] and low < high < 3 * low
    named_so = names_a_weight(name) and not names_a_survey_weight(name)
    if of_bodies and named_so and len(np.unique(weight)) > 20:
        message = phrase("{!r} looks like body weight, but {weight} is for sampling weights.", name)
        repair = phrase(
            "If it is, leave {weight} out. If a saved model brought that name, rename the column."
        )
        yield concern("body-weight", message, repair, [name])


def _survey(sampling: Sampling, options: CohortOptions) -> Iterator[Finding]:
    columns = [name for name in (options.survey_strata, options.survey_clusters) if name]
    sizes, df = np.bincount(sampling.stratum), sampling.degrees_of_freedom
    message = f"Intervals follow the survey's design, with {df:,} degrees of freedom."
    if alone := int(np.sum(sizes == 1)):
        message += f" In {alone:,} of the strata there is one cluster, which makes them wider."
    if df >= _MIN_DEGREES_OF_FREEDOM:
        yield note("survey-clusters", message, columns)
        return
    repair = phrase("With so few they are unreliable. Check {survey_clusters}, or report it.")
    yield concern("survey-clusters", message, repair, columns)
