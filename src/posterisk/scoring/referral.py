"""The reject option: which patients a model refers to a clinician, and does not decide."""

from typing import Annotated, Literal, Self, final

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from posterisk.core.records import Bools, Floats, Probability, Record
from posterisk.scoring.population import percentiles
from posterisk.scoring.summary import Summary

ZONES = ("confident-low", "confident-high", "uncertain", "intermediate")
# Identical patients' scores can differ in the last bits between batches; a tie must stay a tie.
TIE = 1e-9
DIFFERS = "the decision differs when values that were not measured are taken as unknown"


@final
class Zones(Record):
    """Regions of the map of risk against posterior SD. What they leave out is intermediate."""

    low_risk: Probability = 0.30
    low_sd: Probability = 0.05
    high_risk: Probability = 0.65
    uncertain_sd: Probability = 0.08

    def of(self, risk: Floats, sd: Floats) -> NDArray[np.str_]:
        regions = [
            (risk < self.low_risk) & (sd < self.low_sd),
            (risk > self.high_risk) & (sd < self.uncertain_sd),
            sd > self.uncertain_sd,
        ]
        return np.select(regions, ZONES[:3], default=ZONES[3])

    @model_validator(mode="after")
    def _apart(self) -> Self:
        if self.low_risk > self.high_risk or self.low_sd > self.uncertain_sd:
            raise ValueError("low_risk cannot pass high_risk, nor low_sd pass uncertain_sd")
        return self


@final
class ReferralPlan(Record):
    """The choice of rule. Each rule reads only the setting of its own name.

    posterior: `p_above_threshold` lies strictly between the two limits.
    percentile: total variance passes that percentile of the training rows'.
    zones: the patient is in the uncertain zone.
    budget: the most doubtful, up to that share of the training rows, the unfamiliar included.
    """

    rule: Literal["posterior", "percentile", "zones", "budget"] = "posterior"
    posterior: tuple[Probability, Probability] = (0.1, 0.9)
    percentile: Annotated[float, Field(gt=0, lt=100)] = 85.0
    zones: Zones = Field(default_factory=Zones)
    budget: Probability = 0.1
    unfamiliar: bool = True  # whether flagged patients are referred as well

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.posterior[0] >= self.posterior[1]:
            raise ValueError("the lower limit of `posterior` must come first")
        return self

    @property
    def learns(self) -> bool:
        """Whether the rule takes a cut-off from training rows."""
        return self.rule in ("percentile", "budget")

    def doubt(self, summary: Summary) -> Floats:
        """Each patient's uncertainty under this rule. The highest are referred first."""
        if self.rule == "percentile":
            return summary.total
        if self.rule == "zones":
            return summary.sd
        # The share of draws in the minority; where all agree, how few SDs away the threshold is.
        minority = np.minimum(summary.p_above_threshold, 1 - summary.p_above_threshold)
        distance = np.abs(summary.risk - summary.threshold)
        return np.where(minority > 0, minority, -distance / (summary.sd + 1e-3))

    def fit(
        self,
        training: Summary,
        unfamiliar: Bools,
        weight: Floats | None = None,
        if_unknown: Summary | None = None,
    ) -> "Referral":
        """With sampling weights, a percentile or budget is of the population.

        `if_unknown` is of the same rows with no blank read as not measured. A patient is referred
        if either reading is doubtful or the two disagree, so a budget allows for both.
        """
        doubt = self.doubt(training)
        if self.rule == "percentile":
            return Referral(plan=self, cutoff=float(percentiles(doubt, self.percentile, weight)))
        if self.rule != "budget":
            return Referral(plan=self)
        if if_unknown is not None:
            agree = (training.risk >= training.threshold) == (if_unknown.risk >= training.threshold)
            doubt = np.where(agree, np.maximum(doubt, self.doubt(if_unknown)), 1.0)
        weight = np.ones(len(doubt)) if weight is None else weight / weight.mean()
        flagged = unfamiliar & self.unfamiliar
        ranked = np.flatnonzero(~flagged)[np.argsort(-doubt[~flagged], kind="stable")]
        spent = weight[flagged].sum() + weight[ranked].cumsum()
        places = np.count_nonzero(spent <= self.budget * len(doubt) + TIE)
        # No doubt passes one, so that cut-off leaves the budget to those referred regardless.
        return Referral(plan=self, cutoff=doubt[ranked[places]] if places > 0 else 1.0)


@final
class Referral(Record):
    """A rule with the cut-off that it took from training rows, if it takes one."""

    plan: ReferralPlan
    cutoff: float | None = None

    @model_validator(mode="after")
    def _fitted(self) -> Self:
        if self.plan.learns == (self.cutoff is None):
            raise ValueError("the percentile and budget rules have a cut-off, and no others")
        return self

    @property
    def tolerated_share(self) -> float:
        """The share of draws that may lie across the threshold without a referral.

        It is zero for a rule that can refer a patient however far from the threshold.
        """
        if self.plan.rule == "posterior":
            return min(self.plan.posterior[0], 1 - self.plan.posterior[1])
        return max(self.cutoff or 0.0, 0.0) if self.plan.rule == "budget" else 0.0

    def doubts(self, summary: Summary) -> Bools:
        plan = self.plan
        if self.cutoff is not None:
            return plan.doubt(summary) > self.cutoff + TIE * abs(self.cutoff)
        if plan.rule == "zones":
            return summary.sd > plan.zones.uncertain_sd
        above = summary.p_above_threshold
        return (plan.posterior[0] < above) & (above < plan.posterior[1])

    def refers(self, summary: Summary, unfamiliar: Bools) -> Bools:
        return self.doubts(summary) | (unfamiliar & self.plan.unfamiliar)

    def description(self, draws: int, *, reads_not_measured: bool = False) -> str:
        """Who is referred, as a phrase to follow "Left uncertain when"."""
        return self._doubt_in_words(draws) + (f", or {DIFFERS}" if reads_not_measured else "")

    def _doubt_in_words(self, draws: int) -> str:
        plan = self.plan
        if draws == 1 and not plan.learns:
            if plan.unfamiliar:
                return "the patient is unfamiliar, as a point model has only one plausible risk"
            return "plausible risks disagree, which for a point model is never"
        low, high = plan.posterior
        phrase = {
            "posterior": f"between {100 * low:g}% and {100 * high:g}% of plausible risks reach "
            "the threshold",
            "percentile": f"total variance passes percentile {plan.percentile:g} of training rows",
            "zones": f"the posterior SD of the risk is above {plan.zones.uncertain_sd:g}",
            "budget": f"the decision is as doubtful as the {100 * plan.budget:g}% most doubtful "
            "in training",
        }[plan.rule]
        return phrase + (", or the patient is unfamiliar" if plan.unfamiliar else "")
