"""A study's random streams, and which rows are held out together under each design."""

from dataclasses import dataclass
from typing import final
from zlib import crc32

import numpy as np

from posterisk.cohort.cohort import Cohort
from posterisk.cohort.target import sampling_weight
from posterisk.core.errors import PosteriskError
from posterisk.core.phrases import phrase
from posterisk.core.records import Bools, Ints
from posterisk.core.wording import duration
from posterisk.evidence.verdicts.design import MOST_SITES
from posterisk.models.fold_assignment import assign_folds, stratified_order, survey_of
from posterisk.stats.sampling import Sampling
from posterisk.study.planning.plan import Plan

NEVER_HELD_OUT = -1
# Of each outcome, so that the inner folds can hold one out and still learn from another.
_FEWEST_TRAINING_PATIENTS = 2


@final
@dataclass(frozen=True)
class Split:
    repeat: int
    fold: int


@final
@dataclass(frozen=True)
class Folds:
    of_row: Ints  # (repeat, row): the fold that holds the row out

    @property
    def splits(self) -> list[Split]:
        folds = range(self.of_row.max() + 1)
        return [Split(repeat, fold) for repeat in range(len(self.of_row)) for fold in folds]

    @property
    def judged(self) -> Ints:
        """The rows that get an out-of-sample risk."""
        return np.flatnonzero(self.of_row[0] != NEVER_HELD_OUT)

    def training(self, split: Split) -> Ints:
        return np.flatnonzero(self.of_row[split.repeat] != split.fold)

    def held_out(self, split: Split) -> Ints:
        return np.flatnonzero(self.of_row[split.repeat] == split.fold)


def stream(seed: int, *purpose: str | int) -> np.random.Generator:
    """A random stream for one purpose, which does not depend on what else the study runs."""
    words = [crc32(part.encode()) if isinstance(part, str) else part for part in purpose]
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=words))


def divide(cohort: Cohort, plan: Plan) -> Folds:
    """Assign the folds of the plan's design. Raise if a fold leaves too little to learn from."""
    design = {"cv": _cross_validation, "holdout": _hold_out, "sites": _by_site}[plan.design]
    folds = Folds(np.atleast_2d(design(cohort, plan)))
    for split in folds.splits:
        fewest, kind = _rarer_outcome(cohort, folds.training(split))
        if fewest < _FEWEST_TRAINING_PATIENTS:
            cause = f"Holding out fold {split.fold + 1} leaves {fewest} {kind} to learn from"
            raise PosteriskError(phrase("{}. Choose another {design}, or collect more.", cause))
        held_out = f"fold {split.fold + 1}"
        if plan.design == "sites" and cohort.site is not None:
            held_out = f"site {str(cohort.site[folds.held_out(split)[0]])!r}"
        _require_horizon(cohort, folds.training(split), f"Without {held_out}, nobody")
    _require_horizon(cohort, folds.judged, "Nobody in the hold-out")
    return folds


def _require_horizon(cohort: Cohort, rows: Ints, nobody: str) -> None:
    """Raise if follow-up in these rows ends before the last horizon."""
    outcome = cohort.schema.outcome
    reached = cohort.target.take(rows).short_follow_up(cohort.patient[rows])
    if reached is not None:
        last, longest = (duration(t, outcome.time_unit) for t in (max(outcome.horizons), reached))
        cause = f"{nobody} was followed for {last}; the longest follow-up is {longest}"
        raise PosteriskError(phrase("{}. Choose an earlier {horizon}, or another {design}.", cause))


def _clustered(cohort: Cohort) -> Sampling | None:
    """The survey's design, if a cluster can hold more than one patient."""
    survey = survey_of(cohort.target.sampling)
    return survey if survey and len(survey.stratum) <= cohort.patient.max() else None


def _rarer_outcome(cohort: Cohort, rows: Ints | slice) -> tuple[int, str]:
    """Count the patients or survey clusters in the rarer outcome class, and name that class.

    Rows of zero weight are not counted.
    """
    survey, named = _clustered(cohort), cohort.schema.outcome
    unit = (survey.cluster if survey else cohort.patient)[rows]
    strata, counts = cohort.target.strata[rows], sampling_weight(cohort.target)[rows] > 0
    whole = "survey clusters that hold patients" if survey else "patients"
    return min(
        (len(np.unique(unit[counts & (strata == value)])), f"{whole} {kind}")
        for value, kind in enumerate(named.classes)
    )


def _cross_validation(cohort: Cohort, plan: Plan) -> Ints:
    fewest, kind = _rarer_outcome(cohort, slice(None))
    if fewest < plan.folds:
        few = "survey clusters" if _clustered(cohort) else "events or non-events"
        cause = f"Too few {few} for {plan.folds} folds: there are {fewest} {kind}"
        repair = phrase("{folds:Use}, or collect", folds=fewest) if fewest > 2 else "Collect"
        raise PosteriskError(phrase("{}, and each fold needs one. {} more.", cause, repair))
    target, streams = cohort.target, (stream(plan.seed, "folds", n) for n in range(plan.repeats))
    return np.array(
        [
            assign_folds(target.strata, cohort.patient, plan.folds, rng, target.sampling)
            for rng in streams
        ]
    )


def _hold_out(cohort: Cohort, plan: Plan) -> Ints:
    held = _listed_rows(cohort, plan) if plan.test_rows else _stratified_share(cohort, plan)
    fewest, kind = _rarer_outcome(cohort, np.flatnonzero(held))
    if fewest == 0:
        cause = f"The hold-out has no {kind}: there are too few events"
        raise PosteriskError(phrase("{}. {design:Use}, or hold out more rows.", cause, design="cv"))
    return np.where(held, 0, NEVER_HELD_OUT)


def _stratified_share(cohort: Cohort, plan: Plan) -> Ints:
    rng, survey = stream(plan.seed, "holdout"), survey_of(cohort.target.sampling)
    if survey and (_clustered(cohort) or survey.stratum.any() or not survey.weight.all()):
        place = stratified_order(cohort.target.strata, survey, rng)
        return ((place * plan.test_share + rng.random()) % 1 < plan.test_share).astype(np.int64)
    had_event = np.bincount(cohort.patient, cohort.target.event) > 0
    shuffled = rng.permutation(len(had_event))
    strata = (shuffled[had_event[shuffled]], shuffled[~had_event[shuffled]])
    events = round(plan.test_share * len(strata[0]))
    others = max(int(plan.test_share * len(shuffled) + 1e-9) - events, 0)
    return np.isin(cohort.patient, np.r_[strata[0][:events], strata[1][:others]]).astype(np.int64)


def _listed_rows(cohort: Cohort, plan: Plan) -> Ints:
    unknown = np.setdiff1d(plan.test_rows, cohort.row)
    if len(unknown):
        raise PosteriskError(
            f"`test_rows` lists row {unknown[0]}, which is not among the cohort's rows with an "
            "outcome. Rows count from 1, below the header."
        )
    held = np.isin(cohort.row, plan.test_rows).astype(np.int64)
    _refuse_divided(cohort, held, "both inside and outside `test_rows`")
    return held


def _by_site(cohort: Cohort, plan: Plan) -> Ints:
    assert cohort.site is not None
    sites, fold = np.unique(cohort.site, return_inverse=True)
    if not 2 <= len(sites) <= MOST_SITES:
        cause = (
            f"The sites design needs 2 to {MOST_SITES} sites, and {plan.site!r} has {len(sites)}"
        )
        raise PosteriskError(
            phrase("{}. Name another {site}, or {design:use}.", cause, design="cv")
        )
    _refuse_divided(cohort, fold, f"at more than one {plan.site!r}")
    return fold


def _in_several_folds(unit: Ints, fold: Ints) -> Bools:
    fold_of_unit = np.empty(unit.max() + 1, dtype=np.int64)
    fold_of_unit[unit] = fold
    return np.asarray(fold != fold_of_unit[unit])


def _refuse_divided(cohort: Cohort, fold: Ints, where: str) -> None:
    divided = _in_several_folds(cohort.patient, fold)
    if divided.any():
        raise PosteriskError(
            f"{len(np.unique(cohort.patient[divided]))} patients have rows {where}, first at row "
            f"{cohort.row[divided][0]}, so a model would be judged on patients it had seen. Keep "
            "each patient on one side, or make the ids unique if they are different people."
        )
    survey = _clustered(cohort)
    if survey is None:
        return
    divided = _in_several_folds(survey.cluster, fold)
    if divided.any():
        cause = f"A survey cluster has rows {where}, first at row {cohort.row[divided][0]}"
        repair = "{}, so a model would be judged on a cluster that it had seen. {design:Use}."
        raise PosteriskError(phrase(repair, cause, design="cv"))


def bootstrap_rows(patient: Ints, seed: int, number: int, sampling: Sampling | None = None) -> Ints:
    """The sorted rows of a bootstrap sample of patients, or of clusters within survey strata."""
    rng = stream(seed, "bootstrap", number)
    if sampling is None:
        patients = patient.max() + 1
        copies = np.bincount(rng.integers(patients, size=patients), minlength=patients)[patient]
    else:
        copies = _cluster_copies(sampling.stratum, rng)[sampling.cluster]
    return np.repeat(np.arange(len(patient)), copies)


def _cluster_copies(stratum: Ints, rng: np.random.Generator) -> Ints:
    """Resample clusters within strata, and return how often each is drawn.

    A stratum's last draw repeats its first, which gives the design's variance within 13%. With two
    clusters per stratum this is Rao and Wu's bootstrap; independent draws would give half the
    variance.
    """
    order, size = np.argsort(stratum, kind="stable"), np.bincount(stratum)
    first = size.cumsum() - size
    drawn = first.repeat(size) + rng.integers(size.repeat(size))
    drawn[first + size - 1] = drawn[first]
    return np.bincount(order[drawn], minlength=len(stratum))
