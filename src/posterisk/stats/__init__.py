"""Statistics on arrays, which agree with R's.

An outcome is 0 or 1, with 1 for the event. `patient` labels the rows when a patient has several.
Invalid input raises `ValueError`; valid input that does not determine the answer raises
`NotEstimable`, which says why.
"""

from posterisk.core.estimates import Interval, NotEstimable
from posterisk.stats.association import chi_square, wilcoxon
from posterisk.stats.calibration import (
    brier_parts,
    calibration_in_the_large,
    cox_calibration,
    ece,
    mce,
    oe_ratio,
)
from posterisk.stats.decisions import choose_threshold, confusion, net_benefit
from posterisk.stats.discrimination import auc, auc_interval, average_precision, delong_test
from posterisk.stats.intervals import proportion, wilson
from posterisk.stats.paired import mcnemar_test
from posterisk.stats.sample_size import development_size, validation_size
from posterisk.stats.scores import brier, log_loss, scaled_brier
from posterisk.stats.smoothing import e90, ici

__all__ = [
    "Interval",
    "NotEstimable",
    "auc",
    "auc_interval",
    "average_precision",
    "brier",
    "brier_parts",
    "calibration_in_the_large",
    "chi_square",
    "choose_threshold",
    "confusion",
    "cox_calibration",
    "delong_test",
    "development_size",
    "e90",
    "ece",
    "ici",
    "log_loss",
    "mce",
    "mcnemar_test",
    "net_benefit",
    "oe_ratio",
    "proportion",
    "scaled_brier",
    "validation_size",
    "wilcoxon",
    "wilson",
]
