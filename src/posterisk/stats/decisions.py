"""Decisions at a threshold. Everywhere, a row is positive when risk >= threshold."""

from dataclasses import dataclass
from typing import final

import numpy as np
from numpy.typing import ArrayLike

from posterisk.core.estimates import NotEstimable
from posterisk.core.records import Bools, Floats, Ints
from posterisk.stats.inputs import fraction, totals, vector
from posterisk.stats.outcomes import Outcomes, WeightedOutcomes, risks

_UNDEFINED = {
    "sensitivity": "No row has the event.",
    "specificity": "Every row has the event.",
    "ppv": "No row is positive at this threshold.",
    "npv": "Every row is positive at this threshold.",
    "f1": "No row has the event or is positive.",
    "mcc": "Every row has the same outcome, or the same decision.",
}


def cell_of(y: Bools, positive: Bools) -> Ints:
    """Each row's cell of the confusion table, in the order tp, fp, fn, tn."""
    return 2 * (~positive).astype(np.int64) + ~y


def weighted_cells(observed: WeightedOutcomes, positive: Bools) -> Floats:
    """The weighted confusion table, in that order."""
    return totals(cell_of(observed.event, positive), observed.weight, 4)


def rates(cells: Floats) -> dict[str, Floats]:
    """The measures of tables whose first axis is (tp, fp, fn, tn). The undefined are NaN."""
    tp, fp, fn, tn = cells
    with np.errstate(divide="ignore", invalid="ignore"):
        return {
            "sensitivity": tp / (tp + fn),
            "specificity": tn / (tn + fp),
            "ppv": tp / (tp + fp),
            "npv": tn / (tn + fn),
            "accuracy": (tp + tn) / (tp + fp + fn + tn),
            "f1": 2 * tp / (2 * tp + fp + fn),
            "mcc": (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)),
        }


def rate_of(cells: Floats, name: str) -> float:
    known = rates(cells)
    if name not in known:
        raise ValueError(f"{name!r} is not one of {', '.join(known)}.")
    if np.isnan(known[name]):
        raise NotEstimable(_UNDEFINED[name])
    return float(known[name])


def benefits(cells: Floats, threshold: Floats | float) -> dict[str, Floats]:
    """The net benefit of such tables, that of treating all, and the gain over all or none."""
    tp, fp, fn, tn = cells
    odds, rows = threshold / (1 - threshold), cells.sum(axis=0)
    benefit, treat_all = (tp - fp * odds) / rows, (tp + fn - (fp + tn) * odds) / rows
    gain = benefit - np.maximum(treat_all, 0)
    return {"net_benefit": benefit, "treat_all": treat_all, "net_benefit_gain": gain}


def row_benefit(y: Bools, positive: Bools, threshold: float) -> Floats:
    """Each row's part in the net benefit, which is their mean."""
    return np.where(y, 1, -fraction(threshold, "threshold") / (1 - threshold)) * positive


def sweep_cells(controls: Floats, cases: Floats) -> Floats:
    """Tables shaped (4, threshold, ...), from counts between one threshold and the next."""
    tn, fn = controls.cumsum(axis=0), cases.cumsum(axis=0)
    return np.stack([fn[-1] - fn, tn[-1] - tn, fn, tn])[:, :-1]


@final
@dataclass(frozen=True)
class Confusion:
    tp: int
    fp: int
    fn: int
    tn: int

    @classmethod
    def of(cls, y: Bools, positive: Bools) -> "Confusion":
        return cls(*np.bincount(cell_of(y, positive), minlength=4).tolist())

    @property
    def cells(self) -> tuple[int, int, int, int]:
        return self.tp, self.fp, self.fn, self.tn

    def rate(self, name: str) -> float:
        """One of sensitivity, specificity, ppv, npv, accuracy, f1 and mcc."""
        # Floats, because MCC's product overflows 64-bit integers near 100,000 rows.
        return rate_of(np.array(self.cells, dtype=float), name)


def confusion(outcome: Outcomes, risk: ArrayLike, threshold: float) -> Confusion:
    """The confusion table at a threshold.

    Parameters
    ----------
    outcome : array-like, shaped (row,)
        1 for the event, and otherwise 0.
    risk : array-like, shaped (row,)
        Predicted probabilities.
    threshold : float
        Strictly between 0 and 1. A row is positive when its risk is at least this.

    Returns
    -------
    Confusion
        The counts `tp`, `fp`, `fn` and `tn`, and the measures made from them, by `rate(name)`.

    Notes
    -----
    Sensitivity is TP / (TP + FN), and specificity is TN / (TN + FP). The predictive values are TP /
    (TP + FP) and TN / (TN + FN). They hold only at these rows' event rate, as do accuracy, F1 and
    Matthews' correlation.

    Examples
    --------
    >>> table = confusion([1, 1, 0, 0], [0.9, 0.5, 0.6, 0.1], threshold=0.5)
    >>> table, table.rate("f1")
    (Confusion(tp=2, fp=1, fn=0, tn=1), 0.8)
    """
    observed, p = risks(outcome, risk)
    return Confusion.of(observed.event, p >= fraction(threshold, "threshold"))


def net_benefit(outcome: Outcomes, risk: ArrayLike, threshold: float) -> float:
    """The net benefit of treating the rows at or above a threshold.

    Parameters
    ----------
    outcome : array-like, shaped (row,)
        1 for the event, and otherwise 0.
    risk : array-like, shaped (row,)
        Predicted probabilities.
    threshold : float
        Strictly between 0 and 1. A row is positive when its risk is at least this.

    Returns
    -------
    float
        In true positives for each row. Treating none gives 0; risks of 1 give that of treating all.

    Notes
    -----
    TP/n - FP/n × t / (1 - t), at threshold t [1]_. It assumes that t expresses the trade-off: one
    false positive costs t / (1 - t) of what one true positive gains.

    References
    ----------
    .. [1] Vickers AJ, Elkin EB. Decision curve analysis: a novel method for evaluating prediction
       models. Med Decis Making. 2006;26(6):565-574.

    Examples
    --------
    >>> net_benefit([1, 1, 0, 0], [0.9, 0.7, 0.6, 0.1], threshold=0.5)
    0.25
    """
    observed, p = risks(outcome, risk)
    return observed.mean(row_benefit(observed.event, p >= threshold, threshold))


def value_of_perfect_information(draws: Floats, threshold: float) -> Floats:
    """The net benefit that each patient would gain if their true risk were known.

    Its mean is the EVPI of Sadatsafavi et al. (Medical Decision Making, 2022). `draws` is shaped
    (draw, patient).

    >>> value_of_perfect_information(np.array([[0.25, 0.0], [0.75, 0.25]]), 0.5).tolist()
    [0.25, 0.0]
    """
    benefit = (draws - threshold) / (1 - threshold)
    return np.asarray(benefit.clip(0).mean(axis=0) - benefit.mean(axis=0).clip(0))


def cuts_between(p: Floats) -> Floats:
    """Thresholds midway between the distinct risks, so that rounding reclassifies no row."""
    distinct = np.unique(np.r_[0, p, 1])
    middle = (distinct[:-1] + distinct[1:]) / 2
    cuts = np.where(middle > distinct[:-1], middle, distinct[1:])
    return np.minimum(cuts, np.nextafter(1, 0))


def choose_threshold(
    outcome: Outcomes,
    risk: ArrayLike,
    *,
    sensitivity: float | None = None,
    specificity: float | None = None,
    candidates: ArrayLike | None = None,
) -> float:
    """The best threshold that reaches a required sensitivity or specificity.

    Parameters
    ----------
    outcome : array-like, shaped (row,)
        1 for the event, and otherwise 0.
    risk : array-like, shaped (row,)
        Predicted probabilities.
    sensitivity, specificity : float, optional
        Give exactly one, above 0 and at most 1.
    candidates : array-like, shaped (threshold,), optional
        By default, the midpoints between neighbouring risks.

    Returns
    -------
    float
        The highest candidate with that sensitivity, or the lowest with that specificity.

    Raises
    ------
    NotEstimable
        If every row has the same outcome, or no candidate meets the requirement.

    Notes
    -----
    The requirement is met in these rows. In new patients it will often be missed, so judge the
    threshold on other rows.

    Examples
    --------
    >>> choose_threshold([0, 1, 0, 1], [0.125, 0.25, 0.5, 0.75], specificity=1.0)
    0.625
    """
    asked = {"sensitivity": sensitivity, "specificity": specificity}
    required = [(name, value) for name, value in asked.items() if value is not None]
    if len(required) != 1 or not 0 < required[0][1] <= 1:
        raise ValueError("Require either a sensitivity or a specificity, above 0 and at most 1.")
    ((name, least),) = required
    observed, p = risks(outcome, risk)
    observed.require_both_outcomes()
    if candidates is None:
        cuts = cuts_between(p)
    else:
        cuts = np.sort([fraction(cut, "threshold") for cut in vector(candidates, "candidates")])
    # Sums of weights are inexact, and a rate that is just met must count as met.
    meeting = cuts[rates(sweep(observed, p, cuts))[name] >= least - 1e-12]
    if len(meeting) == 0:
        raise NotEstimable(f"No threshold gives a {name} of {least:g}.")
    return float(meeting[-1] if name == "sensitivity" else meeting[0])


def sweep(observed: WeightedOutcomes, p: Floats, thresholds: Floats) -> Floats:
    """The weighted confusion tables at ascending thresholds, shaped (4, threshold)."""
    passed, y = np.searchsorted(thresholds, p, side="right"), observed.event
    return sweep_cells(*(totals(passed, observed.weight * x, len(thresholds) + 1) for x in (~y, y)))
