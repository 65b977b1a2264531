"""Performance at the secondary horizons. All the other evidence is for the first horizon."""

from collections.abc import Mapping, Sequence
from typing import Self, final

from posterisk.core.counts import Count, is_small
from posterisk.core.estimates import HIDDEN, Interval, NotEstimable, averaged
from posterisk.core.records import Record
from posterisk.evidence.groups import assess_groups
from posterisk.evidence.predictions import AssessedRows, Repeat
from posterisk.evidence.sites import across_sites
from posterisk.stats.forecast import Forecast
from posterisk.stats.metrics import METRICS

BY_HORIZON = ("auc", "c_index", "brier", "oe_ratio", "calibration_slope")


@final
class AtHorizon(Record):
    horizon: float
    observed_risk: Interval  # its reason also says why there are no models
    events: Count = None
    models: dict[str, dict[str, Interval]] = {}  # by key and metric; across sites, if held out

    def suppressed(self) -> Self:
        hidden = {"observed_risk": HIDDEN, "models": {}}
        return self.model_copy(update=hidden) if is_small(self.events or 0) else self


def other_horizons(
    tested: AssessedRows, models: Mapping[str, Sequence[Repeat]]
) -> tuple[AtHorizon, ...]:
    return tuple(_at(place, tested, models) for place in range(len(tested.other_horizons)))


def _at(place: int, first: AssessedRows, models: Mapping[str, Sequence[Repeat]]) -> AtHorizon:
    horizon = first.other_horizons[place]
    try:
        tested = first.at(horizon)
    except NotEstimable as error:
        return AtHorizon(horizon=horizon, observed_risk=Interval(reason=str(error)))
    observed = tested.observed
    forecasts = {
        key: [Forecast(observed, r.other_risks[place], r.forecast.threshold) for r in repeats]
        for key, repeats in models.items()
    }
    return AtHorizon(
        horizon=horizon,
        observed_risk=observed.observed_risk(),
        events=int(observed.event.sum()),
        models={key: _headlines(each, tested) for key, each in forecasts.items()},
    )


def _headlines(forecasts: Sequence[Forecast], tested: AssessedRows) -> dict[str, Interval]:
    if tested.sites_held_out:
        summaries = across_sites(forecasts, tested, assess_groups(forecasts, tested.sites))
        return {name: summaries[name].mean for name in BY_HORIZON}
    return {name: averaged([METRICS[name].of(each) for each in forecasts]) for name in BY_HORIZON}
