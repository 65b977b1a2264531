"""Read the sampling design: weights, survey strata and clusters, or a prevalence."""

import numpy as np

from posterisk.cohort.columns.coding import CellKind, Coded
from posterisk.cohort.loading.outcomes.statuses import causes_by_rules
from posterisk.cohort.loading.reader import Reader
from posterisk.cohort.loading.rows.groups import rank_patients, read_ids
from posterisk.cohort.schema import Outcome
from posterisk.cohort.target import Target, TimeToEvent
from posterisk.core.errors import PosteriskError
from posterisk.core.phrases import phrase
from posterisk.core.records import Floats, Ints
from posterisk.core.wording import counted
from posterisk.stats.sampling import Sampling
from posterisk.stats.survival.follow_up import CENSORED, EVENT


def count_sample(file: Reader, outcome: Outcome) -> Ints:
    """Count the controls and cases in the whole file, which is what a prevalence describes."""
    cause = causes_by_rules(file, outcome)
    return np.array([np.sum(cause == CENSORED), np.sum(cause == EVENT)])


def read_sampling(
    reader: Reader, target: Target, patient: Ints, sampled: Ints | None
) -> Sampling | None:
    options = reader.options
    in_a_survey = options.weight or options.survey_strata or options.survey_clusters
    if options.prevalence is not None:
        if isinstance(target, TimeToEvent):
            raise PosteriskError(
                phrase(
                    "{prevalence} cannot correct a risk over time. Add a column with the inverse "
                    "of each patient's chance of being sampled, and name it with {weight}."
                )
            )
        if in_a_survey:
            message = "Give {prevalence}, or {weight} and a survey's design, but not both."
            raise PosteriskError(phrase(message))
        return Sampling.case_control(target.event, patient, options.prevalence, sampled)
    if not in_a_survey:
        return None
    weight = _weights(reader, options.weight, target) if options.weight else np.ones(len(target))
    stratum, cluster = (
        _labels(reader, name, patient) if name else None
        for name in (options.survey_strata, options.survey_clusters)
    )
    sampling = Sampling.of(weight, patient if cluster is None else cluster, stratum)
    if np.bincount(sampling.stratum).max() < 2:
        message = (
            "no stratum has two clusters, so nothing shows how much they vary. Check "
            "{survey_strata} and {survey_clusters}."
        )
        raise reader.table.refusal(phrase(message))
    return sampling


def _weights(reader: Reader, name: str, target: Target) -> Floats:
    coded = reader.infer(reader.table.find(name).as_stored(), "number")
    assert isinstance(coded, Coded)  # a column that is said to be numbers is never left out
    weight = coded.values
    for wrong, fault in (
        (coded.rows(CellKind.UNREADABLE), "not a number"),
        (np.isnan(weight), "missing"),
        (weight < 0, "negative"),
    ):
        if wrong.any():
            raise reader.table.refusal(
                f"the weight {name!r} is {fault} in {counted(int(wrong.sum()), 'row')}. Give each "
                "row the inverse of its chance of being sampled, or 0 if it represents nobody.",
                int(wrong.argmax()),
            )
    reader.refuse_enormous(name, weight)
    for value, kind in enumerate(("without", "with")):
        if not weight[target.strata == value].any():
            raise reader.table.refusal(
                f"the weight {name!r} is 0 for every patient {kind} the event. Name the column "
                "that holds the inverse of each patient's chance of being sampled."
            )
    return weight


def _labels(reader: Reader, name: str, patient: Ints) -> Ints:
    labels = read_ids(reader.tally(name))
    blank = labels == ""
    if blank.any():
        raise reader.table.refusal(
            f"{name!r} is missing in {counted(int(blank.sum()), 'row')}, and is part of the "
            "survey's design. Fill it in.",
            int(blank.argmax()),
        )
    codes = rank_patients(labels)
    first = np.unique(patient, return_index=True)[1]
    moved = codes != codes[first][patient]
    if moved.any():
        raise reader.table.refusal(
            f"one patient has two values of {name!r}, which is part of the survey's design. "
            "Correct it, or make the ids unique if they are different people.",
            int(moved.argmax()),
        )
    return codes
