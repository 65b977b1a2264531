"""Whether the rows are different patients, and enough of them."""

from math import ceil

import numpy as np
import pandas as pd

from posterisk.cohort.checks.verdicts import not_assessed
from posterisk.cohort.cohort import Cohort
from posterisk.core.findings import Finding, Status
from posterisk.core.wording import counted
from posterisk.stats import development_size

_MIXER = np.uint64(0x9E3779B97F4A7C15)


def check_repeated_patients(cohort: Cohort) -> Finding:
    code, rows = "repeated-patients", np.bincount(cohort.patient)
    if cohort.ids is None:
        reason = "No id was named, so each row is taken to be a different patient."
        return not_assessed(code, reason, "If a patient can have several rows, pass --id.")
    if rows.max() == 1:
        return Finding(code=code, status=Status.PASS, message="Every patient has one row.")
    return Finding(
        code=code,
        status=Status.CONCERN,
        message=f"An id repeats for {(rows > 1).sum():,} of {counted(len(rows), 'patient')}, up to "
        f"{rows.max():,} times. Rows are grouped by {cohort.schema.id!r} in every split and "
        "interval.",
        repair="Nothing, if these are repeated visits. Otherwise remove the extra rows.",
        columns=(cohort.schema.id,) if cohort.schema.id else (),
    )


def check_duplicate_rows(cohort: Cohort) -> Finding:
    """A few coarse predictors repeat by chance, which reshuffling each column measures."""
    rows = len(cohort.target)
    rng = np.random.default_rng(0)
    # One reshuffle is a steady enough estimate for many rows, but not for few.
    orders = np.array([rng.permutation(rows) for _ in range(min(30, 1 + 100_000 // rows))])
    real, shuffled = np.zeros(rows, np.uint64), np.zeros(orders.shape, np.uint64)
    for column in (cohort.target.event, *cohort.values.T):
        hashed = pd.util.hash_array(np.nan_to_num(column + 0.0, nan=np.inf))
        real = real * _MIXER + hashed
        shuffled = shuffled * _MIXER + np.roll(hashed[orders], rng.integers(rows), axis=1)
    repeats = rows - len(pd.unique(real))
    by_chance = rows - np.mean([len(pd.unique(hashes)) for hashes in shuffled])
    if repeats <= by_chance + 3 * np.sqrt(by_chance) or repeats < 2 * by_chance:
        message = (
            f"Chance explains the {counted(repeats, 'row')} with the same values as another."
            if repeats
            else "No row repeats another."
        )
        return Finding(code="duplicate-rows", status=Status.PASS, message=message)
    return Finding(
        code="duplicate-rows",
        status=Status.CONCERN,
        message=f"Duplicates of another row, in the outcome and every predictor: "
        f"{counted(repeats, 'row')}, where chance would give about {by_chance:,.0f}.",
        repair="Remove copies; a patient on both sides of a split flatters the results.",
    )


def check_sample_size(cohort: Cohort) -> Finding:
    """Riley's criteria, counting patients rather than rows."""
    patients, rate = int(cohort.patient.max()) + 1, float(cohort.target.event.mean())
    parameters = sum(max(len(predictor.levels) - 1, 1) for predictor in cohort.schema.predictors)
    needed = development_size(parameters, rate)
    events = f"{round(patients * rate):,}"
    if patients < len(cohort.target):
        events = f"about {events} at its rows' event rate"
    message = (
        f"Riley's criteria ask for {needed.patients:,} patients ({ceil(needed.events):,} events) "
        f"for {counted(parameters, 'parameter')} and a model of modest strength; the cohort "
        f"has {patients:,} ({events}). They are a floor for a network."
    )
    if patients >= needed.patients:
        return Finding(code="few-events", status=Status.PASS, message=message)
    return Finding(
        code="few-events",
        status=Status.CONCERN,
        message=f"Too few events. {message}",
        repair="Choose fewer predictors on clinical grounds, merge rare categories or collect more "
        "patients; until then expect unstable risks.",
    )
