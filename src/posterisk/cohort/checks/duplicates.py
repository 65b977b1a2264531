"""Whether the rows are different patients."""

import numpy as np
import pandas as pd

from posterisk.cohort.cohort import Cohort
from posterisk.core.findings import Finding, Status
from posterisk.core.phrases import Counted, phrase

_MIXER = np.uint64(0x9E3779B97F4A7C15)


def check_repeated_patients(cohort: Cohort) -> Finding:
    code, rows = "repeated-patients", np.bincount(cohort.patient)
    if cohort.ids is None:
        reason = "No id was named, so each row is taken to be a different patient."
        repair = phrase("If a patient can have several rows, name their column with {id}.")
        return Finding(code=code, status=Status.NOT_ASSESSED, message=reason, repair=repair)
    if rows.max() == 1:
        return Finding(code=code, status=Status.PASS, message="Every patient has one row.")
    repeated = Counted(int((rows > 1).sum()), "patient", of=len(rows))
    grouped = f"Rows are grouped by {cohort.schema.id!r} in every split and interval."
    return Finding(
        code=code,
        status=Status.CONCERN,
        message=phrase("An id repeats for {}, up to {:,} times. {}", repeated, rows.max(), grouped),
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
    code, count = "duplicate-rows", Counted(repeats, "row")
    if repeats <= by_chance + 3 * np.sqrt(by_chance) or repeats < 2 * by_chance:
        explained = phrase("Chance explains the {} with the same values as another.", count)
        message = explained if repeats else "No row repeats another."
        return Finding(code=code, status=Status.PASS, message=message)
    copies = phrase("Duplicates of another row, in the outcome and every predictor: {}", count)
    message = phrase("{}, where chance would give about {:,.0f}.", copies, by_chance)
    repair = "Remove copies; a patient on both sides of a split flatters the results."
    return Finding(code=code, status=Status.CONCERN, message=message, repair=repair)
