"""An existing clinical score: whether to read it as a risk, a percentage or only a ranking."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import log
from typing import Literal, TypeVar, final

import numpy as np

from posterisk.cohort.cohort import Score
from posterisk.core.estimates import Interval
from posterisk.core.findings import Finding, Status
from posterisk.core.records import Floats
from posterisk.evidence.curves import Curves, Histogram
from posterisk.evidence.groups import Group, Measured
from posterisk.evidence.performance import Assessment
from posterisk.stats.forecast import Forecast
from posterisk.stats.inputs import log_odds
from posterisk.stats.metrics import METRICS
from posterisk.stats.observed import Observed
from posterisk.stats.ranks import average_ranks

NO_RISK = "A score is no risk, so only its order is judged."
RANKING = ("auc", "c_index", "c_index_weighted", "average_precision")

# Values are a percentage only if their mean is within this odds ratio of the observed risk.
_PLAUSIBLE_ODDS_RATIO = 4
_DECIMALS = 13

# How a score is judged: as the risk or the percentage that was given, recalibrated, or by order.
Form = Literal["risk", "percentage", "recalibrated", "ranks"]
FORMS: dict[Form, str] = {
    "risk": "as given",
    "percentage": "read as a percentage",
    "recalibrated": "recalibrated",
    "ranks": "",
}
AnyMeasured = TypeVar("AnyMeasured", bound=Measured)


@final
@dataclass(frozen=True)
class Reading:
    """What a score's values are taken to mean."""

    form: Form
    is_reversed: bool  # low values clearly go with the event
    divisor: float = 1.0  # 100 if it could be a percentage, even if it is not taken as one

    def scaled(self, score: Floats) -> Floats:
        """Divide by `divisor`, and round so that fractions and percentages have the same ties."""
        scaled = score / self.divisor
        return scaled if self.form == "ranks" else scaled.round(_DECIMALS)

    def risk(self, score: Floats, *, average: float) -> Floats:
        """Convert the score to a risk. A missing score gets the `average` risk."""
        share = self.scaled(score).clip(0, 1)
        return np.where(np.isnan(share), average, 1 - share if self.is_reversed else share)

    def mean_risk(self, observed: Observed, score: Floats) -> float:
        known = ~np.isnan(score)
        return observed.without_ipcw.take(known).mean(self.risk(score[known], average=0))

    def forecast(self, observed: Observed, score: Floats, threshold: float) -> Forecast:
        """Use the score as it is. One that is not a probability is replaced by its scaled ranks."""
        if self.form == "ranks":
            return Forecast(observed, _ranks(-score if self.is_reversed else score), threshold)
        risk = self.risk(score, average=self.mean_risk(observed, score))
        return Forecast(observed, risk, threshold)

    def notes(self, name: str) -> Iterator[Finding]:
        said = {}
        if self.is_reversed:
            read = "its order was reversed"
            if self.form != "ranks":
                read = "it was read as the chance of no event"
            said["reversed-score"] = f"Lower values of {name!r} go with the event, so {read}."
        if self.form == "percentage":
            said["percentage-score"] = (
                f"{name!r} could be a percentage, so it was tried as one too. If it is no risk, "
                "disregard the figures of that form."
            )
        for code, message in said.items():
            yield Finding(code=code, status=Status.PASS, message=message, columns=(name,))


def reading_of(observed: Observed, score: Score) -> Reading:
    """Decide how to read a score from its range and the observed event rate.

    Values from 0 to 1 are a risk, unless reading them as percentages matches the event rate.
    """
    values = score.values
    by_order = Forecast(observed, _ranks(values), observed.rate)
    ranks = Reading("ranks", is_reversed=METRICS["auc"].of(by_order).side_of(0.5) < 0)
    known = values[~np.isnan(values)]
    if score.levels or np.isin(known, (0, 1)).all() or known.min() < 0 or known.max() > 100:
        return ranks

    def miscalibration(reading: Reading) -> float:
        means = np.array([reading.mean_risk(observed, values), observed.rate])
        return float(np.ptp(log_odds(means)))

    percentage = replace(ranks, form="percentage", divisor=100.0)
    if miscalibration(percentage) < log(_PLAUSIBLE_ODDS_RATIO):
        return percentage
    return replace(ranks, form="risk") if known.max() <= 1 else replace(ranks, divisor=100.0)


def _ranks(score: Floats) -> Floats:
    filled = np.nan_to_num(score, nan=np.nanmedian(score))
    return average_ranks(filled) / (len(score) + 1)


def ranks_only(assessed: Assessment) -> Assessment:
    """Remove every metric and curve that needs probabilities, leaving discrimination."""
    model, nothing = assessed.performance, Histogram(edges=(), events=(), non_events=())

    def groups(each: Sequence[Group]) -> tuple[Group, ...]:
        return tuple(map(_ranking, each))

    curves = Curves(
        roc=model.curves.roc,
        calibration=None,
        bins=(),
        tenths=(),
        distribution=nothing,
        log_odds_distribution=nothing,
        sweep=(),
    )
    update = {
        "ranks_only": True,
        "brier_parts": None,
        "line_p": None,
        "curves": curves,
        "sites": groups(model.sites),
        "subgroups": {name: groups(each) for name, each in model.subgroups.items()},
        "across_sites": {k: each for k, each in model.across_sites.items() if k in RANKING},
    }
    return replace(assessed, performance=_ranking(model).model_copy(update=update))


def _ranking(found: AnyMeasured) -> AnyMeasured:
    absent = {name: Interval(reason=NO_RISK) for name in found.metrics if name not in RANKING}
    return found.model_copy(update={**absent, "confusion": None})
