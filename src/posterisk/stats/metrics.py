"""The table of metrics: what each is called, how it is computed and what value is ideal."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, final

from numpy.typing import ArrayLike

from posterisk.stats import calibration
from posterisk.stats.decisions import confusion, net_benefit
from posterisk.stats.discrimination import auc, average_precision
from posterisk.stats.inputs import risks
from posterisk.stats.scores import brier, log_loss, scaled_brier
from posterisk.stats.smoothing import e90, emax, ici


@final
@dataclass(frozen=True)
class Metric:
    """`compute` takes (outcome, risk), and a threshold too when `at_threshold`."""

    label: str
    compute: Callable[..., float]
    ideal: float | None  # None when it depends on the cohort
    better: Literal["higher", "lower", "nearer"]
    at_threshold: bool = False


def _rate(label: str, name: str) -> Metric:
    def compute(outcome: ArrayLike, risk: ArrayLike, threshold: float) -> float:
        return confusion(outcome, risk, threshold).rate(name)

    return Metric(label, compute, 1.0, "higher", at_threshold=True)


def _net_benefit_gain(outcome: ArrayLike, risk: ArrayLike, threshold: float) -> float:
    y, p = risks(outcome, risk)
    return net_benefit(y, p, threshold) - max(0.0, net_benefit(y, y | ~y, threshold))


METRICS = {
    "auc": Metric("AUC", auc, 1.0, "higher"),
    "average_precision": Metric("Average precision", average_precision, 1.0, "higher"),
    "log_loss": Metric("Log loss", log_loss, 0.0, "lower"),
    "brier": Metric("Brier score", brier, 0.0, "lower"),
    "scaled_brier": Metric("Scaled Brier score", scaled_brier, 1.0, "higher"),
    "oe_ratio": Metric("O:E ratio", lambda y, p: calibration.oe_ratio(y, p).value, 1.0, "nearer"),
    "calibration_in_the_large": Metric(
        "Calibration in the large",
        lambda y, p: calibration.calibration_in_the_large(y, p).value,
        0.0,
        "nearer",
    ),
    "calibration_intercept": Metric(
        "Cox intercept", lambda y, p: calibration.cox_calibration(y, p)[0].value, 0.0, "nearer"
    ),
    "calibration_slope": Metric(
        "Calibration slope",
        lambda y, p: calibration.cox_calibration(y, p)[1].value,
        1.0,
        "nearer",
    ),
    "ece": Metric("ECE", calibration.ece, 0.0, "lower"),
    "mce": Metric("MCE", calibration.mce, 0.0, "lower"),
    "ici": Metric("ICI", ici, 0.0, "lower"),
    "e90": Metric("E90", e90, 0.0, "lower"),
    "emax": Metric("Emax", emax, 0.0, "lower"),
    "sensitivity": _rate("Sensitivity", "sensitivity"),
    "specificity": _rate("Specificity", "specificity"),
    "ppv": _rate("PPV", "ppv"),
    "npv": _rate("NPV", "npv"),
    "accuracy": _rate("Accuracy", "accuracy"),
    "f1": _rate("F1", "f1"),
    "mcc": _rate("MCC", "mcc"),
    "net_benefit": Metric("Net benefit", net_benefit, None, "higher", at_threshold=True),
    "net_benefit_gain": Metric(
        "Net benefit over treating all or none", _net_benefit_gain, None, "higher", True
    ),
}
