"""Check for patients with several rows, and for duplicate rows."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from posterisk.cohort.cohort import Cohort
from posterisk.core.findings import Finding, Status
from posterisk.core.phrases import Counted, phrase

MIN_DUPLICATES, DUPLICATE_SHARE = 5, 0.01
# Correlated predictors agree more often than permuted ones. So identical rows with different ids
# are a concern only at this multiple of the chance rate.
CHANCE_MULTIPLE = 20
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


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
    if cohort.visits or any(each.code == "episodes" for each in cohort.findings):
        return Finding(code=code, status=Status.PASS, message=grouped)
    return Finding(
        code=code,
        status=Status.CONCERN,
        message=phrase("An id repeats for {}, up to {:,} times. {}", repeated, rows.max(), grouped),
        repair="Remove the extra rows, unless they are repeated visits.",
        columns=(cohort.schema.id,) if cohort.schema.id else (),
    )


def check_duplicate_rows(cohort: Cohort) -> Finding:
    """Compare the number of identical rows with what chance would give."""
    code, rows = "duplicate-rows", len(cohort.target)
    content, by_chance = _row_hashes(cohort)
    repeats = rows - len(pd.unique(content))
    if not repeats:
        return Finding(code=code, status=Status.PASS, message="No row repeats another.")
    copies = rows - len(pd.unique(content * _HASH_MULTIPLIER + pd.util.hash_array(cohort.patient)))
    enough = max(MIN_DUPLICATES, DUPLICATE_SHARE * rows)
    count, repair = repeats, None
    if repeats < max(by_chance + 3 * np.sqrt(by_chance), 2 * by_chance):
        remark = "which chance explains"
    elif repeats < enough:
        remark = "too few to change a result"
    elif cohort.ids is None:
        remark = f"where chance would give about {by_chance:,.0f}"
        repair = phrase(
            "Find out whether they are the same patients, who would flatter the results from both "
            "sides of a split. If so, name the patients' column with {id}, or keep one row of "
            "each. Keep different patients who happen to agree."
        )
    elif copies >= enough:
        count, remark = copies, "each with the same id as well"
        repair = phrase("Remove copies, unless they are separate visits.")
    elif repeats - copies >= max(enough, CHANCE_MULTIPLE * by_chance):
        count, remark = repeats - copies, "under different ids"
        repair = phrase(
            "If one patient was entered under two ids, give their rows one id, so that they stay "
            "on one side of each split. Otherwise keep them as they are."
        )
    else:
        remark = "but their ids tell the patients apart"
    message = phrase(
        "Some rows repeat another's outcome and predictors: {}, {}.",
        Counted(count, "row"),
        remark,
    )
    status = Status.CONCERN if repair else Status.PASS
    return Finding(code=code, status=status, message=message, repair=repair)


def _row_hashes(cohort: Cohort) -> tuple[NDArray[np.uint64], float]:
    """Hash each row, and estimate by permuting the columns how many would repeat by chance."""
    rows = len(cohort.target)
    rng = np.random.default_rng(0)
    # One permutation is enough for a large cohort, but a small one needs several.
    orders = np.array([rng.permutation(rows) for _ in range(min(30, 1 + 100_000 // rows))])
    real, shuffled = np.zeros(rows, np.uint64), np.zeros(orders.shape, np.uint64)
    for column in (*cohort.target.columns.values(), *cohort.values.T):
        hashed = pd.util.hash_array(np.nan_to_num(column + 0.0, nan=np.inf))
        real = real * _HASH_MULTIPLIER + hashed
        shuffled = shuffled * _HASH_MULTIPLIER + np.roll(hashed[orders], rng.integers(rows), axis=1)
    return real, rows - float(np.mean([len(pd.unique(hashes)) for hashes in shuffled]))
