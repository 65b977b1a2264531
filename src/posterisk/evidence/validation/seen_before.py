"""Whether a validation cohort holds patients whom the model learned from."""

import numpy as np
import scipy

from posterisk.cohort.cohort import Cohort
from posterisk.cohort.target import sampling_weight
from posterisk.core.findings import Finding, Status
from posterisk.core.phrases import phrase
from posterisk.core.records import Bools
from posterisk.scoring.checks.profile import profile_of
from posterisk.scoring.checks.signature import Hashes, row_hashes, share_alike
from posterisk.scoring.scores import Scorer

SEEN = "development-cohort"
OTHER_VALUES = "Nor can a patient be recognised whose values differ, as at another visit."
_MOST_ALIKE = 0.02
_BEYOND_CHANCE = 1e-4


def seen_before(model: Scorer, cohort: Cohort) -> Finding:
    """Check for overlap with the development cohort, from the model file's aggregates alone."""
    overlaps = [signature.overlap(cohort.values) for signature in model.learned_from]
    clear = [each.share for each in overlaps if each.is_clear]
    if _has_same_profiles(model, cohort):
        said = (
            "This cohort matches the one that the model was developed on, in its size and in "
            "every predictor. The figures are then apparent performance, and flatter it."
        )
    elif clear:
        said = (
            f"Roughly {max(round(max(clear), 1), 0.1):.0%} of these rows are patients whom the "
            "model learned from. This is no external validation, and its figures flatter the model."
        )
    else:
        limits = [each.detectable for each in overlaps]
        said = (
            "The model's own cohort could be recognised only if this were all of it, and no more."
        )
        if model.about.published:
            said = "The patients from whom the equation was developed cannot be recognised."
        elif limits and None not in limits:
            least = max(filter(None, limits))
            said = (
                "No overlap with the patients whom the model learned from was found, but one of "
                f"under {least:.0%} of these rows could be missed."
            )
        message = f"{said} {OTHER_VALUES} Confirm from the cohorts' sources that they are apart."
        return Finding(code="overlap", status=Status.NOT_ASSESSED, message=message)
    repair = phrase("Validate on patients whom the model has not seen; {where} can choose them.")
    return Finding(code=SEEN, status=Status.CONCERN, message=said, repair=repair)


def _has_same_profiles(model: Scorer, cohort: Cohort) -> bool:
    def matches(weight: np.ndarray) -> bool:
        kept = weight > 0
        if model.profile.rows != np.sum(kept):
            return False
        columns = zip(cohort.schema.predictors, cohort.values[kept].T, strict=True)
        return model.familiarity.profiles == tuple(profile_of(*c, weight[kept]) for c in columns)

    return matches(np.ones(len(cohort.target))) or matches(sampling_weight(cohort.target))


def shared_rows(development: Cohort, other: Cohort) -> Bools | None:
    """Mark the rows of `other` that are also in `development`, or return None if undecidable.

    Identical rows are taken as one patient only if rows are seldom identical by chance.
    """
    pair = development, other
    values = [row_hashes(each.values) for each in pair]
    whole = [
        row_hashes(np.column_stack([each.values, *each.target.columns.values()])) for each in pair
    ]
    keys = [(ours, theirs, share_alike(ours)) for ours, theirs in (values, whole)]
    if development.ids is not None and other.ids is not None:
        # Two hospitals may both count from 1, so the values must agree too.
        code = np.unique(np.r_[development.ids, other.ids], return_inverse=True)[1]
        ids = np.split(code.astype(np.uint64), [len(development.ids)])
        shares = np.unique(values[0], return_counts=True)[1] / len(values[0])
        keys.append((values[0] + ids[0], values[1] + ids[1], float(shares @ shares)))
    distinctive = [key for key in keys if key[2] <= _MOST_ALIKE]
    for ours, theirs, alike in distinctive:
        found = np.isin(theirs, ours)
        chance = min(1, alike + 1 / len(ours))
        if scipy.special.bdtrc(found.sum() - 1, len(found), chance) < _BEYOND_CHANCE:
            return found
    if _contains(whole[0], whole[1]) or _contains(whole[1], whole[0]):
        return np.isin(whole[1], whole[0])
    return np.zeros(len(other.target), bool) if distinctive else None


def _contains(whole: Hashes, part: Hashes) -> bool:
    """Whether `whole` contains every row of `part`, beyond what chance explains."""
    if len(whole) == len(part) and np.array_equal(np.sort(whole), np.sort(part)):
        return True
    return bool(np.isin(part, whole).all() and share_alike(whole) ** len(part) < _BEYOND_CHANCE**2)
