"""Performance in the rows where nothing had to be imputed for an equation, score or marker."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Self, final

import numpy as np
import scipy

from posterisk.core.counts import Count, Reveals, is_small
from posterisk.core.estimates import HIDDEN, NotEstimable
from posterisk.core.records import Bools, Record
from posterisk.evidence.comparisons import ALPHA
from posterisk.evidence.groups import Measured
from posterisk.evidence.predictions import AssessedRows, Repeat
from posterisk.models.keys import Key
from posterisk.stats.discrimination import delong_test
from posterisk.stats.forecast import Forecast
from posterisk.stats.inputs import log_odds
from posterisk.stats.intervals import Difference
from posterisk.stats.metrics import METRICS
from posterisk.stats.platt import fit_intercept

MEASURES = ("auc", "brier", "oe_ratio", "calibration_slope")
_AUC = METRICS["auc"]


@final
class CompleteRows(Record):
    equation: str
    rows: Count
    events: Count
    models: dict[str, Measured]  # the main model, and each form of the equation
    mean_risk: dict[str, float]
    reveals: Reveals = ()

    def suppressed(self) -> Self:
        """Beside the figures of all rows, these would describe the few that were imputed."""
        if not is_small(*self.reveals):
            return self
        hidden = dict.fromkeys(MEASURES, HIDDEN)
        models = {key: each.model_copy(update=hidden) for key, each in self.models.items()}
        return self.model_copy(
            update={"rows": None, "events": None, "models": models, "mean_risk": {}}
        )


def complete_rows(
    tested: AssessedRows, models: Mapping[str, Sequence[Repeat]], focus: str
) -> Iterator[CompleteRows]:
    event = tested.observed.event
    for name, complete in tested.complete.items():
        rows = np.flatnonzero(complete)
        keys = [key for key in models if key == focus or Key.parse(key).tag == name]
        try:
            parts = {key: [each.forecast.take(rows) for each in models[key]] for key in keys}
        except NotEstimable:  # too few to report; a finding gives their number
            continue
        events, others = int(event[rows].sum()), int(event[~complete].sum())
        yield CompleteRows(
            equation=name,
            rows=len(rows),
            events=events,
            models={
                key: Measured.of(each, MEASURES).without_decisions() for key, each in parts.items()
            },
            mean_risk={
                key: first.observed.without_ipcw.mean(first.risk)
                for key, (first, *_) in parts.items()
            },
            reveals=(events, len(rows) - events, others, int(np.sum(~complete)) - others),
        )


def is_ahead_in(
    complete: Bools, model: Sequence[Forecast], rival: Sequence[Forecast], *, by_auc: bool
) -> bool:
    """Whether the model is significantly better in these rows, and has no lower an AUC.

    Blanks can give a model a lead that no value earned. Blanks that go with the outcome also shift
    the complete rows' event rate, so each forecast is given that rate first.
    """
    rows = np.flatnonzero(complete)
    try:
        own, other = ([_at_the_rate(each.take(rows)) for each in x] for x in (model, rival))
        auc, rivals_auc = (np.mean([_AUC.of(each).value for each in x]) for x in (own, other))
        if by_auc:
            return bool(auc > rivals_auc and _auc_test(own[0], other[0]).p < ALPHA)
        loss, rivals_loss = (np.mean([each.log_losses for each in x], axis=0) for x in (own, other))
        test = own[0].observed.loss_test(loss - rivals_loss)
    except NotEstimable:
        return False
    return bool(test.estimate < 0 and test.p < ALPHA and auc >= rivals_auc)


def _auc_test(one: Forecast, other: Forecast) -> Difference:
    first, second = _AUC.linearised(one), _AUC.linearised(other)
    if first and second:
        return first.minus(second).test
    return delong_test(one.observed, one.risk, other.risk)


def _at_the_rate(forecast: Forecast) -> Forecast:
    observed, linear = forecast.observed, log_odds(forecast.risk)
    shift = fit_intercept(observed.event, linear[None], observed.weight)
    return replace(forecast, risk=scipy.special.expit(linear + shift))
