"""One model's predictions for some rows, and the metrics whose intervals have a formula."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import final

import numpy as np

from posterisk import stats
from posterisk.core.estimates import Estimate
from posterisk.core.records import Bools, Floats, Ints
from posterisk.evidence.estimate import attempt, averaged
from posterisk.evidence.records import Confusion
from posterisk.stats.decisions import UNDEFINED, cell_of, row_benefit
from posterisk.stats.inputs import patient_codes
from posterisk.stats.intervals import mean_interval
from posterisk.stats.scores import row_log_loss

Measured = dict[str, Estimate | str]


@final
@dataclass(frozen=True)
class Sample:
    y: Bools
    patient: Ints  # 0..patients-1
    risk: Floats  # (repeat, row)
    threshold: float  # which prices net benefit
    row_threshold: Floats  # (repeat, row), which decided each row

    def take(self, rows: Ints) -> "Sample":
        patient = patient_codes(self.patient[rows], len(rows))
        return Sample(
            self.y[rows], patient, self.risk[:, rows], self.threshold, self.row_threshold[:, rows]
        )

    @cached_property
    def positive(self) -> Bools:
        return self.risk >= self.row_threshold

    @property
    def repeats(self) -> Iterator[tuple[Floats, Bools]]:
        return zip(self.risk, self.positive, strict=True)

    @property
    def confusion(self) -> Confusion:
        tp, fp, fn, tn = np.bincount(cell_of(self.y, self.positive[0]), minlength=4).tolist()
        return Confusion(tp=tp, fp=fp, fn=fn, tn=tn)

    @property
    def row_loss(self) -> Floats:
        """Each row's log loss, averaged over the repeats."""
        losses: Floats = row_log_loss(self.y, self.risk).mean(axis=0)
        return losses

    def over_repeats(self, measure: Callable[[Floats, Bools], Measured]) -> Measured:
        repeats = [measure(risk, positive) for risk, positive in self.repeats]
        return {name: averaged([repeat[name] for repeat in repeats]) for name in repeats[0]}

    def by_formula(self) -> Measured:
        return self.over_repeats(self._of_risks) | self.proportions()

    def proportions(self) -> Measured:
        return self.over_repeats(lambda _, positive: self._of_decisions(positive))

    def _of_risks(self, p: Floats, positive: Bools) -> Measured:
        y, patient = self.y, self.patient
        intercept: Estimate | str
        slope: Estimate | str
        try:
            intercept, slope = stats.cox_calibration(y, p, patient=patient)
        except stats.NotEstimable as error:
            intercept = slope = str(error)
        statistics = {
            "auc": stats.auc_interval,
            "oe_ratio": stats.oe_ratio,
            "calibration_in_the_large": stats.calibration_in_the_large,
        }
        benefit = row_benefit(y, positive, self.threshold)
        treating_all = row_benefit(y, np.ones_like(y), self.threshold)
        gain = benefit - treating_all if treating_all.mean() > 0 else benefit
        return {
            **{
                name: attempt(partial(of, y, p, patient=patient)) for name, of in statistics.items()
            },
            "calibration_intercept": intercept,
            "calibration_slope": slope,
            "log_loss": mean_interval(row_log_loss(y, p), patient, within=(0, np.inf)),
            "brier": mean_interval((y - p) ** 2, patient, within=(0, 1)),
            "net_benefit": mean_interval(benefit, patient, within=(-np.inf, 1)),
            "net_benefit_gain": mean_interval(gain, patient),
        }

    def _of_decisions(self, positive: Bools) -> Measured:
        y, correct = self.y, positive == self.y
        among = {"sensitivity": y, "specificity": ~y, "ppv": positive, "npv": ~positive}
        return {"accuracy": stats.proportion(correct, patient=self.patient)} | {
            name: stats.proportion(correct[rows], patient=self.patient[rows])
            if rows.any()
            else UNDEFINED[name]
            for name, rows in among.items()
        }
